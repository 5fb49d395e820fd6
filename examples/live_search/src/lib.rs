//! The model of a search that runs as you type. It knows nothing of any screen.
//!
//! A front end writes the content of its box with [`LiveSearch::set_query`] and shows [`LiveSearch::results`].

mod lines;
mod results;
mod search_root;
mod text;

use std::sync::Arc;
use std::time::Duration;

use flowline::prelude::*;

use crate::results::ResultStore;
pub use crate::results::{FileHits, Hit, Progress, Results};
pub use crate::search_root::SearchRoot;
pub use crate::text::printable;

/// How long the query must stay the same before it is searched for.
pub const TYPING_PAUSE: Duration = Duration::from_millis(150);

/// A query, and the results of searching for it.
#[derive(Clone, Debug)]
pub struct LiveSearch {
    query: MutableStateFlow<String>,
    results: StateFlow<Results>,
    hits: StateList<Hit>,
}

impl LiveSearch {
    /// Follows the query with `search`, such as [`SearchRoot::search`], until `scope` is cancelled.
    pub fn new<Search>(scope: &Scope, search: impl Fn(&str) -> Search + Clone + Send + 'static) -> Self
    where
        Search: Flow<Item = Progress, Error = Never> + Send + 'static,
    {
        let (query, store) = (MutableStateFlow::new(String::new()), Arc::new(ResultStore::default()));
        let (results, hits) = (store.derive_results(), store.hits.as_state_list());
        // The pause is inside, and not a `debounce` in front, so that a keystroke stops the stale search immediately.
        let searches = query.as_state_flow().collect_latest(move |query: String| {
            let (store, progress) = (store.clone(), (!query.is_empty()).then(|| search(&query)));
            async move {
                let Some(progress) = progress else { return store.start(&query) };
                delay(TYPING_PAUSE).await;
                store.start(&query);
                progress.concat(flow_of([Progress::Finished])).for_each(|progress| store.record(progress)).await;
            }
        });
        scope.with(JobContext::new().named("results")).launch(searches);
        Self { query, results, hits }
    }

    /// The content of the box.
    pub fn query(&self) -> String {
        self.query.value()
    }

    /// Stops the search for the old query, and starts one for `query` after the [`TYPING_PAUSE`].
    /// The empty query has no hits.
    pub fn set_query(&self, query: impl Into<String>) {
        self.query.set(query.into());
    }

    /// What has been found so far. During the typing pause these are still the results of the query before.
    pub fn results(&self) -> StateFlow<Results> {
        self.results.clone()
    }

    /// The hits of [`results`](Self::results), for a front end that follows their changes.
    pub fn hits(&self) -> &StateList<Hit> {
        &self.hits
    }

    /// Waits until the content of the box has been searched for to the end.
    pub async fn finished(&self) -> Option<Results> {
        self.results().filter(|results| results.is_finished() && results.query() == self.query()).first().await
    }
}
