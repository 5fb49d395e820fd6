//~ a flow does nothing until this is awaited
//~ the value is not emitted unless this is awaited
//~ a flow does nothing until it is collected

use flowline::prelude::*;

pub async fn show() {
    flow_of([1]).for_each(|n| println!("{n}"));
    let _ = flow(async |mut out| {
        out.emit(1);
    });
    flow_of([1]).map(|n| n + 1);
}
