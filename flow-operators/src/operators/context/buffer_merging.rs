//! `buffer_merging`: a bounded queue that merges values on overflow.

use crate::internal::timed_buffer::{BufferPolicy, PolicyContext, UpstreamState};
use flow_core::impl_opaque_debug;
use std::collections::VecDeque;

impl_opaque_debug!(MergingBuffer<T, F>);

pub struct MergingBuffer<T, F> {
    pub(super) values: VecDeque<T>,
    pub(super) capacity: usize,
    pub(super) merge: F,
}

impl<T, F: Clone> Clone for MergingBuffer<T, F> {
    fn clone(&self) -> Self {
        MergingBuffer { values: VecDeque::new(), capacity: self.capacity, merge: self.merge.clone() }
    }
}

impl<T, F: FnMut(T, T) -> T> BufferPolicy<T> for MergingBuffer<T, F> {
    type Out = T;

    #[inline]
    fn push_item(&mut self, value: T, context: &mut PolicyContext) {
        let is_full = self.values.len() + usize::from(context.is_downstream_pending) > self.capacity;
        let value = match self.values.pop_back_if(|_| is_full) {
            Some(newest) => (self.merge)(newest, value),
            None => value,
        };
        self.values.push_back(value);
    }

    fn has_ready_item(&self, context: &mut PolicyContext) -> bool {
        context.upstream_state != UpstreamState::Emitting && !self.values.is_empty()
    }

    fn pop_item(&mut self, _: &mut PolicyContext) -> Option<T> {
        self.values.pop_front()
    }
}
