//! An SQLite database whose queries can be observed.

use flowline::prelude::*;
use rusqlite::{Connection, Result};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS articles (
    id INTEGER PRIMARY KEY,
    title TEXT NOT NULL,
    is_bookmarked INTEGER NOT NULL DEFAULT 0
)";

/// A handle to one connection. Clones share it.
#[derive(Clone, Debug)]
pub struct Database {
    connection: Arc<Mutex<Connection>>,
    /// A state, and not an event: a query that starts during a write cannot miss it.
    commit_count: MutableStateFlow<u64>,
}

impl Database {
    /// Opens or creates the database at `path`, which may be `:memory:`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self { connection: Arc::new(Mutex::new(connection)), commit_count: MutableStateFlow::new(0) })
    }

    /// Runs `query` now and after each commit, and emits the results that differ from the last.
    pub fn observe_query<T, F>(&self, query: F) -> impl Flow<Item = T, Error = rusqlite::Error> + Clone + use<T, F>
    where
        T: Clone + PartialEq + Send + 'static,
        F: Fn(&Connection) -> Result<T> + Clone + Send + 'static,
    {
        let connection = self.connection.clone();
        self.commit_count
            .as_state_flow()
            .try_map(move |_| query(&connection.lock().unwrap_or_else(PoisonError::into_inner)))
            .distinct_until_changed()
            .flow_on(dispatchers::io())
            .conflate()
    }

    /// Runs `write` in a transaction, and then notifies the observers.
    pub async fn commit<T: Send + 'static>(
        &self,
        write: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Self { connection, commit_count } = self.clone();
        // The block has no `await`, so a cancellation cannot come between the commit and the notification.
        let run = async move {
            let mut connection = connection.lock().unwrap_or_else(PoisonError::into_inner);
            let transaction = connection.transaction()?;
            let output = write(&transaction)?;
            transaction.commit()?;
            drop(connection);
            commit_count.update(|count| count + 1);
            Ok(output)
        };
        with_context(dispatchers::io(), run).await
    }
}
