//! The future behind every terminal.

use flow_core::internal::budget;
use flow_core::operator::CleanupScope;
use flow_core::{Collector, Failure, Flow, impl_opaque_debug};
use pin_project::pin_project;
use std::convert::identity;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::task::{Context, Poll};

/// A consumer that discards all values.
#[derive(Debug)]
pub struct Drain;

impl<T, E: Failure> Consumer<T, E> for Drain {
    type Output = E::Done;
    type Result = Result<(), E>;

    const CONVERT_RESULT: fn(Self::Result) -> Self::Output = E::done;

    fn accept(&mut self, _: T) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    fn finish(self, end: Result<(), E>) -> Self::Result {
        end
    }
}

/// How a terminal consumes values of `T`, and builds its output from a result that may be an `E`.
pub trait Consumer<T, E> {
    type Output;
    /// The output as a `Result`, which it is not if the flow cannot fail.
    type Result;

    const CONVERT_RESULT: fn(Self::Result) -> Self::Output;

    /// Breaks to stop the flow, which then counts as completed.
    fn accept(&mut self, value: T) -> ControlFlow<()>;

    fn finish(self, end: Result<(), E>) -> Self::Result;
}

// Never an `async fn`: rustc could not prove that `Send` once an item has a lifetime (rust-lang/rust#110338).
/// The future that [`collect`](crate::CollectExt::collect), [`fold`](crate::CollectExt::fold) and the other terminals
/// return.
///
/// It is ready once the flow has ended and all its cleanup has finished. Dropping it cancels the flow, and leaves that
/// cleanup to the code that dropped it.
#[must_use = "a flow does nothing until this is awaited"]
#[pin_project]
pub struct Terminal<Up, K, E> {
    #[pin]
    upstream: CleanupScope<Up>,
    consumer: Option<K>,
    /// Stored here until the cleanup has completed.
    error: Option<E>,
    is_first_poll: bool,
}

impl_opaque_debug!(Terminal<Up, K, E>);

impl<Up: Flow<Error = E>, K, E> Terminal<Up, K, E> {
    pub(crate) fn new(upstream: Up, consumer: K) -> Self {
        Terminal { upstream: CleanupScope::new(upstream), consumer: Some(consumer), error: None, is_first_poll: true }
    }
}

impl<Up, K, E> Terminal<Up, K, E> {
    /// Makes the output a `Result` even if the flow cannot fail, so that generic code can use `?` on it.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// async fn sum_values<F: Flow<Item = u32>>(source: F) -> Result<u32, F::Error> {
    ///     let values = source.to_vec().into_result().await?;
    ///     Ok(values.iter().sum())
    /// }
    /// assert_eq!(run_blocking(sum_values(flow_of([1, 2]))), Ok(3));
    /// ```
    pub fn into_result(self) -> Terminal<Up, IntoResult<K>, E> {
        let Self { upstream, consumer, error, is_first_poll } = self;
        Terminal { upstream, consumer: consumer.map(IntoResult), error, is_first_poll }
    }
}

/// A consumer whose output is always a `Result`.
#[derive(Debug)]
pub struct IntoResult<K>(K);

impl<T, E, K: Consumer<T, E>> Consumer<T, E> for IntoResult<K> {
    type Output = K::Result;
    type Result = K::Result;

    const CONVERT_RESULT: fn(K::Result) -> K::Result = identity;

    #[inline]
    fn accept(&mut self, value: T) -> ControlFlow<()> {
        self.0.accept(value)
    }

    fn finish(self, end: Result<(), E>) -> K::Result {
        self.0.finish(end)
    }
}

impl<Up: Flow<Error = E>, K: Consumer<Up::Item, E>, E> Future for Terminal<Up, K, E> {
    type Output = K::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<K::Output> {
        let mut this = self.project();
        // A local, so that an accumulator can live in a register.
        let consumer = this.consumer.take().expect("a collection was polled after it completed");
        let mut collector = TerminalCollector { consumer, is_closed: false, error: PhantomData };
        let ended = 'poll: {
            let _budget = budget::enter_terminal(cx.waker(), std::mem::take(this.is_first_poll));
            if this.upstream.get().is_some() {
                match this.upstream.as_mut().poll_in_scope(cx, |upstream, cx| upstream.poll_collect(cx, &mut collector))
                {
                    Poll::Ready(end) => *this.error = end.err(),
                    Poll::Pending if collector.is_closed => {}
                    Poll::Pending => break 'poll Poll::Pending,
                }
            }
            this.upstream.poll_stop(cx)
        };
        if ended.is_pending() {
            *this.consumer = Some(collector.consumer);
            return Poll::Pending;
        }
        budget::decrement_budget();
        Poll::Ready(K::CONVERT_RESULT(collector.consumer.finish(this.error.take().map_or(Ok(()), Err))))
    }
}

struct TerminalCollector<K, E> {
    consumer: K,
    is_closed: bool,
    error: PhantomData<E>,
}

impl<T, K: Consumer<T, E>, E> Collector<T> for TerminalCollector<K, E> {
    #[inline]
    fn emit(&mut self, _: &mut Context<'_>, value: T) -> Poll<()> {
        debug_assert!(!self.is_closed, "a flow emitted after its collector had stopped");
        if self.consumer.accept(value).is_continue() {
            return Poll::Ready(());
        }
        self.is_closed = true;
        Poll::Pending
    }

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
        if self.is_closed { Poll::Pending } else { Poll::Ready(()) }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }
}
