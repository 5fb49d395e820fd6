//! `retry` and its variants.

use crate::internal::item_handler::inner_flow::FlowFactory;
use crate::internal::item_handler::sync::{ItemAction, ItemSelector, SyncHandler};
use crate::internal::named_adaptor::define_adaptor;
use crate::internal::resume::{ResumeAdaptor, ResumePolicy, impl_identity_transform};
use crate::operators::errors::catch::OnError;
use flow_core::{Failure, Flow, Never};
use std::marker::PhantomData;
use std::ops::ControlFlow;

define_adaptor!(Retry<Up, T, E> for ErrorExt::retry = ResumeAdaptor<Up, RetryPolicy, SyncHandler<RetryLimit<T>>, E>);

impl_identity_transform!(RetryPolicy);

#[derive(Clone, Debug, Default)]
pub struct RetryPolicy {
    attempt: usize,
}

impl<Up: Flow + Clone> ResumePolicy<Up> for RetryPolicy {
    type Input = (Up::Error, usize);
    type PropagatedError = Never;

    fn handle_completion(&mut self, end: Result<(), Up::Error>) -> ControlFlow<Result<(), Never>, Self::Input> {
        let attempt = self.attempt;
        self.attempt = attempt.saturating_add(1);
        ResumePolicy::<Up>::handle_completion(&mut OnError, end).map_continue(|error| (error, attempt))
    }

    fn clone_upstream(upstream: &Up) -> Option<Up> {
        Some(upstream.clone())
    }
}

pub(crate) fn retry_if<T, E>((error, should_repeat): (E, bool)) -> ItemAction<T, E> {
    if should_repeat { ItemAction::Skip } else { ItemAction::Fail(error) }
}

pub struct RetryLimit<T> {
    pub(super) retries: usize,
    pub(super) item: PhantomData<fn() -> T>,
}

impl<T> Clone for RetryLimit<T> {
    fn clone(&self) -> Self {
        RetryLimit { retries: self.retries, item: PhantomData }
    }
}

impl<T, E: Failure> ItemSelector<(E, usize)> for RetryLimit<T> {
    type Item = T;
    type Error = E;

    fn select_action(&mut self, (error, attempt): (E, usize)) -> ItemAction<T, E> {
        retry_if((error, attempt < self.retries))
    }
}

#[derive(Clone)]
pub struct UnpackArgsFn<F>(pub(super) F);

impl<A, B, In, F: FnMut(A, B) -> In> FlowFactory<(A, B)> for UnpackArgsFn<F> {
    type Flow = In;

    fn create_flow(&mut self, (a, b): (A, B)) -> In {
        (self.0)(a, b)
    }
}
