//! [`ErrorExt`], and the operators behind its methods.

pub(crate) mod async_fn;
pub(crate) mod backoff;
pub(crate) mod catch;
pub(crate) mod catch_abort;
pub(crate) mod delay_errors;
pub(crate) mod load_state;
pub(crate) mod map_err;
pub(crate) mod materialize;
pub(crate) mod retry;

use crate::internal::async_closure::clone::{CloneAdaptor, Composed};
use crate::internal::async_closure::exclusive::{AsyncFnMutRef2, wrap_ref_pair_closure};
use crate::internal::item_handler::async_closure::create_async_handler;
use crate::internal::item_handler::inner_flow::FlatMap;
use crate::internal::item_handler::sync::{FlattenResultFn, SyncHandler};
use crate::internal::resume::ResumeAdaptor;
use crate::internal::sequential::SequentialAdaptor;
use crate::internal::sync_transform::SyncTransform;
use crate::operators::errors::backoff::{Backoff, BackoffPolicy, DelayHandler, RetryBackoff};
use crate::operators::errors::catch::{CallOnceFn, OnError};
use crate::operators::errors::catch_abort::{AbortAsError, CatchAbort, OnAbort};
use crate::operators::errors::load_state::{IntoLoadState, create_load_states};
use crate::operators::errors::map_err::{IntoResultFn, MapErr};
use crate::operators::errors::materialize::{
    DematerializeFn, Dematerialized, MaterializeFn, Materialized, Notification, OnEnd,
};
use crate::operators::errors::retry::{RetryLimit, RetryPolicy, UnpackArgsFn, retry_if};
use catch::Catch;
use flow_core::adaptors::IntoError;
use flow_core::{Failure, Flow, JobError, Unify, Widen};
use retry::Retry;
use std::error::Error;
use std::marker::PhantomData;

impl<F: Flow> ErrorExt for F {}

/// Operators that catch, retry or convert the error of a flow.
///
/// # Handling errors
///
/// The operators from [`catch`](Self::catch) to [`flatten_results`](Self::flatten_results) handle, retry or convert the
/// error.
///
/// They see only the errors of their upstream, once it has cleaned up: never an error downstream, a cancellation or a
/// panic. Values pass through in order, unbuffered. Retries share the thread and see cancellation, even if endless.
///
/// # Materializing
///
/// Operators that turn the termination of a flow into a value, and back. They keep the order and buffer nothing.
pub trait ErrorExt: Flow + Sized {
    /// On an error, waits as `backoff` specifies and retries, at most `retries` times. Then it fails with the last
    /// error.
    ///
    /// Values that an attempt has emitted stay emitted. For a flow that lives long, see [`Backoff::reset_on_value`].
    ///
    /// [Repeating](crate::CombineExt#repeating) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(3));
    /// assert_eq!(failing::<u8, _>("offline").retry_backoff(4, backoff).first().await, Err("offline"));
    /// assert_eq!(flowline::test::now(), Duration::from_secs(1 + 2 + 3 + 3));
    /// # });
    /// ```
    #[doc(alias("retryWithExponentialBackoff", "retryBackoff"))]
    fn retry_backoff<T, E>(self, retries: usize, backoff: Backoff) -> RetryBackoff<Self, fn(&E) -> bool, T, E>
    where
        Self: Flow<Item = T, Error = E> + Clone,
    {
        self.retry_backoff_if(retries, backoff, |_| true)
    }

    /// [`retry_backoff`](Self::retry_backoff) for the errors that meet `is_transient`. Any other ends the flow
    /// immediately.
    ///
    /// [Repeating](crate::CombineExt#repeating) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::time::Duration;
    /// # flowline::test::run_test(async {
    /// let backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(60));
    /// let page = failing::<String, _>(404).retry_backoff_if(5, backoff, |status| *status >= 500);
    /// assert_eq!((page.first().await, flowline::test::now()), (Err(404), Duration::ZERO));
    /// # });
    /// ```
    #[doc(alias("retryWhenWithExponentialBackoff", "retryWhenWithDelayStrategy"))]
    fn retry_backoff_if<T, E, F>(self, retries: usize, backoff: Backoff, is_transient: F) -> RetryBackoff<Self, F, T, E>
    where
        Self: Flow<Item = T, Error = E> + Clone,
        F: FnMut(&E) -> bool,
    {
        ResumeAdaptor::new(self, BackoffPolicy::new(retries, backoff, is_transient), DelayHandler::new())
    }

    /// On an error, continues with the flow that `handler` returns for it. The result fails only if that flow does.
    ///
    /// [Handling errors](crate::ErrorExt#handling-errors) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let rows = flow_of([1, 2]).concat(failing("offline"));
    /// assert_eq!(rows.catch(|_error| flow_of([0])).to_vec().await, [1, 2, 0]);
    /// # });
    /// ```
    #[doc(alias("onErrorResumeNext", "onErrorResumeWith", "onErrorReturn", "onErrorComplete", "catchAndResume"))]
    fn catch<In, F>(self, handler: F) -> Catch<Self, F, In, Self::Error, In::Error>
    where
        In: Flow<Item = Self::Item>,
        F: FnOnce(Self::Error) -> In,
    {
        Catch(ResumeAdaptor::new(self, OnError, FlatMap::new(CallOnceFn(Some(handler)))))
    }

    /// If a producer upstream is aborted, continues with the flow that `handler` returns for the cause.
    ///
    /// A `produce_in`, a `share`, a channel or a subflow is *aborted* when its producer stops before completing: by a
    /// cancellation, a panic, the failure of a sibling, or a dispatcher that refuses it. Its collector gets the queued
    /// values, and then the collector's job fails, since completing would report a part as the whole. Outside a job,
    /// that is a panic. This operator is for a collector that expects to outlive the producer:
    /// `catch_abort(|_| empty())` completes, and `catch_abort(failing)` makes the cause the flow's error.
    ///
    /// - **Order and buffering.** Values pass through in order, unbuffered. An abort stops all between its source and
    ///   this operator as a cancellation does, so put this before a `buffer` or a `merge` whose values must arrive.
    /// - **Errors.** Upstream's own errors and panics pass through. An abort downstream is not caught.
    /// - **Cancellation.** `handler` runs after upstream's cleanup, and never in a job that is being cancelled.
    ///
    /// [Handling errors](crate::ErrorExt#handling-errors) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let service = Scope::new(dispatchers::default());
    /// let rows = never::<u8>().produce_in(&service).consume_as_flow();
    /// drop(service);
    /// let error = run_blocking(rows.catch_abort(failing).to_vec()).unwrap_err();
    /// assert_eq!(error.to_string(), "`produce_in` did not complete: the job was cancelled");
    /// ```
    #[track_caller]
    fn catch_abort<T, E, In, F>(self, handler: F) -> CatchAbort<Self, T, E, F, In, In::Error>
    where
        Self: Flow<Item = T, Error = E>,
        E: Failure + Unify<In::Error>,
        In: Flow<Item = T>,
        F: FnOnce(JobError) -> In,
    {
        ResumeAdaptor::new(AbortAsError::new(self), OnAbort, FlatMap::new(CallOnceFn(Some(handler))))
    }

    /// On an error, collects a new clone of upstream, at most `retries` times. Then it fails with the last error.
    ///
    /// Values that an attempt has emitted stay emitted.
    ///
    /// [Handling errors](crate::ErrorExt#handling-errors) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let rows = flow_of([1]).concat(failing("offline"));
    /// assert_eq!(rows.retry(2).into_results().to_vec().await, [Ok(1), Ok(1), Ok(1), Err("offline")]);
    /// # });
    /// ```
    fn retry(self, retries: usize) -> Retry<Self, Self::Item, Self::Error>
    where
        Self: Clone, // Each attempt is a clone. `defer(|| ..)` makes a one-shot flow anew.
    {
        Retry(ResumeAdaptor::new(
            self,
            RetryPolicy::default(),
            SyncHandler::new(RetryLimit { retries, item: PhantomData }),
        ))
    }

    /// On an error, calls `should_retry` to decide whether to collect a new clone of upstream, or to fail with that
    /// error.
    ///
    /// It gets the number of retries so far, and may wait before it returns.
    ///
    /// [Handling errors](crate::ErrorExt#handling-errors) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let rows = flow_of([1]).concat(failing("busy")).retry_when(async |error, attempt| {
    ///     yield_now().await;
    ///     *error == "busy" && attempt < 1
    /// });
    /// assert_eq!(rows.into_results().to_vec().await, [Ok(1), Ok(1), Err("busy")]);
    /// # });
    /// ```
    #[doc(alias("retryWhen", "retryUntil"))]
    fn retry_when<'a, T, E: Failure + 'a, F, CallFuture>(
        self,
        should_retry: F,
    ) -> Composed<impl Flow<Item = T, Error = E> + CloneAdaptor<Upstream = Self, Closure = F>>
    where
        Self: Flow<Item = T, Error = E> + Clone,
        F: AsyncFnMutRef2<'a, E, usize, bool, CallFuture = CallFuture>,
    {
        Composed::new(ResumeAdaptor::new(
            self,
            RetryPolicy::default(),
            create_async_handler(wrap_ref_pair_closure(should_retry), retry_if::<T, E>),
        ))
    }

    /// On an error, collects the flow that `between` returns for it and the number of retries so far, and then a new
    /// clone of upstream. That flow may emit and wait, and ends the retries by failing.
    ///
    /// [Handling errors](crate::ErrorExt#handling-errors) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let shown = flow_of(["connecting"]).concat(failing("offline")).retry_with(|error, attempt| {
    ///     flow(async move |mut out| {
    ///         if attempt == 1 {
    ///             return Err(error);
    ///         }
    ///         out.emit("trying again").await;
    ///         Ok(())
    ///     })
    /// });
    /// let shown = shown.catch(|error| flow_of([error]));
    /// assert_eq!(shown.to_vec().await, ["connecting", "trying again", "connecting", "offline"]);
    /// # });
    /// ```
    fn retry_with<In, F>(
        self,
        between: F,
    ) -> ResumeAdaptor<Self, RetryPolicy, FlatMap<UnpackArgsFn<F>, In, In::Error>, Self::Error>
    where
        Self: Clone,
        In: Flow<Item = Self::Item>,
        F: FnMut(Self::Error, usize) -> In,
    {
        ResumeAdaptor::new(self, RetryPolicy::default(), FlatMap::new(UnpackArgsFn(between)))
    }

    /// Converts the error.
    ///
    /// Queues fuse through it, so `transform` may run on either side of an adjacent `flow_on`, and should not block.
    ///
    /// [Handling errors](crate::ErrorExt#handling-errors) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let rows = failing::<u8, _>(404).map_err(|status| format!("status {status}"));
    /// assert_eq!(rows.to_vec().await, Err("status 404".to_owned()));
    /// # });
    /// ```
    fn map_err<E: Failure, F: FnMut(Self::Error) -> E>(self, transform: F) -> MapErr<Self, F> {
        MapErr { upstream: self, transform }
    }

    /// Converts the error with [`Into`]. A flow that cannot fail takes any error type. Queues fuse through it.
    ///
    /// [Handling errors](crate::ErrorExt#handling-errors) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let rows = failing::<u8, _>("offline").err_into::<String>();
    /// assert_eq!(rows.to_vec().await, Err("offline".to_owned()));
    /// # });
    /// ```
    fn err_into<E: Failure>(self) -> MapErr<Self, fn(Self::Error) -> E>
    where
        Self::Error: IntoError<E>,
    {
        MapErr { upstream: self, transform: IntoError::into_error }
    }

    /// Gives a flow that cannot fail the error type `E`, to match another flow or a signature. Queues fuse through it.
    ///
    /// [Handling errors](crate::ErrorExt#handling-errors) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// fn rows(is_online: bool) -> BoxFlow<u8, &'static str> {
    ///     if is_online { flow_of([1]).with_error().boxed() } else { failing("offline").boxed() }
    /// }
    /// assert_eq!(run_blocking(rows(true).to_vec()), Ok(vec![1]));
    /// ```
    fn with_error<E: Failure>(self) -> MapErr<Self, fn(Self::Error) -> E>
    where
        Self::Error: Widen<E>,
    {
        MapErr { upstream: self, transform: Unify::left }
    }

    /// Wraps each value in `Ok`, and turns the error into a last value. The result cannot fail.
    ///
    /// [Handling errors](crate::ErrorExt#handling-errors) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let rows = flow_of([1]).concat(failing("offline"));
    /// assert_eq!(rows.into_results().to_vec().await, [Ok(1), Err("offline")]);
    /// # });
    /// ```
    #[doc(alias = "mapToResult")]
    fn into_results<T, E>(
        self,
    ) -> ResumeAdaptor<SyncTransform<Self, IntoResultFn<E>>, OnError, SyncHandler<IntoResultFn<T>>, E>
    where
        Self: Flow<Item = T, Error = E>,
    {
        ResumeAdaptor::new(
            SyncTransform::new(self, IntoResultFn(PhantomData)),
            OnError,
            SyncHandler::new(IntoResultFn(PhantomData)),
        )
    }

    /// Emits [`Loading`](crate::LoadState::Loading) before upstream starts, then each value as a success, and the error
    /// as a last value. The result cannot fail, and its values can be stored in a state whatever the error's type.
    ///
    /// To load again, follow it with [`restart_on`](crate::FlattenExt::restart_on).
    ///
    /// [Handling errors](crate::ErrorExt#handling-errors) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # use std::assert_matches;
    /// # run_blocking(async {
    /// let states = flow_of([7]).concat(failing("offline")).into_load_state().to_vec().await;
    /// assert_matches!(&states[..], [LoadState::Loading, LoadState::Success(7), LoadState::Error(error)] if error.to_string() == "offline");
    /// # });
    /// ```
    #[doc(alias("asResult", "Lce", "Resource", "AsyncValue"))]
    fn into_load_state<T, E>(self) -> IntoLoadState<Self, T, E>
    where
        Self: Flow<Item = T, Error = E>,
        E: Failure + Into<Box<dyn Error + Send + Sync>> + 'static,
    {
        create_load_states(self)
    }

    /// Unwraps values that are `Ok`. The first `Err` stops upstream and fails the flow.
    ///
    /// [Handling errors](crate::ErrorExt#handling-errors) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// assert_eq!(flow_of([Ok(1), Err("torn"), Ok(2)]).flatten_results().to_vec().await, Err("torn"));
    /// # });
    /// ```
    #[doc(alias = "throwFailure")]
    fn flatten_results<T, E: Failure>(self) -> SequentialAdaptor<Self, SyncHandler<FlattenResultFn>, E>
    where
        Self: Flow<Item = Result<T, E>, Error: Unify<E>>,
    {
        SequentialAdaptor::new(self, SyncHandler::new(FlattenResultFn))
    }

    /// Emits a [`Notification`] for each value and, after upstream's cleanup, one for its end. The result cannot fail.
    ///
    /// [Materializing](crate::ErrorExt#materializing) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let told = flow_of([1]).concat(failing("offline")).materialize();
    /// assert_eq!(told.to_vec().await, [Notification::Value(1), Notification::Failed("offline")]);
    /// # });
    /// ```
    #[doc(alias = "doOnEach")]
    fn materialize<T, E>(self) -> Materialized<Self, T, E>
    where
        Self: Flow<Item = T, Error = E>,
    {
        ResumeAdaptor::new(
            SyncTransform::new(self, MaterializeFn(PhantomData)),
            OnEnd,
            SyncHandler::new(MaterializeFn(PhantomData)),
        )
    }

    /// Undoes [`materialize`](Self::materialize). The first notification of an end stops upstream.
    ///
    /// [Materializing](crate::ErrorExt#materializing) has the rules for order, buffering, errors and cancellation.
    ///
    /// ```
    /// # use flowline::prelude::*;
    /// # run_blocking(async {
    /// let told = flow_of([Notification::Value(1), Notification::Done, Notification::Failed("too late")]);
    /// assert_eq!(told.dematerialize().to_vec().await, Ok(vec![1]));
    /// # });
    /// ```
    fn dematerialize<T, E: Failure>(self) -> Dematerialized<Self, E>
    where
        Self: Flow<Item = Notification<T, E>, Error: Unify<E>>,
    {
        SequentialAdaptor::new(self, SyncHandler::new(DematerializeFn))
    }
}
