//! The merge of two flows. So few inputs can share the task's waker, and need no allocation.

use crate::internal::local_buffer::{BufferOutput, LocalBuffer, SenderSequence};
use flow_core::internal::budget;
use flow_core::operator::{CompletionState, ConcurrentInput, try_consume_budget};
use flow_core::{Boundary, Collector, Failure, Flow, QueueSettings, Unify, impl_opaque_debug};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll};

/// The flow of [`CombineExt::merge`](crate::CombineExt::merge).
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct MergePair<A, B, T, E> {
    queue: LocalBuffer<T>,
    #[pin]
    first: Input<A>,
    #[pin]
    second: Input<B>,
    /// The input that is polled first can spend the budget, so they swap whenever it is spent.
    polls_second_first: bool,
    /// It completes when either input has.
    ends_with_either: bool,
    completion: CompletionState<E>,
}

#[pin_project]
struct Input<F> {
    #[pin]
    flow: ConcurrentInput<F>,
    sequence: SenderSequence,
    is_suspended: bool,
}

impl<A, B, T, E> MergePair<A, B, T, E> {
    pub(crate) fn new(first: A, second: B) -> Self {
        Self::from_parts(
            LocalBuffer::new(QueueSettings::DEFAULT),
            ConcurrentInput::new(first),
            ConcurrentInput::new(second),
        )
    }

    /// Merges a flow with the `signal` that controls it. That is polled first, neither runs ahead, and either ends both.
    pub(crate) fn with_signal(flow: A, signal: B) -> Self {
        let queue = LocalBuffer::new(QueueSettings::RENDEZVOUS);
        Self::from_parts(queue, ConcurrentInput::new(flow), ConcurrentInput::new(signal)).with_second_as_signal(true)
    }

    fn with_second_as_signal(self, is_signal: bool) -> Self {
        Self { polls_second_first: is_signal, ends_with_either: is_signal, ..self }
    }

    fn from_parts(queue: LocalBuffer<T>, first: ConcurrentInput<A>, second: ConcurrentInput<B>) -> Self {
        let (first, second) = (Input::new(first), Input::new(second));
        MergePair {
            queue,
            first,
            second,
            polls_second_first: false,
            ends_with_either: false,
            completion: CompletionState::new(),
        }
    }
}

impl<F> Input<F> {
    fn new(flow: ConcurrentInput<F>) -> Self {
        Input { flow, sequence: SenderSequence::default(), is_suspended: false }
    }
}

impl<F: Flow> Input<F> {
    #[inline]
    fn poll_if_released<C: Collector<F::Item> + ?Sized, E>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        output: &mut BufferOutput<'_, F::Item, C>,
        completion: &mut CompletionState<E>,
        widen: impl FnOnce(F::Error) -> E,
    ) {
        let this = self.project();
        completion.poll_input(this.flow, |flow| output.collect(flow, cx, this.sequence).map_err(widen));
        *this.is_suspended = !output.has_released(*this.sequence);
    }

    /// The other input's poll has freed capacity for this one's value.
    fn is_released<C: Collector<F::Item> + ?Sized>(&self, output: &BufferOutput<'_, F::Item, C>) -> bool {
        self.is_suspended && output.has_released(self.sequence)
    }
}

impl<A, B, T, E> Flow for MergePair<A, B, T, E>
where
    A: Flow<Item = T, Error: Unify<B::Error, Out = E>>,
    B: Flow<Item = T>,
    E: Failure,
{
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
        let (mut is_polling_second, mut has_swapped) = (*this.polls_second_first, false);
        let has_ended = |first: &Input<A>, second: &Input<B>| {
            *this.ends_with_either && (first.flow.is_stopped() || second.flow.is_stopped())
        };
        while !this.completion.has_failed() && !output.is_closed() && !has_ended(&this.first, &this.second) {
            let other_is_released = if is_polling_second {
                let widen = <A::Error as Unify<B::Error>>::right;
                this.second.as_mut().poll_if_released(cx, &mut output, this.completion, widen);
                this.first.is_released(&output)
            } else {
                this.first.as_mut().poll_if_released(cx, &mut output, this.completion, Unify::<B::Error>::left);
                this.second.is_released(&output)
            };
            if has_swapped && !(other_is_released && try_consume_budget(cx)) {
                break;
            }
            (is_polling_second, has_swapped) = (!is_polling_second, true);
        }
        *this.polls_second_first ^= budget::is_exhausted();
        if this.completion.has_failed() {
            output.withdraw_suspended();
        }
        if this.completion.has_failed() || has_ended(&this.first, &this.second) {
            this.completion.stop_input(this.first.as_mut().project().flow);
            this.completion.stop_input(this.second.as_mut().project().flow);
        }
        let delivered = output.flush();
        this.completion.poll_completion(cx, delivered && this.first.flow.is_stopped() && this.second.flow.is_stopped())
    }

    fn boundary(&mut self) -> Option<Boundary<'_, T>> {
        Some(self.queue.boundary())
    }
}

impl<A: Clone, B: Clone, T, E> Clone for MergePair<A, B, T, E> {
    fn clone(&self) -> Self {
        let merged = Self::from_parts(self.queue.restart(), self.first.flow.clone(), self.second.flow.clone());
        merged.with_second_as_signal(self.ends_with_either)
    }
}

impl_opaque_debug!(MergePair<A, B, T, E>);
