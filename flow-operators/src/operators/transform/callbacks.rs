//! `on_empty` and `on_completion`.

use crate::internal::resume::ResumePolicy;
use crate::internal::sync_transform::ItemTransform;
use flow_core::operator::{CleanupQueue, NestedCleanupScope};
use flow_core::{Collector, Failure, Flow, impl_opaque_debug};
use pin_project::pin_project;
use std::mem;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// How a flow ended, as [`on_completion`](crate::TransformExt::on_completion) sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending<E> {
    /// Upstream completed.
    Done,
    /// Upstream failed.
    Failed(E),
    /// Upstream was stopped: by cancellation, by an error downstream or in a sibling, or by an operator such as `take`.
    Cancelled,
}

#[derive(Clone, Debug)]
pub struct OnEmpty {
    pub(super) is_empty: bool,
}

impl<T> ItemTransform<T> for OnEmpty {
    type Out = T;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<T> {
        self.is_empty = false;
        Some(value)
    }
}

impl<Up: Flow> ResumePolicy<Up> for OnEmpty {
    type Input = ();
    type PropagatedError = Up::Error;

    fn handle_completion(&mut self, end: Result<(), Up::Error>) -> ControlFlow<Result<(), Up::Error>> {
        if end.is_ok() && self.is_empty { ControlFlow::Continue(()) } else { ControlFlow::Break(end) }
    }
}

/// A flow made by [`on_completion`](crate::TransformExt::on_completion) or its async form.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct OnCompletion<Up, F, E, SharedStatus> {
    /// Upstream is dropped, and so cleaned up, before the hook.
    #[pin]
    upstream: NestedCleanupScope<Up>,
    hook: Hook<F, E, SharedStatus>,
    hook_cleanups: CleanupQueue,
}

impl_opaque_debug!(OnCompletion<Up, F, E, SharedStatus>);

/// The functions replace a trait, which `Drop` could only use through a bound on every type that holds a hook.
struct Hook<F, E, SharedStatus> {
    closure: Option<F>,
    is_armed: bool,
    ending: Ending<E>,
    /// Calls the closure, which may keep the `Ending` until its cleanup has completed.
    run: fn(F, &mut Ending<E>) -> SharedStatus,
    shared_status: Option<SharedStatus>,
    restore_status: fn(SharedStatus, &mut Ending<E>),
}

impl<F, E, SharedStatus> Hook<F, E, SharedStatus> {
    fn invoke_callback(&mut self) {
        if let Some(closure) = self.closure.take_if(|_| self.is_armed) {
            self.shared_status = Some((self.run)(closure, &mut self.ending));
        }
    }

    fn take_end(&mut self) -> Result<(), E> {
        if let Some(shared_status) = self.shared_status.take() {
            (self.restore_status)(shared_status, &mut self.ending);
        }
        match mem::replace(&mut self.ending, Ending::Done) {
            Ending::Failed(error) => Err(error),
            Ending::Done | Ending::Cancelled => Ok(()),
        }
    }
}

impl<F, E, SharedStatus> Drop for Hook<F, E, SharedStatus> {
    fn drop(&mut self) {
        self.invoke_callback();
    }
}

impl<Up, F, E, SharedStatus> OnCompletion<Up, F, E, SharedStatus> {
    pub(crate) fn new(
        upstream: Up,
        closure: Option<F>,
        run: fn(F, &mut Ending<E>) -> SharedStatus,
        restore_status: fn(SharedStatus, &mut Ending<E>),
    ) -> Self {
        let hook =
            Hook { closure, is_armed: false, ending: Ending::Cancelled, run, shared_status: None, restore_status };
        OnCompletion { upstream: NestedCleanupScope::new(upstream), hook, hook_cleanups: CleanupQueue::default() }
    }
}

impl<Up: Clone, F: Clone, E, SharedStatus> Clone for OnCompletion<Up, F, E, SharedStatus> {
    fn clone(&self) -> Self {
        let upstream = self.upstream.get().expect("clone a flow before it is collected, not after").clone();
        Self::new(upstream, self.hook.closure.clone(), self.hook.run, self.hook.restore_status)
    }
}

impl<Up: Flow<Error = E>, F, E: Failure, SharedStatus> Flow for OnCompletion<Up, F, E, SharedStatus> {
    type Item = Up::Item;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<Up::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        this.hook.is_armed = true;
        if let Some(upstream) = this.upstream.as_mut().running() {
            this.hook.ending = ready!(upstream.poll_collect(cx, out)).map_or_else(Ending::Failed, |()| Ending::Done);
        }
        ready!(this.upstream.poll_stop(cx));
        this.hook_cleanups.capture_cleanups(|| this.hook.invoke_callback());
        ready!(this.hook_cleanups.poll(cx));
        Poll::Ready(this.hook.take_end())
    }
}
