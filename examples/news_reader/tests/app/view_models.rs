//! A real database in memory, and a fake news server.

use async_trait::async_trait;
use flowline::prelude::*;
use flowline::test::{TestExt, advance_time_by, advance_until_idle, now, run_current, run_shuffled, run_test};
use news_reader::Article;
use news_reader::api::{ApiError, NewsApi};
use news_reader::database::Database;
use news_reader::feed::FeedViewModel;
use news_reader::repository::{NewsRepository, OfflineFirstRepository};
use news_reader::servers::create_article;
use news_reader::sync::SyncViewModel;
use std::assert_matches;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Responds after a second: with each of these statuses in order, and then with 12 articles.
struct FakeApi(Mutex<Vec<u16>>);

#[async_trait]
impl NewsApi for FakeApi {
    async fn fetch_articles(&self) -> Result<Vec<Article>, ApiError> {
        delay(Duration::from_secs(1)).await;
        let mut statuses = self.0.lock().unwrap();
        if statuses.is_empty() {
            Ok((1..=12).map(create_article).collect())
        } else {
            Err(ApiError::Status(statuses.remove(0)))
        }
    }
}

fn create_repository(statuses: &[u16]) -> Arc<OfflineFirstRepository> {
    let api = Arc::new(FakeApi(Mutex::new(statuses.to_vec())));
    Arc::new(OfflineFirstRepository { database: Database::open(":memory:").unwrap(), api })
}

/// A view model with a subscriber, over a database that has been synced.
async fn create_visible_model() -> (FeedViewModel, Arc<OfflineFirstRepository>) {
    let repository = create_repository(&[]);
    repository.sync_articles().await.unwrap();
    let model = FeedViewModel::new(repository.clone());
    model.feed.clone().launch_in(&current_scope());
    run_current().await;
    (model, repository)
}

fn get_ids(model: &FeedViewModel) -> Vec<u32> {
    model.feed.snapshot().value().unwrap().articles.iter().map(|article| article.id).collect()
}

#[test]
fn the_list_follows_the_database() {
    run_shuffled(0..20, async || {
        let repository = create_repository(&[]);
        let (model, _sync_model) = (FeedViewModel::new(repository.clone()), SyncViewModel::new(repository));
        let mut counts = model.feed.clone().map(|state| state.map(|feed| feed.articles.len())).test();
        for expected in [LoadState::Loading, LoadState::Success(0), LoadState::Success(5)] {
            assert_eq!(counts.await_item().await, expected);
        }
        counts.cancel().await;
    });
}

#[test]
fn pages_load_one_at_a_time_until_the_end() {
    run_test(async {
        let (model, _) = create_visible_model().await;
        for expected_count in [10, 12, 12] {
            model.load_more();
            model.load_more();
            run_current().await;
            assert_eq!(get_ids(&model).len(), expected_count);
        }
        assert!(!model.feed.snapshot().value().unwrap().has_more);
    });
}

#[test]
fn a_search_waits_for_a_pause_and_starts_at_the_first_page() {
    run_test(async {
        let (model, _) = create_visible_model().await;
        model.load_more();
        run_current().await;
        for query in ["r", "ru", "rust"] {
            model.set_query(query);
            model.load_more();
            advance_time_by(Duration::from_millis(299)).await;
            assert_eq!(get_ids(&model).len(), 10);
        }
        advance_time_by(Duration::from_millis(1)).await;
        assert_eq!(get_ids(&model), [12, 9, 6, 3]);
    });
}

#[test]
fn messages_wait_for_a_screen_and_a_bookmark_survives_a_sync() {
    run_test(async {
        let (model, repository) = create_visible_model().await;
        model.toggle_bookmark(12);
        model.toggle_bookmark(99);
        assert_eq!(repository.sync_articles().await.unwrap(), 0);
        assert_eq!(model.messages.recv().await.unwrap(), "bookmarked article 12");
        assert_eq!(model.messages.recv().await.unwrap(), "cannot bookmark article 99: Query returned no rows");
        assert!(model.messages.is_empty() && model.feed.snapshot().value().unwrap().articles[0].is_bookmarked);
    });
}

#[test]
fn a_bookmark_is_stored_even_if_the_screen_closes_immediately() {
    run_test(async {
        let (model, repository) = create_visible_model().await;
        model.toggle_bookmark(12);
        drop(model);
        advance_until_idle().await;
        assert!(repository.observe_articles(String::new(), 1).first().await.unwrap().unwrap()[0].is_bookmarked);
    });
}

#[test]
fn a_failed_query_is_shown_and_can_be_retried() {
    run_test(async {
        let (model, repository) = create_visible_model().await;
        let execute = |sql: &'static str| repository.database.commit(move |connection| connection.execute_batch(sql));
        execute("ALTER TABLE articles RENAME TO backup").await.unwrap();
        run_current().await;
        assert!(model.feed.snapshot().error().unwrap().downcast_ref::<rusqlite::Error>().is_some());

        execute("ALTER TABLE backup RENAME TO articles").await.unwrap();
        model.retry();
        run_current().await;
        assert_eq!(get_ids(&model), [12, 11, 10, 9, 8]);
    });
}

#[test]
fn a_sync_retries_transient_errors_with_backoff() {
    run_test(async {
        let model = SyncViewModel::new(create_repository(&[503, 500]));
        assert_eq!(model.status.clone().find(|status| !status.is_loading()).await, Some(LoadState::Success(12)));
        assert_eq!(now(), Duration::from_millis(1000 + 200 + 1000 + 400 + 1000));
    });
}

#[test]
fn a_permanent_error_is_shown_with_its_cause_until_the_next_sync() {
    run_test(async {
        let model = SyncViewModel::new(create_repository(&[404]));
        let mut status = model.status.clone().test();
        assert_eq!(status.await_item().await, LoadState::Loading);
        let LoadState::Error(error) = status.await_item().await else { panic!("the sync has not failed") };
        assert_eq!(format!("{error:#}"), "cannot download the articles: the news server responded with status 404");
        assert_matches!(error.downcast_ref(), Some(ApiError::Status(404)));

        model.refresh();
        assert_eq!(status.await_item().await, LoadState::Loading);
        assert_eq!(status.await_item().await, LoadState::Success(12));
    });
}
