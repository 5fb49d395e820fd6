//! Typed values that the graph's lock guards although they are stored outside the graph.
//!
//! With a lock for each, an evaluation would take three locks or more, and not one.
#![allow(unsafe_code)]

use super::{Epoch, Graph, get_epoch};
use flow_core::impl_opaque_debug;
use flow_core::internal::primitives::atomic::AtomicU64;
use flow_core::internal::primitives::atomic::Ordering::{Acquire, Relaxed, Release};
use flow_core::internal::primitives::{SpinLock, UnsafeCell};
use std::hint::cold_path;

const UNPUBLISHED: Epoch = Epoch::MAX;

/// There is one `Graph`, so a borrow of it stands for a borrow of every cell.
pub struct GraphCell<T>(UnsafeCell<T>);

impl_opaque_debug!(GraphCell<T>);

// SAFETY: it gives out references as a read-write lock does.
unsafe impl<T: Send + Sync> Sync for GraphCell<T> {}

impl<T> GraphCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    #[inline(always)]
    pub(crate) fn get<'a>(&'a self, _graph: &'a Graph) -> &'a T {
        // SAFETY: a mutable reference would borrow the graph mutably.
        self.0.with(|value| unsafe { &*value })
    }

    #[inline(always)]
    pub(crate) fn get_mut<'a>(&'a self, _graph: &'a mut Graph) -> &'a mut T {
        // SAFETY: every other reference borrows the graph, except those that `ResultCell::get_mut` waits for.
        self.0.with_mut(|value| unsafe { &mut *value })
    }
}

/// The value of a derived state. Once it is *published* it can also be read under the cell's own lock, so that threads
/// which only read do not contend for the graph's.
#[repr(C)]
pub(crate) struct ResultCell<T> {
    value: GraphCell<T>,
    /// The epoch at which `value` was published. It is written under the graph's lock.
    published_at: AtomicU64,
    lock: SpinLock<()>,
}

impl<T> ResultCell<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { value: GraphCell::new(value), published_at: AtomicU64::new(UNPUBLISHED), lock: SpinLock::new(()) }
    }

    #[inline(always)]
    pub(crate) fn get<'a>(&'a self, graph: &'a Graph) -> &'a T {
        self.value.get(graph)
    }

    /// Withdraws the value if it is published. Calls of `read_published` then find it unpublished until this borrow of the
    /// graph has ended.
    #[inline(always)]
    pub(crate) fn get_mut<'a>(&'a self, graph: &'a mut Graph) -> &'a mut T {
        if self.published_at.load(Relaxed) != UNPUBLISHED {
            cold_path();
            let _no_reader = self.lock.lock();
            self.published_at.store(UNPUBLISHED, Relaxed);
        }
        self.value.get_mut(graph)
    }

    /// The caller has checked that the value is valid at `epoch`.
    #[inline]
    pub(crate) fn publish(&self, _graph: &Graph, epoch: Epoch) {
        self.published_at.store(epoch, Release);
    }

    /// Calls `read` if the value was published at the current epoch.
    #[inline]
    pub(crate) fn read_published<R>(&self, read: impl FnOnce(&T) -> R) -> Option<R> {
        let is_current = || self.published_at.load(Acquire) == get_epoch();
        let _no_writer = is_current().then(|| self.lock.lock())?;
        // SAFETY: `publish` excludes a mutable reference, and `get_mut` takes this lock before it creates the next.
        is_current().then(|| self.value.0.with(|value| read(unsafe { &*value })))
    }
}
