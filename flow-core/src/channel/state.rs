//! The state of a channel and its transitions. Nothing here wakes a task or drops a value.

use crate::internal::Gauge;
use crate::util::small_vec::SmallVec;
use crate::util::wait_queue::{WaitQueue, WaiterId, WakeList};
use crate::{BufferOverflow, QueueSettings};
use std::collections::VecDeque;
use std::task::{Poll, Waker};

/// ```text
/// set_aside: v0  v1     values: v2  v3     senders: v4  v5
/// promised:  r0  r1
/// ```
///
/// - `reserved_items[i]` is for the woken receiver `notified_receivers[i]`. If that one leaves, those behind it move
///   up, so the values keep their order.
/// - Receivers wait only while nothing is buffered and no sender waits; senders, only while the buffer is full.
pub(super) struct State<T> {
    values: VecDeque<T>,
    reserved_items: VecDeque<T>,
    notified_receivers: VecDeque<WaiterId>,
    capacity: usize,
    overflow: BufferOverflow,
    gauge: Gauge,
    phase: Phase,
    receivers: WaitQueue<()>,
    /// One without a value only waits for capacity.
    senders: WaitQueue<Option<T>>,
    last_served_sender: u64,
    pub(super) close_waiters: WaitQueue<()>,
    pub(super) sender_count: usize,
    pub(super) receiver_count: usize,
    /// Receivers do not see the channel as closed while a producer is still terminating.
    pub(super) producer_count: usize,
    /// An `await_close` has ended.
    pub(super) is_unregistered: bool,
    pub(super) cancel_producer: Option<Box<dyn FnOnce() + Send>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Open,
    /// The senders that were already waiting are still served.
    Closed,
    /// The waiting senders get their values back.
    Refusing,
}

pub(super) enum AcceptResult<T> {
    Accepted,
    Full(T),
    Closed(T),
}

impl<T> State<T> {
    pub(super) fn new(settings: QueueSettings) -> Self {
        Self {
            values: VecDeque::new(),
            reserved_items: VecDeque::new(),
            notified_receivers: VecDeque::new(),
            capacity: settings.slots(),
            overflow: settings.overflow,
            gauge: Gauge::open(settings.name, settings.slots()),
            phase: Phase::Open,
            receivers: WaitQueue::default(),
            senders: WaitQueue::default(),
            last_served_sender: 0,
            close_waiters: WaitQueue::default(),
            sender_count: 1,
            receiver_count: 1,
            producer_count: 0,
            is_unregistered: false,
            cancel_producer: None,
        }
    }

    #[inline]
    pub(super) fn buffered_count(&self) -> usize {
        self.values.len()
    }

    /// Its waiter ID. Senders are served in order.
    pub(super) fn last_served_sender(&self) -> u64 {
        self.last_served_sender
    }

    #[inline]
    pub(super) fn report_level(&mut self) {
        if self.gauge.is_named() {
            let has_waiting_value = self.has_waiting_sender() && self.senders.front().is_some_and(Option::is_some);
            self.gauge.level(self.buffered_count(), if has_waiting_value { self.senders.len() } else { 0 });
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.phase != Phase::Open
    }

    #[inline]
    fn has_waiting_sender(&self) -> bool {
        !self.senders.is_empty() && self.phase != Phase::Refusing
    }

    pub(super) fn is_empty(&self) -> bool {
        self.buffered_count() == 0 && !self.has_waiting_sender()
    }

    /// Nothing is left but the values that are reserved.
    pub(super) fn is_exhausted(&self) -> bool {
        self.is_closed() && self.producer_count == 0 && self.is_empty()
    }

    /// A reserved value may still pass to another receiver, so waiting receivers keep waiting until it has been taken.
    #[inline]
    fn has_ended(&self) -> bool {
        self.is_closed() && self.reserved_items.is_empty() && self.is_exhausted()
    }

    pub(super) fn would_accept(&self) -> bool {
        self.buffered_count() < self.capacity || !self.receivers.is_empty() || self.overflow != BufferOverflow::Suspend
    }

    /// Whether only the buffer has to change when a value enters or leaves it.
    #[inline(always)]
    fn is_uncontended(&self) -> bool {
        self.receivers.is_empty() && self.senders.is_empty() && !self.is_closed() && !self.gauge.is_named()
    }

    /// The common case of [`try_accept`](Self::try_accept). It returns `value` in any other.
    #[inline(always)]
    pub(super) fn try_push_uncontended(&mut self, value: T) -> Result<(), T> {
        if self.buffered_count() < self.capacity && self.is_uncontended() {
            self.values.push_back(value);
            return Ok(());
        }
        Err(value)
    }

    /// The common case of [`take`](Self::take).
    #[inline(always)]
    pub(super) fn try_pop_uncontended(&mut self) -> Option<T> {
        if self.is_uncontended() { self.values.pop_front() } else { None }
    }

    /// Accepts `value` if there is a receiver or a slot for it.
    #[inline]
    pub(super) fn try_accept(&mut self, value: T, wake_list: &mut WakeList) -> AcceptResult<T> {
        if self.is_closed() {
            return AcceptResult::Closed(value);
        }
        if !self.receivers.is_empty() {
            self.reserved_items.push_back(value);
            self.notify_next_receiver(wake_list);
        } else if self.buffered_count() < self.capacity {
            self.values.push_back(value);
        } else {
            return AcceptResult::Full(value);
        }
        AcceptResult::Accepted
    }

    /// Applies the overflow policy to a value that is sent to a full buffer. Returns the dropped values, or `value`
    /// itself if its sender has to wait.
    #[inline]
    pub(super) fn overflow(&mut self, value: T) -> Result<SmallVec<T, 1>, T> {
        let dropped = match self.overflow {
            BufferOverflow::Suspend => return Err(value),
            BufferOverflow::DropLatest => SmallVec::from([value]),
            BufferOverflow::DropOldest => {
                // Values that lost their receivers can have overfilled the buffer.
                let dropped = self.values.drain(..=self.values.len() - self.capacity).collect();
                self.values.push_back(value);
                dropped
            }
        };
        self.gauge.dropped(dropped.len());
        Ok(dropped)
    }

    #[inline]
    pub(super) fn enqueue_sender(&mut self, waker: &Waker, value: Option<T>) -> WaiterId {
        self.senders.push(waker, value)
    }

    /// Ready with nothing once the sender has been served, or with its value if that is refused.
    #[inline]
    pub(super) fn poll_sender(
        &mut self,
        waiter_id: WaiterId,
        waker: &Waker,
        wake_list: &mut WakeList,
    ) -> Poll<Option<T>> {
        if self.phase == Phase::Refusing {
            Poll::Ready(self.withdraw_sender(waiter_id, wake_list))
        } else if self.senders.refresh(waiter_id, waker, wake_list) {
            Poll::Pending
        } else {
            Poll::Ready(None)
        }
    }

    pub(super) fn withdraw_sender(&mut self, waiter_id: WaiterId, wake_list: &mut WakeList) -> Option<T> {
        let value = self.senders.remove(waiter_id, wake_list).flatten();
        self.wake_receivers_if_ended(wake_list);
        value
    }

    /// The oldest value that is not reserved.
    #[inline]
    pub(super) fn take(&mut self, wake_list: &mut WakeList) -> Option<T> {
        if self.has_waiting_sender() && self.buffered_count() <= self.capacity {
            self.admit_sender(wake_list);
        }
        let value = self.values.pop_front();
        self.wake_receivers_if_ended(wake_list);
        value
    }

    /// Ready with `None` once closed and empty. The waiter ID is the receiver's queue position while this is pending.
    #[inline]
    pub(super) fn poll_take(
        &mut self,
        waiter_id: &mut Option<WaiterId>,
        waker: &Waker,
        wake_list: &mut WakeList,
    ) -> Poll<Option<T>> {
        if let Some(waiting) = *waiter_id {
            if self.receivers.refresh(waiting, waker, wake_list) {
                return Poll::Pending;
            }
            *waiter_id = None;
            if let Some(index) = self.take_reservation(waiting) {
                let value =
                    if index == 0 { self.reserved_items.pop_front() } else { self.reserved_items.remove(index) };
                self.wake_receivers_if_ended(wake_list);
                return Poll::Ready(value);
            }
        }
        match self.take(wake_list) {
            None if !self.has_ended() => {
                *waiter_id = Some(self.receivers.push(waker, ()));
                Poll::Pending
            }
            taken => Poll::Ready(taken),
        }
    }

    pub(super) fn withdraw_receiver(&mut self, waiter_id: WaiterId, wake_list: &mut WakeList) {
        if self.receivers.remove(waiter_id, wake_list).is_some() || self.take_reservation(waiter_id).is_none() {
            return;
        }
        if !self.receivers.is_empty() {
            self.notify_next_receiver(wake_list);
        } else if let Some(value) = self.reserved_items.pop_back() {
            self.values.push_front(value);
        }
    }

    /// Whether this call closed it.
    pub(super) fn close(&mut self, wake_list: &mut WakeList) -> bool {
        let was_open = !self.is_closed();
        if was_open {
            self.phase = Phase::Closed;
            self.close_waiters.wake_and_remove_all(wake_list);
            self.wake_receivers_if_ended(wake_list);
        }
        was_open
    }

    /// Closes, and accepts the values of the waiting senders beyond the capacity.
    pub(super) fn close_and_admit(&mut self, wake_list: &mut WakeList) {
        self.close(wake_list);
        while self.has_waiting_sender() {
            self.admit_sender(wake_list);
        }
    }

    /// Closes, and returns their values to the waiting senders.
    pub(super) fn close_and_refuse(&mut self, wake_list: &mut WakeList) {
        self.close(wake_list);
        self.phase = Phase::Refusing;
        self.senders.wake_all(wake_list);
        self.wake_receivers_if_ended(wake_list);
    }

    /// Refuses all senders, and returns the values that will now never be received.
    pub(super) fn cancel(&mut self, wake_list: &mut WakeList) -> [VecDeque<T>; 2] {
        self.notified_receivers.clear();
        let undelivered = [&mut self.reserved_items, &mut self.values].map(std::mem::take);
        self.close_and_refuse(wake_list);
        undelivered
    }

    #[inline]
    pub(super) fn wake_receivers_if_ended(&mut self, wake_list: &mut WakeList) {
        if self.has_ended() {
            self.receivers.wake_and_remove_all(wake_list);
        }
    }

    /// Assigns the last reserved value to the receiver that has waited longest.
    #[inline]
    fn notify_next_receiver(&mut self, wake_list: &mut WakeList) {
        if let Some((waiter_id, receiver)) = self.receivers.pop() {
            self.notified_receivers.push_back(waiter_id);
            wake_list.push(receiver.waker);
        }
    }

    /// Removes a receiver's reservation, and returns the index of its value.
    #[inline]
    fn take_reservation(&mut self, waiter_id: WaiterId) -> Option<usize> {
        if self.notified_receivers.pop_front_if(|first| *first == waiter_id).is_some() {
            return Some(0);
        }
        let index = self.notified_receivers.binary_search(&waiter_id).ok()?;
        self.notified_receivers.remove(index);
        Some(index)
    }

    #[inline]
    fn admit_sender(&mut self, wake_list: &mut WakeList) {
        if let Some((waiter_id, sender)) = self.senders.pop() {
            self.last_served_sender = waiter_id.number();
            if let Some(value) = sender.payload {
                self.values.push_back(value);
            }
            wake_list.push(sender.waker);
        }
    }
}
