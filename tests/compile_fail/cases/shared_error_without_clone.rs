//~ each collector needs a clone of the error, and `std::io::Error` is not `Clone`
//~ `.map_err(SharedError::new)`

use flowline::prelude::*;

pub fn share_rows(scope: &Scope, rows: BoxFlow<u8, std::io::Error>) {
    let _ = rows.share(scope, SharingStarted::lazily(), 0);
}
