//~ must return `()` or `Result<(), E>`
//~ values go through `out.emit(..).await`

use flowline::prelude::*;

pub fn rows() {
    let _ = flow(async |_: Emitter<u8>| 1);
}
