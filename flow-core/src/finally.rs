//! The two ways in which user code registers async cleanup.

use crate::cleanup::{FallbackSpawner, PendingCleanup, forward_cleanups};
use crate::impl_opaque_debug;
use crate::job::fallback_spawner;
use crate::poll::cancellation;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::pin::Pin;
use std::task::{Context, Poll};
use sync_wrapper::SyncWrapper;

/// Guards `resource`, and runs the async `cleanup` on it when the guard is dropped.
///
/// The code that drops the guard (a job, a flow body, `take`, `with_timeout` and so on) awaits the cleanup before it
/// ends. Guards that are dropped together clean up one after the other, in the order of their drops. Those that are
/// dropped at different times, with a suspension between, clean up concurrently. Nothing cancels them. If none of these
/// did the dropping, as under `tokio::select!`, the cleanup runs on the default dispatcher, and
/// [`await_detached_cleanup`](crate::await_detached_cleanup) waits for it.
///
/// The code after a guard's block does not wait for it: call [`Finally::finish`] for that.
///
/// ```
/// use flowline::prelude::*;
/// use std::sync::mpsc;
/// use std::time::Duration;
///
/// let (log, logged) = mpsc::channel();
/// flowline::test::run_test(async {
///     let query = async {
///         let connection = finally(log, async |log| {
///             delay(Duration::from_secs(1)).await;
///             log.send("closed").unwrap();
///         });
///         connection.send("opened").unwrap();
///         await_cancellation().await
///     };
///     assert!(with_timeout(Duration::from_secs(5), query).await.is_err());
///     assert_eq!(Vec::from_iter(logged.try_iter()), ["opened", "closed"]);
/// });
/// ```
#[doc(alias = "using", alias = "doFinally")]
pub fn finally<R, F, Fut>(resource: R, cleanup: F) -> Finally<R>
where
    R: Send + 'static,
    F: FnOnce(R) -> Fut + Send + 'static,
    Fut: Future<Output = ()> + Send + 'static,
{
    let start: Start<R> = Box::new(|resource| Box::pin(async { cleanup(resource).await }));
    Finally(Some(GuardState { resource, start: start.into(), fallback_spawner: fallback_spawner() }))
}

type Start<R> = Box<dyn FnOnce(R) -> Pin<Box<dyn Future<Output = ()> + Send>> + Send>;

/// The guard that [`finally`] returns. It dereferences to the resource.
#[must_use = "the cleanup starts when this guard is dropped, so bind it to a name"]
pub struct Finally<R>(Option<GuardState<R>>);

struct GuardState<R> {
    resource: R,
    start: SyncWrapper<Start<R>>,
    fallback_spawner: FallbackSpawner,
}

impl<R> GuardState<R> {
    fn into_cleanup(self) -> PendingCleanup {
        PendingCleanup {
            future: self.start.into_inner()(self.resource),
            is_concurrent: false,
            fallback_spawner: self.fallback_spawner,
        }
    }
}

impl<R> Finally<R> {
    /// Runs the cleanup now. If the returned future is dropped, the cleanup still runs to completion.
    pub fn finish(mut self) -> NonCancellable<()> {
        let PendingCleanup { future, fallback_spawner, .. } =
            self.0.take().expect("the resource is present until the guard is consumed").into_cleanup();
        NonCancellable { future: Some(future), is_started: true, fallback_spawner }
    }
}

impl<R> Deref for Finally<R> {
    type Target = R;

    fn deref(&self) -> &R {
        &self.0.as_ref().expect("the resource is present until the guard is consumed").resource
    }
}

impl<R> DerefMut for Finally<R> {
    fn deref_mut(&mut self) -> &mut R {
        &mut self.0.as_mut().expect("the resource is present until the guard is consumed").resource
    }
}

impl<R> Drop for Finally<R> {
    fn drop(&mut self) {
        if let Some(state) = self.0.take() {
            forward_cleanups([state.into_cleanup()]);
        }
    }
}

impl<R: fmt::Debug> fmt::Debug for Finally<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Finally").field(&**self).finish()
    }
}

/// Runs `future` to completion once it has started, even if the caller is cancelled meanwhile.
///
/// A cancelled caller is dropped immediately, as always, and runs no further. The rest of `future` then runs as its
/// cleanup, and its output is dropped.
///
/// ```
/// use flowline::prelude::*;
/// use flowline::test::{now, run_test};
/// use std::time::Duration;
///
/// run_test(async {
///     let save = non_cancellable(delay(Duration::from_secs(3)));
///     assert!(with_timeout(Duration::from_secs(1), save).await.is_err());
///     assert_eq!(now(), Duration::from_secs(3));
/// });
/// ```
pub fn non_cancellable<T: 'static>(future: impl Future<Output = T> + Send + 'static) -> NonCancellable<T> {
    NonCancellable { future: Some(Box::pin(future)), is_started: false, fallback_spawner: fallback_spawner() }
}

/// The future that [`non_cancellable`] and [`Finally::finish`] return.
#[must_use = "futures do nothing unless awaited"]
pub struct NonCancellable<T: 'static> {
    future: Option<Pin<Box<dyn Future<Output = T> + Send>>>,
    is_started: bool,
    fallback_spawner: FallbackSpawner,
}

impl<T> Future for NonCancellable<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        // Held outside `self`, so that a future which panics is not registered as cleanup.
        let mut future = self.future.take().expect("`non_cancellable` was polled after it completed");
        self.is_started = true;
        let polled = cancellation::run_non_cancellable(|| future.as_mut().poll(cx));
        if polled.is_pending() {
            self.future = Some(future);
        }
        polled
    }
}

impl<T> Drop for NonCancellable<T> {
    fn drop(&mut self) {
        if let Some(future) = self.future.take().filter(|_| self.is_started) {
            let future = Box::pin(async { drop(future.await) });
            forward_cleanups([PendingCleanup {
                future,
                is_concurrent: true,
                fallback_spawner: self.fallback_spawner.clone(),
            }]);
        }
    }
}

impl_opaque_debug!(NonCancellable<T>);
