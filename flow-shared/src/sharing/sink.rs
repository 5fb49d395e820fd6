//! The hot flow that a shared upstream runs into.

use super::started::StartPolicy;
use crate::internal::sender_count::HasSenderCount;
use crate::shared_flow::SharedFlowState;
use crate::state_flow::StateCell;
use crate::subscription_count::{Generation, SubscriptionCounter};
use crate::{SharedEmit, Snapshot};
use flow_core::{Failure, Flow, Job, Outcome, ScopeHandle};
use flow_operators::prelude::*;
use std::mem;
use std::pin::Pin;
use std::sync::{Arc, Weak};

/// One collection of the upstream.
pub(super) type Run<E> = Pin<Box<dyn Future<Output = Result<(), E>> + Send>>;

/// A hot flow of `T`.
pub(super) trait SharingSink<T>: HasSenderCount + Send + Sync + 'static {
    fn counter(&self) -> &SubscriptionCounter;

    /// Puts all of `upstream` into this, until it has a subscriber of a later generation than `generation`.
    fn collect_upstream<E: Failure + Send + 'static>(
        self: Arc<Self>,
        upstream: impl Flow<Item = T, Error = E> + Send + 'static,
        generation: Option<Generation>,
    ) -> Run<E>;
}

/// Collects `flow` only for its result.
pub(super) fn run<E: Failure + Send + 'static>(flow: impl Flow<Error = E> + Send + 'static) -> Run<E> {
    let drained = flow.drain();
    Box::pin(async move { drained.await.into_result() })
}

impl<T: Send + Sync + 'static, SinkError: Send + Sync + 'static> SharingSink<T> for SharedFlowState<T, SinkError> {
    fn counter(&self) -> &SubscriptionCounter {
        &self.counter
    }

    fn collect_upstream<E: Failure + Send + 'static>(
        self: Arc<Self>,
        upstream: impl Flow<Item = T, Error = E> + Send + 'static,
        generation: Option<Generation>,
    ) -> Run<E> {
        self.begin_run(generation);
        run(upstream.map_async(async move |value| SharedEmit::new(&self, value).await))
    }
}

impl<T: Clone + Send + Sync + 'static> SharingSink<T> for StateCell<T> {
    fn counter(&self) -> &SubscriptionCounter {
        &self.node.subscriptions.counter
    }

    fn collect_upstream<E: Failure + Send + 'static>(
        self: Arc<Self>,
        upstream: impl Flow<Item = T, Error = E> + Send + 'static,
        generation: Option<Generation>,
    ) -> Run<E> {
        run(upstream.map(move |value| match generation {
            Some(generation) => self.set_if(Some(value), |newest| *newest <= generation),
            None => self.set(value),
        }))
    }
}

/// Makes each subscriber of `state` record its generation, and set `initial` for a new one, if `policy` needs that. The
/// sharing job could be too late for it.
pub(super) fn track_generations<T: Clone + Send + Sync + 'static>(
    state: &Arc<StateCell<T>>,
    policy: &StartPolicy,
    initial: &Snapshot<T>,
) {
    if policy.stops_immediately() {
        let initial = policy.resets_immediately().then(|| initial.clone());
        let weak_state = Arc::downgrade(state);
        _ = state.node.subscriptions.on_subscribe.set(Box::new(move |generation| {
            let Some(state) = weak_state.upgrade() else { return };
            state.set_if(initial.as_deref().cloned(), |newest| {
                mem::replace(newest, generation.max(*newest)) < generation
            });
        }));
    }
}

/// Completes the collectors of `target` when its sharing `job` is cancelled or fails, or later its `scope`.
pub(super) fn complete_on_cancel<T>(target: &Arc<impl SharingSink<T>>, job: &Job, scope: &ScopeHandle) {
    let create_handler = || {
        let target = Arc::downgrade(target);
        move || Weak::upgrade(&target).into_iter().for_each(|target| target.end())
    };
    job.on_cancel(create_handler());
    _ = target.counter().scope_handler.set(scope.job().on_cancel(create_handler()));
}
