//! Any number of inputs of one type, each with a waker of its own.

use crate::operators::combine::driver::{Combine, CombineFn, Inputs, Round};
use flow_core::internal::get_yield_count;
use flow_core::operator::{CompletionState, InnerFlowSet, SingleItemCollector};
use flow_core::{Flow, impl_opaque_debug};
use pin_project::pin_project;
use std::iter::repeat_with;
use std::pin::Pin;
use std::task::Context;

/// The inputs of [`combine_all`](crate::combine_all()). The index of an inner flow is also that of its value.
#[pin_project]
pub struct All<F, T> {
    latest: Latest<T>,
    unstarted: Vec<F>,
    running: InnerFlowSet<F, ()>,
    /// How many inner flows were ready when this round began.
    round_length: usize,
    /// How many of them have yielded. They come first in the next round.
    yielded_count: usize,
    /// The inner flows that emitted a value after one had yielded, and so follow it in the next round.
    after_yielded: Vec<usize>,
}

enum Latest<T> {
    Some { values: Vec<Option<T>>, missing_count: usize },
    All(Vec<T>),
}

impl<T> Latest<T> {
    fn with_missing_values(count: usize) -> Self {
        Latest::Some { values: repeat_with(|| None).take(count).collect(), missing_count: count }
    }

    #[inline]
    fn set(&mut self, index: usize, value: T) {
        match self {
            Latest::All(values) => values[index] = value,
            Latest::Some { values, missing_count } => {
                *missing_count -= usize::from(values[index].replace(value).is_none());
                if *missing_count == 0 {
                    *self = Latest::All(values.drain(..).flatten().collect());
                }
            }
        }
    }
}

impl<F, T> All<F, T> {
    pub(crate) fn new(flows: Vec<F>) -> Self {
        All {
            latest: Latest::with_missing_values(flows.len()),
            unstarted: flows,
            running: InnerFlowSet::new(),
            round_length: 0,
            yielded_count: 0,
            after_yielded: Vec::new(),
        }
    }
}

impl<F: Flow<Item = T>, T> Inputs for All<F, T> {
    type Error = F::Error;

    fn poll_round<E>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        round: &mut Round,
        completion: &mut CompletionState<E>,
        widen: impl Fn(F::Error) -> E,
    ) {
        let this = self.project();
        if round.is_first && round.poll_range.start == 0 {
            for flow in std::mem::take(this.unstarted) {
                let index = this.running.insert(flow);
                this.running.schedule(index);
            }
            this.running.schedule_woken(cx.waker());
            this.after_yielded.drain(..).for_each(|index| this.running.schedule(index));
        }
        if round.poll_range.start == 0 {
            (*this.round_length, *this.yielded_count) = (this.running.ready_count(), 0);
        }
        for _ in 0..*this.round_length {
            if !round.begin_input_poll() {
                continue;
            }
            let Some(index) = this.running.next_ready().filter(|_| !completion.has_failed()) else { break };
            let yield_count = get_yield_count();
            let mut item = None;
            let mut out = SingleItemCollector::new(&mut item);
            this.running
                .poll_inner_flow(index, completion, |flow, cx, ()| flow.poll_collect(cx, &mut out).map_err(&widen));
            if let Some(value) = item {
                this.latest.set(index, value);
                if *this.yielded_count > 0 {
                    this.after_yielded.push(index)
                } else {
                    this.running.schedule(index)
                }
                round.record_update(*this.yielded_count);
            } else if get_yield_count() != yield_count {
                *this.yielded_count += 1;
            }
        }
    }

    fn are_all_stopped(&self) -> bool {
        self.running.is_empty()
    }
}

impl<In: Flow<Item = T>, T, V, F: FnMut(&[T]) -> V> CombineFn<F> for All<In, T> {
    type Output = V;

    fn transform(&self, transform: &mut F) -> Option<V> {
        let Latest::All(values) = &self.latest else { return None };
        Some(transform(values))
    }
}

impl<F: Clone, T> Clone for All<F, T> {
    fn clone(&self) -> Self {
        All::new(self.unstarted.clone())
    }
}

impl_opaque_debug!(All<F, T>);

/// Emits `transform` of the latest values of any number of flows, whenever one has a new value.
///
/// The values are in the order of `flows`. An update polls only the flow that it comes from. With no flows, this
/// completes immediately. See [`CombineExt`](crate::CombineExt) for order, skipping and errors.
///
/// ```
/// # use flowline::prelude::*;
/// # run_blocking(async {
/// let downloads = [vec![10, 50], vec![20], vec![5, 15, 30]].map(from_iter);
/// let total = combine_all(downloads, |bytes| bytes.iter().sum::<u32>());
/// assert_eq!(total.to_vec().await, [35, 85, 100]);
/// # });
/// ```
#[doc(alias = "combineLatestArray")]
pub fn combine_all<In: Flow, V, F: FnMut(&[In::Item]) -> V>(
    flows: impl IntoIterator<Item = In>,
    transform: F,
) -> Combine<All<In, In::Item>, F, In::Error> {
    Combine::new(All::new(Vec::from_iter(flows)), transform)
}
