//! The loop of every `combine`: a round of the inputs, then one result.

use flow_core::internal::get_yield_count;
use flow_core::operator::{CompletionState, ConcurrentInput, poll_downstream_if_pending, try_consume_budget};
use flow_core::{Collector, Failure, Flow, impl_opaque_debug};
use pin_project::pin_project;
use std::mem;
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll};

/// Flows, and the latest value of each.
pub trait Inputs {
    type Error: Failure;

    /// Lets each ready input emit one value, and calls `round.begin_input_poll` before it polls one. An error ends the
    /// round.
    fn poll_round<E>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        round: &mut Round,
        completion: &mut CompletionState<E>,
        widen: impl Fn(Self::Error) -> E,
    );

    fn are_all_stopped(&self) -> bool;
}

/// One pass over the inputs, or a part of one.
#[derive(Debug)]
pub struct Round {
    /// In the first round of a poll, any input may have been woken. Later, only those that emitted a value are ready.
    pub(crate) is_first: bool,
    /// The poll indices that belong to this part.
    pub(crate) poll_range: Range<usize>,
    pub(crate) poll_count: usize,
    initial_yield_count: usize,
    /// The next poll index of the first input that emitted a value, and whether an input yielded before it.
    first_update: Option<(usize, bool)>,
}

impl Round {
    #[inline]
    fn new(is_first: bool, poll_range: Range<usize>, has_yielded: bool) -> Self {
        let initial_yield_count = get_yield_count().wrapping_sub(has_yielded.into());
        Self { is_first, poll_range, poll_count: 0, initial_yield_count, first_update: None }
    }

    /// Whether the next input belongs to this part.
    #[inline]
    pub(crate) fn begin_input_poll(&mut self) -> bool {
        self.poll_count += 1;
        self.poll_range.contains(&(self.poll_count - 1))
    }

    /// An input has emitted a value. In the next round it is polled after `earlier_polls` others.
    #[inline]
    pub(crate) fn record_update(&mut self, earlier_polls: usize) {
        if self.first_update.is_none() {
            self.first_update = Some((earlier_polls, self.has_yielded()));
        }
    }

    #[inline]
    fn has_yielded(&self) -> bool {
        get_yield_count() != self.initial_yield_count
    }
}

/// Inputs that the closure `F` can combine.
pub trait CombineFn<F>: Inputs {
    type Output;

    /// `None` until every input has a value.
    fn transform(&self, transform: &mut F) -> Option<Self::Output>;
}

/// The flow of [`CombineExt::combine`](crate::CombineExt::combine), [`combine`](crate::combine()) and
/// [`combine_all`](crate::combine_all()).
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Combine<I, F, E> {
    #[pin]
    inputs: ConcurrentInput<I>,
    transform: F,
    /// There is an update that the downstream has not seen.
    has_pending_update: bool,
    /// The downstream has not finished with the last result.
    is_downstream_pending: bool,
    /// The result follows this many polls of the next round. So an input that yielded before the first update gets one
    /// poll before the result, as in Kotlin.
    deferred_polls: usize,
    completion: CompletionState<E>,
}

impl<I, F, E> Combine<I, F, E> {
    pub(crate) fn new(inputs: I, transform: F) -> Self {
        Combine {
            inputs: ConcurrentInput::new(inputs),
            transform,
            has_pending_update: false,
            is_downstream_pending: false,
            deferred_polls: 0,
            completion: CompletionState::new(),
        }
    }
}

impl<I: CombineFn<F, Error = E>, F, E: Failure> Flow for Combine<I, F, E> {
    type Item = I::Output;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<I::Output> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        let (mut is_first, mut start, mut has_yielded) = (true, 0, false);
        loop {
            poll_downstream_if_pending(this.is_downstream_pending, out, cx);
            let Some(mut inputs) = this.inputs.as_mut().running().filter(|_| !out.is_closed()) else { break };
            let split = mem::take(this.deferred_polls);
            let mut round = Round::new(is_first, start..if split > 0 { split } else { usize::MAX }, has_yielded);
            inputs.as_mut().poll_round(cx, &mut round, this.completion, |error| error);
            has_yielded = round.has_yielded();
            if let Some((poll_index, true)) = round.first_update.filter(|_| split == 0) {
                *this.deferred_polls = poll_index;
            }
            *this.has_pending_update =
                (*this.has_pending_update || round.first_update.is_some()) && !this.completion.has_failed();
            if *this.has_pending_update && !*this.is_downstream_pending && *this.deferred_polls == 0 {
                *this.has_pending_update = false;
                *this.is_downstream_pending =
                    inputs.transform(this.transform).is_some_and(|result| out.emit(cx, result).is_pending());
            }
            if this.completion.has_failed() || (inputs.are_all_stopped() && !*this.has_pending_update) {
                this.completion.stop_input(this.inputs.as_mut());
                break;
            }
            if split > 0 {
                start = split;
                continue;
            }
            if round.first_update.is_none() && start == 0 || !try_consume_budget(cx) {
                break;
            }
            // An input that has yielded is next polled together with the others.
            if has_yielded {
                cx.waker().wake_by_ref();
                break;
            }
            (is_first, start) = (false, 0);
        }
        this.completion.poll_completion(cx, this.inputs.is_stopped() && !*this.is_downstream_pending)
    }
}

impl<I: Clone, F: Clone, E> Clone for Combine<I, F, E> {
    fn clone(&self) -> Self {
        Combine {
            inputs: self.inputs.clone(),
            transform: self.transform.clone(),
            has_pending_update: false,
            is_downstream_pending: false,
            deferred_polls: 0,
            completion: CompletionState::new(),
        }
    }
}

impl_opaque_debug!(Combine<I, F, E>);
