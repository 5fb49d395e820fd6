//! The building blocks of an operator. The built-in ones use the same.
#![doc = include_str!("guide.md")]

mod concurrent_input;
mod fusion;
mod inner_flow_set;
mod single_item;

pub use crate::buffer_config::QueueSettings;
pub use crate::cleanup::{CleanupQueue, CleanupScope, NestedCleanupScope, drop_with_concurrent_cleanup};
pub use crate::flow::{Boundary, BoundaryKind, Collector, Flow};
pub use crate::job::{register_cleanup, register_concurrent_cleanup};
pub use crate::poll::budget::{BudgetCheck, Pace};
pub use crate::poll::ready_queue::ReadyQueue;
pub use concurrent_input::{CompletionState, ConcurrentInput};
pub use fusion::{fuse_upstream_buffer, remove_upstream_buffer};
pub use inner_flow_set::{InnerFlowSet, drop_inputs_concurrently, try_consume_budget};
pub use single_item::SingleItemCollector;

use std::task::Context;

/// Polls `out` if `is_pending` says that it has not finished with the last item, and updates that flag.
#[inline(always)]
pub fn poll_downstream_if_pending<T, C: Collector<T> + ?Sized>(
    is_pending: &mut bool,
    out: &mut C,
    cx: &mut Context<'_>,
) {
    *is_pending = *is_pending && out.poll_ready(cx).is_pending();
}
