//! Each test opens its own server on a free loopback port.

use crate::server::serve;
use flowline::prelude::*;
use std::net::SocketAddr;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

const HANG_GUARD: Duration = Duration::from_secs(60);

/// Together these are several times what the kernel buffers for a client that does not read.
const LINES: usize = 400;
const LINE_LENGTH: usize = 100_000;

struct Server {
    address: SocketAddr,
    feed: Sender<String>,
    shutdown: CancellationToken,
    task: JoinHandle<()>,
}

struct Client(Lines<BufReader<TcpStream>>);

impl Server {
    async fn start(grace: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, shutdown, (feed, lines)) = (listener.local_addr().unwrap(), CancellationToken::new(), channel(0));
        let task = tokio::spawn(serve(listener, lines.consume_as_flow(), shutdown.clone(), grace));
        feed.send("hello".to_owned()).await.unwrap();
        Self { address, feed, shutdown, task }
    }

    /// The client is a subscriber once it has the latest line.
    async fn connect(&self) -> Client {
        let mut client = Client(BufReader::new(TcpStream::connect(self.address).await.unwrap()).lines());
        assert_eq!(client.next().await.as_deref(), Some("hello"));
        client
    }

    /// Sends long, numbered lines, each when `fast` has had the one before.
    async fn flood(&self, fast: &mut Client) {
        for number in 0..LINES {
            self.feed.send(number.to_string() + &" ".repeat(LINE_LENGTH)).await.unwrap();
            assert_eq!(fast.next().await, Some(number.to_string()));
        }
    }

    async fn ended(self) {
        with_timeout(HANG_GUARD, self.task).await.expect("the server to end").unwrap();
        assert!(self.feed.is_closed());
    }
}

impl Client {
    async fn next(&mut self) -> Option<String> {
        let line = with_timeout(HANG_GUARD, self.0.next_line()).await.expect("a line or the end");
        line.unwrap().map(|line| line.split(' ').next().unwrap_or_default().to_owned())
    }

    async fn rest(mut self) -> Vec<String> {
        let mut lines = Vec::new();
        while let Some(line) = self.next().await {
            lines.push(line);
        }
        lines
    }
}

#[tokio::test]
async fn many_clients_share_one_feed_and_one_that_leaves_disturbs_none() {
    let server = Server::start(HANG_GUARD).await;
    let mut clients = Vec::new();
    for _ in 0..50 {
        clients.push(server.connect().await);
    }
    for word in ["one", "two", "three"] {
        clients.pop();
        server.feed.send(word.to_owned()).await.unwrap();
        for client in &mut clients {
            assert_eq!(client.next().await.as_deref(), Some(word));
        }
    }
    server.shutdown.cancel();
    for client in clients {
        assert_eq!(client.rest().await, ["bye"]);
    }
    server.ended().await;
}

#[tokio::test]
async fn a_slow_client_delays_no_other_and_still_gets_the_last_line() {
    let server = Server::start(HANG_GUARD).await;
    let (slow, mut fast) = (server.connect().await, server.connect().await);
    server.flood(&mut fast).await;
    server.shutdown.cancel();
    assert_eq!(fast.rest().await, ["bye"]);

    let mut lines = slow.rest().await;
    assert_eq!(lines.pop().as_deref(), Some("bye"));
    let numbers = Vec::from_iter(lines.iter().map(|line| line.parse::<usize>().unwrap()));
    assert!(numbers.is_sorted_by(|a, b| a < b) && numbers.len() < LINES, "{numbers:?}");
    assert_eq!(numbers.last(), Some(&(LINES - 1)));
    server.ended().await;
}

#[tokio::test]
async fn a_client_that_never_reads_is_cut_off_after_the_grace() {
    let server = Server::start(Duration::from_millis(10)).await;
    let (stuck, mut fast) = (server.connect().await, server.connect().await);
    server.flood(&mut fast).await;
    server.shutdown.cancel();
    server.ended().await;
    assert_ne!(stuck.rest().await.pop().as_deref(), Some("bye"));
}
