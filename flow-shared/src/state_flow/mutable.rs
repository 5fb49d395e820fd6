//! The handle that changes a state.

use super::cell::StateCell;
use super::source::Source;
use crate::internal::sender_count::SenderRef;
use crate::{Snapshot, StateFlow, SubscriptionCount};
use flow_core::{Collector, Flow, Never};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

/// A [`StateFlow`] that can be changed, from any thread and without waiting for collectors.
///
/// It dereferences to its read-only view, which has [`value`](StateFlow::value) and the other ways to read. Clones are
/// handles to the same state, and `==` and `Hash` go by that identity. Dropping the last one completes the collectors, after the final value; a handle that is
/// itself being collected does not count.
///
/// Collectors, wakers, destructors and [`update`](Self::update) closures may read and set the same state. A value's
/// `Clone` and its equality must not use state flows, as those of a small value with no destructor run under the lock;
/// they panic if they re-enter it. A panic in any of your code leaves the state usable.
///
/// ```
/// use flowline::prelude::*;
///
/// let clicks = MutableStateFlow::new(0);
/// clicks.set(1);
/// clicks.update(|clicks| clicks + 1);
/// assert_eq!(clicks.value(), 2);
/// ```
#[doc(alias = "BehaviorSubject", alias = "watch")]
pub struct MutableStateFlow<T> {
    view: StateFlow<T>,
    pub(crate) cell: SenderRef<StateCell<T>>,
}

impl<T: Clone + 'static> MutableStateFlow<T> {
    /// A state that ignores a new value if it is `==` to the current one.
    pub fn new(value: T) -> Self
    where
        T: PartialEq,
    {
        Self::with_equality(value, T::eq)
    }

    /// A state that ignores a new value if `is_same` is true for the current one and it.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let tag = MutableStateFlow::with_equality("rust", |a, b| a.eq_ignore_ascii_case(b));
    /// tag.set("RUST");
    /// assert_eq!(tag.value(), "rust");
    /// ```
    pub fn with_equality(value: T, is_same: impl Fn(&T, &T) -> bool + Send + Sync + 'static) -> Self {
        let cell = Arc::new(StateCell::new(value, Box::new(is_same)));
        Self { view: StateFlow::new(Source::Cell(cell.clone())), cell: SenderRef::new(cell) }
    }

    /// A state for which every new value is a change, so its type needs no `PartialEq`.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// #[derive(Clone)]
    /// struct Frame(u32);
    ///
    /// let frame = MutableStateFlow::without_equality(Frame(1));
    /// frame.set(Frame(2));
    /// assert_eq!(frame.value().0, 2);
    /// ```
    pub fn without_equality(value: T) -> Self {
        Self::with_equality(value, |_, _| false)
    }
}

impl<T: Clone> MutableStateFlow<T> {
    /// Stores `value`, with or without subscribers, unless it equals the current one.
    #[inline]
    #[doc(alias = "emit", alias = "tryEmit", alias = "setValue", alias = "onNext")]
    pub fn set(&self, value: T) {
        self.cell.set(value);
    }

    /// Sets the state to `value` if it equals `expected`, atomically, and returns whether it was equal.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let phase = MutableStateFlow::new("idle");
    /// assert!(phase.compare_and_set(&"idle", "loading"));
    /// assert!(!phase.compare_and_set(&"idle", "loading"));
    /// ```
    #[doc(alias = "compareAndSet")]
    pub fn compare_and_set(&self, expected: &T, value: T) -> bool {
        let mut value = Some(Snapshot::new(value));
        self.cell.update(|old, refused| {
            let is_expected = (self.cell.is_same)(old, expected);
            (refused.or(value.take()).filter(|_| is_expected), is_expected)
        })
    }

    /// Replaces the value with what `next` returns for it, atomically.
    ///
    /// `next` runs under no lock, and runs again if the state changed meanwhile.
    ///
    /// # Panics
    ///
    /// If `next` itself changes the state every time, so that it could never finish.
    pub fn update(&self, mut next: impl FnMut(&T) -> T) {
        self.cell.update(|old, _| (Some(Snapshot::new(next(old))), ()));
    }

    /// [`update`](Self::update), returning the new value.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// assert_eq!(MutableStateFlow::new(1).update_and_get(|n| n * 10), 10);
    /// ```
    #[doc(alias = "updateAndGet")]
    pub fn update_and_get(&self, mut next: impl FnMut(&T) -> T) -> T {
        let new = self.cell.update(|old, _| {
            let new = Snapshot::new(next(old));
            (Some(new.clone()), new)
        });
        new.into_value()
    }

    /// [`update`](Self::update), returning the old value.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// assert_eq!(MutableStateFlow::new(1).get_and_update(|n| n * 10), 1);
    /// ```
    #[doc(alias = "getAndUpdate")]
    pub fn get_and_update(&self, mut next: impl FnMut(&T) -> T) -> T {
        self.cell.update(|old, _| (Some(Snapshot::new(next(old))), old.clone())).into_value()
    }

    /// Changes the value in place, atomically, and returns what `change` does.
    ///
    /// `change` runs once. The value is cloned first only if something still holds the old one: a [`Snapshot`], a
    /// collector of whole values, which compares with the last it took, or a computation that is reading it. Other threads that use the state wait until
    /// `change` returns, so keep it short. If it panics, the state keeps what it has done so far.
    ///
    /// # Panics
    ///
    /// Instead of deadlocking: if `change` needs this same state, or a state whose `edit` on another thread is waiting
    /// for this one. That includes destructors and collectors that run inside `change`.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let log = MutableStateFlow::new(vec!["opened"]);
    /// log.edit(|log| log.push("saved"));
    /// assert_eq!(*log.snapshot(), ["opened", "saved"]);
    /// ```
    #[doc(alias = "send_modify", alias = "modify")]
    pub fn edit<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        self.cell.edit(|value| (true, change(value)))
    }

    /// [`edit`](Self::edit), where `change` returns whether it has changed anything. If not, no subscriber is woken and
    /// no derived state is recomputed.
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use std::collections::BTreeSet;
    ///
    /// let selected = MutableStateFlow::new(BTreeSet::from([7]));
    /// assert!(!selected.edit_if(|selected| selected.insert(7)));
    /// ```
    #[doc(alias = "send_if_modified")]
    pub fn edit_if(&self, change: impl FnOnce(&mut T) -> bool) -> bool {
        self.cell.edit(|value| {
            let is_change = change(value);
            (is_change, is_change)
        })
    }
}

impl<T> MutableStateFlow<T> {
    /// A read-only handle, which does not keep collectors from completing.
    #[doc(alias = "asStateFlow")]
    pub fn as_state_flow(&self) -> StateFlow<T> {
        self.view.clone()
    }

    /// The number of collectors, those of derived states included.
    #[doc(alias = "subscriptionCount")]
    pub fn subscription_count(&self) -> SubscriptionCount {
        self.cell.node.subscriptions.counter.count()
    }

    /// The cell, which from now on stays open until it is ended explicitly.
    pub(crate) fn keep_open(&self) -> Arc<StateCell<T>> {
        self.cell.keep_open()
    }
}

impl<T: Clone> Flow for MutableStateFlow<T> {
    type Item = T;
    type Error = Never;

    #[inline]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Never>> {
        let this = self.get_mut();
        this.cell.release_count();
        Pin::new(&mut this.view).poll_collect(cx, out)
    }
}

impl<T> Deref for MutableStateFlow<T> {
    type Target = StateFlow<T>;

    fn deref(&self) -> &StateFlow<T> {
        &self.view
    }
}

impl<T> Clone for MutableStateFlow<T> {
    fn clone(&self) -> Self {
        Self { view: self.view.clone(), cell: self.cell.clone() }
    }
}

impl<T> PartialEq for MutableStateFlow<T> {
    fn eq(&self, other: &Self) -> bool {
        self.view == other.view
    }
}

impl<T> Eq for MutableStateFlow<T> {}

impl<T> Hash for MutableStateFlow<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.view.hash(state);
    }
}

impl<T: Clone + Default + PartialEq + 'static> Default for MutableStateFlow<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T: Clone + fmt::Debug> fmt::Debug for MutableStateFlow<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MutableStateFlow").field(&self.snapshot()).finish()
    }
}
