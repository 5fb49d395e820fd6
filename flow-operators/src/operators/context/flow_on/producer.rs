//! The body of a producer job: an upstream that is collected into a queue.

use crate::operators::context::flow_on::spsc_queue;
use crate::operators::context::flow_on::startup::{StartupToken, enter_startup, get_startup_token};
use flow_core::channel::Sender;
use flow_core::internal::consumer_path::{PathSegment, SegmentKind};
use flow_core::internal::{PollSender, report_if_cancelled};
use flow_core::{Boundary, BoundaryKind, Collector, Flow};
use pin_project::pin_project;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// The kind of queue that upstream would end in, had the producer's own not replaced it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FusedBufferKind {
    None,
    /// It is left as a rendezvous, which keeps its senders in order and can withdraw a stale value. So it may emit a
    /// value only when the producer's queue can accept that.
    InTask,
    Senders,
}

impl FusedBufferKind {
    /// A rendezvous gets the `name` of the queue behind it, since only it knows whether any producer waits.
    pub(crate) fn complete(upstream: &mut impl Flow, name: Option<&'static str>) -> Self {
        let Some(Boundary { queue, kind }) = upstream.boundary() else { return Self::None };
        match kind {
            BoundaryKind::InTask => {
                queue.name = name;
                Self::InTask
            }
            BoundaryKind::Senders(_) => Self::Senders,
            BoundaryKind::Job(_) => Self::None,
        }
    }
}

/// The one collector type that upstream is compiled for, whichever way it runs.
pub(crate) enum QueueSender<'a, T> {
    Spsc(&'a mut spsc_queue::Producer<T>),
    Other(&'a mut dyn Collector<T>),
}

impl<T> Collector<T> for QueueSender<'_, T> {
    #[inline]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        match self {
            Self::Spsc(spsc) => spsc.emit(cx, value),
            Self::Other(other) => other.emit(cx, value),
        }
    }

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        match self {
            Self::Spsc(spsc) => spsc.poll_ready(cx),
            Self::Other(other) => other.poll_ready(cx),
        }
    }

    fn is_closed(&self) -> bool {
        match self {
            Self::Spsc(spsc) => spsc.is_closed(),
            Self::Other(other) => other.is_closed(),
        }
    }
}

/// Collects `upstream` into a queue, which ends when this is dropped.
#[pin_project]
pub(crate) struct ProducerFuture<Up, T> {
    #[pin]
    upstream: Up,
    queue: ProducerQueue<T>,
    /// The waker data of the task that has started it, or 0.
    consumer: usize,
    startup_token: Option<Arc<StartupToken>>,
}

enum ProducerQueue<T> {
    Spsc(spsc_queue::Producer<T>),
    Channel(ChannelCollector<T>),
    /// Upstream's own senders fill the channel.
    Bypassed,
}

impl<T, Up: Flow<Item = T>> ProducerFuture<Up, T> {
    pub(crate) fn into_spsc_queue(upstream: Up, producer: spsc_queue::Producer<T>, consumer: usize) -> Self {
        Self { upstream, queue: ProducerQueue::Spsc(producer), consumer, startup_token: get_startup_token() }
    }

    pub(crate) fn into_channel(mut upstream: Up, sender: Sender<T>, consumer: usize) -> Self {
        let queue = match upstream.boundary().map(|boundary| boundary.kind) {
            Some(BoundaryKind::Senders(upstream_sender)) => {
                *upstream_sender = Some(sender);
                ProducerQueue::Bypassed
            }
            kind => {
                let (sender, waits_for_capacity) =
                    (PollSender::new(sender), matches!(kind, Some(BoundaryKind::InTask)));
                ProducerQueue::Channel(ChannelCollector {
                    sender,
                    waits_for_capacity,
                    needs_capacity: waits_for_capacity,
                    is_closed: false,
                })
            }
        };
        Self { upstream, queue, consumer, startup_token: get_startup_token() }
    }
}

impl<T, Up: Flow<Item = T, Error: Send + 'static>> Future for ProducerFuture<Up, T> {
    type Output = Result<(), Up::Error>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let mut output = match this.queue {
            ProducerQueue::Spsc(spsc) => QueueSender::Spsc(spsc),
            ProducerQueue::Channel(channel) => QueueSender::Other(channel),
            ProducerQueue::Bypassed => QueueSender::Other(&mut Bypassed),
        };
        let _startup = enter_startup(this.startup_token.take());
        let segment = PathSegment::new(SegmentKind::Producer, this.consumer, *this.consumer);
        segment.enter(|| this.upstream.poll_collect(cx, &mut output)).map(|end| end.or_else(report_if_cancelled))
    }
}

struct ChannelCollector<T> {
    sender: PollSender<T>,
    /// See [`FusedBufferKind::InTask`].
    waits_for_capacity: bool,
    needs_capacity: bool,
    is_closed: bool,
}

impl<T> ChannelCollector<T> {
    fn poll_send(&mut self, cx: &mut Context<'_>, value: Option<T>) -> Poll<()> {
        self.is_closed |= ready!(self.sender.poll_send(cx, value)).is_err();
        match self.is_closed {
            true => Poll::Pending,
            false if mem::take(&mut self.needs_capacity) => self.sender.poll_capacity(cx),
            false => Poll::Ready(()),
        }
    }
}

impl<T> Collector<T> for ChannelCollector<T> {
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        self.needs_capacity = self.waits_for_capacity;
        self.poll_send(cx, Some(value))
    }

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.poll_send(cx, None)
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }
}

struct Bypassed;

impl<T> Collector<T> for Bypassed {
    fn emit(&mut self, _: &mut Context<'_>, _: T) -> Poll<()> {
        panic!("an operator that emits values of its own must not pass on its upstream's `boundary`")
    }

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    fn is_closed(&self) -> bool {
        false
    }
}
