//! One collector's view of a shared flow. It copies values in batches, and takes them one at a time.

use super::buffer::{Progress, TakeResult};
use super::state::SharedFlowState;
use crate::Snapshot;
use crate::internal::next_value::{poll_next_value, wait_within_budget};
use flow_core::internal::primitives::atomic::Ordering;
use flow_core::internal::{SmallVec, run_with_finalizer};
use flow_core::{Collector, Failure, Flow, Never, Pace, impl_opaque_debug};
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// The maximum number of inline values that a subscriber copies under one acquisition of the lock.
const BATCH: usize = 64;
/// The same for values whose copies are counted references, and so cost more if they are not used.
const COUNTED_BATCH: usize = 8;
/// The largest value of which a batch fits on the stack.
const BATCHED_SIZE: usize = 512;

/// The flow that [`SharedFlow::subscribe`](crate::SharedFlow::subscribe) returns.
///
/// It is a subscriber until it is dropped or has ended, so it suspends emitters even before it is collected.
#[must_use = "the subscription ends when this is dropped"]
pub struct SharedSubscription<T, E = Never> {
    shared: Arc<SharedFlowState<T, E>>,
    /// `None` once it has ended.
    key: Option<usize>,
    progress: Arc<Progress>,
    /// How many values to copy in one batch. Those left when the collector suspends are copied again.
    batch_size: usize,
    missed_count: u64,
}

impl<T, E> SharedSubscription<T, E> {
    /// `None` if new subscribers must use another buffer.
    pub(super) fn new(shared: &Arc<SharedFlowState<T, E>>) -> Option<Self> {
        let progress = Arc::<Progress>::default();
        let (subscription, is_superseded) = shared.counter.add_subscriber(|generation| {
            let (key, is_superseded) =
                shared.change(|buffer, _| (buffer.subscribe(progress.clone(), generation), buffer.is_superseded));
            (
                Self { shared: shared.clone(), key: Some(key), progress, batch_size: BATCH, missed_count: 0 },
                is_superseded,
            )
        });
        (!is_superseded).then_some(subscription)
    }

    /// How many values the overflow policy has dropped for this subscriber since the last call. It counts those that
    /// were emitted before the last value that the subscriber has taken, and at the end all of them.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let readings = MutableSharedFlow::with_buffer(0, 2, BufferOverflow::DropOldest);
    /// let mut subscription = readings.subscribe();
    /// (1..=5).for_each(|reading| readings.try_emit(reading).unwrap());
    /// assert_eq!(run_blocking(subscription.next()), Some(4));
    /// assert_eq!(subscription.take_missed_count(), 3);
    /// ```
    #[doc(alias = "Lagged")]
    pub fn take_missed_count(&mut self) -> u64 {
        mem::take(&mut self.missed_count)
    }

    /// Pairs each value with the number of values that the overflow policy has dropped right before it. It changes
    /// nothing about order, buffering, errors or cancellation.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let readings = MutableSharedFlow::with_buffer(0, 2, BufferOverflow::DropOldest);
    /// let counted = readings.subscribe().with_missed_count();
    /// (1..=5).for_each(|reading| readings.try_emit(reading).unwrap());
    /// readings.close();
    /// assert_eq!(run_blocking(counted.to_vec()), [(3, 4), (0, 5)]);
    /// ```
    pub fn with_missed_count(self) -> WithMissedCount<T, E> {
        WithMissedCount(self)
    }

    fn unsubscribe(&mut self) {
        if let Some(key) = self.key.take() {
            run_with_finalizer(
                || self.shared.change(|buffer, actions| buffer.unsubscribe(key, actions)),
                || self.shared.counter.remove_subscriber(),
            );
        }
    }

    /// Publishes this subscriber's position.
    #[inline(never)]
    fn report(&self, key: usize, is_batch_over: bool) {
        self.shared.change(|buffer, _| if is_batch_over { buffer.end_batch(key) } else { buffer.update_position(key) });
    }
}

impl<T: Clone, E> SharedSubscription<T, E> {
    /// Emits values until there can be no more.
    #[inline]
    fn poll_values<const CAPACITY: usize, C: Collector<T> + ?Sized>(
        &mut self,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<()> {
        ready!(out.poll_ready(cx));
        let mut pace = Pace::begin();
        ready!(pace.poll_next(cx));
        let mut batch = SmallVec::<Snapshot<T>, CAPACITY>::new();
        while let Some(key) = self.key {
            let batch_size = self.batch_size.min(CAPACITY);
            match self.shared.change(|buffer, actions| {
                buffer.take(key, batch_size, &mut batch, &mut self.missed_count, cx.waker(), actions)
            }) {
                TakeResult::End => self.unsubscribe(),
                TakeResult::Nothing => return Poll::Pending,
                TakeResult::Last(value) => {
                    _ = out.emit(cx, value.into_value());
                    return Poll::Pending;
                }
                TakeResult::From(start) => {
                    let copied = batch.len();
                    let (emitted, may_continue) = self.deliver(key, start, batch.drain(..), &mut pace, cx, out);
                    self.batch_size = if may_continue { BATCH.min(self.batch_size * 2) } else { emitted };
                    if !may_continue {
                        if copied > 1 {
                            self.report(key, true);
                        }
                        return Poll::Pending;
                    }
                }
            }
        }
        Poll::Ready(())
    }

    /// Emits a batch whose first value, at `start`, is already taken. Returns how many it emitted, and whether it may
    /// continue; if so, the next value has been charged to the budget.
    #[inline]
    fn deliver<C: Collector<T> + ?Sized>(
        &self,
        key: usize,
        start: u64,
        batch: impl Iterator<Item = Snapshot<T>>,
        pace: &mut Pace,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> (usize, bool) {
        let (shared, progress) = (&*self.shared, &self.progress.0);
        let (mut position, mut reported) = (start, start + 1);
        for value in batch {
            position += 1;
            progress.store(position, Ordering::Relaxed);
            if shared.is_blocked_in(reported..position) {
                self.report(key, false);
                reported = position;
            }
            if out.emit(cx, value.into_value()).is_pending() || pace.poll_next(cx).is_pending() {
                return ((position - start) as usize, false);
            }
        }
        ((position - start) as usize, true)
    }
}

impl<T: Clone, E: Failure + Clone> SharedSubscription<T, E> {
    /// The next value, in a `Result` if the flow can fail. `None` once the flow has ended.
    ///
    /// Dropping the future loses no value.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let events = MutableSharedFlow::with_buffer(0, 8, BufferOverflow::Suspend);
    /// let mut subscription = events.subscribe();
    /// events.try_emit("saved").unwrap();
    /// events.close();
    /// run_blocking(async { assert_eq!([subscription.next().await, subscription.next().await], [Some("saved"), None]) });
    /// ```
    #[allow(clippy::should_implement_trait, reason = "it is async")]
    pub fn next(&mut self) -> impl Future<Output = Option<E::Output<T>>> + Unpin {
        let has_ended = self.key.is_none();
        wait_within_budget(move |cx| {
            let next = if has_ended { Ok(None) } else { ready!(poll_next_value(self, cx)) };
            Poll::Ready(next.transpose().map(E::output))
        })
    }
}

/// The flow that [`SharedSubscription::with_missed_count`] returns.
#[must_use = "the subscription ends when this is dropped"]
pub struct WithMissedCount<T, E>(SharedSubscription<T, E>);

impl<T: Clone, E: Failure + Clone> Flow for WithMissedCount<T, E> {
    type Item = (u64, T);
    type Error = E;

    fn poll_collect<C: Collector<(u64, T)> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let subscription = &mut self.get_mut().0;
        ready!(out.poll_ready(cx));
        let mut pace = Pace::begin();
        loop {
            ready!(pace.poll_next(cx));
            let Some(value) = ready!(poll_next_value(subscription, cx))? else { return Poll::Ready(Ok(())) };
            ready!(out.emit(cx, (subscription.take_missed_count(), value)));
        }
    }
}

impl<T: Clone, E: Failure + Clone> Flow for SharedSubscription<T, E> {
    type Item = T;
    type Error = E;

    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let this = self.get_mut();
        if const { Snapshot::<T>::IS_INLINE } {
            ready!(this.poll_values::<BATCH, C>(cx, out));
        } else if const { size_of::<T>() <= BATCHED_SIZE } {
            ready!(this.poll_values::<COUNTED_BATCH, C>(cx, out));
        } else {
            ready!(this.poll_values::<1, C>(cx, out));
        }
        this.shared.observe_close_reason().clone().poll_result(cx)
    }
}

impl<T, E> Drop for SharedSubscription<T, E> {
    fn drop(&mut self) {
        self.unsubscribe();
    }
}

impl_opaque_debug!(SharedSubscription<T, E>, WithMissedCount<T, E>);
