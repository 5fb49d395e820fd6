use crate::fixtures::timed::*;
use BufferOverflow::{DropLatest, DropOldest};
use flowline::prelude::*;
use flowline::test::{CheckExt, run_test};
use std::cell::Cell;
use std::rc::Rc;

/// How many values an endless source makes while the downstream is stuck in the first, up to 1,000.
fn run_ahead<F: Flow<Error = Never>>(pipeline: impl FnOnce(LocalBoxFlow<u32>) -> F) -> usize {
    let made = Rc::new(Cell::new(0));
    let counter = made.clone();
    let source = from_iter(0..1000).on_each(move |_| counter.set(counter.get() + 1));
    let stuck = pipeline(source.boxed_local()).checked().collect(async |_| std::future::pending().await);
    assert!(run_test(with_timeout(ms(1), stuck)).is_err());
    made.get()
}

#[test]
fn producer_and_consumer_overlap() {
    let source = create_timed_flow([(100, 1), (100, 2), (100, 3)]);
    assert_eq!(collect_trace(source.clone(), 300), (vec![(100, 1), (500, 2), (900, 3)], 1200, Ok(())));
    assert_eq!(collect_trace(source.clone().buffer(64), 300), (vec![(100, 1), (400, 2), (700, 3)], 1000, Ok(())));
    assert_eq!(collect_trace(source.buffer(64), 0), (vec![(100, 1), (200, 2), (300, 3)], 300, Ok(())));
}

#[test]
fn a_rendezvous_lets_the_producer_prepare_one_value() {
    let log = TimedLog::default();
    let buffered = log.record_values(create_timed_flow([(100, 1), (100, 2), (100, 3)])).buffer(0);
    assert_eq!(collect_trace(buffered, 1000), (vec![(100, 1), (1100, 2), (2100, 3)], 3100, Ok(())));
    assert_eq!(log.get_times(), [100, 200, 1200]);
}

#[test]
fn the_producer_runs_ahead_by_the_capacity() {
    // One value is with the downstream, and the producer is suspended in one more.
    assert_eq!(run_ahead(|source| source), 1);
    assert_eq!(run_ahead(|source| source.buffer(0)), 2);
    assert_eq!(run_ahead(|source| source.buffer(5)), 7);
    assert_eq!(run_ahead(|source| source.buffer(Capacity::Default)), 66);
    assert_eq!(run_ahead(|source| source.buffer(Capacity::Unlimited)), 1000);
    assert_eq!(run_ahead(|source| source.conflate()), 1000);
}

#[test]
fn adjacent_buffers_make_one_queue() {
    assert_eq!(run_ahead(|source| source.buffer(2).buffer(3)), 7);
    assert_eq!(run_ahead(|source| source.buffer(2).buffer(3).buffer(4)), 11);
    assert_eq!(run_ahead(|source| source.buffer(Capacity::Default).buffer(0)), 2);
    assert_eq!(run_ahead(|source| source.buffer(3).buffer(Capacity::Default)), 5);
    assert_eq!(run_ahead(|source| source.buffer(usize::MAX).buffer(usize::MAX)), 1000);
    assert_eq!(run_ahead(|source| source.buffer(2).map(|n| n).buffer(3)), 8);
}

#[test]
fn fusion_reaches_through_opaque_and_boxed_flows() {
    fn repository(source: LocalBoxFlow<u32>) -> impl Flow<Item = u32, Error = Never> {
        source.buffer(2)
    }
    assert_eq!(run_ahead(|source| repository(source).buffer(3)), 7);
    assert_eq!(run_ahead(|source| source.buffer(2).boxed_local().buffer(3).boxed_local().buffer(4)), 11);
    assert_eq!(collect_values(from_iter(1..=9).buffer(4).boxed().conflate()), (vec![1, 9], Ok(())));
}

#[test]
fn a_buffer_changes_the_queue_of_a_merge_or_a_switch() {
    assert_eq!(run_ahead(|source| merge([source])), 66);
    assert_eq!(run_ahead(|source| merge([source]).buffer(3)), 5);
    assert_eq!(run_ahead(|source| flow_of([source]).flatten_merge(2).buffer(0)), 2);
    assert_eq!(run_ahead(|source| flow_of([source]).flatten_merge(1)), 1);
    assert_eq!(run_ahead(|source| flow_of([source]).flatten_merge(1).buffer(3)), 5);
    assert_eq!(run_ahead(|source| flow_of([source]).flat_map_latest(|inner| inner)), 66);
    assert_eq!(run_ahead(|source| flow_of([source]).flat_map_latest(|inner| inner).buffer(3)), 5);
}

#[test]
fn a_drop_policy_replaces_what_came_before_and_survives_a_later_buffer() {
    assert_eq!(collect_values(from_iter(1..=9).buffer(5).conflate()).0, [1, 9]);
    assert_eq!(collect_values(from_iter(1..=9).conflate().buffer(3)).0, [1, 7, 8, 9]);
    assert_eq!(collect_values(from_iter(1..=9).conflate().buffer_with(2, DropLatest)).0, [1, 2, 3]);
    assert_eq!(collect_values(from_iter(1..=9).buffer_with(Capacity::Default, DropOldest)).0, [1, 9]);
}

#[test]
fn clones_do_not_share_settings() {
    let buffered = from_iter(1..=4).buffer(8);
    assert_eq!(collect_values(buffered.clone().conflate()).0, [1, 4]);
    assert_eq!(collect_values(buffered).0, [1, 2, 3, 4]);
}

#[test]
fn conflate_gives_a_pending_downstream_the_newest_value() {
    let source = create_timed_flow([(10, 1), (10, 2), (10, 3), (100, 4)]);
    assert_eq!(collect_trace(source.clone().conflate(), 50), (vec![(10, 1), (60, 3), (130, 4)], 180, Ok(())));
    assert_eq!(collect_trace(source.conflate(), 0).0, [(10, 1), (20, 2), (30, 3), (130, 4)]);
}

#[test]
fn drop_latest_keeps_the_oldest_values() {
    let source = create_timed_flow([(10, 1), (10, 2), (10, 3), (10, 4), (35, 5)]);
    assert_eq!(collect_trace(source.buffer_with(2, DropLatest), 50).0, [(10, 1), (60, 2), (110, 3), (160, 5)]);
}

#[test]
fn queued_values_come_before_the_error() {
    let source = flow_of([1, 2, 3]).concat(fails_after(0, "broken"));
    assert_eq!(collect_trace(source.clone().buffer(8), 100), (vec![(0, 1), (100, 2), (200, 3)], 300, Err("broken")));
    assert_eq!(collect_values(source.clone().buffer(0)), (vec![1, 2, 3], Err("broken")));
    assert_eq!(collect_values(source.clone().conflate()), (vec![1, 3], Err("broken")));
    assert_eq!(collect_values(source.clone().buffer(8).catch(|_| flow_of([0]))).0, [1, 2, 3, 0]);
    assert_eq!(collect_values(source.catch(|_| flow_of([0])).buffer(8)).0, [1, 2, 3, 0]);
}

#[test]
fn a_producer_that_holds_a_lock_keeps_running_while_the_collector_waits_for_it() {
    let lock = tokio::sync::Mutex::new(());
    let holder = || {
        flow(async |mut out| {
            out.emit(()).await;
            let _held = lock.lock().await;
            delay(ms(20)).await;
        })
    };
    let contend = async |()| {
        delay(ms(5)).await;
        drop(lock.lock().await);
    };
    run_test(async {
        holder().buffer(4).take(1).checked().collect(contend).await;
        assert_eq!(get_millis(), 20);
        flow_of([()]).flat_map_merge(2, |()| holder()).checked().collect(contend).await;
        assert_eq!(get_millis(), 40);
    });
}

#[test]
fn a_slow_collector_causes_no_false_timeout_upstream() {
    let source = create_timed_flow([(10, 1), (10, 2), (10, 3)]).timeout(ms(15)).buffer(8);
    assert_eq!(collect_trace(source, 500), (vec![(10, 1), (510, 2), (1010, 3)], 1510, Ok(())));
}

#[test]
fn a_stop_is_not_mistaken_for_backpressure() {
    let log = TimedLog::default();
    assert_eq!(collect_trace(log.record_values(from_iter(0..)).buffer(64).take(1), 0).0, [(0, 0)]);
    log.assert_timed_events(&[(0, "0")]);
}

#[test]
fn a_downstream_that_has_become_free_is_served_between_values() {
    let (open, log) = (Cell::new(false), TimedLog::default());
    let gate = std::future::poll_fn(|_| if open.get() { std::task::Poll::Ready(()) } else { std::task::Poll::Pending });
    let mut gate = Some(gate);
    let source = log.record_values(from_iter(1..=4)).on_each(|&n| open.set(n >= 3));
    run_test(source.buffer(8).collect(async |n| {
        log.record(format!("got {n}"));
        if let Some(gate) = gate.take() {
            gate.await;
        }
    }));
    log.assert_timed_events(&["1", "got 1", "2", "3", "got 2", "got 3", "4", "got 4"].map(|event| (0, event)));
}

#[test]
fn a_cancelled_collector_gets_no_more_queued_values() {
    let log = TimedLog::default();
    run_test(async {
        let (owner, log) = (Scope::new(dispatchers::default()), log.clone());
        let handle = ScopeHandle::clone(&owner);
        let consume = async move |n| {
            log.record(n);
            if n == 1 { delay(ms(10)).await } else { handle.cancel() }
        };
        owner.launch(from_iter(1..=9).buffer(16).collect(consume)).join().await;
    });
    log.assert_timed_events(&[(0, "1"), (10, "2")]);
}
