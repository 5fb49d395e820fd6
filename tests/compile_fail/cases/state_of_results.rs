//~ use `.into_load_state()`

use flowline::prelude::*;

pub fn store_rows(scope: &Scope, rows: BoxFlow<u8, std::io::Error>) {
    let _ = rows.into_results().state_in(scope, SharingStarted::lazily(), Ok(0));
}
