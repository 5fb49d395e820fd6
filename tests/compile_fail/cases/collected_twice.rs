//~ use of moved value: `rows`
//~ does not implement the `Copy` trait

use flowline::prelude::*;

pub async fn twice(rows: Receiver<u8>) {
    let rows = rows.consume_as_flow();
    rows.drain().await;
    rows.drain().await;
}
