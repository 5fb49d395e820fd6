//! The cooperative budget: how much one poll may do before it lets other tasks run.
//!
//! All sources in a poll share one budget, so nesting does not multiply it. It is divided into intervals, between which
//! the clock is read. The interval length shrinks when values are slow, and grows when they are fast. Values can become
//! slow at any time, so an interval is either short or ended by the [heartbeat](crate::time::driver::heartbeat).

use super::{cancellation, get_poll_state};
use crate::overrides;
use crate::time::clock::Instant;
use crate::time::driver::heartbeat;
use std::cell::Cell;
use std::hint::cold_path;
use std::mem::{self, DropGuard};
use std::task::{Context, Poll, Waker, ready};
use std::time::Duration;

/// The maximum number of values in one poll.
const MAX_ITEMS_PER_POLL: u32 = 8192;
/// The maximum duration of one poll, from its first clock reading.
const MAX_POLL_DURATION: Duration = Duration::from_millis(1);
/// The target duration of an interval.
const INTERVAL_DURATION: Duration = Duration::from_micros(100);
/// The longest interval without the heartbeat.
const SHORT_INTERVAL: u32 = 16;
/// The longest interval until this poll's own speed is known.
const MAX_INITIAL_INTERVAL: u32 = 128;
const MAX_INTERVAL: u32 = 2048;
/// A poll with fewer values than this reads the clock after each short interval, which costs less than the heartbeat.
const MIN_VALUES_FOR_HEARTBEAT: u32 = 256;
/// Under another executor, every terminal with this index on a thread is sampled. A task that is sampled twice in a row
/// yields.
const TERMINAL_SAMPLE_INTERVAL: u32 = 1024;

struct Budget {
    /// Values left in this interval. Nested sources can overdraw it.
    remaining_count: Cell<i32>,
    /// Values in this poll's finished intervals; `MAX_ITEMS_PER_POLL` or more once the budget is spent.
    spent_count: Cell<u32>,
    /// The length of this interval.
    interval_length: Cell<u32>,
    /// The interval length that earlier polls on this thread converged to, up to `MAX_INITIAL_INTERVAL`.
    initial_interval: Cell<u32>,
    /// This poll's first reading of the clock, and `spent_count` at that time.
    first_reading: Cell<Option<(Instant, u32)>>,
    /// The first reading of the last poll that made one.
    previous_reading: Cell<Option<Instant>>,
}

/// Whether an enclosing poll refills the budget.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    /// Nothing further up the stack refills the budget.
    Unscoped,
    /// A job or a terminal refills the budget at its next poll. Until then each source still gets one value, so that a
    /// sibling cannot starve it.
    Scoped,
    /// A terminal has started on a spent budget. Its sources get no value, so that a loop of short terminals yields.
    Yielding,
}

pub(super) struct BudgetState {
    budget: Budget,
    /// For a [`BudgetCheck`] outside any budget scope. Terminals that run between two such checks do not refill it.
    standalone_budget: Budget,
    mode: Cell<Mode>,
    /// How many outermost terminals start before the next is compared with `sampled_waker`.
    terminals_until_sample: Cell<u32>,
    sampled_waker: Cell<*const ()>,
}

impl BudgetState {
    pub(super) const fn new() -> Self {
        Self {
            budget: Budget::new(),
            standalone_budget: Budget::new(),
            mode: Cell::new(Mode::Unscoped),
            terminals_until_sample: Cell::new(TERMINAL_SAMPLE_INTERVAL),
            sampled_waker: Cell::new(std::ptr::null()),
        }
    }
}

#[inline(always)]
fn with_state<R>(read: impl FnOnce(&BudgetState) -> R) -> R {
    read(&get_poll_state().budget)
}

/// Whether sources check for cancellation and the heartbeat before each value. Otherwise their loop has no checks.
#[inline]
fn is_monitored() -> bool {
    cancellation::is_cancellable() || heartbeat::is_required()
}

impl Budget {
    const fn new() -> Self {
        Self {
            remaining_count: Cell::new(1),
            spent_count: Cell::new(0),
            interval_length: Cell::new(1),
            initial_interval: Cell::new(1),
            first_reading: Cell::new(None),
            previous_reading: Cell::new(None),
        }
    }

    #[inline]
    fn refill(&self) {
        self.spent_count.set(0);
        self.start_interval(self.initial_interval.get().min(SHORT_INTERVAL));
    }

    #[inline]
    fn start_interval(&self, length: u32) {
        self.interval_length.set(length);
        self.remaining_count.set(length.cast_signed());
    }

    fn exhaust(&self) {
        self.spent_count.set(MAX_ITEMS_PER_POLL);
        self.start_interval(0);
    }

    #[inline]
    fn is_exhausted(&self) -> bool {
        self.spent_count.get() >= MAX_ITEMS_PER_POLL
    }

    /// Accounts for this interval, and starts the next unless the budget is spent.
    fn renew(&self) -> bool {
        let before = self.spent_count.get();
        let spent_count =
            before.saturating_add(self.interval_length.get()).saturating_sub_signed(self.remaining_count.get());
        let next = match spent_count {
            MAX_ITEMS_PER_POLL.. => None,
            _ if overrides::is_virtual() => Some(MAX_INTERVAL),
            _ => self.compute_interval(before == 0, spent_count),
        };
        // A heartbeat stays unacknowledged when the budget is spent, so that it also stops the enclosing sources.
        let Some(next) = next else {
            self.exhaust();
            return false;
        };
        self.spent_count.set(spent_count.max(1));
        self.start_interval(next.min(MAX_ITEMS_PER_POLL - spent_count));
        true
    }

    /// The next interval length, or `None` if `MAX_POLL_DURATION` has elapsed.
    fn compute_interval(&self, is_first: bool, spent_count: u32) -> Option<u32> {
        let initial_interval = self.initial_interval.get();
        if is_first {
            self.first_reading.set(None);
            let may_be_long = !is_monitored() || heartbeat::is_armed() && !heartbeat::is_overdue();
            if initial_interval > SHORT_INTERVAL && may_be_long {
                return Some(initial_interval);
            }
        }
        let now = Instant::system_now();
        let Some((start, spent_at_start)) = self.first_reading.get() else {
            self.first_reading.set(Some((now, spent_count)));
            heartbeat::acknowledge_beats();
            // A recent reading from an earlier poll shows that the values are fast, and that polls are frequent.
            // Without this, a task whose polls are all short would read the clock in each.
            if self.previous_reading.replace(Some(now)).is_some_and(|previous| now - previous < INTERVAL_DURATION) {
                self.initial_interval.set((2 * initial_interval).min(MAX_INITIAL_INTERVAL));
                if initial_interval >= SHORT_INTERVAL && (!is_monitored() || heartbeat::arm_heartbeat(now)) {
                    return Some(initial_interval);
                }
            }
            return Some(initial_interval.min(SHORT_INTERVAL));
        };
        let (elapsed, count) = (now - start, u128::from(spent_count.saturating_sub(spent_at_start)));
        // A coarse clock shows no time for values that may have taken nearly one of its ticks.
        let target_length = (count * INTERVAL_DURATION.as_nanos()).checked_div(elapsed.as_nanos()).unwrap_or(count);
        let interval_length = target_length.clamp(1, MAX_INTERVAL.into()) as u32;
        self.initial_interval.set(interval_length.min(MAX_INITIAL_INTERVAL));
        if elapsed >= MAX_POLL_DURATION {
            return None;
        }
        heartbeat::acknowledge_beats();
        let may_be_long = || {
            !is_monitored()
                || heartbeat::is_armed()
                || spent_count >= MIN_VALUES_FOR_HEARTBEAT && heartbeat::arm_heartbeat(now)
        };
        Some(if interval_length <= SHORT_INTERVAL || may_be_long() { interval_length } else { SHORT_INTERVAL })
    }

    /// Charges `used_count` values and returns the next reservation. If that is 0, it wakes the task.
    #[cold]
    fn reserve_items(&self, used_count: u32, is_in_budget_scope: bool, waker: &Waker) -> u32 {
        self.remaining_count.set(self.remaining_count.get().saturating_sub_unsigned(used_count));
        if self.remaining_count.get() > 0 && !heartbeat::is_overdue() || self.renew() {
            return self.remaining_count.get().cast_unsigned();
        }
        if !is_in_budget_scope {
            self.refill();
        }
        waker.wake_by_ref();
        0
    }
}

/// Runs one poll of a job, on a full budget.
#[inline]
pub(crate) fn run_with_new_budget<R>(poll: impl FnOnce() -> R) -> R {
    let outer = with_state(|BudgetState { budget, mode, .. }| {
        let outer = (budget.remaining_count.get(), budget.spent_count.get(), budget.interval_length.get());
        budget.refill();
        (mode.replace(Mode::Scoped), outer)
    });
    let _restore = DropGuard::new(outer, |(outer_mode, (remaining_count, spent_count, interval_length))| {
        with_state(|BudgetState { budget, mode, .. }| {
            mode.set(outer_mode);
            budget.remaining_count.set(remaining_count);
            budget.spent_count.set(spent_count);
            budget.interval_length.set(interval_length);
        });
    });
    poll()
}

/// Restores the budget's mode when one poll of a terminal ends.
#[derive(Debug)]
#[must_use = "the poll ends when this is dropped"]
pub struct TerminalGuard {
    outer_mode: Mode,
}

/// Begins one poll of a terminal. Under another executor the outermost terminal opens the budget scope, as a job would.
#[inline]
pub fn enter_terminal(waker: &Waker, is_first_poll: bool) -> TerminalGuard {
    with_state(|state| {
        let outer_mode = state.mode.replace(Mode::Scoped);
        let needs_check = if outer_mode == Mode::Unscoped {
            state.budget.refill();
            state.terminals_until_sample.update(|count| count - u32::from(is_first_poll));
            state.terminals_until_sample.get() == 0
        } else {
            state.budget.remaining_count.get() <= 0
        };
        if needs_check {
            state.check_terminal(outer_mode, waker, is_first_poll);
        }
        TerminalGuard { outer_mode }
    })
}

impl BudgetState {
    #[cold]
    fn check_terminal(&self, outer_mode: Mode, waker: &Waker, is_first_poll: bool) {
        let must_yield = if outer_mode == Mode::Unscoped {
            self.terminals_until_sample.set(TERMINAL_SAMPLE_INTERVAL);
            self.sampled_waker.replace(waker.data()) == waker.data()
        } else if self.budget.is_exhausted() && cancellation::record_suspension(waker) {
            // The enclosing budget scope cannot refill the budget while a nested executor blocks it.
            self.budget.refill();
            false
        } else {
            is_first_poll && !self.budget.renew()
        };
        // A no-op waker, as in `now_or_never`, gets no second poll.
        if must_yield && !waker.data().is_null() {
            self.mode.set(Mode::Yielding);
        }
    }
}

impl Drop for TerminalGuard {
    #[inline]
    fn drop(&mut self) {
        with_state(|state| state.mode.set(self.outer_mode));
    }
}

/// Returns how many values are left in this interval.
#[inline(always)]
fn charge_items(item_count: u32) -> i32 {
    with_state(|BudgetState { budget, .. }| {
        budget.remaining_count.update(|remaining_count| remaining_count.wrapping_sub_unsigned(item_count));
        budget.remaining_count.get()
    })
}

/// Counts something other than a source's value, such as a whole collection.
#[inline]
pub fn decrement_budget() {
    with_state(|state| state.budget.remaining_count.update(|remaining_count| remaining_count.saturating_sub(1)));
}

/// Whether a source has had to yield in this poll. A loop over inner flows then leaves the rest for the next poll.
#[inline]
pub fn is_exhausted() -> bool {
    with_state(|state| state.budget.is_exhausted())
}

#[cold]
fn reserve_items(used_count: u32, waker: &Waker) -> u32 {
    with_state(|state| state.budget.reserve_items(used_count, state.mode.get() != Mode::Unscoped, waker))
}

/// Whether a terminal has started on a spent budget. If so, the task is woken for another poll.
#[inline(always)]
fn must_yield(waker: &Waker) -> bool {
    let must_yield = with_state(|state| state.mode.get()) == Mode::Yielding;
    if must_yield {
        cold_path();
        waker.wake_by_ref();
    }
    must_yield
}

/// Limits how many values a source emits in one poll before it yields to the executor.
///
/// A hand-written source creates one in each `poll_collect`, and calls [`poll_next`](Self::poll_next) before each
/// value.
#[derive(Debug)]
pub struct Pace {
    is_first_value: bool,
}

impl Pace {
    /// Begins one poll of a source. Except in the first poll of a collection, that may emit at least one value.
    #[inline(always)]
    pub fn begin() -> Self {
        Self { is_first_value: true }
    }

    /// Ready if one more value may be emitted. Pending if the job is cancelled, or if other tasks should run first.
    #[inline(always)]
    pub fn poll_next(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        // Each call charges the previous value. So a source that is polled for one value at a time pays for no
        // accounting, and its caller charges each value itself.
        if mem::take(&mut self.is_first_value) {
            if must_yield(cx.waker()) {
                return Poll::Pending;
            }
        } else if (charge_items(1) <= 0 || heartbeat::is_overdue()) && reserve_items(0, cx.waker()) == 0 {
            return Poll::Pending;
        }
        cancellation::poll_active(cx)
    }
}

/// A [`Pace`] that reserves many values at a time and counts them itself. It costs more to begin, but its inner loop
/// calls nothing, so the compiler can keep the state of a pipeline in registers.
pub(crate) struct Reservation {
    // As `u32`s, these made the loop of a boxed source spill its collector to the stack, and three times as slow.
    reserved_count: usize,
    used_count: usize,
    is_monitored: bool,
}

impl Reservation {
    /// Reserves at least one value, except in the first poll of a collection.
    #[inline(always)]
    pub(crate) fn poll_begin(cx: &Context<'_>) -> Poll<Self> {
        if must_yield(cx.waker()) {
            return Poll::Pending;
        }
        let reserved_count = with_state(|state| state.budget.remaining_count.get()).max(1) as usize;
        Poll::Ready(Self { reserved_count, used_count: 0, is_monitored: is_monitored() })
    }

    /// How many values may be emitted before the next call, which is at least one.
    #[inline(always)]
    pub(crate) fn poll_reserve(&mut self, cx: &Context<'_>) -> Poll<usize> {
        if self.used_count >= self.reserved_count {
            cold_path();
            self.reserved_count = reserve_items(mem::take(&mut self.used_count) as u32, cx.waker()) as usize;
            if self.reserved_count == 0 {
                return Poll::Pending;
            }
        }
        Poll::Ready(self.reserved_count - self.used_count)
    }

    /// Charges one value to the reservation, and returns whether any is left.
    #[inline(always)]
    pub(crate) fn consume_item(&mut self) -> bool {
        self.used_count = self.used_count.wrapping_add(1);
        self.used_count < self.reserved_count
    }

    /// Whether the heartbeat has ended this interval.
    #[inline(always)]
    pub(crate) fn is_overdue(&self) -> bool {
        self.is_monitored && heartbeat::is_overdue()
    }

    /// Pending if the job is cancelled.
    #[inline(always)]
    pub(crate) fn poll_active(&self, cx: &Context<'_>) -> Poll<()> {
        if self.is_monitored { cancellation::poll_active(cx) } else { Poll::Ready(()) }
    }

    #[inline(always)]
    pub(crate) fn release_rest(&mut self) {
        self.reserved_count = 0;
    }
}

impl Drop for Reservation {
    /// As in a `Pace`, a single value is not charged. Charging it twice would be half the cost of a `zip`.
    #[inline]
    fn drop(&mut self) {
        if self.used_count > 1 {
            charge_items(self.used_count as u32);
        }
    }
}

/// The budget check of a future that may be ready immediately, such as a channel's `send`. It yields at most once, so a
/// sibling that spends every budget cannot starve it.
#[derive(Debug, Default)]
pub struct BudgetCheck {
    has_yielded: bool,
}

impl BudgetCheck {
    /// Ready if the operation may be tried. Pending if the job is cancelled, or if other tasks should run first.
    #[inline]
    pub fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        ready!(cancellation::poll_active(cx));
        with_state(|state| match state.mode.get() {
            Mode::Unscoped => self.poll_budget(&state.standalone_budget, false, cx.waker()),
            Mode::Scoped | Mode::Yielding => self.poll_budget(&state.budget, true, cx.waker()),
        })
    }

    #[inline(always)]
    fn poll_budget(&mut self, budget: &Budget, is_in_budget_scope: bool, waker: &Waker) -> Poll<()> {
        let remaining_count = budget.remaining_count.get();
        if remaining_count > 0 && !heartbeat::is_overdue() {
            budget.remaining_count.set(remaining_count - 1);
            return Poll::Ready(());
        }
        self.poll_renew(budget, is_in_budget_scope, waker)
    }

    #[inline(always)]
    fn poll_renew(&mut self, budget: &Budget, is_in_budget_scope: bool, waker: &Waker) -> Poll<()> {
        cold_path();
        if !self.has_yielded && budget.reserve_items(0, is_in_budget_scope, waker) == 0 {
            self.has_yielded = true;
            return Poll::Pending;
        }
        budget.remaining_count.update(|remaining_count| remaining_count.saturating_sub(1));
        Poll::Ready(())
    }
}
