//! The flow protocol, jobs, dispatchers, time and channels of flowline.

#![cfg_attr(docsrs, feature(doc_cfg))]

mod buffer_config;
mod callback;
pub mod channel;
mod cleanup;
mod context;
pub mod dispatchers;
mod error;
mod failure;
mod finally;
mod flow;
mod instrumentation;
mod interruptible;
mod job;
pub mod operator;
mod or_elapsed;
mod overrides;
mod poll;
mod scheduler;
mod suspend;
pub mod sync;
pub mod time;
mod util;

pub use buffer_config::{BufferOverflow, Capacity, QueueSettings};
pub use callback::await_callback;
pub use context::{JobContext, ThreadElement};
pub use dispatchers::contract::{Dispatcher, DispatcherRef, Task};
pub use error::{JobError, SharedError};
pub use failure::{Failure, Never, Outcome, Unify, Widen};
pub use finally::{Finally, finally, non_cancellable};
pub use flow::{
    Boundary, BoundaryKind, BoxExt, BoxFlow, Collector, Either, Emitter, Flow, LocalBoxFlow, OnceBoxFlow, flow,
    flow_of, from_iter, try_flow,
};
pub use interruptible::{Interrupt, abandon_on_cancel, run_interruptible};
pub use job::{
    Completer, CompletionHandle, Deferred, Job, JobState, Scope, ScopeHandle, Start, await_all, await_detached_cleanup,
    completable, current_scope, run_blocking, scope, supervisor_scope, try_scope, try_supervisor_scope, with_context,
};
pub use or_elapsed::OrElapsed;
pub use poll::budget::Pace;
pub use poll::cancellation::is_active;
pub use scheduler::SchedulerCounters;
pub use suspend::{await_cancellation, ensure_active, with_timeout, yield_now};
pub use time::{Elapsed, delay};

/// The flows that this library's builders return. Programs seldom need to name them.
pub mod adaptors {
    pub use crate::error::CloneError;
    pub use crate::failure::IntoError;
    pub use crate::flow::{Builder, FromIter};
}

/// Dumps of the job tree.
pub mod observe {
    pub use crate::instrumentation::{Activity, Timing, time_jobs};
    pub use crate::job::{JobDump, JobRecord, dump_jobs};
}

/// The futures that this library's functions return. Programs seldom need to name them.
pub mod future {
    pub use crate::callback::AwaitCallback;
    pub use crate::finally::NonCancellable;
    pub use crate::flow::{Emit, EmitAll};
    pub use crate::job::{AlwaysOk, AwaitAll, Join, ScopeFuture, ScopeTimeout, WithContext};
    pub use crate::suspend::WithTimeout;
}

/// What flowline's other crates build on. It is not part of the public API.
#[doc(hidden)]
pub mod internal {
    pub use crate::channel::bridge::{PollReceiver, PollSender, ProducerGuard};
    pub use crate::dispatchers::blocking::run_in_executor;
    pub use crate::dispatchers::event_loop::RootFuture;
    pub use crate::flow::{GeneratorDriver, ScopedCollection};
    pub use crate::instrumentation::Gauge;
    pub use crate::job::{
        CloseReason, RootBody, ScopedJobHandle, TestHooks, create_abort_error, fail_caller, report_failure,
        report_if_cancelled, retain_until_completion, run_in_context, run_in_test_environment, run_outside_job,
        run_root,
    };
    pub use crate::overrides::{Overrides, is_virtual};
    pub use crate::poll::cancellation::{is_in_stream, poll_active};
    pub use crate::poll::ready_queue::InnerWakerId;
    pub use crate::suspend::get_yield_count;
    pub use crate::time::clock_ref::is_system_clock;
    pub use crate::util::panic::{for_each_catching_panics, run_with_finalizer};
    pub use crate::util::scoped_tls::OuterExecutor;
    pub use crate::util::small_vec::SmallVec;
    pub use crate::util::spin_backoff::SpinBackoff;
    pub use crate::util::spin_lock::{NO_THREAD, get_thread_id};
    pub use crate::util::wait_queue::{WaitQueue, WaiterId};
    pub use crate::util::wake::{forward_wake, take_direct, wake, wake_direct};

    pub mod budget {
        pub use crate::poll::budget::{decrement_budget, enter_terminal, is_exhausted};
    }

    pub mod consumer_path {
        pub use crate::poll::consumer_path::{PathReader, PathSegment, SegmentKind, get_task_id, poll_as_stream};
    }

    pub mod observer {
        pub use crate::instrumentation::{Activity, JobEvent, JobInfo, Observation, Observer, QueueEvent};
    }

    pub mod primitives {
        pub use crate::util::primitives::*;
    }
}
