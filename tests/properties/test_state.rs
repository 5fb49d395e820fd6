//! What the code in a pipeline does besides computing: it waits at random, may have a fault injected, and counts resources.
//!
//! A run stays on one thread, in virtual time, so its world is a thread-local.

use crate::seeded_rng::SeededRng;
use flowline::prelude::*;
use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::panic::resume_unwind;
use std::time::Duration;
use std::{fmt, mem, thread};

#[derive(Default)]
pub(crate) struct TestState {
    pub(crate) noise: SeededRng,
    /// What happens at which call of [`user_code`].
    pub(crate) fault: Option<(usize, InjectedFault)>,
    pub(crate) collector: Option<Job>,
    pub(crate) counters: ResourceCounters,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum InjectedFault {
    Cancel,
    Panic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ResourceCounters {
    /// Calls of [`user_code`].
    pub(crate) calls: usize,
    /// Made less dropped.
    pub(crate) values: isize,
    /// Owed less finished.
    pub(crate) cleanups: isize,
    pub(crate) has_panicked: bool,
    /// Stays set if the destructor of a value panics.
    pub(crate) is_in_drop: bool,
}

thread_local!(static STATE: RefCell<TestState> = RefCell::default());

pub(crate) fn with_state<R>(access: impl FnOnce(&mut TestState) -> R) -> R {
    STATE.with_borrow_mut(access)
}

pub(crate) fn noise() -> SeededRng {
    with_state(|state| state.noise.split())
}

/// The payload of a planted panic.
pub(crate) const INJECTED_PANIC: &str = "a planted panic";

/// Every closure, `Clone`, `PartialEq`, `Hash`, `Drop` and cleanup in a pipeline calls this.
pub(crate) fn user_code() {
    let due = with_state(|state| {
        state.counters.calls += 1;
        state.fault.take_if(|(call, _)| *call <= state.counters.calls && !thread::panicking())
    });
    match due {
        Some((_, InjectedFault::Cancel)) => with_state(|state| state.collector.clone()).iter().for_each(Job::cancel),
        Some((_, InjectedFault::Panic)) => {
            with_state(|state| state.counters.has_panicked = true);
            // Unlike `panic!`, this prints nothing.
            resume_unwind(Box::new(INJECTED_PANIC));
        }
        None => {}
    }
}

/// Continues immediately, yields, sleeps, or uses up most of the budget.
pub(crate) async fn wait() {
    let mut rng = noise();
    match rng.below(200) {
        0..100 => {}
        100..140 => yield_now().await,
        140..199 => delay(Duration::from_millis(1 + rng.below(4) as u64)).await,
        _ => from_iter(0..8170 + rng.below(24)).drain().await,
    }
}

/// [`wait`], now and then under a guard that cleans up.
pub(crate) async fn work() {
    let _guard = noise().one_in(6).then(guard);
    wait().await;
    user_code();
}

pub(crate) fn guard() -> impl Send {
    finally(PendingCleanup::new(), PendingCleanup::complete_slowly)
}

/// A cleanup that has to run. Merely dropping this leaves it owed.
pub(crate) struct PendingCleanup(());

impl PendingCleanup {
    pub(crate) fn new() -> Self {
        with_state(|state| state.counters.cleanups += 1);
        Self(())
    }

    pub(crate) fn mark_complete(self) {
        with_state(|state| state.counters.cleanups -= 1);
        user_code();
    }

    pub(crate) async fn complete_slowly(self) {
        wait().await;
        self.mark_complete();
    }
}

/// A number that is counted from its making to its drop.
#[derive(Debug, Eq)]
pub(crate) struct Value(u64);

impl Value {
    pub(crate) fn new(number: u64) -> Self {
        user_code();
        with_state(|state| state.counters.values += 1);
        Self(number)
    }

    pub(crate) fn get(&self) -> u64 {
        user_code();
        self.0
    }
}

impl Clone for Value {
    fn clone(&self) -> Self {
        Self::new(self.0)
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.0
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.get().hash(state);
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        let was_in_drop = with_state(|state| {
            state.counters.values -= 1;
            mem::replace(&mut state.counters.is_in_drop, true)
        });
        user_code();
        with_state(|state| state.counters.is_in_drop = was_in_drop);
    }
}

/// The error of every pipeline. It holds a value, so it is counted too.
#[derive(Clone, Debug)]
pub(crate) struct Fault(pub(crate) Value);

impl Fault {
    pub(crate) fn new(code: u64) -> Self {
        Self(Value::new(code))
    }
}

impl From<Elapsed> for Fault {
    fn from(_: Elapsed) -> Self {
        Self::new(0)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "fault {}", self.0.0)
    }
}
