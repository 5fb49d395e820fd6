//! The names that most programs need: `use flowline::prelude::*`.

pub use flow_core::channel::{Receiver, Sender, channel, channel_with, fallible_channel};
pub use flow_core::{
    BoxExt, BoxFlow, BufferOverflow, Capacity, Deferred, Dispatcher, DispatcherRef, Either, Elapsed, Emitter, Failure,
    Flow, Job, JobContext, JobError, JobState, LocalBoxFlow, Never, OnceBoxFlow, Scope, ScopeHandle, SharedError,
    Start, abandon_on_cancel, await_all, await_callback, await_cancellation, completable, current_scope, delay,
    dispatchers, ensure_active, finally, flow, flow_of, from_iter, is_active, non_cancellable, run_blocking,
    run_interruptible, scope, supervisor_scope, try_flow, try_scope, try_supervisor_scope, with_context, with_timeout,
    yield_now,
};
pub use flow_operators::prelude::*;
pub use flow_shared::prelude::*;
