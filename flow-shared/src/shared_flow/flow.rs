//! The read-only handle of a shared flow.

use super::state::SharedFlowState;
use crate::subscription_count::Generation;
use crate::{OnSubscription, SharedSubscription, Snapshot};
use flow_core::adaptors::Builder;
use flow_core::internal::primitives::SpinLock;
use flow_core::{Collector, Emitter, Failure, Flow, Never, Outcome, flow};
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

/// Sends new subscribers to the current run of a `share`, while earlier ones finish theirs.
pub(crate) struct CurrentSharedFlow<T, E>(SpinLock<Arc<SharedFlowState<T, E>>>);

impl<T, E> CurrentSharedFlow<T, E> {
    pub(crate) fn new(shared: Arc<SharedFlowState<T, E>>) -> Arc<Self> {
        Arc::new(Self(SpinLock::new(shared)))
    }

    /// Switches to `next`, since the run for `generation` has ended. False if a later generation waits for a new run.
    pub(crate) fn try_switch(&self, generation: Option<Generation>, next: &Arc<SharedFlowState<T, E>>) -> bool {
        let current = self.0.lock().clone();
        let name = current.inspect(|buffer| buffer.name);
        // Under the buffer's lock, so that each subscriber either is part of the run or finds the next buffer.
        let has_switched = current.change(|buffer, _| {
            buffer.is_superseded = !buffer.is_stale(generation);
            if buffer.is_superseded {
                *self.0.lock() = next.clone();
            }
            buffer.is_superseded
        });
        if has_switched {
            next.change(|buffer, _| buffer.set_name(name));
        }
        has_switched
    }

    pub(crate) fn into_shared_flow(self: Arc<Self>) -> SharedFlow<T, E> {
        SharedFlow { source: Source::CurrentSharedFlow(self), subscription: None }
    }
}

enum Source<T, E> {
    SharedFlowState(Arc<SharedFlowState<T, E>>),
    CurrentSharedFlow(Arc<CurrentSharedFlow<T, E>>),
}

/// A flow that broadcasts each value to all its subscribers, and replays the latest few to a new one.
///
/// It comes from a [`MutableSharedFlow`](crate::MutableSharedFlow), [`share_in`](crate::SharingExt::share_in) or
/// [`share`](crate::SharingExt::share). Clones are handles to the same flow.
///
/// As a flow it subscribes at its first poll. Every subscriber gets a clone of each value, in the same order. If the
/// flow is closed, a subscriber gets what is queued for it, or the replay cache if it comes later, and then the
/// completion or error.
///
/// ```
/// use flowline::prelude::*;
///
/// let ticks = MutableSharedFlow::new(2);
/// let seen: SharedFlow<u32> = ticks.as_shared_flow();
/// run_blocking(async {
///     for tick in 1..=3 {
///         ticks.emit(tick).await;
///     }
///     assert_eq!(seen.take(2).to_vec().await, [2, 3]);
/// });
/// ```
#[must_use = "a flow does nothing until it is collected"]
pub struct SharedFlow<T, E = Never> {
    source: Source<T, E>,
    subscription: Option<SharedSubscription<T, E>>,
}

impl<T, E> SharedFlow<T, E> {
    pub(crate) fn new(shared: Arc<SharedFlowState<T, E>>) -> Self {
        Self { source: Source::SharedFlowState(shared), subscription: None }
    }

    fn get_shared_state(&self) -> Arc<SharedFlowState<T, E>> {
        match &self.source {
            Source::SharedFlowState(shared) => shared.clone(),
            Source::CurrentSharedFlow(current_flow) => current_flow.0.lock().clone(),
        }
    }

    /// Subscribes now, and not at the first poll, so that nothing emitted from here on is missed.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let events = MutableSharedFlow::with_buffer(0, 8, BufferOverflow::Suspend);
    /// let subscription = events.subscribe();
    /// events.try_emit("saved").unwrap();
    /// assert_eq!(run_blocking(subscription.first()), Some("saved"));
    /// ```
    pub fn subscribe(&self) -> SharedSubscription<T, E> {
        loop {
            if let Some(subscription) = SharedSubscription::new(&self.get_shared_state()) {
                return subscription;
            }
        }
    }

    /// A flow that subscribes, then runs `action`, and then emits the values. Nothing that `action` triggers is missed.
    /// What it emits goes to this collector alone and comes first, and its error fails the flow.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let replies = MutableSharedFlow::with_buffer(0, 1, BufferOverflow::Suspend);
    /// let request = replies.on_subscription(async |_| replies.emit("pong").await);
    /// assert_eq!(run_blocking(request.first()), Some("pong"));
    /// ```
    #[doc(alias = "onSubscription")]
    pub fn on_subscription<E2, F, Fut>(&self, action: F) -> OnSubscription<Self, Builder<T, E2, F, Fut>>
    where
        E2: Failure,
        F: FnOnce(Emitter<T>) -> Fut,
        Fut: Future<Output: Outcome<Error = E2>>,
    {
        OnSubscription::new(self.clone(), |shared| _ = shared.subscription(), flow(action))
    }

    /// The values that a new subscriber would start with, oldest first.
    #[doc(alias = "replayCache")]
    pub fn replay_cache(&self) -> Vec<T>
    where
        T: Clone,
    {
        let shared = self.get_shared_state();
        let cache: Vec<_> = shared
            .inspect(|buffer| buffer.replay_buffer.values_from(buffer.replay_buffer.replay_index()).cloned().collect());
        cache.into_iter().map(Snapshot::into_value).collect()
    }

    /// Names the flow, for all its handles. Observers then receive its capacity, the backlog of its slowest subscriber,
    /// its waiting emitters and the values that it drops.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let ticks = MutableSharedFlow::new(1).named("ticks");
    /// assert_eq!(ticks.try_emit(1), Ok(()));
    /// ```
    pub fn named(self, name: &'static str) -> Self {
        self.get_shared_state().change(|buffer, _| buffer.set_name(Some(name)));
        self
    }

    /// Whether the flow has been closed. Subscribers may still have values to take.
    pub fn is_closed(&self) -> bool {
        self.get_shared_state().is_closed()
    }

    #[inline]
    fn subscription(&mut self) -> &mut SharedSubscription<T, E> {
        if self.subscription.is_none() {
            self.subscription = Some(self.subscribe());
        }
        self.subscription.as_mut().expect("it has just subscribed")
    }
}

impl<T: Clone, E: Failure + Clone> Flow for SharedFlow<T, E> {
    type Item = T;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        Pin::new(self.get_mut().subscription()).poll_collect(cx, out)
    }
}

impl<T, E> Clone for SharedFlow<T, E> {
    fn clone(&self) -> Self {
        match &self.source {
            Source::SharedFlowState(shared) => Self::new(shared.clone()),
            Source::CurrentSharedFlow(current_flow) => current_flow.clone().into_shared_flow(),
        }
    }
}

impl<T, E> fmt::Debug for SharedFlow<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedFlow").field("is_closed", &self.is_closed()).finish_non_exhaustive()
    }
}
