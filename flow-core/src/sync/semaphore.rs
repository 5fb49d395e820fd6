//! Permits that are assigned to waiters in order of arrival.

use super::WithPermit;
use crate::poll::budget::BudgetCheck;
use crate::util::primitives::SpinLock;
use crate::util::wait_queue::{WaitQueue, WaiterId, WakeList};
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

/// Limits how many tasks do something concurrently. Clones share the permits.
///
/// It is fair: a released permit goes to the task that has waited longest, and a later request cannot overtake.
///
/// ```
/// use flowline::{prelude::*, sync::Semaphore};
/// use std::time::Duration;
///
/// flowline::test::run_test(async {
///     let connections = Semaphore::new(2);
///     scope(async |scope| {
///         for _ in 0..4 {
///             scope.launch(connections.with_permit(async { delay(Duration::from_secs(1)).await }));
///         }
///     })
///     .await;
///     assert_eq!(flowline::test::now(), Duration::from_secs(2));
/// });
/// ```
#[derive(Clone)]
pub struct Semaphore(Arc<SpinLock<State>>);

struct State {
    available: usize,
    /// Each with the number of permits that it asks for.
    waiters: WaitQueue<usize>,
}

impl State {
    #[inline]
    fn try_take(&mut self, count: usize) -> bool {
        let is_free = self.waiters.is_empty() && self.available >= count;
        if is_free {
            self.available -= count;
        }
        is_free
    }

    #[inline]
    fn release(&mut self, count: usize, wake_list: &mut WakeList) {
        self.available += count;
        while self.waiters.front().is_some_and(|&requested| requested <= self.available)
            && let Some((_, waiter)) = self.waiters.pop()
        {
            self.available -= waiter.payload;
            wake_list.push(waiter.waker);
        }
    }
}

impl Semaphore {
    /// Creates a semaphore with `permits` permits.
    ///
    /// # Panics
    ///
    /// If `permits` is 0, since every wait would then last indefinitely.
    #[track_caller]
    pub fn new(permits: usize) -> Self {
        assert!(permits > 0, "`Semaphore::new`: `permits` is 0, but a semaphore needs at least one permit");
        Self(Arc::new(SpinLock::new(State { available: permits, waiters: WaitQueue::default() })))
    }

    /// Waits for a permit, which is released when it is dropped.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future removes it from the queue. A permit that was already assigned to it goes to the next waiter.
    #[inline]
    pub fn acquire(&self) -> Acquire {
        Acquire { semaphore: Some(self.clone()), request: Request::new(1) }
    }

    /// Takes a permit if one is free.
    #[doc(alias = "tryAcquire")]
    pub fn try_acquire(&self) -> Option<Permit> {
        self.try_take(1).then(|| Permit(self.clone()))
    }

    /// Waits for a permit and runs `body` with it. The permit is released only when the cleanup that `body` registers
    /// has ended, also if this future is dropped.
    #[doc(alias = "withPermit")]
    pub fn with_permit<R, Fut: Future<Output = R>>(&self, body: Fut) -> WithPermit<Fut, R> {
        WithPermit::after(self.acquire(), body)
    }

    /// How many permits are free.
    #[doc(alias = "availablePermits")]
    pub fn available_permits(&self) -> usize {
        self.0.lock().available
    }

    pub(super) fn try_take(&self, count: usize) -> bool {
        self.0.lock().try_take(count)
    }

    #[inline]
    pub(super) fn release(&self, count: usize) {
        self.update(|state, wake_list| state.release(count, wake_list));
    }

    #[inline]
    fn update<R>(&self, change: impl FnOnce(&mut State, &mut WakeList) -> R) -> R {
        WakeList::after(|wake_list| change(&mut self.0.lock(), wake_list))
    }
}

impl fmt::Debug for Semaphore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Semaphore").field("available_permits", &self.available_permits()).finish()
    }
}

/// A permit of a [`Semaphore`]. It borrows nothing, and dropping it releases it.
#[derive(Debug)]
#[must_use = "the permit is released when this is dropped, so bind it to a name"]
#[doc(alias = "release")]
pub struct Permit(pub(super) Semaphore);

impl Drop for Permit {
    #[inline]
    fn drop(&mut self) {
        self.0.release(1);
    }
}

/// A wait for `count` permits. Its owner releases them once it is ready, and abandons it otherwise.
#[derive(Debug)]
pub(super) struct Request {
    count: usize,
    waiter_id: Option<WaiterId>,
    budget_check: BudgetCheck,
}

impl Request {
    #[inline]
    pub(super) fn new(count: usize) -> Self {
        Self { count, waiter_id: None, budget_check: BudgetCheck::default() }
    }

    #[inline]
    pub(super) fn is_granted(&mut self, semaphore: &Semaphore, cx: &mut Context<'_>) -> bool {
        self.budget_check.poll(cx).is_ready()
            && semaphore.update(|state, wake_list| match self.waiter_id {
                Some(waiting) => !state.waiters.refresh(waiting, cx.waker(), wake_list),
                None if state.try_take(self.count) => true,
                None => {
                    self.waiter_id = Some(state.waiters.push(cx.waker(), self.count));
                    false
                }
            })
    }

    pub(super) fn cancel_wait(&self, semaphore: &Semaphore) {
        if let Some(waiter_id) = self.waiter_id {
            semaphore.update(|state, wake_list| {
                let granted = if state.waiters.remove(waiter_id, wake_list).is_some() { 0 } else { self.count };
                state.release(granted, wake_list);
            });
        }
    }
}

/// The future of [`Semaphore::acquire`].
#[derive(Debug)]
#[must_use = "nothing is acquired until this is awaited"]
pub struct Acquire {
    /// It moves into the permit.
    semaphore: Option<Semaphore>,
    request: Request,
}

impl Future for Acquire {
    type Output = Permit;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Permit> {
        let Self { semaphore, request } = self.get_mut();
        semaphore.take_if(|semaphore| request.is_granted(semaphore, cx)).map(Permit).map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Acquire {
    #[inline]
    fn drop(&mut self) {
        if let Some(semaphore) = &self.semaphore {
            self.request.cancel_wait(semaphore);
        }
    }
}
