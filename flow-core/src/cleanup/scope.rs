//! A flow or future together with the cleanup that stopping it registers.

use super::queue::CleanupQueue;
use crate::util::outlined_drop::OutlinedDrop;
use pin_project::{pin_project, pinned_drop};
use std::pin::Pin;
use std::task::{Context, Poll};

/// A flow or future that its owner may stop early.
///
/// When it is dropped, it passes all cleanup on as one list, which keeps its order even if no owner is on the stack. A
/// [`NestedCleanupScope`] lies within another and leaves that to it, which halves the code that drops a pipeline.
#[derive(Debug, Clone)]
#[pin_project(PinnedDrop)]
pub struct CleanupScope<T, const IS_OUTERMOST: bool = true> {
    /// Before `running`, so that earlier cleanup stays ahead when both are dropped.
    cleanups: CleanupQueue,
    #[pin]
    running: OutlinedDrop<Option<T>>,
}

#[pinned_drop]
impl<T, const IS_OUTERMOST: bool> PinnedDrop for CleanupScope<T, IS_OUTERMOST> {
    #[inline]
    fn drop(self: Pin<&mut Self>) {
        if IS_OUTERMOST {
            self.stop();
        }
    }
}

/// A [`CleanupScope`] inside an operator.
pub type NestedCleanupScope<T> = CleanupScope<T, false>;

impl<T, const IS_OUTERMOST: bool> CleanupScope<T, IS_OUTERMOST> {
    /// Holds `running`.
    #[inline]
    pub fn new(running: T) -> Self {
        Self { running: OutlinedDrop::new(Some(running)), cleanups: CleanupQueue::default() }
    }

    /// Stores nothing yet.
    #[inline]
    pub fn stopped() -> Self {
        Self { running: OutlinedDrop::new(None), cleanups: CleanupQueue::default() }
    }

    /// Starts over with `running`, once [`poll_stop`](Self::poll_stop) has been ready.
    #[inline]
    pub fn restart(self: Pin<&mut Self>, running: T) {
        self.project().running.set(OutlinedDrop::new(Some(running)));
    }

    /// The contents, unless they are stopped.
    #[inline]
    pub fn running(self: Pin<&mut Self>) -> Option<Pin<&mut T>> {
        self.project().running.project().as_pin_mut()
    }

    /// The contents by reference, unless they are stopped.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.running.as_ref()
    }

    /// The contents before they are pinned, to fuse with.
    #[inline]
    pub fn unpinned(&mut self) -> Option<&mut T> {
        self.running.as_mut()
    }

    /// Polls the contents, unless they are stopped, as their owner: the cleanup that they register runs concurrently
    /// with them, and [`poll_stop`](Self::poll_stop) awaits the rest of it. `poll` must not call downstream.
    #[inline]
    pub fn poll_in_scope<R>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut T>, &mut Context<'_>) -> Poll<R>,
    ) -> Poll<R> {
        let this = self.project();
        let Some(running) = this.running.project().as_pin_mut() else { return Poll::Pending };
        let polled = this.cleanups.capture_cleanups(|| poll(running, cx));
        if polled.is_pending() {
            let _ = this.cleanups.poll(cx);
        }
        polled
    }

    /// Drops the contents, and keeps their cleanup for [`poll_stop`](Self::poll_stop).
    #[inline]
    pub fn stop(self: Pin<&mut Self>) {
        let mut this = self.project();
        if this.running.is_some() {
            this.cleanups.capture_cleanups(|| this.running.set(OutlinedDrop::new(None)));
        }
    }

    /// Drops the contents, then awaits their cleanup.
    #[inline]
    pub fn poll_stop(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.as_mut().stop();
        self.project().cleanups.poll(cx)
    }
}
