//~ `line` does not live long enough

use flowline::prelude::*;

pub fn rows() {
    let _ = flow(async |mut out| {
        let line = String::from("a");
        out.emit(line.as_str()).await;
    });
}
