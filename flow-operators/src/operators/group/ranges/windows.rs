//! Ranges as subflows.

use super::{Layout, RangeEvent, RangeId};
use crate::operators::group::split::{Route, Routed, Split};
use flow_core::impl_opaque_debug;
use std::collections::VecDeque;

pub(crate) type RangeWindows<Events, T, E> = Split<Events, OpenWindows<T>, (), T, E>;

pub(crate) fn split_windows<Events, T, E>(events: Events, layout: Layout<T>) -> RangeWindows<Events, T, E> {
    Split::new(events, OpenWindows::new(layout))
}

pub struct OpenWindows<T> {
    layout: Layout<T>,
    /// Each with the index of its queue, oldest first.
    windows: VecDeque<(RangeId, usize)>,
    /// The part of the last event that has yet to be routed.
    event: RangeEvent<T>,
    /// How many windows have got its value.
    delivery_count: usize,
}

impl<T> OpenWindows<T> {
    fn new(layout: Layout<T>) -> Self {
        let event = RangeEvent::create_mark(layout.starts_open.then_some(0), None);
        Self { layout, windows: VecDeque::new(), event, delivery_count: 0 }
    }
}

impl<T> Clone for OpenWindows<T> {
    fn clone(&self) -> Self {
        Self::new(self.layout.clone())
    }
}

impl<T> Route<RangeEvent<T>> for OpenWindows<T> {
    type Value = T;
    type Key = ();
    type Out<S> = S;

    #[inline]
    fn route(&mut self, event: RangeEvent<T>, spare_index: usize) -> Option<Routed<(), T>> {
        (self.event, self.delivery_count) = (event, 0);
        self.route_remainder(spare_index)
    }

    #[inline]
    fn route_remainder(&mut self, spare_index: usize) -> Option<Routed<(), T>> {
        let Self { layout, windows, event, delivery_count } = self;
        // At a boundary, the old window completes before the new one is emitted.
        if let Some(id) = event.closed.take_if(|_| event.value.is_none()) {
            let (_, queue_index) = windows.remove(windows.binary_search_by_key(&id, |(id, _)| *id).ok()?)?;
            return Some(Routed { queue_index, new_key: None, value: None, is_last: true });
        }
        if let Some(id) = event.opened.take() {
            windows.push_back((id, spare_index));
            return Some(Routed { queue_index: spare_index, new_key: Some(()), value: None, is_last: false });
        }
        event.value.as_ref()?;
        *delivery_count += 1;
        let is_last_delivery = *delivery_count >= windows.len();
        let value = if is_last_delivery { event.value.take() } else { event.value.as_ref().map(layout.clone_value) };
        let &(_, queue_index) = windows.get(*delivery_count - 1)?;
        Some(Routed { queue_index, new_key: None, value, is_last: false })
    }

    fn take_open_queue(&mut self) -> Option<usize> {
        self.windows.pop_front().map(|(_, queue_index)| queue_index)
    }

    fn create_item<S>((): (), subflow: S) -> S {
        subflow
    }
}

impl_opaque_debug!(OpenWindows<T>);
