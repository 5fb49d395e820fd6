//! State flows, shared flows, derived state and sharing.

#[path = "../support/mod.rs"]
mod common;
mod connectable;
mod derived;
mod derived_inputs;
mod derived_model;
mod ending;
mod events;
mod extremes;
mod fusion;
mod listener;
mod missed_count;
mod panics;
mod reentrancy;
mod shared;
mod shared_model;
mod sharing;
mod state;
mod support;
mod threads;
mod tracked;
mod tracked_model;
mod tracked_panic_model;
mod transactions;
mod types;
