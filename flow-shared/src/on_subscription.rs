//! Runs an action between subscribing and the first value.

use flow_core::{Collector, Flow, Unify, impl_opaque_debug};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// The flow that [`StateFlow::on_subscription`](crate::StateFlow::on_subscription) and
/// [`SharedFlow::on_subscription`](crate::SharedFlow::on_subscription) return.
#[derive(Clone)]
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct OnSubscription<Hot, Action> {
    /// `None` once it has finished.
    #[pin]
    action: Option<Action>,
    hot: Hot,
    /// Subscribes `hot`, unless it has already.
    subscribe: fn(&mut Hot),
}

impl<Hot, Action> OnSubscription<Hot, Action> {
    pub(crate) fn new(hot: Hot, subscribe: fn(&mut Hot), action: Action) -> Self {
        Self { action: Some(action), hot, subscribe }
    }
}

impl<Hot, Action> Flow for OnSubscription<Hot, Action>
where
    Hot: Flow<Error: Unify<Action::Error>> + Unpin,
    Action: Flow<Item = Hot::Item>,
{
    type Item = Hot::Item;
    type Error = <Hot::Error as Unify<Action::Error>>::Out;

    fn poll_collect<C: Collector<Hot::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Self::Error>> {
        let mut this = self.project();
        if let Some(action) = this.action.as_mut().as_pin_mut() {
            (this.subscribe)(this.hot);
            ready!(action.poll_collect(cx, out)).map_err(<Hot::Error as Unify<Action::Error>>::right)?;
            this.action.set(None);
        }
        Pin::new(this.hot).poll_collect(cx, out).map_err(<Hot::Error as Unify<Action::Error>>::left)
    }
}

impl_opaque_debug!(OnSubscription<Hot, Action>);
