//~ this operator takes an async closure
//~ `for_each`

use flowline::prelude::*;

pub async fn show() {
    flow_of([1]).collect(|n| println!("{n}")).await;
}
