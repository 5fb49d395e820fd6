//! A timeout interrupts code that is always ready. Each loop here is endless, so a fault shows as a hang.

use crate::support::*;
use flowline::prelude::*;
use std::time::Instant;

async fn is_interrupted(step: impl AsyncFn()) -> bool {
    let body = async {
        loop {
            step().await;
        }
    };
    with_timeout(ms(5), body).await.is_err()
}

#[test]
fn a_loop_of_short_terminals_yields() {
    let check_loops = async || {
        let state = MutableStateFlow::new(1);
        assert!(is_interrupted(async || _ = flow_of([1, 2]).count().await).await);
        assert!(is_interrupted(async || _ = (ensure_active().await, flow_of([1, 2]).count().await)).await);
        assert!(is_interrupted(async || _ = state.as_state_flow().first().await).await);
    };
    run_with_timeout(move || {
        run_blocking(check_loops());
        futures::executor::block_on(check_loops());
    });
}

#[test]
fn a_loop_of_short_terminals_yields_to_the_timeout_of_another_executor() {
    run_with_timeout(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let body = async {
            loop {
                flow_of([1, 2]).count().await;
            }
        };
        assert!(runtime.block_on(async { tokio::time::timeout(ms(5), body).await }).is_err());
    });
}

/// Each slow value takes at least 2 ms, so only about 25 fit in the timeout. A loaded machine makes them fewer.
#[test]
fn a_timeout_is_prompt_when_values_become_slow() {
    for fast_count in [100, 1000, 3000, 5000] {
        let mut slow_count = 0;
        let collection = from_iter(0..).for_each(|index: u32| {
            let start = Instant::now();
            slow_count += u32::from(index >= fast_count);
            while index >= fast_count && start.elapsed() < ms(2) {}
        });
        assert!(run_blocking(with_timeout(ms(50), collection)).is_err());
        assert!(slow_count < 100, "{slow_count} slow values after {fast_count} fast ones");
    }
}

#[test]
fn tokio_io_that_is_always_ready_yields_on_the_default_dispatcher() {
    run_with_timeout(|| {
        let copy = async { tokio::io::copy(&mut tokio::io::repeat(0), &mut tokio::io::sink()).await.is_ok() };
        let runtime = tokio::runtime::Runtime::new().unwrap();
        assert_eq!(runtime.block_on(with_context(dispatchers::default(), with_timeout(ms(5), copy))), Err(Elapsed));
    });
}
