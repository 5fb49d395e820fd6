//! The handle that edits a list.

use super::edit_log::Edit;
use super::snapshot::panic_out_of_bounds;
use super::value::ListValue;
use crate::{MutableStateFlow, StateList, SubscriptionCount};
use std::hash::{Hash, Hasher};
use std::ops::{Bound, Deref, Range, RangeBounds};
use std::{fmt, mem};

/// A list that any thread can edit, and whose views and observers receive only what has changed.
///
/// It has `Vec`'s names for edits, and dereferences to [`StateList`] for reads and views. An edit of one item costs
/// O(log n). Each method is atomic, and [`run_transaction`](crate::run_transaction) makes several visible together. An
/// index that is out of range panics, with the index and the length, and leaves the list unchanged.
///
/// The closures of [`edit_item`](Self::edit_item), [`retain`](Self::retain) and
/// [`replace_by_key`](Self::replace_by_key) run like that of [`MutableStateFlow::edit`]: other threads wait for them,
/// and they panic if they use this list.
///
/// Clones are handles to the same list, and are equal. Observers complete when the last of them is dropped.
///
/// ```
/// use flowline::prelude::*;
///
/// let tasks = MutableStateList::from_iter(["write", "test"]);
/// let labels = tasks.map_items(|task| task.to_uppercase());
/// tasks.insert(0, "plan");
/// assert_eq!(tasks.remove(1), "write");
/// assert_eq!(labels.to_vec(), ["PLAN", "TEST"]);
/// ```
#[doc(alias = "SnapshotStateList", alias = "mutableStateListOf", alias = "ObservableVector", alias = "MutableVec")]
pub struct MutableStateList<T> {
    view: StateList<T>,
    state: MutableStateFlow<ListValue<T>>,
}

impl<T: Clone + Send + Sync + 'static> MutableStateList<T> {
    /// An empty list.
    pub fn new() -> Self {
        Vec::new().into()
    }

    /// What `operation` returns is dropped under no lock.
    #[inline]
    fn edit<R>(&self, operation: impl FnOnce(&mut ListValue<T>) -> R) -> R {
        self.state.cell.edit(|list| list.run_operation(operation))
    }

    /// Calls `operation` if `index` is that of an item.
    #[inline]
    #[track_caller]
    fn edit_at<R>(&self, index: usize, operation: impl FnOnce(&mut ListValue<T>) -> R) -> R {
        match self.edit(|list| if index < list.items().len() { Ok(operation(list)) } else { Err(list.items().len()) }) {
            Ok(result) => result,
            Err(len) => panic_out_of_bounds(index, len),
        }
    }

    /// Appends `item`.
    pub fn push(&self, item: T) {
        self.edit(|list| list.insert(list.items().len(), item));
    }

    /// Appends `items`, as one change.
    pub fn extend(&self, items: impl IntoIterator<Item = T>) {
        let items = Vec::from_iter(items);
        self.edit(|list| list.insert_all(list.items().len(), items));
    }

    /// Inserts `item` at `index`, which may be the length.
    #[track_caller]
    pub fn insert(&self, index: usize, item: T) {
        let len = self.edit(|list| {
            let len = list.items().len();
            (index <= len).then(|| list.insert(index, item));
            len
        });
        assert!(index <= len, "insertion index (is {index}) should be <= len (is {len})");
    }

    /// Replaces the item at `index`, and returns the old one. It is a change even if the two are equal.
    #[track_caller]
    pub fn set(&self, index: usize, item: T) -> T {
        self.edit_at(index, |list| list.set(index, item))
    }

    /// Calls `edit` once to change the item at `index` in place. If that panics, the item stays as it has left it.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let tasks = MutableStateList::from_iter([("write", false)]);
    /// tasks.edit_item(0, |(_, is_done)| *is_done = true);
    /// assert_eq!(tasks.get(0), Some(("write", true)));
    /// ```
    #[track_caller]
    pub fn edit_item<R>(&self, index: usize, edit: impl FnOnce(&mut T) -> R) -> R {
        self.edit_at(index, |list| list.edit_item(index, edit))
    }

    /// Moves the item at `from`, so that it is at `to` afterwards. Views and observers see a move.
    #[track_caller]
    pub fn move_item(&self, from: usize, to: usize) {
        self.edit_at(from.max(to), |list| list.move_item(from, to));
    }

    /// Exchanges the items at `a` and `b`. Views and observers see moves.
    #[track_caller]
    pub fn swap(&self, a: usize, b: usize) {
        let (first, last) = (a.min(b), a.max(b));
        self.edit_at(last, |list| {
            list.move_item(last, first);
            list.move_item(last.min(first + 1), last);
        });
    }

    /// Removes the item at `index`, and returns it.
    #[track_caller]
    pub fn remove(&self, index: usize) -> T {
        self.edit_at(index, |list| list.remove(index))
    }

    /// Removes the last item, and returns it.
    pub fn pop(&self) -> Option<T> {
        self.edit(|list| Some(list.remove(list.items().len().checked_sub(1)?)))
    }

    /// Removes the items after the first `len`.
    pub fn truncate(&self, len: usize) {
        self.edit(|list| list.remove_range(len.min(list.items().len())..list.items().len()));
    }

    /// Removes all items.
    pub fn clear(&self) {
        self.edit(|list| {
            let items = mem::take(&mut list.snapshot.0);
            (items.len() > 0).then(|| list.log.push(Edit::Remove(0..items.len())));
            items
        });
    }

    /// Removes the items in `range`, and returns them.
    #[track_caller]
    pub fn drain(&self, range: impl RangeBounds<usize>) -> Vec<T> {
        self.splice(range, [])
    }

    /// Replaces the items in `range` with `items`, and returns the old ones.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let pages = MutableStateList::from_iter([3, 4]);
    /// pages.splice(..0, [1, 2]);
    /// assert_eq!((pages.splice(2.., [5]), pages.to_vec()), (vec![3, 4], vec![1, 2, 5]));
    /// ```
    #[track_caller]
    pub fn splice(&self, range: impl RangeBounds<usize>, items: impl IntoIterator<Item = T>) -> Vec<T> {
        let items = Vec::from_iter(items);
        let result = self.edit(|list| {
            let (range, len) = (resolve_range(range, list.items().len()), list.items().len());
            if range.start > range.end || range.end > len {
                return Err((range, len));
            }
            let removed = list.remove_range(range.clone());
            list.insert_all(range.start, items);
            Ok(removed)
        });
        match result {
            Ok(removed) => removed,
            Err((range, len)) => panic!("range {range:?} out of range for list of length {len}"),
        }
    }

    /// Removes the items for which `predicate` is false. If that panics, the list is unchanged.
    pub fn retain(&self, mut predicate: impl FnMut(&T) -> bool) {
        self.edit(|list| {
            let (is_kept, mut index) = (list.items().map_range(0..list.items().len(), &mut predicate), 0);
            let mut removed = Vec::new();
            for run in is_kept.chunk_by(|a, b| a == b) {
                if run[0] {
                    index += run.len()
                } else {
                    removed.append(&mut list.remove_range(index..index + run.len()))
                }
            }
            removed
        });
    }

    /// Replaces the items with `items`, in O(n log n). Views and observers see only the differences.
    ///
    /// An old and a new item with the same key are the same row. It is updated if the two differ, and as few rows as
    /// possible are moved. Items that share a key are paired in their order. If `get_key` panics, the list is
    /// unchanged.
    ///
    /// ```
    /// use flowline::{ListChange, prelude::*, test::run_test};
    ///
    /// run_test(async {
    ///     let users = MutableStateList::from_iter([(1, "ada"), (2, "alan")]);
    ///     let reload = |_: &_| users.replace_by_key([(2, "Alan")], |&(id, _)| id);
    ///     let batches = users.observe_changes().on_each(reload).take(2).to_vec().await;
    ///     let expected = [ListChange::Remove { index: 0, count: 1 }, ListChange::Update { index: 0, item: (2, "Alan") }];
    ///     assert_eq!(*batches[1], expected);
    /// });
    /// ```
    #[doc(alias = "DiffUtil", alias = "submitList", alias = "reconcile")]
    pub fn replace_by_key<K: Eq + Hash>(&self, items: impl IntoIterator<Item = T>, get_key: impl FnMut(&T) -> K)
    where
        T: PartialEq,
    {
        let items = Vec::from_iter(items);
        self.edit(|list| list.replace_by_key(items, get_key));
    }
}

fn resolve_range(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    match range.end_bound() {
        Bound::Included(end) => start..end.saturating_add(1),
        Bound::Excluded(&end) => start..end,
        Bound::Unbounded => start..len,
    }
}

impl<T> MutableStateList<T> {
    /// A handle that can only read.
    pub fn as_state_list(&self) -> StateList<T> {
        self.view.clone()
    }

    /// How many observers and listeners it has, including those of its views.
    pub fn subscription_count(&self) -> SubscriptionCount {
        self.state.subscription_count()
    }
}

impl<T: Clone + Send + Sync + 'static> From<Vec<T>> for MutableStateList<T> {
    fn from(items: Vec<T>) -> Self {
        let state = MutableStateFlow::without_equality(ListValue::new(items.into()));
        Self { view: StateList { state: state.as_state_flow() }, state }
    }
}

impl<T: Clone + Send + Sync + 'static> FromIterator<T> for MutableStateList<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<T: Clone + Send + Sync + 'static> Default for MutableStateList<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Deref for MutableStateList<T> {
    type Target = StateList<T>;

    fn deref(&self) -> &StateList<T> {
        &self.view
    }
}

impl<T> Clone for MutableStateList<T> {
    fn clone(&self) -> Self {
        Self { view: self.view.clone(), state: self.state.clone() }
    }
}

impl<T> PartialEq for MutableStateList<T> {
    fn eq(&self, other: &Self) -> bool {
        self.view == other.view
    }
}

impl<T> Eq for MutableStateList<T> {}

impl<T> Hash for MutableStateList<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.view.hash(state);
    }
}

impl<T: Clone + Send + Sync + fmt::Debug + 'static> fmt::Debug for MutableStateList<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MutableStateList").field(&self.snapshot()).finish()
    }
}
