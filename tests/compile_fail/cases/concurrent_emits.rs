//~ cannot borrow `out` as mutable more than once

use flowline::prelude::*;

pub fn rows() {
    let _ = flow(async |mut out| {
        let (first, second) = (out.emit(1), out.emit(2));
        first.await;
        second.await;
    });
}
