//! The lock of a hot flow, and how its subscribers are woken.

use super::subscriber_slots::{SubscriberSlots, WakeList, WakerId};
use flow_core::internal::primitives::atomic::AtomicU64;
use flow_core::internal::primitives::atomic::Ordering::Relaxed;
use flow_core::internal::primitives::{SpinGuard, SpinLock};
use flow_core::internal::{for_each_catching_panics, wake_direct};
use std::task::Waker;

/// What a hot flow keeps under its lock.
pub(crate) trait HasSubscribers {
    type Record;

    /// `None` if they have not been allocated.
    fn subscribers_mut(&mut self) -> Option<&mut SubscriberSlots<Self::Record>>;
}

pub(crate) struct SubscriberLock<S> {
    /// Changes under the lock, before any subscriber is woken. A reader that misses a change is about to be woken, so
    /// it needs no ordering.
    revision: AtomicU64,
    state: SpinLock<S>,
}

/// Lets a subscriber see without the lock that it still waits, which matters since a task polls all its inputs when
/// one of them wakes it. The default is that of a subscriber that does not wait.
#[derive(Default, PartialEq)]
pub(crate) struct WaitRecord {
    revision: u64,
    waker_id: WakerId,
}

impl<S: HasSubscribers> SubscriberLock<S> {
    pub(crate) fn new(state: S) -> Self {
        Self { revision: AtomicU64::new(0), state: SpinLock::new(state) }
    }

    #[inline(always)]
    pub(crate) fn lock(&self) -> SpinGuard<'_, S> {
        self.state.lock()
    }

    /// The record for a subscriber to which [`SubscriberSlots::wait`] has just returned `waker_id`, under the same lock.
    #[inline]
    pub(crate) fn create_record(&self, waker_id: WakerId) -> WaitRecord {
        WaitRecord { revision: self.revision.load(Relaxed), waker_id }
    }

    /// Whether nothing has changed since `record`, and the next change will wake `waker`.
    #[inline]
    pub(crate) fn is_waiting(&self, record: &WaitRecord, waker: &Waker) -> bool {
        *record == self.create_record(WakerId::new(waker))
    }

    /// Whether the state has changed since `record`. This must not compare wakers, since a clone need not equal its
    /// original.
    #[inline]
    pub(crate) fn has_changed(&self, record: &WaitRecord) -> bool {
        record.revision != self.revision.load(Relaxed)
    }

    /// Makes the next poll of each subscriber read the state.
    #[inline]
    pub(crate) fn invalidate_records(&self, _locked: &mut S) {
        self.revision.store(self.revision.load(Relaxed) + 1, Relaxed);
    }

    /// Takes the waiting subscribers, if there are any.
    #[inline]
    pub(crate) fn take_waiting(&self, state: &mut S) -> Option<WakeList> {
        state.subscribers_mut()?.take_waiting().inspect(|_| self.invalidate_records(state))
    }

    /// Unlocks, and then wakes the waiting subscribers.
    #[inline(always)]
    pub(crate) fn unlock_and_wake(&self, mut guard: SpinGuard<'_, S>) {
        let waiting = self.take_waiting(&mut guard);
        drop(guard);
        if let Some(waiting) = waiting {
            self.wake(waiting);
        }
    }

    /// Call this with the lock released.
    #[inline]
    pub(crate) fn wake(&self, waiting: WakeList) {
        match waiting {
            WakeList::One(waker) => wake_one(waker),
            WakeList::Many(waiting) => self.wake_many(waiting),
        }
    }

    #[inline(never)]
    fn wake_many(&self, mut waiting: Vec<(usize, Waker)>) {
        for_each_catching_panics(waiting.drain(..), |(_, waker)| wake_direct(waker));
        self.lock().subscribers_mut().expect("a subscriber has waited").spare = waiting;
    }
}

fn wake_one(waker: Waker) {
    for_each_catching_panics([waker], wake_direct);
}
