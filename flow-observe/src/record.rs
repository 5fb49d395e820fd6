//! The events that a trace keeps.

use flow_core::time::Instant;
use std::panic::Location;
use std::sync::Arc;
use std::thread::Thread;

/// Each has both of its ends, so that dropping old records leaves no slice half open.
#[derive(Clone)]
pub(crate) enum Record {
    Poll { job: Arc<Label>, began: Point, ended: Instant },
    JobSpan { job: Arc<Label>, began: Instant, ended: Instant },
    Wake { from: Point, to: Point },
    Level { queue: &'static str, at: Instant, queued_count: usize, waiting: usize },
}

/// An instant on a thread.
#[derive(Clone)]
pub(crate) struct Point {
    pub(crate) thread: Thread,
    pub(crate) at: Instant,
}

pub(crate) struct Label {
    pub(crate) name: Option<Box<str>>,
    pub(crate) dispatcher: Option<Box<str>>,
    pub(crate) site: &'static Location<'static>,
}
