//! Tokio's paused clock, and scopes that outlive a test.

use crate::support::*;
use flowline::prelude::*;
use flowline::test::run_test;
use std::sync::LazyLock;
use std::time::Instant;
use tokio::runtime::{Builder, Runtime};

fn create_paused_runtime() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

#[test]
fn a_paused_clock_is_detected_while_the_system_clock_passes_it() {
    for _ in 0..20 {
        create_paused_runtime().block_on(async {
            let start = Instant::now();
            delay(ms(2)).await;
            while start.elapsed() < ms(4) {
                assert_eq!(dispatchers::default(), dispatchers::tokio());
            }
        });
    }
}

#[test]
fn a_paused_runtime_without_timers_uses_the_system_clock() {
    let start = Instant::now();
    run_with_timeout(|| Builder::new_current_thread().start_paused(true).build().unwrap().block_on(delay(ms(1))));
    assert!(start.elapsed() >= ms(1));
}

#[test]
fn sample_does_not_drift_when_its_timers_are_late() {
    let sample_count = Counter::default();
    create_paused_runtime().block_on(async {
        let counter = sample_count.clone();
        tokio::spawn(interval(ms(1)).sample(ms(10)).for_each(move |_| _ = counter.increment()));
        for _ in 0..1000 {
            tokio::task::yield_now().await;
            tokio::time::advance(ms(3)).await;
            tokio::task::yield_now().await;
        }
    });
    assert!(sample_count.get() >= 299, "{} samples in 3 s", sample_count.get());
}

#[test]
fn a_static_scope_follows_each_test() {
    static SCOPES: [LazyLock<Scope>; 2] = [const { LazyLock::new(|| Scope::supervisor(dispatchers::default())) }; 2];
    let wait_one_hour = async |scope: &Scope| scope.spawn(delay(ms(3_600_000))).await.is_ok();
    run_with_timeout(move || {
        for _ in 0..2 {
            assert!(run_test(async { wait_one_hour(&SCOPES[0]).await }));
            assert!(create_paused_runtime().block_on(async { wait_one_hour(&SCOPES[1]).await }));
        }
    });
}
