//! The handle that emits into a shared flow.

use super::buffer::Buffer;
use super::state::SharedFlowState;
use crate::internal::sender_count::SenderRef;
use crate::{SharedEmit, SharedFlow, Snapshot, SubscriptionCount, TryEmitError};
use flow_core::internal::CloseReason;
use flow_core::{BufferOverflow, Collector, Failure, Flow, Never};
use std::fmt;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

/// A [`SharedFlow`] that values can be emitted into, from any thread.
///
/// It dereferences to its read-only view. Clones are handles to the same flow. Dropping the last one
/// [closes](Self::close) it; a handle that is itself being collected does not count. If a panic drops the last one,
/// subscribers get an [abort](flow_operators::ErrorExt::catch_abort).
///
/// The flow is full when its slowest subscriber has `replay + extra_capacity` values left to take. With no subscribers
/// it is never full, and keeps only the last `replay` values. Collectors, wakers and destructors may use the flow. A
/// value's `Clone` must not, as that of a small value with no destructor runs under the lock, and then panics.
///
/// ```
/// use flowline::prelude::*;
///
/// let events = MutableSharedFlow::with_buffer(0, 16, BufferOverflow::Suspend);
/// let (audit, screen) = (events.subscribe(), events.subscribe());
/// run_blocking(async {
///     events.emit("opened").await;
///     events.emit("saved").await;
///     events.close();
///     assert_eq!(audit.to_vec().await, ["opened", "saved"]);
///     assert_eq!(screen.to_vec().await, ["opened", "saved"]);
/// });
/// ```
#[doc(alias = "PublishSubject", alias = "ReplaySubject", alias = "broadcast")]
pub struct MutableSharedFlow<T, E = Never> {
    view: SharedFlow<T, E>,
    shared: SenderRef<SharedFlowState<T, E>>,
}

impl<T> MutableSharedFlow<T> {
    /// A flow that replays its last `replay` values to each new subscriber, and makes emitters wait when it is full.
    /// With a `replay` of 0 it has no buffer: each `emit` waits until every subscriber has taken the value.
    pub fn new(replay: usize) -> Self {
        Self::with_buffer(replay, 0, BufferOverflow::Suspend)
    }

    /// A flow that also holds `extra_capacity` values for slow subscribers (`usize::MAX` for no limit), and follows
    /// `overflow` when it is full.
    ///
    /// # Panics
    ///
    /// If `overflow` drops values while `replay` and `extra_capacity` are both 0.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let positions = MutableSharedFlow::with_buffer(0, 2, BufferOverflow::DropOldest);
    /// let slow = positions.subscribe();
    /// (1..=5).for_each(|position| positions.try_emit(position).unwrap());
    /// assert_eq!(run_blocking(slow.take(2).to_vec()), [4, 5]);
    /// ```
    #[track_caller]
    pub fn with_buffer(replay: usize, extra_capacity: usize, overflow: BufferOverflow) -> Self {
        Self::fallible(replay, extra_capacity, overflow)
    }
}

impl<T, E> MutableSharedFlow<T, E> {
    /// [`with_buffer`](MutableSharedFlow::with_buffer) for a flow that can be [closed with an error](Self::close_with).
    #[track_caller]
    pub fn fallible(replay: usize, extra_capacity: usize, overflow: BufferOverflow) -> Self {
        let capacity = replay.saturating_add(extra_capacity);
        assert!(
            capacity > 0 || overflow == BufferOverflow::Suspend,
            "a shared flow with `{overflow:?}` and no buffer would drop every value: give it replay or extra capacity"
        );
        let shared = Arc::new(SharedFlowState::new(Buffer::new(replay, capacity, overflow)));
        Self { view: SharedFlow::new(shared.clone()), shared: SenderRef::new(shared) }
    }

    /// Names the flow for observers. See [`SharedFlow::named`].
    #[must_use]
    pub fn named(mut self, name: &'static str) -> Self {
        self.view = self.view.named(name);
        self
    }

    /// Emits `value`, and waits while the flow is full unless its policy drops. Emitters continue in order of arrival.
    /// On a closed flow it discards the value.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future while it waits withdraws the value. Without a buffer, some subscribers may have taken it.
    #[inline]
    #[doc(alias = "onNext")]
    pub fn emit(&self, value: T) -> SharedEmit<'_, T, E> {
        SharedEmit::new(&self.shared, value)
    }

    /// Emits `value` if [`emit`](Self::emit) would not have to wait.
    ///
    /// # Errors
    ///
    /// Returns the value if the flow is closed, or is full and does not drop. A flow with no buffer is full whenever it
    /// has a subscriber.
    ///
    /// ```
    /// use flowline::{TryEmitError, prelude::*};
    ///
    /// let unbuffered = MutableSharedFlow::new(0);
    /// assert_eq!(unbuffered.try_emit(1), Ok(()));
    /// let _subscription = unbuffered.subscribe();
    /// assert_eq!(unbuffered.try_emit(2), Err(TryEmitError::Full(2)));
    /// ```
    #[doc(alias = "tryEmit")]
    pub fn try_emit(&self, value: T) -> Result<(), TryEmitError<T>>
    where
        T: Clone,
    {
        let Some(value) = self.shared.push_if_not_full(Snapshot::new(value)) else { return Ok(()) };
        self.shared
            .change(|buffer, actions| buffer.try_emit(value, actions))
            .map_err(|error| error.map(Snapshot::into_value))
    }

    /// Clears the replay cache. Current subscribers still get what they have not taken.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let tokens = MutableSharedFlow::new(1);
    /// tokens.try_emit("expired").unwrap();
    /// tokens.reset_replay_cache();
    /// assert!(tokens.replay_cache().is_empty());
    /// ```
    #[doc(alias = "resetReplayCache")]
    pub fn reset_replay_cache(&self) {
        self.shared.reset_replay();
    }

    /// Completes the flow, and returns whether it was still open. Subscribers first get what is queued, and the values
    /// of emitters that are already waiting.
    #[doc(alias = "onComplete")]
    pub fn close(&self) -> bool {
        self.shared.close(CloseReason::Completed).is_ok()
    }

    /// Like [`close`](Self::close), but each subscriber fails with a clone of `error`. Put an error that is not `Clone`
    /// in an `Arc`.
    ///
    /// # Errors
    ///
    /// Returns `error` if the flow was already closed.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let feed = MutableSharedFlow::fallible(1, 0, BufferOverflow::Suspend);
    /// feed.try_emit(1).unwrap();
    /// feed.close_with("disconnected").unwrap();
    ///
    /// let mut seen = Vec::new();
    /// let ending = run_blocking(feed.as_shared_flow().for_each(|n| seen.push(n)));
    /// assert_eq!((seen, ending), (vec![1], Err("disconnected")));
    /// ```
    #[doc(alias = "onError")]
    pub fn close_with(&self, error: E) -> Result<(), E> {
        match self.shared.close(CloseReason::Failed(error)) {
            Err(CloseReason::Failed(error)) => Err(error),
            _ => Ok(()),
        }
    }

    /// A read-only handle, which does not keep the flow open.
    #[doc(alias = "asSharedFlow")]
    pub fn as_shared_flow(&self) -> SharedFlow<T, E> {
        self.view.clone()
    }

    /// The number of subscribers.
    #[doc(alias = "subscriptionCount")]
    pub fn subscription_count(&self) -> SubscriptionCount {
        self.shared.counter.count()
    }

    /// The shared state, which from now on stays open until it is closed explicitly.
    pub(crate) fn keep_open(&self) -> Arc<SharedFlowState<T, E>> {
        self.shared.keep_open()
    }
}

impl<T: Clone, E: Failure + Clone> Flow for MutableSharedFlow<T, E> {
    type Item = T;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let this = self.get_mut();
        this.shared.release_count();
        Pin::new(&mut this.view).poll_collect(cx, out)
    }
}

impl<T, E> Deref for MutableSharedFlow<T, E> {
    type Target = SharedFlow<T, E>;

    fn deref(&self) -> &SharedFlow<T, E> {
        &self.view
    }
}

impl<T, E> Clone for MutableSharedFlow<T, E> {
    fn clone(&self) -> Self {
        Self { view: self.view.clone(), shared: self.shared.clone() }
    }
}

/// No replay and no buffer.
impl<T, E> Default for MutableSharedFlow<T, E> {
    fn default() -> Self {
        Self::fallible(0, 0, BufferOverflow::Suspend)
    }
}

impl<T, E> fmt::Debug for MutableSharedFlow<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MutableSharedFlow").field("is_closed", &self.is_closed()).finish_non_exhaustive()
    }
}
