//! A flow into a sink.

use flow_core::{Collector, Failure, Flow, Never, Unify, Widen, impl_opaque_debug};
use futures_sink::Sink;
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// The flow that [`forward`](crate::CollectExt::forward) runs. Its terminal stops the upstream when the sink fails.
#[pin_project]
pub struct Forward<Up, S, T, E> {
    #[pin]
    sink: S,
    state: State<T, E>,
    #[pin]
    upstream: Up,
    end: Option<Result<(), E>>,
}

impl_opaque_debug!(Forward<Up, S, T, E>);

enum State<T, E> {
    Ready,
    /// The sink has no capacity for this value yet.
    Buffered(T),
    Failed(Option<E>),
}

impl<Up, S, T, E> Forward<Up, S, T, E> {
    pub(crate) fn new(upstream: Up, sink: S) -> Self {
        Self { sink, state: State::Ready, upstream, end: None }
    }
}

impl<Up: Flow<Item = T, Error: Widen<E>>, S: Sink<T, Error = E>, T, E: Failure> Flow for Forward<Up, S, T, E> {
    type Item = Never;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<Never> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        _: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        if this.end.is_none() {
            let polled =
                this.upstream.poll_collect(cx, &mut SinkCollector { sink: this.sink.as_mut(), state: this.state });
            match (polled, this.state) {
                (_, State::Failed(error)) => return Poll::Ready(error.take().map_or(Ok(()), Err)),
                (Poll::Ready(end), _) => *this.end = Some(end.map_err(Unify::<E>::left)),
                (Poll::Pending, State::Buffered(_)) => return Poll::Pending,
                (Poll::Pending, State::Ready) => {
                    ready!(this.sink.poll_flush(cx))?;
                    return Poll::Pending;
                }
            }
        }
        let has_completed = matches!(this.end, Some(Ok(())));
        let sent = ready!(if has_completed { this.sink.poll_close(cx) } else { this.sink.poll_flush(cx) });
        Poll::Ready(this.end.take().unwrap_or(Ok(())).and(sent))
    }
}

struct SinkCollector<'a, S, T, E> {
    sink: Pin<&'a mut S>,
    state: &'a mut State<T, E>,
}

impl<S: Sink<T, Error = E>, T, E> Collector<T> for SinkCollector<'_, S, T, E> {
    #[inline]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        let Poll::Ready(readiness) = self.sink.as_mut().poll_ready(cx) else {
            *self.state = State::Buffered(value);
            return Poll::Pending;
        };
        let Err(error) = readiness.and_then(|()| self.sink.as_mut().start_send(value)) else {
            return Poll::Ready(());
        };
        *self.state = State::Failed(Some(error));
        Poll::Pending
    }

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.is_closed() {
            return Poll::Pending;
        }
        match std::mem::replace(self.state, State::Ready) {
            State::Buffered(value) => self.emit(cx, value),
            _ => Poll::Ready(()),
        }
    }

    fn is_closed(&self) -> bool {
        matches!(self.state, State::Failed(_))
    }
}
