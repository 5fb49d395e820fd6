//! An event with no data, such as a press of a button.

use crate::MutableSharedFlow;
use flow_core::{BufferOverflow, Collector, Flow, Never};
use std::pin::Pin;
use std::task::{Context, Poll};

/// A flow that emits `()` each time that [`fire`](Self::fire) is called: a signal for
/// [`restart_on`](flow_operators::FlattenExt::restart_on), `take_until` and the like.
///
/// Clones are handles to the same trigger. A collector sees only the calls after its first poll, and several calls
/// while it is busy count as one. It completes once all handles that are not being collected have been dropped.
///
/// ```
/// use flowline::{prelude::*, test::{TestExt, run_test}};
///
/// run_test(async {
///     let refresh = Trigger::new();
///     let mut pages = flow_of(["page"]).restart_on(refresh.clone()).test();
///     assert_eq!(pages.await_item().await, "page");
///     refresh.fire();
///     assert_eq!(pages.await_item().await, "page");
/// });
/// ```
#[derive(Clone, Debug)]
#[must_use = "a flow does nothing until it is collected"]
pub struct Trigger(MutableSharedFlow<()>);

impl Trigger {
    /// A trigger that has no collectors yet.
    pub fn new() -> Self {
        Self(MutableSharedFlow::with_buffer(0, 1, BufferOverflow::DropOldest))
    }

    /// Notifies the present collectors. It never waits.
    pub fn fire(&self) {
        _ = self.0.try_emit(());
    }
}

impl Default for Trigger {
    fn default() -> Self {
        Self::new()
    }
}

impl Flow for Trigger {
    type Item = ();
    type Error = Never;

    fn poll_collect<C: Collector<()> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Never>> {
        Pin::new(&mut self.get_mut().0).poll_collect(cx, out)
    }
}
