//! Reads a subscription in a `while let` loop.

use flow_core::Flow;
use flow_core::operator::{BudgetCheck, SingleItemCollector};
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// Takes one value of `subscription`, or its ending. That must need no cleanup.
#[inline]
pub(crate) fn poll_next_value<F: Flow + Unpin>(
    subscription: &mut F,
    cx: &mut Context<'_>,
) -> Poll<Result<Option<F::Item>, F::Error>> {
    let mut value = None;
    let polled = Pin::new(subscription).poll_collect(cx, &mut SingleItemCollector::new(&mut value));
    if value.is_some() { Poll::Ready(Ok(value)) } else { polled.map_ok(|()| None) }
}

/// Charges the budget, and then waits until `poll` is ready.
#[inline]
pub(crate) fn wait_within_budget<R>(
    mut poll: impl FnMut(&mut Context<'_>) -> Poll<R> + Unpin,
) -> impl Future<Output = R> + Unpin {
    let mut budget_check = BudgetCheck::default();
    poll_fn(move |cx| {
        ready!(budget_check.poll(cx));
        poll(cx)
    })
}
