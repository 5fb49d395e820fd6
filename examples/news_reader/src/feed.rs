//! The view model of the list of articles.

use crate::Article;
use crate::repository::NewsRepository;
use flowline::prelude::*;
use serde::Serialize;
use std::sync::Arc;
use std::time::Duration;

/// How many articles each call of [`FeedViewModel::load_more`] adds.
pub const PAGE_SIZE: u32 = 5;
const TYPING_PAUSE: Duration = Duration::from_millis(300);
/// A screen that returns within this time finds its query still running.
const WHILE_VISIBLE: SharingStarted = SharingStarted::while_subscribed(Duration::from_secs(5));

/// The loaded pages of one search.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Feed {
    /// What the titles contain.
    pub query: String,
    /// Newest first.
    pub articles: Vec<Article>,
    /// Whether there is a further page.
    pub has_more: bool,
}

/// One value, so that a new query and its page count change together.
#[derive(Clone, Default, PartialEq)]
struct FeedRequest {
    query: String,
    extra_page_count: u32,
}

/// A paged and searchable list. It queries the repository only while [`feed`](Self::feed) has a collector.
#[allow(missing_debug_implementations, reason = "it holds a trait object")]
pub struct FeedViewModel {
    /// What the screen shows.
    pub feed: StateFlow<LoadState<Feed>>,
    /// Each is received once, and waits while no screen is visible.
    pub messages: Receiver<String>,
    message_sender: Sender<String>,
    request: MutableStateFlow<FeedRequest>,
    retry: Trigger,
    repository: Arc<dyn NewsRepository>,
    scope: Scope,
}

impl FeedViewModel {
    /// Dropping the view model cancels its work.
    pub fn new(repository: Arc<dyn NewsRepository>) -> Self {
        let scope = Scope::supervisor(dispatchers::default());
        let (request, retry) = (MutableStateFlow::new(FeedRequest::default()), Trigger::new());
        let (message_sender, messages) = channel(Capacity::Unlimited);
        let load_feed = {
            let (repository, retry) = (repository.clone(), retry.clone());
            // `drop(1)` skips the first `Loading`, so the old articles stay until the new ones have loaded.
            move |request| observe_feed(&*repository, request).into_load_state().restart_on(retry.clone()).drop(1)
        };
        let feed = request.as_state_flow().debounce_by(get_debounce_timeout).flat_map_latest(load_feed).state_in(
            &scope,
            WHILE_VISIBLE,
            LoadState::Loading,
        );
        Self { feed, messages, message_sender, request, retry, repository, scope }
    }

    /// Shows the first page of the articles whose titles contain `query`.
    pub fn set_query(&self, query: &str) {
        self.request.set(FeedRequest { query: query.to_owned(), extra_page_count: 0 });
    }

    /// Adds a page. Calls before that page has loaded add no further ones.
    pub fn load_more(&self) {
        let LoadState::Success(Feed { query, articles, has_more: true }) = &*self.feed.snapshot() else { return };
        let extra_page_count = articles.len() as u32 / PAGE_SIZE;
        let shown = FeedRequest { query: query.clone(), extra_page_count: extra_page_count - 1 };
        _ = self.request.compare_and_set(&shown, FeedRequest { query: query.clone(), extra_page_count });
    }

    /// Runs the query again, as after an error.
    pub fn retry(&self) {
        self.retry.fire();
    }

    /// Adds or removes a bookmark, and reports the result as a message.
    pub fn toggle_bookmark(&self, id: u32) {
        let (repository, message_sender) = (self.repository.clone(), self.message_sender.clone());
        // A write that has started completes even if the screen is closed.
        self.scope.start(Start::Atomic).launch(non_cancellable(async move {
            _ = message_sender.try_send(match repository.toggle_bookmark(id).await {
                Ok(true) => format!("bookmarked article {id}"),
                Ok(false) => format!("removed the bookmark of article {id}"),
                Err(error) => format!("{error:#}"),
            });
        }));
    }
}

/// Only typing is debounced: the initial list and further pages load immediately.
fn get_debounce_timeout(request: &FeedRequest) -> Duration {
    if request.query.is_empty() || request.extra_page_count > 0 { Duration::ZERO } else { TYPING_PAUSE }
}

fn observe_feed(repository: &dyn NewsRepository, request: FeedRequest) -> BoxFlow<Feed, anyhow::Error> {
    let limit = (request.extra_page_count + 1) * PAGE_SIZE;
    // The extra row shows whether there is a further page.
    let rows = repository.observe_articles(request.query.clone(), limit + 1);
    let feeds = rows.map(move |mut articles| {
        let has_more = articles.len() > limit as usize;
        articles.truncate(limit as usize);
        Feed { query: request.query.clone(), articles, has_more }
    });
    feeds.boxed()
}
