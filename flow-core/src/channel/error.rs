//! How sends and receives fail, and the error that a channel is closed with.

use crate::job::CloseReason;
use crate::util::primitives::Mutex;
use crate::{JobError, Never};
use std::fmt;
use std::sync::Arc;

/// The channel is closed. Holds the value that was not sent.
#[derive(Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[doc(alias = "ClosedSendChannelException")]
#[error("the channel is closed")]
pub struct SendError<T>(pub T);

/// Why [`Sender::try_send`](super::Sender::try_send) did not send. Holds the value.
#[derive(Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[doc(alias = "ChannelResult")]
pub enum TrySendError<T> {
    /// No slot is free and no receiver is waiting.
    #[error("the channel is full")]
    Full(T),
    /// The channel is closed.
    #[error("the channel is closed")]
    Closed(T),
}

impl<T> TrySendError<T> {
    /// The value that was not sent.
    pub fn into_inner(self) -> T {
        let (Self::Full(value) | Self::Closed(value)) = self;
        value
    }
}

// By hand, so that `unwrap` and `?` work for values that are not `Debug`.
impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SendError(..)")
    }
}

impl<T> fmt::Debug for TrySendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Full(_) => "Full(..)",
            Self::Closed(_) => "Closed(..)",
        })
    }
}

/// Why [`Receiver::try_recv`](super::Receiver::try_recv) has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[doc(alias = "ChannelResult", alias = "ClosedReceiveChannelException")]
pub enum TryRecvError<E = Never> {
    /// There is none now, but more may come.
    #[error("the channel is empty")]
    Empty,
    /// The channel has ended.
    #[error("the channel is closed")]
    Closed,
    /// The channel has ended with this error.
    #[error("the channel failed")]
    Failed(E),
}

/// The error that a channel is closed with. It is stored separately from the values, so that an operator can pass a
/// sender upstream without knowing upstream's error type.
pub(super) struct Cause<E>(Arc<Mutex<CauseSlot<E>>>);

struct CauseSlot<E> {
    error: Option<E>,
    /// Set once there are several receivers, each of which needs a copy.
    clone_error: Option<fn(&E) -> E>,
    /// Set if the producer has stopped before completing.
    abort: Option<JobError>,
}

impl<E> Cause<E> {
    pub(super) fn new() -> Self {
        Self(Arc::new(Mutex::new(CauseSlot { error: None, clone_error: None, abort: None })))
    }

    /// Returns `error` if one is already set.
    pub(super) fn set(&self, error: E) -> Result<(), E> {
        let mut slot = self.0.lock();
        if slot.error.is_some() {
            return Err(error);
        }
        slot.error = Some(error);
        Ok(())
    }

    pub(super) fn set_abort(&self, error: JobError) {
        self.0.lock().abort.get_or_insert(error);
    }

    pub(super) fn enable_error_cloning(&self)
    where
        E: Clone,
    {
        self.0.lock().clone_error = Some(E::clone);
    }

    /// How the channel has ended.
    pub(super) fn take_reason(&self) -> CloseReason<E> {
        let mut slot = self.0.lock();
        let error = match slot.clone_error {
            Some(clone_error) => slot.error.as_ref().map(clone_error),
            None => slot.error.take(),
        };
        error
            .map(CloseReason::Failed)
            .or_else(|| slot.abort.clone().map(CloseReason::Aborted))
            .unwrap_or(CloseReason::Completed)
    }
}

impl<E> Clone for Cause<E> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
