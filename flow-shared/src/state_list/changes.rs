//! The changes of a list, as a flow.

use super::edit_log::Edit;
use super::value::{ListValue, Position};
use crate::{Snapshots, StateList};
use flow_core::{Collector, Flow, Never, impl_opaque_debug};
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{slice, vec};

/// One change of a list. Its indices refer to the list as the changes before it have left it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListChange<T> {
    /// All items are replaced.
    Reset {
        /// The items of the list.
        items: Vec<T>,
    },
    /// Items are inserted.
    Insert {
        /// The index of the first new item.
        index: usize,
        /// At least one item.
        items: Vec<T>,
    },
    /// Consecutive items are removed.
    Remove {
        /// The index of the first of them.
        index: usize,
        /// At least 1.
        count: usize,
    },
    /// An item has a new value.
    Update {
        /// Its index.
        index: usize,
        /// The new value.
        item: T,
    },
    /// An item is removed at `from`, and then inserted at `to`.
    Move {
        /// Its index before.
        from: usize,
        /// Its index afterwards.
        to: usize,
    },
}

impl<T> ListChange<T> {
    /// Makes this change to `mirror`.
    ///
    /// # Panics
    ///
    /// If an index is out of range, which means that `mirror` has missed an earlier change.
    pub fn apply_to_vec(self, mirror: &mut Vec<T>) {
        match self {
            Self::Reset { items } => *mirror = items,
            Self::Insert { index, items } => drop(mirror.splice(index..index, items)),
            Self::Remove { index, count } => drop(mirror.drain(index..index + count)),
            Self::Update { index, item } => mirror[index] = item,
            Self::Move { from, to } if from < to => mirror[from..=to].rotate_left(1),
            Self::Move { from, to } => mirror[to..=from].rotate_right(1),
        }
    }
}

/// The changes from one state of a list to a later one, to be applied in order. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListChanges<T>(Vec<ListChange<T>>);

impl<T> ListChanges<T> {
    /// Calls [`ListChange::apply_to_vec`] for each change.
    pub fn apply_to_vec(self, mirror: &mut Vec<T>) {
        self.into_iter().for_each(|change| change.apply_to_vec(mirror));
    }
}

impl<T> Deref for ListChanges<T> {
    type Target = [ListChange<T>];

    fn deref(&self) -> &[ListChange<T>] {
        &self.0
    }
}

impl<T> IntoIterator for ListChanges<T> {
    type Item = ListChange<T>;
    type IntoIter = vec::IntoIter<ListChange<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a ListChanges<T> {
    type Item = &'a ListChange<T>;
    type IntoIter = slice::Iter<'a, ListChange<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl<T: Clone + Send + Sync + 'static> StateList<T> {
    /// A flow of the changes of this list, for a toolkit's list model or any other copy.
    ///
    /// - **Order.** The first batch is one [`Reset`](ListChange::Reset) with the current items. Each later one leads from
    ///   the previous state that it has reported to the current one, and has all of a transaction or none of it.
    /// - **Buffering.** It has no queue, and never makes a writer wait. A slow collector gets the merged changes. One
    ///   that is behind by more than 64 edits and a quarter of the list's length may get a `Reset`. So does the
    ///   collector of a view that has been recomputed. Do not drop batches, as `conflate` or `debounce` would: to lower
    ///   the rate, wait in the collector.
    /// - **Errors.** It does not fail. A panic in the closure of a view reaches the collector.
    /// - **Cancellation.** It is a subscriber of each state behind the list until it is dropped, and completes when none
    ///   of them can change.
    ///
    /// ```
    /// use flowline::{ListChange, prelude::*, test::run_test};
    ///
    /// run_test(async {
    ///     let names = MutableStateList::from_iter(["ada"]);
    ///     let batches = names.observe_changes().on_each(|_| names.push("grace")).take(2).to_vec().await;
    ///     assert_eq!(*batches[0], [ListChange::Reset { items: vec!["ada"] }]);
    ///     assert_eq!(*batches[1], [ListChange::Insert { index: 1, items: vec!["grace"] }]);
    /// });
    /// ```
    #[doc(alias = "subscribe", alias = "signal_vec", alias = "diffs")]
    pub fn observe_changes(&self) -> ObserveChanges<T> {
        ObserveChanges { snapshots: self.state.snapshots(), position: None }
    }
}

/// The flow that [`StateList::observe_changes`] returns.
#[must_use = "a flow does nothing until it is collected"]
pub struct ObserveChanges<T> {
    snapshots: Snapshots<ListValue<T>>,
    position: Option<Position>,
}

impl<T: Clone> Flow for ObserveChanges<T> {
    type Item = ListChanges<T>;
    type Error = Never;

    fn poll_collect<C: Collector<ListChanges<T>> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Never>> {
        let Self { snapshots, position } = self.get_mut();
        snapshots.poll_selected(cx, out, |list| find_changes(&list, position.replace(list.get_position())))
    }
}

fn find_changes<T: Clone>(list: &ListValue<T>, since: Option<Position>) -> Option<ListChanges<T>> {
    let Some(edits) = since.and_then(|position| list.get_edits_since(position)) else {
        return Some(ListChanges(vec![ListChange::Reset { items: list.snapshot.to_vec() }]));
    };
    let create_change = |edit| match edit {
        Edit::Insert(range) => {
            ListChange::Insert { index: range.start, items: list.items().map_range(range, T::clone) }
        }
        Edit::Remove(range) => ListChange::Remove { index: range.start, count: range.len() },
        Edit::Update(index) => ListChange::Update { index, item: list.items()[index].clone() },
        Edit::Move { from, to } => ListChange::Move { from, to },
    };
    (!edits.is_empty()).then(|| ListChanges(edits.iter().cloned().map(create_change).collect()))
}

impl<T> Clone for ObserveChanges<T> {
    fn clone(&self) -> Self {
        Self { snapshots: self.snapshots.clone(), position: None }
    }
}

impl_opaque_debug!(ObserveChanges<T>);
