//! StateFlow, SharedFlow and sharing for flowline.

#![cfg_attr(docsrs, feature(doc_cfg))]

mod internal;
mod lifecycle;
#[cfg(all(test, flowline_loom))]
mod loom_fixtures;
mod on_subscription;
pub mod prelude;
mod shared_flow;
mod sharing;
mod snapshot;
mod state_flow;
mod state_list;
mod subscription_count;
mod trigger;

use adaptors::{OnSubscription, SharedEmit, Snapshots, StateInputs};
pub use lifecycle::{Lifecycle, LifecycleExt, LifecycleHandle, LifecycleState};
pub use shared_flow::{MutableSharedFlow, SharedFlow, SharedSubscription, TryEmitError};
pub use sharing::{
    ConnectableFlow, NoFirstValue, SharingCommand, SharingExt, SharingPolicy, SharingStarted, StartOnce,
};
pub use snapshot::Snapshot;
pub use state_flow::{
    ChangeListener, MutableStateFlow, StateFlow, StateSubscription, combine_states, combine_states_with_equality,
    derive_state, derive_state_with_equality, run_transaction, run_untracked,
};
pub use state_list::{ListChange, ListChanges, ListSnapshot, MutableStateList, StateList};
pub use subscription_count::SubscriptionCount;
pub use trigger::Trigger;

/// What the methods of hot flows take and return. Programs seldom need to name them.
pub mod adaptors {
    pub use crate::lifecycle::WithLifecycle;
    pub use crate::on_subscription::OnSubscription;
    pub use crate::shared_flow::{SharedEmit, WithMissedCount};
    pub use crate::sharing::SharedValue;
    pub use crate::state_flow::{AnyState, Snapshots, StateInputs};
    pub use crate::state_list::{ListIter, ObserveChanges};
}
