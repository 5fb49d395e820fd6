//! Dates the values of a burst without reading the clock for each.
//!
//! A timer reads the clock once, shortly after the burst has begun. Each value that arrives before that counts as having
//! arrived then. That time is an upper bound, so a timeout never elapses early. The reading is made on the timer's
//! thread, so it is on time even if the upstream blocks.

use flow_core::internal::primitives::SpinLock;
use flow_core::internal::{forward_wake, is_system_clock, take_direct};
use flow_core::time::{ClockRef, Delay, Instant};
use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Wake, Waker};
use std::time::Duration;

/// A burst lasts this fraction of the timeout, which may elapse that much later.
const BURSTS_PER_TIMEOUT: u32 = 100;
/// A burst begins when this many values have arrived within `DETECTION_PERIOD`, and lasts at least that long. Fewer
/// readings cost less than a timer.
const MIN_VALUE_COUNT: u32 = 128;
const DETECTION_PERIOD: Duration = Duration::from_millis(1);

/// Counts the values that have been dated individually.
pub(super) struct BurstDetector {
    start_time: Instant,
    value_count: u32,
}

impl BurstDetector {
    pub(super) fn new() -> Self {
        Self { start_time: Instant::ORIGIN, value_count: 0 }
    }

    /// Counts a value that has arrived at `now`, and returns a burst if it begins one.
    #[inline]
    pub(super) fn record_value(&mut self, now: Instant, timeout: Duration, clock: &ClockRef) -> Option<Burst> {
        self.value_count += 1;
        if self.value_count < MIN_VALUE_COUNT {
            return None;
        }
        let duration = timeout / BURSTS_PER_TIMEOUT;
        let is_burst = now - self.start_time <= DETECTION_PERIOD && duration >= DETECTION_PERIOD;
        *self = Self { start_time: now, value_count: 0 };
        // Virtual time must be exact, and in a browser no timer fires while the upstream blocks.
        (is_burst && is_system_clock(clock) && cfg!(not(target_family = "wasm"))).then(|| Burst::start(clock, duration))
    }
}

pub(super) struct Burst {
    end: Arc<BurstEnd>,
    /// A copy of the one in `end`.
    task: Option<Waker>,
    _timer: Delay,
}

/// The waker of a burst's timer.
struct BurstEnd {
    clock: ClockRef,
    /// Set before the clock is read, so that no value of the burst arrives after `time`.
    is_reached: AtomicBool,
    time: OnceLock<Instant>,
    task: SpinLock<Option<Waker>>,
}

impl Burst {
    #[cold]
    fn start(clock: &ClockRef, duration: Duration) -> Self {
        let (is_reached, task) = (AtomicBool::new(false), SpinLock::new(None));
        let end = Arc::new(BurstEnd { clock: clock.clone(), is_reached, time: OnceLock::new(), task });
        let (mut timer, waker) = (clock.delay(duration), Waker::from(end.clone()));
        if Pin::new(&mut timer).poll(&mut Context::from_waker(&waker)).is_ready() {
            waker.wake();
        }
        Self { end, task: None, _timer: timer }
    }

    /// The time by which its values had arrived, once it has ended.
    #[inline]
    pub(super) fn get_end_time(&self) -> Option<Instant> {
        self.end.is_reached.load(SeqCst).then(|| self.end.read_clock_once())
    }

    /// Wakes `task` when it ends, unless a later [`get_end_time`](Self::get_end_time) shows that it has.
    #[inline]
    pub(super) fn register_task(&mut self, task: &Waker) {
        if !self.task.as_ref().is_some_and(|known| known.will_wake(task)) {
            let waker = self.task.insert(task.clone()).clone();
            let _stale = self.end.task.lock().replace(waker);
        }
    }
}

impl BurstEnd {
    #[cold]
    fn read_clock_once(&self) -> Instant {
        *self.time.get_or_init(|| self.clock.now())
    }
}

impl Wake for BurstEnd {
    fn wake(self: Arc<Self>) {
        let is_direct = take_direct(Arc::as_ptr(&self));
        self.is_reached.store(true, SeqCst);
        self.read_clock_once();
        let task = self.task.lock().take();
        task.into_iter().for_each(|task| forward_wake(task, is_direct));
    }
}
