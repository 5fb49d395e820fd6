//! Three common faults, and the tool that finds each. `docs/diagnosing.md` explains the output.
//!
//! `cargo run --example diagnose`

use flowline::observe::{self, Metrics, Watchdog};
use flowline::prelude::*;
use std::thread;
use std::time::Duration;

fn main() {
    println!("== a blocking call on default()");
    run_blocking(blocking_call());
    println!("\n== a slow subscriber");
    run_blocking(slow_subscriber());
    println!("\n== a leaked job");
    run_blocking(leaked_job());
}

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn named(name: &str) -> JobContext {
    JobContext::new().named(name)
}

async fn blocking_call() {
    let _watchdog = Watchdog::start(ms(100));
    let metrics = Metrics::start();
    let app = Scope::new(dispatchers::default());
    for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
        app.with(named("thumbnail")).launch(async { thread::sleep(ms(300)) });
    }
    delay(ms(10)).await;
    app.with(named("search")).launch(async {});
    app.finish().await.expect("no job fails");
    println!("{}", metrics.report());
}

async fn slow_subscriber() {
    let metrics = Metrics::start();
    let app = Scope::new(dispatchers::default());
    let prices = MutableSharedFlow::with_buffer(0, 16, BufferOverflow::Suspend).named("prices");
    app.with(named("chart")).launch(prices.subscribe().for_each(drop));
    app.with(named("audit")).launch(prices.subscribe().collect(async |_| delay(ms(20)).await));
    app.with(named("feed")).launch(async move {
        for price in 0..50 {
            prices.emit(price).await;
            delay(ms(1)).await;
        }
    });
    app.finish().await.expect("no job fails");
    println!("{}", metrics.report());
}

async fn leaked_job() {
    let _timing = observe::time_jobs();
    let app = Scope::supervisor(named("app"));
    let theme = MutableStateFlow::new("dark");
    for _ in 0..3 {
        let _dialog = Scope::new(named("dialog"));
        app.with(named("dialog theme")).launch(theme.as_state_flow().for_each(drop));
        delay(ms(200)).await;
    }
    print!("{}", observe::dump_jobs());
}
