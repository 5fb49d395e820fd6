//! The FIFO queue in which tasks wait for a channel or a semaphore.

use super::panic::catch_panic;
use super::wake::wake;
use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::task::Waker;

/// Identifies one wait. IDs increase in order of arrival.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WaiterId(NonZeroU64);

impl WaiterId {
    #[inline]
    pub(crate) fn number(self) -> u64 {
        self.0.get()
    }
}

/// A waiting task and its payload.
#[derive(Debug)]
pub struct Waiter<P> {
    pub waker: Waker,
    pub payload: P,
}

/// Waiters in order of arrival. One that is served is removed, which is how its owner detects that.
#[derive(Debug)]
pub struct WaitQueue<P> {
    /// Sorted by ID. A cancelled waiter leaves a gap, but never at the front.
    entries: VecDeque<(WaiterId, Option<Waiter<P>>)>,
    gap_count: usize,
    next: NonZeroU64,
}

impl<P> Default for WaitQueue<P> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), gap_count: 0, next: NonZeroU64::MIN }
    }
}

impl<P> WaitQueue<P> {
    /// Whether no task waits.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// How many tasks wait.
    pub fn len(&self) -> usize {
        self.entries.len() - self.gap_count
    }

    /// Appends a waiter.
    #[inline]
    pub fn push(&mut self, waker: &Waker, payload: P) -> WaiterId {
        let waiter_id = WaiterId(self.next);
        self.next = self.next.saturating_add(1);
        self.entries.push_back((waiter_id, Some(Waiter { waker: waker.clone(), payload })));
        waiter_id
    }

    /// The payload of the first waiter.
    pub fn front(&self) -> Option<&P> {
        self.entries.front()?.1.as_ref().map(|waiter| &waiter.payload)
    }

    /// The payload of the first waiter, to modify.
    pub fn front_mut(&mut self) -> Option<&mut P> {
        self.entries.front_mut()?.1.as_mut().map(|waiter| &mut waiter.payload)
    }

    /// Removes the first waiter, to serve it.
    #[inline]
    pub fn pop(&mut self) -> Option<(WaiterId, Waiter<P>)> {
        let (waiter_id, waiter) = self.entries.pop_front()?;
        if self.gap_count > 0 {
            self.remove_gaps();
        }
        Some((waiter_id, waiter?))
    }

    /// Whether the waiter is still queued. If so, it will be woken through `waker`.
    #[inline]
    pub fn refresh(&mut self, waiter_id: WaiterId, waker: &Waker, stale_wakers: &mut impl WakerSink) -> bool {
        let Some(waiter) = self.find_entry(waiter_id).and_then(Option::as_mut) else { return false };
        if !waiter.waker.will_wake(waker) {
            stale_wakers.discard_waker(std::mem::replace(&mut waiter.waker, waker.clone()));
        }
        true
    }

    /// Removes the waiter from the queue, unless it has been served.
    pub fn remove(&mut self, waiter_id: WaiterId, stale_wakers: &mut impl WakerSink) -> Option<P> {
        let waiter = self.find_entry(waiter_id)?.take()?;
        self.gap_count += 1;
        self.remove_gaps();
        stale_wakers.discard_waker(waiter.waker);
        Some(waiter.payload)
    }

    /// Wakes every waiter and leaves it in the queue.
    pub(crate) fn wake_all(&self, wake_list: &mut WakeList) {
        self.entries
            .iter()
            .filter_map(|entry| entry.1.as_ref())
            .for_each(|waiter| wake_list.push(waiter.waker.clone()));
    }

    #[inline]
    fn find_entry(&mut self, waiter_id: WaiterId) -> Option<&mut Option<Waiter<P>>> {
        if waiter_id < self.entries.front()?.0 {
            return None;
        }
        let index = self.entries.binary_search_by_key(&waiter_id, |entry| entry.0).ok()?;
        Some(&mut self.entries[index].1)
    }

    /// Compacts the queue only once it is half gaps, so that removal takes amortized constant time.
    fn remove_gaps(&mut self) {
        while self.entries.pop_front_if(|entry| entry.1.is_none()).is_some() {
            self.gap_count -= 1;
        }
        if self.gap_count > self.entries.len() / 2 {
            self.entries.retain(|entry| entry.1.is_some());
            self.gap_count = 0;
        }
    }
}

impl WaitQueue<()> {
    pub(crate) fn wake_and_remove_all(&mut self, wake_list: &mut WakeList) {
        while let Some((_, waiter)) = self.pop() {
            wake_list.push(waiter.waker);
        }
    }
}

/// Keeps a waker that a [`WaitQueue`] no longer needs, to drop it after unlocking. One call discards one at most.
pub trait WakerSink {
    fn discard_waker(&mut self, waker: Waker);
}

impl WakerSink for Option<Waker> {
    fn discard_waker(&mut self, waker: Waker) {
        *self = Some(waker);
    }
}

impl WakerSink for WakeList {
    fn discard_waker(&mut self, waker: Waker) {
        self.overflow.get_or_insert_default().stale = Some(waker);
    }
}

/// Wakers collected under a lock, to be woken or dropped once it is released.
#[derive(Default)]
pub(crate) struct WakeList {
    first: Option<Waker>,
    /// Most calls wake one task at most, and pay for this with one pointer.
    overflow: Option<Box<WakeListOverflow>>,
}

#[derive(Default)]
struct WakeListOverflow {
    more: Vec<Waker>,
    stale: Option<Waker>,
}

impl WakeList {
    #[inline]
    pub(crate) fn push(&mut self, waker: Waker) {
        match self.first {
            None => self.first = Some(waker),
            Some(_) => self.overflow.get_or_insert_default().more.push(waker),
        }
    }

    /// Runs `locked`, which takes and releases a lock, and then wakes what it has collected.
    #[inline(always)]
    pub(crate) fn after<R>(locked: impl FnOnce(&mut Self) -> R) -> R {
        let mut wake_list = Self::default();
        let result = locked(&mut wake_list);
        if let Some(first) = wake_list.first {
            Self::wake(first, wake_list.overflow);
        } else if let Some(overflow) = wake_list.overflow {
            catch_panic(|| drop(overflow));
        }
        result
    }

    /// A waker's panic must cost neither the other waiters their wake-up, nor the caller the value that it has taken.
    fn wake(first: Waker, overflow: Option<Box<WakeListOverflow>>) {
        wake(Some(first));
        if let Some(WakeListOverflow { more, stale }) = overflow.map(|overflow| *overflow) {
            more.into_iter().map(Some).for_each(wake);
            catch_panic(|| drop(stale));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cancelled_waiters_behind_a_waiting_one_use_no_capacity() {
        let (mut queue, waker) = (WaitQueue::default(), Waker::noop());
        queue.push(waker, 0);
        let mut previous = queue.push(waker, 1);
        for payload in 2..1000 {
            let next = queue.push(waker, payload);
            assert_eq!(queue.remove(previous, &mut WakeList::default()), Some(payload - 1));
            previous = next;
        }
        assert!(queue.entries.len() <= 4);
        let served: Vec<_> = std::iter::from_fn(|| queue.pop()).map(|(_, waiter)| waiter.payload).collect();
        assert_eq!(served, [0, 999]);
    }

    #[test]
    fn the_length_counts_only_those_who_still_wait() {
        let mut queue = WaitQueue::default();
        let waiter_ids = Vec::from_iter((0..40).map(|_| queue.push(Waker::noop(), ())));
        for (removed_index, expected_length) in [(2, 39), (1, 38), (0, 37), (6, 36), (3, 35)] {
            queue.remove(waiter_ids[removed_index], &mut WakeList::default());
            assert_eq!(queue.len(), expected_length);
        }
    }
}
