//! Shows that a sanitizer can tell right from wrong. `.ci/sanitizers` plants each fault through `FLOWLINE_PLANT`.
#![allow(unsafe_code)]

use std::hint::black_box;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};
use std::{env, thread};

fn on_two_threads(count: impl Fn() + Sync) {
    // The sanitizer can miss a race with a thread that has already ended.
    let end = Barrier::new(2);
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                count();
                end.wait();
            });
        }
    });
}

#[test]
fn a_correct_mutex_passes_and_a_injected_fault_does_not() {
    let count = Mutex::new(0);
    on_two_threads(|| *count.lock().unwrap() += 1);
    assert_eq!(*count.lock().unwrap(), 2);

    let mut boxed = Box::new(0_u32);
    let pointer = AtomicPtr::new(&raw mut *boxed);
    match env::var("FLOWLINE_PLANT").as_deref() {
        // SAFETY: none. This is the race that must be caught.
        Ok("race") => on_two_threads(|| unsafe { *pointer.load(Relaxed) += 1 }),
        Ok("use-after-free") => {
            drop(boxed);
            // SAFETY: none. This is the read that must be caught.
            black_box(unsafe { *pointer.load(Relaxed) });
        }
        Ok("leak") => on_two_threads(|| _ = black_box(Box::leak(Box::new(0_u32)))),
        _ => {}
    }
}
