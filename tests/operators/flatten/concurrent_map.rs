use crate::fixtures::marbles::*;
use flowline::prelude::*;
use flowline::test::run_test;
use std::cell::Cell;
use std::sync::Arc;

async fn echo(millis: u64) -> u64 {
    delay(ms(millis)).await;
    millis
}

async fn echo_unless_odd(millis: u64) -> Result<u64, &'static str> {
    Some(echo(millis).await).filter(|millis| millis % 2 == 0).ok_or("odd")
}

#[test]
fn a_result_keeps_its_slot_until_it_is_delivered() {
    let calls = flow_of([50, 10, 20, 30]);
    assert_eq!(collect_trace(calls.clone().map_concurrent(2, echo), 0), "50@50 10@50 20@70 30@80 done@80");
    assert_eq!(collect_trace(calls.map_concurrent_unordered(2, echo), 0), "10@10 20@30 50@50 30@60 done@60");
}

#[test]
fn calls_continue_while_the_downstream_waits_for_a_lock_that_they_hold() {
    let lock = flowline::sync::Mutex::new(());
    let calls = from_iter(0..6).map_concurrent(3, async |_| {
        let _held = lock.lock().await;
        delay(ms(10)).await;
    });
    assert_eq!(run_test(calls.on_each_async(async |()| drop(lock.lock().await)).count()), 6);
}

#[test]
fn an_ordered_error_stops_later_calls_immediately_and_follows_earlier_results() {
    let log = TimedLog::default();
    let inner = |(name, diagram)| log.add_cleanup(name, 0, marbles(diagram));
    let flows = flow_of([('x', "a-----b"), ('y', "c-#"), ('z', "d~"), ('w', "e")]);
    assert_eq!(collect_trace(flows.flat_map_ordered(3, inner), 0), "a@0 b@50 c@50 broken@50");
    assert_eq!(log.get_text(), "y@10 z@10 x@50");
    assert_eq!(collect_trace(flow_of([50, 11, 20]).try_map_concurrent(3, echo_unless_odd), 0), "50@50 odd@50");
    assert_eq!(collect_trace(flow_of([50, 11, 20]).try_map_concurrent_unordered(3, echo_unless_odd), 0), "odd@11");
}

#[test]
fn the_error_of_the_earliest_flow_wins() {
    let flows = flow_of([("---#", "first"), ("-#", "second")]).concat(failing("outer"));
    assert_eq!(
        collect_trace(flows.flat_map_ordered(9, |(diagram, name)| marbles(diagram).map_err(move |_| name)), 0),
        "first@30"
    );
}

#[test]
fn ordered_flows_deliver_what_concatenated_ones_do() {
    let inner = |n: u64| {
        let values = from_iter(0..n * 37 % 150).on_each_async(async move |value| delay(ms(value * n % 3)).await);
        values.map(move |value| (n, value)).concat(from_iter((n == 17).then_some(Err("inner"))).flatten_results())
    };
    for count in [0, 12, 30] {
        let outer = from_iter(0..count).concat(failing("outer"));
        let expected = collect_outcome(outer.clone().flat_map_concat(inner));
        for concurrency in [1, 2, 5, usize::MAX] {
            assert_eq!(collect_outcome(outer.clone().flat_map_ordered(concurrency, inner)), expected);
        }
    }
}

#[test]
fn a_stalled_downstream_bounds_calls_and_inner_flows() {
    let (source, made) = create_counted_source();
    collect_stalled(source.map_concurrent(4, async |n| n));
    assert_eq!(made(), 1 + 4 + 1);
    let (source, made) = create_counted_source();
    collect_stalled(from_iter(0..).flat_map_ordered(3, |_| source.clone()));
    assert_eq!(made(), 1 + 3 * 64);
}

#[test]
fn cancelled_inner_flows_clean_up_concurrently() {
    let log = TimedLog::default();
    let ordered = flow_of([('x', 30), ('y', 20)])
        .flat_map_ordered(2, |(name, takes)| log.add_cleanup(name, takes, marbles("-a~")));
    assert_eq!(collect_trace(ordered.take(1), 0), "a@10 done@40");
    assert_eq!(log.get_text(), "y@30 x@40");
}

#[test]
fn a_closure_that_lends_its_captures_can_run_in_a_job() {
    let (prefix, scope) = (Arc::new(String::from("row ")), Scope::new(dispatchers::default()));
    let label = async move |name: &'static str| {
        yield_now().await;
        format!("{prefix}{name}")
    };
    let rows =
        flow_of(["a", "b"]).map_concurrent(2, label.clone()).concat(flow_of(["c"]).map_concurrent_unordered(2, label));
    assert_eq!(run_blocking(scope.spawn(rows.clone().to_vec())).unwrap(), ["row a", "row b", "row c"]);
}

#[test]
fn calls_that_share_their_closure_change_threads_together() {
    let calls = Cell::new(0);
    let numbered = from_iter(0..2000).map_concurrent(8, async move |_| {
        let number = calls.replace(calls.get() + 1);
        with_context(dispatchers::io(), async move { number }).await
    });
    assert_eq!(run_blocking(numbered.flow_on(dispatchers::default()).to_vec()), Vec::from_iter(0..2000));
}

#[test]
#[should_panic = "pass at least 1"]
fn a_concurrency_of_zero_is_refused() {
    let _ = flow_of([1]).map_concurrent(0, echo);
}

#[test]
fn flat_map_first_skips_values_until_the_inner_flow_has_cleaned_up() {
    let log = TimedLog::default();
    let inner = |value| log.add_cleanup(value, 15, marbles("-").start_with([value]).boxed());
    assert_eq!(collect_trace(marbles("a-b-c-d-e").flat_map_first(inner), 0), "a@0 d@30 done@55");
}

#[test]
fn an_error_of_either_side_of_flat_map_first_stops_the_other() {
    assert_eq!(collect_trace(marbles("a-#").flat_map_first(|_| marbles("xy")), 100), "x@0 broken@100");
    assert_eq!(collect_trace(marbles("a~").flat_map_first(|_| marbles("x-#")), 0), "x@0 broken@10");
}
