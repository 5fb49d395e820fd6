//! The batches of `observe_changes`.

use crate::support::*;
use flowline::ListChange::*;
use flowline::prelude::*;

#[test]
fn a_slow_collector_gets_merged_changes() {
    let list = MutableStateList::from_iter("abcde".chars());
    let mut observer = Observer::new(&list);
    list.push('x');
    list.push('y');
    list.set(5, 'z');
    list.move_item(0, 3);
    list.remove(0);
    let expected = [Remove { index: 1, count: 1 }, Move { from: 0, to: 2 }, Insert { index: 4, items: vec!['z', 'y'] }];
    assert_eq!(observer.take_changes(), expected);
    list.insert(0, 'q');
    list.remove(0);
    assert_eq!(observer.take_changes(), []);
}

#[test]
fn a_collector_that_is_far_behind_gets_a_reset() {
    let list = MutableStateList::from_iter([0]);
    let mut observer = Observer::new(&list);
    (1..=1000).for_each(|item| _ = list.set(0, item));
    assert_eq!(observer.take_changes(), [Reset { items: vec![1000] }]);
}

#[test]
fn an_update_that_changes_the_order_is_a_move() {
    let list = MutableStateList::from_iter([10, 20, 30]);
    let mut observer = Observer::new(&list.sort_items_by_key(|&item| item));
    list.set(0, 25);
    assert_eq!(observer.take_changes(), [Move { from: 0, to: 1 }, Update { index: 1, item: 25 }]);
}

#[test]
fn a_viewport_reports_only_the_rows_that_enter_and_leave() {
    let (list, viewport) = (MutableStateList::from_iter(0..1000), MutableStateFlow::new(10..20));
    let mut observer = Observer::new(&list.slice_items(&viewport));
    viewport.set(12..22);
    assert_eq!(observer.take_changes(), [Remove { index: 0, count: 2 }, Insert { index: 8, items: vec![20, 21] }]);
    list.set(500, 0);
    assert_eq!(observer.take_changes(), []);
    list.remove(0);
    assert_eq!(observer.take_changes(), [Remove { index: 0, count: 1 }, Insert { index: 9, items: vec![22] }]);
}

#[test]
fn a_keyed_replace_makes_the_fewest_moves_and_is_never_a_reset() {
    let list = MutableStateList::from_iter((0..1000).map(|id| (id, 0)));
    let mut observer = Observer::new(&list);
    list.replace_by_key((1..1000).chain([0]).map(|id| (id, 0)), |row| row.0);
    assert_eq!(observer.take_changes(), [Move { from: 0, to: 999 }]);
    list.replace_by_key((0..1000).rev().map(|id| (id, 1)), |row| row.0);
    let changes = observer.take_changes();
    let move_count = changes.iter().filter(|change| matches!(change, Move { .. })).count();
    assert_eq!((move_count, changes.len(), observer.mirror), (998, 1998, list.to_vec()));
}
