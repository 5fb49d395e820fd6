//! State flows. `README.md` in this directory explains how they stay consistent.

mod cell;
mod cell_receiver;
mod cell_write;
mod computation;
mod derive;
mod derived;
mod edit_lock;
mod flow;
mod graph;
mod inputs;
mod listener;
#[cfg(all(test, flowline_loom))]
mod loom_state;
mod mutable;
mod slot;
mod source;
mod staged_write;
mod subscription;
mod transaction;

pub(crate) use cell::StateCell;
pub(crate) use computation::{Computation, create_derived_state};
pub use derive::{combine_states, combine_states_with_equality, derive_state, derive_state_with_equality};
pub use flow::StateFlow;
pub use graph::run_untracked;
pub(crate) use inputs::InputHandles;
pub use inputs::{AnyState, StateInputs};
pub use listener::ChangeListener;
pub use mutable::MutableStateFlow;
pub use subscription::{Snapshots, StateSubscription};
pub use transaction::run_transaction;
