//! The work-stealing scheduler under every dispatcher that has threads. `README.md` here explains the protocol.

mod counters;
mod idle;
#[cfg(all(test, flowline_loom))]
pub(crate) mod loom_fixtures;
#[cfg(all(test, flowline_loom))]
mod loom_wake;
mod maintenance;
mod platform;
mod pool;
mod run_queue;
mod spin;
mod state;
mod worker;

pub use counters::SchedulerCounters;
pub(crate) use pool::Pool;
pub(crate) use spin::Spin;
pub(crate) use worker::{dispatch_to_own_pool, is_fixed_thread, is_pool_thread, release_capacity, run_own_task};

use std::num::NonZero;
use std::sync::LazyLock;
use std::time::Duration;

static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));

/// What a task needs in order to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Workload {
    /// A CPU permit.
    Cpu,
    /// A thread, and one of the I/O slots.
    Io,
    /// Only a thread: the view that sent it does the limiting.
    Elastic,
}

pub(crate) struct Config {
    pub(crate) name: String,
    pub(crate) permits: usize,
    pub(crate) io_limit: usize,
    pub(crate) keep_alive: Duration,
    pub(crate) stack_size: Option<usize>,
    pub(crate) on_thread_start: Option<Box<dyn Fn() + Send + Sync>>,
    /// No thread replaces one that blocks, so there are never more threads than permits.
    pub(crate) has_fixed_threads: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            name: "flowline".into(),
            permits: CORES.max(2),
            io_limit: CORES.max(64),
            keep_alive: Duration::from_secs(10),
            stack_size: None,
            on_thread_start: None,
            has_fixed_threads: false,
        }
    }
}
