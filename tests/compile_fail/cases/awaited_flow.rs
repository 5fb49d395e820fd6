//~ is not a future

use flowline::prelude::*;

pub async fn rows() {
    flow_of([1]).map(|n| n + 1).await;
}
