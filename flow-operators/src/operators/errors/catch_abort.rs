//! `catch_abort`: the upstream runs in a scope of its own, which an abort fails in place of the collector's job.

use crate::internal::item_handler::inner_flow::FlatMap;
use crate::internal::resume::{ResumeAdaptor, ResumePolicy, impl_identity_transform};
use crate::operators::errors::catch::CallOnceFn;
use crate::operators::errors::map_err::{IntoResultFn, MapErr};
use crate::operators::errors::retry::{RetryLimit, UnpackArgsFn};
use flow_core::internal::{ScopedCollection, fail_caller};
use flow_core::{Collector, Failure, Flow, JobError, impl_opaque_debug};
use pin_project::pin_project;
use std::fmt;
use std::ops::ControlFlow;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// The error of a flow whose aborts are errors too.
#[derive(Debug)]
pub enum AbortOrError<E> {
    Aborted(JobError),
    Failed(E),
}

impl<E: Failure> fmt::Display for AbortOrError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Aborted(error) => error.fmt(f),
            Self::Failed(error) => error.as_display().fmt(f),
        }
    }
}

/// Turns an abort of `Up` into an error.
#[pin_project]
pub struct AbortAsError<Up, T, E> {
    unstarted: Option<Up>,
    #[pin]
    collection: Option<ScopedCollection<Up, T, E>>,
    /// Any other end of the scope, which is also that of the collector's job.
    scope_error: Option<JobError>,
    site: &'static Location<'static>,
}

impl<Up, T, E> AbortAsError<Up, T, E> {
    #[track_caller]
    pub(crate) fn new(upstream: Up) -> Self {
        Self { unstarted: Some(upstream), collection: None, scope_error: None, site: Location::caller() }
    }
}

impl<Up: Flow<Item = T, Error = E>, T, E: Failure> Flow for AbortAsError<Up, T, E> {
    type Item = T;
    type Error = AbortOrError<E>;

    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Self::Error>> {
        let mut this = self.project();
        if let Some(upstream) = this.unstarted.take() {
            this.collection.set(Some(ScopedCollection::new(upstream, this.site)));
        }
        if let Some(collection) = this.collection.as_mut().as_pin_mut() {
            match ready!(collection.poll_collect(cx, out)) {
                Ok(end) => return Poll::Ready(end.map_err(AbortOrError::Failed)),
                Err(error) if error.is_aborted() => return Poll::Ready(Err(AbortOrError::Aborted(error))),
                Err(error) => *this.scope_error = Some(error),
            }
            this.collection.set(None);
        }
        fail_caller(this.scope_error.clone().expect("clone a flow before it is collected, not during"), cx)
    }
}

impl<Up: Clone, T, E> Clone for AbortAsError<Up, T, E> {
    fn clone(&self) -> Self {
        Self { unstarted: self.unstarted.clone(), collection: None, scope_error: None, site: self.site }
    }
}

impl_opaque_debug!(AbortAsError<Up, T, E>);

#[derive(Clone, Debug)]
pub struct OnAbort;

impl_identity_transform!(OnAbort);

impl<Up: Flow<Error = AbortOrError<E>>, E: Failure> ResumePolicy<Up> for OnAbort {
    type Input = JobError;
    type PropagatedError = E;

    fn handle_completion(&mut self, end: Result<(), AbortOrError<E>>) -> ControlFlow<Result<(), E>, JobError> {
        match end {
            Ok(()) => ControlFlow::Break(Ok(())),
            Err(AbortOrError::Failed(error)) => ControlFlow::Break(Err(error)),
            Err(AbortOrError::Aborted(error)) => ControlFlow::Continue(error),
        }
    }
}

pub(crate) type CatchAbort<Up, T, E, F, In, InError> =
    ResumeAdaptor<AbortAsError<Up, T, E>, OnAbort, FlatMap<CallOnceFn<F>, In, InError>, AbortOrError<E>>;

impl_opaque_debug!(CallOnceFn<F>, UnpackArgsFn<F>, RetryLimit<T>, IntoResultFn<T>, MapErr<Up, F>);
