use crate::*;
use flowline::prelude::*;
use flowline::test::{self, TestExt, marbles, run_test, try_marbles};

fn difference(source: &str, expected: &str) -> String {
    let report = failure_of(|| run_test(try_marbles::<String, _>(source, "offline").assert_marbles(expected)));
    let (heading, diagrams) = report.split_once('\n').unwrap();
    assert_mentions(heading, &["tests/test_kit/marbles.rs"]);
    diagrams.to_owned()
}

#[test]
fn a_diagram_gives_values_and_their_times() {
    let timed = marbles::<String>("a -(b[c d]) 10ms [[1, 2]] 2s 5s- é|").map(|text| (test::now().as_millis(), text));
    let (seen, end) = run_test(async { (timed.to_vec().await, test::now()) });
    let expected = [(0, "a"), (2, "b"), (2, "c d"), (13, "[1, 2]"), (2014, "5"), (2015, "s"), (2017, "é")];
    assert_eq!((seen, end), (expected.map(|(at, text)| (at, text.to_owned())).into(), ms(2018)));
}

#[test]
fn a_source_is_cold_and_keeps_its_times_behind_a_slow_collector() {
    let source = marbles::<char>("ab----c|");
    run_test(source.clone().concat(source.clone()).assert_marbles("ab----cab----c|"));
    run_test(source.on_each_async(async |_| delay(ms(2)).await).assert_marbles("--a-b---(c|)"));
}

#[test]
fn a_diagram_with_no_end_checks_its_own_frames_and_no_more() {
    run_test(marbles::<char>("a--b|").assert_marbles("a--"));
    assert_eq!(difference("a--b|", "a---"), "expected: a---\n  actual: a--b\n             ^ at 3 ms");
}

#[test]
fn a_difference_shows_both_timelines_aligned() {
    let late = "\
expected: a-(b[10]) 100ms c-|
  actual: a-(b[10]) 100ms -c--|
                          ^ at 103 ms";
    assert_eq!(difference("a-(b[10]) 101ms c--|", "a-(b[10]) 100ms c-|"), late);
    let failed = "\
expected: a   -|
  actual: (ab)#
          ^ at 0 ms
the error is: offline";
    assert_eq!(difference("(ab)#", "a-|"), failed);
    assert_eq!(difference("a", "a|"), "expected: a|\n  actual: a-\n           ^ at 1 ms");
}

#[test]
fn an_endless_flow_fails_and_does_not_hang() {
    assert_mentions(&failure_of(|| run_test(from_iter(0..).assert_marbles("(01|)"))), &["(0123", "there may be more"]);
}

#[test]
fn a_malformed_diagram_is_rejected_when_it_is_made() {
    for (diagram, problem) in [
        ("(1", "no `)`"),
        ("1)", "out of place"),
        ("(1-2)", "out of place"),
        ("[1", "no `]`"),
        ("1|2", "goes on after"),
        ("1^", "unknown sign"),
        ("x", "is no `u8`"),
        ("#", "needs `try_marbles`"),
    ] {
        assert_mentions(&failure_of(|| marbles::<u8>(diagram)), &[problem]);
    }
}
