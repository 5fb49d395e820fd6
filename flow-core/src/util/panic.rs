//! Keeps a panic in user code from interrupting the bookkeeping around it.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::{mem, thread};

/// Runs `code` that has no caller to take its panic, which the panic hook reports. False if it panicked.
#[inline]
pub(crate) fn catch_panic(code: impl FnOnce()) -> bool {
    catch_unwind(AssertUnwindSafe(code)).map_err(discard).is_ok()
}

/// The payload is user code too.
#[cold]
fn discard(payload: Box<dyn Any + Send>) {
    mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
}

/// Calls `call` for every item, and then resumes the first panic. On a thread that is unwinding already that would
/// abort the process, so there the panic hook's report is all that remains of it.
#[inline]
pub fn for_each_catching_panics<T>(items: impl IntoIterator<Item = T>, mut call: impl FnMut(T)) {
    let (mut items, mut first) = (items.into_iter(), None);
    while let Err(panic) = catch_unwind(AssertUnwindSafe(|| items.by_ref().for_each(&mut call))) {
        first.get_or_insert(panic);
    }
    if let Some(panic) = first.filter(|_| !thread::panicking()) {
        resume_unwind(panic);
    }
}

/// Runs `afterwards` even if `code` panics.
#[inline]
pub fn run_with_finalizer(code: impl FnOnce(), afterwards: impl FnOnce()) {
    let outcome = catch_unwind(AssertUnwindSafe(code));
    afterwards();
    outcome.unwrap_or_else(|panic| resume_unwind(panic));
}
