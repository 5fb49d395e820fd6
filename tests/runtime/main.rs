//! The scheduler, the dispatchers, time and virtual time.

#[path = "../support/mod.rs"]
mod common;
mod counters;
mod event_loop;
#[cfg(target_os = "linux")]
mod idle_cpu_usage;
mod interruptible;
mod limited;
mod on_cancel;
mod order;
mod outside_dispatcher;
mod panics;
mod refusal;
mod scheduler;
mod shutdown;
mod start;
mod support;
mod time;
mod unconfined;
mod wakers;
mod worker_timers;
