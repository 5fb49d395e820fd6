//~ is not a flow
//~ `from_iter(..)` makes a flow of a collection

use flowline::prelude::*;

pub fn rows() {
    let _ = flow_of([1]).flat_map_concat(|n| vec![n, n]);
}
