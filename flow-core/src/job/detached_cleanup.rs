//! Registration of cleanup, and the job that runs it if no owner is on the stack.

use super::task::{ParentKind, Spawned};
use super::{Job, Start};
use crate::cleanup::{
    CleanupFuture, CleanupJob, CleanupQueue, DetachReason, FallbackSpawner, PendingCleanup, forward_cleanups,
};
use crate::{JobContext, dispatchers};
use std::panic::Location;
use std::sync::Arc;

/// Registers `future` with the owner of the code that is being dropped. It starts after the cleanup registered before
/// it.
pub fn register_cleanup(future: impl Future<Output = ()> + Send + 'static) {
    forward_cleanups([PendingCleanup {
        future: Box::pin(future),
        is_concurrent: false,
        fallback_spawner: fallback_spawner(),
    }]);
}

/// Like [`register_cleanup`], for a future that does not wait for earlier cleanup. Later cleanup still waits for it.
pub fn register_concurrent_cleanup(future: impl Future<Output = ()> + Send + 'static) {
    forward_cleanups([PendingCleanup {
        future: Box::pin(future),
        is_concurrent: true,
        fallback_spawner: fallback_spawner(),
    }]);
}

/// The fallback spawner for cleanup that the calling code registers.
pub(crate) fn fallback_spawner() -> FallbackSpawner {
    FallbackSpawner { context: JobContext::current(), spawn_cleanup_job }
}

/// The context element of cleanup that runs in a job of its own.
struct Detached;

fn spawn_cleanup_job(context: JobContext, cleanups: CleanupQueue, reason: DetachReason) -> Arc<dyn CleanupJob> {
    let dispatcher = match reason {
        DetachReason::NoOwner => dispatchers::default(),
        // Every thread of `default` and every slot of `io` may be blocked in the same way.
        DetachReason::BlockedOwner => dispatchers::io().limited_parallelism(1),
    };
    let context = context.with_element(Detached) + dispatcher;
    Arc::new(Job::new(Spawned::launch(cleanups, (), Start::Default, ParentKind::Root, context, Location::caller())))
}

impl CleanupJob for Job {
    fn is_completed(&self) -> bool {
        self.is_completed()
    }

    fn join(&self) -> CleanupFuture {
        Box::pin(self.join())
    }
}

/// Waits for the cleanup that nothing else awaits. Call it before `main` returns, since the process does not wait.
///
/// That is the cleanup of whatever was dropped outside a job or a flow, such as a [`finally`](crate::finally) guard
/// under `tokio::select!`, and of the jobs of every [`Scope`](crate::Scope) that is cancelled or dropped. It does not
/// wait for the jobs of a live scope. Dropping the future has no effect on the cleanup.
///
/// # Panics
///
/// Inside cleanup, which would wait for itself.
///
/// ```
/// use flowline::prelude::*;
///
/// let (sender, receiver) = std::sync::mpsc::channel();
/// drop(finally(sender, async |sender| sender.send("flushed").unwrap()));
/// run_blocking(flowline::await_detached_cleanup());
/// assert_eq!(receiver.try_recv(), Ok("flushed"));
/// ```
pub async fn await_detached_cleanup() {
    let is_in_cleanup = Job::current().is_none() && JobContext::current().dispatcher().is_some();
    assert!(!is_in_cleanup, "`await_detached_cleanup` would wait for the cleanup that calls it: call it from `main`");
    let is_detached = |root: &Job| root.is_cancelled() || root.context().element::<Detached>().is_some();
    // Cleanup can register more cleanup.
    while let roots @ [_, ..] =
        &Vec::from_iter(Job::roots().into_iter().filter(|root| is_detached(root) && !root.is_completed()))[..]
    {
        for root in roots {
            root.join().await;
        }
    }
}
