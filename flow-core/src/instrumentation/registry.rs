//! Puts events in order, and passes them on to the observers.

use super::activity::{Activities, JobTransition};
use super::enabled::OBSERVATIONS;
use super::{Activity, JobEvent, JobInfo, Observer, QueueEvent};
use crate::impl_opaque_debug;
use crate::overrides::get_attachment;
use crate::time::{ClockRef, Instant};
use parking_lot::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

static PROCESS: LazyLock<Arc<ObserverRegistry>> = LazyLock::new(|| ObserverRegistry::new(ClockRef::SYSTEM));

/// Identifies the test that this thread runs. 0 outside a test.
pub(crate) fn test_id() -> usize {
    get_attachment::<Arc<ObserverRegistry>>().map_or(0, |registry| registry.id)
}

/// Enables job timing for dumps until the guard is dropped, as they are while any recorder runs and under `run_test`.
///
/// ```
/// use flowline::{observe, prelude::*};
///
/// let _timing = observe::time_jobs();
/// let scope = Scope::new(dispatchers::default());
/// assert!(scope.job().dump().jobs()[0].duration.is_some());
/// ```
pub fn time_jobs() -> Timing {
    Timing { _observation: Observation::start(Arc::new(())) }
}

/// The guard that [`time_jobs`] returns.
#[derive(Debug)]
#[must_use = "timing stops when this is dropped"]
pub struct Timing {
    _observation: Observation,
}

impl Observer for () {}

pub(crate) struct ObserverRegistry {
    /// Never reused, as a job can outlive its test.
    id: usize,
    clock: ClockRef,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    observers: Vec<Arc<dyn Observer>>,
    /// `Some` while there are observers.
    activities: Option<Activities>,
}

impl ObserverRegistry {
    pub(crate) fn new(clock: ClockRef) -> Arc<Self> {
        static NEXT_ID: AtomicUsize = AtomicUsize::new(1);
        Arc::new(Self { id: NEXT_ID.fetch_add(1, Relaxed), clock, state: Mutex::default() })
    }

    pub(crate) fn with<R>(visit: impl FnOnce(&Arc<Self>) -> R) -> R {
        visit(get_attachment::<Arc<Self>>().as_ref().unwrap_or_else(|| &PROCESS))
    }

    /// `has_ended` is called under the lock, so that a late transition cannot recreate a job whose termination has been
    /// reported.
    pub(crate) fn record_job_transition(
        &self,
        job: JobInfo<'_>,
        transition: JobTransition,
        has_ended: impl FnOnce() -> bool,
    ) {
        let State { observers, activities: Some(activities) } = &mut *self.state.lock() else { return };
        if transition == JobTransition::Ended || !has_ended() {
            let at = self.clock.now();
            if let Some((left, entered)) = activities.apply(job.id, transition, at) {
                observers.iter().for_each(|observer| observer.on_job(at, &JobEvent { job, left, entered }));
            }
        }
    }

    /// What a job is doing, if it has done anything since timing began, and for how long. `None` if jobs are not timed.
    pub(crate) fn activity(&self, job: usize) -> Option<(Option<Activity>, Duration)> {
        let (activity, since) = self.state.lock().activities.as_ref()?.of(job);
        Some((activity, self.clock.now() - since))
    }

    pub(super) fn record_queue_event(&self, event: &QueueEvent) {
        let state = self.state.lock();
        let at = self.clock.now();
        state.observers.iter().for_each(|observer| observer.on_queue(at, event));
    }
}

/// Feeds an observer for as long as it lives.
pub struct Observation {
    registry: Arc<ObserverRegistry>,
    observer: Arc<dyn Observer>,
    began: Instant,
}

impl Observation {
    /// Starts to observe the process, or the test that this thread runs in virtual time.
    pub fn start(observer: Arc<dyn Observer>) -> Self {
        let registry = ObserverRegistry::with(Arc::clone);
        let mut state = registry.state.lock();
        let began = registry.clock.now();
        state.observers.push(observer.clone());
        state.activities.get_or_insert_with(|| Activities::since(began));
        drop(state);
        OBSERVATIONS.fetch_add(1, Relaxed);
        Self { registry, observer, began }
    }

    /// When it began, on the clock of its events.
    pub fn began(&self) -> Instant {
        self.began
    }

    /// The current time, on the clock of its events.
    pub fn now(&self) -> Instant {
        self.registry.clock.now()
    }
}

impl Drop for Observation {
    fn drop(&mut self) {
        OBSERVATIONS.fetch_sub(1, Relaxed);
        let State { observers, activities } = &mut *self.registry.state.lock();
        observers.retain(|other| !Arc::ptr_eq(other, &self.observer));
        activities.take_if(|_| observers.is_empty());
    }
}

impl_opaque_debug!(Observation);
