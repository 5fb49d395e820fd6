//! Kotlin's Flow model in Rust: cold flows, [`StateFlow`], [`SharedFlow`], dispatchers and structured concurrency.
//!
//! ```
//! use flowline::prelude::*;
//!
//! let squares = from_iter(1..=3).map(|n| n * n).flow_on(dispatchers::default());
//! assert_eq!(run_blocking(squares.to_vec()), [1, 4, 9]);
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | make a flow | [`flow`](fn@flow), [`flow_of`], [`from_iter`], [`channel_flow`], [`callback_flow`], [`from_stream`] |
//! | transform or collect one | the [`operator_index`]; the search also knows Kotlin's and RxJava's names |
//! | write an operator | [`compose`](TransformExt::compose), and the module [`operator`] |
//! | hold state, or broadcast events | [`MutableStateFlow`], [`MutableSharedFlow`] |
//! | show loading and errors | [`LoadState`], [`SharedError`] |
//! | start and stop work | [`Scope`], [`scope`](fn@scope), [`Job`], [`run_blocking`] |
//! | choose threads | [`dispatchers`], [`with_context`], [`flow_on`](ContextExt::flow_on) |
//! | find out why something stalls | [`observe`] |
//!
//! The [`manual`] starts with a [tutorial](manual::tutorial).

#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]

#[cfg(any(doc, doctest))]
pub mod manual;
pub mod prelude;

#[doc = include_str!("operator_index.md")]
pub mod operator_index {}

/// The types that operators return, and the traits in their bounds. Programs seldom need to name them.
pub mod adaptors {
    pub use flow_core::adaptors::*;
    pub use flow_operators::adaptors::*;
    pub use flow_shared::adaptors::*;
}

/// See what jobs and queues are doing: dumps and, with the feature `observe`, metrics, a watchdog and traces.
pub mod observe {
    pub use flow_core::observe::*;
    #[cfg(feature = "observe")]
    pub use flow_observe::*;
}

pub use flow_core::{
    Boundary, BoundaryKind, BoxExt, BoxFlow, BufferOverflow, Capacity, Collector, Completer, CompletionHandle,
    Deferred, Dispatcher, DispatcherRef, Either, Elapsed, Emitter, Failure, Finally, Flow, Interrupt, Job, JobContext,
    JobError, JobState, LocalBoxFlow, Never, OnceBoxFlow, OrElapsed, Outcome, Pace, QueueSettings, SchedulerCounters,
    Scope, ScopeHandle, SharedError, Start, Task, ThreadElement, Unify, Widen, abandon_on_cancel, await_all,
    await_callback, await_cancellation, await_detached_cleanup, channel, completable, current_scope, delay,
    dispatchers, ensure_active, finally, flow, flow_of, from_iter, future, is_active, non_cancellable, operator,
    run_blocking, run_interruptible, scope, supervisor_scope, sync, time, try_flow, try_scope, try_supervisor_scope,
    with_context, with_timeout, yield_now,
};
pub use flow_operators::*;
pub use flow_shared::*;
#[cfg(feature = "test")]
pub use flow_test as test;
