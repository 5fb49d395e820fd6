//! `buffer` and `conflate`: a queue within the collecting task.

use crate::internal::local_buffer::{LocalBuffer, SenderSequence};
use flow_core::operator::{CompletionState, ConcurrentInput};
use flow_core::{Boundary, Collector, Failure, Flow, QueueSettings, impl_opaque_debug};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll};

/// The flow of [`buffer`](crate::ContextExt::buffer), [`buffer_with`](crate::ContextExt::buffer_with) and
/// [`conflate`](crate::ContextExt::conflate).
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Buffer<Up, T, E> {
    pub(super) queue: LocalBuffer<T>,
    #[pin]
    pub(super) upstream: ConcurrentInput<Up>,
    pub(super) sequence: SenderSequence,
    /// The upstream's queue does the work. Ours only passes values on: to bypass it would take a second collector
    /// type, and so double the code of everything upstream.
    pub(super) fused: bool,
    pub(super) completion: CompletionState<E>,
}

impl<Up, T, E> Buffer<Up, T, E> {
    pub(crate) fn unfused(upstream: Up, settings: QueueSettings) -> Self {
        let (queue, upstream) = (LocalBuffer::new(settings), ConcurrentInput::new(upstream));
        Buffer {
            queue,
            upstream,
            sequence: SenderSequence::default(),
            fused: false,
            completion: CompletionState::new(),
        }
    }
}

impl<Up: Flow<Item = T, Error = E>, T, E: Failure> Flow for Buffer<Up, T, E> {
    type Item = T;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        let mut output = this.queue.open(cx.waker(), out);
        if !output.is_closed() {
            this.completion
                .poll_input(this.upstream.as_mut(), |flow| flow.poll_collect(cx, &mut output.sender(this.sequence)));
        }
        let delivered = output.flush();
        this.completion.poll_completion(cx, delivered && this.upstream.is_stopped())
    }

    fn boundary(&mut self) -> Option<Boundary<'_, T>> {
        if self.fused { self.upstream.get_mut()?.boundary() } else { Some(self.queue.boundary()) }
    }
}

impl<Up: Clone, T, E> Clone for Buffer<Up, T, E> {
    fn clone(&self) -> Self {
        let (queue, upstream) = (self.queue.restart(), self.upstream.clone());
        Buffer {
            queue,
            upstream,
            sequence: SenderSequence::default(),
            fused: self.fused,
            completion: CompletionState::new(),
        }
    }
}

impl_opaque_debug!(Buffer<Up, T, E>);
