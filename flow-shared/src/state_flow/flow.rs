//! The read-only handle of a state.

use super::source::Source;
use crate::{OnSubscription, Snapshot, Snapshots, StateSubscription};
use flow_core::adaptors::Builder;
use flow_core::{Collector, Emitter, Failure, Flow, Never, Outcome, flow};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::pin::Pin;
use std::task::{Context, Poll};

/// A value that can be read at any time and collected as it changes.
///
/// It comes from a [`MutableStateFlow`](crate::MutableStateFlow), from [`state_in`](crate::SharingExt::state_in), or
/// from other states through [`derive_state`](crate::derive_state). Clones are handles to the same state; `==` and `Hash` go
/// by that identity, not by the value.
///
/// As a flow it subscribes at its first poll and starts with the current value. It conflates: a collector that becomes
/// ready takes the latest value, unless that equals the last one it took. It never fails and never suspends a writer.
/// It completes, after the final value, when the last mutable handle has been dropped, or the scope of its `state_in`
/// is cancelled.
///
/// ```
/// use flowline::prelude::*;
///
/// let status = MutableStateFlow::new("starting");
/// let shown: StateFlow<&str> = status.as_state_flow();
/// status.set("running");
/// assert_eq!(shown.value(), "running");
///
/// drop(status);
/// assert_eq!(run_blocking(shown.to_vec()), ["running"]);
/// ```
#[must_use = "a state does nothing unless it is read or collected"]
pub struct StateFlow<T> {
    pub(super) source: Source<T>,
    /// Boxed, since most handles are stored or captured and never collected.
    subscription: Option<Box<StateSubscription<T>>>,
}

impl<T> StateFlow<T> {
    pub(super) fn new(source: Source<T>) -> Self {
        Self { source, subscription: None }
    }

    /// Subscribes now, and not at the first poll. The collector still starts with the value that is current when it
    /// is polled, so this matters for the subscription count: it starts an upstream that is shared lazily.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let state = MutableStateFlow::new(1);
    /// let subscription = state.subscribe();
    /// assert_eq!(state.subscription_count().value(), 1);
    /// assert_eq!(run_blocking(subscription.first()), Some(1));
    /// ```
    pub fn subscribe(&self) -> StateSubscription<T> {
        StateSubscription::new(&self.source)
    }

    /// A flow that subscribes, then runs `action`, and then emits the values. What `action` emits comes first, and its
    /// error fails the flow.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let state = MutableStateFlow::new("ready");
    /// let shown = state.on_subscription(async |mut out| out.emit("connecting").await);
    /// assert_eq!(run_blocking(shown.take(2).to_vec()), ["connecting", "ready"]);
    /// ```
    #[doc(alias = "onSubscription")]
    pub fn on_subscription<E, F, Fut>(&self, action: F) -> OnSubscription<Self, Builder<T, E, F, Fut>>
    where
        E: Failure,
        F: FnOnce(Emitter<T>) -> Fut,
        Fut: Future<Output: Outcome<Error = E>>,
    {
        OnSubscription::new(self.clone(), |state| _ = state.subscription(), flow(action))
    }

    /// A flow of [`Snapshot`]s, for a value that is too large to clone for each collector.
    ///
    /// It conflates like the state itself, but keeps nothing to compare with, so that an
    /// [`edit`](crate::MutableStateFlow::edit) need not copy. A state that has changed and changed back while the
    /// collector was pending is therefore emitted again. An `edit` does copy while something downstream stores a
    /// snapshot, as `combine`, `buffer` and `debounce` do: map it to the part that you need first.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let pixels = MutableStateFlow::new(vec![0_u8; 1 << 20]);
    /// let sizes = pixels.snapshots().map(|pixels| pixels.len());
    /// assert_eq!(run_blocking(sizes.first()), Some(1 << 20));
    /// ```
    pub fn snapshots(&self) -> Snapshots<T> {
        Snapshots::new(self.source.clone())
    }

    #[inline(always)]
    fn subscription(&mut self) -> &mut StateSubscription<T> {
        self.subscription.get_or_insert_with(|| Box::new(StateSubscription::new(&self.source)))
    }
}

impl<T: Clone> StateFlow<T> {
    /// A clone of the current value. Reading is not subscribing: it starts no shared upstream.
    ///
    /// Inside the closure of a derived state, it makes this state a dependency of that one.
    #[inline]
    #[doc(alias = "get", alias = "getValue")]
    pub fn value(&self) -> T {
        self.source.value()
    }

    /// The current value, to be read by reference with no clone of a large one. See [`Snapshot`].
    #[inline]
    #[doc(alias = "borrow", alias = "read")]
    pub fn snapshot(&self) -> Snapshot<T> {
        self.source.snapshot()
    }
}

impl<T: Clone> Flow for StateFlow<T> {
    type Item = T;
    type Error = Never;

    #[inline(always)]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Never>> {
        Pin::new(self.get_mut().subscription()).poll_collect(cx, out)
    }
}

impl<T> Clone for StateFlow<T> {
    fn clone(&self) -> Self {
        Self::new(self.source.clone())
    }
}

impl<T> PartialEq for StateFlow<T> {
    fn eq(&self, other: &Self) -> bool {
        self.source.address() == other.source.address()
    }
}

impl<T> Eq for StateFlow<T> {}

impl<T> Hash for StateFlow<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.source.address().hash(state);
    }
}

impl<T: Clone + fmt::Debug> fmt::Debug for StateFlow<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StateFlow").field(&self.snapshot()).finish()
    }
}
