//! `produce`: a job that fills a channel.

use crate::sources::channel_flow::channel_flow;
use crate::terminal::CollectExt;
use flow_core::channel::{Receiver, Sender};
use flow_core::{Capacity, Failure, Outcome, ScopeHandle};

/// Launches a job together with the channel that it sends to.
pub trait ProduceExt {
    /// Launches `body` with the sender of a new channel, and returns the receiver.
    ///
    /// It is [`channel_flow`] and [`produce_in`](crate::CollectExt::produce_in) in one, and follows their rules.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let scope = Scope::new(dispatchers::default());
    /// let squares = scope.produce(0, async |sender| {
    ///     for n in 1..=3 {
    ///         sender.send(n * n).await.ok();
    ///     }
    /// });
    /// assert_eq!(run_blocking(squares.consume_as_flow().to_vec()), [1, 4, 9]);
    /// ```
    #[track_caller]
    fn produce<T, E, R, F, Fut>(&self, capacity: impl Into<Capacity>, body: F) -> Receiver<T, E>
    where
        T: Send + 'static,
        E: Failure + Send + 'static,
        R: Outcome<Error = E> + 'static,
        F: FnOnce(Sender<T, E>) -> Fut + Send + 'static,
        Fut: Future<Output = R> + Send + 'static;
}

impl ProduceExt for ScopeHandle {
    fn produce<T, E, R, F, Fut>(&self, capacity: impl Into<Capacity>, body: F) -> Receiver<T, E>
    where
        T: Send + 'static,
        E: Failure + Send + 'static,
        R: Outcome<Error = E> + 'static,
        F: FnOnce(Sender<T, E>) -> Fut + Send + 'static,
        Fut: Future<Output = R> + Send + 'static,
    {
        channel_flow(body).with_capacity(capacity.into()).produce_in(self)
    }
}
