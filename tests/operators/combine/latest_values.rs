use crate::fixtures::timed::*;
use flowline::prelude::*;
use std::cell::Cell;
use std::task::Poll;

#[test]
fn each_update_gives_a_result_once_all_inputs_have_a_value() {
    let combined = create_timed_flow([(10, 1), (10, 2), (30, 3)])
        .combine(create_timed_flow([(30, 'a'), (10, 'b')]), |n, c| (*n, *c));
    assert_eq!(collect_trace(combined.clone(), 0), (vec![(30, (2, 'a')), (40, (2, 'b')), (50, (3, 'b'))], 50, Ok(())));
    assert_eq!(collect_trace(combined, 100), (vec![(30, (2, 'a')), (130, (3, 'b'))], 230, Ok(())));
}

#[test]
fn ready_inputs_are_polled_in_order() {
    let pair = from_iter(1..=3).combine(from_iter(1..=4), |a, b| a * 10 + b);
    assert_eq!(collect_trace(pair, 0).0, [(0, 11), (0, 22), (0, 33), (0, 34)]);
    let all = combine_all([1..=3, 1..=4].map(from_iter), |both| both[0] * 10 + both[1]);
    assert_eq!(collect_trace(all, 0).0, [(0, 11), (0, 22), (0, 33), (0, 34)]);
}

#[test]
fn a_slow_collector_ends_on_the_last_value_of_every_input() {
    let (seen, ..) = collect_trace(combine_all((1..=50).map(|n| from_iter(0..=n * 20)), <[u32]>::to_vec), 10);
    assert_eq!(seen.last().unwrap().1, Vec::from_iter((1..=50).map(|n| n * 20)));
}

#[test]
fn it_completes_after_all_inputs_even_if_one_is_empty() {
    assert_eq!(
        collect_trace(ends_after::<u8>(0).combine(create_timed_flow([(50, 1)]), |a, b| a + b), 0),
        (vec![], 50, Ok(()))
    );
    assert_eq!(collect_trace(combine_all(Vec::<BoxFlow<u8>>::new(), <[u8]>::len), 0), (vec![], 0, Ok(())));
}

#[test]
fn a_tuple_mixes_item_and_error_types_and_clones_no_value() {
    struct Unique(u8);
    let inputs =
        (flow_of([1]).map(Unique), create_timed_flow([(5, "ab")]), flow_of([2]).concat(fails_after(20, "broken")));
    let combined = combine(inputs, |unique, text, copies| format!("{}{}", unique.0, text.repeat(*copies)));
    assert_eq!(collect_values(combined), (vec!["1abab".to_owned()], Err("broken")));
}

#[test]
fn a_failure_stops_the_others_immediately_and_discards_a_waiting_update() {
    let log = TimedLog::default();
    let steady = log.add_guard("steady", 5, create_timed_flow([(0, 1), (10, 2)]).concat(never_emit()));
    let failing = flow_of([10]).concat(fails_after(20, "broken"));
    assert_eq!(
        collect_trace(steady.clone().combine(failing.clone(), |a, b| a + b), 100),
        (vec![(0, 11)], 100, Err("broken"))
    );
    let all = combine_all([Either::Left(steady), Either::Right(failing)], |both| both[0] + both[1]);
    assert_eq!(collect_trace(all.clone(), 100), (vec![(0, 11)], 100, Err::<(), &str>("broken")));
    assert_eq!(collect_trace(all, 0), (vec![(0, 11), (10, 12)], 25, Err("broken")));
    assert_eq!(log.get_times(), [25, 25, 25]);
}

#[test]
fn a_running_transform_counts_as_a_pending_downstream() {
    let combined =
        create_timed_flow([(0, 1), (10, 2), (10, 3)]).combine_transform(flow_of([10]), async |(a, b), mut out| {
            out.emit(a).await;
            delay(ms(50)).await;
            out.emit(a + b).await;
        });
    assert_eq!(collect_trace(combined.clone(), 0), (vec![(0, 1), (50, 11), (50, 3), (100, 13)], 100, Ok(())));
    assert_eq!(collect_values(combined).0, [1, 11, 3, 13]);
}

#[test]
fn an_update_polls_only_its_own_input() {
    let polls = &Cell::new(0);
    let input = |id| {
        flow(async move |mut out| {
            for n in 0..if id == 0 { 100 } else { 1 } {
                out.emit(n).await;
                delay(ms(1)).await;
            }
            let count_polls = |_: &mut std::task::Context<'_>| {
                polls.set(polls.get() + 1);
                Poll::<()>::Pending
            };
            std::future::poll_fn(count_polls).await;
        })
    };
    let (seen, ..) = collect_trace(combine_all((0..2000).map(input), |all| all[0]).take(100), 0);
    assert_eq!(seen.last(), Some(&(99, 99)));
    assert_eq!(polls.get(), 1999);
}

#[test]
fn a_failure_ends_its_round_with_no_result_and_no_poll_for_later_inputs() {
    let log = TimedLog::default();
    let steady = || log.record_values(from_iter(1..)).with_error().boxed_local();
    let broken = || flow_of([10]).concat(failing("broken")).boxed_local();
    let tuple = combine((steady(), broken(), steady()), |a, b, c| a + b + c);
    assert_eq!(collect_trace(tuple, 0), (vec![(0, 12)], 0, Err("broken")));
    let all = combine_all([steady(), broken(), steady()], |all| all.iter().sum::<u32>());
    assert_eq!(collect_trace(all, 0), (vec![(0, 12)], 0, Err("broken")));
    log.assert_timed_events(&["1", "1", "2", "1", "1", "2"].map(|value| (0, value)));
}

/// The orders of `testPreservingOrder` and `testPreservingOrderReversed` in kotlinx.coroutines' `CombineTest`.
#[test]
fn updates_of_an_input_that_yields_are_not_skipped() {
    let steps = &std::cell::RefCell::new(Vec::new());
    let record = |step| steps.borrow_mut().push(step);
    let create_input = |is_letters, yields_first| {
        flow(async move |mut out| {
            if is_letters {
                record(1);
                out.emit('a').await;
                record(3);
                out.emit('b').await;
                out.emit('c').await;
                return record(4);
            }
            if yields_first {
                yield_now().await;
            }
            record(2);
            out.emit('1').await;
            yield_now().await;
            yield_now().await;
            record(5);
            out.emit('2').await;
            record(6);
            yield_now().await;
            record(7);
            out.emit('3').await;
        })
    };
    let (letters, expected) = (create_input(true, false), ["a1", "b1", "c1", "c2", "c3"]);
    let in_order = letters.clone().combine(create_input(false, false), |letter, digit| format!("{letter}{digit}"));
    assert_eq!(flowline::test::run_test(in_order.to_vec()), expected);
    assert_eq!(steps.take(), [1, 2, 3, 4, 5, 6, 7]);
    let reversed = create_input(false, true).combine(letters.clone(), |digit, letter| format!("{letter}{digit}"));
    assert_eq!(flowline::test::run_test(reversed.to_vec()), expected);
    assert_eq!(steps.take(), [1, 2, 3, 4, 5, 6, 7]);
    let all = combine_all([create_input(false, true), letters], |latest| format!("{}{}", latest[1], latest[0]));
    assert_eq!(flowline::test::run_test(all.to_vec()), expected);
}
