//! Buffer fusion, for an operator that brings a queue and a job of its own.

use crate::{Boundary, BoundaryKind, Flow, JobContext, QueueSettings};
use std::mem;

/// Takes over the queue that `upstream` ends in, and returns the context of its job and its settings.
///
/// The caller applies both to its own job and queue. A `flow_on` is left passing values through, and a queue within the
/// task becomes a rendezvous. If `upstream` ends in no queue, the context is empty and the settings are unset.
pub fn fuse_upstream_buffer(upstream: &mut impl Flow) -> (JobContext, QueueSettings) {
    let Some(Boundary { queue, kind }) = upstream.boundary() else { return (JobContext::new(), QueueSettings::UNSET) };
    match kind {
        BoundaryKind::Job(context) => (mem::take(context), mem::replace(queue, QueueSettings::UNSET)),
        BoundaryKind::InTask => (JobContext::new(), mem::replace(queue, QueueSettings::RENDEZVOUS)),
        BoundaryKind::Senders(_) => (JobContext::new(), *queue),
    }
}

/// Like [`fuse_upstream_buffer`], for an operator whose own buffer replaces the queue, as that of `share_in` does.
///
/// A queue within the task is left passing values through. A channel that has senders stays, and is not returned.
pub fn remove_upstream_buffer(upstream: &mut impl Flow) -> (JobContext, QueueSettings) {
    let (context, job_queue) = match upstream.boundary() {
        Some(Boundary { queue, kind: BoundaryKind::Job(context) }) => {
            (mem::take(context), Some(mem::replace(queue, QueueSettings::UNSET)))
        }
        _ => (JobContext::new(), None),
    };
    // An emptied `flow_on` shows the queue that it had itself taken over, whose settings are in its own.
    let queue = match upstream.boundary() {
        Some(Boundary { queue, kind: BoundaryKind::InTask }) => {
            job_queue.unwrap_or(mem::replace(queue, QueueSettings::UNSET))
        }
        // Senders on other threads need their channel.
        Some(Boundary { queue, kind: BoundaryKind::Senders(_) }) => {
            *queue = job_queue.unwrap_or(*queue);
            QueueSettings::UNSET
        }
        _ => job_queue.unwrap_or(QueueSettings::UNSET),
    };
    (context, queue)
}
