//! Jobs and the cancellation tokens of tokio-util.

use super::{Job, Scope};
use crate::util::wake::wake_direct;
use crate::{JobContext, dispatchers};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use tokio_util::sync::CancellationToken;

impl Job {
    /// A new token that is cancelled as soon as this job is, before its cleanup, or else when it ends.
    ///
    /// It stops tokio tasks, which are no part of the job tree. Cancelling the token does nothing to the job.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let scope = Scope::new(dispatchers::default());
    /// let token = scope.job().cancellation_token();
    /// assert!(!token.is_cancelled());
    /// drop(scope);
    /// assert!(token.is_cancelled());
    /// ```
    #[must_use]
    pub fn cancellation_token(&self) -> CancellationToken {
        let mut state = self.node.header().get_or_init_relations().state.lock();
        let is_new = state.token.is_none();
        let parent = state.token.get_or_insert_default().clone();
        drop(state);
        if is_new {
            let guard = parent.clone().drop_guard();
            self.on_cancel(move || drop(guard));
        } else if self.is_cancelled() || self.is_completed() {
            // Another thread may have yet to call the handler.
            parent.cancel();
        }
        // Tokio-util frees a child when it is dropped.
        parent.child_token()
    }

    /// Cancels this job as soon as `token` is cancelled, or now if it already is.
    ///
    /// The link ends with the job, and does not keep it from ending.
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use tokio_util::sync::CancellationToken;
    ///
    /// let (shutdown, scope) = (CancellationToken::new(), Scope::new(dispatchers::default()));
    /// scope.job().cancel_on(shutdown.clone());
    /// let job = scope.launch(await_cancellation());
    /// shutdown.cancel();
    /// run_blocking(job.join());
    /// assert!(job.is_cancelled());
    /// ```
    #[track_caller]
    pub fn cancel_on(&self, token: CancellationToken) {
        let watcher = Scope::new(JobContext::from(dispatchers::unconfined()).named("cancel_on"));
        let job = Self::new(self.node.clone());
        watcher.launch(async move {
            let mut cancelled = pin!(token.cancelled());
            poll_fn(|cx| {
                let waker = Waker::from(Arc::new(InlineWaker(cx.waker().clone())));
                cancelled.as_mut().poll(&mut Context::from_waker(&waker))
            })
            .await;
            job.cancel();
        });
        self.on_completion(move |_| drop(watcher));
    }
}

/// A token wakes its waiters after unlocking, so the watcher may run inside that call.
struct InlineWaker(Waker);

impl Wake for InlineWaker {
    fn wake(self: Arc<Self>) {
        wake_direct(self.0.clone());
    }
}
