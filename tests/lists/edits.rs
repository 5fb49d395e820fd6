//! The reads and edits of a mutable list.

use crate::support::*;
use flowline::prelude::*;
use std::sync::Arc;

#[test]
fn an_index_out_of_range_panics_with_the_index_and_the_length_and_is_no_change() {
    let (list, change_count) = (MutableStateList::from_iter([1, 2, 3]), Counter::default());
    let counter = change_count.clone();
    let _listener = list.on_change(move |_| _ = counter.increment());
    let messages = [
        get_panic_message(|| list.insert(7, 0)),
        get_panic_message(|| list.set(7, 0)),
        get_panic_message(|| list.remove(7)),
        get_panic_message(|| list.edit_item(7, |_| ())),
        get_panic_message(|| list.move_item(7, 0)),
        get_panic_message(|| list.swap(0, 7)),
        get_panic_message(|| list.drain(1..7)),
        get_panic_message(|| list.drain(7..)),
        get_panic_message(|| list.snapshot()[7]),
    ];
    assert!(messages.iter().all(|message| message.contains('7') && message.contains('3')), "{messages:#?}");
    assert_eq!((list.to_vec(), list.get(3), change_count.get()), (vec![1, 2, 3], None, 0));
}

#[test]
fn an_edit_that_changes_nothing_notifies_no_listener() {
    let (list, change_count) = (MutableStateList::from_iter([1, 2]), Counter::default());
    let counter = change_count.clone();
    let _listener = list.on_change(move |_| _ = counter.increment());
    list.extend([]);
    list.truncate(5);
    list.retain(|_| true);
    list.swap(1, 1);
    list.replace_by_key([1, 2], |&item| item);
    assert_eq!(change_count.get(), 0);
    assert_eq!(
        (list.pop(), list.first(), list.last(), list.contains(&2), change_count.get()),
        (Some(2), Some(1), Some(1), false, 1)
    );
}

#[test]
fn a_panic_in_the_closure_of_an_edit_leaves_the_list_and_its_views_correct() {
    let list = MutableStateList::from_iter([1, 2, 3]);
    let mut observer = Observer::new(&list.map_items(|item| item * 10));
    get_panic_message(|| list.retain(|&item| item == 2 || item == 3 && panic!("predicate")));
    get_panic_message(|| list.replace_by_key([4], |&item| assert_ne!(item, 4)));
    get_panic_message(|| list.edit_item(0, |item| assert_eq!(std::mem::replace(item, 5), 0)));
    assert!(get_panic_message(|| list.retain(|_| list.is_empty())).contains("edit"));
    observer.take_changes();
    assert_eq!((list.to_vec(), observer.mirror), (vec![5, 2, 3], vec![50, 20, 30]));
}

#[test]
fn a_removed_item_is_dropped_at_once_and_its_destructor_may_use_the_list() {
    #[derive(Clone)]
    struct Item(Option<(StateList<Item>, Arc<()>)>);
    impl Drop for Item {
        fn drop(&mut self) {
            self.0.iter().for_each(|(list, _)| assert_eq!(list.len(), 0));
        }
    }
    let (list, token) = (MutableStateList::new(), Arc::new(()));
    let removals: [fn(&MutableStateList<Item>); 4] =
        [|list| list.clear(), |list| list.truncate(0), |list| list.retain(|_| false), |list| drop(list.pop())];
    for remove in removals {
        list.push(Item(Some((list.as_state_list(), token.clone()))));
        remove(&list);
        assert_eq!(Arc::strong_count(&token), 1);
    }
}

#[test]
fn a_large_list_equals_a_vec_and_its_snapshots_stay_as_they_were() {
    let (list, mut expected, mut snapshots) = (MutableStateList::new(), Vec::new(), Vec::new());
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..60 {
        let start = random.usize(..=expected.len());
        let range = start..random.usize(start..=expected.len().min(start + 40 * round * round / 20));
        let items = Vec::from_iter((0..random.usize(..3000)).map(|index| Box::new((round, index))));
        assert_eq!(list.splice(range.clone(), items.clone()), Vec::from_iter(expected.splice(range, items)));
        snapshots.extend((round % 20 == 10).then(|| (list.snapshot(), expected.clone())));
    }
    list.drain(1..expected.len() - 1);
    assert_eq!(list.to_vec(), [expected[0].clone(), expected.pop().unwrap()]);
    for (snapshot, expected) in snapshots {
        assert!(snapshot.iter().eq(&expected) && snapshot.iter().rev().eq(expected.iter().rev()));
        assert!(snapshot.iter().skip(5).step_by(13).eq(expected.iter().skip(5).step_by(13)));
    }
}
