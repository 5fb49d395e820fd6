//! What the outer flow of a split shares with its subflows: the queues, and the upstream, which any of them may poll.
//!
//! A reader takes the upstream out of the lock to poll it, with the split's own waker. Before a reader returns, it
//! ensures that another polls the upstream: it wakes that reader, or registers it with the split's waker. Wakers are
//! called, and values dropped, after unlocking.

use crate::operators::group::split::queues::{OUTER, SubflowQueues, Wakers, create_segment};
use flow_core::internal::consumer_path::PathSegment;
use flow_core::internal::primitives::atomic::{AtomicBool, Ordering};
use flow_core::internal::primitives::{Mutex, SpinGuard, SpinLock};
use flow_core::internal::{CloseReason, forward_wake, take_direct, wake};
use flow_core::{JobError, Pace};
use std::any::Any;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

/// The upstream of a split, together with the rule that assigns its values to queues.
pub trait Source<T, E> {
    /// Polls the upstream, which may change one queue.
    fn poll_source(self: Pin<&mut Self>, cx: &mut Context<'_>, request: Request) -> SourceEvent<T, E>;

    /// Takes back the last value, to route it to a new queue.
    fn return_value(self: Pin<&mut Self>, value: T);
}

/// The state of the queues, for one poll of the upstream.
#[derive(Debug)]
pub struct Request {
    /// It may produce a change.
    pub(crate) has_demand: bool,
    /// New queues are still emitted.
    pub(crate) has_outer: bool,
    /// The index for a new queue.
    pub(crate) spare_index: usize,
    /// The queues that have ended since the last poll because their readers were dropped.
    pub(crate) abandoned: Vec<usize>,
}

#[derive(Debug)]
pub enum SourceEvent<T, E> {
    Change {
        value: Option<T>,
        queue_index: usize,
        is_last: bool,
    },
    /// It will wake the waker, or needs demand.
    Pending,
    Ended(Result<(), E>),
}

struct SharedSplit<T, E, S> {
    state: SpinLock<State<T, S>>,
    upstream_waker: Arc<UpstreamWaker>,
    waker: Waker,
    /// It has a lock of its own, since cloning an error is user code.
    close_reason: Mutex<CloseReason<E>>,
}

pub(crate) struct State<T, S> {
    pub(crate) queues: SubflowQueues<T>,
    /// `None` while a reader polls it, and once no reader needs it.
    pub(crate) source: Option<Pin<Box<S>>>,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The upstream continues when there is demand.
    Suspended,
    /// The upstream continues when it has woken the split's waker.
    Pending,
    /// The upstream has failed, and the error waits for the readers to finish with their values.
    Draining,
    Closed,
}

/// The split's waker. It holds no values, so it is `'static` whatever they are.
#[derive(Default)]
struct UpstreamWaker {
    /// Set under the lock of `drivers`.
    is_woken: AtomicBool,
    drivers: SpinLock<Wakers>,
}

impl Wake for UpstreamWaker {
    fn wake(self: Arc<Self>) {
        let is_direct = take_direct(Arc::as_ptr(&self));
        let mut drivers = self.drivers.lock();
        self.is_woken.store(true, Ordering::Release);
        let woken = mem::take(&mut *drivers);
        drop(drivers);
        woken.into_iter().for_each(|driver| forward_wake(driver, is_direct));
    }
}

type Guard<'a, T, S> = SpinGuard<'a, State<T, S>>;

impl<T, E, S> SharedSplit<T, E, S> {
    fn new(source: S, reopens: bool) -> Arc<Self> {
        let upstream_waker = Arc::<UpstreamWaker>::default();
        let queues = SubflowQueues::new(Arc::as_ptr(&upstream_waker).addr(), reopens);
        Arc::new(Self {
            state: SpinLock::new(State { queues, source: Some(Box::pin(source)), phase: Phase::Suspended }),
            waker: upstream_waker.clone().into(),
            upstream_waker,
            close_reason: Mutex::new(CloseReason::Completed),
        })
    }

    /// Removes the reader of `queue_index`. The last reader that could get a value drops the upstream.
    fn remove_reader(&self, queue_index: usize) {
        let mut state = self.state.lock();
        let unemitted = if queue_index == OUTER { mem::take(&mut state.queues.unemitted) } else { Default::default() };
        let _stale_values = (
            Vec::from_iter(unemitted.into_iter().map(|queue_index| state.queues.remove_reader(queue_index))),
            state.queues.remove_reader(queue_index),
        );
        self.release(state, queue_index, Wakers::new());
    }

    /// Unlocks, after making sure that some reader polls the upstream when that can continue.
    #[inline(always)]
    fn release(&self, state: Guard<'_, T, S>, queue_index: usize, wakers: Wakers) {
        // After a handoff, which is the common case, its receiver polls the upstream.
        let is_handed_off =
            state.phase == Phase::Suspended && state.queues.has_handoff() && state.queues.open_count > 0;
        if !is_handed_off || !wakers.is_empty() {
            self.wake_readers(state, queue_index, wakers, is_handed_off);
        }
    }

    fn wake_readers(&self, mut state: Guard<'_, T, S>, queue_index: usize, mut wakers: Wakers, is_handed_off: bool) {
        let is_unused = state.queues.open_count == 0;
        let _unused_source = state.source.take_if(|_| is_unused);
        let mut _replaced = Wakers::new();
        let phase = state.phase;
        match phase {
            Phase::Draining if state.queues.has_drained() => {
                state.phase = Phase::Closed;
                state.queues.wake_all(&mut wakers);
            }
            Phase::Draining | Phase::Closed => {}
            // The reader that polls the upstream calls this function afterwards.
            _ if state.source.is_none() || is_handed_off => {}
            Phase::Suspended if state.queues.has_demand() => wakers.extend(state.queues.select_drivers(queue_index)),
            Phase::Suspended | Phase::Pending => {
                let selected = state.queues.select_drivers(queue_index);
                let mut drivers = self.upstream_waker.drivers.lock();
                if self.upstream_waker.is_woken.load(Ordering::Relaxed) {
                    wakers.extend(selected);
                } else {
                    _replaced = mem::replace(&mut *drivers, selected);
                }
            }
        }
        drop(state);
        wakers.into_iter().for_each(|waker| wake(Some(waker)));
    }
}

/// The right to read one queue. Dropping it discards the queue's values.
pub(crate) struct QueueReader<T, E, S> {
    shared: Arc<SharedSplit<T, E, S>>,
    pub(crate) queue_index: usize,
}

impl<T, E, S> QueueReader<T, E, S> {
    /// The reader for the outer flow of a new split.
    pub(crate) fn new(source: S, reopens: bool) -> Self {
        Self { shared: SharedSplit::new(source, reopens), queue_index: OUTER }
    }

    /// `queue_index` must have no other reader.
    pub(crate) fn open_queue(&self, queue_index: usize) -> Self {
        Self { shared: self.shared.clone(), queue_index }
    }

    pub(crate) fn create_segment(&self) -> PathSegment {
        create_segment(Arc::as_ptr(&self.shared.upstream_waker).addr(), self.queue_index)
    }

    pub(crate) fn begin_poll(&self) -> ReaderPoll<'_, T, E, S> {
        ReaderPoll { shared: &self.shared, queue_index: self.queue_index, is_registered: false, pace: Pace::begin() }
    }
}

impl<T, E, S> Drop for QueueReader<T, E, S> {
    fn drop(&mut self) {
        self.shared.remove_reader(self.queue_index);
    }
}

/// One `poll_collect` of a reader.
pub(crate) struct ReaderPoll<'a, T, E, S> {
    shared: &'a SharedSplit<T, E, S>,
    queue_index: usize,
    is_registered: bool,
    pace: Pace,
}

impl<'a, T, E: Clone, S: Source<T, E>> ReaderPoll<'a, T, E, S> {
    #[inline(always)]
    fn lock(&mut self, waker: &Waker) -> Guard<'a, T, S> {
        let mut state = self.shared.state.lock();
        if !mem::replace(&mut self.is_registered, true)
            && let Some(replaced) = state.queues.register(self.queue_index, waker)
        {
            drop((state, replaced));
            return self.shared.state.lock();
        }
        state
    }

    /// The reader's next item, which `take_item` takes from the state, or else the end of its queue.
    #[inline(always)]
    pub(crate) fn poll_next<Item>(
        &mut self,
        cx: &mut Context<'_>,
        take_item: impl Fn(&mut State<T, S>) -> Option<Item>,
    ) -> Poll<Result<Item, CloseReason<E>>> {
        let (shared, queue_index) = (self.shared, self.queue_index);
        let mut wakers = Wakers::new();
        if self.pace.poll_next(cx).is_pending() {
            shared.release(self.lock(cx.waker()), queue_index, wakers);
            return Poll::Pending;
        }
        let mut state = self.lock(cx.waker());
        let mut may_drive = true;
        loop {
            if let Some(item) = take_item(&mut state) {
                // Readers in other tasks need not wait for this one's downstream.
                if state.queues.is_multi_task || !wakers.is_empty() {
                    shared.release(state, queue_index, wakers);
                }
                return Poll::Ready(Ok(item));
            }
            let is_complete = state.queues.is_closed(queue_index);
            if is_complete || state.phase == Phase::Closed {
                state.queues.mark_working(queue_index);
                shared.release(state, queue_index, wakers);
                return Poll::Ready(Err(if is_complete {
                    CloseReason::Completed
                } else {
                    shared.close_reason.lock().clone()
                }));
            }
            state.queues.mark_waiting(queue_index);
            if state.queues.must_yield_to_handoff(queue_index) {
                wakers.push(cx.waker().clone());
            }
            if !(may_drive && self.can_drive(&state)) {
                shared.release(state, queue_index, wakers);
                return Poll::Pending;
            }
            (state, may_drive) = self.drive(state, cx, &mut wakers);
        }
    }

    /// Ends the poll of a reader whose downstream is pending.
    pub(crate) fn suspend(&mut self, cx: &mut Context<'_>) {
        let (mut state, mut wakers, mut may_drive) = (self.lock(cx.waker()), Wakers::new(), true);
        state.queues.mark_working(self.queue_index);
        // Otherwise a waiting reader does this, so that this one's downstream is polled first.
        while may_drive && self.can_drive(&state) && (state.queues.is_confined || !state.queues.has_demand()) {
            (state, may_drive) = self.drive(state, cx, &mut wakers);
        }
        self.shared.release(state, self.queue_index, wakers);
    }

    #[inline]
    fn can_drive(&self, state: &State<T, S>) -> bool {
        let is_due = match state.phase {
            Phase::Suspended if state.queues.has_demand() => true,
            Phase::Suspended | Phase::Pending => self.shared.upstream_waker.is_woken.load(Ordering::Relaxed),
            Phase::Draining | Phase::Closed => false,
        };
        is_due && state.source.is_some() && state.queues.may_drive(self.queue_index)
    }

    /// Polls the upstream once. Also returns whether the reader may poll it again before it yields.
    #[inline]
    fn drive(
        &mut self,
        mut state: Guard<'a, T, S>,
        cx: &mut Context<'_>,
        wakers: &mut Wakers,
    ) -> (Guard<'a, T, S>, bool) {
        let shared = self.shared;
        let mut source = state.source.take().expect("`can_drive` has checked that");
        let (has_demand, has_outer) = (state.queues.has_demand(), state.queues.has_outer());
        let request = Request {
            has_demand,
            has_outer,
            spare_index: state.queues.spare,
            abandoned: state.queues.take_abandoned(),
        };
        drop(state);
        while let Some(waker) = wakers.pop() {
            wake(Some(waker));
        }
        if shared.upstream_waker.is_woken.load(Ordering::Relaxed) {
            shared.upstream_waker.is_woken.swap(false, Ordering::Acquire);
        }
        let poll = || source.as_mut().poll_source(&mut Context::from_waker(&shared.waker), request);
        let event = catch_unwind(AssertUnwindSafe(poll)).unwrap_or_else(|panic| shared.abort(panic));
        let (mut change, phase) = match event {
            SourceEvent::Change { value, queue_index, is_last } => {
                (Some((value, queue_index, is_last)), Phase::Suspended)
            }
            SourceEvent::Pending => (None, if has_demand { Phase::Pending } else { Phase::Suspended }),
            SourceEvent::Ended(Ok(())) => (None, Phase::Closed),
            SourceEvent::Ended(Err(error)) => {
                *shared.close_reason.lock() = CloseReason::Failed(error);
                (None, Phase::Draining)
            }
        };
        let mut state = shared.state.lock();
        if let Some((value, queue_index, _)) = &mut change
            && let Some(value) = value.take_if(|_| state.queues.is_abandoned(*queue_index))
        {
            source.as_mut().return_value(value);
        }
        (state.source, state.phase) = (Some(source), phase);
        state.queues.wake_stalled_outer(self.queue_index, wakers);
        let Some((value, queue_index, is_last)) = change else {
            if phase == Phase::Closed {
                state.queues.wake_all(wakers);
            }
            return (state, false);
        };
        let discarded = state.queues.push_value(queue_index, value, is_last, self.queue_index, wakers);
        if state.queues.has_handoff() {
            return (state, true);
        }
        drop((state, discarded));
        let may_drive = self.pace.poll_next(cx).is_ready();
        (shared.state.lock(), may_drive)
    }
}

impl<T, E, S> SharedSplit<T, E, S> {
    #[cold]
    fn abort(&self, panic: Box<dyn Any + Send>) -> ! {
        *self.close_reason.lock() = CloseReason::Aborted(JobError::from_abort(
            "the upstream of a group or window",
            &JobError::describe_panic(&*panic),
        ));
        let (mut state, mut wakers) = (self.state.lock(), Wakers::new());
        state.phase = Phase::Closed;
        state.queues.wake_all(&mut wakers);
        self.release(state, OUTER, wakers);
        resume_unwind(panic)
    }
}
