//! The computation that is in progress on this thread.
//!
//! It is lent by pointer. Moving a box in and out costs each step of an evaluation a check that it is present.
#![allow(unsafe_code)]

use super::tracking::ClosureRun;
use crate::internal::statics::{define_thread_local, with_local};
use std::cell::Cell;
use std::mem::DropGuard;
use std::ptr::NonNull;

type RunPointer = Option<NonNull<ClosureRun<'static>>>;

// It has no destructor, so that states work while a thread exits.
define_thread_local!(CLOSURE_RUN: Cell<RunPointer> = Cell::new(None));

#[inline(always)]
fn replace_run(run: RunPointer) -> RunPointer {
    with_local!(CLOSURE_RUN, |current| current.replace(run))
}

/// Whether the calling code is part of the closure of a derived state, whose reads are tracked.
#[inline]
pub(crate) fn is_computing() -> bool {
    with_local!(CLOSURE_RUN, Cell::get).is_some()
}

/// Runs `closure` so that its reads use `run`. The caller is not part of a closure itself.
#[inline(always)]
pub(super) fn lend_closure_run<R>(mut run: ClosureRun<'_>, closure: impl FnOnce() -> R) -> R {
    replace_run(Some(NonNull::from(&mut run).cast()));
    let _end_loan = DropGuard::new((), |()| _ = replace_run(None));
    closure()
}

/// Calls `call` outside the closure that is running on this thread, with the run of that closure.
#[inline(always)]
pub(super) fn borrow_closure_run<R>(call: impl FnOnce(Option<&mut ClosureRun<'_>>) -> R) -> R {
    let run = DropGuard::new(replace_run(None), |run| _ = replace_run(run));
    // SAFETY: the pointer is to the argument of a `lend_closure_run` further up this thread's stack. It is out of the
    // thread-local until `call` has ended, so there is no second reference. `call` accepts any lifetime, so it cannot
    // rely on the `'static`.
    call(run.map(|mut run| unsafe { run.as_mut() }))
}

/// Runs `call` so that the computation around it, if there is one, does not depend on what it reads.
#[inline]
pub(crate) fn run_outside_computation<R>(call: impl FnOnce() -> R) -> R {
    borrow_closure_run(|_| call())
}
