//! `group_by`: routes each value to the subflow of its key.

use crate::internal::panic_safe_map::PanicSafeMap;
use crate::operators::group::split::{Route, Routed};
use flow_core::impl_opaque_debug;
use std::hash::Hash;

impl_opaque_debug!(ByKey<K, T, F>);

pub struct ByKey<K, T, F> {
    queue_indices: PanicSafeMap<K, usize>,
    /// The key of each open queue, by its index.
    keys: Vec<Option<K>>,
    /// A value whose group has ended while it was being routed.
    returned: Option<T>,
    get_key: F,
}

impl<K, T, F> ByKey<K, T, F> {
    pub(super) fn new(get_key: F) -> Self {
        Self { queue_indices: PanicSafeMap::default(), keys: Vec::new(), returned: None, get_key }
    }
}

impl<K, T, F: Clone> Clone for ByKey<K, T, F> {
    fn clone(&self) -> Self {
        Self::new(self.get_key.clone())
    }
}

impl<T, K: Clone + Eq + Hash, F: FnMut(&T) -> K> Route<T> for ByKey<K, T, F> {
    type Value = T;
    type Key = K;
    type Out<S> = (K, S);

    const REOPENS: bool = true;

    #[inline]
    fn route(&mut self, value: T, spare_index: usize) -> Option<Routed<K, T>> {
        let mut new_key = None;
        let queue_index = *self.queue_indices.0.entry((self.get_key)(&value)).or_insert_with_key(|key| {
            self.keys.resize_with(self.keys.len().max(spare_index + 1), || None);
            (self.keys[spare_index], new_key) = (Some(key.clone()), Some(key.clone()));
            spare_index
        });
        Some(Routed { queue_index, new_key, value: Some(value), is_last: false })
    }

    #[inline]
    fn route_remainder(&mut self, spare_index: usize) -> Option<Routed<K, T>> {
        self.returned.take().and_then(|value| self.route(value, spare_index))
    }

    fn forget_queue(&mut self, queue_index: usize) {
        self.keys[queue_index].take().and_then(|key| self.queue_indices.0.remove(&key));
    }

    fn return_value(&mut self, value: T) {
        self.returned = Some(value);
    }

    fn create_item<S>(key: K, subflow: S) -> (K, S) {
        (key, subflow)
    }
}
