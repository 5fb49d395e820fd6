//! `window` and `window_until`: route consecutive values to one subflow.

use crate::operators::group::split::{Route, Routed};
use flow_core::impl_opaque_debug;

impl_opaque_debug!(Windows<B>);

/// Where windows end.
pub trait WindowEnd<T> {
    fn is_last(&mut self, value: &T) -> bool;
}

impl<T, F: FnMut(&T) -> bool> WindowEnd<T> for F {
    fn is_last(&mut self, value: &T) -> bool {
        self(value)
    }
}

#[derive(Clone, Debug)]
pub struct WindowSize {
    pub(super) size: usize,
    pub(super) item_count: usize,
}

impl<T> WindowEnd<T> for WindowSize {
    #[inline]
    fn is_last(&mut self, _: &T) -> bool {
        self.item_count = if self.item_count + 1 == self.size { 0 } else { self.item_count + 1 };
        self.item_count == 0
    }
}

#[derive(Clone)]
pub struct Windows<B> {
    pub(super) queue_index: Option<usize>,
    pub(super) boundary: B,
}

impl<T, B: WindowEnd<T>> Route<T> for Windows<B> {
    type Value = T;
    type Key = ();
    type Out<S> = S;

    #[inline]
    fn route(&mut self, value: T, spare_index: usize) -> Option<Routed<(), T>> {
        let (queue_index, is_last) = (self.queue_index.unwrap_or(spare_index), self.boundary.is_last(&value));
        let new_key = self.queue_index.is_none().then_some(());
        self.queue_index = (!is_last).then_some(queue_index);
        Some(Routed { queue_index, new_key, value: Some(value), is_last })
    }

    fn create_item<S>((): (), subflow: S) -> S {
        subflow
    }
}
