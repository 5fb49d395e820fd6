//! `par_map`: the collecting task submits values to worker jobs, and delivers their results in order.

use crate::internal::timer::ResettableTimer;
use crate::operators::context::parallel::WorkerConfig;
use crate::operators::context::parallel::work_queue::{OrderedWorkQueue, WorkQueueEvent};
use flow_core::internal::{ScopedJobHandle, is_virtual};
use flow_core::operator::{CompletionState, ConcurrentInput};
use flow_core::{Collector, Failure, Flow, Pace, impl_opaque_debug};
use pin_project::pin_project;
use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

/// The maximum number of buffered values beyond one for each worker.
const BACKLOG: usize = 64;

/// Below this backlog the workers are about to need more.
const LOW_BACKLOG: usize = 16;

/// How long results are batched while the workers have a backlog. Waking the collector for each would take a tenth of
/// their time at 100 µs a value.
const RESULT_BATCH_TIMEOUT: Duration = Duration::from_millis(1);

/// The flow that [`par_map`](crate::ContextExt::par_map) returns.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct ParMap<Up, F, T, U, E> {
    workers: WorkerSet<F, T, U>,
    #[pin]
    upstream: ConcurrentInput<Up>,
    completion: CompletionState<E>,
}

struct WorkerSet<F, T, U> {
    /// One is started whenever a value is submitted and none is idle.
    workers: Vec<ScopedJobHandle<()>>,
    parallelism: usize,
    config: WorkerConfig<F>,
    work_queue: Arc<OrderedWorkQueue<T, U>>,
    /// Results that have been taken from the work queue.
    batch: VecDeque<U>,
    /// Values that upstream has emitted, and whose results downstream has yet to get.
    queued_count: usize,
    /// Downstream has not finished the last result.
    is_downstream_pending: bool,
    /// Runs from the first wait after a delivery.
    batch_timer: ResettableTimer,
}

impl<Up, F, T, U, E> ParMap<Up, F, T, U, E> {
    pub(crate) fn new(upstream: Up, parallelism: usize, config: WorkerConfig<F>) -> Self {
        Self {
            workers: WorkerSet::new(parallelism, config),
            upstream: ConcurrentInput::new(upstream),
            completion: CompletionState::new(),
        }
    }
}

impl<F, T, U> WorkerSet<F, T, U> {
    fn new(parallelism: usize, config: WorkerConfig<F>) -> Self {
        let (work_queue, batch, batch_timer) =
            (Arc::new(OrderedWorkQueue::new()), VecDeque::new(), ResettableTimer::default());
        Self {
            workers: Vec::new(),
            parallelism,
            config,
            work_queue,
            batch,
            queued_count: 0,
            is_downstream_pending: false,
            batch_timer,
        }
    }

    fn has_capacity(&self) -> bool {
        self.queued_count < self.parallelism.saturating_add(BACKLOG)
    }

    /// Ready once downstream has finished the results that are there now.
    #[inline]
    fn poll_emit_items<C: Collector<U> + ?Sized>(&mut self, cx: &mut Context<'_>, out: &mut C) -> Poll<()> {
        if self.is_downstream_pending {
            ready!(out.poll_ready(cx));
            self.is_downstream_pending = false;
        }
        self.work_queue.take_results(&mut self.batch);
        let mut pace = Pace::begin();
        while !self.batch.is_empty() {
            ready!(pace.poll_next(cx));
            self.queued_count -= 1;
            self.batch_timer.unset();
            self.is_downstream_pending = self.batch.pop_front().is_some_and(|result| out.emit(cx, result).is_pending());
            if self.is_downstream_pending {
                return Poll::Pending;
            }
        }
        Poll::Ready(())
    }

    /// Registers for a wake-up at the next result, unless downstream or the budget will cause one.
    fn await_result(&mut self, cx: &mut Context<'_>) {
        if self.queued_count == 0 || self.is_downstream_pending || !self.batch.is_empty() {
            return;
        }
        let backlog_to_wake_at = if self.should_batch_results(cx) { LOW_BACKLOG } else { usize::MAX };
        match self.work_queue.poll_next(cx.waker(), backlog_to_wake_at) {
            Poll::Ready(WorkQueueEvent::Result) => cx.waker().wake_by_ref(),
            // A worker never completes, so this resumes its panic or propagates its cancellation.
            Poll::Ready(WorkQueueEvent::EndOfWorker(index)) => drop(Pin::new(&mut self.workers[index]).poll(cx)),
            Poll::Pending => {}
        }
    }

    fn should_batch_results(&mut self, cx: &mut Context<'_>) -> bool {
        if self.queued_count.saturating_sub(self.parallelism) <= LOW_BACKLOG || is_virtual() {
            return false;
        }
        let now = self.batch_timer.now();
        if !self.batch_timer.is_set() {
            self.batch_timer.set(now + RESULT_BATCH_TIMEOUT);
        }
        self.batch_timer.poll(cx, now).is_pending()
    }
}

impl<T: Send + 'static, U: Send + 'static, F: Fn(T) -> U + Send + Sync + 'static> WorkerSet<F, T, U> {
    #[inline]
    fn submit(&mut self, value: T, waker: &Waker) {
        self.queued_count += 1;
        if !self.work_queue.submit(value) && self.workers.len() < self.parallelism {
            let WorkerConfig { call: transform, context, site } = self.config.clone();
            let worker =
                Worker { transform, work_queue: self.work_queue.clone(), index: self.workers.len(), position: None };
            self.workers.push(ScopedJobHandle::start_at(context, worker, site, waker));
        }
    }
}

impl<Up, F, T, U, E> Flow for ParMap<Up, F, T, U, E>
where
    Up: Flow<Item = T, Error = E>,
    F: Fn(T) -> U + Send + Sync + 'static,
    T: Send + 'static,
    U: Send + 'static,
    E: Failure,
{
    type Item = U;
    type Error = E;

    fn poll_collect<C: Collector<U> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        let workers = this.workers;
        let _ = workers.poll_emit_items(cx, out);
        if !out.is_closed() {
            this.completion.poll_input(this.upstream.as_mut(), |flow| {
                flow.poll_collect(cx, &mut SubmitCollector { workers, out })
            });
        }
        workers.await_result(cx);
        let is_stopped = this.upstream.is_stopped() && workers.queued_count == 0 && !workers.is_downstream_pending;
        if is_stopped {
            this.completion.stop_with(|| workers.workers.clear());
        }
        this.completion.poll_completion(cx, is_stopped)
    }
}

impl<Up: Clone, F, T, U, E> Clone for ParMap<Up, F, T, U, E> {
    fn clone(&self) -> Self {
        let workers = WorkerSet::new(self.workers.parallelism, self.workers.config.clone());
        Self { workers, upstream: self.upstream.clone(), completion: CompletionState::new() }
    }
}

impl_opaque_debug!(ParMap<Up, F, T, U, E>);

struct SubmitCollector<'a, F, T, U, C: ?Sized> {
    workers: &'a mut WorkerSet<F, T, U>,
    out: &'a mut C,
}

impl<F, T, U, C> Collector<T> for SubmitCollector<'_, F, T, U, C>
where
    F: Fn(T) -> U + Send + Sync + 'static,
    T: Send + 'static,
    U: Send + 'static,
    C: Collector<U> + ?Sized,
{
    #[inline]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        self.workers.submit(value, cx.waker());
        self.poll_ready(cx)
    }

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let _ = self.workers.poll_emit_items(cx, self.out);
        if self.workers.has_capacity() && !self.is_closed() { Poll::Ready(()) } else { Poll::Pending }
    }

    fn is_closed(&self) -> bool {
        self.out.is_closed()
    }
}

/// The body of a worker job, which maps values until it is cancelled.
struct Worker<F, T, U> {
    transform: Arc<F>,
    work_queue: Arc<OrderedWorkQueue<T, U>>,
    index: usize,
    /// Of the value that it is working on.
    position: Option<u64>,
}

impl<T, U, F: Fn(T) -> U> Future for Worker<F, T, U> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let (position, value) = ready!(self.work_queue.poll_value(cx.waker()));
        self.position = Some(position);
        let result = (self.transform)(value);
        self.position = None;
        self.work_queue.complete(position, result);
        // One value per poll: the collector may need this thread, and the next value may take long.
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}

impl<F, T, U> Drop for Worker<F, T, U> {
    fn drop(&mut self) {
        self.work_queue.report_worker_exit(self.index, self.position);
    }
}
