//! Async cleanup on top of synchronous drop: a destructor registers a future, and the owner of the dropping code awaits
//! it. This works through any depth of user async code.

mod graph;
mod pending;
mod queue;
mod scope;

pub(crate) use queue::forward_cleanups;
pub use queue::{CleanupQueue, drop_with_concurrent_cleanup};
pub use scope::{CleanupScope, NestedCleanupScope};

use crate::context::JobContext;
use std::pin::Pin;
use std::sync::Arc;

pub(crate) type CleanupFuture = Pin<Box<dyn Future<Output = ()> + Send>>;

/// A future that a destructor has registered.
pub(crate) struct PendingCleanup {
    pub(crate) future: CleanupFuture,
    /// It does not wait for the cleanup futures before it.
    pub(crate) is_concurrent: bool,
    pub(crate) fallback_spawner: FallbackSpawner,
}

/// Where a cleanup future runs if no owner takes it.
#[derive(Clone)]
pub(crate) struct FallbackSpawner {
    pub(crate) context: JobContext,
    /// Starts a job for it. A function pointer, because the job module depends on this one.
    pub(crate) spawn_cleanup_job: fn(JobContext, CleanupQueue, DetachReason) -> Arc<dyn CleanupJob>,
}

/// Why cleanup runs in a job of its own.
#[derive(Clone, Copy)]
pub(crate) enum DetachReason {
    NoOwner,
    BlockedOwner,
}

pub(crate) trait CleanupJob: Send + Sync {
    fn is_completed(&self) -> bool;

    fn join(&self) -> CleanupFuture;
}
