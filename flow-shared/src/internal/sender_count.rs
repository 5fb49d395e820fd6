//! Counts the mutable handles of a hot flow, which ends with the last of them.

use flow_core::internal::primitives::atomic::{AtomicUsize, Ordering};
use std::ops::Deref;
use std::sync::Arc;

/// The shared part of a hot flow.
pub(crate) trait HasSenderCount {
    /// The number of writers, which starts at 0.
    fn sender_count(&self) -> &AtomicUsize;

    /// The last writer has been dropped.
    fn end(&self);
}

pub(crate) struct SenderRef<W: HasSenderCount> {
    target: Arc<W>,
    is_counted: bool,
}

impl<W: HasSenderCount> SenderRef<W> {
    pub(crate) fn new(target: Arc<W>) -> Self {
        target.sender_count().fetch_add(1, Ordering::Relaxed);
        Self { target, is_counted: true }
    }

    /// Stops counting: a mutable handle that is being collected would otherwise wait for itself.
    #[inline]
    pub(crate) fn release_count(&mut self) {
        if std::mem::take(&mut self.is_counted) && self.target.sender_count().fetch_sub(1, Ordering::AcqRel) == 1 {
            self.target.end();
        }
    }

    /// Lets the flow outlive its writers.
    pub(crate) fn keep_open(&self) -> Arc<W> {
        self.target.sender_count().fetch_add(1, Ordering::Relaxed);
        self.target.clone()
    }
}

impl<W: HasSenderCount> Clone for SenderRef<W> {
    fn clone(&self) -> Self {
        Self::new(self.target.clone())
    }
}

impl<W: HasSenderCount> Deref for SenderRef<W> {
    type Target = Arc<W>;

    fn deref(&self) -> &Arc<W> {
        &self.target
    }
}

impl<W: HasSenderCount> Drop for SenderRef<W> {
    fn drop(&mut self) {
        self.release_count();
    }
}
