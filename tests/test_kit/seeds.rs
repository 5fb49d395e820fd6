use crate::*;
use flowline::prelude::*;
use flowline::test::{self, run_shuffled};
use std::collections::BTreeSet;

async fn order_of_three_jobs() -> Vec<u8> {
    let order = MutableStateFlow::new(vec![]);
    for n in 0..3 {
        let order = order.clone();
        current_scope().launch(async move { order.edit(|order| order.push(n)) });
    }
    test::run_current().await;
    order.value()
}

#[test]
fn a_seed_gives_one_order_and_seeds_give_them_all() {
    let order = |seed| Runner::new().seed(seed).run(order_of_three_jobs());
    assert!((0..50).all(|seed| order(seed) == order(seed)));
    assert_eq!(BTreeSet::from_iter((0..50).map(order)).len(), 6);
    assert_eq!(test::run_test(order_of_three_jobs()), [0, 1, 2]);
}

#[test]
fn shuffling_finds_a_race_that_the_usual_order_hides() {
    let racy = async || {
        let (config, scope) = (MutableStateFlow::new(None), current_scope());
        let loaded = config.clone();
        scope.launch(async move { loaded.set(Some(1)) });
        scope.launch(async move { assert!(config.value().is_some(), "read before it was loaded") });
    };
    test::run_test(racy());
    assert_eq!(failure_of(|| run_shuffled(0..20, racy)), "read before it was loaded");
}

#[test]
fn timers_keep_their_times_under_any_seed() {
    run_shuffled(0..20, async || {
        let jobs = [3, 1, 2].map(|wait| current_scope().spawn(async move { (delay(ms(wait)).await, test::now()).1 }));
        assert_eq!(await_all(jobs).await.unwrap(), [ms(3), ms(1), ms(2)]);
    });
}

#[test]
fn no_seeds_is_no_pass() {
    assert_mentions(&failure_of(|| run_shuffled([], async || {})), &["no seeds"]);
}
