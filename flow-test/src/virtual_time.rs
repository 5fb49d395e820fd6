//! Control of a test's virtual time.

use crate::event_queue::WakeCondition;
use crate::runner::current;
use flow_core::DispatcherRef;
use flow_core::time::{Clock, Instant};
use std::time::Duration;

/// The test's virtual dispatcher called `name`. It is serial, and shares the test's thread and clock.
///
/// The same name gives the same dispatcher. `main`, `main_immediate`, `default` and `io` are those that
/// [`dispatchers`](flow_core::dispatchers) gives in a test. `unconfined` runs a job in the call that wakes it.
///
/// # Panics
/// Outside [`run_test`](crate::run_test).
///
/// ```
/// use flowline::{prelude::*, test};
///
/// test::run_test(async {
///     assert_eq!(test::dispatcher("database").name(), "database");
///     assert_eq!(test::dispatcher("io"), dispatchers::io());
/// });
/// ```
#[doc(alias("StandardTestDispatcher", "UnconfinedTestDispatcher"))]
#[track_caller]
pub fn dispatcher(name: &str) -> DispatcherRef {
    current().event_loop.dispatcher(name)
}

/// The virtual time since the test began.
///
/// # Panics
/// Outside [`run_test`](crate::run_test).
#[doc(alias = "currentTime")]
#[track_caller]
pub fn now() -> Duration {
    current().event_loop.elapsed()
}

/// Waits until everything else that can run at the present virtual time has run.
///
/// # Panics
/// Outside [`run_test`](crate::run_test).
///
/// ```
/// use flowline::{prelude::*, test};
///
/// test::run_test(async {
///     let scope = Scope::new(dispatchers::default());
///     let job = scope.launch(async {});
///     test::run_current().await;
///     assert!(job.is_completed());
/// });
/// ```
#[doc(alias = "runCurrent", alias = "triggerActions")]
pub async fn run_current() {
    current().event_loop.wait_for(WakeCondition::NoReadyTasks).await;
}

/// Lets `duration` of virtual time pass. Timers fire in order, each at its own time.
///
/// Unlike in Kotlin, what is due at the very end runs too. A duration too long for the clock fires every timer, as
/// [`advance_until_idle`] does.
///
/// # Panics
/// Outside [`run_test`](crate::run_test).
///
/// ```
/// use flowline::{prelude::*, test};
/// use std::time::Duration;
///
/// test::run_test(async {
///     let scope = Scope::new(dispatchers::default());
///     let job = scope.launch(delay(Duration::from_millis(100)));
///     test::advance_time_by(Duration::from_millis(99)).await;
///     assert!(!job.is_completed());
///     test::advance_time_by(Duration::from_millis(1)).await;
///     assert!(job.is_completed());
/// });
/// ```
#[doc(alias = "advanceTimeBy")]
pub async fn advance_time_by(duration: Duration) {
    let event_loop = current().event_loop.clone();
    let end = event_loop.now() + duration;
    event_loop.wait_for(if end == Instant::NEVER { WakeCondition::Idle } else { WakeCondition::At(end) }).await;
    run_current().await;
}

/// Lets virtual time pass until nothing else can run, no [real work](real_work) is left, and no timer but those of
/// the [`background_scope`](crate::background_scope).
///
/// # Panics
/// Outside [`run_test`](crate::run_test).
///
/// ```
/// use flowline::{prelude::*, test};
/// use std::time::Duration;
///
/// test::run_test(async {
///     let scope = Scope::new(dispatchers::default());
///     scope.launch(delay(Duration::from_secs(7)));
///     test::advance_until_idle().await;
///     assert_eq!(test::now(), Duration::from_secs(7));
/// });
/// ```
#[doc(alias = "advanceUntilIdle")]
pub async fn advance_until_idle() {
    current().event_loop.wait_for(WakeCondition::Idle).await;
}

/// Awaits something that happens in real time, such as a reply from a thread, and keeps the clock from jumping
/// meanwhile.
///
/// A timer then fires only when as much real time has passed, so a timeout around the work means what it does in an
/// app. If no timer fires, the work takes no virtual time. A job on a real dispatcher is treated so without this call.
///
/// # Panics
/// Outside [`run_test`](crate::run_test).
///
/// ```
/// use flowline::{prelude::*, test};
/// use std::time::Duration;
///
/// test::run_test(async {
///     let (completer, reply) = completable();
///     std::thread::spawn(move || completer.complete(42));
///     let reply = with_timeout(Duration::from_secs(30), test::real_work(reply)).await;
///     assert_eq!((reply.unwrap().unwrap(), test::now()), (42, Duration::ZERO));
/// });
/// ```
pub async fn real_work<T>(work: impl IntoFuture<Output = T>) -> T {
    let _pause_guard = current().event_loop.pause_clock();
    work.await
}
