//! The queues of a split, and the rules for when its upstream may produce a value. All of it runs under the lock of the
//! split.
//!
//! Each subflow reads one queue. The flow of subflows reads the queue [`OUTER`], which holds no values.

use crate::operators::group::split::position::Position;
use flow_core::internal::consumer_path::{PathReader, PathSegment, SegmentKind};
use flow_core::internal::{InnerWakerId, SmallVec};
use slab::Slab;
use std::cell::Cell;
use std::collections::VecDeque;
use std::mem;
use std::task::Waker;

pub(crate) const OUTER: usize = 0;

/// A queue that is being read suspends the upstream when it holds this many values.
pub(crate) const CAPACITY: usize = 64;

/// How often other readers yield to a reader that may never be polled again, before they continue without it.
const MAX_HANDOFF_YIELDS: u8 = 2;

/// Wakers to call after unlocking.
pub(crate) type Wakers = SmallVec<Waker, 2>;

pub(crate) struct SubflowQueues<T> {
    /// A queue stays until it is closed and its reader is dropped.
    queues: Slab<SubflowQueue<T>>,
    /// The queue that the next subflow gets.
    pub(crate) spare: usize,
    /// The new queues that the outer flow has yet to emit.
    pub(crate) unemitted: VecDeque<usize>,
    /// The readers that wait for a value: those that are sure to be polled when woken, and those in a stream.
    waiting: [Vec<usize>; 2],
    /// How many readers may still get a value.
    pub(crate) open_count: usize,
    /// The reader that was waiting for the last value and has yet to take it.
    handoff: Option<usize>,
    /// How many values the upstream has produced, which identifies the handoff.
    value_count: u64,
    /// The queue that is full, or whose values the upstream's error must follow.
    blocker: Option<usize>,
    /// Once the upstream has failed, the queues that may become the `blocker`.
    draining: Option<Vec<usize>>,
    /// A `flow_on` lies between the outer flow and a subflow, so only the outer flow may poll the upstream.
    pub(crate) is_confined: bool,
    pub(crate) is_multi_task: bool,
    /// If queues reopen: those whose readers were dropped before their end, until the upstream is next polled.
    abandoned: Option<Vec<usize>>,
    paths: PathReader,
    /// Identifies the split in path segments.
    id: usize,
}

struct SubflowQueue<T> {
    values: VecDeque<T>,
    is_closed: bool,
    status: Status,
    waker: Option<Waker>,
    position: Position,
    is_in_stream: bool,
    /// The last handoff that its reader has yielded to, and how often.
    yields: (u64, u8),
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Unstarted,
    Working,
    /// The outer flow is inside its downstream's `emit`.
    Emitting,
    /// With its list and index in `waiting`.
    Waiting(usize, usize),
    Dropped,
}

impl<T> SubflowQueue<T> {
    fn new() -> Self {
        let (values, position) = (VecDeque::new(), Position::default());
        Self {
            values,
            is_closed: false,
            status: Status::Unstarted,
            waker: None,
            position,
            is_in_stream: false,
            yields: (0, 0),
        }
    }
}

/// The segment that the reader of `queue_index` adds to the path while it calls its downstream.
pub(crate) fn create_segment(split_id: usize, queue_index: usize) -> PathSegment {
    PathSegment { kind: SegmentKind::Subflow, id: split_id, detail: Cell::new(queue_index) }
}

impl<T> SubflowQueues<T> {
    pub(crate) fn new(id: usize, reopens: bool) -> Self {
        let mut queues = Slab::new();
        let [_outer, spare] = [(); 2].map(|()| queues.insert(SubflowQueue::new()));
        Self {
            queues,
            spare,
            unemitted: VecDeque::new(),
            waiting: Default::default(),
            open_count: 1,
            handoff: None,
            value_count: 0,
            blocker: None,
            draining: None,
            is_confined: false,
            is_multi_task: false,
            abandoned: reopens.then(Vec::new),
            paths: PathReader::register(),
            id,
        }
    }

    /// Records where the reader of `queue_index` is being polled. Returns a waker to drop after unlocking.
    #[inline]
    pub(crate) fn register(&mut self, queue_index: usize, waker: &Waker) -> Option<Waker> {
        self.queues[queue_index].position.record(&self.paths, waker);
        let (own, outer) = (&self.queues[queue_index].position, &self.queues[OUTER]);
        self.is_multi_task |= own.task_id != outer.position.task_id;
        self.is_confined |= outer.status != Status::Dropped && outer.position.is_in_own_producer(own);
        let reference = if queue_index == OUTER { &self.queues[self.spare].position } else { &outer.position };
        let is_in_stream = own.is_in_own_stream(reference);
        if self.queues[queue_index].status == Status::Unstarted {
            self.queues[queue_index].status = Status::Working;
            self.draining.iter_mut().for_each(|draining| draining.push(queue_index));
        }
        // Another task may have taken the stream over.
        if is_in_stream && self.blocker == Some(queue_index) {
            self.block_on_queue(queue_index);
        }
        let own = &mut self.queues[queue_index];
        own.is_in_stream = is_in_stream;
        if own.waker.as_ref().is_some_and(|known| known.will_wake(waker)) {
            None
        } else {
            own.waker.replace(waker.clone())
        }
    }

    #[inline]
    fn set_status(&mut self, queue_index: usize, status: Status) {
        if let Status::Waiting(list, index) = mem::replace(&mut self.queues[queue_index].status, status) {
            self.waiting[list].swap_remove(index);
            if let Some(&moved) = self.waiting[list].get(index) {
                self.queues[moved].status = Status::Waiting(list, index);
            }
        }
    }

    /// The reader of `queue_index` cannot accept a value now.
    #[inline]
    pub(crate) fn mark_working(&mut self, queue_index: usize) {
        self.set_status(queue_index, Status::Working);
        self.handoff.take_if(|receiver| *receiver == queue_index);
    }

    /// The reader of `queue_index` has finished with all its values.
    #[inline]
    pub(crate) fn mark_waiting(&mut self, queue_index: usize) {
        if !matches!(self.queues[queue_index].status, Status::Waiting(..)) {
            let list = usize::from(self.queues[queue_index].is_in_stream);
            self.queues[queue_index].status = Status::Waiting(list, self.waiting[list].len());
            self.waiting[list].push(queue_index);
        }
        if self.blocker.is_some_and(|blocker| blocker == queue_index || self.waits_for(blocker, queue_index)) {
            self.blocker = None;
        }
    }

    fn waits_for(&self, queue_index: usize, other: usize) -> bool {
        self.queues[queue_index]
            .position
            .depends_on(&create_segment(self.id, queue_index), &self.queues[other].position)
    }

    /// Makes `queue_index` the blocker, unless it waits for a reader that needs a value first.
    fn block_on_queue(&mut self, queue_index: usize) {
        // The newest is most often the reader that polls the upstream.
        let is_dependent = self.waiting.iter().flatten().rev().any(|&other| self.waits_for(queue_index, other));
        self.blocker = (!is_dependent).then_some(queue_index);
    }

    #[inline]
    pub(crate) fn pop_value(&mut self, queue_index: usize) -> Option<T> {
        let value = self.queues[queue_index].values.pop_front()?;
        self.mark_working(queue_index);
        if self.blocker == Some(queue_index)
            && self.draining.is_none()
            && self.queues[queue_index].values.len() <= CAPACITY / 2
        {
            self.blocker = None;
        }
        Some(value)
    }

    #[inline]
    pub(crate) fn pop_unemitted(&mut self) -> Option<usize> {
        let queue_index = self.unemitted.pop_front()?;
        self.mark_working(OUTER);
        self.queues[OUTER].status = Status::Emitting;
        Some(queue_index)
    }

    pub(crate) fn is_closed(&self, queue_index: usize) -> bool {
        self.queues[queue_index].is_closed
    }

    pub(crate) fn has_outer(&self) -> bool {
        self.queues[OUTER].status != Status::Dropped
    }

    /// Whether a value for `queue_index` has to open a new queue.
    #[inline]
    pub(crate) fn is_abandoned(&self, queue_index: usize) -> bool {
        self.abandoned.is_some() && self.queues[queue_index].status == Status::Dropped
    }

    /// Frees the indices of the abandoned queues, and returns them.
    #[inline]
    pub(crate) fn take_abandoned(&mut self) -> Vec<usize> {
        let abandoned = self.abandoned.as_mut().map(mem::take).unwrap_or_default();
        abandoned.iter().for_each(|&queue_index| _ = self.queues.remove(queue_index));
        abandoned
    }

    /// Applies a change that the reader of `driver` has got from the upstream. Returns the value if its reader is dropped.
    #[inline]
    pub(crate) fn push_value(
        &mut self,
        queue_index: usize,
        value: Option<T>,
        is_last: bool,
        driver: usize,
        wakers: &mut Wakers,
    ) -> Option<T> {
        self.value_count += 1;
        if queue_index == self.spare {
            self.open_spare_queue(driver, wakers);
        }
        let SubflowQueue { values, is_closed, status, .. } = &mut self.queues[queue_index];
        if *status == Status::Dropped {
            if is_last {
                self.queues.remove(queue_index);
            }
            return value;
        }
        if let Some(value) = value {
            values.push_back(value);
        }
        *is_closed = is_last;
        self.open_count -= usize::from(is_last);
        match status {
            Status::Waiting(..) => self.hand_off(queue_index, driver, wakers),
            Status::Working if values.len() >= CAPACITY => self.block_on_queue(queue_index),
            _ => {}
        }
        None
    }

    fn mark_dropped(&mut self, queue_index: usize) {
        self.queues[queue_index].status = Status::Dropped;
        self.abandoned.iter_mut().filter(|_| queue_index != OUTER).for_each(|abandoned| abandoned.push(queue_index));
    }

    fn open_spare_queue(&mut self, driver: usize, wakers: &mut Wakers) {
        let next_spare = self.queues.insert(SubflowQueue::new());
        let queue_index = mem::replace(&mut self.spare, next_spare);
        match self.queues[OUTER].status {
            Status::Dropped => return self.mark_dropped(queue_index),
            Status::Waiting(..) => self.hand_off(OUTER, driver, wakers),
            // It continues as soon as the driver returns, or may do so when the task is polled again.
            _ if self.queues[OUTER].position.task_id == self.queues[driver].position.task_id
                && (self.queues[OUTER].status == Status::Emitting || self.queues[OUTER].is_in_stream) =>
            {
                self.handoff = Some(OUTER);
            }
            _ => {}
        }
        self.unemitted.push_back(queue_index);
        self.open_count += 1;
    }

    #[inline(always)]
    fn hand_off(&mut self, queue_index: usize, driver: usize, wakers: &mut Wakers) {
        self.set_status(queue_index, Status::Working);
        self.handoff = Some(queue_index);
        let SubflowQueue { position, waker, .. } = &self.queues[queue_index];
        if queue_index != driver && !position.inner_waker_id.is_some_and(InnerWakerId::try_wake_as_sibling) {
            wakers.extend(waker.clone());
        }
    }

    /// Whether the reader of `queue_index` must yield, to find out if the receiver of the last value is still being
    /// polled.
    #[inline]
    pub(crate) fn must_yield_to_handoff(&mut self, queue_index: usize) -> bool {
        let Some(receiver_index) = self.handoff else { return false };
        let receiver = &self.queues[receiver_index];
        let may_be_abandoned = receiver.status != Status::Emitting
            && (receiver.is_in_stream
                || receiver_index != OUTER && receiver.position.shares_waker(&self.queues[queue_index].position));
        if !may_be_abandoned {
            return false;
        }
        let yields = &mut self.queues[queue_index].yields;
        *yields = (self.value_count, if yields.0 == self.value_count { yields.1 + 1 } else { 1 });
        self.handoff.take_if(|_| yields.1 > MAX_HANDOFF_YIELDS).is_none()
    }

    pub(crate) fn has_handoff(&self) -> bool {
        self.handoff.is_some()
    }

    /// The outer flow cannot emit a subflow while another reader has the upstream, which holds its key.
    #[inline]
    pub(crate) fn wake_stalled_outer(&mut self, driver: usize, wakers: &mut Wakers) {
        if !self.unemitted.is_empty() && matches!(self.queues[OUTER].status, Status::Waiting(..)) {
            self.hand_off(OUTER, driver, wakers);
        }
    }

    /// Whether the upstream may produce a value.
    pub(crate) fn has_demand(&self) -> bool {
        self.handoff.is_none() && self.blocker.is_none() && self.waiting.iter().any(|list| !list.is_empty())
    }

    pub(crate) fn may_drive(&self, queue_index: usize) -> bool {
        queue_index == OUTER || !self.is_confined
    }

    /// The wakers of enough readers that one of them is sure to poll the upstream. `current` is being polled.
    pub(crate) fn select_drivers(&self, current: usize) -> Wakers {
        let queues = match &self.waiting {
            _ if self.is_confined => &[OUTER],
            [reliable, _] if !reliable.is_empty() => &reliable[reliable.len() - 1..],
            [_, in_streams] if !in_streams.is_empty() => in_streams,
            // The upstream may have work of its own, as a `buffer` does.
            _ => &[if self.has_outer() { OUTER } else { current }],
        };
        queues.iter().filter_map(|&queue_index| self.queues.get(queue_index)?.waker.clone()).collect()
    }

    /// For an upstream that has failed: whether every reader has finished with its values, or cannot before the error.
    pub(crate) fn has_drained(&mut self) -> bool {
        let is_handler_running = |queue: &SubflowQueue<T>| queue.status == Status::Working;
        let list_working =
            || self.queues.iter().filter(|(_, queue)| is_handler_running(queue)).map(|(key, _)| key).collect();
        let mut draining = self.draining.take().unwrap_or_else(list_working);
        while self.blocker.is_none()
            && let Some(queue_index) = draining.pop()
        {
            if queue_index != OUTER && self.queues.get(queue_index).is_some_and(is_handler_running) {
                self.block_on_queue(queue_index);
            }
        }
        self.draining = Some(draining);
        self.blocker.is_none()
    }

    pub(crate) fn wake_all(&self, wakers: &mut Wakers) {
        wakers.extend(self.waiting.iter().flatten().filter_map(|&queue_index| self.queues[queue_index].waker.clone()));
    }

    /// Discards the values of `queue_index`. Returns what to drop after unlocking.
    pub(crate) fn remove_reader(&mut self, queue_index: usize) -> (VecDeque<T>, Option<Waker>) {
        self.mark_working(queue_index);
        self.blocker.take_if(|blocker| *blocker == queue_index);
        self.is_confined &= queue_index != OUTER;
        let own = &mut self.queues[queue_index];
        let stale_values = (mem::take(&mut own.values), own.waker.take());
        if own.is_closed {
            self.queues.remove(queue_index);
        } else {
            self.mark_dropped(queue_index);
            self.open_count -= 1;
        }
        stale_values
    }
}
