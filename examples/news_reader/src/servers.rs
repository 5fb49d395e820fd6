//! The two HTTP servers: the news server that the app syncs from, and the event stream of the app's own state.

use crate::Article;
use crate::feed::Feed;
use axum::http::StatusCode;
use axum::response::sse::{Event, Sse};
use axum::routing::get;
use axum::{Json, Router};
use flowline::prelude::*;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use tokio::net::TcpListener;

const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);

/// Serves `router` on a free loopback port in a job of `scope`, and returns its URL.
///
/// When the job is cancelled, it accepts no further connections, and waits a limited time for the open responses.
pub async fn launch_server(scope: &Scope, router: Router) -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = format!("http://{}/", listener.local_addr()?);
    let shutdown = scope.job().cancellation_token();
    let server = axum::serve(listener, router).with_graceful_shutdown(shutdown.clone().cancelled_owned());
    let deadline = from_future(shutdown.cancelled_owned()).delayed(SHUTDOWN_TIMEOUT);
    scope.launch(non_cancellable(from_future(server.into_future()).flatten_results().take_until(deadline).drain()));
    Ok(url)
}

/// A news server whose first `failure_count` responses are errors, and which has one more article for each request.
pub fn create_news_router(failure_count: u32) -> Router {
    let request_count = Arc::new(AtomicU32::new(0));
    let list_articles = async move || {
        let earlier_count = request_count.fetch_add(1, Ordering::Relaxed);
        let success_count = earlier_count.checked_sub(failure_count).ok_or(StatusCode::SERVICE_UNAVAILABLE)?;
        Ok::<_, StatusCode>(Json(Vec::from_iter((1..=12 + success_count).map(create_article))))
    };
    Router::new().route("/", get(list_articles))
}

/// A sample article.
pub fn create_article(id: u32) -> Article {
    let topic = ["Rust", "Kotlin", "SQLite"][id as usize % 3];
    Article { id, title: format!("{topic} digest {id}"), is_bookmarked: false }
}

/// Streams `feed` as server-sent events. A slow client skips to the latest value, and each stream ends with the state.
pub fn create_event_router(feed: StateFlow<LoadState<Feed>>) -> Router {
    let events = feed.try_map(|state| match state {
        LoadState::Loading => Ok(Event::default().event("loading").data("null")),
        LoadState::Success(feed) => Event::default().event("feed").json_data(feed),
        LoadState::Error(error) => Event::default().event("error").json_data(format!("{error:#}")),
    });
    Router::new().route("/", get(async move || Sse::new(events.into_stream())))
}
