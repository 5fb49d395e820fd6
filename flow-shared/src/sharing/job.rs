//! What the sharing job does: it follows a policy's commands, and runs the upstream into a hot flow.
//!
//! Between runs it holds the hot flow only weakly. So it ends once nothing is left that could subscribe.

use super::SharingCommand;
use super::sink::SharingSink;
use super::started::{RunCommand, StartPolicy};
use crate::SubscriptionCount;
use crate::shared_flow::{CurrentSharedFlow, SharedFlowState};
use crate::subscription_count::{DemandWatcher, Generation};
use flow_core::internal::primitives::SpinLock;
use flow_core::internal::{report_failure, report_if_cancelled};
use flow_core::{Either, Failure, Flow, Never, supervisor_scope};
use flow_operators::prelude::*;
use std::fmt;
use std::future::ready;
use std::sync::{Arc, Weak};

/// An upstream and when to run it.
#[allow(missing_debug_implementations, reason = "only a sealed trait mentions it")]
pub struct SharingConfig<Up> {
    pub(super) policy: StartPolicy,
    pub(super) upstream: Option<Up>,
    /// Copies the upstream, if the policy may start it more than once.
    pub(super) clone_upstream: Option<fn(&Up) -> Up>,
}

/// A hot flow at the time before its policy starts.
pub(super) struct Prepared<H> {
    /// A policy that starts immediately runs the upstream even if all handles are dropped by then.
    target: Arc<H>,
    count: SubscriptionCount,
}

/// The shared state that the current run of a `share` fills.
pub(super) type CurrentState<T, E> = Arc<SpinLock<Weak<SharedFlowState<T, E>>>>;

impl<Up, T, E> SharingConfig<Up>
where
    Up: Flow<Item = T, Error = E> + Send + 'static,
    E: Failure + fmt::Debug + Send + Sync + 'static,
{
    /// Call this before anything can subscribe to `target`.
    pub(super) fn prepare<H: SharingSink<T>>(&self, target: Arc<H>) -> Prepared<H> {
        let count = target.counter().count();
        Prepared {
            count: if matches!(self.policy, StartPolicy::Commanded(_)) { count.subscribe() } else { count },
            target,
        }
    }

    fn next_upstream(&mut self) -> Up {
        let next = match self.clone_upstream {
            Some(copy) => self.upstream.as_ref().map(copy),
            None => self.upstream.take(),
        };
        next.expect("a policy that starts once has started twice")
    }

    /// Follows the policy, and emits the result of each run that was not stopped.
    fn create_run_results<H: SharingSink<T>>(
        &mut self,
        Prepared { target, count }: Prepared<H>,
        reset: impl Fn(&Arc<H>) + Send,
    ) -> impl Flow<Item = RunEnd<H, E>, Error = Never> + Send {
        let (weak_target, mut watcher) = (Arc::downgrade(&target), DemandWatcher::new(&count));
        // It is released after the commands that are ready at the first poll.
        let unreferenced = from_future(async move {
            flow_core::yield_now().await;
            drop(target);
            watcher.wait_until(|_| false).await;
        });
        let runs =
            self.policy.create_commands(count).flat_map_latest(move |RunCommand { command, resets, generation }| {
                let target = weak_target.upgrade();
                target.iter().filter(|_| resets).for_each(&reset);
                let Some(target) = target.filter(|_| command == SharingCommand::Start) else {
                    return Either::Right(empty());
                };
                let run = target.clone().collect_upstream(self.next_upstream(), generation);
                Either::Left(from_future(async move {
                    RunEnd { result: run.await.or_else(report_if_cancelled), target, generation }
                }))
            });
        runs.take_until(unreferenced)
    }

    /// Shares until no run can follow, or one fails.
    pub(super) async fn run_sharing<H: SharingSink<T>>(
        mut self,
        target: Prepared<H>,
        reset: impl Fn(&Arc<H>) + Send,
    ) -> Result<(), E> {
        let failure = self.create_run_results(target, reset).filter_map(|end| end.result.err()).first().await;
        failure.map_or(Ok(()), Err)
    }

    /// Closes the shared state with the result of its run. If the policy can restart, later subscribers get a new one.
    pub(super) async fn propagate_completions(
        mut self,
        mut prepared: Prepared<SharedFlowState<T, E>>,
        (current_flow, current): (Weak<CurrentSharedFlow<T, E>>, CurrentState<T, E>),
        create_shared_state: impl Fn() -> Arc<SharedFlowState<T, E>> + Sync,
    ) where
        T: Send + Sync + 'static,
        E: Clone,
    {
        loop {
            let next = self.clone_upstream.map(|_| self.prepare(create_shared_state()));
            let ends = self.create_run_results(prepared, |shared| shared.reset_replay()).filter_map(|end| {
                let Some((current_flow, next)) = current_flow.upgrade().zip(next.as_ref()) else { return Some(end) };
                if current_flow.try_switch(end.generation, &next.target) {
                    *current.lock() = Arc::downgrade(&next.target);
                    return Some(end);
                }
                // Its subscribers have left, and the present ones wait for a new run.
                end.result.err().into_iter().for_each(report_failure);
                None
            });
            let Some(RunEnd { result, target, .. }) = ends.first().await else { return };
            close_shared_state(target, result).await;
            let Some(Prepared { target, count }) = next else { return };
            // A policy that starts without subscribers would otherwise run the upstream in a loop.
            let weak_target = Arc::downgrade(&target);
            drop(target);
            DemandWatcher::new(&count).wait_until(|demand| demand.generation > 0).await;
            let Some(target) = weak_target.upgrade() else { return };
            prepared = Prepared { target, count };
        }
    }
}

struct RunEnd<H, E> {
    result: Result<(), E>,
    target: Arc<H>,
    generation: Option<Generation>,
}

/// If no subscriber ever gets the error in `result`, the failure handler does, and this job does not fail.
pub(super) async fn close_shared_state<T, E: Failure + Clone + fmt::Debug + Send + Sync + 'static>(
    shared: Arc<SharedFlowState<T, E>>,
    result: Result<(), E>,
) {
    let error = result.as_ref().err().cloned();
    if !shared.close(result.into()).unwrap_or(false)
        && let Some(error) = error
        && let Ok(failed) = supervisor_scope(|scope| ready(scope.try_spawn(ready(Err(error))))).await
    {
        shared.store_unobserved_error(failed);
    }
}
