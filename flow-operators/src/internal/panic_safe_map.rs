//! The keys that an operator has seen.

use std::collections::HashMap;
use std::mem;

/// A map that drops all its keys even if dropping one panics, where a `HashMap` would leak the rest. A clone is empty.
pub(crate) struct PanicSafeMap<K, V = ()>(pub(crate) HashMap<K, V>);

impl<K, V> Default for PanicSafeMap<K, V> {
    fn default() -> Self {
        PanicSafeMap(HashMap::new())
    }
}

impl<K, V> Clone for PanicSafeMap<K, V> {
    fn clone(&self) -> Self {
        PanicSafeMap::default()
    }
}

impl<K, V> Drop for PanicSafeMap<K, V> {
    fn drop(&mut self) {
        if mem::needs_drop::<K>() {
            drop(Vec::from_iter(self.0.drain()));
        }
    }
}
