//! Operators with many inputs do the same work for a value, however many they have.

use flowline::prelude::*;
use flowline::test::{now, run_test};
use flowline::{Collector, Pace};
use std::cell::Cell;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

type Input = LocalBoxFlow<usize>;

/// Each emits one value for each value of an input, once all inputs have had one.
const OPERATORS: [(&str, fn(Vec<Input>) -> Input); 4] = [
    ("merge", |inputs| merge(inputs).boxed_local()),
    ("merge with a rendezvous", |inputs| merge(inputs).buffer(0).boxed_local()),
    ("flatten_merge", |inputs| from_iter(inputs).flatten_merge(usize::MAX).boxed_local()),
    ("combine_all", |inputs| combine_all(inputs, |latest| latest[0]).boxed_local()),
];

/// Emits `left` values at intervals of `period`, after `wait`, and counts how often it is polled.
struct Ticks {
    left: usize,
    wait: flowline::time::Delay,
    period: Duration,
    polls: Rc<Cell<usize>>,
}

impl Flow for Ticks {
    type Item = usize;
    type Error = Never;

    fn poll_collect<C: Collector<usize> + ?Sized>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Never>> {
        self.polls.set(self.polls.get() + 1);
        ready!(out.poll_ready(cx));
        let mut pace = Pace::begin();
        while self.left > 0 {
            ready!(Pin::new(&mut self.wait).poll(cx));
            ready!(pace.poll_next(cx));
            let left = self.left - 1;
            (self.wait, self.left) = (delay(self.period), left);
            ready!(out.emit(cx, left));
        }
        Poll::Ready(Ok(()))
    }
}

/// Every value comes at an instant of its own, so that the task is woken for each.
fn polls_for_a_value(operator: fn(Vec<Input>) -> Input, inputs: usize, work: Duration) -> f64 {
    let (each, polls) = ((2000 / inputs).max(2), Rc::new(Cell::new(0)));
    let input = |index| {
        let (first, period) = (Duration::from_millis(1 + index as u64), Duration::from_millis(inputs as u64));
        let polls = polls.clone();
        defer(move || Ticks { left: each, wait: delay(first), period, polls }).boxed_local()
    };
    run_test(operator((0..inputs).map(input).collect()).collect(async |_| delay(work).await));
    polls.get() as f64 / (inputs * each) as f64
}

#[test]
fn the_polls_for_a_value_do_not_grow_from_ten_inputs_to_ten_thousand() {
    for (name, operator) in OPERATORS {
        for work in [Duration::ZERO, Duration::from_millis(3)] {
            let [few, many] = [10, 10_000].map(|inputs| polls_for_a_value(operator, inputs, work));
            assert!(few >= 1.0 && many <= 2.0 * few, "{name}: {few} polls with few inputs, {many} with many");
        }
    }
}

#[test]
fn a_hundred_thousand_inputs_start_and_clean_up_concurrently() {
    const INPUTS: usize = 100_000;
    for (name, operator) in [OPERATORS[0], OPERATORS[3]] {
        // Each cleanup ends at an instant of its own, so polling them all at each wake-up would never finish.
        let input = |index| {
            let guarded = flow(async move |mut out| {
                let _guard = finally((), move |()| delay(Duration::from_millis(1 + index as u64)));
                delay(Duration::from_millis(1)).await;
                out.emit(index).await;
                await_cancellation().await
            });
            guarded.boxed_local()
        };
        let ended = run_test(async {
            assert_eq!(operator((0..INPUTS).map(input).collect()).first().await, Some(0), "{name}");
            now()
        });
        assert_eq!(ended, Duration::from_millis(1 + INPUTS as u64), "{name}");
    }
}

#[test]
fn busy_inputs_do_not_keep_the_later_ones_from_starting() {
    const INPUTS: usize = 20_000;
    let input = |index| {
        flow(async move |mut out| {
            for _ in 0..INPUTS {
                out.emit(index).await;
                yield_now().await;
            }
        })
    };
    let all_have_started = merge((0..INPUTS).map(input)).take(10 * INPUTS).any(|index| index == INPUTS - 1);
    assert!(run_test(all_have_started));
}
