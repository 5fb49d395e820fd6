//! `traced`: logs the events of a flow.

use flow_core::{Collector, Failure, Flow, impl_opaque_debug};
use pin_project::pin_project;
use std::fmt::Debug;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use tracing::debug;

/// The flow of [`traced`](crate::ContextExt::traced).
#[derive(Clone)]
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Traced<Up> {
    #[pin]
    upstream: Up,
    log: Log,
}

#[derive(Clone)]
struct Log {
    name: &'static str,
    is_running: bool,
}

impl Drop for Log {
    fn drop(&mut self) {
        if self.is_running {
            debug!(target: "flowline", flow = self.name, "cancelled");
        }
    }
}

impl<Up> Traced<Up> {
    pub(crate) fn new(upstream: Up, name: &'static str) -> Self {
        Self { upstream, log: Log { name, is_running: false } }
    }
}

impl<Up: Flow<Item: Debug>> Flow for Traced<Up> {
    type Item = Up::Item;
    type Error = Up::Error;

    fn poll_collect<C: Collector<Up::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Up::Error>> {
        let this = self.project();
        let flow = this.log.name;
        if !std::mem::replace(&mut this.log.is_running, true) {
            debug!(target: "flowline", flow, "started");
        }
        let end = ready!(this.upstream.poll_collect(cx, &mut TracingCollector { out, flow }));
        this.log.is_running = false;
        match &end {
            Ok(()) => debug!(target: "flowline", flow, "completed"),
            Err(error) => debug!(target: "flowline", flow, error = %error.as_display(), "failed"),
        }
        Poll::Ready(end)
    }
}

impl_opaque_debug!(Traced<Up>);

struct TracingCollector<'a, C: ?Sized> {
    out: &'a mut C,
    flow: &'static str,
}

impl<T: Debug, C: Collector<T> + ?Sized> Collector<T> for TracingCollector<'_, C> {
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        debug!(target: "flowline", flow = self.flow, ?value, "emitted");
        self.out.emit(cx, value)
    }

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.out.poll_ready(cx)
    }

    fn is_closed(&self) -> bool {
        self.out.is_closed()
    }
}
