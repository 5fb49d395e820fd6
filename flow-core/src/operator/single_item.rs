//! A collector that pulls one item from a flow.

use crate::Collector;
use std::task::{Context, Poll};

/// Accepts one item, and is not ready while it stores that. An operator polls an input with it to pull items one by
/// one.
#[derive(Debug)]
pub struct SingleItemCollector<'a, T> {
    item: &'a mut Option<T>,
    has_demand: bool,
    is_closed: bool,
}

impl<'a, T> SingleItemCollector<'a, T> {
    /// Stores the next item in `item`. It is ready exactly while that is `None`.
    pub fn new(item: &'a mut Option<T>) -> Self {
        Self { item, has_demand: true, is_closed: false }
    }

    /// Without demand it is not ready even while it is empty, so the input does only work of its own.
    #[inline]
    #[must_use]
    pub fn with_demand(self, has_demand: bool) -> Self {
        Self { has_demand, ..self }
    }

    /// Sets what [`Collector::is_closed`] returns.
    #[inline]
    #[must_use]
    pub fn with_closed(self, is_closed: bool) -> Self {
        Self { is_closed, ..self }
    }
}

impl<T> Collector<T> for SingleItemCollector<'_, T> {
    #[inline]
    fn emit(&mut self, _: &mut Context<'_>, value: T) -> Poll<()> {
        debug_assert!(self.item.is_none(), "a flow emitted while its collector was not ready");
        *self.item = Some(value);
        Poll::Pending
    }

    #[inline]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
        if self.has_demand && self.item.is_none() { Poll::Ready(()) } else { Poll::Pending }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }
}
