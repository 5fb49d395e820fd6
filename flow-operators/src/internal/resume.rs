//! The driver of operators that continue after their upstream terminates, with another flow or another attempt.

use crate::internal::async_closure::clone::{CloneAdaptor, CloneHandler};
use crate::internal::item_handler::{HandlerResult, ItemHandler};
use crate::internal::sync_transform::{ItemTransform, TransformCollector};
use flow_core::operator::{BudgetCheck, NestedCleanupScope};
use flow_core::{Collector, Failure, Flow, Unify, impl_opaque_debug};
use pin_project::pin_project;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// Which terminations of `Up` start the handler. As an [`ItemTransform`], it also sees each value.
pub trait ResumePolicy<Up: Flow>: ItemTransform<Up::Item, Out = Up::Item> {
    /// The handler's input, which describes the termination.
    type Input;
    /// The errors of `Up` that do not start the handler.
    type PropagatedError: Failure;

    /// Either starts the handler or terminates the flow.
    fn handle_completion(
        &mut self,
        end: Result<(), Up::Error>,
    ) -> ControlFlow<Result<(), Self::PropagatedError>, Self::Input>;

    /// A copy of the unstarted `upstream`, if it is to be collected again after each run of the handler that continues.
    fn clone_upstream(_upstream: &Up) -> Option<Up> {
        None
    }
}

/// A flow made by [`concat`](crate::CombineExt::concat), [`catch`](crate::ErrorExt::catch),
/// [`retry`](crate::ErrorExt::retry) or another operator that continues after its upstream terminates.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct ResumeAdaptor<Up, K, W, E> {
    #[pin]
    handler: W,
    #[pin]
    upstream: NestedCleanupScope<Up>,
    /// Boxed, or each of these operators would double the size of the flow.
    original: Option<Box<Up>>,
    handle_completion: K,
    /// Stored here until the cleanup of `upstream` has completed.
    error: Option<E>,
    is_handler_running: bool,
}

impl_opaque_debug!(ResumeAdaptor<Up, K, W, E>);

impl<Up, K, W, E> ResumeAdaptor<Up, K, W, E> {
    #[inline]
    pub(crate) fn new(upstream: Up, handle_completion: K, handler: W) -> Self
    where
        Up: Flow<Error = E>,
    {
        ResumeAdaptor {
            handler,
            upstream: NestedCleanupScope::new(upstream),
            original: None,
            handle_completion,
            error: None,
            is_handler_running: false,
        }
    }

    fn clone_unstarted(&self, upstream: fn(&Up) -> Up, handler: W) -> Self
    where
        K: Clone,
    {
        let upstream =
            self.upstream.get().map(upstream).map_or_else(NestedCleanupScope::stopped, NestedCleanupScope::new);
        ResumeAdaptor {
            handler,
            upstream,
            original: None,
            handle_completion: self.handle_completion.clone(),
            error: None,
            is_handler_running: false,
        }
    }
}

impl<Up: Clone, K: Clone, W: Clone, E> Clone for ResumeAdaptor<Up, K, W, E> {
    fn clone(&self) -> Self {
        self.clone_unstarted(Up::clone, self.handler.clone())
    }
}

impl<Up, K: Clone, W: CloneHandler, E> CloneAdaptor for ResumeAdaptor<Up, K, W, E> {
    type Upstream = Up;
    type Closure = W::Closure;

    fn restart(&self, upstream: fn(&Up) -> Up, clone_closure: fn(&W::Closure) -> W::Closure) -> Self {
        self.clone_unstarted(upstream, self.handler.restart(clone_closure))
    }
}

impl<Up, K, W, E> Flow for ResumeAdaptor<Up, K, W, E>
where
    Up: Flow<Error = E>,
    K: ResumePolicy<Up, PropagatedError: Unify<W::Error>>,
    W: ItemHandler<K::Input, Item = Up::Item>,
{
    type Item = Up::Item;
    type Error = <K::PropagatedError as Unify<W::Error>>::Out;

    #[inline]
    fn poll_collect<C: Collector<Up::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Self::Error>> {
        let mut this = self.project();
        loop {
            let next = if *this.is_handler_running {
                this.handler.as_mut().resume(cx, out)
            } else {
                if let Some(upstream) = this.upstream.as_mut().running() {
                    if this.original.is_none() {
                        *this.original = K::clone_upstream(&upstream).map(Box::new);
                    }
                    *this.error = ready!(
                        upstream.poll_collect(cx, &mut TransformCollector { transform: this.handle_completion, out })
                    )
                    .err();
                }
                ready!(this.upstream.as_mut().poll_stop(cx));
                match this.handle_completion.handle_completion(this.error.take().map_or(Ok(()), Err)) {
                    ControlFlow::Break(end) => return Poll::Ready(end.map_err(Unify::left)),
                    ControlFlow::Continue(input) => {
                        *this.is_handler_running = true;
                        this.handler.as_mut().start(cx, input, out)
                    }
                }
            };
            let should_repeat = match ready!(next) {
                HandlerResult::Continue => this.original.as_deref().and_then(K::clone_upstream),
                HandlerResult::Stop => None,
                HandlerResult::Fail(error) => {
                    return Poll::Ready(Err(<K::PropagatedError as Unify<W::Error>>::right(error)));
                }
            };
            let Some(should_repeat) = should_repeat else { return Poll::Ready(Ok(())) };
            this.upstream.as_mut().restart(should_repeat);
            *this.is_handler_running = false;
            // An upstream that fails without emitting does not charge the budget itself.
            ready!(BudgetCheck::default().poll(cx));
        }
    }
}

/// Implements [`ItemTransform`] as the identity for a policy that ignores values.
macro_rules! impl_identity_transform {
    ($($policy:ty),+) => {$(
        impl<T> $crate::internal::sync_transform::ItemTransform<T> for $policy {
            type Out = T;

            fn transform_item(&mut self, value: T) -> Option<T> {
                Some(value)
            }
        }
    )+};
}

pub(crate) use impl_identity_transform;
