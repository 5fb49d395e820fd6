//! The queue that a flow exposes to the next operator, so that the two fuse into one queue.

use crate::channel::Sender;
use crate::{JobContext, QueueSettings};

/// The queue at a flow's output. The next `buffer`, `conflate`, `flow_on`, `produce_in` or `share_in` edits it or takes
/// it over.
#[derive(Debug)]
pub struct Boundary<'a, T> {
    /// Its capacity and policy.
    pub queue: &'a mut QueueSettings,
    /// Its producer.
    pub kind: BoundaryKind<'a, T>,
}

/// The producer for the queue of a [`Boundary`].
#[derive(Debug)]
pub enum BoundaryKind<'a, T> {
    /// Flows in the collecting task.
    InTask,
    /// A job with this context. With an empty context and an unset queue, the flow passes values straight through.
    Job(&'a mut JobContext),
    /// Senders outside the flow. Given a sender here, the flow has them use that channel, and emits nothing itself.
    Senders(&'a mut Option<Sender<T>>),
}
