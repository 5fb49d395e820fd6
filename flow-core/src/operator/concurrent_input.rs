//! How an operator with several inputs stops them, and completes after their cleanup.

use crate::cleanup::{CleanupQueue, drop_with_concurrent_cleanup};
use crate::impl_opaque_debug;
use crate::util::outlined_drop::OutlinedDrop;
use pin_project::{pin_project, pinned_drop};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// An input that runs concurrently with the downstream. Its cleanup does too, and does not wait for earlier cleanup.
#[derive(Clone)]
#[pin_project(PinnedDrop)]
pub struct ConcurrentInput<T> {
    #[pin]
    running: OutlinedDrop<Option<T>>,
}

#[pinned_drop]
impl<T> PinnedDrop for ConcurrentInput<T> {
    #[inline]
    fn drop(self: Pin<&mut Self>) {
        self.drop_concurrently();
    }
}

impl<T> ConcurrentInput<T> {
    /// Wraps a flow that has not started.
    pub fn new(running: T) -> Self {
        ConcurrentInput { running: OutlinedDrop::new(Some(running)) }
    }

    /// The flow before it is pinned, to fuse with. `None` once it is stopped.
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.running.as_mut()
    }

    /// Copies an input that has not started, with `clone`.
    pub fn restart(&self, clone: impl FnOnce(&T) -> T) -> Self {
        ConcurrentInput { running: OutlinedDrop::new(self.running.as_ref().map(clone)) }
    }

    /// The flow, unless it is stopped.
    #[inline]
    pub fn running(self: Pin<&mut Self>) -> Option<Pin<&mut T>> {
        self.project().running.project().as_pin_mut()
    }

    /// Whether the flow has ended or been dropped.
    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.running.is_none()
    }

    /// Drops the flow so that its cleanup waits for earlier cleanup, as that of a sequential operator does.
    #[inline]
    pub fn drop_in_order(self: Pin<&mut Self>) {
        self.project().running.set(OutlinedDrop::new(None));
    }

    #[inline]
    fn drop_concurrently(self: Pin<&mut Self>) {
        if !self.is_stopped() {
            drop_with_concurrent_cleanup(|| self.drop_in_order());
        }
    }
}

/// The first error of an operator, and the cleanup of the inputs that it has stopped.
pub struct CompletionState<E> {
    cleanups: CleanupQueue,
    error: Option<E>,
}

impl<E> CompletionState<E> {
    /// No error and no cleanup.
    #[inline]
    pub fn new() -> Self {
        CompletionState { cleanups: CleanupQueue::default(), error: None }
    }

    /// Runs `stop`, which drops inputs. Their cleanup starts immediately, and delays the completion.
    #[inline(always)]
    pub fn stop_with(&mut self, stop: impl FnOnce()) {
        self.cleanups.capture_cleanups(stop);
    }

    /// Drops `input`, as in [`stop_with`](Self::stop_with).
    #[inline]
    pub fn stop_input<T>(&mut self, input: Pin<&mut ConcurrentInput<T>>) {
        if !input.is_stopped() {
            self.stop_with(|| input.drop_in_order());
        }
    }

    /// Stores the error in `end`, unless there is an earlier one.
    #[inline]
    pub fn record(&mut self, end: Result<(), E>) {
        if let Err(error) = end {
            // The operator closes its collectors at the first error, so no other input can fail.
            self.error.get_or_insert(error);
        }
    }

    /// Calls `poll` unless `input` is stopped. If that is ready, it records the result and stops `input`.
    #[inline(always)]
    pub fn poll_input<T>(
        &mut self,
        mut input: Pin<&mut ConcurrentInput<T>>,
        poll: impl FnOnce(Pin<&mut T>) -> Poll<Result<(), E>>,
    ) {
        if let Some(Poll::Ready(end)) = input.as_mut().running().map(poll) {
            self.record(end);
            self.stop_input(input);
        }
    }

    /// Whether an error has been recorded.
    #[inline]
    pub fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    /// Polls the cleanup of the stopped inputs. Ready when none is left.
    #[inline]
    pub fn poll_cleanups(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.cleanups.poll(cx)
    }

    /// Polls the cleanup, and then returns the result if `is_done` says that nothing is left to run or emit.
    #[inline]
    pub fn poll_completion(&mut self, cx: &mut Context<'_>, is_done: bool) -> Poll<Result<(), E>> {
        ready!(self.poll_cleanups(cx));
        if is_done { Poll::Ready(self.error.take().map_or(Ok(()), Err)) } else { Poll::Pending }
    }
}

impl<E> Default for CompletionState<E> {
    fn default() -> Self {
        Self::new()
    }
}

impl_opaque_debug!(ConcurrentInput<T>, CompletionState<E>);
