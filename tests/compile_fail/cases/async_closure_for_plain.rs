//~ For an async closure, use `collect`

use flowline::prelude::*;

pub async fn show() {
    flow_of([1]).for_each(async |n| println!("{n}")).await;
}
