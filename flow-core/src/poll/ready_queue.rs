//! A waker for each inner flow of a task, so that a wake-up polls only the inner flows that it concerns.
//!
//! A wake-up sets the inner flow's flag, appends its index to the ready list, and takes the task's waker from there. So
//! the task has to register its waker again only if that list is not empty. A wake-up that an inner flow makes during
//! its poll, for itself or for a sibling, needs none of that: it is recorded in a thread-local.

use super::get_poll_state;
use crate::util::primitives::SpinLock;
use crate::util::primitives::atomic::{AtomicBool, Ordering};
use crate::util::wake::{forward_wake, take_direct};
use std::cell::Cell;
use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

/// A call of [`ReadyQueue::poll`] in progress.
pub(super) struct IndexPoll {
    /// The data of the inner flow's waker.
    index_waker: *const IndexWaker,
    /// The data of the waker that the set itself is polled with.
    task: *const (),
    shared: *const SharedReadyList,
    index: usize,
    has_yielded: Cell<bool>,
    woken_sibling: Cell<Option<usize>>,
}

/// Identifies the waker of an inner flow, for as long as a clone of that waker exists.
#[derive(Clone, Copy, Debug)]
pub struct InnerWakerId {
    shared_address: usize,
    index: usize,
}

impl InnerWakerId {
    /// The ID of `waker`, if that belongs to the innermost inner flow that is being polled.
    #[inline]
    pub fn of(waker: &Waker) -> Option<Self> {
        get_poll_state().index_polls.with(|mut polls| {
            let poll = polls.next().filter(|poll| poll.index_waker.cast() == waker.data())?;
            Some(Self { shared_address: poll.shared.addr(), index: poll.index })
        })
    }

    /// Wakes the inner flow if a sibling of it is being polled, and returns whether it did. Unlike a call of the waker,
    /// this needs no clone and runs no other code, so the caller may hold a lock.
    #[inline]
    pub fn try_wake_as_sibling(self) -> bool {
        get_poll_state().index_polls.with(|mut polls| polls.next().is_some_and(|poll| poll.try_record_sibling(self)))
    }
}

impl IndexPoll {
    #[inline]
    fn try_record_sibling(&self, id: InnerWakerId) -> bool {
        let is_recorded =
            self.shared.addr() == id.shared_address && self.index != id.index && self.woken_sibling.get().is_none();
        if is_recorded {
            self.woken_sibling.set(Some(id.index));
        }
        is_recorded
    }
}

/// Returns the waker data that `waker` forwards to through the inner flows that are being polled. It stops at `target`.
pub(crate) fn resolve_waker(waker: &Waker, target: Option<*const ()>) -> *const () {
    get_poll_state().index_polls.with(|polls| {
        polls.fold(
            waker.data(),
            |data, poll| {
                if Some(data) != target && data == poll.index_waker.cast() { poll.task } else { data }
            },
        )
    })
}

/// Indexed wakers, and the queue of the indices that are ready.
///
/// In each poll the owner calls [`refresh`](Self::refresh) once and then takes inner flows with [`pop`](Self::pop). An
/// inner flow that is woken meanwhile waits for the next poll, unless a sibling has woken it. So one that wakes itself
/// makes the task yield.
#[derive(Debug, Default)]
pub struct ReadyQueue {
    indices: Vec<IndexState>,
    ready_indices: VecDeque<usize>,
    /// The inner flows that have woken themselves in this poll.
    yielded: Vec<usize>,
    /// The waker that was last registered in the ready list.
    task: Option<Waker>,
    shared: Option<Arc<SharedReadyList>>,
}

#[derive(Debug)]
struct IndexState {
    index_waker: Arc<IndexWaker>,
    waker: Waker,
    is_ready: bool,
}

#[derive(Debug, Default)]
struct SharedReadyList {
    /// Whether `ready_list.woken` is not empty. Written under the lock.
    has_ready: AtomicBool,
    ready_list: SpinLock<ReadyList>,
}

#[derive(Debug, Default)]
struct ReadyList {
    woken: Vec<usize>,
    task: Option<Waker>,
}

#[derive(Debug)]
struct IndexWaker {
    index: usize,
    is_woken: AtomicBool,
    shared: Arc<SharedReadyList>,
}

impl IndexWaker {
    #[inline(never)]
    fn wake_task(&self) {
        let is_direct = take_direct(self);
        if self.is_woken.swap(true, Ordering::AcqRel) {
            return;
        }
        let mut ready_list = self.shared.ready_list.lock();
        ready_list.woken.push(self.index);
        // Relaxed: the task's wake-up below orders this before the poll that has to see it.
        self.shared.has_ready.store(true, Ordering::Relaxed);
        let task = ready_list.task.take();
        drop(ready_list);
        task.into_iter().for_each(|task| forward_wake(task, is_direct));
    }
}

impl Wake for IndexWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    #[inline]
    fn wake_by_ref(self: &Arc<Self>) {
        let is_recorded = get_poll_state().index_polls.with(|mut polls| match polls.next() {
            Some(poll) if poll.index_waker == Arc::as_ptr(self) => {
                poll.has_yielded.set(true);
                true
            }
            Some(poll) => poll.try_record_sibling(InnerWakerId {
                shared_address: Arc::as_ptr(&self.shared).addr(),
                index: self.index,
            }),
            None => false,
        });
        if !is_recorded {
            self.wake_task();
        }
    }
}

impl ReadyQueue {
    /// Adds an inner flow, which is not ready, and returns its index. Indices start at 0.
    pub fn add(&mut self) -> usize {
        let (index, shared) = (self.indices.len(), self.shared.get_or_insert_default().clone());
        let index_waker = Arc::new(IndexWaker { index, is_woken: AtomicBool::new(false), shared });
        self.indices.push(IndexState { waker: index_waker.clone().into(), index_waker, is_ready: false });
        index
    }

    /// Adds `count` inner flows that are ready.
    pub fn add_ready_indices(&mut self, count: usize) {
        for _ in 0..count {
            let index = self.add();
            self.push(index);
        }
    }

    /// Calls `poll` with the waker of an inner flow.
    #[inline]
    pub fn poll<R>(&mut self, index: usize, poll: impl FnOnce(&mut Context<'_>) -> R) -> R {
        let state = &self.indices[index];
        let task = self.task.as_ref().expect("`refresh` comes first");
        let current = IndexPoll {
            index_waker: Arc::as_ptr(&state.index_waker),
            task: task.data(),
            shared: Arc::as_ptr(&state.index_waker.shared),
            index,
            has_yielded: Cell::new(false),
            woken_sibling: Cell::new(None),
        };
        let polled = get_poll_state().index_polls.push(&current, || poll(&mut Context::from_waker(&state.waker)));
        if let Some(sibling) = current.woken_sibling.get() {
            self.indices[sibling].mark_ready(sibling, &mut self.ready_indices);
        }
        if current.has_yielded.get() {
            if self.yielded.is_empty() {
                task.wake_by_ref();
            }
            self.yielded.push(index);
        }
        polled
    }

    /// Marks the woken inner flows as ready, and registers `task` for the next wake-up of any of them.
    #[inline]
    pub fn refresh(&mut self, task: &Waker) {
        for index in self.yielded.drain(..) {
            self.indices[index].mark_ready(index, &mut self.ready_indices);
        }
        let has_ready = self.shared.as_ref().is_some_and(|shared| shared.has_ready.load(Ordering::Relaxed));
        if has_ready || !self.task.as_ref().is_some_and(|registered| registered.will_wake(task)) {
            self.drain_ready_list(task);
        }
    }

    fn drain_ready_list(&mut self, task: &Waker) {
        self.task.get_or_insert_with(|| task.clone()).clone_from(task);
        let (shared, task) = (self.shared.get_or_insert_default(), task.clone());
        let mut ready_list = shared.ready_list.lock();
        let _stale = ready_list.task.replace(task);
        shared.has_ready.store(false, Ordering::Relaxed);
        // That list is empty here, and swapping the two keeps the lock brief.
        mem::swap(&mut ready_list.woken, &mut self.yielded);
        drop(ready_list);
        for index in self.yielded.drain(..) {
            let state = &mut self.indices[index];
            // A swap, to see all that came before a wake-up which found the flag set.
            state.index_waker.is_woken.swap(false, Ordering::AcqRel);
            state.mark_ready(index, &mut self.ready_indices);
        }
    }

    /// Marks an inner flow as ready without waking the task.
    #[inline]
    pub fn push(&mut self, index: usize) {
        self.indices[index].mark_ready(index, &mut self.ready_indices);
    }

    /// Takes the index that has been ready the longest.
    #[inline]
    pub fn pop(&mut self) -> Option<usize> {
        self.ready_indices.pop_front().inspect(|&index| self.indices[index].is_ready = false)
    }

    /// The inner flow that [`pop`](Self::pop) would take.
    #[inline]
    pub fn peek(&self) -> Option<usize> {
        self.ready_indices.front().copied()
    }

    /// How many inner flows are ready.
    #[inline]
    pub fn ready_count(&self) -> usize {
        self.ready_indices.len()
    }
}

impl IndexState {
    #[inline]
    fn mark_ready(&mut self, index: usize, ready_indices: &mut VecDeque<usize>) {
        if !mem::replace(&mut self.is_ready, true) {
            ready_indices.push_back(index);
        }
    }
}

#[cfg(all(test, flowline_loom))]
mod loom_wakes {
    use super::*;
    use std::future::poll_fn;
    use std::task::Poll;

    /// Each thread sets a flag and wakes its inner flow. A lost wake-up, or a stale read of a flag, is a deadlock.
    fn model(thread_indices: [usize; 2]) {
        crate::scheduler::loom_fixtures::model(3, move || {
            let mut ready_queue = ReadyQueue::default();
            let wakers = [ready_queue.add(), ready_queue.add()].map(|index| ready_queue.indices[index].waker.clone());
            let mut awaited = Vec::from(thread_indices.map(|index| {
                let (flag, waker) = (Arc::new(AtomicBool::new(false)), wakers[index].clone());
                let set = flag.clone();
                loom::thread::spawn(move || {
                    set.store(true, Ordering::Relaxed);
                    waker.wake();
                });
                (index, flag)
            }));
            loom::future::block_on(poll_fn(|cx| {
                ready_queue.refresh(cx.waker());
                while let Some(ready_indices) = ready_queue.pop() {
                    awaited.retain(|(index, flag)| *index != ready_indices || !flag.load(Ordering::Relaxed));
                }
                if awaited.is_empty() { Poll::Ready(()) } else { Poll::Pending }
            }));
        });
    }

    #[test]
    fn wake_ups_of_two_indices_both_arrive() {
        model([0, 1]);
    }

    #[test]
    fn a_second_wake_up_of_one_index_is_not_lost() {
        model([0, 0]);
    }
}
