//! Wake-ups by flowline's own primitives, which hold no lock at that point.
//!
//! Only these may resume a job inline. Other code may call a waker while it holds a lock that the job needs.

use super::panic::catch_panic;
use super::scoped_tls::LocalRef;
use std::cell::Cell;
use std::mem::DropGuard;
use std::task::Waker;

thread_local! {
    /// The data address of the waker that [`wake_direct`] is calling, or 0.
    static DIRECT_TARGET: Cell<usize> = const { Cell::new(0) };
}

/// Calls `waker`, and lets its job resume inline. The caller must hold no lock.
#[inline]
pub fn wake_direct(waker: Waker) {
    let target = LocalRef::new(&DIRECT_TARGET);
    target.set(waker.data().addr());
    let _reset = DropGuard::new((), |()| target.set(0));
    waker.wake();
}

/// [`wake_direct`] for the other side of a queue. A panic of `waker` is no fault of this side, which may be unwinding.
#[inline]
pub fn wake(waker: Option<Waker>) {
    if let Some(waker) = waker {
        catch_panic(|| wake_direct(waker));
    }
}

/// For the implementation of a waker whose data is `target`: whether [`wake_direct`] has called it.
#[inline]
pub fn take_direct<T>(target: *const T) -> bool {
    LocalRef::new(&DIRECT_TARGET).replace(0) == target.addr()
}

/// Passes a wake-up on to `waker`. `is_direct` is the result of [`take_direct`].
pub fn forward_wake(waker: Waker, is_direct: bool) {
    catch_panic(|| if is_direct { wake_direct(waker) } else { waker.wake() });
}
