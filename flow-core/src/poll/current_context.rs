//! The context of the job that is being polled.

use super::get_poll_state;
use crate::context::JobContext;

impl JobContext {
    /// The context of the calling job. Outside any job it is empty, but for the tokio runtime, if there is one.
    #[doc(alias = "currentCoroutineContext")]
    pub fn current() -> Self {
        Self::with_current(|current| current.cloned()).unwrap_or_else(|| Self::new().with_runtime())
    }

    /// Reads the context of the calling job, if there is one, without cloning it.
    #[doc(hidden)]
    #[inline]
    pub fn with_current<R>(read: impl FnOnce(Option<&Self>) -> R) -> R {
        get_poll_state().context.with(read)
    }

    /// Fills in what this context leaves out from the calling job's.
    #[inline]
    pub(crate) fn inherit_from_current(self) -> Self {
        Self::with_current(|current| self.inherit_from(current.unwrap_or(&Self::new()))).with_runtime()
    }

    /// Runs `poll` with this as the current context, and with its thread elements installed.
    #[inline]
    pub(crate) fn enter<R>(&self, poll: impl FnOnce() -> R) -> R {
        self.run_as_current(|| self.run_in_elements(poll))
    }

    /// [`enter`](Self::enter) for a context that has nothing to install.
    #[inline]
    pub(crate) fn run_as_current<R>(&self, poll: impl FnOnce() -> R) -> R {
        get_poll_state().context.set_scoped(Some(self), poll)
    }
}
