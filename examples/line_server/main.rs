//! A TCP server on tokio that shares one feed of lines with all its clients.
//!
//! Run `cargo run --example line_server`, connect with `nc` to the address that it prints, and press Enter to stop it.

mod server;
#[cfg(test)]
mod tests;

use flowline::prelude::*;
use std::io;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

#[tokio::main]
async fn main() -> io::Result<()> {
    let address = std::env::args().nth(1).unwrap_or_else(|| "127.0.0.1:0".to_owned());
    let listener = TcpListener::bind(address).await?;
    println!("listening on {}; press Enter to stop", listener.local_addr()?);

    let shutdown = CancellationToken::new();
    let feed = interval(Duration::from_millis(500)).map(|n| format!("tick {n}"));
    let keyboard = async {
        let read = with_context(dispatchers::io(), async { io::stdin().read_line(&mut String::new()) }).await;
        shutdown.cancel();
        read.map(drop)
    };
    tokio::join!(keyboard, server::serve(listener, feed, shutdown.clone(), Duration::from_secs(2))).0
}
