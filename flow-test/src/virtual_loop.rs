//! The single-threaded event loop behind a test, whose clock advances only when nothing can run.

use crate::event_queue::{ReadyEntry, ReadyQueue, TimerKey, TimerQueue, WakeCondition};
use flow_core::internal::{OuterExecutor, RootFuture, is_virtual, run_in_executor, wake_direct};
use flow_core::time::{Clock, Instant, Sleep};
use flow_core::{Dispatcher, DispatcherRef, JobContext, Task, dispatchers};
use parking_lot::{Condvar, Mutex, MutexGuard};
use std::cell::Cell;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::ThreadId;
use std::time::{Duration, Instant as RealInstant};
use std::{mem, thread};

pub(crate) const IMMEDIATE: &str = "main_immediate";
pub(crate) const UNCONFINED: &str = "unconfined";

const ENDED: &str = "its test has ended";

/// The context element of jobs that are not expected to end.
pub(crate) struct Background;

/// The limits at which the loop stalls. The durations are in real time.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) total: Duration,
    /// For a wake-up from a thread that the test knows nothing of, and for each expectation.
    pub(crate) wait: Duration,
    /// How often the clock may move.
    pub(crate) max_clock_advances: u64,
}

/// Why the loop has stalled.
pub(crate) enum Stall {
    Stuck,
    StillBusy,
    /// With the description of the expectation.
    Unmet(String),
}

pub(crate) struct VirtualLoop {
    state: Mutex<State>,
    state_changed: Condvar,
    thread: ThreadId,
    this: Weak<Self>,
}

struct State {
    now: Instant,
    ready: ReadyQueue,
    waits: TimerQueue,
    /// How many [`ClockPauseGuard`]s there are.
    pause_count: usize,
    /// The real time for which they have kept the clock at `now`.
    paused_duration: Duration,
    /// Oldest first.
    expectations: Vec<Arc<(RealInstant, String)>>,
    dispatchers: HashMap<String, DispatcherRef>,
    is_closed: bool,
}

impl VirtualLoop {
    pub(crate) fn new(seed: Option<u64>) -> Arc<Self> {
        let state = Mutex::new(State {
            now: Instant::ORIGIN,
            ready: ReadyQueue::new(seed),
            waits: TimerQueue::default(),
            pause_count: 0,
            paused_duration: Duration::ZERO,
            expectations: Vec::new(),
            dispatchers: HashMap::new(),
            is_closed: false,
        });
        let thread = thread::current().id();
        Arc::new_cyclic(|this| Self { state, state_changed: Condvar::new(), thread, this: this.clone() })
    }

    fn clone_ref(&self) -> Arc<Self> {
        self.this.upgrade().expect("the loop is always in an `Arc`")
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.now() - Instant::ORIGIN
    }

    pub(crate) fn dispatcher(&self, name: &str) -> DispatcherRef {
        let new = || DispatcherRef::new(VirtualDispatcher { event_loop: self.clone_ref(), name: name.into() });
        self.state.lock().dispatchers.entry(name.into()).or_insert_with(new).clone()
    }

    pub(crate) fn wait_for(&self, condition: WakeCondition) -> Wait {
        Wait { event_loop: self.clone_ref(), condition, timer_key: None }
    }

    pub(crate) fn pause_clock(&self) -> ClockPauseGuard {
        self.state.lock().pause_count += 1;
        ClockPauseGuard(self.clone_ref())
    }

    /// Stalls the loop unless the guard is dropped within the limit for a wait, however the virtual clock runs.
    pub(crate) fn expect(&self, description: String) -> TimeoutGuard {
        let entry = Arc::new((RealInstant::now(), description));
        self.state.lock().expectations.push(entry.clone());
        TimeoutGuard { event_loop: self.clone_ref(), entry }
    }

    /// Runs the loop until `future` ends.
    pub(crate) fn block_on(&self, future: Pin<&mut dyn Future<Output = ()>>, limits: Limits) -> Result<(), Stall> {
        let root_waker = Arc::new(Root { event_loop: self.clone_ref(), is_queued: AtomicBool::new(false) });
        root_waker.clone().wake();
        let run = LoopRun {
            event_loop: self,
            root: RootFuture::new(future, root_waker.clone().into()),
            root_waker,
            limits,
            start_time: RealInstant::now(),
            stuck_time: Cell::default(),
            clock_advance_count: Cell::new(0),
            nested_stall: Cell::new(None),
        };
        run_in_executor(&run, || {
            while !run.root.is_complete() {
                let step = catch_unwind(AssertUnwindSafe(|| run.run_step(Duration::MAX)));
                run.nested_stall.take().map_or(Ok(()), Err)?;
                step.unwrap_or_else(|panic| resume_unwind(panic))?;
            }
            Ok(())
        })
    }

    /// Waits for other threads, and returns how long that took.
    fn sleep(&self, state: &mut MutexGuard<'_, State>, longest: Duration) -> Duration {
        let began = RealInstant::now();
        self.state_changed.wait_for(state, longest);
        began.elapsed()
    }

    /// Returns the entry if the loop has closed.
    fn push(&self, entry: ReadyEntry) -> Option<ReadyEntry> {
        let mut state = self.state.lock();
        if state.is_closed {
            return Some(entry);
        }
        state.ready.push(entry);
        self.state_changed.notify_one();
        None
    }

    /// Refuses queued and later tasks, and releases everything that refers back to the loop.
    pub(crate) fn close(&self) {
        let mut state = self.state.lock();
        state.is_closed = true;
        let (ready, waits) = (state.ready.take_all(), state.waits.take_all());
        let _dispatchers = mem::take(&mut state.dispatchers);
        drop(state);
        ready.into_iter().for_each(refuse);
        waits.for_each(Waker::wake);
    }
}

/// One call of [`VirtualLoop::block_on`].
struct LoopRun<'a> {
    event_loop: &'a VirtualLoop,
    root: RootFuture<'a>,
    root_waker: Arc<Root>,
    limits: Limits,
    start_time: RealInstant,
    /// The real time for which there has been nothing to run or to wait for.
    stuck_time: Cell<Duration>,
    clock_advance_count: Cell<u64>,
    /// Why the loop stalled inside a blocking call.
    nested_stall: Cell<Option<Stall>>,
}

impl LoopRun<'_> {
    /// Runs one entry, advances the clock, or waits for other threads for up to `max_wait`.
    fn run_step(&self, max_wait: Duration) -> Result<(), Stall> {
        let Self { event_loop, limits, .. } = self;
        let mut state = event_loop.state.lock();
        let mut timeout = limits.total.checked_sub(self.start_time.elapsed()).ok_or(Stall::StillBusy)?.min(max_wait);
        if let Some((since, description)) = state.expectations.first().map(|entry| &**entry) {
            let left = limits.wait.checked_sub(since.elapsed()).ok_or_else(|| Stall::Unmet(description.clone()))?;
            timeout = timeout.min(left);
        }
        if let Some(entry) = state.ready.pop() {
            drop(state);
            self.stuck_time.take();
            match entry {
                ReadyEntry::Job(task) => task.run(),
                ReadyEntry::Root => {
                    self.root_waker.is_queued.swap(false, Ordering::AcqRel);
                    self.root.poll();
                }
            }
            return Ok(());
        }
        let has_real_work = state.pause_count > 0;
        match state.waits.next_condition(has_real_work) {
            // While real work is in progress, the clock advances at the rate of the real one.
            Some(WakeCondition::At(deadline)) if has_real_work && state.now + state.paused_duration < deadline => {
                let left = deadline - (state.now + state.paused_duration);
                let waited = event_loop.sleep(&mut state, timeout.min(left));
                state.paused_duration += waited;
            }
            Some(_) if self.clock_advance_count.get() == limits.max_clock_advances => return Err(Stall::StillBusy),
            Some(condition) => {
                self.clock_advance_count.update(|count| count + 1);
                satisfy_condition(state, condition);
            }
            None if has_real_work || !state.expectations.is_empty() => _ = event_loop.sleep(&mut state, timeout),
            None => {
                let left = limits.wait.checked_sub(self.stuck_time.get()).ok_or(Stall::Stuck)?;
                self.stuck_time.update(|time| time + event_loop.sleep(&mut state, timeout.min(left)));
            }
        }
        Ok(())
    }
}

/// A blocking call inside a test keeps the test's jobs and its clock running.
impl OuterExecutor for LoopRun<'_> {
    fn run_next(&self) -> bool {
        // The call's own wake-ups do not notify this loop, so it must return to check for them.
        if let Err(stall) = self.run_step(Duration::from_millis(1)) {
            self.nested_stall.set(Some(stall));
            resume_unwind(Box::new("the test hangs inside a blocking call"));
        }
        true
    }

    fn is_shared(&self) -> bool {
        true
    }
}

fn satisfy_condition(mut state: MutexGuard<'_, State>, condition: WakeCondition) {
    if let WakeCondition::At(deadline) = condition {
        state.paused_duration = state.paused_duration.saturating_sub(deadline - state.now);
        state.now = state.now.max(deadline);
    }
    let due = state.waits.take(condition);
    drop(state);
    due.into_iter().for_each(wake_direct);
}

fn refuse(entry: ReadyEntry) {
    if let ReadyEntry::Job(task) = entry {
        task.refuse(ENDED);
    }
}

impl Clock for VirtualLoop {
    fn now(&self) -> Instant {
        self.state.lock().now
    }

    fn sleep_until(&self, deadline: Instant) -> Sleep {
        Box::pin(self.wait_for(WakeCondition::At(deadline)))
    }
}

/// Wakes the future of [`VirtualLoop::block_on`].
struct Root {
    event_loop: Arc<VirtualLoop>,
    is_queued: AtomicBool,
}

impl Wake for Root {
    fn wake(self: Arc<Self>) {
        if !self.is_queued.swap(true, Ordering::AcqRel) {
            self.event_loop.push(ReadyEntry::Root);
        }
    }
}

struct VirtualDispatcher {
    event_loop: Arc<VirtualLoop>,
    name: String,
}

impl Dispatcher for VirtualDispatcher {
    fn dispatch(&self, task: Task) {
        self.event_loop.push(ReadyEntry::Job(task)).into_iter().for_each(refuse);
    }

    fn is_dispatch_needed(&self) -> bool {
        // All of a test's dispatchers share a thread, so only jobs of `main` count as being on the UI thread.
        let is_main = |current: &DispatcherRef| ["main", IMMEDIATE].contains(&current.name());
        let runs_inline = match &*self.name {
            IMMEDIATE => JobContext::with_current(|job| job.and_then(JobContext::dispatcher).is_some_and(is_main)),
            name => name == UNCONFINED,
        };
        !runs_inline || thread::current().id() != self.event_loop.thread || self.event_loop.state.lock().is_closed
    }

    fn is_serial(&self) -> bool {
        true
    }

    fn clock(&self) -> Option<Arc<dyn Clock>> {
        Some(self.event_loop.clone())
    }

    fn get_replacement(&self) -> Option<DispatcherRef> {
        let is_own_clock = |own: &DispatcherRef| {
            own.clock().is_some_and(|clock| std::ptr::addr_eq(Arc::as_ptr(&clock), Arc::as_ptr(&self.event_loop)))
        };
        let is_stale =
            if is_virtual() { !is_own_clock(&dispatchers::default()) } else { self.event_loop.state.lock().is_closed };
        is_stale.then(|| match &*self.name {
            "default" => Some(dispatchers::default()),
            "io" => Some(dispatchers::io()),
            "main" if is_virtual() => Some(dispatchers::main()),
            IMMEDIATE if is_virtual() => Some(dispatchers::main_immediate()),
            _ => None,
        })?
    }

    fn name(&self) -> &str {
        &self.name
    }
}

/// Represents work in real time, and keeps the clock from jumping.
pub(crate) struct ClockPauseGuard(Arc<VirtualLoop>);

impl Drop for ClockPauseGuard {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.pause_count -= 1;
        if state.pause_count == 0 {
            state.paused_duration = Duration::ZERO;
            self.0.state_changed.notify_one();
        }
    }
}

pub(crate) struct TimeoutGuard {
    event_loop: Arc<VirtualLoop>,
    entry: Arc<(RealInstant, String)>,
}

impl Drop for TimeoutGuard {
    fn drop(&mut self) {
        self.event_loop.state.lock().expectations.retain(|entry| !Arc::ptr_eq(entry, &self.entry));
    }
}

/// Waits for a [`WakeCondition`]. Once the loop has closed, every condition is satisfied.
pub(crate) struct Wait {
    event_loop: Arc<VirtualLoop>,
    condition: WakeCondition,
    timer_key: Option<TimerKey>,
}

impl Future for Wait {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { event_loop, condition, timer_key } = self.get_mut();
        let waker = cx.waker().clone();
        let mut state = event_loop.state.lock();
        let is_satisfied = match *condition {
            WakeCondition::At(deadline) => deadline <= state.now,
            _ => timer_key.is_some_and(|timer_key| !state.waits.contains(timer_key)),
        };
        if is_satisfied || state.is_closed {
            return Poll::Ready(());
        }
        let is_background =
            || JobContext::with_current(|job| job.and_then(JobContext::element::<Background>).is_some());
        let timer_key = *timer_key.get_or_insert_with(|| state.waits.create_key(*condition, is_background()));
        let _replaced = state.waits.insert(timer_key, waker);
        event_loop.state_changed.notify_one();
        drop(state);
        Poll::Pending
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        let _dropped_after_unlocking =
            self.timer_key.and_then(|timer_key| self.event_loop.state.lock().waits.remove(timer_key));
    }
}
