//! An offline-first news reader. The view models read the database through a repository, and a sync fills it.

pub mod api;
pub mod database;
pub mod feed;
pub mod repository;
pub mod servers;
pub mod sync;

use serde::{Deserialize, Serialize};

/// One news item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Article {
    /// A later article has a higher ID.
    pub id: u32,
    /// The headline.
    pub title: String,
    /// Local to this database: the news server does not send it.
    #[serde(default)]
    pub is_bookmarked: bool,
}
