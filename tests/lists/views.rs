//! What a view computes, and when.

use crate::support::*;
use flowline::ListChange;
use flowline::prelude::*;
use flowline::test::{advance_until_idle, run_test};
use std::sync::Arc;

#[test]
fn edits_call_each_closure_for_the_edited_items_only() {
    let (list, calls) = (MutableStateList::from_iter(0..1000), EventLog::new());
    let record = |name: &'static str| {
        let calls = calls.clone();
        move |&item: &u32| {
            calls.push((name, item));
            item
        }
    };
    let predicate = record("filter");
    let view = list
        .filter_items(move |item| predicate(item) % 2 == 0)
        .sort_items_by_key(record("key"))
        .map_items(record("map"));
    assert_eq!((view.len(), calls.take().len()), (500, 2000));
    list.set(4, 2000);
    assert_eq!((view.last(), calls.take()), (Some(2000), vec![("filter", 2000), ("key", 2000), ("map", 2000)]));
    list.move_item(0, 500);
    list.remove(1);
    assert_eq!((view.len(), calls.take()), (499, vec![]));
    run_transaction(|| {
        list.insert(0, 3000);
        list.set(0, 3001);
        list.push(3002);
        list.pop();
    });
    assert_eq!((view.len(), calls.take()), (499, vec![("filter", 3001)]));
}

#[test]
fn a_panic_in_a_closure_reaches_each_reader_until_its_cause_is_gone() {
    let list = MutableStateList::from_iter([3, 1]);
    let check = |&item: &u32| item.checked_sub(1).expect("zero");
    let views = [list.filter_items(move |item| check(item) < 9), list.sort_items_by_key(check), list.map_items(check)];
    let views = views.map(|view| view.map_items(|&item| item));
    assert!(views.iter().all(|view| view.len() == 2));
    list.push(0);
    assert!(views.iter().chain(&views).all(|view| get_panic_message(|| view.len()) == "zero"));
    list.set(2, 2);
    assert_eq!(views.map(|view| view.to_vec()), [[3, 1, 2], [1, 2, 3], [2, 0, 1]]);
}

#[test]
fn equal_keys_keep_their_order_through_many_insertions_at_one_index() {
    let list = MutableStateList::from_iter(0..4);
    let view = list.sort_items_by_key(|item| item % 2);
    for item in 4..3000 {
        list.insert([2, list.len() / 2, list.len() - 1][item / 1000], item);
        assert_eq!(view.len(), item + 1);
    }
    let mut expected = list.to_vec();
    expected.sort_by_key(|item| item % 2);
    assert_eq!(view.to_vec(), expected);
}

#[test]
fn a_comparator_that_is_no_total_order_loses_no_item() {
    let list = MutableStateList::<f64>::new();
    let view = list.sort_items_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    for round in 0..300 {
        list.push(if round % 3 == 0 { f64::NAN } else { f64::from(round * 37 % 101) });
        (round % 2 == 1).then(|| list.remove(list.len() / 2));
        assert_eq!(view.len(), list.len());
    }
}

#[test]
fn the_states_of_removed_items_do_not_accumulate() {
    let (list, token) = (MutableStateList::new(), Arc::new(()));
    let view = list.filter_items(|item: &MutableStateFlow<Arc<()>>| Arc::strong_count(&item.value()) > 0);
    let mut observer = Observer::new(&view);
    for _ in 0..1000 {
        list.insert(0, MutableStateFlow::new(token.clone()));
        list.truncate(3);
        observer.take_changes();
    }
    let item = list.get(0).unwrap();
    assert_eq!((item.subscription_count().value(), Arc::strong_count(&token)), (1, 4));
}

#[test]
fn a_list_of_query_results_runs_its_upstream_while_a_view_is_observed() {
    run_test(async {
        let (scope, results) = (Scope::new(dispatchers::default()), MutableStateFlow::new(vec![(1, 'a'), (2, 'b')]));
        let started = SharingStarted::while_subscribed(ms(0));
        let rows = results.as_state_flow().state_list_in(&scope, started, |row| row.0);
        let mut observer = Observer::new(&rows.map_items(|row| row.1));
        advance_until_idle().await;
        assert_eq!(observer.take_changes(), [ListChange::Insert { index: 0, items: vec!['a', 'b'] }]);
        results.set(vec![(1, 'a'), (2, 'c')]);
        advance_until_idle().await;
        assert_eq!(observer.take_changes(), [ListChange::Update { index: 1, item: 'c' }]);
        drop(observer);
        advance_until_idle().await;
        assert_eq!(results.subscription_count().value(), 0);
    });
}
