//! `race`: the first flow to emit or end is kept, and the others are dropped.

use flow_core::operator::{CompletionState, InnerFlowSet, try_consume_budget};
use flow_core::{Collector, Failure, Flow, impl_opaque_debug};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll};

/// Starts all `flows`, and from then on is the first of them to emit, complete or fail.
///
/// They run in the collecting task and start in order, so one that is ready immediately keeps later ones from starting.
/// The losers are stopped before the first value is delivered. They clean up concurrently with the winner, and the end
/// waits for that. Nothing is queued. With no flows, this completes immediately.
///
/// ```
/// # use flowline::prelude::*;
/// # use std::time::Duration;
/// # flowline::test::run_test(async {
/// let mirror = |millis| flow_of([millis, millis + 1]).delayed(Duration::from_millis(millis));
/// assert_eq!(race([30, 10, 20].map(mirror)).to_vec().await, [10, 11]);
/// # });
/// ```
#[doc(alias("amb", "ambArray"))]
pub fn race<F: Flow>(flows: impl IntoIterator<Item = F>) -> Race<F, F::Item, F::Error> {
    Race::new(Vec::from_iter(flows))
}

/// The flow of [`race`] and [`CombineExt::race`](crate::CombineExt::race).
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Race<F, T, E> {
    unstarted: Vec<F>,
    running: InnerFlowSet<F, ()>,
    winner: Option<usize>,
    /// The winner's first value, while the losers are being stopped.
    first: Option<T>,
    completion: CompletionState<E>,
}

impl<F, T, E> Race<F, T, E> {
    fn new(unstarted: Vec<F>) -> Self {
        Race { unstarted, running: InnerFlowSet::new(), winner: None, first: None, completion: CompletionState::new() }
    }
}

impl<F: Flow<Item = T, Error = E>, T, E: Failure> Flow for Race<F, T, E> {
    type Item = T;
    type Error = E;

    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let this = self.project();
        for flow in std::mem::take(this.unstarted) {
            let index = this.running.insert(flow);
            this.running.schedule(index);
        }
        let mut collector = RaceCollector { is_decided: this.winner.is_some(), first: this.first, out };
        if this.winner.is_none() {
            let input_count = this.running.len();
            this.running.schedule_woken(cx.waker());
            while let Some(index) = this.running.next_ready() {
                this.running
                    .poll_inner_flow(index, this.completion, |flow, cx, ()| flow.poll_collect(cx, &mut collector));
                if collector.first.is_some() || this.running.len() < input_count {
                    for loser in (0..input_count).filter(|&other| other != index) {
                        this.running.poll_inner_flow(loser, this.completion, |_, _, ()| Poll::Ready(Ok(())));
                    }
                    (*this.winner, collector.is_decided) = (Some(index), true);
                    break;
                }
                if !try_consume_budget(cx) {
                    break;
                }
            }
        }
        if let Some(winner) = *this.winner {
            // As the only remaining flow, it needs no waker of its own.
            this.running.poll_inner_flow(winner, this.completion, |flow, _, ()| flow.poll_collect(cx, &mut collector));
        }
        this.completion.poll_completion(cx, this.running.is_empty())
    }
}

/// Keeps the first value from the downstream until the race is decided, and is the downstream from then on.
struct RaceCollector<'a, T, C: ?Sized> {
    is_decided: bool,
    first: &'a mut Option<T>,
    out: &'a mut C,
}

impl<T, C: Collector<T> + ?Sized> Collector<T> for RaceCollector<'_, T, C> {
    #[inline]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        if self.is_decided {
            return self.out.emit(cx, value);
        }
        *self.first = Some(value);
        Poll::Pending
    }

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if !self.is_decided {
            return if self.first.is_some() { Poll::Pending } else { Poll::Ready(()) };
        }
        match self.first.take() {
            Some(first) => self.out.emit(cx, first),
            None => self.out.poll_ready(cx),
        }
    }

    fn is_closed(&self) -> bool {
        self.out.is_closed()
    }
}

impl<F: Clone, T, E> Clone for Race<F, T, E> {
    fn clone(&self) -> Self {
        Race::new(self.unstarted.clone())
    }
}

impl_opaque_debug!(Race<F, T, E>);
