//~ these flows fail with different errors, `std::io::Error` and `String`
//~ `.map_err(..)` or `.err_into()`

use flowline::prelude::*;

pub fn both(a: BoxFlow<u8, std::io::Error>, b: BoxFlow<u8, String>) {
    let _ = a.concat(b);
}
