//! The shared flow that replaces the queue at the end of its upstream.

use crate::MutableSharedFlow;
use crate::shared_flow::SharedFlowState;
use flow_core::{BufferOverflow, Capacity, QueueSettings};
use std::sync::Arc;

/// The shared flow that replaces `queue`, by Kotlin's rules.
pub(super) fn create_shared_state<T, E>(queue: QueueSettings, replay: usize) -> Arc<SharedFlowState<T, E>> {
    let extra = match (queue.capacity.unwrap_or(Capacity::Default), queue.overflow) {
        (Capacity::Default, BufferOverflow::Suspend) => queue.slots().saturating_sub(replay),
        (Capacity::Default | Capacity::Exactly(0), _) if queue.drops() => usize::from(replay == 0),
        _ => queue.slots(),
    };
    let shared = MutableSharedFlow::fallible(replay, extra, queue.overflow);
    // A shared upstream ends its flow explicitly or never.
    queue.name.into_iter().fold(shared, MutableSharedFlow::named).keep_open()
}
