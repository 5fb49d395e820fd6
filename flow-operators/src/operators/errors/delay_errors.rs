//! Errors that are delayed until the flow terminates.

use crate::internal::item_handler::sync::{ItemAction, ItemSelector, SyncHandler};
use crate::internal::resume::ResumeAdaptor;
use crate::operators::errors::catch::OnError;
use flow_core::internal::primitives::Mutex;
use flow_core::{Collector, Failure, Flow, Never, Unify, Widen, impl_opaque_debug};
use pin_project::pin_project;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

/// The flow that `create_flow` returns, except that the parts of it which it passes through [`ErrorHolder::hold`] cannot
/// fail it early: when it has ended, it fails with all their errors.
///
/// This gives any operator with several inputs its "delay error" form. An error of the flow itself comes last in the
/// list. Each collection calls `create_flow` with a new holder, whose memory grows with the number of errors. Cancellation
/// discards them, and so does an operator downstream that stops early.
///
/// ```
/// # use flowline::prelude::*;
/// # run_blocking(async {
/// let numbers = delay_errors(|errors| {
///     flow_of(["1", "x", "3", ""]).flat_map_concat(move |text| errors.hold(flow_of([text]).try_map(str::parse::<u8>)))
/// });
/// let mut seen = Vec::new();
/// let errors = numbers.for_each(|number| seen.push(number)).await.unwrap_err();
/// assert_eq!(seen, [1, 3]);
/// assert_eq!(errors.to_string(), "invalid digit found in string; cannot parse integer from empty string");
/// # });
/// ```
#[doc(alias("mergeDelayError", "concatDelayError", "concatMapDelayError", "concatEagerDelayError"))]
#[doc(alias("switchMapDelayError", "combineLatestDelayError", "combineLatestArrayDelayError"))]
#[doc(alias("mergeArrayDelayError", "concatArrayDelayError", "concatArrayEagerDelayError", "switchOnNextDelayError"))]
#[doc(alias("concatMapEagerDelayError", "concatMapSingleDelayError", "concatMapMaybeDelayError"))]
#[doc(alias("concatMapCompletableDelayError", "switchMapSingleDelayError", "switchMapMaybeDelayError"))]
#[doc(alias = "switchMapCompletableDelayError")]
pub fn delay_errors<E, In, F>(create_flow: F) -> DelayErrors<F, In, E>
where
    F: FnOnce(ErrorHolder<E>) -> In,
    In: Flow<Error: Widen<E>>,
{
    DelayErrors::new(Some(create_flow))
}

/// Accumulates the errors of one collection of [`delay_errors`]. Clones share them.
pub struct ErrorHolder<E>(Arc<Mutex<Vec<E>>>);

impl<E> ErrorHolder<E> {
    /// Makes `flow` complete where it would fail, and stores its error.
    pub fn hold<T, In>(&self, flow: In) -> ResumeAdaptor<In, OnError, SyncHandler<StoreErrorFn<T, E>>, E>
    where
        In: Flow<Item = T, Error = E>,
    {
        ResumeAdaptor::new(flow, OnError, SyncHandler::new(StoreErrorFn(self.clone(), PhantomData)))
    }
}

impl<E> Clone for ErrorHolder<E> {
    fn clone(&self) -> Self {
        ErrorHolder(self.0.clone())
    }
}

pub struct StoreErrorFn<T, E>(ErrorHolder<E>, PhantomData<fn() -> T>);

impl<T, E> Clone for StoreErrorFn<T, E> {
    fn clone(&self) -> Self {
        StoreErrorFn(self.0.clone(), PhantomData)
    }
}

impl<T, E> ItemSelector<E> for StoreErrorFn<T, E> {
    type Item = T;
    type Error = Never;

    fn select_action(&mut self, error: E) -> ItemAction<T, Never> {
        self.0.0.lock().push(error);
        ItemAction::Skip
    }
}

/// The error of [`delay_errors`]: one error or more, in the order in which they happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(alias = "CompositeException")]
pub struct DelayedErrors<E>(Vec<E>);

impl<E> DelayedErrors<E> {
    /// All the errors.
    pub fn into_vec(self) -> Vec<E> {
        self.0
    }

    /// The first error, so that `map_err` can restore the flow's original error type.
    pub fn into_first(mut self) -> E {
        self.0.swap_remove(0)
    }
}

impl<E: Failure> fmt::Display for DelayedErrors<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separators = std::iter::once("").chain(std::iter::repeat("; "));
        separators.zip(&self.0).try_for_each(|(separator, error)| write!(f, "{separator}{}", error.as_display()))
    }
}

impl<E: Failure + fmt::Debug> std::error::Error for DelayedErrors<E> {}

/// The flow that [`delay_errors`] returns.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct DelayErrors<F, In, E> {
    #[pin]
    flow: Option<In>,
    create_flow: Option<F>,
    errors: ErrorHolder<E>,
}

impl<F, In, E> DelayErrors<F, In, E> {
    fn new(create_flow: Option<F>) -> Self {
        DelayErrors { flow: None, create_flow, errors: ErrorHolder(Arc::default()) }
    }
}

impl<F: Clone, In, E> Clone for DelayErrors<F, In, E> {
    fn clone(&self) -> Self {
        DelayErrors::new(self.create_flow.clone())
    }
}

impl<F: FnOnce(ErrorHolder<E>) -> In, In: Flow<Error: Widen<E>>, E: Failure> Flow for DelayErrors<F, In, E> {
    type Item = In::Item;
    type Error = DelayedErrors<E>;

    #[inline]
    fn poll_collect<C: Collector<In::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), DelayedErrors<E>>> {
        let mut this = self.project();
        if let Some(create_flow) = this.create_flow.take() {
            this.flow.set(Some(create_flow(this.errors.clone())));
        }
        let flow = this.flow.as_pin_mut().expect("clone a flow before it is collected, not during");
        let end = ready!(flow.poll_collect(cx, out));
        let mut errors = mem::take(&mut *this.errors.0.lock());
        errors.extend(end.err().map(Unify::<E>::left));
        Poll::Ready(if errors.is_empty() { Ok(()) } else { Err(DelayedErrors(errors)) })
    }
}

impl_opaque_debug!(ErrorHolder<E>, StoreErrorFn<T, E>, DelayErrors<F, In, E>);
