//! Observable lists and their views.

mod changes;
#[path = "../support/mod.rs"]
mod common;
mod edits;
mod model;
mod support;
mod threads;
mod views;
