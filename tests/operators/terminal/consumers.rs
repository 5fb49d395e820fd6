//! What each terminal makes of no values, of 1, 2, 3, and of those and a failure.

use crate::fixtures::sequential::*;
use flowline::NotSingle;
use flowline::prelude::*;
use flowline::test::run_test;
use std::collections::{BTreeMap, BTreeSet, HashMap};

macro_rules! terminals {
    (|$source:ident| $($name:ident: $terminal:expr => $empty:expr, $complete:expr, $failed:expr;)+) => {$(
        #[test]
        fn $name() {
            let cases = [(&[][..], Ok(()), $empty), (&[1, 2, 3], Ok(()), $complete), (&[1, 2, 3], FAILURE, $failed)];
            for (values, end, expected) in cases {
                for $source in create_sources(values, end) {
                    assert_eq!(run_test($terminal), expected, "of {values:?} and {end:?}");
                }
            }
        }
    )+};
}

/// Runs a terminal that writes to a list, and gives the list too.
async fn written<R>(terminal: impl AsyncFnOnce(&mut Vec<u32>) -> R) -> (Vec<u32>, R) {
    let mut list = Vec::new();
    let result = terminal(&mut list).await;
    (list, result)
}

fn push_below_3(list: &mut Vec<u32>, n: u32) -> Result<(), &'static str> {
    (n < 3).then(|| list.push(n)).ok_or("large")
}

terminals! { |source|
    collect: written(async |list| source.collect(async |n| list.push(return_delayed(n).await)).await)
        => (vec![], Ok(())), (vec![1, 2, 3], Ok(())), (vec![1, 2, 3], FAILURE);
    try_collect: written(async |list| source.try_collect(async |n| push_below_3(list, return_delayed(n).await)).await)
        => (vec![], Ok(())), (vec![1, 2], Err("large")), (vec![1, 2], Err("large"));
    for_each: written(async |list| source.for_each(|n| list.push(n)).await)
        => (vec![], Ok(())), (vec![1, 2, 3], Ok(())), (vec![1, 2, 3], FAILURE);
    try_for_each: written(async |list| source.try_for_each(|n| push_below_3(list, n)).await)
        => (vec![], Ok(())), (vec![1, 2], Err("large")), (vec![1, 2], Err("large"));
    extend_into: written(async |list| source.extend_into(list).await)
        => (vec![], Ok(())), (vec![1, 2, 3], Ok(())), (vec![1, 2, 3], FAILURE);
    drain: source.drain() => Ok(()), Ok(()), FAILURE;

    first: source.first() => Ok(None), Ok(Some(1)), Ok(Some(1));
    find: source.find(|n| *n == 2) => Ok(None), Ok(Some(2)), Ok(Some(2));
    find_nothing: source.find(|n| *n == 9) => Ok(None), Ok(None), Err("failure");
    last: source.last() => Ok(None), Ok(Some(3)), Err("failure");
    single: source.drop(2).single() => Ok(Err(NotSingle::Empty)), Ok(Ok(3)), Err("failure");
    single_of_several: source.single()
        => Ok(Err(NotSingle::Empty)), Ok(Err(NotSingle::Several)), Ok(Err(NotSingle::Several));
    fold: source.fold(9, |total, n| total * 10 + n) => Ok(9), Ok(9123), Err("failure");
    try_fold: source.try_fold(9, |total, n| Ok(total * 10 + n)) => Ok(9), Ok(9123), Err("failure");
    try_fold_that_fails: source.try_fold(2_u32, |left, n| left.checked_sub(n).ok_or("short"))
        => Ok(2), Err("short"), Err("short");
    reduce: source.reduce(|total, n| total * 10 + n) => Ok(None), Ok(Some(123)), Err("failure");
    count: source.count() => Ok(0), Ok(3), Err("failure");
    any_does: source.any(|n| n == 2) => Ok(false), Ok(true), Ok(true);
    any_does_not: source.any(|n| n == 9) => Ok(false), Ok(false), Err("failure");
    all_do: source.all(|n| n < 9) => Ok(true), Ok(true), Err("failure");
    all_do_not: source.all(|n| n < 2) => Ok(true), Ok(false), Ok(false);
    none_does: source.none(|n| n == 9) => Ok(true), Ok(true), Err("failure");
    none_but_one: source.none(|n| n == 2) => Ok(true), Ok(false), Ok(false);

    to_vec: source.to_vec() => Ok(vec![]), Ok(vec![1, 2, 3]), Err("failure");
    to_set: source.map(|n| n / 2).to_collection() => Ok(BTreeSet::new()), Ok(BTreeSet::from([0, 1])), Err("failure");
    to_map: source.map(|n| (n / 2, n)).to_collection()
        => Ok(BTreeMap::new()), Ok(BTreeMap::from([(0, 1), (1, 3)])), Err("failure");
    to_groups: source.to_groups(|n| n / 2)
        => Ok(HashMap::new()), Ok(HashMap::from([(0, vec![1]), (1, vec![2, 3])])), Err("failure");
}

#[test]
fn the_error_of_a_launched_flow_is_the_failure_of_its_job() {
    let log = TimedLog::default();
    let (source, seen) = (log.create_source("closed", FAILURE), log.clone());
    let ended = run_test(scope(async |scope| drop(source.on_each(move |n| seen.record(n)).launch_in(&scope))));
    assert_eq!(ended.unwrap_err().downcast_ref::<&str>().as_deref(), Some(&"failure"));
    log.assert_events("1@0 2@0 closed@10");
}
