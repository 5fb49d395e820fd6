//! Structured concurrency: the tree of jobs, and the functions that create them. `README.md` here has the protocol.

mod abort;
mod body;
#[cfg(feature = "tokio")]
mod cancellation_token;
mod child_list;
mod deferred;
mod detached_cleanup;
mod dump;
mod events;
mod handle;
mod inline_scope;
#[cfg(all(test, flowline_loom))]
mod loom_tree;
mod node;
mod output;
mod root_registry;
mod run_blocking;
mod scope;
mod span;
mod task;
mod task_state;
mod test_hooks;
mod tree;
mod with_context;

pub use abort::{CloseReason, create_abort_error, fail_caller, report_failure, report_if_cancelled};
pub use deferred::{AwaitAll, Completer, Deferred, await_all, completable};
pub(crate) use detached_cleanup::fallback_spawner;
pub use detached_cleanup::{await_detached_cleanup, register_cleanup, register_concurrent_cleanup};
pub use dump::{JobDump, JobRecord, dump_jobs};
pub use handle::{CompletionHandle, Job, JobState, Join};
pub use inline_scope::{ScopeFuture, ScopeTimeout, scope, supervisor_scope, try_scope, try_supervisor_scope};
pub use output::AlwaysOk;
pub use run_blocking::{RootBody, run_blocking, run_outside_job, run_root};
pub use scope::{Scope, ScopeHandle, current_scope};
pub use task::Start;
pub use test_hooks::{TestHooks, retain_until_completion, run_in_test_environment};
pub use with_context::{ScopedJobHandle, WithContext, run_in_context, with_context};
