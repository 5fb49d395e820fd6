//! The client of the news server.

use crate::Article;
use async_trait::async_trait;
use flowline::prelude::*;
use std::time::Duration;
use ureq::Agent;

/// Why a request has failed.
#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    /// There was no response.
    #[error("the news server is unreachable")]
    Unreachable(#[source] ureq::Error),
    /// The response has this HTTP status.
    #[error("the news server responded with status {0}")]
    Status(u16),
    /// The body is not a list of articles.
    #[error("the response is malformed")]
    Malformed(#[from] serde_json::Error),
}

impl ApiError {
    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Status(500..))
    }
}

impl From<ureq::Error> for ApiError {
    fn from(error: ureq::Error) -> Self {
        if let ureq::Error::StatusCode(status) = error { Self::Status(status) } else { Self::Unreachable(error) }
    }
}

/// The news server, or a fake of it.
#[async_trait]
pub trait NewsApi: Send + Sync {
    /// All current articles.
    async fn fetch_articles(&self) -> Result<Vec<Article>, ApiError>;
}

/// The news server at a URL.
#[derive(Debug)]
pub struct HttpNewsApi {
    agent: Agent,
    url: String,
}

impl HttpNewsApi {
    /// `url` returns the articles as JSON.
    pub fn new(url: String) -> Self {
        let config = Agent::config_builder().proxy(None).timeout_global(Some(Duration::from_secs(10))).build();
        Self { agent: config.into(), url }
    }
}

#[async_trait]
impl NewsApi for HttpNewsApi {
    async fn fetch_articles(&self) -> Result<Vec<Article>, ApiError> {
        let request = self.agent.get(&self.url);
        // The call blocks and cannot be interrupted, so a cancelled caller does not wait for it.
        let body = abandon_on_cancel(move || request.call()?.body_mut().read_to_vec()).await?;
        Ok(serde_json::from_slice(&body)?)
    }
}
