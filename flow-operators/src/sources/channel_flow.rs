//! Flows whose values are sent into a channel.

use crate::sources::receiver::emit_queued_items;
use flow_core::channel::{Sender, Unregistered, channel_for};
use flow_core::internal::{CloseReason, PollReceiver, ProducerGuard, budget, fail_caller};
use flow_core::operator::{CleanupScope, drop_with_concurrent_cleanup};
use flow_core::{Boundary, BoundaryKind, Capacity, Collector, Failure, Flow, Never, Outcome, QueueSettings};
use pin_project::{pin_project, pinned_drop};
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// A flow whose values are sent, from any number of futures, jobs or threads.
///
/// `body` starts when the flow is collected, and runs in the collecting task concurrently with downstream. For
/// concurrency, join futures that share the sender, or launch jobs in a [`scope`](flow_core::scope()) with clones of
/// it.
///
/// - **Order and buffering.** Values arrive in the order of their sends, which run up to 64 values ahead of downstream.
/// - **Completion.** The flow ends when `body` has returned and the channel is closed, which it is once every clone of
///   the sender is dropped.
/// - **Errors.** An error from `body`, or from [`Sender::close_with`], stops `body` and all senders immediately. It
///   comes after the queued values. So does the panic of a thread that holds a sender, as an
///   [abort](crate::ErrorExt::catch_abort).
/// - **Cancellation.** Dropping the flow fails all sends, blocked ones too, and then drops `body`.
/// - **Fusion.** A following `buffer`, `conflate`, `flow_on` or `produce_in` sets up this flow's channel and adds none.
///
/// ```
/// use flowline::prelude::*;
/// use std::time::Duration;
///
/// let answers = channel_flow(async |sender| {
///     scope(async |scope| {
///         for (mirror, seconds) in [("far", 3), ("near", 1)] {
///             let sender = sender.clone();
///             scope.launch(async move {
///                 delay(Duration::from_secs(seconds)).await;
///                 sender.send(mirror).await.ok();
///             });
///         }
///     })
///     .await;
/// });
/// assert_eq!(flowline::test::run_test(answers.to_vec()), ["near", "far"]);
/// ```
#[doc(alias = "channelFlow")]
pub fn channel_flow<T, E, R, F, Fut>(body: F) -> ChannelFlow<T, E, R, F, Fut>
where
    F: FnOnce(Sender<T, E>) -> Fut,
    Fut: Future<Output = R>,
    R: Outcome<Error = E>,
{
    ChannelFlow::new(Some(body), QueueSettings::DEFAULT, BodyKind { into_result: R::into_result, is_callback: false })
}

/// A [`channel_flow`] for an API that takes a callback.
///
/// `body` registers the callback, and must end with [`Sender::await_close`], which removes it again when the flow is
/// cancelled or the channel is closed. A callback that fires late gets an error from its send. Closing the channel
/// cancels a `body` that waits for anything else.
///
/// ```
/// use flowline::prelude::*;
/// use std::sync::{Arc, Mutex};
///
/// type Listener = Box<dyn Fn(u8) + Send>;
///
/// let sensor = Arc::new(Mutex::new(None::<Listener>));
/// let readings = callback_flow(async |sender| {
///     let to_flow = sender.clone();
///     let listener: Listener = Box::new(move |reading| drop(to_flow.try_send(reading)));
///     listener(21);
///     *sensor.lock().unwrap() = Some(listener);
///     sender.await_close(|| *sensor.lock().unwrap() = None).await
/// });
/// assert_eq!(run_blocking(readings.first()), Some(21));
/// assert!(sensor.lock().unwrap().is_none());
/// ```
///
/// A body that would not unregister its callback does not compile:
///
/// ```compile_fail,E0277
/// use flowline::prelude::*;
///
/// let readings = callback_flow(async |sender: Sender<u8>| {
///     std::thread::spawn(move || sender.send_blocking(21));
/// });
/// ```
#[doc(alias = "callbackFlow", alias = "create")]
pub fn callback_flow<T, E, R, F, Fut>(body: F) -> ChannelFlow<T, E, R, F, Fut>
where
    F: FnOnce(Sender<T, E>) -> Fut,
    Fut: Future<Output = R>,
    R: CallbackOutcome<Error = E>,
{
    ChannelFlow::new(Some(body), QueueSettings::DEFAULT, BodyKind { into_result: R::into_result, is_callback: true })
}

/// What the body of a [`callback_flow`] returns: the result of [`Sender::await_close`], in `Ok` if the flow can fail.
#[diagnostic::on_unimplemented(
    message = "the body of a `callback_flow` returns `{Self}`, and so never removes its callback",
    note = "end it with `sender.await_close(|| /* remove the callback */).await`, with no `;`, inside `Ok(..)` if it can fail"
)]
pub trait CallbackOutcome {
    /// The flow's error.
    type Error: Failure;
    /// The outcome as a `Result`.
    fn into_result(self) -> Result<(), Self::Error>;
}

impl CallbackOutcome for Unregistered {
    type Error = Never;

    fn into_result(self) -> Result<(), Never> {
        Ok(())
    }
}

impl<E: Failure> CallbackOutcome for Result<Unregistered, E> {
    type Error = E;

    fn into_result(self) -> Result<(), E> {
        self.map(drop)
    }
}

#[derive(Clone, Copy)]
struct BodyKind<F> {
    into_result: F,
    /// Closing the channel cancels the body.
    is_callback: bool,
}

/// The flow that [`channel_flow`] and [`callback_flow`] return.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project(PinnedDrop)]
pub struct ChannelFlow<T, E, R, F, Fut> {
    body: Option<F>,
    kind: BodyKind<fn(R) -> Result<(), E>>,
    queue: QueueSettings,
    /// Set by a fused operator that reads the channel itself.
    sender: Option<Sender<T>>,
    receiver: Option<PollReceiver<T>>,
    /// Held until the body and its cleanup have ended and the channel is closed.
    producer_guard: Option<ProducerGuard<T, E>>,
    #[pin]
    running: CleanupScope<Fut>,
    end: Option<CloseReason<E>>,
}

#[pinned_drop]
impl<T, E, R, F, Fut> PinnedDrop for ChannelFlow<T, E, R, F, Fut> {
    fn drop(self: Pin<&mut Self>) {
        let mut this = self.project();
        // The body's destructors may wait for a thread that is blocked in a send.
        if let Some(producer_guard) = this.producer_guard {
            producer_guard.refuse_senders();
        }
        drop_with_concurrent_cleanup(|| this.running.set(CleanupScope::stopped()));
    }
}

impl<T, E, R, F, Fut> ChannelFlow<T, E, R, F, Fut> {
    fn new(body: Option<F>, queue: QueueSettings, kind: BodyKind<fn(R) -> Result<(), E>>) -> Self {
        let running = CleanupScope::stopped();
        Self { body, kind, queue, sender: None, receiver: None, producer_guard: None, running, end: None }
    }

    pub(crate) fn with_capacity(mut self, capacity: Capacity) -> Self {
        self.queue.capacity = Some(capacity);
        self
    }
}

impl<T, E, R, F: FnOnce(Sender<T, E>) -> Fut, Fut: Future<Output = R>> ChannelFlow<T, E, R, F, Fut> {
    fn start(self: Pin<&mut Self>, body: F, cx: &mut Context<'_>) {
        let this = self.project();
        let sender = this.sender.take().unwrap_or_else(|| {
            let (sender, receiver) = channel_for(*this.queue);
            // Downstream is waiting already, so the first value is reserved for it.
            let _ = this.receiver.insert(PollReceiver::new(receiver)).poll_next(cx);
            sender
        });
        let sender = sender.with_own_cause();
        *this.producer_guard = Some(ProducerGuard::new(&sender));
        this.running.restart(body(sender));
    }

    fn poll_producer(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut this = self.project();
        let Some(producer_guard) = this.producer_guard else { return Poll::Ready(()) };
        let mut was_closed = producer_guard.poll_closed(cx).is_ready();
        loop {
            if let Poll::Ready(outcome) = this.running.as_mut().poll_in_scope(cx, Future::poll) {
                (this.kind.into_result)(outcome).unwrap_or_else(|error| producer_guard.fail(error));
                this.running.as_mut().stop();
            }
            // A body gets one poll after the close, in which it can leave `await_close`.
            if was_closed || producer_guard.poll_closed(cx).is_pending() {
                break;
            }
            was_closed = true;
        }
        if was_closed && !matches!(this.end, Some(CloseReason::Failed(_))) {
            match this.end.insert(producer_guard.take_reason()) {
                CloseReason::Failed(_) => {
                    producer_guard.refuse_senders();
                    this.running.as_mut().stop();
                }
                _ if this.kind.is_callback && !producer_guard.is_unregistered() && !budget::is_exhausted() => {
                    producer_guard.admit_senders();
                    this.running.as_mut().stop();
                }
                CloseReason::Completed | CloseReason::Aborted(_) => {}
            }
        }
        if this.running.get().is_some() || this.running.poll_stop(cx).is_pending() || this.end.is_none() {
            return Poll::Pending;
        }
        *this.producer_guard = None;
        Poll::Ready(())
    }

    fn poll_receiver<C: Collector<T> + ?Sized>(self: Pin<&mut Self>, cx: &mut Context<'_>, out: &mut C) -> Poll<()> {
        self.project().receiver.as_mut().map_or(Poll::Ready(()), |receiver| emit_queued_items(receiver, cx, out))
    }
}

impl<T, E: Failure, R, F, Fut> Flow for ChannelFlow<T, E, R, F, Fut>
where
    F: FnOnce(Sender<T, E>) -> Fut,
    Fut: Future<Output = R>,
{
    type Item = T;
    type Error = E;

    fn poll_collect<C: Collector<T> + ?Sized>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        match self.as_mut().project().body.take() {
            Some(body) => self.as_mut().start(body, cx),
            // Downstream is polled first, since a value that it takes frees capacity for the body.
            None => drop(self.as_mut().poll_receiver(cx, out)),
        }
        if out.is_closed() {
            return Poll::Pending;
        }
        let produced = self.as_mut().poll_producer(cx);
        ready!(self.as_mut().poll_receiver(cx, out));
        ready!(produced);
        let end = self.project().end;
        match end.take().expect("a flow was polled after it completed") {
            CloseReason::Completed => Poll::Ready(Ok(())),
            CloseReason::Failed(error) => Poll::Ready(Err(error)),
            CloseReason::Aborted(error) => {
                *end = Some(CloseReason::Aborted(error.clone()));
                fail_caller(error, cx)
            }
        }
    }

    fn boundary(&mut self) -> Option<Boundary<'_, T>> {
        Some(Boundary { queue: &mut self.queue, kind: BoundaryKind::Senders(&mut self.sender) })
    }
}

impl<T, E, R, F: Clone, Fut> Clone for ChannelFlow<T, E, R, F, Fut> {
    fn clone(&self) -> Self {
        Self::new(self.body.clone(), self.queue, self.kind)
    }
}

impl<T, E, R, F, Fut> fmt::Debug for ChannelFlow<T, E, R, F, Fut> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChannelFlow").field("queue", &self.queue).finish_non_exhaustive()
    }
}
