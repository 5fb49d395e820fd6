//! The UI thread: its dispatchers, and the lifecycle of a window.

#[path = "../support/mod.rs"]
mod common;
mod immediate;
mod lifecycle;
mod main_loop;
#[path = "../interop/support.rs"]
mod support;
mod toolkit;
