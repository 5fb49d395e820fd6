//! The lock that threads wait on while a value is edited in place, or while a transaction runs.
//!
//! Both run the user's closure, which may use other states. So a wait can complete a deadlock cycle, and then it panics.

use crate::internal::statics::define_const_constructor;
use flow_core::internal::primitives::{Mutex, MutexGuard};
#[cfg(flowline_loom)]
use loom::thread_local;
use std::cell::RefCell;

thread_local! {
    /// The edit locks that this thread holds, innermost last.
    static HELD: RefCell<Vec<usize>> = RefCell::default();
}

/// Threads that wait for one edit lock while they hold others. What they hold cannot change while they are listed.
static BLOCKED: std::sync::Mutex<Vec<Blocked>> = std::sync::Mutex::new(Vec::new());

struct Blocked {
    requested: usize,
    held: Vec<usize>,
}

pub(crate) struct EditLock(Mutex<()>);

pub(super) struct EditGuard<'a> {
    _held: MutexGuard<'a, ()>,
}

impl EditLock {
    define_const_constructor! {
        pub(super) fn new() -> Self {
            Self(Mutex::new(()))
        }
    }

    pub(super) fn enter(&self) -> EditGuard<'_> {
        let requested = std::ptr::from_ref(self).addr();
        // A thread that is exiting may have lost its list, and then it is in no edit.
        let held = HELD.try_with(|held| held.borrow().clone()).unwrap_or_default();
        let guard =
            if held.is_empty() { self.0.lock() } else { self.lock_or_panic_on_deadlock(Blocked { requested, held }) };
        _ = HELD.try_with(|held| held.borrow_mut().push(requested));
        EditGuard { _held: guard }
    }

    #[cold]
    fn lock_or_panic_on_deadlock(&self, this: Blocked) -> MutexGuard<'_, ()> {
        if this.held.contains(&this.requested) {
            panic_on_reentry();
        }
        let list = || BLOCKED.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let (outermost, mut blocked) = (this.held[0], list());
        let next = |edit_lock: &usize| {
            blocked.iter().find(|other| other.held.contains(edit_lock)).map(|other| other.requested)
        };
        if std::iter::successors(Some(this.requested), next).any(|edit_lock| this.held.contains(&edit_lock)) {
            drop(blocked);
            panic!(
                "an `edit` closure and an `edit` or a transaction on another thread wait for each other's state: read it before the `edit`, or use `update`"
            );
        }
        blocked.push(this);
        drop(blocked);
        let guard = self.0.lock();
        list().retain(|other| other.held[0] != outermost);
        guard
    }
}

impl Drop for EditGuard<'_> {
    fn drop(&mut self) {
        _ = HELD.try_with(|held| held.borrow_mut().pop());
    }
}

#[cold]
pub(super) fn panic_on_reentry() -> ! {
    panic!("a state flow was used inside its own `edit`: use the closure's argument, or `update`, which allows this")
}
