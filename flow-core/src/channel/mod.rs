//! Queues between tasks, with any number of senders and receivers.
//!
//! See [`channel`] for the rules, and `docs/channels.md` for a guide.

mod await_close;
mod error;
#[cfg(not(flowline_loom))]
mod lock;
#[cfg(all(test, flowline_loom))]
mod loom_channel;
mod producer_guard;
mod receiver;
mod sender;
mod shared;
mod state;

pub use await_close::{AwaitClose, Unregistered};
pub use error::{SendError, TryRecvError, TrySendError};
pub use receiver::{Receiver, Recv};
pub use sender::{Closed, Sender, Sending};

/// The primitives that connect channels and flows.
pub(crate) mod bridge {
    pub use super::producer_guard::ProducerGuard;
    pub use super::receiver::PollReceiver;
    pub use super::sender::PollSender;
}

use crate::{BufferOverflow, Capacity, Failure, QueueSettings};
use error::Cause;
use shared::Shared;
use std::sync::Arc;

/// Creates a channel whose senders wait while it is full.
///
/// `capacity` is a number of values, [`Capacity::Default`] (64) or [`Capacity::Unlimited`]. With 0 the channel is a
/// rendezvous: a send completes only when it meets a receiver.
///
/// - **Order.** Each value goes to one receiver, first in, first out. Waiting senders and waiting receivers are
///   served in order of arrival.
/// - **No value is lost to a cancelled receiver.** A value leaves the channel only in the poll that returns it. One is
///   reserved for each waiting receiver: it takes no slot, no overflow policy can drop it, and it passes to the next
///   receiver if that wait is dropped.
/// - **Closing.** [`Sender::close`], or dropping the last sender, closes the channel after its buffered values.
///   [`Receiver::cancel`], or dropping the last receiver, drops those values and fails every send.
///
/// ```
/// use flowline::prelude::*;
///
/// run_blocking(scope(async |scope| {
///     let (sender, receiver) = channel(0);
///     scope.launch(async move {
///         for n in 1..=3 {
///             sender.send(n * n).await.unwrap();
///         }
///     });
///     let mut squares = Vec::new();
///     while let Some(square) = receiver.recv().await {
///         squares.push(square);
///     }
///     assert_eq!(squares, [1, 4, 9]);
/// }));
/// ```
#[doc(alias = "Channel", alias = "RENDEZVOUS", alias = "BUFFERED", alias = "UNLIMITED", alias = "UnicastSubject")]
pub fn channel<T>(capacity: impl Into<Capacity>) -> (Sender<T>, Receiver<T>) {
    channel_with(capacity, BufferOverflow::Suspend)
}

/// Makes a [`channel`] with a policy for values that are sent while it is full.
///
/// With a dropping policy a send never waits, and a capacity of 0 or [`Capacity::Default`] means 1.
///
/// ```
/// use flowline::prelude::*;
///
/// let (sender, conflated) = channel_with(1, BufferOverflow::DropOldest);
/// for percent in [10, 60, 100] {
///     sender.try_send(percent).unwrap();
/// }
/// assert_eq!(conflated.try_recv().ok(), Some(100));
/// ```
#[doc(alias = "CONFLATED", alias = "onBufferOverflow")]
pub fn channel_with<T>(capacity: impl Into<Capacity>, overflow: BufferOverflow) -> (Sender<T>, Receiver<T>) {
    fallible_channel(capacity, overflow)
}

/// Creates a channel, as [`channel_with`] does, that [`Sender::close_with`] can end with an error of type `E`.
///
/// ```
/// use flowline::prelude::*;
///
/// let (sender, receiver) = fallible_channel(8, BufferOverflow::Suspend);
/// sender.try_send(1).unwrap();
/// sender.close_with("unplugged").unwrap();
/// run_blocking(async {
///     assert_eq!(receiver.recv().await, Ok(Some(1)));
///     assert_eq!(receiver.recv().await, Err("unplugged"));
/// });
/// ```
pub fn fallible_channel<T, E: Failure>(
    capacity: impl Into<Capacity>,
    overflow: BufferOverflow,
) -> (Sender<T, E>, Receiver<T, E>) {
    channel_for(QueueSettings::new(capacity.into(), overflow))
}

/// Creates the channel that serves as a flow's queue.
#[doc(hidden)]
pub fn channel_for<T, E>(settings: QueueSettings) -> (Sender<T, E>, Receiver<T, E>) {
    let shared = Arc::new(Shared::new(settings));
    let cause = Cause::new();
    (Sender::new(shared.clone(), cause.clone()), Receiver::new(shared, cause))
}
