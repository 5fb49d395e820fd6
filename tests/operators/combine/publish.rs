use crate::fixtures::marbles::*;
use flowline::prelude::*;
use flowline::test::{CheckExt, run_test};
use std::cell::OnceCell;
use std::rc::Rc;

#[test]
fn merged_subscribers_keep_the_order_of_the_source() {
    let merged =
        from_iter(0..1000).publish(|shared| shared.clone().filter(|n| n % 2 == 1).merge(shared.filter(|n| n % 2 == 0)));
    assert_eq!(run_test(merged.checked().to_vec()), Vec::from_iter(0..1000));
}

#[test]
fn an_endless_source_stops_with_the_selector() {
    let (source, get_count) = create_counted_source();
    assert_eq!(run_test(source.publish(|shared| shared.take(3)).to_vec()), [0, 1, 2]);
    assert_eq!(get_count(), 3);
}

#[test]
fn with_latest_from_pairs_equal_values() {
    let pairs = from_iter(0..200).publish(|shared| shared.clone().with_latest_from(shared, |a, b| (a, *b)));
    assert_eq!(run_test(pairs.to_vec()), Vec::from_iter((0..200).map(|n| (n, n))));
}

#[test]
fn a_subscriber_that_waits_for_another_is_no_deadlock() {
    let gaps = from_iter(0..1000).publish(|shared| shared.clone().zip(shared.drop(500), |a, b| b - a));
    assert_eq!(collect_outcome(gaps).0, [500; 500]);
}

#[test]
fn a_stalled_downstream_suspends_the_source() {
    let (source, get_count) = create_counted_source();
    collect_stalled(source.publish(|shared| shared.clone().merge(shared)));
    assert!(get_count() < 200, "{}", get_count());
}

#[test]
fn each_subscriber_gets_the_error_after_its_values() {
    let results = marbles("a-b#").publish(|shared| {
        let recovered = shared.catch(|_| flow_of(['!']));
        recovered.clone().concat(recovered)
    });
    assert_eq!(collect_trace(results, 0), "a@0 b@10 !@10 !@10 done@10");
}

#[test]
fn subscribers_on_other_threads_lose_nothing() {
    run_with_timeout(|| {
        for _ in 0..200 {
            let merged = || {
                from_iter(0..300).publish(|shared| {
                    shared.clone().flow_on(dispatchers::default()).merge(shared.flow_on(dispatchers::io()))
                })
            };
            assert_eq!(run_blocking(merged().flow_on(dispatchers::default()).count()), 600);
            assert_eq!(futures::executor::block_on(merged().count()), 600);
            assert_eq!(run_blocking(merged().take(5).count()), 5);
        }
    });
}

#[test]
fn a_value_may_use_the_published_flow_in_its_clone() {
    type OnClone = Rc<OnceCell<Box<dyn Fn()>>>;
    struct Item(OnClone);

    impl Clone for Item {
        fn clone(&self) -> Self {
            self.0.get().unwrap()();
            Self(self.0.clone())
        }
    }

    let item_count = crate::support::run_with_timeout(|| {
        let on_clone = OnClone::default();
        let merged = flow_of([Item(on_clone.clone())]).publish(|shared| {
            let handle = Rc::new(shared.clone());
            let weak_handle = Rc::downgrade(&handle);
            _ = on_clone.set(Box::new(move || drop(weak_handle.upgrade().as_deref().cloned())));
            shared.clone().merge(shared).map(move |_| Rc::strong_count(&handle))
        });
        run_test(merged.count())
    });
    assert_eq!(item_count, 2);
}
