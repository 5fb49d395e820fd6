//! The checking collector catches flows and collectors that break the protocol.

use flowline::Collector;
use flowline::prelude::*;
use flowline::test::{CheckExt, Downstream, collect_checked, run_checked, run_test};
use std::cell::Cell;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker, ready};

type End = Poll<Result<(), Never>>;

/// A flow that runs a function, which is told how often it has been polled before.
struct Scripted(fn(usize, &mut Context<'_>, &mut dyn Collector<u8>) -> End, usize);

fn scripted(poll: fn(usize, &mut Context<'_>, &mut dyn Collector<u8>) -> End) -> Scripted {
    Scripted(poll, 0)
}

impl Flow for Scripted {
    type Item = u8;
    type Error = Never;

    fn poll_collect<C: Collector<u8> + ?Sized>(mut self: Pin<&mut Self>, cx: &mut Context<'_>, mut out: &mut C) -> End {
        self.1 += 1;
        (self.0)(self.1 - 1, cx, &mut out)
    }
}

fn collect_slowly(flow: Scripted) -> Vec<u8> {
    run_blocking(collect_checked(flow, Downstream::Suspending)).0
}

#[test]
fn a_flow_that_keeps_the_rules_passes() {
    let one = scripted(|polls, cx, out| if polls == 0 { out.emit(cx, 1) } else { out.poll_ready(cx) }.map(Ok));
    assert_eq!(collect_slowly(one), [1]);
}

#[test]
#[should_panic = "emitted while its collector was not ready"]
fn emitting_to_a_pending_collector_is_caught() {
    collect_slowly(scripted(|_, cx, out| {
        let _ = out.emit(cx, 1);
        out.emit(cx, 2).map(Ok)
    }));
}

#[test]
#[should_panic = "ended before its collector had finished"]
fn completion_before_the_last_value_is_finished_is_caught() {
    collect_slowly(scripted(|_, cx, out| {
        let _ = out.emit(cx, 1);
        Poll::Ready(Ok(()))
    }));
}

#[test]
#[should_panic = "with a waker of its own"]
fn calling_downstream_with_another_waker_is_caught() {
    collect_slowly(scripted(|_, _, out| out.emit(&mut Context::from_waker(Waker::noop()), 1).map(Ok)));
}

#[test]
#[should_panic = "inside a job or context of its own"]
fn calling_downstream_inside_a_scope_is_caught() {
    collect_slowly(scripted(|_, cx, out| {
        let waker = cx.waker().clone();
        let inside = scope(async |_| out.emit(&mut Context::from_waker(&waker), 1).is_ready());
        let _ = ready!(pin!(inside).poll(cx));
        Poll::Pending
    }));
}

#[test]
#[should_panic = "did not poll its busy collector"]
fn not_polling_a_pending_collector_is_caught() {
    collect_slowly(scripted(|polls, cx, out| if polls == 0 { out.emit(cx, 1).map(Ok) } else { Poll::Pending }));
}

#[test]
#[should_panic = "emitted after its collector had stopped"]
fn emitting_after_a_stop_is_caught() {
    let insistent = scripted(|_, cx, out| {
        let _ = out.emit(cx, 1);
        out.emit(cx, 2).map(Ok)
    });
    run_blocking(insistent.checked().first());
}

/// Stops at its first value, and then is ready all the same.
struct Fickle {
    stays_closed: bool,
    is_closed: bool,
}

impl Collector<u8> for Fickle {
    fn emit(&mut self, _: &mut Context<'_>, _: u8) -> Poll<()> {
        self.is_closed = true;
        Poll::Pending
    }

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
        self.is_closed &= self.stays_closed;
        Poll::Ready(())
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }
}

fn poll_twice(flow: impl Flow<Item = u8>, stays_closed: bool) {
    let (mut flow, mut out) = (pin!(flow.checked()), Fickle { stays_closed, is_closed: false });
    for _ in 0..2 {
        let _ = flow.as_mut().poll_collect(&mut Context::from_waker(Waker::noop()), &mut out);
    }
}

#[test]
#[should_panic = "had stopped opened again"]
fn a_collector_that_reopens_is_caught() {
    poll_twice(flow_of([1]), false);
}

#[test]
#[should_panic = "had stopped became ready"]
fn a_stopped_collector_that_becomes_ready_is_caught() {
    poll_twice(flow_of([1]), true);
}

#[test]
#[should_panic = "polled after it completed"]
fn polling_a_flow_after_its_end_is_caught() {
    poll_twice(empty(), true);
}

#[test]
#[should_panic = "saw different flows"]
fn a_flow_that_differs_between_the_two_runs_is_caught() {
    run_test(async {
        let runs = Cell::new(0);
        let _ = run_checked(defer(|| flow_of([runs.replace(1)]))).await;
    });
}
