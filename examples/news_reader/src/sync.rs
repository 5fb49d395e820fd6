//! The view model of the sync indicator.

use crate::repository::NewsRepository;
use flowline::prelude::*;
use std::sync::Arc;

/// Syncs at the start, and again on request.
#[derive(Debug)]
pub struct SyncViewModel {
    /// On success, how many articles were new or changed.
    pub status: StateFlow<LoadState<usize>>,
    refresh: Trigger,
    _scope: Scope,
}

impl SyncViewModel {
    /// Dropping the view model cancels the sync.
    pub fn new(repository: Arc<dyn NewsRepository>) -> Self {
        let (scope, refresh) = (Scope::supervisor(dispatchers::default()), Trigger::new());
        let status = from_try_async_fn(async move || repository.sync_articles().await)
            .into_load_state()
            .restart_on(refresh.clone())
            .state_in(&scope, SharingStarted::eagerly(), LoadState::Loading);
        Self { status, refresh, _scope: scope }
    }

    /// Cancels the running sync, if any, and starts a new one.
    pub fn refresh(&self) {
        self.refresh.fire();
    }
}
