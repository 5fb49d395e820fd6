//! The dispatchers that come with flowline.
//!
//! | Work | Dispatcher |
//! | --- | --- |
//! | computing, and waiting without blocking | [`default`] |
//! | calls that block a thread | [`io`] |
//! | on the UI thread | [`main`], [`main_immediate`] |
//! | tokio's I/O and timers, in a program with no runtime | `tokio`, with the feature of that name |
//! | at most `n` at a time | [`DispatcherRef::limited_parallelism`] |
//! | on whichever thread wakes the job | [`unconfined`] |
//! | on threads set aside for it | [`single_thread`], [`thread_pool`], [`Scheduler`] |
//!
//! In a browser, [`default`], [`io`] and [`main`] all run their jobs on the event loop of the page.

pub(crate) mod blocking;
pub(crate) mod contract;
pub(crate) mod event_loop;
mod limited;
pub(crate) mod local_set;
#[cfg(all(test, flowline_loom))]
mod loom_limited;
mod main_loop;
mod thread_pool;
#[cfg(feature = "tokio")]
mod tokio_runner;
#[cfg(feature = "tokio")]
mod tokio_runtime;
mod unconfined;
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
mod wasm;

pub(crate) use blocking::assert_not_blocked;
pub(crate) use event_loop::{EventLoop, block_on};
pub use main_loop::{MainLoop, main, main_immediate};
pub use thread_pool::{Scheduler, SchedulerBuilder, ThreadPool, single_thread, thread_pool};
#[cfg(all(feature = "tokio", not(target_family = "wasm")))]
use tokio_runtime::block_in_place;
#[cfg(feature = "tokio")]
pub(crate) use tokio_runtime::outside_tokio_budget;
#[cfg(all(feature = "tokio", not(target_family = "wasm")))]
use tokio_runtime::release_tokio_worker;
#[cfg(feature = "tokio")]
pub use tokio_runtime::tokio;
pub(crate) use unconfined::submit;

use crate::overrides;
use contract::DispatcherRef;
use std::sync::{LazyLock, OnceLock};

static DEFAULT: OnceLock<DispatcherRef> = OnceLock::new();
static GLOBAL: LazyLock<Scheduler> = LazyLock::new(|| Scheduler::builder().build_named("default", "io"));

/// The shared work-stealing pool, which runs one job per core at a time, and at least two.
///
/// [`set_default`] replaces it. Its threads start on demand. A job that blocks one delays others: move such calls to [`io`].
///
/// ```
/// use flowline::prelude::*;
///
/// let sum = run_blocking(with_context(dispatchers::default(), async { (1..=100).sum::<u32>() }));
/// assert_eq!(sum, 5050);
/// ```
#[doc(alias = "computation")]
pub fn default() -> DispatcherRef {
    let test_override = overrides::read(|overrides| overrides.default.clone());
    #[cfg(feature = "tokio")]
    let test_override = test_override.or_else(tokio_runtime::paused_default);
    test_override.unwrap_or_else(|| DEFAULT.get_or_init(get_bundled_default).clone())
}

fn get_bundled_default() -> DispatcherRef {
    cfg_select! {
        all(target_family = "wasm", target_os = "unknown") => wasm::DEFAULT.clone(),
        _ => GLOBAL.cpu(),
    }
}

/// Makes `dispatcher` the result of [`default`] for the rest of the process, also in libraries.
///
/// A tokio application calls it first in `main`, with `dispatchers::tokio()`. Its jobs then run on its own workers, and
/// the bundled pool starts threads only for [`io`]. A test under virtual or paused time keeps its own default.
///
/// # Panics
///
/// If [`default`] has already returned another dispatcher, or this has been called with another.
///
/// ```standalone_crate
/// use flowline::prelude::*;
///
/// let pool = dispatchers::thread_pool("app", 2);
/// dispatchers::set_default(pool.dispatcher());
/// assert_eq!(dispatchers::default(), pool.dispatcher());
/// ```
#[track_caller]
pub fn set_default(dispatcher: DispatcherRef) {
    let current = DEFAULT.get_or_init(|| dispatcher.clone());
    assert!(
        *current == dispatcher,
        "`set_default` was called with `{dispatcher:?}`, but `{current:?}` is in use as the default: call it once, at \
         the start of `main`"
    );
}

/// The dispatcher for blocking calls, of which it runs up to 64 at a time, or one per core if that is more.
///
/// It shares its threads with [`default`], so a job can move between the two without a thread switch, but neither
/// takes capacity from the other. Its [views](DispatcherRef::limited_parallelism) do not count against its limit.
///
/// ```
/// use flowline::prelude::*;
///
/// let exists = run_blocking(with_context(dispatchers::io(), async { std::env::temp_dir().exists() }));
/// assert!(exists);
/// ```
pub fn io() -> DispatcherRef {
    let test_override = overrides::read(|overrides| overrides.io.clone());
    #[cfg(feature = "tokio")]
    let test_override = test_override.or_else(tokio_runtime::paused_io);
    test_override.unwrap_or_else(|| {
        cfg_select! {
            all(target_family = "wasm", target_os = "unknown") => wasm::IO.clone(),
            _ => GLOBAL.io(),
        }
    })
}

/// Runs a job inline, in whichever thread starts or wakes it, before that call returns.
///
/// Unconfined jobs that start or wake each other nest like function calls, up to 16 deep. Deeper ones run in order as
/// soon as the innermost suspends, which bounds the stack. A job that yields, or that a timer wakes, continues in
/// [`io`], so that it can delay neither its waker nor other timers.
///
/// ```
/// use flowline::prelude::*;
/// use std::thread;
///
/// let ran_on = run_blocking(with_context(dispatchers::unconfined(), async { thread::current().id() }));
/// assert_eq!(ran_on, thread::current().id());
/// ```
#[doc(alias = "trampoline")]
pub fn unconfined() -> DispatcherRef {
    static UNCONFINED: LazyLock<DispatcherRef> = LazyLock::new(|| DispatcherRef::new(unconfined::Unconfined));
    UNCONFINED.clone()
}

#[cfg(not(feature = "tokio"))]
pub(crate) fn outside_tokio_budget<R>(event_loop: impl FnOnce() -> R) -> R {
    event_loop()
}

#[cfg(any(not(feature = "tokio"), target_family = "wasm"))]
fn block_in_place(wait: impl FnOnce()) {
    wait();
}

#[cfg(any(not(feature = "tokio"), target_family = "wasm"))]
fn release_tokio_worker() {}
