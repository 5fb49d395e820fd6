//! What an operator does with one value, independently of where the value comes from.
//!
//! [`SequentialAdaptor`] passes each value of its upstream to an [`ItemHandler`], in order. The `*_latest` operators
//! abort the same handlers when a newer value arrives, and `catch`, `retry` and `concat` start one when their upstream
//! terminates.

pub(crate) mod async_closure;
pub(crate) mod emitter;
pub(crate) mod inner_flow;
pub(crate) mod sync;

use flow_core::{Collector, Failure, Outcome};
use std::pin::Pin;
use std::task::{Context, Poll};

/// Handles one value at a time, and may emit any number of values for it.
///
/// Both polling methods are ready once the work on the value has ended and `out` has finished with all that it emitted.
pub trait ItemHandler<T> {
    type Item;
    type Error: Failure;

    /// Starts on a value. `out` is ready, and the work on the last value has ended or was aborted.
    fn start<C: Collector<Self::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        value: T,
        out: &mut C,
    ) -> Poll<HandlerResult<Self::Error>>;

    /// Continues after `Pending`.
    fn resume<C: Collector<Self::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<HandlerResult<Self::Error>>;

    /// Drops the work on the current value, if any. The caller owns its cleanup.
    fn abort(self: Pin<&mut Self>);
}

/// How the work on a value ended.
#[derive(Debug)]
pub enum HandlerResult<E> {
    /// The next value may be emitted.
    Continue,
    /// The flow completes.
    Stop,
    /// The flow fails.
    Fail(E),
}

impl<E> HandlerResult<E> {
    /// Continues unless `outcome` is an error.
    pub(crate) fn after<R: Outcome<Error = E>>(outcome: R) -> Self {
        outcome.into_result().map_or_else(HandlerResult::Fail, |()| HandlerResult::Continue)
    }

    pub(crate) fn continue_if(should_continue: bool) -> Self {
        if should_continue { HandlerResult::Continue } else { HandlerResult::Stop }
    }
}
