//! `with_timestamp`.

use crate::internal::sync_transform::ItemTransform;
use flow_core::time::{ClockRef, Instant};

/// The clock, which is looked up at the first value, in the collecting task.
#[derive(Clone, Debug)]
pub struct Timestamps(pub(super) Option<ClockRef>);

impl<T> ItemTransform<T> for Timestamps {
    type Out = (Instant, T);

    fn transform_item(&mut self, value: T) -> Option<(Instant, T)> {
        Some((self.0.get_or_insert_with(ClockRef::current).now(), value))
    }
}
