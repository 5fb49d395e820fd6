//! The read-only handle of a list.

use super::value::ListValue;
use crate::{ChangeListener, ListSnapshot, StateFlow};
use flow_core::{Flow, Never};
use flow_operators::prelude::*;
use std::fmt;
use std::hash::{Hash, Hasher};

/// A list that can be observed: a [`MutableStateList`](crate::MutableStateList), or a view of another list.
///
/// It is a state like any other. [`derive_state`](crate::derive_state) tracks its reads, and it never disagrees with a
/// state that is derived from it. A view needs no scope, and is brought up to date when it is read or observed.
///
/// Another thread may edit the list between two reads. To read it more than once, take a [`snapshot`](Self::snapshot).
/// Clones are handles to the same list, and are equal.
///
/// ```
/// use flowline::prelude::*;
///
/// let scores = MutableStateList::from_iter([70, 95, 40]);
/// let ranking: StateList<u32> = scores.filter_items(|&score| score >= 50).sort_items_by(|a, b| b.cmp(a));
/// scores.push(80);
/// assert_eq!(ranking.to_vec(), [95, 80, 70]);
/// ```
#[must_use = "a list does nothing unless it is read or observed"]
#[doc(alias = "ObservableList", alias = "SignalVec")]
pub struct StateList<T> {
    pub(super) state: StateFlow<ListValue<T>>,
}

impl<T: Clone + Send + Sync + 'static> StateList<T> {
    #[inline]
    fn read<R>(&self, read: impl FnOnce(&ListSnapshot<T>) -> R) -> R {
        read(&self.state.snapshot().snapshot)
    }

    /// The current items, in O(1).
    pub fn snapshot(&self) -> ListSnapshot<T> {
        self.read(ListSnapshot::clone)
    }

    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.read(ListSnapshot::len)
    }

    /// Whether it has no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A clone of the item at `index`, in O(log n).
    #[inline]
    pub fn get(&self, index: usize) -> Option<T> {
        self.read(|items| items.get(index).cloned())
    }

    /// A clone of the first item.
    pub fn first(&self) -> Option<T> {
        self.get(0)
    }

    /// A clone of the last item.
    pub fn last(&self) -> Option<T> {
        self.read(|items| items.last().cloned())
    }

    /// Whether an item equals `item`.
    pub fn contains(&self, item: &T) -> bool
    where
        T: PartialEq,
    {
        self.snapshot().iter().any(|other| other == item)
    }

    /// A clone of each item.
    pub fn to_vec(&self) -> Vec<T> {
        self.snapshot().to_vec()
    }

    /// A flow of the current items, and of the latest ones after each change. Like a state, it skips those that its
    /// collector is too slow for, does not fail, and completes when the list can no longer change.
    ///
    /// ```
    /// use flowline::{prelude::*, test::run_test};
    ///
    /// run_test(async {
    ///     let names = MutableStateList::from_iter(["ada"]);
    ///     let lengths = names.snapshots().on_each(|_| names.push("grace")).map(|names| names.len());
    ///     assert_eq!(lengths.take(2).to_vec().await, [1, 2]);
    /// });
    /// ```
    pub fn snapshots(&self) -> impl Flow<Item = ListSnapshot<T>, Error = Never> + Clone + Send + Sync + Unpin + use<T> {
        self.state.snapshots().map(|list| list.snapshot.clone())
    }

    /// Calls `callback` with the items after each change, by the rules of [`StateFlow::on_change`].
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let (names, (sender, lengths)) = (MutableStateList::new(), std::sync::mpsc::channel());
    /// let _listener = names.on_change(move |names| sender.send(names.len()).unwrap());
    /// names.extend(["ada", "grace"]);
    /// assert_eq!(lengths.try_recv(), Ok(2));
    /// ```
    pub fn on_change(&self, mut callback: impl FnMut(&ListSnapshot<T>) + Send + 'static) -> ChangeListener {
        self.state.on_change(move |list| callback(&list.snapshot))
    }
}

impl<T> Clone for StateList<T> {
    fn clone(&self) -> Self {
        Self { state: self.state.clone() }
    }
}

impl<T> PartialEq for StateList<T> {
    fn eq(&self, other: &Self) -> bool {
        self.state == other.state
    }
}

impl<T> Eq for StateList<T> {}

impl<T> Hash for StateList<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.state.hash(state);
    }
}

impl<T: Clone + Send + Sync + fmt::Debug + 'static> fmt::Debug for StateList<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StateList").field(&self.snapshot()).finish()
    }
}
