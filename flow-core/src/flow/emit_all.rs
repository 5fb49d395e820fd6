//! Emitting a whole flow from a body.

use super::emitter::EmitterRef;
use super::{Collector, Emitter, Flow};
use crate::Failure;
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

impl<T> Emitter<T> {
    /// Emits every value of `flow`, in order, and returns its error if it can fail. Dropping the future cancels `flow`.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let framed = flow(async |mut out| {
    ///     out.emit(0).await;
    ///     out.emit_all(from_iter(1..3)).await;
    /// });
    /// assert_eq!(run_blocking(framed.to_vec()), [0, 1, 2]);
    /// ```
    #[doc(alias = "emitAll")]
    pub fn emit_all<F: Flow<Item = T>>(&mut self, flow: F) -> EmitAll<'_, T, F> {
        EmitAll { flow, out: self.borrow_emitter(), is_started: false }
    }
}

/// The future that [`Emitter::emit_all`] returns.
#[derive(Debug)]
#[must_use = "nothing is emitted unless this is awaited"]
#[pin_project]
pub struct EmitAll<'a, T, F> {
    #[pin]
    flow: F,
    out: EmitterRef<'a, T>,
    is_started: bool,
}

impl<T, F: Flow<Item = T>> Future for EmitAll<'_, T, F> {
    type Output = <F::Error as Failure>::Done;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        if !*this.is_started {
            ready!(this.out.poll_ready(cx));
            *this.is_started = true;
        }
        this.flow.poll_collect(cx, this.out).map(Failure::done)
    }
}
