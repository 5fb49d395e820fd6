//~ The body is async: `async |mut out| ..`

use flowline::prelude::*;

pub fn rows() {
    let _ = flow(|mut out: Emitter<u8>| {
        let _ = out.emit(1);
    });
}
