//! The locked state that the handles of a channel share.

#[cfg(not(flowline_loom))]
use super::lock::Lock;
use super::state::State;
use crate::QueueSettings;
#[cfg(flowline_loom)]
use crate::util::primitives::Mutex as Lock;
use crate::util::primitives::SpinGuard;
use crate::util::primitives::atomic::{AtomicU64, Ordering};
use crate::util::wait_queue::{WaiterId, WakeList};

pub(super) struct Shared<T> {
    state: Lock<State<T>>,
    /// Written under the lock, and read without it.
    last_served_sender: AtomicU64,
}

impl<T> Shared<T> {
    pub(super) fn new(settings: QueueSettings) -> Self {
        Self { state: Lock::new(State::new(settings)), last_served_sender: AtomicU64::new(0) }
    }

    #[inline]
    pub(super) fn read<R>(&self, read: impl FnOnce(&State<T>) -> R) -> R {
        read(&self.state.lock())
    }

    /// Applies `change` under the lock, and wakes the affected tasks after unlocking.
    #[inline]
    pub(super) fn update<R>(&self, change: impl FnOnce(&mut State<T>, &mut WakeList) -> R) -> R {
        self.update_locked(self.lock(), change)
    }

    /// For a change that concerns no waiter. Any other continues with [`update_locked`](Self::update_locked).
    #[inline(always)]
    pub(super) fn lock(&self) -> SpinGuard<'_, State<T>> {
        self.state.lock()
    }

    #[inline]
    pub(super) fn update_locked<R>(
        &self,
        state: SpinGuard<'_, State<T>>,
        change: impl FnOnce(&mut State<T>, &mut WakeList) -> R,
    ) -> R {
        WakeList::after(|wake_list| {
            let mut state = state;
            let result = change(&mut state, wake_list);
            self.last_served_sender.store(state.last_served_sender(), Ordering::Release);
            state.report_level();
            result
        })
    }

    /// Lets a woken sender complete without acquiring the lock.
    #[inline]
    pub(super) fn has_served_sender(&self, waiter_id: WaiterId) -> bool {
        waiter_id.number() <= self.last_served_sender.load(Ordering::Acquire)
    }
}
