//! `publish`: polls the selector's flow and the upstream alternately, so that each value is handled before the next.

mod hub;
pub(crate) mod subscriber;

use crate::operators::context::flow_on::startup::{StartupToken, enter_startup};
use flow_core::internal::CloseReason;
use flow_core::operator::{BudgetCheck, CompletionState, ConcurrentInput, SingleItemCollector};
use flow_core::{Collector, Failure, Flow, JobError, impl_opaque_debug};
use hub::{Hub, wake_publisher};
use pin_project::pin_project;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};
use subscriber::Published;

/// The flow that [`publish`](crate::CombineExt::publish) returns.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Publish<Up, F, Selected, T, UpError, E> {
    selector: Option<F>,
    #[pin]
    selected: Option<ConcurrentInput<Selected>>,
    #[pin]
    upstream: ConcurrentInput<Up>,
    /// After `selected`, so that only subscribers outside that see the abort.
    publisher: Option<Publisher<T, UpError>>,
    completion: CompletionState<E>,
}

struct Publisher<T, E> {
    hub: Arc<Hub<T, E>>,
    /// Alive while a producer job of the selected flow may be about to subscribe. `None` once the upstream has started.
    startup_token: Option<Weak<StartupToken>>,
    /// The upstream's ending, until its cleanup has completed.
    ending: Option<Result<(), E>>,
    /// It yields once for each value, so that a selected flow which spends every budget cannot starve the upstream.
    budget_check: BudgetCheck,
}

impl<T, E> Publisher<T, E> {
    /// Runs `poll`, and makes the upstream wait for the producer jobs that it starts.
    fn track_startup(&mut self, poll: impl FnOnce()) {
        let Some(weak_token) = &mut self.startup_token else { return poll() };
        let publisher = self.hub.publisher.clone();
        let token = weak_token.upgrade().unwrap_or_else(|| StartupToken::new(move || wake_publisher(&publisher)));
        *weak_token = Arc::downgrade(&token);
        let _startup = enter_startup(Some(token));
        poll();
    }

    fn has_demand(&self) -> bool {
        let is_starting = self.startup_token.as_ref().is_some_and(|token| token.strong_count() > 0);
        !(is_starting && self.hub.state.lock().idle_handle_count > 0) && self.hub.has_demand()
    }
}

impl<T, E> Drop for Publisher<T, E> {
    fn drop(&mut self) {
        self.hub.close(|| CloseReason::Aborted(JobError::from_abort("`publish`", "its selector's flow has ended")));
    }
}

impl<Up, F, Selected, T, UpError, E> Publish<Up, F, Selected, T, UpError, E> {
    pub(super) fn new(upstream: ConcurrentInput<Up>, selector: Option<F>) -> Self {
        Self { selector, selected: None, upstream, publisher: None, completion: CompletionState::new() }
    }
}

impl<Up, F, Selected, T, UpError, E> Flow for Publish<Up, F, Selected, T, UpError, E>
where
    Up: Flow<Item = T, Error = UpError>,
    F: FnOnce(Published<T, UpError>) -> Selected,
    Selected: Flow<Error = E>,
    T: Clone,
    E: Failure,
{
    type Item = Selected::Item;
    type Error = E;

    fn poll_collect<C: Collector<Selected::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        let publisher = this.publisher.get_or_insert_with(|| Publisher {
            hub: Hub::new(),
            startup_token: Some(Weak::new()),
            ending: None,
            budget_check: BudgetCheck::default(),
        });
        if let Some(selector) = this.selector.take() {
            this.selected.set(Some(ConcurrentInput::new(selector(Published::new(&publisher.hub)))));
        }
        let mut selected = this.selected.as_pin_mut().expect("clone a flow before it is collected, not during");
        loop {
            // Subscribers that are polled here need not wake this task.
            let _waker = publisher.hub.publisher.lock().take();
            publisher
                .track_startup(|| this.completion.poll_input(selected.as_mut(), |flow| flow.poll_collect(cx, out)));
            if selected.is_stopped() {
                this.completion.stop_input(this.upstream.as_mut());
                break;
            }
            // A spent budget may have kept a subscriber from its first poll, or from its value.
            if out.is_closed() || publisher.budget_check.poll(cx).is_pending() {
                break;
            }
            publisher.budget_check = BudgetCheck::default();
            *publisher.hub.publisher.lock() = Some(cx.waker().clone());
            let (has_demand, mut value) = (publisher.has_demand(), None);
            publisher.startup_token.take_if(|_| has_demand);
            if let Some(upstream) = this.upstream.as_mut().running().filter(|_| publisher.startup_token.is_none())
                && let Poll::Ready(end) =
                    upstream.poll_collect(cx, &mut SingleItemCollector::new(&mut value).with_demand(has_demand))
            {
                publisher.ending = Some(end);
                this.completion.stop_input(this.upstream.as_mut());
            }
            if let Some(value) = value {
                publisher.hub.broadcast(value);
            } else if let Some(end) = publisher.ending.take_if(|_| this.completion.poll_cleanups(cx).is_ready()) {
                publisher.hub.close(|| end.into());
            } else {
                break;
            }
        }
        this.completion.poll_completion(cx, selected.is_stopped())
    }
}

impl<Up: Clone, F: Clone, Selected, T, UpError, E> Clone for Publish<Up, F, Selected, T, UpError, E> {
    fn clone(&self) -> Self {
        Self::new(self.upstream.clone(), self.selector.clone())
    }
}

impl_opaque_debug!(Publish<Up, F, Selected, T, UpError, E>);
