//! The driver of every `*_latest` operator: a newer value aborts the handler of the previous one.

use crate::internal::async_closure::clone::{CloneAdaptor, CloneHandler};
use crate::internal::item_handler::{HandlerResult, ItemHandler};
use crate::internal::local_buffer::{BufferOutput, LocalBuffer, SenderSequence};
use flow_core::internal::budget;
use flow_core::operator::{CompletionState, ConcurrentInput};
use flow_core::{Boundary, Collector, Failure, Flow, QueueSettings, Unify, impl_opaque_debug};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// The flow of [`flat_map_latest`](crate::FlattenExt::flat_map_latest).
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Switch<Up, W, T, U, E> {
    queue: LocalBuffer<U>,
    #[pin]
    handler: ConcurrentInput<W>,
    state: State<T>,
    sequence: SenderSequence,
    #[pin]
    upstream: ConcurrentInput<Up>,
    completion: CompletionState<E>,
}

/// The state of the handler.
enum State<T> {
    Idle,
    Running,
    /// It ran out of budget as it started. The upstream waits one poll for it, or else the values that survive a
    /// switch would depend on where a budget happens to end.
    Interrupted,
    /// It was aborted for this value, which waits for the cleanup and keeps the upstream suspended.
    AwaitingCleanup(T),
    /// It needs no more values.
    Stopped,
}

impl<Up, W, T, U, E> Switch<Up, W, T, U, E> {
    pub(crate) fn new(upstream: Up, handler: W) -> Self {
        Self::from_parts(
            LocalBuffer::new(QueueSettings::DEFAULT),
            ConcurrentInput::new(upstream),
            ConcurrentInput::new(handler),
        )
    }

    fn from_parts(queue: LocalBuffer<U>, upstream: ConcurrentInput<Up>, handler: ConcurrentInput<W>) -> Self {
        Switch {
            queue,
            handler,
            state: State::Idle,
            sequence: SenderSequence::default(),
            upstream,
            completion: CompletionState::new(),
        }
    }
}

impl<Up, W, T, U, E> Flow for Switch<Up, W, T, U, E>
where
    Up: Flow<Item = T, Error: Unify<W::Error, Out = E>>,
    W: ItemHandler<T, Item = U>,
    E: Failure,
{
    type Item = U;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<U> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        let mut collector = SwitchCollector {
            output: this.queue.open(cx.waker(), out),
            handler: this.handler,
            state: this.state,
            sequence: this.sequence,
            completion: this.completion,
            widen: <Up::Error as Unify<W::Error>>::right,
            was_handler_polled: false,
        };
        if matches!(collector.state, State::Interrupted) {
            *collector.state = State::Running;
            collector.resume(cx);
        }
        // The upstream is polled first, so that a handler which is already stale gets no further poll.
        if let Some(upstream) = this.upstream.as_mut().running().filter(|_| !collector.has_stopped())
            && let Poll::Ready(end) = upstream.poll_collect(cx, &mut collector)
        {
            collector.completion.record(end.map_err(Unify::<W::Error>::left));
            collector.completion.stop_input(this.upstream.as_mut());
        }
        if !collector.was_handler_polled {
            collector.resume(cx);
        }
        let SwitchCollector { mut output, handler, state, completion, .. } = collector;
        if completion.has_failed() || matches!(state, State::Stopped) {
            output.withdraw_suspended();
            completion.stop_input(handler);
            completion.stop_input(this.upstream.as_mut());
            *state = State::Stopped;
        }
        let delivered = output.flush();
        completion.poll_completion(
            cx,
            delivered && this.upstream.is_stopped() && matches!(state, State::Idle | State::Stopped),
        )
    }

    fn boundary(&mut self) -> Option<Boundary<'_, U>> {
        Some(self.queue.boundary())
    }
}

/// Collects the upstream, and runs the handler.
struct SwitchCollector<'a, T, W: ItemHandler<T>, E, Widen, C: ?Sized> {
    output: BufferOutput<'a, W::Item, C>,
    handler: Pin<&'a mut ConcurrentInput<W>>,
    state: &'a mut State<T>,
    sequence: &'a mut SenderSequence,
    completion: &'a mut CompletionState<E>,
    widen: Widen,
    was_handler_polled: bool,
}

impl<T, W: ItemHandler<T>, E, Widen: Fn(W::Error) -> E, C: Collector<W::Item> + ?Sized>
    SwitchCollector<'_, T, W, E, Widen, C>
{
    fn has_stopped(&self) -> bool {
        matches!(self.state, State::Stopped) || self.completion.has_failed() || self.output.is_closed()
    }

    #[inline(always)]
    fn start(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        if self.completion.poll_cleanups(cx).is_pending() {
            *self.state = State::AwaitingCleanup(value);
            return Poll::Pending;
        }
        let Some(handler) = self.handler.as_mut().running() else { return Poll::Pending };
        let polled = handler.start(cx, value, &mut self.output.sender(self.sequence));
        self.record_result(polled);
        if matches!(self.state, State::Running) && budget::is_exhausted() {
            *self.state = State::Interrupted;
            cx.waker().wake_by_ref();
        }
        self.poll_capacity()
    }

    #[inline]
    fn resume(&mut self, cx: &mut Context<'_>) {
        if matches!(self.state, State::Running)
            && !self.has_stopped()
            && let Some(handler) = self.handler.as_mut().running()
        {
            let polled = handler.resume(cx, &mut self.output.sender(self.sequence));
            self.record_result(polled);
        }
    }

    #[inline(always)]
    fn record_result(&mut self, polled: Poll<HandlerResult<W::Error>>) {
        self.was_handler_polled = true;
        *self.state = match polled {
            Poll::Pending => State::Running,
            Poll::Ready(HandlerResult::Continue) => State::Idle,
            Poll::Ready(HandlerResult::Stop) => State::Stopped,
            Poll::Ready(HandlerResult::Fail(error)) => {
                self.completion.record(Err((self.widen)(error)));
                State::Stopped
            }
        };
    }

    #[inline]
    fn poll_capacity(&self) -> Poll<()> {
        let is_free = matches!(self.state, State::Idle | State::Running) && !self.output.is_closed();
        if is_free { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl<T, W: ItemHandler<T>, E, Widen: Fn(W::Error) -> E, C: Collector<W::Item> + ?Sized> Collector<T>
    for SwitchCollector<'_, T, W, E, Widen, C>
{
    #[inline(always)]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        if matches!(self.state, State::Running)
            && let Some(handler) = self.handler.as_mut().running()
        {
            self.output.withdraw_suspended();
            self.completion.stop_with(|| handler.abort());
        }
        self.start(cx, value)
    }

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if matches!(self.state, State::AwaitingCleanup(_)) {
            ready!(self.completion.poll_cleanups(cx));
            if let State::AwaitingCleanup(value) = std::mem::replace(self.state, State::Idle) {
                return self.start(cx, value);
            }
        }
        self.poll_capacity()
    }

    fn is_closed(&self) -> bool {
        self.has_stopped()
    }
}

impl<Up: Clone, W: Clone, T, U, E> Clone for Switch<Up, W, T, U, E> {
    fn clone(&self) -> Self {
        Self::from_parts(self.queue.restart(), self.upstream.clone(), self.handler.clone())
    }
}

impl<Up, W: CloneHandler, T, U, E> CloneAdaptor for Switch<Up, W, T, U, E> {
    type Upstream = Up;
    type Closure = W::Closure;

    fn restart(&self, upstream: fn(&Up) -> Up, clone_closure: fn(&W::Closure) -> W::Closure) -> Self {
        let handler = self.handler.restart(|handler| handler.restart(clone_closure));
        Self::from_parts(self.queue.restart(), self.upstream.restart(upstream), handler)
    }
}

impl_opaque_debug!(Switch<Up, W, T, U, E>);
