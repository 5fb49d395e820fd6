//! How a named queue reports.

use super::{ObserverRegistry, is_observer_enabled};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// A named queue after a change.
#[derive(Debug, Clone, Copy)]
pub struct QueueEvent {
    /// Several queues may share it.
    pub name: &'static str,
    /// Distinguishes queues with the same name.
    pub id: usize,
    /// Its capacity after fusion; `usize::MAX` if there is no limit.
    pub capacity: usize,
    /// The number of queued values.
    pub queued_count: usize,
    /// The producers that wait for capacity.
    pub waiting: usize,
    /// The values that its policy has dropped in this change.
    pub dropped: usize,
}

/// A queue's handle for reporting. For an unnamed queue it does nothing.
#[derive(Debug, Default)]
pub struct Gauge(Option<Box<NamedGauge>>);

#[derive(Debug)]
struct NamedGauge(QueueEvent);

impl Gauge {
    /// Reports a new queue with this capacity.
    #[inline]
    pub fn open(name: Option<&'static str>, capacity: usize) -> Self {
        Self(name.map(|name| NamedGauge::open(name, capacity)))
    }

    /// Whether the queue has a name, and so whether its levels need to be computed.
    #[inline]
    pub fn is_named(&self) -> bool {
        self.0.is_some()
    }

    /// Reports the values that wait for a consumer, and the producers that wait for capacity. Values beyond the
    /// capacity, such as those of waiting producers, do not count.
    #[inline]
    pub fn level(&mut self, queued_count: usize, waiting: usize) {
        if let Some(named) = &mut self.0 {
            named.level(queued_count, waiting);
        }
    }

    /// Reports values that the queue's policy has dropped.
    #[inline]
    pub fn dropped(&self, count: usize) {
        if let Some(named) = &self.0 {
            named.report(count);
        }
    }
}

impl NamedGauge {
    #[cold]
    fn open(name: &'static str, capacity: usize) -> Box<Self> {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(0);
        let named = Self(QueueEvent {
            name,
            id: NEXT_ID.fetch_add(1, Relaxed),
            capacity,
            queued_count: 0,
            waiting: 0,
            dropped: 0,
        });
        named.report(0);
        Box::new(named)
    }

    #[cold]
    fn level(&mut self, queued_count: usize, waiting: usize) {
        let level = (queued_count.min(self.0.capacity), waiting);
        if level != (self.0.queued_count, self.0.waiting) {
            (self.0.queued_count, self.0.waiting) = level;
            self.report(0);
        }
    }

    #[cold]
    fn report(&self, dropped: usize) {
        if is_observer_enabled() {
            ObserverRegistry::with(|registry| registry.record_queue_event(&QueueEvent { dropped, ..self.0 }));
        }
    }
}

impl Drop for NamedGauge {
    fn drop(&mut self) {
        self.level(0, 0);
    }
}
