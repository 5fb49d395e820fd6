//! Observable lists. `README.md` in this directory explains how a view follows its input.

mod changes;
mod edit_log;
mod keyed_diff;
mod list;
mod mutable;
mod pieces;
mod snapshot;
mod tree;
mod value;
mod views;

pub use changes::{ListChange, ListChanges, ObserveChanges};
pub use list::StateList;
pub use mutable::MutableStateList;
pub use snapshot::{ListIter, ListSnapshot};
