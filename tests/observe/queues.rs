use crate::ms;
use flowline::observe::Metrics;
use flowline::prelude::*;
use flowline::test::{self, run_test};
use std::time::Duration;

/// Capacity, high water, dropped, and the producer's wait.
type Figures = (Option<usize>, usize, u64, Duration);

fn figures(metrics: &Metrics) -> Figures {
    let queues = metrics.report().queues;
    assert_eq!(Vec::from_iter(queues.keys()), [&"rows"]);
    let rows = queues["rows"];
    (rows.capacity, rows.high_water, rows.dropped, rows.producer_wait)
}

/// Ten values, one each 10 ms.
fn rows() -> impl Flow<Item = u64, Error = Never> + Clone + Send + Sync {
    from_iter(1..=10).on_each_async(async |_| delay(ms(10)).await)
}

/// Collects at one value a second.
fn measure<F: Flow<Item = u64, Error = Never>>(flow: impl FnOnce() -> F) -> (Vec<u64>, Figures) {
    run_test(async {
        let metrics = Metrics::start();
        let values = flow().on_each_async(async |_| delay(ms(1000)).await).to_vec().await;
        (values, figures(&metrics))
    })
}

/// With three slots, value 5 waits from 50 ms to 1010 ms, and each of the five after it for 990 ms.
const SUSPENDING: Figures = (Some(3), 3, 0, Duration::from_millis(960 + 5 * 990));

#[test]
fn a_suspending_queue_reports_its_fused_capacity_and_the_producers_wait() {
    let all = (Vec::from_iter(1..=10), SUSPENDING);
    assert_eq!(measure(|| rows().buffer(3).named("rows")), all);
    assert_eq!(measure(|| rows().buffer(1).named("rows").buffer(2)), all);
    assert_eq!(measure(|| rows().flow_on(dispatchers::io()).named("rows").boxed().buffer(3)), all);
    assert_eq!(measure(|| rows().buffer(3).named("rows").flow_on(dispatchers::io())), all);
    assert_eq!(measure(|| rows().buffer(1).named("old").flow_on(dispatchers::io()).buffer(2).named("rows")), all);
}

#[test]
fn a_dropping_queue_counts_what_it_drops() {
    let conflated = (vec![1, 10], (Some(1), 1, 8, Duration::ZERO));
    assert_eq!(measure(|| rows().conflate().named("rows")), conflated);
    assert_eq!(measure(|| rows().buffer(5).named("rows").conflate()), conflated);
    assert_eq!(measure(|| rows().flow_on(dispatchers::io()).named("rows").conflate()), conflated);
    let first = (vec![1, 2, 3], (Some(2), 2, 7, Duration::ZERO));
    assert_eq!(measure(|| rows().buffer_with(2, BufferOverflow::DropLatest).named("rows")), first);
}

#[test]
fn an_unlimited_queue_has_no_capacity() {
    assert_eq!(measure(|| rows().buffer(Capacity::Unlimited).named("rows")).1, (None, 9, 0, Duration::ZERO));
}

#[test]
fn the_name_follows_the_queue_into_a_channel_or_a_shared_flow() {
    let sent = || channel_flow(async |sender| rows().collect(async |row| sender.send(row).await.unwrap()).await);
    assert_eq!(measure(|| sent().buffer(3).named("rows")).1, SUSPENDING);
    assert_eq!(measure(|| rows().buffer(3).named("rows").produce_in(&current_scope()).consume_as_flow()).1, SUSPENDING);
    assert_eq!(
        measure(|| rows().buffer(3).named("rows").share(&current_scope(), SharingStarted::lazily(), 0)).1,
        SUSPENDING
    );
}

#[test]
fn a_shared_flow_reports_its_slowest_subscriber() {
    run_test(async {
        let metrics = Metrics::start();
        let shared = MutableSharedFlow::with_buffer(0, 2, BufferOverflow::DropOldest).named("rows");
        let scope = Scope::new(dispatchers::default());
        scope.launch(shared.subscribe().collect(async |_| {}));
        scope.launch(shared.subscribe().collect(async |_| delay(ms(1000)).await));
        rows().collect(async |row| shared.emit(row).await).await;
        assert_eq!(figures(&metrics), (Some(2), 2, 7, Duration::ZERO));
    });
}

#[test]
fn a_wait_counts_while_it_continues_and_ends_with_the_flow() {
    run_test(async {
        let metrics = Metrics::start();
        let job = current_scope().launch(rows().buffer(0).named("rows").collect(async |_| delay(ms(9000)).await));
        test::advance_time_by(ms(120)).await;
        assert_eq!(figures(&metrics), (Some(0), 0, 0, ms(100)));
        job.cancel_and_join().await;
        delay(ms(500)).await;
        assert_eq!(figures(&metrics).3, ms(100));
    });
}

#[test]
#[should_panic = "put `named` right after `buffer`"]
fn naming_a_stage_with_no_queue_fails_immediately() {
    drop(rows().named("rows"));
}
