//! The contract between jobs and whatever runs them.

mod task;

pub(crate) use task::Runnable;
pub use task::Task;

use crate::time::clock::Clock;
use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

/// Decides on which thread, and when, jobs run.
///
/// ```
/// use flowline::{Task, prelude::*};
///
/// struct ThreadPerTask;
///
/// impl Dispatcher for ThreadPerTask {
///     fn dispatch(&self, task: Task) {
///         std::thread::spawn(|| task.run());
///     }
/// }
///
/// assert_eq!(run_blocking(with_context(ThreadPerTask, async { 6 * 7 })), 42);
/// ```
#[doc(alias = "CoroutineDispatcher", alias = "Scheduler")]
pub trait Dispatcher: Any + Send + Sync {
    /// Arranges for [`Task::run`] to be called soon, but not from within this call.
    ///
    /// To refuse, call [`Task::refuse`] or drop the task.
    fn dispatch(&self, task: Task);

    /// Whether a job that wakes on the calling thread goes through [`dispatch`](Self::dispatch). If not, it runs
    /// inline.
    fn is_dispatch_needed(&self) -> bool {
        true
    }

    /// Whether it runs one task at a time. A `flow_on` from a serial dispatcher to itself starts no job.
    fn is_serial(&self) -> bool {
        false
    }

    /// Whether its jobs may block their thread without delaying work that is not meant to wait for them.
    fn allows_blocking(&self) -> bool {
        false
    }

    /// The clock for its jobs' delays, if it is not the default one.
    fn clock(&self) -> Option<Arc<dyn Clock>> {
        None
    }

    /// What its [`limited_parallelism`](DispatcherRef::limited_parallelism) views run on, if they are not to count
    /// against its own limit.
    fn unlimited(&self) -> Option<DispatcherRef> {
        None
    }

    /// For a dispatcher that replaces a shared one during a test: the one to use now, if that test has ended or the
    /// caller is in another. A `static` scope thus follows each test.
    #[doc(hidden)]
    fn get_replacement(&self) -> Option<DispatcherRef> {
        None
    }

    /// The tokio runtime whose tasks its jobs are.
    #[doc(hidden)]
    #[cfg(feature = "tokio")]
    fn get_runtime_id(&self) -> Option<tokio::runtime::Id> {
        None
    }

    /// Its name in reports.
    fn name(&self) -> &str {
        std::any::type_name::<Self>()
    }
}

/// A shared handle to a [`Dispatcher`]. Handles are equal when they are clones of each other, or lead to the same
/// tokio runtime.
#[derive(Clone)]
pub struct DispatcherRef(Arc<dyn Dispatcher>);

impl DispatcherRef {
    /// Shares `dispatcher`.
    pub fn new(dispatcher: impl Dispatcher) -> Self {
        Self(Arc::new(dispatcher))
    }

    #[cfg(not(feature = "tokio"))]
    fn get_runtime_id(&self) -> Option<()> {
        None
    }
}

impl<D: Dispatcher> From<Arc<D>> for DispatcherRef {
    fn from(dispatcher: Arc<D>) -> Self {
        Self(dispatcher)
    }
}

impl Deref for DispatcherRef {
    type Target = dyn Dispatcher;

    fn deref(&self) -> &dyn Dispatcher {
        &*self.0
    }
}

impl PartialEq for DispatcherRef {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(Arc::as_ptr(&self.0), Arc::as_ptr(&other.0))
            || self.get_runtime_id().is_some_and(|id| other.get_runtime_id() == Some(id))
    }
}

impl Eq for DispatcherRef {}

impl Hash for DispatcherRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.get_runtime_id().ok_or(Arc::as_ptr(&self.0).addr()).hash(state);
    }
}

impl fmt::Debug for DispatcherRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
