//! The queue between senders and a downstream that all run in the collecting task.
//!
//! A value is *unfinished* from its `emit` until the downstream is done with it. The unfinished values, oldest first:
//!
//! ```text
//!   with the downstream | values                            |
//!   [ 0 or 1 ]          [ . . . . . . . . . | . . . . . . . ]
//!   |<-------------- limit --------------->|<-- excess --->|
//! ```
//!
//! Each value beyond the limit keeps its sender suspended, so senders resume in order of arrival. A dropping queue
//! never exceeds its limit. While its downstream is idle, its oldest value is reserved and cannot be dropped.

use flow_core::internal::Gauge;
use flow_core::operator::poll_downstream_if_pending;
use flow_core::{Boundary, BoundaryKind, BufferOverflow, Collector, Flow, Pace, QueueSettings};
use std::collections::VecDeque;
use std::hint::cold_path;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

pub(crate) struct LocalBuffer<T> {
    settings: QueueSettings,
    /// That of `settings`, from the first poll on.
    limit: usize,
    values: VecDeque<T>,
    /// The downstream has not finished with the last value that it was given.
    is_downstream_pending: bool,
    /// How many times a sender has been suspended.
    suspensions: u64,
    gauge: Gauge,
}

/// Identifies a sender by the number of its last suspension. A new sender has the default.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct SenderSequence(u64);

impl<T> LocalBuffer<T> {
    #[inline]
    pub(crate) fn new(settings: QueueSettings) -> Self {
        // Pending until the downstream reports otherwise: a rendezvous channel is not ready before it has a receiver.
        LocalBuffer {
            settings,
            limit: 0,
            values: VecDeque::new(),
            is_downstream_pending: true,
            suspensions: 0,
            gauge: Gauge::default(),
        }
    }

    /// An empty queue with the same settings.
    pub(crate) fn restart(&self) -> Self {
        LocalBuffer::new(self.settings)
    }

    pub(crate) fn boundary(&mut self) -> Boundary<'_, T> {
        Boundary { queue: &mut self.settings, kind: BoundaryKind::InTask }
    }

    /// Connects the downstream for one poll, and emits the queued values. `waker` is the one given to `poll_collect`.
    #[inline]
    pub(crate) fn open<'a, C>(&'a mut self, waker: &'a Waker, out: &'a mut C) -> BufferOutput<'a, T, C>
    where
        C: Collector<T> + ?Sized,
    {
        if !self.is_direct() {
            self.limit = self.settings.limit();
            self.advance(None, waker, out);
        }
        BufferOutput { queue: self, out, waker }
    }

    /// The next value can go straight to the downstream.
    fn is_direct(&self) -> bool {
        self.unfinished() == 0 && !self.settings.drops()
    }

    fn unfinished(&self) -> usize {
        self.values.len() + usize::from(self.is_downstream_pending)
    }

    fn get_overflow_count(&self) -> usize {
        self.unfinished().saturating_sub(self.limit)
    }

    /// Whether the sender may continue: every value beyond the limit came later than its own.
    fn has_released(&self, sequence: SenderSequence) -> bool {
        self.suspensions - sequence.0 >= self.get_overflow_count() as u64
    }

    /// Polls a pending downstream, accepts `value`, and emits. A dropping queue defers emitting until it has accepted
    /// all ready input.
    // Out of line, so that a sender's loop holds one copy of the downstream's code.
    #[inline(never)]
    fn advance<C: Collector<T> + ?Sized>(&mut self, value: Option<T>, waker: &Waker, out: &mut C) {
        poll_downstream_if_pending(&mut self.is_downstream_pending, out, &mut Context::from_waker(waker));
        if let Some(value) = value {
            self.store(value);
        }
        if !self.is_downstream_pending && !self.settings.drops() {
            self.emit_queued_items(waker, out);
        }
        self.report();
    }

    #[inline]
    fn report(&mut self) {
        if self.settings.name.is_some() && self.settings.capacity.is_some() {
            self.report_level();
        }
    }

    /// The gauge opens here, in the first poll, when fusion is complete.
    #[cold]
    fn report_level(&mut self) {
        if !self.gauge.is_named() {
            self.gauge = Gauge::open(self.settings.name, self.settings.slots());
        }
        self.gauge.level(self.unfinished().saturating_sub(1), self.get_overflow_count());
    }

    #[inline]
    fn emit_queued_items<C: Collector<T> + ?Sized>(&mut self, waker: &Waker, out: &mut C) {
        let (cx, mut pace) = (&mut Context::from_waker(waker), Pace::begin());
        while !self.is_downstream_pending && !self.values.is_empty() && pace.poll_next(cx).is_ready() {
            self.is_downstream_pending = self.values.pop_front().is_some_and(|value| out.emit(cx, value).is_pending());
        }
    }

    #[inline(always)]
    fn store(&mut self, value: T) {
        if self.unfinished() >= self.limit {
            match self.settings.overflow {
                BufferOverflow::Suspend => {}
                BufferOverflow::DropLatest => return self.gauge.dropped(1),
                BufferOverflow::DropOldest => {
                    let reserved = if self.is_downstream_pending { None } else { self.values.pop_front() };
                    let _oldest = self.values.pop_front();
                    reserved.into_iter().for_each(|value| self.values.push_front(value));
                    self.gauge.dropped(1);
                }
            }
        }
        self.values.push_back(value);
    }
}

/// A queue together with its downstream.
pub(crate) struct BufferOutput<'a, T, C: ?Sized> {
    queue: &'a mut LocalBuffer<T>,
    out: &'a mut C,
    waker: &'a Waker,
}

impl<T, C: Collector<T> + ?Sized> BufferOutput<'_, T, C> {
    #[inline]
    pub(crate) fn sender<'s>(&'s mut self, sequence: &'s mut SenderSequence) -> BufferCollector<'s, T, C> {
        let was_queueing_at_start = !self.queue.is_direct();
        BufferCollector {
            was_queueing_at_start,
            has_downstream_suspended: false,
            queue: self.queue,
            out: self.out,
            waker: self.waker,
            sequence,
        }
    }

    /// Polls `flow` as one sender. This suits a merge, whose downstream often never suspends: it costs a second copy of
    /// the flow's loop, with no queue in it.
    #[inline]
    pub(crate) fn collect<F: Flow<Item = T>>(
        &mut self,
        flow: Pin<&mut F>,
        cx: &mut Context<'_>,
        sequence: &mut SenderSequence,
    ) -> Poll<Result<(), F::Error>> {
        if self.queue.is_direct() {
            poll_sender_outlined::<true, F, C>(flow, cx, self.queue, self.out, self.waker, sequence)
        } else {
            poll_sender_outlined::<false, F, C>(flow, cx, self.queue, self.out, self.waker, sequence)
        }
    }

    /// Whether the sender may continue.
    pub(crate) fn has_released(&self, sequence: SenderSequence) -> bool {
        self.queue.has_released(sequence)
    }

    /// Withdraws the values of all suspended senders, which are being stopped.
    #[inline]
    pub(crate) fn withdraw_suspended(&mut self) {
        if !self.queue.values.is_empty() {
            self.queue.values.truncate(self.queue.values.len().saturating_sub(self.queue.get_overflow_count()));
            self.queue.report();
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.out.is_closed()
    }

    /// Ends the poll, now that the senders have nothing more. Returns whether every value is finished.
    #[inline]
    pub(crate) fn flush(self) -> bool {
        if self.queue.settings.drops() {
            cold_path();
            self.queue.emit_queued_items(self.waker, self.out);
            self.queue.report();
        }
        self.queue.unfinished() == 0
    }
}

/// A sender's loop as a function, whose arguments cannot alias: so the state of both sides can stay in registers.
#[inline(never)]
fn poll_sender_outlined<const IS_DIRECT: bool, F: Flow, C: Collector<F::Item> + ?Sized>(
    flow: Pin<&mut F>,
    cx: &mut Context<'_>,
    queue: &mut LocalBuffer<F::Item>,
    out: &mut C,
    waker: &Waker,
    sequence: &mut SenderSequence,
) -> Poll<Result<(), F::Error>> {
    // Through a pointer, this is inlined by LLVM and not by rustc, and so is optimized twice: once to drop the queue
    // from the loop, and again to hoist the source's checks. That takes a third off the time of a merge.
    let poll: fn(_, &mut Context<'_>, _, _, _, _) -> _ = |flow: Pin<&mut F>, cx, queue, out, waker, sequence| {
        flow.poll_collect(
            cx,
            &mut BufferCollector {
                was_queueing_at_start: !IS_DIRECT,
                has_downstream_suspended: false,
                queue,
                out,
                waker,
                sequence,
            },
        )
    };
    poll(flow, cx, queue, out, waker, sequence)
}

/// The collector that one sender emits into. It never passes the sender's waker to the downstream, so an operator must
/// itself poll a sender that the queue has released.
pub(crate) struct BufferCollector<'a, T, C: ?Sized> {
    queue: &'a mut LocalBuffer<T>,
    out: &'a mut C,
    waker: &'a Waker,
    sequence: &'a mut SenderSequence,
    // Values go straight to the downstream unless one of these is set. The first never changes, and only a downstream
    // that suspends sets the second, so for any other the compiler can leave the queue out of the sender's loop.
    was_queueing_at_start: bool,
    has_downstream_suspended: bool,
}

impl<T, C: Collector<T> + ?Sized> BufferCollector<'_, T, C> {
    #[inline(always)]
    fn is_direct(&self) -> bool {
        !self.was_queueing_at_start && !self.has_downstream_suspended
    }

    #[inline(always)]
    fn advance(&mut self, value: Option<T>) {
        self.queue.advance(value, self.waker, self.out);
        self.has_downstream_suspended = self.has_downstream_suspended && !self.queue.is_direct();
    }

    #[inline(always)]
    fn poll_released(&self) -> Poll<()> {
        if self.queue.has_released(*self.sequence) && !self.out.is_closed() { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl<T, C: Collector<T> + ?Sized> Collector<T> for BufferCollector<'_, T, C> {
    #[inline(always)]
    fn emit(&mut self, _: &mut Context<'_>, value: T) -> Poll<()> {
        if !self.is_direct() {
            self.advance(Some(value));
        } else if self.out.emit(&mut Context::from_waker(self.waker), value).is_ready() {
            return Poll::Ready(());
        } else {
            cold_path();
            (self.queue.is_downstream_pending, self.has_downstream_suspended) = (true, true);
        }
        if self.queue.get_overflow_count() > 0 {
            self.queue.suspensions += 1;
            *self.sequence = SenderSequence(self.queue.suspensions);
        }
        self.poll_released()
    }

    #[inline(always)]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
        if self.is_direct() {
            return Poll::Ready(());
        }
        self.advance(None);
        self.poll_released()
    }

    fn is_closed(&self) -> bool {
        self.out.is_closed()
    }
}
