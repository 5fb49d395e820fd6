//! `flat_map_first`: each inner flow runs to completion, and the values that arrive meanwhile are skipped.

use crate::internal::item_handler::{HandlerResult, ItemHandler};
use flow_core::operator::{CompletionState, ConcurrentInput};
use flow_core::{Collector, Failure, Flow, Unify, impl_opaque_debug};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll};

/// The flow of [`flat_map_first`](crate::FlattenExt::flat_map_first).
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct FlatMapFirst<Up, W, E> {
    #[pin]
    handler: ConcurrentInput<W>,
    is_handler_running: bool,
    #[pin]
    upstream: ConcurrentInput<Up>,
    completion: CompletionState<E>,
}

impl<Up, W, E> FlatMapFirst<Up, W, E> {
    pub(crate) fn new(upstream: Up, handler: W) -> Self {
        FlatMapFirst {
            handler: ConcurrentInput::new(handler),
            is_handler_running: false,
            upstream: ConcurrentInput::new(upstream),
            completion: CompletionState::new(),
        }
    }
}

impl<Up, W, E> Flow for FlatMapFirst<Up, W, E>
where
    Up: Flow<Error: Unify<W::Error, Out = E>>,
    W: ItemHandler<Up::Item>,
    E: Failure,
{
    type Item = W::Item;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<W::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        let mut collector = FlatMapFirstCollector {
            handler: this.handler,
            is_handler_running: this.is_handler_running,
            completion: this.completion,
            widen: <Up::Error as Unify<W::Error>>::right,
            out,
        };
        if let Some(handler) = collector.handler.as_mut().running().filter(|_| *collector.is_handler_running) {
            let polled = handler.resume(cx, collector.out);
            collector.record_result(polled);
        }
        if let Some(upstream) = this.upstream.as_mut().running().filter(|_| !collector.is_closed())
            && let Poll::Ready(end) = upstream.poll_collect(cx, &mut collector)
        {
            collector.completion.record(end.map_err(Unify::<W::Error>::left));
            collector.completion.stop_input(this.upstream.as_mut());
        }
        let FlatMapFirstCollector { handler, is_handler_running, completion, out, .. } = collector;
        if completion.has_failed() {
            completion.stop_input(handler);
            completion.stop_input(this.upstream.as_mut());
            // The downstream may not have finished with the handler's last value.
            *is_handler_running = *is_handler_running && out.poll_ready(cx).is_pending();
        }
        completion.poll_completion(cx, this.upstream.is_stopped() && !*is_handler_running)
    }
}

/// Collects the upstream, and starts the handler.
struct FlatMapFirstCollector<'a, W, E, Widen, C: ?Sized> {
    handler: Pin<&'a mut ConcurrentInput<W>>,
    is_handler_running: &'a mut bool,
    completion: &'a mut CompletionState<E>,
    widen: Widen,
    out: &'a mut C,
}

impl<W, E, Widen, C: ?Sized> FlatMapFirstCollector<'_, W, E, Widen, C> {
    #[inline]
    fn record_result<HandlerError>(&mut self, polled: Poll<HandlerResult<HandlerError>>)
    where
        Widen: Fn(HandlerError) -> E,
    {
        *self.is_handler_running = polled.is_pending();
        if let Poll::Ready(HandlerResult::Fail(error)) = polled {
            self.completion.record(Err((self.widen)(error)));
        }
    }
}

impl<T, W: ItemHandler<T>, E, Widen: Fn(W::Error) -> E, C: Collector<W::Item> + ?Sized> Collector<T>
    for FlatMapFirstCollector<'_, W, E, Widen, C>
{
    #[inline]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        if let Some(handler) = self.handler.as_mut().running().filter(|_| !*self.is_handler_running) {
            let polled = handler.start(cx, value, self.out);
            self.record_result(polled);
        }
        self.poll_ready(cx)
    }

    #[inline]
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
        if self.is_closed() { Poll::Pending } else { Poll::Ready(()) }
    }

    fn is_closed(&self) -> bool {
        self.completion.has_failed() || self.out.is_closed()
    }
}

impl<Up: Clone, W: Clone, E> Clone for FlatMapFirst<Up, W, E> {
    fn clone(&self) -> Self {
        let (handler, upstream) = (self.handler.clone(), self.upstream.clone());
        FlatMapFirst { handler, is_handler_running: false, upstream, completion: CompletionState::new() }
    }
}

impl_opaque_debug!(FlatMapFirst<Up, W, E>);
