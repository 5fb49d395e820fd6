//! Shared flows. `README.md` in this directory explains the buffer and its wake-ups.

mod buffer;
mod emit;
mod flow;
#[cfg(all(test, flowline_loom))]
mod loom_shared;
mod mutable;
mod replay_buffer;
mod state;
mod subscription;

pub use emit::{SharedEmit, TryEmitError};
pub(crate) use flow::CurrentSharedFlow;
pub use flow::SharedFlow;
pub use mutable::MutableSharedFlow;
pub(crate) use state::SharedFlowState;
pub use subscription::{SharedSubscription, WithMissedCount};
