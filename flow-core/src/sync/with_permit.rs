//! Holding a permit until a body and its cleanup have both ended.

use super::{Acquire, Permit};
use crate::cleanup::{CleanupQueue, CleanupScope};
use crate::job::register_concurrent_cleanup;
use pin_project::{pin_project, pinned_drop};
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// The future of [`Semaphore::with_permit`](super::Semaphore::with_permit).
#[must_use = "futures do nothing unless awaited"]
#[pin_project(PinnedDrop)]
pub struct WithPermit<Fut, R> {
    acquire: Option<Acquire>,
    permit: Option<Permit>,
    #[pin]
    body: CleanupScope<Fut>,
    result: Option<R>,
}

#[pinned_drop]
impl<Fut, R> PinnedDrop for WithPermit<Fut, R> {
    fn drop(self: Pin<&mut Self>) {
        let mut this = self.project();
        let Some(permit) = this.permit.take() else { return };
        let mut cleanups = CleanupQueue::default();
        cleanups.capture_cleanups(|| this.body.set(CleanupScope::stopped()));
        if !cleanups.is_empty() {
            // It does not queue behind earlier cleanup, which may be waiting for this very permit.
            register_concurrent_cleanup(async move {
                let _permit = permit;
                cleanups.await;
            });
        }
    }
}

impl<Fut, R> WithPermit<Fut, R> {
    pub(super) fn after(acquire: Acquire, body: Fut) -> Self {
        Self { acquire: Some(acquire), permit: None, body: CleanupScope::new(body), result: None }
    }

    pub(super) fn hold_permit(permit: Permit, body: Fut) -> Self {
        Self { acquire: None, permit: Some(permit), body: CleanupScope::new(body), result: None }
    }
}

impl<R, Fut: Future<Output = R>> Future for WithPermit<Fut, R> {
    type Output = R;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<R> {
        let mut this = self.project();
        if let Some(acquire) = this.acquire {
            *this.permit = Some(ready!(Pin::new(acquire).poll(cx)));
            *this.acquire = None;
        }
        if this.result.is_none() {
            *this.result = Some(ready!(this.body.as_mut().poll_in_scope(cx, Future::poll)));
        }
        ready!(this.body.poll_stop(cx));
        *this.permit = None;
        this.result.take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl<Fut, R> fmt::Debug for WithPermit<Fut, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WithPermit").field("permit", &self.permit).finish_non_exhaustive()
    }
}
