//! The ready queue and the timer queue of a test.

use flow_core::Task;
use flow_core::time::Instant;
use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::ops::Range;
use std::task::Waker;

pub(crate) enum ReadyEntry {
    Job(Task),
    /// The future that the loop is blocked on.
    Root,
}

/// The ready entries: in order, or in the order that a seed determines.
pub(crate) struct ReadyQueue {
    entries: VecDeque<ReadyEntry>,
    random: Option<u64>,
}

impl ReadyQueue {
    pub(crate) fn new(seed: Option<u64>) -> Self {
        Self { entries: VecDeque::new(), random: seed }
    }

    pub(crate) fn push(&mut self, entry: ReadyEntry) {
        self.entries.push_back(entry);
    }

    pub(crate) fn pop(&mut self) -> Option<ReadyEntry> {
        match &mut self.random {
            Some(random) if self.entries.len() > 1 => {
                self.entries.swap_remove_front((split_mix(random) % self.entries.len() as u64) as usize)
            }
            _ => self.entries.pop_front(),
        }
    }

    pub(crate) fn take_all(&mut self) -> VecDeque<ReadyEntry> {
        mem::take(&mut self.entries)
    }
}

/// SplitMix64. It is spelt out so that a seed means the same order with every version of every dependency.
fn split_mix(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    mixed ^ (mixed >> 31)
}

/// What a wait on the loop is for. When nothing can run, the smallest of these is satisfied.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WakeCondition {
    /// Nothing else can run at the present time.
    NoReadyTasks,
    At(Instant),
    /// Nothing else can run, no real work is left, and no timer but those of the background.
    Idle,
    /// Nothing at all is left.
    Shutdown,
}

/// Identifies a wait. Ties go to the one that began first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerKey {
    condition: WakeCondition,
    number: u64,
    prevents_idle: bool,
}

impl TimerKey {
    fn all(condition: WakeCondition) -> Range<Self> {
        Self { condition, number: 0, prevents_idle: false }..Self { condition, number: u64::MAX, prevents_idle: false }
    }
}

/// A wait is removed when its condition is satisfied.
#[derive(Default)]
pub(crate) struct TimerQueue {
    wakers: BTreeMap<TimerKey, Waker>,
    key_count: u64,
    /// How many of the waits keep the test from being idle.
    blocking_count: usize,
}

impl TimerQueue {
    pub(crate) fn create_key(&mut self, condition: WakeCondition, is_background: bool) -> TimerKey {
        self.key_count += 1;
        TimerKey { condition, number: self.key_count, prevents_idle: condition < WakeCondition::Idle && !is_background }
    }

    pub(crate) fn contains(&self, timer_key: TimerKey) -> bool {
        self.wakers.contains_key(&timer_key)
    }

    pub(crate) fn insert(&mut self, timer_key: TimerKey, waker: Waker) -> Option<Waker> {
        let replaced = self.wakers.insert(timer_key, waker);
        self.blocking_count += usize::from(timer_key.prevents_idle && replaced.is_none());
        replaced
    }

    pub(crate) fn remove(&mut self, timer_key: TimerKey) -> Option<Waker> {
        self.wakers.remove(&timer_key).inspect(|_| self.blocking_count -= usize::from(timer_key.prevents_idle))
    }

    pub(crate) fn next_condition(&self, has_real_work: bool) -> Option<WakeCondition> {
        let first = self.wakers.first_key_value()?.0.condition;
        if has_real_work {
            return (first < WakeCondition::Idle).then_some(first);
        }
        let is_idle = self.blocking_count == 0
            && first != WakeCondition::NoReadyTasks
            && self.wakers.range(TimerKey::all(WakeCondition::Idle)).next().is_some();
        Some(if is_idle { WakeCondition::Idle } else { first })
    }

    /// Ends every wait for `condition`, so that timers which tie are all due before any of their jobs runs.
    pub(crate) fn take(&mut self, condition: WakeCondition) -> Vec<Waker> {
        let due = self.wakers.extract_if(TimerKey::all(condition), |_, _| true);
        due.inspect(|(timer_key, _)| self.blocking_count -= usize::from(timer_key.prevents_idle))
            .map(|(_, waker)| waker)
            .collect()
    }

    pub(crate) fn take_all(&mut self) -> impl Iterator<Item = Waker> + use<> {
        self.blocking_count = 0;
        mem::take(&mut self.wakers).into_values()
    }
}
