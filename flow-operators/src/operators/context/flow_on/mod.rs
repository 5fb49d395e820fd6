//! Running the upstream in another context.

#[cfg(all(test, flowline_loom))]
mod loom_spsc_queue;
pub(crate) mod producer;
pub(crate) mod same_task;
pub(crate) mod spin;
pub(crate) mod spsc_queue;
pub(crate) mod startup;

use crate::operators::context::flow_on::producer::{FusedBufferKind, ProducerFuture, QueueSender};
use crate::operators::context::flow_on::same_task::poll_in_context;
use crate::sources::receiver::emit_queued_items;
use flow_core::channel::channel_for;
use flow_core::internal::{PollReceiver, ScopedJobHandle, is_in_stream};
use flow_core::operator::fuse_upstream_buffer;
use flow_core::{Boundary, BoundaryKind, Collector, Failure, Flow, JobContext, QueueSettings};
use pin_project::pin_project;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, mem};

/// The flow that [`flow_on`](crate::ContextExt::flow_on) returns.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct FlowOn<Up, T, E: 'static> {
    config: FlowOnConfig,
    #[pin]
    state: FlowOnState<Up, T, E>,
}

impl<Up: Flow, T, E> FlowOn<Up, T, E> {
    pub(crate) fn new(mut upstream: Up, context: JobContext, site: &'static Location<'static>) -> Self {
        let mut config = FlowOnConfig { context, queue: QueueSettings::UNSET, site };
        if !config.context.is_empty() {
            let (upstream_context, queue) = fuse_upstream_buffer(&mut upstream);
            (config.context, config.queue) = (config.context + upstream_context, queue);
        }
        Self { config, state: FlowOnState::Idle { upstream } }
    }
}

#[derive(Clone, Debug)]
struct FlowOnConfig {
    context: JobContext,
    queue: QueueSettings,
    site: &'static Location<'static>,
}

impl FlowOnConfig {
    /// It has been fused into an adjacent operator.
    fn passes_through(&self) -> bool {
        self.context.is_empty() && self.queue.capacity.is_none()
    }

    fn needs_job(&self) -> bool {
        let is_current = |dispatcher| {
            JobContext::with_current(|current| current.and_then(JobContext::dispatcher) == Some(dispatcher))
        };
        self.queue.capacity.is_some()
            || self
                .context
                .dispatcher()
                .is_some_and(|dispatcher| !(dispatcher.is_serial() && is_current(dispatcher) && !is_in_stream()))
    }
}

#[pin_project(project = StateProjection, project_replace = FormerState)]
enum FlowOnState<Up, T, E: 'static> {
    Idle {
        upstream: Up,
    },
    PassingThrough {
        #[pin]
        upstream: Up,
    },
    InContext {
        #[pin]
        upstream: Up,
    },
    /// The job is dropped first, so that it is cancelled before its sends can fail.
    Queued {
        job: ScopedJobHandle<Result<(), E>>,
        receiver_end: Option<QueueReceiver<T>>,
    },
    Starting,
}

enum QueueReceiver<T> {
    Spsc(spsc_queue::Consumer<T>),
    Channel(PollReceiver<T>),
}

impl<T: Send + 'static, E: Send + 'static, Up: Flow<Item = T, Error = E> + Send + 'static> FlowOnState<Up, T, E> {
    fn start(mut upstream: Up, config: &mut FlowOnConfig, cx: &mut Context<'_>) -> Self {
        if config.passes_through() {
            return Self::PassingThrough { upstream };
        }
        if !config.needs_job() {
            config.context = JobContext::current() + mem::take(&mut config.context);
            return Self::InContext { upstream };
        }
        let fused_kind = FusedBufferKind::complete(&mut upstream, config.queue.name);
        let task = cx.waker().data().addr();
        let (producer_future, receiver_end) = if config.queue.drops() || fused_kind == FusedBufferKind::Senders {
            let (sender, receiver) = channel_for(config.queue);
            let mut receiver = PollReceiver::new(receiver);
            // Downstream is waiting already, so the first value is reserved for it.
            let _ = receiver.poll_next(cx);
            (ProducerFuture::into_channel(upstream, sender, task), QueueReceiver::Channel(receiver))
        } else {
            let (producer, consumer) = spsc_queue::create_spsc_queue(config.queue, fused_kind);
            (ProducerFuture::into_spsc_queue(upstream, producer, task), QueueReceiver::Spsc(consumer))
        };
        Self::Queued {
            job: ScopedJobHandle::start_at(mem::take(&mut config.context), producer_future, config.site, cx.waker()),
            receiver_end: Some(receiver_end),
        }
    }
}

impl<T, E, Up> Flow for FlowOn<Up, T, E>
where
    T: Send + 'static,
    E: Failure + Send + 'static,
    Up: Flow<Item = T, Error = E> + Send + 'static,
{
    type Item = T;
    type Error = E;

    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        if matches!(*this.state, FlowOnState::Idle { .. })
            && let FormerState::Idle { upstream } = this.state.as_mut().project_replace(FlowOnState::Starting)
        {
            this.state.set(FlowOnState::start(upstream, this.config, cx));
        }
        match this.state.project() {
            StateProjection::Queued { job, receiver_end } => {
                match receiver_end {
                    Some(QueueReceiver::Spsc(spsc)) => ready!(spsc.poll_emit_items(cx, out)),
                    Some(QueueReceiver::Channel(receiver)) => ready!(emit_queued_items(receiver, cx, out)),
                    None => {}
                }
                *receiver_end = None;
                Pin::new(job).poll(cx)
            }
            StateProjection::PassingThrough { upstream } => {
                upstream.poll_collect(cx, &mut QueueSender::Other(&mut out))
            }
            StateProjection::InContext { upstream } => poll_in_context(upstream, &this.config.context, cx, out),
            StateProjection::Idle { .. } | StateProjection::Starting => panic!("a flow was polled after it panicked"),
        }
    }

    fn boundary(&mut self) -> Option<Boundary<'_, T>> {
        let FlowOnState::Idle { upstream } = &mut self.state else { return None };
        if self.config.passes_through() {
            return upstream.boundary();
        }
        Some(Boundary { queue: &mut self.config.queue, kind: BoundaryKind::Job(&mut self.config.context) })
    }
}

impl<Up: Clone, T, E> Clone for FlowOn<Up, T, E> {
    fn clone(&self) -> Self {
        let FlowOnState::Idle { upstream } = &self.state else { panic!("clone a flow before it is collected") };
        Self { config: self.config.clone(), state: FlowOnState::Idle { upstream: upstream.clone() } }
    }
}

impl<Up, T, E> fmt::Debug for FlowOn<Up, T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let FlowOnConfig { context, queue, .. } = &self.config;
        f.debug_struct("FlowOn").field("context", context).field("queue", queue).finish_non_exhaustive()
    }
}
