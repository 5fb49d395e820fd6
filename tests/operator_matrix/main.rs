//! One sweep over every cold operator and terminal. Each gets a line, which proves that:
//!
//! - it is `Clone` and `Send` when its parts are, also with `&str` items and boxed errors inside `tokio::spawn`;
//! - it works with `Rc` in its items and captures, unless it starts a job or leaves cleanup behind;
//! - it keeps the protocol, and a clone runs from the start;
//! - dropped at any poll, it drops each value once, and has cleaned up when its owner continues;
//! - a panic in any call of a closure, `Clone`, `PartialEq` or `Drop` reaches the caller, and leaks nothing.

#[path = "../support/mod.rs"]
mod common;
#[macro_use]
mod harness;

mod channels;
mod concurrent;
mod counters;
mod errors;
mod interop;
mod rx;
mod sequential;
