//! What keeps a recursive evaluation finite and on the stack.

use super::NodeId;
use crate::internal::statics::{define_thread_local, with_local};
use std::cell::Cell;
use std::mem::MaybeUninit;

/// The stack that the closure of one computation can rely on.
const MIN_STACK_BYTES: usize = 256 << 10;
const STACK_SEGMENT_BYTES: usize = 4 << 20;
/// The stack that evaluations may use between two calls of [`grow_stack`], which is too slow for each.
const MAX_UNCHECKED_STACK_BYTES: usize = 8 << 10;

// How many `CycleGuard`s are nested, and the node of the last one whose depth is a power of two.
define_thread_local!(CHECKPOINT: Cell<(usize, Option<NodeId>)> = Cell::new((0, None)));

/// Counts an evaluation that may be part of a cycle. That of a declared input is not, as it is older than its dependent.
pub(super) struct CycleGuard((usize, Option<NodeId>));

impl CycleGuard {
    /// `None` if `id` is being evaluated further up the stack. This is Brent's cycle detection, which may let a cycle
    /// repeat twice before it finds it.
    #[inline]
    pub(super) fn enter(id: NodeId) -> Option<Self> {
        let outer @ (depth, checkpoint) = with_local!(CHECKPOINT, Cell::get);
        (Some(id) != checkpoint).then(|| {
            let checkpoint = if (depth + 1).is_power_of_two() { Some(id) } else { checkpoint };
            with_local!(CHECKPOINT, |current| current.set((depth + 1, checkpoint)));
            Self(outer)
        })
    }
}

impl Drop for CycleGuard {
    #[inline]
    fn drop(&mut self) {
        with_local!(CHECKPOINT, |current| current.set(self.0));
    }
}

/// Whether any reader on this thread is evaluating a node.
#[inline]
pub(super) fn is_evaluating() -> bool {
    with_local!(CHECKPOINT, Cell::get).0 > 0
}

/// The upper end of the addresses around the last check of the stack. The default is that of no check.
#[derive(Clone, Copy, Default)]
pub(super) struct StackCheck(usize);

impl StackCheck {
    /// The range also extends upwards, since an inlined callee may have a higher address in the same frame.
    #[inline(always)]
    pub(super) fn at_caller() -> Self {
        Self(get_stack_address().wrapping_add(MAX_UNCHECKED_STACK_BYTES))
    }

    /// Whether the caller is too far from this check, or on another stack.
    #[inline(always)]
    pub(super) fn is_outdated(self) -> bool {
        self.0.wrapping_sub(get_stack_address()) > 2 * MAX_UNCHECKED_STACK_BYTES
    }
}

#[inline(always)]
fn get_stack_address() -> usize {
    let marker = MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}

/// Runs `call` on a new stack segment if this one is nearly full. A closure reads its dependencies through ordinary
/// calls, so evaluation cannot be a loop.
pub(crate) fn grow_stack<R>(call: impl FnOnce() -> R) -> R {
    // The threads of a loom model run on stacks that the system does not know.
    if cfg!(flowline_loom) { call() } else { stacker::maybe_grow(MIN_STACK_BYTES, STACK_SEGMENT_BYTES, call) }
}
