//! The list of a job's children.

use super::node::{COMPLETE, Header, NodeRef};
use std::mem;
use std::sync::atomic::Ordering::Relaxed;

/// Jobs, oldest first. Each stores its index, so it can be removed in constant time. Completed jobs may also be removed
/// in bulk.
#[derive(Default)]
pub(super) struct ChildList(Vec<Option<NodeRef>>);

impl ChildList {
    /// How many indices are in use, by jobs or by the gaps between them.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.0.len() == self.0.capacity()
    }

    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = &NodeRef> {
        self.0.iter().flatten()
    }

    /// `header` is that of `job`, and avoids a dynamic call.
    #[inline]
    pub(super) fn push(&mut self, header: &Header, job: NodeRef) {
        header.child_index.store(self.0.len() as u32, Relaxed);
        self.0.push(Some(job));
    }

    /// Removes `job`, to be dropped after unlocking, unless `remove_completed` has already removed it.
    pub(super) fn remove(&mut self, job: &Header) -> Option<NodeRef> {
        let child_index = self.0.get_mut(job.child_index.load(Relaxed) as usize)?;
        let removed = child_index.take_if(|other| std::ptr::eq(other.header(), job));
        while self.0.pop_if(|last| last.is_none()).is_some() {}
        removed
    }

    /// Removes the completed jobs, to be dropped after unlocking, and reserves space for `capacity` jobs.
    #[cold]
    pub(super) fn remove_completed(&mut self, capacity: usize) -> Self {
        let mut ended = mem::replace(self, Self(Vec::with_capacity(capacity)));
        for live_count in
            ended.0.iter_mut().filter_map(|child_index| child_index.take_if(|job| !job.header().has(COMPLETE)))
        {
            live_count.header().child_index.store(self.0.len() as u32, Relaxed);
            self.0.push(Some(live_count));
        }
        ended
    }
}
