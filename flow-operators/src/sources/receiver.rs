//! The receiver of a channel as a flow.

use flow_core::channel::Receiver;
use flow_core::internal::PollReceiver;
use flow_core::{Collector, Failure, Flow, Never, Pace};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// Passes a channel's values to `out`, until it ends. It waits for a value only while `out` can take one.
#[inline]
pub(crate) fn emit_queued_items<T, E, C: Collector<T> + ?Sized>(
    receiver: &mut PollReceiver<T, E>,
    cx: &mut Context<'_>,
    out: &mut C,
) -> Poll<()> {
    ready!(out.poll_ready(cx));
    let mut pace = Pace::begin();
    loop {
        ready!(pace.poll_next(cx));
        let Some(value) = ready!(receiver.poll_next(cx)) else { return Poll::Ready(()) };
        ready!(out.emit(cx, value));
    }
}

/// Turns a [`Receiver`] into a flow.
pub trait ReceiverExt<T, E> {
    /// A flow of the channel's remaining values, and then its error or its [abort](crate::ErrorExt::catch_abort).
    ///
    /// The flow is hot: each value goes to the collector of one clone. A value is taken only when downstream is ready
    /// for it, so a collector that stops or is cancelled leaves the rest in the channel.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let (sender, receiver) = channel(3);
    /// for n in 1..=3 {
    ///     sender.try_send(n).unwrap();
    /// }
    /// drop(sender);
    /// let events = receiver.receive_as_flow();
    /// assert_eq!(run_blocking(events.clone().first()), Some(1));
    /// assert_eq!(run_blocking(events.to_vec()), [2, 3]);
    /// ```
    #[doc(alias = "receiveAsFlow")]
    fn receive_as_flow(&self) -> ReceiveAsFlow<T, E>
    where
        E: Clone;

    /// Like [`receive_as_flow`](Self::receive_as_flow), for one collector: the flow is not `Clone`, and dropping it
    /// [cancels](Receiver::cancel) the channel, even if there are other receivers.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let (sender, receiver) = channel(2);
    /// sender.try_send("first").unwrap();
    /// assert_eq!(run_blocking(receiver.consume_as_flow().first()), Some("first"));
    /// assert!(sender.is_closed());
    /// ```
    #[doc(alias = "consumeAsFlow", alias = "consume", alias = "consumeEach", alias = "consumeTo")]
    fn consume_as_flow(self) -> ConsumeAsFlow<T, E>;
}

impl<T, E> ReceiverExt<T, E> for Receiver<T, E> {
    fn receive_as_flow(&self) -> ReceiveAsFlow<T, E>
    where
        E: Clone,
    {
        ReceiveAsFlow(PollReceiver::new(self.clone()))
    }

    fn consume_as_flow(self) -> ConsumeAsFlow<T, E> {
        ConsumeAsFlow(PollReceiver::new(self))
    }
}

/// The flow that [`receive_as_flow`](ReceiverExt::receive_as_flow) returns.
#[derive(Debug)]
#[must_use = "a flow does nothing until it is collected"]
pub struct ReceiveAsFlow<T, E = Never>(PollReceiver<T, E>);

impl<T, E: Clone> Clone for ReceiveAsFlow<T, E> {
    fn clone(&self) -> Self {
        self.0.receiver().receive_as_flow()
    }
}

impl<T, E: Failure> Flow for ReceiveAsFlow<T, E> {
    type Item = T;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let receiver = &mut self.get_mut().0;
        ready!(emit_queued_items(receiver, cx, out));
        receiver.poll_end(cx)
    }
}

/// The flow that [`consume_as_flow`](ReceiverExt::consume_as_flow) returns.
#[derive(Debug)]
#[must_use = "a flow does nothing until it is collected"]
pub struct ConsumeAsFlow<T, E = Never>(PollReceiver<T, E>);

impl<T, E> Drop for ConsumeAsFlow<T, E> {
    fn drop(&mut self) {
        self.0.receiver().cancel();
    }
}

impl<T, E: Failure> Flow for ConsumeAsFlow<T, E> {
    type Item = T;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let receiver = &mut self.get_mut().0;
        ready!(emit_queued_items(receiver, cx, out));
        receiver.poll_end(cx)
    }
}
