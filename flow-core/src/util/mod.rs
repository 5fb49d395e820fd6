//! Building blocks that know nothing of flows, jobs or dispatchers.

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
pub(crate) mod browser;
mod debug;
pub(crate) mod outlined_drop;
pub(crate) mod panic;
pub(crate) mod primitives;
pub(crate) mod scoped_tls;
pub(crate) mod small_vec;
pub(crate) mod spin_backoff;
#[cfg_attr(flowline_loom, allow(dead_code, unreachable_pub, reason = "other crates then use loom's lock"))]
pub(crate) mod spin_lock;
pub(crate) mod standby;
#[cfg(feature = "tokio")]
mod tokio_budget;
#[cfg(feature = "tokio")]
pub(crate) mod tokio_context;
mod tuples;
pub(crate) mod wait_queue;
pub(crate) mod wake;
