//! Lets an operator wait until the producer jobs that it has started have had their first poll, in which they subscribe
//! to their sources.

use std::cell::Cell;
use std::mem::DropGuard;
use std::sync::Arc;

thread_local!(static CURRENT: Cell<Option<Arc<StartupToken>>> = const { Cell::new(None) });

/// Each producer job holds the current token until the end of its first poll. The last one calls `on_started`.
pub(crate) struct StartupToken {
    pub(crate) on_started: Option<Box<dyn FnOnce() + Send + Sync>>,
    /// That of the enclosing operator, which waits for the same jobs.
    _outer: Option<Arc<StartupToken>>,
}

impl StartupToken {
    pub(crate) fn new(on_started: impl FnOnce() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { on_started: Some(Box::new(on_started)), _outer: get_startup_token() })
    }
}

impl Drop for StartupToken {
    fn drop(&mut self) {
        self.on_started.take().into_iter().for_each(|on_started| on_started());
    }
}

fn replace_token(token: Option<Arc<StartupToken>>) -> Option<Arc<StartupToken>> {
    CURRENT.try_with(|current| current.replace(token)).ok().flatten()
}

pub(crate) fn get_startup_token() -> Option<Arc<StartupToken>> {
    replace_token(None).inspect(|token| _ = replace_token(Some(token.clone())))
}

/// Makes `token`, if there is one, the current token until the result is dropped.
#[inline]
pub(crate) fn enter_startup(token: Option<Arc<StartupToken>>) -> Option<impl Sized> {
    token.map(|token| DropGuard::new(replace_token(Some(token)), |outer| _ = replace_token(outer)))
}
