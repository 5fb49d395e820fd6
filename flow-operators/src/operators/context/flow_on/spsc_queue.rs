//! The queue between one producer job and its collector. `README.md` in this directory has the protocol.

use crate::operators::context::flow_on::producer::FusedBufferKind;
use crate::operators::context::flow_on::spin::{ConsumerSpinPolicy, ProducerSpinPolicy};
use crossbeam_utils::CachePadded;
use flow_core::internal::primitives::SpinLock;
use flow_core::internal::primitives::atomic::{AtomicU64, Ordering};
use flow_core::internal::{Gauge, wake};
use flow_core::{Collector, Pace, QueueSettings};
use std::collections::VecDeque;
use std::mem::{self, MaybeUninit};
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

/// Set in `progress` while the producer waits.
const IS_PRODUCER_WAITING: u64 = 1;

/// What `progress` grows by for each value that downstream has finished.
const ONE_FINISHED: u64 = 2;

type Padding = MaybeUninit<[u8; align_of::<CachePadded<u8>>()]>;

/// Each side writes cache lines of its own. `CachePadded` would need an aligned allocation, which is several times as
/// slow.
#[repr(C)]
struct Shared<T> {
    producer_buffer: SpinLock<ProducerBuffer<T>>,
    _before_metrics: Padding,
    /// Only a named queue has one. Both sides read this for each value.
    metrics: Option<SpinLock<QueueMetrics>>,
    _before_progress: Padding,
    progress: AtomicU64,
    _after_progress: Padding,
}

struct QueueMetrics {
    gauge: Gauge,
    waits_above: usize,
    queued: usize,
    unfinished: usize,
}

impl<T> Shared<T> {
    #[inline]
    fn report(&self, queued_change: isize, unfinished_change: isize) {
        if let Some(metrics) = &self.metrics {
            metrics.lock().report(queued_change, unfinished_change);
        }
    }
}

impl QueueMetrics {
    #[cold]
    fn report(&mut self, queued_change: isize, unfinished_change: isize) {
        self.queued = self.queued.wrapping_add_signed(queued_change);
        self.unfinished = self.unfinished.wrapping_add_signed(unfinished_change);
        self.gauge.level(self.queued, usize::from(self.unfinished > self.waits_above));
    }
}

struct ProducerBuffer<T> {
    values: VecDeque<T>,
    consumer: Option<Waker>,
    producer: Option<Waker>,
    /// The last value filled the queue, and the producer is going to spin for capacity.
    is_producer_spinning: bool,
    has_ended: bool,
}

pub(crate) fn create_spsc_queue<T>(queue: QueueSettings, fused_kind: FusedBufferKind) -> (Producer<T>, Consumer<T>) {
    // An emit completes when its value is accepted. A queue that was taken over holds a value until then.
    let holds_waiting_value = fused_kind == FusedBufferKind::None;
    let limit = queue.slots().saturating_add(holds_waiting_value.into());
    let producer_buffer = ProducerBuffer {
        values: VecDeque::new(),
        consumer: None,
        producer: None,
        is_producer_spinning: false,
        has_ended: false,
    };
    let metrics = queue.name.map(|name| {
        let gauge = Gauge::open(Some(name), queue.slots());
        let waits_above = if holds_waiting_value { limit } else { usize::MAX };
        SpinLock::new(QueueMetrics { gauge, waits_above, queued: 0, unfinished: 0 })
    });
    let shared = Arc::new(Shared {
        producer_buffer: SpinLock::new(producer_buffer),
        _before_metrics: Padding::uninit(),
        _before_progress: Padding::uninit(),
        _after_progress: Padding::uninit(),
        progress: AtomicU64::new(0),
        metrics,
    });
    (
        Producer {
            shared: shared.clone(),
            limit: limit as u64,
            sent: 0,
            finished: 0,
            spin: ProducerSpinPolicy::new(limit),
        },
        Consumer { shared, batch: VecDeque::new(), is_downstream_pending: false, spin: ConsumerSpinPolicy::new(limit) },
    )
}

pub(crate) struct Producer<T> {
    shared: Arc<Shared<T>>,
    /// It is ready while at most this many values are unfinished.
    limit: u64,
    sent: u64,
    /// As last read, so that the consumer's cache line is fetched only when the queue seems full.
    finished: u64,
    spin: ProducerSpinPolicy,
}

impl<T> Producer<T> {
    #[inline]
    fn has_capacity(&mut self) -> bool {
        if self.sent - self.finished > self.limit {
            self.finished = self.shared.progress.load(Ordering::Acquire) / ONE_FINISHED;
        }
        self.sent - self.finished <= self.limit
    }

    #[cold]
    fn wait_for_capacity(&mut self, cx: &mut Context<'_>, may_spin: bool) -> Poll<()> {
        let (progress, needed) = (&self.shared.progress, self.sent - self.limit);
        if !(may_spin && self.spin.spin_until(|| progress.load(Ordering::Relaxed) / ONE_FINISHED >= needed)) {
            let waker = cx.waker().clone();
            let _stale = self.shared.producer_buffer.lock().producer.replace(waker);
            progress.fetch_or(IS_PRODUCER_WAITING, Ordering::AcqRel);
        }
        if self.has_capacity() { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl<T> Collector<T> for Producer<T> {
    #[inline]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        self.sent += 1;
        self.shared.report(1, 1);
        let has_capacity = self.has_capacity();
        let may_spin = !has_capacity && self.spin.begin_wait();
        let mut producer_buffer = self.shared.producer_buffer.lock();
        producer_buffer.values.push_back(value);
        producer_buffer.is_producer_spinning |= may_spin;
        let consumer = producer_buffer.consumer.take();
        drop(producer_buffer);
        wake(consumer);
        if has_capacity { Poll::Ready(()) } else { self.wait_for_capacity(cx, may_spin) }
    }

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.has_capacity() { Poll::Ready(()) } else { self.wait_for_capacity(cx, false) }
    }

    /// A consumer that stops cancels the producer's job instead.
    fn is_closed(&self) -> bool {
        false
    }
}

impl<T> Drop for Producer<T> {
    fn drop(&mut self) {
        let mut producer_buffer = self.shared.producer_buffer.lock();
        producer_buffer.has_ended = true;
        let consumer = producer_buffer.consumer.take();
        drop(producer_buffer);
        wake(consumer);
    }
}

pub(crate) struct Consumer<T> {
    shared: Arc<Shared<T>>,
    /// Taken from the shared buffer, but still counted against the limit.
    batch: VecDeque<T>,
    /// Downstream has not finished the last value.
    is_downstream_pending: bool,
    spin: ConsumerSpinPolicy,
}

impl<T> Consumer<T> {
    /// Ready once the producer has been dropped and `out` has finished all its values.
    #[inline]
    pub(crate) fn poll_emit_items<C: Collector<T> + ?Sized>(&mut self, cx: &mut Context<'_>, out: &mut C) -> Poll<()> {
        if self.is_downstream_pending {
            ready!(out.poll_ready(cx));
            self.finish();
        }
        let mut pace = Pace::begin();
        loop {
            if self.batch.is_empty() {
                ready!(self.poll_batch(cx));
            }
            ready!(pace.poll_next(cx));
            let Some(value) = self.batch.pop_front() else { return Poll::Ready(()) };
            self.is_downstream_pending = true;
            self.shared.report(-1, 0);
            ready!(out.emit(cx, value));
            self.finish();
        }
    }

    #[inline]
    fn finish(&mut self) {
        self.is_downstream_pending = false;
        self.shared.report(0, -1);
        if self.shared.progress.fetch_add(ONE_FINISHED, Ordering::AcqRel) & IS_PRODUCER_WAITING != 0 {
            self.wake_producer();
        }
    }

    #[cold]
    fn wake_producer(&self) {
        self.shared.progress.fetch_and(!IS_PRODUCER_WAITING, Ordering::AcqRel);
        let producer = self.shared.producer_buffer.lock().producer.take();
        wake(producer);
    }

    /// Swaps the empty batch with the shared buffer. It stays empty once the producer has been dropped.
    fn poll_batch(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let (producer_buffer, batch) = (&self.shared.producer_buffer, &mut self.batch);
        let mut take_all = |producer_buffer: &mut ProducerBuffer<T>| {
            mem::swap(&mut producer_buffer.values, batch);
            !batch.is_empty() || producer_buffer.has_ended
        };
        if self.spin.spin_until(|| take_all(&mut producer_buffer.lock())) {
            return Poll::Ready(());
        }
        let waker = cx.waker().clone();
        let mut producer_buffer = producer_buffer.lock();
        if take_all(&mut producer_buffer) {
            self.spin.set_producer_spinning(mem::take(&mut producer_buffer.is_producer_spinning));
            return Poll::Ready(());
        }
        producer_buffer.is_producer_spinning = false;
        let _stale = producer_buffer.consumer.replace(waker);
        drop(producer_buffer);
        Poll::Pending
    }
}
