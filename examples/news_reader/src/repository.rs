//! The one source of articles for the view models.

use crate::Article;
use crate::api::{ApiError, NewsApi};
use crate::database::Database;
use anyhow::{Context, Result};
use async_trait::async_trait;
use flowline::prelude::*;
use rusqlite::{Connection, Row};
use std::sync::Arc;
use std::time::Duration;

const SYNC_BACKOFF: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(10));
const SYNC_RETRY_COUNT: usize = 4;

/// Articles, wherever they are stored.
#[async_trait]
pub trait NewsRepository: Send + Sync {
    /// The newest `limit` articles whose titles contain `query`, now and after each change.
    fn observe_articles(&self, query: String, limit: u32) -> BoxFlow<Vec<Article>, anyhow::Error>;

    /// Adds or removes the bookmark of an article, and returns whether it now has one.
    async fn toggle_bookmark(&self, id: u32) -> Result<bool>;

    /// Downloads the articles, and returns how many were new or changed.
    async fn sync_articles(&self) -> Result<usize>;
}

/// Reads only from the database, so the articles stay available without a network.
#[allow(missing_debug_implementations, reason = "it holds a trait object")]
pub struct OfflineFirstRepository {
    /// Where the articles are read from.
    pub database: Database,
    /// Where a sync gets them.
    pub api: Arc<dyn NewsApi>,
}

#[async_trait]
impl NewsRepository for OfflineFirstRepository {
    fn observe_articles(&self, query: String, limit: u32) -> BoxFlow<Vec<Article>, anyhow::Error> {
        let articles = self.database.observe_query(move |connection| select_articles(connection, &query, limit));
        articles.err_into().boxed()
    }

    async fn toggle_bookmark(&self, id: u32) -> Result<bool> {
        let sql = "UPDATE articles SET is_bookmarked = NOT is_bookmarked WHERE id = ?1 RETURNING is_bookmarked";
        let update = self.database.commit(move |connection| connection.query_one(sql, [id], |row| row.get(0)));
        update.await.with_context(|| format!("cannot bookmark article {id}"))
    }

    async fn sync_articles(&self) -> Result<usize> {
        let download = SYNC_BACKOFF.retry_if(SYNC_RETRY_COUNT, ApiError::is_transient, || self.api.fetch_articles());
        let articles = download.await.context("cannot download the articles")?;
        let store = self.database.commit(move |connection| upsert_articles(connection, &articles));
        store.await.context("cannot store the articles")
    }
}

fn select_articles(connection: &Connection, query: &str, limit: u32) -> rusqlite::Result<Vec<Article>> {
    let sql = "SELECT id, title, is_bookmarked FROM articles
        WHERE instr(lower(title), lower(?1)) ORDER BY id DESC LIMIT ?2";
    let read_row = |row: &Row<'_>| Ok(Article { id: row.get(0)?, title: row.get(1)?, is_bookmarked: row.get(2)? });
    connection.prepare(sql)?.query_map((query, limit), read_row)?.collect()
}

fn upsert_articles(connection: &Connection, articles: &[Article]) -> rusqlite::Result<usize> {
    let sql = "INSERT INTO articles (id, title) VALUES (?1, ?2)
        ON CONFLICT (id) DO UPDATE SET title = ?2 WHERE title != ?2";
    let mut statement = connection.prepare(sql)?;
    articles.iter().map(|article| statement.execute((article.id, &article.title))).sum()
}
