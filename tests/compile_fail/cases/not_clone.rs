//~ the trait `Clone` is not implemented for `File`
//~ Each attempt is a clone

use flowline::prelude::*;

pub fn rows(file: std::fs::File) {
    let once = flow(async move |mut out| out.emit(file).await).concat(failing("torn"));
    let _ = once.retry(3);
}
