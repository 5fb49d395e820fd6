//! The test environment of a thread: the virtual dispatchers and clock that override the shared ones, and its hooks.

use crate::dispatchers::contract::DispatcherRef;
use crate::time::clock::Clock;
use crate::time::driver::heartbeat;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt;
use std::mem::DropGuard;
use std::sync::Arc;

/// The replacements for the shared dispatchers and the clock on one thread.
pub struct Overrides {
    /// Replaces [`default`](crate::dispatchers::default).
    pub default: DispatcherRef,
    /// Replaces [`io`](crate::dispatchers::io).
    pub io: DispatcherRef,
    /// Replaces [`main`](crate::dispatchers::main).
    pub main: DispatcherRef,
    /// Replaces [`main_immediate`](crate::dispatchers::main_immediate).
    pub main_immediate: DispatcherRef,
    /// Replaces every other clock.
    pub clock: Arc<dyn Clock>,
}

thread_local! {
    static CURRENT: RefCell<Option<TestEnvironment>> = const { RefCell::new(None) };
    /// Mirrors `CURRENT.is_some()`. It has no destructor, so it is quicker to read, and readable during thread exit.
    static IS_SET: Cell<bool> = const { Cell::new(false) };
}

struct TestEnvironment {
    overrides: Overrides,
    /// What the higher layers attach to a test, by type.
    attachments: Vec<Box<dyn Any>>,
}

impl Overrides {
    /// Runs `body` with these overrides installed on this thread.
    pub fn enter<T>(self, body: impl FnOnce() -> T) -> T {
        let outer = replace_environment(Some(TestEnvironment { overrides: self, attachments: Vec::new() }));
        let _restore = DropGuard::new(outer, |outer| drop(replace_environment(outer)));
        heartbeat::run_without_heartbeat(body)
    }
}

fn replace_environment(environment: Option<TestEnvironment>) -> Option<TestEnvironment> {
    IS_SET.set(environment.is_some());
    CURRENT.replace(environment)
}

/// Attaches `value` to the test that this thread runs, until that ends.
pub(crate) fn add_attachment(value: impl Any) {
    CURRENT.with_borrow_mut(|current| current.as_mut().expect("a test is running").attachments.push(Box::new(value)));
}

/// The attachment of type `T`, if this thread runs a test that has one.
#[inline]
pub(crate) fn get_attachment<T: Any + Clone>() -> Option<T> {
    read_environment(|test| test.attachments.iter().find_map(|attachment| attachment.downcast_ref().cloned()))?
}

/// Whether this thread runs under [`Overrides`], where real time must not affect what happens.
#[inline]
pub fn is_virtual() -> bool {
    IS_SET.get()
}

#[inline]
pub(crate) fn read<T>(get_part: impl FnOnce(&Overrides) -> T) -> Option<T> {
    read_environment(|test| get_part(&test.overrides))
}

#[inline]
fn read_environment<T>(read: impl FnOnce(&TestEnvironment) -> T) -> Option<T> {
    if is_virtual() { CURRENT.with_borrow(|current| current.as_ref().map(read)) } else { None }
}

impl fmt::Debug for Overrides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Overrides").field("default", &self.default).field("io", &self.io).finish_non_exhaustive()
    }
}
