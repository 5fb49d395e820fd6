//! The thread-local state of a poll.
//!
//! `Future::poll` has no parameter for the budget, the cancellation flag or the job's context, and they must reach a
//! source through any depth of user async code. So the code that polls stores them in [`PollState`], and restores the
//! previous values before it returns.

pub(crate) mod budget;
pub(crate) mod cancellation;
pub(crate) mod consumer_path;
mod current_context;
pub(crate) mod ready_queue;

use crate::context::JobContext;
use crate::util::primitives::atomic::AtomicU8;
use crate::util::scoped_tls::{LocalRef, ScopedLocal, ScopedStack};
use budget::BudgetState;
use cancellation::JobPoll;
use consumer_path::PathSegment;
use ready_queue::IndexPoll;
use std::cell::Cell;
use std::ptr;

/// What the polls that are in progress on a thread share with the code that they run.
///
/// The node of the current job is not here, since its type belongs to a higher layer: see `job::node`.
pub(crate) struct PollState {
    /// The context of the innermost job.
    context: ScopedLocal<JobContext>,
    /// The poll of the innermost job.
    job_poll: ScopedLocal<JobPoll>,
    /// The polls of inner flows, which have wakers of their own.
    index_polls: ScopedStack<IndexPoll>,
    /// The operators that can make one input wait for another.
    path_segments: ScopedStack<PathSegment>,
    budget: BudgetState,
    /// The waker data of the spawned job that is being polled, until it wakes itself.
    pub(crate) polling_job: Cell<*const ()>,
    /// The same, for as long as a clone of the waker may take over the task's reference to the job.
    pub(crate) transferable_ref: Cell<*const ()>,
    /// How often an `emit` has been polled with a foreign waker since such a value was last delivered.
    pub(crate) foreign_emit_count: Cell<u32>,
    /// How often `yield_now` has suspended.
    pub(crate) yield_count: Cell<usize>,
    /// How many boxed flows are nested.
    pub(crate) box_depth: Cell<usize>,
}

thread_local! {
    static STATE: PollState = const {
        PollState {
            context: ScopedLocal::new(),
            job_poll: ScopedLocal::new(),
            index_polls: ScopedStack::new(),
            path_segments: ScopedStack::new(),
            budget: BudgetState::new(),
            polling_job: Cell::new(ptr::null()),
            transferable_ref: Cell::new(ptr::null()),
            foreign_emit_count: Cell::new(0),
            yield_count: Cell::new(0),
            box_depth: Cell::new(0),
        }
    };

    // These are accessed for each value. The address of `STATE` escapes, so the compiler would have to reload its
    // fields after every store: with them in it, a chain of async operators takes twice as long.

    /// The flags of the job that cancels this code. Cleanup has none.
    static CANCELLATION_FLAG: ScopedLocal<AtomicU8> = const { ScopedLocal::new() };
    /// The index of the next cleanup future, and a bit that is set while a cleanup scope is on the stack.
    pub(crate) static CLEANUP_SCOPE: Cell<usize> = const { Cell::new(0) };
    /// The emit slot of the innermost flow body, or null.
    pub(crate) static EMIT_SLOT: Cell<*const ()> = const { Cell::new(ptr::null()) };
}

/// The state of the calling thread.
#[inline(always)]
pub(crate) fn get_poll_state() -> LocalRef<PollState> {
    LocalRef::new(&STATE)
}
