//! Safe code that breaks the rules around a call in progress gets a panic or a leak, and nothing worse.

use crate::fixtures::sequential::*;
use flowline::Collector;
use flowline::prelude::*;
use flowline::test::run_test;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

/// Emits twice, whatever its collector says.
struct Rude;

impl Flow for Rude {
    type Item = u8;
    type Error = Never;

    fn poll_collect<C>(self: Pin<&mut Self>, cx: &mut Context<'_>, out: &mut C) -> Poll<Result<(), Never>>
    where
        C: Collector<u8> + ?Sized,
    {
        let _ = out.emit(cx, 1);
        out.emit(cx, 2).map(Ok)
    }
}

struct Ignoring;

impl<T> Collector<T> for Ignoring {
    fn emit(&mut self, _: &mut Context<'_>, _: T) -> Poll<()> {
        Poll::Ready(())
    }

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    fn is_closed(&self) -> bool {
        false
    }
}

fn poll(flow: Pin<&mut impl Flow>) -> Poll<()> {
    flow.poll_collect(&mut Context::from_waker(Waker::noop()), &mut Ignoring).map(drop)
}

/// Its closure's call borrows a capture while it waits.
fn appending() -> impl Flow<Item = usize, Error = Never> + Clone {
    let mut seen = Vec::new();
    flow_of([1, 2]).map_async(async move |n| {
        let last = seen.push_mut(n);
        yield_now().await;
        *last
    })
}

#[test]
#[should_panic = "emitted while its collector was not ready"]
fn a_second_call_cannot_borrow_the_closure_of_the_first() {
    let mut seen = Vec::new();
    run_test(Rude.collect(async |n| *return_delayed(seen.push_mut(n)).await += 1));
}

#[test]
#[should_panic = "cannot be cloned while it is collected"]
fn a_closure_cannot_be_cloned_while_its_call_borrows_it() {
    let mut flow = pin!(appending());
    assert!(poll(flow.as_mut()).is_pending());
    let _ = (*flow).clone();
}

#[test]
fn a_flow_may_change_threads_during_a_call() {
    let mut flow = Box::pin(appending());
    assert!(poll(flow.as_mut()).is_pending());
    let polls = std::thread::spawn(move || [(); 2].map(|()| poll(flow.as_mut())));
    assert_eq!(polls.join().unwrap(), [Poll::Pending, Poll::Ready(())]);
}

#[test]
fn a_forgotten_body_leaves_nothing_on_its_thread() {
    let outer = flow(async |mut out| {
        let mut inner = Box::pin(flow(async |mut out| (out.emit("lost").await, yield_now().await).1));
        assert!(poll(inner.as_mut()).is_pending());
        std::mem::forget(inner);
        out.emit(1).await;
    });
    assert_eq!(run_test(outer.to_vec()), [1]);
}

#[test]
fn a_body_continues_emitting_after_it_has_caught_the_panic_of_an_inner_one() {
    let outer = flow(async |mut out| {
        let mut inner = pin!(flow(async |mut out| {
            let _ = futures::poll!(out.emit(String::from("parked")));
            std::panic::resume_unwind(Box::new(()));
        }));
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| poll(inner.as_mut()))).is_err());
        out.emit(1).await;
    });
    assert_eq!(run_test(outer.to_vec()), [1]);
}
