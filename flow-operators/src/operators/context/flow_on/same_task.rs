//! A `flow_on` that needs no job: upstream runs in the collecting task, under another context.

use crate::operators::context::flow_on::producer::QueueSender;
use flow_core::internal::run_in_context;
use flow_core::operator::SingleItemCollector;
use flow_core::{Collector, Flow, JobContext, Pace};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// Each value is stored and then delivered outside `context`, so downstream never sees its thread elements.
pub(crate) fn poll_in_context<Up: Flow, C: Collector<Up::Item> + ?Sized>(
    mut upstream: Pin<&mut Up>,
    context: &JobContext,
    cx: &mut Context<'_>,
    out: &mut C,
) -> Poll<Result<(), Up::Error>> {
    let (mut has_demand, is_closed) = (out.poll_ready(cx).is_ready(), out.is_closed());
    let mut pace = Pace::begin();
    loop {
        let mut item = None;
        let mut next = SingleItemCollector::new(&mut item).with_demand(has_demand).with_closed(is_closed);
        let polled = run_in_context(context, || upstream.as_mut().poll_collect(cx, &mut QueueSender::Other(&mut next)));
        let Some(value) = item else { return polled };
        ready!(out.emit(cx, value));
        ready!(pace.poll_next(cx));
        has_demand = true;
    }
}
