//! `share_in`, `state_in` and `share`.

use super::SharingPolicy;
use super::connectable::ConnectableFlow;
use super::fusion::create_shared_state;
use super::sink::{complete_on_cancel, run, track_generations};
use crate::shared_flow::CurrentSharedFlow;
use crate::{MutableStateFlow, SharedFlow, StateFlow, StateList};
use flow_core::adaptors::CloneError;
use flow_core::internal::primitives::SpinLock;
use flow_core::internal::{CloseReason, create_abort_error};
use flow_core::operator::remove_upstream_buffer;
use flow_core::{Failure, Flow, Job, JobError, ScopeHandle, completable};
use flow_operators::prelude::*;
use std::fmt;
use std::hash::Hash;
use std::sync::Arc;

/// Why [`state_in_when_ready`](SharingExt::state_in_when_ready) has no state.
#[derive(Debug, Clone, thiserror::Error)]
pub enum NoFirstValue {
    /// The upstream completed without a value.
    #[error("the flow completed without a first value for its state")]
    Empty,
    /// The upstream failed, or the scope was cancelled.
    #[error("{0}")]
    Stopped(JobError),
}

/// Operators that collect a flow in one job, for any number of subscribers.
///
/// The job is a child of `scope`. A [`flow_on`](ContextExt::flow_on) right before the operator makes no job or queue of
/// its own, but gives the sharing job its context. Call the operator once and keep the result: each call starts a job.
/// A job whose upstream is stopped ends once the result and all its subscribers are dropped.
pub trait SharingExt: Flow + Sized {
    /// Broadcasts this flow, and replays the last `replay` values to each new subscriber.
    ///
    /// The upstream waits once the slowest subscriber is 64 values behind, or `replay` if that is more. A `buffer` or
    /// `conflate` right before this makes no queue, but sets the extra capacity and the overflow policy. Only the queue
    /// of a `channel_flow` stays where it is.
    ///
    /// Subscribers do not get the upstream's completion or error, as they do from [`share`](Self::share). If it fails,
    /// so does the sharing job, and the failure is the scope's. They complete then, or when the scope is cancelled.
    ///
    /// ```
    /// use flowline::{prelude::*, test::run_test};
    ///
    /// run_test(async {
    ///     let scope = Scope::new(dispatchers::default());
    ///     let news = flow_of(["rain", "sun", "snow"]).share_in(&scope, SharingStarted::lazily(), 1);
    ///     assert_eq!(news.clone().take(3).to_vec().await, ["rain", "sun", "snow"]);
    ///     assert_eq!(news.first().await, Some("snow"));
    /// });
    /// ```
    #[track_caller]
    #[doc(alias = "shareIn", alias = "cache")]
    fn share_in(
        mut self,
        scope: &ScopeHandle,
        started: impl SharingPolicy<Self>,
        replay: usize,
    ) -> SharedFlow<Self::Item>
    where
        Self::Item: SharedValue,
        Self: Flow<Error: fmt::Debug + Send + Sync + 'static> + Send + 'static,
    {
        let (context, queue) = remove_upstream_buffer(&mut self);
        let (plan, shared) = (started.plan(self), create_shared_state(queue, replay));
        if plan.policy.resets_immediately() {
            shared.reset_replay_for_each_generation();
        }
        let prepared = plan.prepare(shared.clone());
        let job = scope.with(context).launch(plan.run_sharing(prepared, |shared| shared.reset_replay()));
        complete_on_cancel(&shared, &job, scope);
        SharedFlow::new(shared)
    }

    /// [`share_in`](Self::share_in), except that subscribers get the upstream's completion or error, after the values
    /// queued for them. For an error that is not `Clone`, put `map_err(SharedError::new)` before this.
    ///
    /// | Policy | A subscriber that comes after the ending |
    /// | --- | --- |
    /// | `eagerly`, `lazily` | Gets the replay cache and the same ending |
    /// | `while_subscribed`, `custom` | Starts a new run with an empty cache, so `retry` reconnects |
    ///
    /// An error never fails the scope. One that finds no subscriber goes to the scope's failure handler, once no later
    /// subscriber can get it. If the job ends before the upstream does, as when it is cancelled or panics, subscribers
    /// get an [abort](ErrorExt::catch_abort).
    ///
    /// ```
    /// use flowline::{prelude::*, test::run_test};
    ///
    /// run_test(async {
    ///     let scope = Scope::new(dispatchers::default());
    ///     let download = flow_of([50, 100]).share(&scope, SharingStarted::lazily(), 1);
    ///     assert_eq!(download.clone().to_vec().await, [50, 100]);
    ///     assert_eq!(download.to_vec().await, [100]);
    /// });
    /// ```
    #[track_caller]
    fn share(
        mut self,
        scope: &ScopeHandle,
        started: impl SharingPolicy<Self>,
        replay: usize,
    ) -> SharedFlow<Self::Item, Self::Error>
    where
        Self::Item: SharedValue,
        Self: Flow<Error: fmt::Debug + Send + Sync + 'static> + Send + 'static,
        Self::Error: CloneError,
    {
        let (context, queue) = remove_upstream_buffer(&mut self);
        let plan = started.plan(self);
        let resets_immediately = plan.policy.resets_immediately();
        let create_run_state = move || {
            let shared = create_shared_state(queue, replay);
            if resets_immediately {
                shared.reset_replay_for_each_generation();
            }
            shared
        };
        let shared = create_run_state();
        let (current_flow, current) =
            (CurrentSharedFlow::new(shared.clone()), Arc::new(SpinLock::new(Arc::downgrade(&shared))));
        let (prepared, links) = (plan.prepare(shared), (Arc::downgrade(&current_flow), current.clone()));
        let job = scope.with(context).launch(plan.propagate_completions(prepared, links, create_run_state));
        job.clone().on_completion(move |error| {
            let shared = current.lock().upgrade();
            let abort = match error {
                Some(_) => create_abort_error("`share`", &job),
                None => JobError::from_abort("`share`", "its policy has ended while the upstream was stopped"),
            };
            shared.into_iter().for_each(|shared| drop(shared.close(CloseReason::Aborted(abort.clone()))));
        });
        current_flow.into_shared_flow()
    }

    /// A shared flow whose upstream starts only when [`connect`](ConnectableFlow::connect) is called, and which replays
    /// the last `replay` values to each new subscriber.
    ///
    /// - **Order and buffering.** Every subscriber gets the values in order, at its own speed. The upstream waits while
    ///   all subscribers are 64 values behind, and the values that a slower one has yet to take are kept without limit.
    ///   A `buffer` or `conflate` right before this limits them instead, as for [`share_in`](Self::share_in).
    /// - **Errors.** Subscribers get the completion or the error after their values. A later one gets the replay cache
    ///   and the same ending, and does not start the upstream again.
    /// - **Cancellation.** Only cancelling the job of the connection stops the upstream.
    ///
    /// ```
    /// use flowline::{prelude::*, test::run_test};
    ///
    /// run_test(async {
    ///     let numbers = from_iter(1..=3).into_connectable(1);
    ///     let early = numbers.subscribe();
    ///     numbers.connect(&current_scope());
    ///     assert_eq!(early.to_vec().await, [1, 2, 3]);
    ///     assert_eq!(numbers.to_vec().await, [3]);
    /// });
    /// ```
    #[doc(alias("publish", "replay", "ConnectableObservable", "ConnectableFlowable"))]
    fn into_connectable(self, replay: usize) -> ConnectableFlow<Self::Item, Self::Error>
    where
        Self::Item: SharedValue,
        Self: Flow<Error: fmt::Debug + Send + Sync + 'static> + Send + 'static,
        Self::Error: CloneError,
        Self: Clone, // Each connection is a clone. `defer(|| ..)` makes a one-shot flow anew.
    {
        ConnectableFlow::new(self, replay)
    }

    /// A state that starts as `initial` and follows this flow.
    ///
    /// It lags: a value arrives when the sharing job has run, and under `lazily` or `while_subscribed` only a collector
    /// starts that, not a read. For a function of other states, [`map_state`](StateFlow::map_state) does not lag.
    ///
    /// A `buffer` or `conflate` right before this makes no queue, as a state conflates anyway. If the upstream fails,
    /// so does the sharing job. Collectors complete then, or when the scope is cancelled, and the state keeps its last
    /// value.
    ///
    /// ```
    /// use flowline::{prelude::*, test::run_test};
    ///
    /// run_test(async {
    ///     let scope = Scope::new(dispatchers::default());
    ///     let user = flow_of(["Ada"]).state_in(&scope, SharingStarted::lazily(), "nobody");
    ///     assert_eq!(user.value(), "nobody");
    ///     assert_eq!(user.take(2).to_vec().await, ["nobody", "Ada"]);
    /// });
    /// ```
    #[track_caller]
    #[doc(alias = "stateIn")]
    fn state_in(
        self,
        scope: &ScopeHandle,
        started: impl SharingPolicy<Self>,
        initial: Self::Item,
    ) -> StateFlow<Self::Item>
    where
        Self::Item: SharedValue,
        Self: Flow<Error: fmt::Debug + Send + Sync + 'static> + Send + 'static,
        Self::Item: PartialEq, // For a `Result`, use `.into_load_state()`. Or else `state_in_with_equality`.
    {
        self.state_in_with_equality(scope, started, initial, PartialEq::eq)
    }

    /// [`state_in`](Self::state_in) with your own equality. With `|_, _| false` each value is a change.
    ///
    /// ```
    /// use flowline::{prelude::*, test::{advance_until_idle, run_test}};
    ///
    /// run_test(async {
    ///     let scope = Scope::new(dispatchers::default());
    ///     let rows = flow_of([(1, "first"), (1, "same revision")]);
    ///     let row = rows.state_in_with_equality(&scope, SharingStarted::eagerly(), (0, ""), |a, b| a.0 == b.0);
    ///     advance_until_idle().await;
    ///     assert_eq!(row.value(), (1, "first"));
    /// });
    /// ```
    #[track_caller]
    fn state_in_with_equality(
        mut self,
        scope: &ScopeHandle,
        started: impl SharingPolicy<Self>,
        initial: Self::Item,
        is_same: impl Fn(&Self::Item, &Self::Item) -> bool + Send + Sync + 'static,
    ) -> StateFlow<Self::Item>
    where
        Self::Item: SharedValue,
        Self: Flow<Error: fmt::Debug + Send + Sync + 'static> + Send + 'static,
    {
        let (context, _) = remove_upstream_buffer(&mut self);
        let (plan, state) = (started.plan(self), MutableStateFlow::with_equality(initial, is_same));
        let (cell, initial) = (state.keep_open(), state.snapshot());
        track_generations(&cell, &plan.policy, &initial);
        let prepared = plan.prepare(cell.clone());
        let job = scope.with(context).launch(plan.run_sharing(prepared, move |cell| cell.set((*initial).clone())));
        complete_on_cancel(&cell, &job, scope);
        state.as_state_flow()
    }

    /// [`state_in`](Self::state_in) for a flow of whole lists, such as the results of a query. The list starts empty.
    ///
    /// Its views and observers see only the differences between two results, which it finds as
    /// [`replace_by_key`](crate::MutableStateList::replace_by_key) does. Observers and listeners count as subscribers.
    ///
    /// ```
    /// use flowline::{prelude::*, test::{advance_until_idle, run_test}};
    ///
    /// run_test(async {
    ///     let scope = Scope::new(dispatchers::default());
    ///     let results = flow_of([vec![(1, "ada")], vec![(2, "grace"), (1, "ada")]]);
    ///     let users = results.state_list_in(&scope, SharingStarted::eagerly(), |&(id, _)| id);
    ///     advance_until_idle().await;
    ///     assert_eq!(users.to_vec(), [(2, "grace"), (1, "ada")]);
    /// });
    /// ```
    #[track_caller]
    fn state_list_in<T, K: Eq + Hash>(
        self,
        scope: &ScopeHandle,
        started: impl SharingPolicy<Self>,
        get_key: impl Fn(&T) -> K + Send + Sync + 'static,
    ) -> StateList<T>
    where
        Self::Item: SharedValue,
        Self: Flow<Error: fmt::Debug + Send + Sync + 'static> + Send + 'static,
        Self: Flow<Item = Vec<T>>,
        T: Clone + PartialEq + Send + Sync + 'static,
    {
        self.state_in(scope, started, Vec::new()).to_state_list(get_key)
    }

    /// [`state_in`](Self::state_in) with no initial value. It starts the upstream immediately, and returns the state
    /// when there is a first value. Dropping the future does not stop the sharing job.
    ///
    /// # Errors
    ///
    /// If the upstream ends, or the scope is cancelled, before there is a value. A failure is also the scope's.
    ///
    /// ```
    /// use flowline::{prelude::*, test::run_test};
    ///
    /// run_test(async {
    ///     let scope = Scope::new(dispatchers::default());
    ///     let theme = flow_of(["dark"]).state_in_when_ready(&scope).await.unwrap();
    ///     assert_eq!(theme.value(), "dark");
    /// });
    /// ```
    #[track_caller]
    fn state_in_when_ready<T>(
        mut self,
        scope: &ScopeHandle,
    ) -> impl Future<Output = Result<StateFlow<T>, NoFirstValue>> + Send + use<Self, T>
    where
        Self::Item: SharedValue,
        Self: Flow<Error: fmt::Debug + Send + Sync + 'static> + Send + 'static,
        Self: Flow<Item = T>,
        T: Clone + PartialEq + Send + Sync + 'static,
    {
        let (context, _) = remove_upstream_buffer(&mut self);
        let (completer, first) = completable();
        let (on_value, mut state) = (Arc::new(completer), None::<MutableStateFlow<T>>);
        let (on_end, parent) = (on_value.clone(), scope.clone());
        let job = scope.with(context).launch(run(self.map(move |value| match &state {
            Some(state) => state.set(value),
            None => {
                let state = state.insert(MutableStateFlow::new(value));
                complete_on_cancel(&state.keep_open(), &Job::current().unwrap_or_else(|| parent.job()), &parent);
                on_value.complete(Ok(state.as_state_flow()));
            }
        })));
        job.on_completion(move |error| {
            on_end.complete(Err(error.cloned().map_or(NoFirstValue::Empty, NoFirstValue::Stopped)));
        });
        async move { first.await.map_err(NoFirstValue::Stopped)? }
    }
}

impl<F: Flow> SharingExt for F {}

/// A value that hot flows can hold for other threads: any that is `Clone + Send + Sync + 'static`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be shared: it must be `Clone + Send + Sync + 'static`",
    note = "for a `Result`, add `.map_err(SharedError::new)` before `.into_results()`, or use `.into_load_state()`",
    note = "for any other value, put it in an `Arc`"
)]
pub trait SharedValue: Clone + Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send + Sync + 'static> SharedValue for T {}
