//! `empty`, `failing`, `never`, `defer` and `from_future`.

use flow_core::adaptors::FromIter;
use flow_core::operator::{BudgetCheck, NestedCleanupScope};
use flow_core::{Collector, Failure, Flow, Never, Pace, from_iter, impl_opaque_debug};
use pin_project::pin_project;
use std::iter;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

impl_opaque_debug!(Failing<T, E>, Defer<F, In>, FromFuture<Fut, T>);

/// A flow that completes immediately, with no values.
///
/// ```
/// # use flowline::prelude::*;
/// assert_eq!(run_blocking(empty::<u8>().count()), 0);
/// ```
#[doc(alias = "emptyFlow")]
pub fn empty<T>() -> FromIter<iter::Empty<T>> {
    from_iter(iter::empty())
}

/// A flow that fails immediately with `error`.
///
/// It is `Clone` if `error` is. For one that is not, such as `anyhow::Error`, write `defer(|| failing(..))`.
///
/// ```
/// # use flowline::prelude::*;
/// assert_eq!(run_blocking(flow_of([1]).concat(failing("offline")).to_vec()), Err("offline"));
/// ```
#[doc(alias = "error")]
pub fn failing<T, E: Failure>(error: E) -> Failing<T, E> {
    Failing { error: Some(error), item: PhantomData }
}

/// The flow that [`failing`] returns.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Failing<T, E> {
    error: Option<E>,
    item: PhantomData<fn() -> T>,
}

impl<T, E: Clone> Clone for Failing<T, E> {
    fn clone(&self) -> Self {
        Failing { error: self.error.clone(), item: PhantomData }
    }
}

impl<T, E: Failure> Flow for Failing<T, E> {
    type Item = T;
    type Error = E;

    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        _: &mut C,
    ) -> Poll<Result<(), E>> {
        ready!(Pace::begin().poll_next(cx));
        Poll::Ready(Err(self.project().error.take().expect("a flow was polled after it completed")))
    }
}

/// A flow that calls `create_flow` when it is collected, and then is the flow that it returns.
///
/// It is `Clone` if `create_flow` is, which turns a one-shot flow into a cold one. Queues do not fuse through it.
///
/// ```
/// # use flowline::prelude::*;
/// let status = defer(|| from_future(async { "fresh" }));
/// assert_eq!(run_blocking(status.clone().concat(status).to_vec()), ["fresh", "fresh"]);
/// ```
#[doc(alias("fromCallable", "fromSupplier"))]
pub fn defer<In: Flow, F: FnOnce() -> In>(create_flow: F) -> Defer<F, In> {
    Defer { flow: None, create_flow: Some(create_flow) }
}

/// The flow that [`defer`] returns.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Defer<F, In> {
    #[pin]
    flow: Option<In>,
    create_flow: Option<F>,
}

impl<F: Clone, In> Clone for Defer<F, In> {
    fn clone(&self) -> Self {
        Defer { flow: None, create_flow: self.create_flow.clone() }
    }
}

impl<In: Flow, F: FnOnce() -> In> Flow for Defer<F, In> {
    type Item = In::Item;
    type Error = In::Error;

    #[inline]
    fn poll_collect<C: Collector<In::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), In::Error>> {
        let mut this = self.project();
        if let Some(create_flow) = this.create_flow.take() {
            this.flow.set(Some(create_flow()));
        }
        this.flow.as_pin_mut().expect("clone a flow before it is collected, not during").poll_collect(cx, out)
    }
}

/// A flow of the output of `future`, which it emits once the cleanup that the future registers has finished.
///
/// It is one-shot, as futures are: [`defer`] makes it cold. For a call that can fail, see
/// [`from_try_async_fn`](crate::from_try_async_fn). Cancelling drops the future.
///
/// ```
/// # use flowline::prelude::*;
/// let rows = from_future(async { vec![1, 2] }).flat_map_concat(from_iter);
/// assert_eq!(run_blocking(rows.to_vec()), [1, 2]);
/// ```
#[doc(alias("flowFromSuspend", "fromFuture", "fromSingle", "fromMaybe", "fromCompletable"))]
pub fn from_future<Fut: IntoFuture>(future: Fut) -> FromFuture<Fut::IntoFuture, Fut::Output> {
    FromFuture {
        future: NestedCleanupScope::new(future.into_future()),
        output: None,
        budget_check: BudgetCheck::default(),
    }
}

/// The flow that [`from_future`] returns.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct FromFuture<Fut, T> {
    #[pin]
    future: NestedCleanupScope<Fut>,
    output: Option<T>,
    budget_check: BudgetCheck,
}

impl<Fut: Future<Output = T>, T> Flow for FromFuture<Fut, T> {
    type Item = T;
    type Error = Never;

    #[inline]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Never>> {
        let mut this = self.project();
        if this.future.get().is_some() {
            *this.output = Some(ready!(this.future.as_mut().poll_in_scope(cx, Future::poll)));
        }
        ready!(this.future.poll_stop(cx));
        if this.output.is_some() {
            ready!(this.budget_check.poll(cx));
        }
        match this.output.take() {
            Some(output) => out.emit(cx, output).map(Ok),
            None => out.poll_ready(cx).map(Ok),
        }
    }
}

/// A flow that neither emits nor ends.
///
/// ```
/// # use flowline::prelude::*;
/// # use std::time::Duration;
/// # flowline::test::run_test(async {
/// assert_eq!(never::<u8>().timeout(Duration::from_secs(1)).first().await, Err(Elapsed));
/// # });
/// ```
#[doc(alias("neverFlow", "pending"))]
pub fn never<T>() -> Pending<T> {
    Pending(PhantomData)
}

/// The flow that [`never()`] returns.
#[must_use = "a flow does nothing until it is collected"]
pub struct Pending<T>(PhantomData<fn() -> T>);

impl_opaque_debug!(Pending<T>);

impl<T> Clone for Pending<T> {
    fn clone(&self) -> Self {
        never()
    }
}

impl<T> Flow for Pending<T> {
    type Item = T;
    type Error = Never;

    #[inline]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        _: &mut C,
    ) -> Poll<Result<(), Never>> {
        Poll::Pending
    }
}
