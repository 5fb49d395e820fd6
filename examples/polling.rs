//! Polls a server that is sometimes down. It retries with backoff, and then falls back on the last answer. In RxJava:
//!
//! ```java
//! Observable.defer(() -> server.price().toObservable())
//!     .timeout(50, MILLISECONDS)
//!     .retryWhen(errors -> {
//!         AtomicInteger attempt = new AtomicInteger();
//!         return errors.flatMap(error -> attempt.get() == 2
//!             ? Observable.error(error)
//!             : Observable.timer(Math.min(20 << attempt.getAndIncrement(), 100), MILLISECONDS));
//!     })
//!     .doOnNext(cache::set)
//!     .map(Price::live)
//!     .onErrorReturn(error -> Price.cached(cache.get()))
//!     .repeatWhen(rounds -> rounds.delay(200, MILLISECONDS))
//!     .take(4)
//!     .subscribe(System.out::println);
//! ```

use flowline::prelude::*;
use std::cell::Cell;
use std::io;
use std::time::Duration;

const LIMIT: Duration = Duration::from_millis(50);
const PAUSE: Duration = Duration::from_millis(200);
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(20), Duration::from_millis(100)).jitter(0.2);

#[derive(Debug, PartialEq)]
enum Price {
    Live(u32),
    /// The last live price, if there has been one.
    Cached(Option<u32>),
}

fn prices<'a>(server: &'a Server, cache: &'a Cell<Option<u32>>) -> impl Flow<Item = Price, Error = Never> + use<'a> {
    defer(|| from_future(server.price()).flatten_results())
        .timeout(LIMIT)
        .retry_backoff(2, BACKOFF)
        .on_each(|&price| cache.set(Some(price)))
        .map(Price::Live)
        .catch(|_| flow_of([Price::Cached(cache.get())]))
        .repeat_when(async |_| {
            delay(PAUSE).await;
            true
        })
}

/// Replaces a server, which hangs on its second request, and refuses the fourth to the sixth.
#[derive(Default)]
struct Server {
    requests: Cell<u32>,
}

impl Server {
    async fn price(&self) -> io::Result<u32> {
        self.requests.update(|requests| requests + 1);
        match self.requests.get() {
            2 => await_cancellation().await,
            4..=6 => Err(io::ErrorKind::ConnectionRefused.into()),
            request => Ok(100 + request),
        }
    }
}

fn main() {
    run_blocking(prices(&Server::default(), &Cell::new(None)).take(4).for_each(|price| println!("{price:?}")));
}

#[test]
fn a_short_outage_is_retried_and_a_long_one_shows_the_cache() {
    let shown = flowline::test::run_test(prices(&Server::default(), &Cell::new(None)).take(4).to_vec());
    assert_eq!(shown, [Price::Live(101), Price::Live(103), Price::Cached(Some(103)), Price::Live(107)]);
}
