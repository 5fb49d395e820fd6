//! Ranges as vectors, and as their last values.

use super::{Layout, RangeEvent, RangeId};
use crate::internal::sync_transform::{Flush, FlushOnComplete, ItemTransform};
use flow_core::impl_opaque_debug;
use std::collections::VecDeque;

pub(crate) type RangeChunks<Events, T> = FlushOnComplete<Events, OpenChunks<T>>;

pub(crate) fn collect_chunks<Events, T>(events: Events, layout: Layout<T>) -> RangeChunks<Events, T> {
    FlushOnComplete::new(events, OpenChunks::new(layout))
}

pub struct OpenChunks<T> {
    layout: Layout<T>,
    /// Oldest first.
    chunks: VecDeque<(RangeId, Vec<T>)>,
}

impl<T> OpenChunks<T> {
    fn new(layout: Layout<T>) -> Self {
        Self { chunks: VecDeque::from_iter(layout.starts_open.then(|| (0, Vec::new()))), layout }
    }
}

impl<T> Clone for OpenChunks<T> {
    fn clone(&self) -> Self {
        Self::new(self.layout.clone())
    }
}

impl<T> ItemTransform<RangeEvent<T>> for OpenChunks<T> {
    type Out = Vec<T>;

    #[inline]
    fn transform_item(&mut self, RangeEvent { opened, value, closed }: RangeEvent<T>) -> Option<Vec<T>> {
        if let Some(id) = opened {
            self.chunks.push_back((id, Vec::new()));
        }
        let mut chunks = self.chunks.iter_mut().map(|(_, chunk)| chunk);
        if let Some(value) = value
            && let Some(newest) = chunks.next_back()
        {
            chunks.for_each(|chunk| chunk.push((self.layout.clone_value)(&value)));
            newest.push(value);
        }
        let index = self.chunks.binary_search_by_key(&closed?, |(id, _)| *id).ok()?;
        self.chunks.remove(index).map(|(_, chunk)| chunk)
    }
}

impl<T> Flush<RangeEvent<T>> for OpenChunks<T> {
    fn flush(&mut self) -> Option<Vec<T>> {
        self.chunks.pop_front().map(|(_, chunk)| chunk)
    }
}

/// Emits the last value of each of adjacent ranges that has one.
pub struct LastValue<T>(pub(crate) Option<T>);

impl<T> Clone for LastValue<T> {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl<T> ItemTransform<RangeEvent<T>> for LastValue<T> {
    type Out = T;

    #[inline]
    fn transform_item(&mut self, RangeEvent { value, closed, .. }: RangeEvent<T>) -> Option<T> {
        std::mem::replace(&mut self.0, value).filter(|_| closed.is_some())
    }
}

impl_opaque_debug!(OpenChunks<T>, LastValue<T>);
