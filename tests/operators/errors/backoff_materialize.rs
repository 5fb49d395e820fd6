use crate::fixtures::marbles::*;
use flowline::DelayedErrors;
use flowline::prelude::*;
use flowline::test::run_test;
use std::collections::HashSet;
use std::time::Duration;

#[test]
fn backoff_waits_grow_to_the_cap_and_the_last_error_ends_the_flow() {
    let log = TimedLog::default();
    let attempts = log.add_cleanup('x', 0, marbles("#")).retry_backoff(5, Backoff::new(ms(100), ms(500)));
    assert_eq!(collect_trace(attempts, 0), "broken@1700");
    assert_eq!(log.get_text(), "x@0 x@100 x@300 x@700 x@1200 x@1700");
}

#[test]
fn a_value_restarts_the_backoff_only_if_asked_to() {
    let backoff = Backoff::new(ms(100), ms(500));
    assert_eq!(collect_trace(marbles("a#").retry_backoff(2, backoff), 0), "a@0 a@100 a@300 broken@300");
    let flapping = marbles("a#").retry_backoff(1, backoff.reset_on_value());
    assert_eq!(collect_trace(flapping.take(4), 0), "a@0 a@100 a@200 a@300 done@300");
}

#[test]
fn backoff_does_not_retry_a_permanent_error_or_a_completion() {
    let backoff = Backoff::new(ms(100), ms(500));
    assert_eq!(collect_trace(marbles("a#").retry_backoff_if(5, backoff, |error| *error == "busy"), 0), "a@0 broken@0");
    assert_eq!(collect_trace(marbles("a").retry_backoff(5, backoff), 0), "a@0 done@0");
}

#[test]
fn jitter_spreads_waits_below_the_cap() {
    let backoff = Backoff::new(ms(100), ms(800)).jitter(0.25);
    let waits: HashSet<_> = (0..200).map(|_| backoff.wait(9)).collect();
    assert!(waits.iter().all(|wait| (ms(600)..=ms(800)).contains(wait)));
    assert!(waits.iter().any(|&wait| wait < ms(650)) && waits.iter().any(|&wait| wait > ms(750)));
}

#[test]
fn extreme_backoffs_saturate() {
    assert_eq!(Backoff::new(ms(1), Duration::MAX).wait(usize::MAX), Duration::MAX);
    assert_eq!(Backoff::new(Duration::MAX, ms(7)).factor(f64::INFINITY).wait(1), ms(7));
    assert_eq!(Backoff::new(Duration::ZERO, ms(7)).wait(usize::MAX), Duration::ZERO);
    let at_once = Backoff::new(Duration::ZERO, Duration::ZERO);
    assert_eq!(run_test(failing::<u8, _>("broken").retry_backoff(100_000, at_once).first()), Err("broken"));
}

#[test]
#[should_panic = "from 0 to 1"]
fn jitter_that_is_not_a_share_is_refused() {
    let _ = Backoff::new(ms(1), ms(2)).jitter(f64::NAN);
}

#[test]
fn dematerialize_undoes_materialize() {
    for diagram in ["", "#", "a-b", "a-b-#"] {
        assert_eq!(
            collect_trace(marbles(diagram).materialize().dematerialize(), 3),
            collect_trace(marbles(diagram), 3)
        );
    }
}

#[test]
fn the_notification_of_an_end_follows_the_cleanup() {
    let told = TimedLog::default().add_cleanup('x', 5, marbles("#")).materialize();
    assert_eq!(collect_trace(told.map(|told| format!("{told:?}")), 0), "Failed(\"broken\")@5 done@5");
}

#[test]
fn held_errors_wait_for_the_other_inputs_and_none_is_lost() {
    let merged = delay_errors(|errors| {
        let late = marbles("b--#").map_err(|_| "late");
        errors.hold(marbles("-#")).merge(errors.hold(late)).merge(marbles("---c#").map_err(|_| "unheld"))
    });
    assert_eq!(collect_trace(merged.clone(), 0), "b@0 c@30 broken; late; unheld@30");
    assert_eq!(collect_outcome(merged.map_err(DelayedErrors::into_first)), (vec!['b', 'c'], Err("broken")));
}

#[test]
fn each_collection_holds_its_own_errors() {
    let retried = delay_errors(|errors| errors.hold(marbles("a#")).concat(flow_of(['b']))).retry(1);
    assert_eq!(collect_trace(retried, 0), "a@0 b@0 a@0 b@0 broken@0");
    assert_eq!(collect_trace(delay_errors(|errors| errors.hold(marbles("a"))), 0), "a@0 done@0");
}
