//! Keeps nested boxes from overflowing the stack. Collecting, cloning and dropping them all recurse.

use crate::poll::get_poll_state;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem;
use std::mem::{DropGuard, ManuallyDrop};
use std::pin::Pin;

/// Up to this depth, the stack is not measured.
const UNCHECKED_DEPTH: usize = 64;
/// The stack that deeper boxes may use. A value needs about as much again when it is emitted through them.
const STACK_BYTES: usize = 256 << 10;

thread_local! {
    /// An address on the stack at the depth `UNCHECKED_DEPTH`.
    static STACK_BASE: Cell<usize> = const { Cell::new(0) };
    /// Flows that were nested too deeply to drop directly. The code that drains it also frees the allocation.
    static DEFERRED_DROPS: RefCell<ManuallyDrop<Vec<Pin<Box<dyn Any>>>>> =
        const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// Counts one level of nesting.
pub(super) struct DepthGuard(usize);

impl DepthGuard {
    /// # Panics
    ///
    /// If the box is nested too deeply.
    #[inline]
    pub(super) fn enter() -> Self {
        let guard = Self::enter_unchecked();
        assert!(
            guard.has_capacity(),
            "boxed flows are nested too deeply: those below the first {UNCHECKED_DEPTH} may use {} KiB of stack. To join many \
             flows, put them in a collection: `from_iter(flows).flatten_concat()` or `merge(flows)`",
            STACK_BYTES >> 10,
        );
        guard
    }

    #[inline]
    fn enter_unchecked() -> Self {
        Self(get_poll_state().box_depth.replace(get_poll_state().box_depth.get() + 1))
    }

    #[inline]
    fn has_capacity(&self) -> bool {
        #[cold]
        fn measure_stack(depth: usize) -> bool {
            let stack_address = (&raw const depth).addr();
            if depth == UNCHECKED_DEPTH {
                STACK_BASE.set(stack_address);
            }
            STACK_BASE.get().abs_diff(stack_address) < STACK_BYTES
        }
        self.0 < UNCHECKED_DEPTH || measure_stack(self.0)
    }
}

impl Drop for DepthGuard {
    #[inline]
    fn drop(&mut self) {
        get_poll_state().box_depth.set(self.0);
    }
}

/// Drops a boxed flow. One that is nested too deeply is dropped further up, once the stack has unwound to there.
pub(super) fn drop_boxed_flow(flow: Pin<Box<dyn Any>>) {
    let guard = DepthGuard::enter_unchecked();
    if !guard.has_capacity() {
        return DEFERRED_DROPS.with_borrow_mut(|flows| flows.push(flow));
    }
    let _deferred_drops = (guard.0 == UNCHECKED_DEPTH).then(|| DropGuard::new((), |()| run_deferred_drops()));
    drop(flow);
}

fn run_deferred_drops() {
    while let Some(flows) = DEFERRED_DROPS.with_borrow_mut(|flows| (!flows.is_empty()).then(|| mem::take(&mut **flows)))
    {
        drop(flows);
    }
}
