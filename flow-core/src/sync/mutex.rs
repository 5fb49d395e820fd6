//! A value behind a semaphore.

use super::semaphore::Request;
use super::{Permit, Semaphore, WithPermit};
use crate::impl_opaque_debug;
use crate::util::primitives::SpinLock;
use pin_project::pin_project;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// Locking takes both permits. `with_lock` keeps one and gives the other to the guard, so either keeps the lock held.
const PERMITS: usize = 2;

struct Shared<T> {
    semaphore: Semaphore,
    /// Stores the value while no guard has it.
    value_slot: SpinLock<Option<Box<T>>>,
}

/// A lock that may be held across an `await`. Clones share the lock and the value.
///
/// It is fair, and not reentrant. A panic does not poison it.
///
/// ```
/// use flowline::{prelude::*, sync::Mutex};
///
/// let count = Mutex::new(0);
/// run_blocking(scope(async |scope| {
///     for _ in 0..10 {
///         scope.launch(count.with_lock(async |mut count| {
///             let seen = *count;
///             yield_now().await;
///             *count = seen + 1;
///         }));
///     }
/// }));
/// assert_eq!(count.try_lock().as_deref(), Some(&10));
/// ```
pub struct Mutex<T>(Arc<Shared<T>>);

impl<T> Mutex<T> {
    /// Creates an unlocked mutex.
    pub fn new(value: T) -> Self {
        Self(Arc::new(Shared { semaphore: Semaphore::new(PERMITS), value_slot: SpinLock::new(Some(Box::new(value))) }))
    }

    /// Waits for the lock, which is released as soon as the guard is dropped.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future removes it from the queue. If the lock was already assigned to it, the next waiter gets it.
    pub fn lock(&self) -> Lock<T> {
        Lock { shared: Some(self.0.clone()), request: Request::new(PERMITS) }
    }

    /// Takes the lock if it is free.
    #[doc(alias = "tryLock")]
    pub fn try_lock(&self) -> Option<MutexGuard<T>> {
        self.0.semaphore.try_take(PERMITS).then(|| MutexGuard::new(self.0.clone()))
    }

    /// Waits for the lock and runs `body` with its guard. The lock is released only when the cleanup that `body`
    /// registers has ended, also if this future is dropped: a cancelled `with_context` inside has stopped before the
    /// next task acquires the lock.
    #[doc(alias = "withLock")]
    pub fn with_lock<R, F, Fut>(&self, body: F) -> WithLock<T, F, Fut, R>
    where
        F: FnOnce(MutexGuard<T>) -> Fut,
        Fut: Future<Output = R>,
    {
        WithLock { running: None, lock: self.lock(), body: Some(body) }
    }

    /// Whether some task has the lock.
    #[doc(alias = "isLocked")]
    pub fn is_locked(&self) -> bool {
        self.0.semaphore.available_permits() < PERMITS
    }
}

impl<T> Clone for Mutex<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> fmt::Debug for Mutex<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mutex").field("is_locked", &self.is_locked()).finish_non_exhaustive()
    }
}

/// Access to the value of a locked [`Mutex`]. It borrows nothing, so it can move into another job.
#[must_use = "the lock is released when this is dropped, so bind it to a name"]
#[doc(alias = "unlock", alias = "holdsLock")]
pub struct MutexGuard<T> {
    value: Option<Box<T>>,
    shared: Arc<Shared<T>>,
    permits: usize,
}

impl<T> MutexGuard<T> {
    fn new(shared: Arc<Shared<T>>) -> Self {
        let value = shared.value_slot.lock().take();
        Self { value, shared, permits: PERMITS }
    }

    fn split_off_permit(&mut self) -> Permit {
        self.permits -= 1;
        Permit(self.shared.semaphore.clone())
    }
}

impl<T> Deref for MutexGuard<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("the last guard put the value back before it unlocked")
    }
}

impl<T> DerefMut for MutexGuard<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value.as_mut().expect("the last guard put the value back before it unlocked")
    }
}

impl<T> Drop for MutexGuard<T> {
    fn drop(&mut self) {
        *self.shared.value_slot.lock() = self.value.take();
        self.shared.semaphore.release(self.permits);
    }
}

impl<T: fmt::Debug> fmt::Debug for MutexGuard<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

/// The future of [`Mutex::lock`].
#[must_use = "nothing is locked until this is awaited"]
pub struct Lock<T> {
    /// It moves into the guard.
    shared: Option<Arc<Shared<T>>>,
    request: Request,
}

impl<T> Future for Lock<T> {
    type Output = MutexGuard<T>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<MutexGuard<T>> {
        let Self { shared, request } = self.get_mut();
        let locked = shared.take_if(|shared| request.is_granted(&shared.semaphore, cx));
        locked.map(MutexGuard::new).map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T> Drop for Lock<T> {
    fn drop(&mut self) {
        if let Some(shared) = &self.shared {
            self.request.cancel_wait(&shared.semaphore);
        }
    }
}

impl_opaque_debug!(Lock<T>);

/// The future of [`Mutex::with_lock`].
#[must_use = "futures do nothing unless awaited"]
#[pin_project]
pub struct WithLock<T, F, Fut, R> {
    #[pin]
    running: Option<WithPermit<Fut, R>>,
    lock: Lock<T>,
    body: Option<F>,
}

impl<T, R, F, Fut> Future for WithLock<T, F, Fut, R>
where
    F: FnOnce(MutexGuard<T>) -> Fut,
    Fut: Future<Output = R>,
{
    type Output = R;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<R> {
        let mut this = self.project();
        if this.running.is_none() {
            let mut guard = ready!(Pin::new(this.lock).poll(cx));
            let permit = guard.split_off_permit();
            this.running.set(this.body.take().map(|body| WithPermit::hold_permit(permit, body(guard))));
        }
        this.running.as_pin_mut().map_or(Poll::Pending, |running| running.poll(cx))
    }
}

impl<T, F, Fut, R> fmt::Debug for WithLock<T, F, Fut, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WithLock").field("running", &self.running).finish_non_exhaustive()
    }
}
