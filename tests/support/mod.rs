//! Fixtures that the test suites share.
#![allow(unused, reason = "each suite uses a part of this")]

mod manual_poll;

pub(crate) use manual_poll::*;

use flowline::prelude::*;
use flowline::{Finally, test};
use proptest::test_runner::{Config, RngSeed};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

/// Only a hang reaches this.
pub(crate) const HANG_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// Property tests have a fixed seed, unless `PROPTEST_RNG_SEED` sets another. `PROPTEST_CASES` sets their length.
pub(crate) fn create_proptest_config(default_case_count: u32) -> Config {
    let config = Config { failure_persistence: None, ..Config::default() };
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { config.cases } else { default_case_count };
    let rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(0) } else { config.rng_seed };
    Config { cases, rng_seed, ..config }
}

/// The virtual time.
pub(crate) fn get_millis() -> u64 {
    test::now().as_millis().try_into().unwrap()
}

/// Runs `body` on a new thread, and fails if it hangs.
pub(crate) fn run_with_timeout<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> T {
    let (exit_sender, exit_receiver) = mpsc::channel::<()>();
    let handle = thread::spawn(move || {
        let _exit_sender = exit_sender;
        body()
    });
    assert_eq!(exit_receiver.recv_timeout(HANG_TIMEOUT), Err(mpsc::RecvTimeoutError::Disconnected), "the test hangs");
    handle.join().unwrap_or_else(|panic| resume_unwind(panic))
}

#[derive(Clone, Default)]
pub(crate) struct Counter(Arc<AtomicUsize>);

impl Counter {
    /// Returns the previous count.
    pub(crate) fn increment(&self) -> usize {
        self.0.fetch_add(1, SeqCst)
    }

    pub(crate) fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    pub(crate) fn take(&self) -> usize {
        self.0.swap(0, SeqCst)
    }
}

/// A list that any thread can append to. Clones share it.
pub(crate) struct EventLog<T>(Arc<Mutex<Vec<T>>>);

/// A log of events with their virtual time, such as `closed@50`.
pub(crate) type TimedLog = EventLog<String>;

impl<T> EventLog<T> {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    pub(crate) fn push(&self, event: T) {
        self.0.lock().unwrap().push(event);
    }

    pub(crate) fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl TimedLog {
    pub(crate) fn record(&self, event: impl ToString) {
        self.push(format!("{}@{}", event.to_string(), get_millis()));
    }

    pub(crate) fn get_text(&self) -> String {
        self.0.lock().unwrap().join(" ")
    }

    /// A guard whose cleanup takes `millis`, and then records `event`.
    pub(crate) fn create_guard(&self, event: impl ToString, millis: u64) -> Finally<Self> {
        let event = event.to_string();
        finally(self.clone(), async move |log| {
            delay(ms(millis)).await;
            log.record(event);
        })
    }
}

impl<T> Clone for EventLog<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Default for EventLog<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// `None` if `code` returns.
pub(crate) fn panic_message<R>(code: impl FnOnce() -> R) -> Option<String> {
    let panic = catch_unwind(AssertUnwindSafe(code)).err()?;
    panic.downcast_ref::<&str>().map(|&text| text.to_owned()).or_else(|| panic.downcast_ref::<String>().cloned())
}

#[track_caller]
pub(crate) fn get_panic_message<R>(code: impl FnOnce() -> R) -> String {
    panic_message(code).expect("the code panics with a message")
}
