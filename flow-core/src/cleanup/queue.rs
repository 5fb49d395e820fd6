//! The queue of futures that an owner awaits, and how a destructor adds to it.

use super::graph::CleanupGraph;
use super::{DetachReason, FallbackSpawner, PendingCleanup, pending};
use crate::poll::CLEANUP_SCOPE;
use crate::util::scoped_tls::LocalRef;
use sync_wrapper::SyncWrapper;

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

/// Set in `CLEANUP_SCOPE` while an owner is on the stack. The other bits are the next index in `pending`, so
/// an owner compares one word to detect that nothing was registered.
const IS_IN_SCOPE: usize = 1;

/// Passes `batch` to the nearest owner, or to the default dispatcher if there is none.
pub(crate) fn forward_cleanups(batch: impl IntoIterator<Item = PendingCleanup>) {
    let mark = CLEANUP_SCOPE.get();
    if mark & IS_IN_SCOPE != 0 {
        pending::push_batch(mark & !IS_IN_SCOPE, batch);
        CLEANUP_SCOPE.set(mark + 2 * IS_IN_SCOPE);
    } else {
        let batch = Vec::from_iter(batch);
        let FallbackSpawner { context, spawn_cleanup_job } = batch[0].fallback_spawner.clone();
        spawn_cleanup_job(context, CleanupQueue::from_batch(batch), DetachReason::NoOwner);
    }
}

/// Runs `drop`. The cleanup that it registers starts immediately, and later cleanup waits for it.
#[inline]
pub fn drop_with_concurrent_cleanup(drop: impl FnOnce()) {
    let mut cleanups = CleanupQueue::default();
    cleanups.capture_cleanups(drop);
    if !cleanups.is_empty() {
        cleanups.register_concurrent_cleanup();
    }
}

/// The cleanup that an owner has yet to await. Dropping it passes the rest on to the next owner.
#[derive(Default)]
pub struct CleanupQueue(Option<Box<SyncWrapper<Backlog>>>);

#[derive(Default)]
struct Backlog {
    started: CleanupGraph,
    /// The batches since the last poll.
    unstarted: Vec<Vec<PendingCleanup>>,
}

impl Backlog {
    /// All that is left, as one batch.
    fn into_batch(self) -> Vec<PendingCleanup> {
        let started = self.started.get_fallback_spawner().map(|fallback_spawner| {
            let started = Self { started: self.started, unstarted: Vec::new() };
            PendingCleanup {
                future: Box::pin(CleanupQueue(Some(Box::new(started.into())))),
                is_concurrent: true,
                fallback_spawner,
            }
        });
        started.into_iter().chain(self.unstarted.into_iter().flatten()).collect()
    }
}

impl CleanupQueue {
    pub(super) fn from_batch(batch: Vec<PendingCleanup>) -> Self {
        Self(Some(Box::new(Backlog { started: CleanupGraph::default(), unstarted: vec![batch] }.into())))
    }

    pub(super) fn take_batch(&mut self) -> Vec<PendingCleanup> {
        self.0.take().map_or_else(Vec::new, |backlog| backlog.into_inner().into_batch())
    }

    /// Runs `code` as its owner. The cleanup that it registers runs in drop order, concurrently with earlier cleanup.
    #[inline(always)]
    pub fn capture_cleanups<R>(&mut self, code: impl FnOnce() -> R) -> R {
        let scope = LocalRef::new(&CLEANUP_SCOPE);
        let before = scope.get();
        scope.set(before | IS_IN_SCOPE);
        let capture = CaptureGuard { owner: self, before };
        let result = code();
        if scope.get() == before | IS_IN_SCOPE {
            scope.set(before);
            mem::forget(capture);
        }
        result
    }

    #[cold]
    fn take_pending(&mut self, before: usize) {
        if CLEANUP_SCOPE.replace(before) != before | IS_IN_SCOPE {
            self.0.get_or_insert_default().get_mut().unstarted.push(pending::take_batch(before & !IS_IN_SCOPE));
        }
    }

    /// Whether there is nothing to await.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Runs the cleanup, which cannot be cancelled. Ready when none is left.
    #[inline]
    pub fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.is_empty() { Poll::Ready(()) } else { self.poll_batches(cx) }
    }

    #[cold]
    fn poll_batches(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Backlog { started, unstarted } = self.0.get_or_insert_default().get_mut();
        unstarted.drain(..).for_each(|batch| started.add_batch(batch, None));
        ready!(Pin::new(started).poll(cx));
        self.0 = None;
        Poll::Ready(())
    }

    #[cold]
    fn register_concurrent_cleanup(mut self) {
        let batch = self.take_batch();
        if let Some(fallback_spawner) = batch.first().map(|cleanup| cleanup.fallback_spawner.clone()) {
            forward_cleanups([PendingCleanup {
                future: Box::pin(Self::from_batch(batch)),
                is_concurrent: true,
                fallback_spawner,
            }]);
        }
    }
}

/// Ends a [`CleanupQueue::capture_cleanups`] whose code has registered cleanup, or has panicked. A closure would be
/// compiled anew for each operator.
struct CaptureGuard<'a> {
    owner: &'a mut CleanupQueue,
    before: usize,
}

impl Drop for CaptureGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        self.owner.take_pending(self.before);
    }
}

impl Future for CleanupQueue {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        CleanupQueue::poll(self.get_mut(), cx)
    }
}

impl Drop for CleanupQueue {
    #[inline]
    fn drop(&mut self) {
        // By value, so that the owner's address does not escape and it can stay in registers.
        #[cold]
        fn forward_backlog(backlog: Box<SyncWrapper<Backlog>>) {
            let batch = CleanupQueue(Some(backlog)).take_batch();
            if !batch.is_empty() {
                forward_cleanups(batch);
            }
        }
        if let Some(backlog) = self.0.take() {
            forward_backlog(backlog);
        }
    }
}

/// A clone runs from the start, and so has nothing to clean up.
impl Clone for CleanupQueue {
    #[inline]
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl fmt::Debug for CleanupQueue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CleanupQueue").field("is_empty", &self.is_empty()).finish()
    }
}
