//! The terminal front end: it prints each state, and reads one command from each line.

use anyhow::{Context, Result};
use flowline::await_detached_cleanup;
use flowline::prelude::*;
use news_reader::api::HttpNewsApi;
use news_reader::database::Database;
use news_reader::feed::{Feed, FeedViewModel};
use news_reader::repository::OfflineFirstRepository;
use news_reader::servers::{create_event_router, create_news_router, launch_server};
use news_reader::sync::SyncViewModel;
use std::io::{self, Write};
use std::sync::Arc;
use std::{env, thread};

const USAGE: &str = "commands: search TEXT, more, bookmark ID, sync, retry, quit";

#[tokio::main]
async fn main() -> Result<()> {
    dispatchers::set_default(dispatchers::tokio());
    let result = run_app().await;
    // `run_app` has dropped its scopes, which cancels their jobs. This waits for their cleanup.
    await_detached_cleanup().await;
    result
}

async fn run_app() -> Result<()> {
    let path = env::args_os().nth(1).unwrap_or(":memory:".into());
    let database = Database::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
    let servers = Scope::new(dispatchers::default());
    let api = Arc::new(HttpNewsApi::new(launch_server(&servers, create_news_router(2)).await?));
    let repository = Arc::new(OfflineFirstRepository { database, api });
    let (feed_model, sync_model) = (FeedViewModel::new(repository.clone()), SyncViewModel::new(repository));
    let events_url = launch_server(&servers, create_event_router(feed_model.feed.clone())).await?;

    let commands = read_lines().take_while(|line| line != "quit");
    let input_loop = commands.for_each(|line| run_command(&line, &feed_model, &sync_model));
    let screen = feed_model.feed.clone().map(format_feed).merge(sync_model.status.clone().map(format_sync_status));
    screen
        .merge(feed_model.messages.receive_as_flow())
        .start_with([format!("events: {events_url}\n{USAGE}")])
        .take_until(from_future(input_loop))
        .take_until(from_future(tokio::signal::ctrl_c()).flatten_results())
        .try_for_each(|text| writeln!(io::stdout(), "{text}"))
        .await?;
    Ok(())
}

/// A read of standard input cannot be interrupted, so it gets a thread that the process does not wait for.
fn read_lines() -> impl Flow<Item = String, Error = Never> {
    let (sender, receiver) = channel(0);
    thread::spawn(move || io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.send_blocking(line)));
    receiver.consume_as_flow()
}

fn run_command(line: &str, feed_model: &FeedViewModel, sync_model: &SyncViewModel) {
    match line.split_once(' ').unwrap_or((line, "")) {
        ("search", query) => feed_model.set_query(query),
        ("more", "") => feed_model.load_more(),
        ("bookmark", id) if let Ok(id) = id.parse() => feed_model.toggle_bookmark(id),
        ("sync", "") => sync_model.refresh(),
        ("retry", "") => feed_model.retry(),
        _ => eprintln!("{line:?} is not a command; {USAGE}"),
    }
}

fn format_feed(state: LoadState<Feed>) -> String {
    let Feed { query, articles, has_more } = match state {
        LoadState::Loading => return "loading".to_owned(),
        LoadState::Error(error) => return format!("{error:#}; type `retry`"),
        LoadState::Success(feed) => feed,
    };
    let mut lines = vec![format!("{} articles for {query:?}", articles.len())];
    lines.extend(
        articles.iter().map(|it| format!("{:>4} {} {}", it.id, if it.is_bookmarked { '*' } else { ' ' }, it.title)),
    );
    lines.extend(has_more.then(|| "       type `more` for the next page".to_owned()));
    lines.join("\n")
}

fn format_sync_status(status: LoadState<usize>) -> String {
    match status {
        LoadState::Loading => "syncing".to_owned(),
        LoadState::Success(count) => format!("synced: {count} new"),
        LoadState::Error(error) => format!("{error:#}; type `sync`"),
    }
}
