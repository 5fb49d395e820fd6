//! The hot flows, and the operators that make them.

pub use crate::{
    Lifecycle, LifecycleExt, LifecycleHandle, LifecycleState, MutableSharedFlow, MutableStateFlow, MutableStateList,
    SharedFlow, SharingExt, SharingStarted, StartOnce, StateFlow, StateList, Trigger, combine_states,
    combine_states_with_equality, derive_state, derive_state_with_equality, run_transaction, run_untracked,
};
