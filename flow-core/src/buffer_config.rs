//! How large a queue is and what it does when full, with Kotlin's arithmetic for fusing adjacent queues.

/// How many values a queue holds. A `usize` converts to an exact capacity.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Capacity {
    /// 64, or 1 with a dropping policy. In fusion any other capacity overrides it.
    #[doc(alias = "BUFFERED")]
    Default,
    /// This many. 0 is a rendezvous, where a sender waits for a receiver; with a dropping policy it means 1.
    #[doc(alias = "RENDEZVOUS")]
    Exactly(usize),
    /// No limit: senders never wait, and memory grows with the backlog.
    Unlimited,
}

impl From<usize> for Capacity {
    fn from(slots: usize) -> Self {
        Self::Exactly(slots)
    }
}

/// What a full queue does with a new value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[doc(alias = "BackpressureStrategy")]
pub enum BufferOverflow {
    /// The sender waits for capacity.
    #[default]
    Suspend,
    /// The oldest queued value is dropped.
    DropOldest,
    /// The new value is dropped.
    DropLatest,
}

/// The settings of the queue that a flow ends in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct QueueSettings {
    /// `None` until an operator requests a queue.
    pub capacity: Option<Capacity>,
    /// The policy when it is full.
    pub overflow: BufferOverflow,
    /// Its name in metrics and traces.
    pub name: Option<&'static str>,
}

impl QueueSettings {
    /// No queue: a value passes straight through.
    pub const UNSET: Self = Self { capacity: None, overflow: BufferOverflow::Suspend, name: None };
    /// The queue that `merge`, `channel_flow` and the like start with.
    pub const DEFAULT: Self = Self::new(Capacity::Default, BufferOverflow::Suspend);
    /// Capacity 0: a sender waits until downstream takes its value.
    pub const RENDEZVOUS: Self = Self::new(Capacity::Exactly(0), BufferOverflow::Suspend);

    /// The settings of one `buffer`.
    pub const fn new(capacity: Capacity, overflow: BufferOverflow) -> Self {
        Self { capacity: Some(capacity), overflow, name: None }
    }

    /// Fuses the queue of the next operator into this one.
    ///
    /// A dropping policy replaces everything before it. Otherwise the policy stays, and capacities add up. The last
    /// name stays.
    pub fn fuse(&mut self, next: Self) {
        use Capacity::{Default, Exactly, Unlimited};
        self.name = next.name.or(self.name);
        if next.drops() {
            *self = Self { name: self.name, ..next };
            return;
        }
        self.capacity = match (self.capacity, next.capacity) {
            (None, other) | (other, None) => other,
            (Some(Default), other) | (other, Some(Default)) => other,
            (Some(Exactly(a)), Some(Exactly(b))) => Some(a.checked_add(b).map_or(Unlimited, Exactly)),
            _ => Some(Unlimited),
        };
    }

    /// Whether a full queue drops a value instead of making the sender wait.
    pub fn drops(&self) -> bool {
        self.overflow != BufferOverflow::Suspend
    }

    /// The maximum number of queued values. An unset capacity counts as the default.
    #[inline]
    pub fn slots(&self) -> usize {
        match self.capacity.unwrap_or(Capacity::Default) {
            Capacity::Default | Capacity::Exactly(0) if self.drops() => 1,
            Capacity::Default => 64,
            Capacity::Exactly(slots) => slots,
            Capacity::Unlimited => usize::MAX,
        }
    }

    /// The maximum number of unfinished values before senders wait: the capacity plus the one downstream, or 0 with no
    /// queue.
    #[inline]
    pub fn limit(&self) -> usize {
        self.capacity.map_or(0, |_| self.slots().saturating_add(1))
    }
}
