//! The events that jobs report to observers.

use super::node::{Header, Node, NodeRef, RESULT_FINAL};
use crate::dispatchers::contract::Runnable;
use crate::instrumentation::{JobInfo, JobTransition, ObserverRegistry};
use crate::util::wake::{forward_wake, take_direct};
use crate::{Task, instrumentation};
use std::mem::DropGuard;
use std::sync::{Arc, Weak};
use std::task::{Context, Wake, Waker};

pub(super) fn id(job: &Header) -> usize {
    std::ptr::from_ref(job).addr()
}

#[inline]
pub(super) fn emit_job_event(job: &Header, transition: JobTransition) {
    if instrumentation::is_observer_enabled() {
        notify_observers(job, transition);
    }
}

#[cold]
#[inline(never)]
fn notify_observers(job: &Header, transition: JobTransition) {
    let job_info = JobInfo { id: id(job), context: job.context(), site: job.site };
    ObserverRegistry::with(|registry| registry.record_job_transition(job_info, transition, || job.has(RESULT_FINAL)));
}

fn run_as_poll<R>(job: &Header, poll: impl FnOnce() -> R) -> R {
    let stack_marker = 0_u8;
    let token = std::ptr::from_ref(&stack_marker).addr();
    notify_observers(job, JobTransition::PollBegan(token));
    let _ended = DropGuard::new((), |()| notify_observers(job, JobTransition::PollEnded(token)));
    poll()
}

/// Runs one poll of a spawned job.
#[cold]
pub(super) fn run_observed_poll(job: NodeRef, work: Arc<dyn Runnable>) -> Option<Task> {
    run_as_poll(job.header(), || work.run().inspect(|_| notify_observers(job.header(), JobTransition::Woken)))
}

/// Polls a scope that no job encloses. Its task is another executor's, so only its waker knows when it is queued.
#[cold]
pub(super) fn poll_root<R>(
    job: NodeRef,
    instrumented_waker: Arc<InstrumentedWaker>,
    poll: impl FnOnce(&mut Context<'_>) -> R,
) -> R {
    let waker = Waker::from(instrumented_waker);
    run_as_poll(job.header(), || poll(&mut Context::from_waker(&waker)))
}

pub(super) struct InstrumentedWaker {
    job: Weak<dyn Node>,
    task: Waker,
}

impl InstrumentedWaker {
    /// Reuses `cached`, since code below identifies its task by the waker.
    #[cold]
    pub(super) fn get_or_create(cached: &mut Option<Arc<Self>>, job: &NodeRef, task: &Waker) -> Arc<Self> {
        cached.take_if(|known| !known.task.will_wake(task));
        cached.get_or_insert_with(|| Arc::new(Self { job: Arc::downgrade(job), task: task.clone() })).clone()
    }
}

impl Wake for InstrumentedWaker {
    fn wake(self: Arc<Self>) {
        let is_direct = take_direct(Arc::as_ptr(&self));
        if let Some(job) = self.job.upgrade() {
            emit_job_event(job.header(), JobTransition::Woken);
        }
        forward_wake(self.task.clone(), is_direct);
    }
}
