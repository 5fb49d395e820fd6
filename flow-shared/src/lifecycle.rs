//! The lifecycle of a window or a screen, and work that runs only while that is visible.

use crate::{ChangeListener, MutableStateFlow, StateFlow};
use flow_core::internal::{ScopedCollection, fail_caller, poll_active};
use flow_core::{Collector, Failure, Flow, Job, JobError, Never, Outcome, flow};
use flow_operators::CollectExt;
use flow_operators::adaptors::{Drain, IntoStream, Terminal};
use futures_core::Stream;
use pin_project::pin_project;
use std::fmt;
use std::ops::Deref;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// The lifecycle state of a window or a screen. Each state includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LifecycleState {
    /// Permanently destroyed.
    Destroyed,
    /// It exists, and is hidden or minimised.
    Created,
    /// It is visible.
    Started,
    /// It is visible and has the focus.
    Resumed,
}

/// A state, with enough history to detect a stop and a restart that a collector has conflated.
#[derive(Debug, Clone, Copy, PartialEq)]
struct History {
    state: LifecycleState,
    /// For each state, how often the lifecycle has risen to it or above.
    rise_counts: [u64; 4],
}

impl History {
    /// Identifies the present period in `at_least` or above.
    fn get_period(&self, at_least: LifecycleState) -> Option<u64> {
        (self.state >= at_least && self.state != LifecycleState::Destroyed).then(|| self.rise_counts[at_least as usize])
    }

    fn move_to(mut self, state: LifecycleState) -> Self {
        if self.state != LifecycleState::Destroyed {
            (self.state as usize..state as usize).for_each(|below| self.rise_counts[below + 1] += 1);
            self.state = state;
        }
        self
    }
}

/// The lifecycle of a window or a screen, which its owner sets from the toolkit's events. Dropping it destroys it.
///
/// It dereferences to a [`LifecycleHandle`], through which work follows it.
///
/// ```
/// use flowline::{prelude::*, test};
///
/// test::run_test(async {
///     let (window, prices) = (Lifecycle::new(), MutableStateFlow::new(10));
///     let shown = prices.as_state_flow().flow_with_lifecycle(&window, LifecycleState::Started);
///     shown.launch_in(&current_scope());
///
///     window.set(LifecycleState::Resumed);
///     test::run_current().await;
///     assert_eq!(prices.subscription_count().value(), 1);
///
///     window.set(LifecycleState::Created);
///     test::run_current().await;
///     assert_eq!(prices.subscription_count().value(), 0);
/// });
/// ```
#[derive(Debug)]
#[doc(alias("LifecycleOwner", "LifecycleRegistry"))]
#[must_use = "dropping a lifecycle destroys it"]
pub struct Lifecycle {
    history: MutableStateFlow<History>,
    handle: LifecycleHandle,
}

impl Lifecycle {
    /// A lifecycle that is [`Created`](LifecycleState::Created).
    pub fn new() -> Self {
        let history = MutableStateFlow::new(History { state: LifecycleState::Created, rise_counts: [0; _] });
        let handle = LifecycleHandle { history: history.as_state_flow(), state: history.map_state(|it| it.state) };
        Self { history, handle }
    }

    /// Moves to `state`, unless it is destroyed. Setting the present state does nothing, so every frame may do it.
    pub fn set(&self, state: LifecycleState) {
        self.history.update(|history| history.move_to(state));
    }

    /// A handle that follows this lifecycle, and does not keep it alive.
    pub fn handle(&self) -> LifecycleHandle {
        self.handle.clone()
    }
}

impl Default for Lifecycle {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Lifecycle {
    fn drop(&mut self) {
        self.set(LifecycleState::Destroyed);
    }
}

impl Deref for Lifecycle {
    type Target = LifecycleHandle;

    fn deref(&self) -> &LifecycleHandle {
        &self.handle
    }
}

/// Follows a [`Lifecycle`].
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct LifecycleHandle {
    history: StateFlow<History>,
    state: StateFlow<LifecycleState>,
}

impl LifecycleHandle {
    /// Its state, now and as it changes.
    #[doc(alias("currentState", "currentStateFlow"))]
    pub fn state(&self) -> StateFlow<LifecycleState> {
        self.state.clone()
    }

    /// Runs a clone of `body` each time that the lifecycle reaches `at_least`, and drops it when that falls below.
    ///
    /// A run has cleaned up before the next starts. The future ends when the lifecycle is destroyed, or with the first
    /// error of `body`. Dropping it cancels the run.
    ///
    /// ```
    /// use flowline::{prelude::*, test};
    ///
    /// test::run_test(async {
    ///     let (window, refreshes) = (Lifecycle::new(), MutableStateFlow::new(0));
    ///     let counter = refreshes.clone();
    ///     let refresh = async move || counter.update(|n| n + 1);
    ///     current_scope().launch(window.repeat_on_lifecycle(LifecycleState::Started, refresh));
    ///
    ///     for state in [LifecycleState::Started, LifecycleState::Resumed, LifecycleState::Created, LifecycleState::Started] {
    ///         window.set(state);
    ///         test::run_current().await;
    ///     }
    ///     assert_eq!(refreshes.value(), 2);
    /// });
    /// ```
    #[doc(alias = "repeatOnLifecycle")]
    #[track_caller]
    pub fn repeat_on_lifecycle<E, F, Fut>(
        &self,
        at_least: LifecycleState,
        body: F,
    ) -> Terminal<impl Flow<Item = Never, Error = E> + use<E, F, Fut>, Drain, E>
    where
        E: Failure,
        F: FnOnce() -> Fut + Clone,
        Fut: Future<Output: Outcome<Error = E>>,
    {
        flow(move |_| body()).flow_with_lifecycle(self, at_least).drain()
    }
}

impl<F: Flow> LifecycleExt for F {}

/// Ties a flow to a [`Lifecycle`].
pub trait LifecycleExt: Flow + Sized {
    /// Collects a clone of this flow each time that `lifecycle` reaches `at_least`, and drops it when that falls below.
    /// So a hidden window is no subscriber, and an upstream that is shared `while_subscribed` stops.
    ///
    /// - **Order and buffering.** There is no queue, so nothing arrives late, and a channel's values wait in the
    ///   channel. Downstream finishes the value that it has. A run has cleaned up before the next starts.
    /// - **Errors.** An error ends it. If a run completes, it waits for the next, until the lifecycle is destroyed.
    /// - **Cancellation.** Each run is a [scope](flow_core::scope), which the `set` that hides the window cancels
    ///   before it returns. A stop and a start in quick succession restart the run.
    ///
    /// ```
    /// use flowline::{prelude::*, test};
    ///
    /// test::run_test(async {
    ///     let window = Lifecycle::new();
    ///     let shown = current_scope().spawn(flow_of([1, 2]).flow_with_lifecycle(&window, LifecycleState::Started).to_vec());
    ///     for state in [LifecycleState::Started, LifecycleState::Created, LifecycleState::Started, LifecycleState::Destroyed] {
    ///         window.set(state);
    ///         test::run_current().await;
    ///     }
    ///     assert_eq!(shown.await.unwrap(), [1, 2, 1, 2]);
    /// });
    /// ```
    #[doc(alias = "flowWithLifecycle")]
    #[track_caller]
    fn flow_with_lifecycle(
        self,
        lifecycle: &LifecycleHandle,
        at_least: LifecycleState,
    ) -> WithLifecycle<Self, Self::Item, Self::Error>
    where
        Self: Clone,
    {
        WithLifecycle::new(self, lifecycle.history.clone(), at_least, Location::caller())
    }
}

/// The flow that [`flow_with_lifecycle`](LifecycleExt::flow_with_lifecycle) returns.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct WithLifecycle<Up, T, E> {
    #[pin]
    run: Option<ScopedCollection<PeriodRun<Up>, T, E>>,
    template: Up,
    history: StateFlow<History>,
    changes: IntoStream<StateFlow<History>, Never>,
    at_least: LifecycleState,
    last_period: Option<u64>,
    /// A failure of the run's scope, which is also that of the collector's job.
    scope_error: Option<JobError>,
    site: &'static Location<'static>,
}

impl<Up, T, E> WithLifecycle<Up, T, E> {
    fn new(
        template: Up,
        history: StateFlow<History>,
        at_least: LifecycleState,
        site: &'static Location<'static>,
    ) -> Self {
        let changes = history.clone().into_stream();
        Self { run: None, template, history, changes, at_least, last_period: None, scope_error: None, site }
    }
}

impl<Up: Flow<Item = T, Error = E> + Clone, T, E: Failure> Flow for WithLifecycle<Up, T, E> {
    type Item = T;
    type Error = E;

    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        loop {
            if let Some(run) = this.run.as_mut().as_pin_mut() {
                let end = ready!(run.poll_collect(cx, out));
                this.run.set(None);
                match end {
                    Ok(result) => result?,
                    Err(error) => *this.scope_error = Some(error).filter(JobError::has_cause),
                }
            }
            if let Some(error) = this.scope_error {
                return fail_caller(error.clone(), cx);
            }
            ready!(poll_active(cx));
            let history = ready!(Pin::new(&mut *this.changes).poll_next(cx));
            let Some(history) = history.filter(|history| history.state != LifecycleState::Destroyed) else {
                return Poll::Ready(Ok(()));
            };
            let period = history.get_period(*this.at_least);
            if period > *this.last_period {
                *this.last_period = period;
                let (upstream, history, at_least) = (this.template.clone(), this.history.clone(), *this.at_least);
                let run = PeriodRun { upstream, history, at_least, period, listener: None };
                this.run.set(Some(ScopedCollection::new(run, this.site)));
            }
        }
    }
}

impl<Up: Clone, T, E> Clone for WithLifecycle<Up, T, E> {
    fn clone(&self) -> Self {
        Self::new(self.template.clone(), self.history.clone(), self.at_least, self.site)
    }
}

impl<Up, T, E> fmt::Debug for WithLifecycle<Up, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WithLifecycle").field("at_least", &self.at_least).finish_non_exhaustive()
    }
}

/// The body of a run's scope. It cancels that scope when `period` ends.
#[pin_project]
struct PeriodRun<Up> {
    #[pin]
    upstream: Up,
    history: StateFlow<History>,
    at_least: LifecycleState,
    period: Option<u64>,
    listener: Option<ChangeListener>,
}

impl<Up: Flow> Flow for PeriodRun<Up> {
    type Item = Up::Item;
    type Error = Up::Error;

    fn poll_collect<C: Collector<Up::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Up::Error>> {
        let this = self.project();
        let (at_least, period) = (*this.at_least, *this.period);
        let has_ended = move |history: &History| history.get_period(at_least) != period;
        let get_scope = || Job::current().expect("a run is the body of a scope");
        this.listener.get_or_insert_with(|| {
            let scope = get_scope();
            this.history.on_change(move |history| _ = has_ended(history).then(|| scope.cancel()))
        });
        // Another subscriber of the lifecycle may have resumed this job before the listener is called.
        if has_ended(&this.history.value()) {
            get_scope().cancel();
            return Poll::Pending;
        }
        this.upstream.poll_collect(cx, out)
    }
}
