//! The checking collector: asserts the rules of the flow protocol that can be seen from downstream.

use flow_core::internal::budget;
use flow_core::operator::CleanupScope;
use flow_core::{Boundary, Collector, Flow, Job, JobContext};
use pin_project::pin_project;
use std::fmt::Debug;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

impl<F: Flow> CheckExt for F {}

/// Tests a hand-written [`Flow`] against the protocol.
pub trait CheckExt: Flow + Sized {
    /// Changes nothing about this flow, fusion included, but panics if it breaks one of these rules:
    ///
    /// - It emits only when the collector is ready, and ends only when the collector has finished the last value.
    /// - It calls the collector only with the waker that it was given.
    /// - It calls the collector outside any job or context that it enters.
    /// - Whenever it is polled, it polls a collector that is pending.
    /// - It emits nothing to a collector that has stopped.
    ///
    /// It also checks the other side: a flow is not polled after its end, and a collector that has stopped stays so.
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use flowline::test::CheckExt;
    ///
    /// assert_eq!(run_blocking(from_iter(1..).checked().take(2).to_vec()), [1, 2]);
    /// ```
    fn checked(self) -> Checked<Self> {
        Checked { upstream: self, protocol_state: ProtocolState::default() }
    }
}

/// The flow that [`CheckExt::checked`] returns.
#[derive(Clone, Debug)]
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Checked<Up> {
    #[pin]
    upstream: Up,
    protocol_state: ProtocolState,
}

#[derive(Clone, Debug, Default)]
struct ProtocolState {
    /// The collector last returned `Pending`.
    is_pending: bool,
    is_closed: bool,
    has_ended: bool,
}

impl<Up: Flow> Flow for Checked<Up> {
    type Item = Up::Item;
    type Error = Up::Error;

    fn poll_collect<C: Collector<Up::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut out: &mut C,
    ) -> Poll<Result<(), Up::Error>> {
        let this = self.project();
        assert!(!this.protocol_state.has_ended, "a flow was polled after it completed");
        let (waker, context) = (cx.waker(), ExecutionContext::current());
        let mut collector =
            CheckingCollector { protocol_state: this.protocol_state, waker, context, was_called: false, out: &mut out };
        let polled = this.upstream.poll_collect(cx, &mut collector);
        let CheckingCollector { protocol_state, was_called, out, .. } = collector;
        protocol_state.has_ended = polled.is_ready();
        if protocol_state.is_pending {
            assert!(!protocol_state.has_ended, "a flow ended before its collector had finished the last value");
            assert!(was_called || out.is_closed(), "a flow was polled, and did not poll its busy collector");
        }
        polled
    }

    fn boundary(&mut self) -> Option<Boundary<'_, Up::Item>> {
        self.upstream.boundary()
    }
}

/// The job and context in which code runs.
#[derive(PartialEq)]
struct ExecutionContext {
    job: Option<Job>,
    context: Option<*const JobContext>,
}

impl ExecutionContext {
    fn current() -> Self {
        ExecutionContext {
            job: Job::current(),
            context: JobContext::with_current(|context| context.map(std::ptr::from_ref)),
        }
    }
}

struct CheckingCollector<'a, T> {
    protocol_state: &'a mut ProtocolState,
    waker: &'a Waker,
    context: ExecutionContext,
    was_called: bool,
    /// Its type is erased, so that the upstream is compiled once for all collectors.
    out: &'a mut dyn Collector<T>,
}

impl<T> CheckingCollector<'_, T> {
    fn call(
        &mut self,
        cx: &mut Context<'_>,
        call: impl FnOnce(&mut dyn Collector<T>, &mut Context<'_>) -> Poll<()>,
    ) -> Poll<()> {
        // Not `will_wake`, which may be false for a clone of the same waker.
        assert!(cx.waker().data() == self.waker.data(), "a flow called its collector with a waker of its own");
        assert!(
            ExecutionContext::current() == self.context,
            "a flow called its collector inside a job or context of its own"
        );
        let polled = call(self.out, cx);
        assert!(!self.protocol_state.is_closed || self.out.is_closed(), "a collector that had stopped opened again");
        self.protocol_state.is_pending = polled.is_pending();
        self.protocol_state.is_closed = self.protocol_state.is_pending && self.out.is_closed();
        self.was_called = true;
        polled
    }
}

impl<T> Collector<T> for CheckingCollector<'_, T> {
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        assert!(!self.protocol_state.is_closed, "a flow emitted after its collector had stopped");
        assert!(!self.protocol_state.is_pending, "a flow emitted while its collector was not ready");
        self.call(cx, |out, cx| out.emit(cx, value))
    }

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let had_stopped = self.protocol_state.is_closed;
        let polled = self.call(cx, |out, cx| out.poll_ready(cx));
        assert!(!had_stopped || polled.is_pending(), "a collector that had stopped became ready");
        polled
    }

    fn is_closed(&self) -> bool {
        self.out.is_closed()
    }
}

/// How the collector of [`collect_checked`] takes its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Downstream {
    /// It finishes with each immediately.
    Prompt,
    /// It suspends twice for each, and wakes itself, so no time passes.
    Suspending,
}

/// Collects `flow` through [`checked`](CheckExt::checked), and returns its values and its end.
///
/// ```
/// use flowline::prelude::*;
/// use flowline::test::{Downstream, collect_checked};
///
/// let rows = flow_of([1, 2]).concat(failing("offline"));
/// assert_eq!(run_blocking(collect_checked(rows, Downstream::Suspending)), (vec![1, 2], Err("offline")));
/// ```
pub async fn collect_checked<T, E>(
    flow: impl Flow<Item = T, Error = E>,
    downstream: Downstream,
) -> (Vec<T>, Result<(), E>) {
    let mut flow = pin!(CleanupScope::<_>::new(flow.checked()));
    let mut recorder = Recorder { values: Vec::new(), downstream, suspensions_left: 0 };
    let mut poll =
        |cx: &mut Context<'_>| flow.as_mut().poll_in_scope(cx, |flow, cx| flow.poll_collect(cx, &mut recorder));
    let end = poll_fn(|cx| {
        let _budget = budget::enter_terminal(cx.waker(), false);
        poll(cx)
    })
    .await;
    poll_fn(|cx| flow.as_mut().poll_stop(cx)).await;
    (recorder.values, end)
}

/// Runs [`collect_checked`] with each kind of [`Downstream`] in order, and returns the outcome.
///
/// # Panics
///
/// If the flow breaks the protocol, or if the two runs differ. A flow that drops values for a slow collector needs
/// `collect_checked`.
///
/// ```
/// use flowline::prelude::*;
/// use flowline::test::run_checked;
///
/// assert_eq!(run_blocking(run_checked(from_iter(1..).take(2))), (vec![1, 2], Ok(())));
/// ```
pub async fn run_checked<T, E>(flow: impl Flow<Item = T, Error = E> + Clone) -> (Vec<T>, Result<(), E>)
where
    T: PartialEq + Debug,
    E: PartialEq + Debug,
{
    let prompt = collect_checked(flow.clone(), Downstream::Prompt).await;
    let suspending = collect_checked(flow, Downstream::Suspending).await;
    assert_eq!(prompt, suspending, "a prompt downstream (left) and one that suspends (right) saw different flows");
    prompt
}

struct Recorder<T> {
    values: Vec<T>,
    downstream: Downstream,
    suspensions_left: u8,
}

impl<T> Collector<T> for Recorder<T> {
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        self.values.push(value);
        self.suspensions_left = if self.downstream == Downstream::Suspending { 2 } else { 0 };
        self.poll_ready(cx)
    }

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let Some(left) = self.suspensions_left.checked_sub(1) else { return Poll::Ready(()) };
        self.suspensions_left = left;
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn is_closed(&self) -> bool {
        false
    }
}
