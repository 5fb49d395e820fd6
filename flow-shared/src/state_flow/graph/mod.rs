//! The dependency graph of derived state, whatever the types of its values. `../README.md` has the algorithm.

mod arena;
mod cache_lines;
mod cells;
mod commit;
mod context;
mod edge_set;
mod entries;
mod evaluation;
mod prefetch;
mod reader;
mod recursion;
mod source;
mod subscriber;
mod tracking;
mod validation;

pub(crate) use cells::{GraphCell, ResultCell};
pub(crate) use context::{is_computing, run_outside_computation};
pub(crate) use entries::{Epoch, Graph, GraphGuard, MarkedNodes, NodeId, Version, get_epoch, lock_graph};
pub(crate) use evaluation::{Evaluation, Validity, check_for_cycle};
pub(crate) use prefetch::DependentPath;
pub(crate) use reader::{Conflict, PrivateResults, Reader, run_reader};
pub(crate) use recursion::grow_stack;
pub(crate) use source::SourceNode;
pub(crate) use subscriber::{Subscriber, notify_subscribers};
pub use tracking::run_untracked;
pub(crate) use tracking::{NodeRef, assert_independent, read_in_computation};

/// A derived state, as a dependency of another.
pub(crate) trait DerivedNode: Send + Sync {
    /// Reads it, and discards the value.
    fn refresh(&self, reader: &mut Reader) -> Result<(), Conflict>;
}
