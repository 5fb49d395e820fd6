//! The model, in virtual time.

use std::assert_matches;
use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use flowline::prelude::*;
use flowline::test::{now, run_test};
use live_search::{FileHits, Hit, LiveSearch, Progress, Results, SearchRoot, TYPING_PAUSE};

const FILE_TIME: Duration = Duration::from_millis(100);
const FILES: u32 = 3;

/// When each search started and stopped, in milliseconds.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn add(&self, event: &str, query: &str) {
        self.0.lock().unwrap().push(format!("{} {event} {query}", now().as_millis()));
    }

    fn events(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

/// A model over files that take `FILE_TIME` each, and have the query on lines 1 and 2.
fn slow_files() -> (Scope, LiveSearch, Log) {
    let (scope, log) = (Scope::supervisor(dispatchers::default()), Log::default());
    let events = log.clone();
    let search = LiveSearch::new(&scope, move |query| {
        let (started, stopped) = ((log.clone(), query.to_owned()), (log.clone(), query.to_owned()));
        flow(async move |mut out| {
            let (log, query) = started;
            log.add("start", &query);
            out.emit(Progress::Found(FILES as usize)).await;
            for file in 0..FILES {
                delay(FILE_TIME).await;
                let mut hits = FileHits::new(format!("file{file}").into());
                (1..=2).for_each(|line| hits.push(line, query.as_bytes()));
                out.emit(Progress::Hits(hits)).await;
                out.emit(Progress::Searched(1)).await;
            }
        })
        .on_completion(move |_| stopped.0.add("stop", &stopped.1))
    });
    (scope, search, events)
}

fn places(results: &Results, skipped: usize) -> Vec<String> {
    results.hits_from(skipped).map(|hit| format!("{}:{}", hit.path().display(), hit.line())).collect()
}

#[test]
fn only_the_query_before_a_pause_is_searched_for() {
    run_test(async {
        let (_scope, search, log) = slow_files();
        for query in ["f", "fl", "flo"] {
            search.set_query(query);
            delay(Duration::from_millis(100)).await;
        }
        assert_eq!(search.finished().await.unwrap().query(), "flo");
        assert_eq!(log.events(), ["350 start flo", "650 stop flo"]);
    });
}

#[test]
fn a_keystroke_stops_the_stale_search_immediately() {
    run_test(async {
        let (_scope, search, log) = slow_files();
        search.set_query("old");
        delay(Duration::from_millis(280)).await;
        let at_keystroke = search.results().value();
        assert_eq!(at_keystroke.hit_count(), 2);

        search.set_query("new");
        delay(TYPING_PAUSE - Duration::from_millis(1)).await;
        assert_eq!(search.results().value(), at_keystroke);

        let results = search.finished().await.unwrap();
        assert_eq!(results.hits_from(0).map(Hit::text).collect::<Vec<_>>(), [b"new"; 6]);
        assert_eq!(log.events(), ["150 start old", "280 stop old", "430 start new", "730 stop new"]);
    });
}

#[test]
fn hits_and_progress_show_while_the_search_runs() {
    run_test(async {
        let (_scope, search, _) = slow_files();
        search.set_query("flow");
        delay(TYPING_PAUSE + FILE_TIME / 2).await;
        for searched in 0..=3 {
            let shown = search.results().value();
            assert_eq!((shown.files_searched(), shown.files_found(), shown.hit_count()), (searched, 3, 2 * searched));
            assert_eq!(shown.is_finished(), searched == 3);
            delay(FILE_TIME).await;
        }
    });
}

#[test]
fn the_status_line_and_the_rows_are_ready_to_show() {
    run_test(async {
        let (_scope, search, _) = slow_files();
        assert_eq!(search.results().value().to_string(), "type to search");
        search.set_query("\ta\x1Bb");
        delay(TYPING_PAUSE + FILE_TIME * 3 / 2).await;
        assert_eq!(search.results().value().to_string(), "hits: 2 · files: 1 of 3");
        let results = search.finished().await.unwrap();
        assert_eq!((results.to_string().as_str(), results.progress()), ("hits: 6 · files: 3", 1.0));
        assert_eq!(results.hits_from(0).next().unwrap().to_string(), "file0:1: a b");
    });
}

#[test]
fn an_empty_box_clears_the_hits_without_a_pause_or_a_search() {
    run_test(async {
        let (_scope, search, log) = slow_files();
        search.set_query("flow");
        search.finished().await;
        search.set_query("");
        assert_eq!(search.finished().await.unwrap().hit_count(), 0);
        assert_eq!(now(), TYPING_PAUSE + FILES * FILE_TIME);
        assert_eq!(log.events(), ["150 start flow", "450 stop flow"]);
    });
}

#[test]
fn returning_to_an_interrupted_query_restarts_its_search() {
    run_test(async {
        let (_scope, search, _) = slow_files();
        search.set_query("flow");
        delay(Duration::from_millis(280)).await;
        search.set_query("flowe");
        delay(Duration::from_millis(10)).await;
        search.set_query("flow");
        assert_eq!(search.finished().await.unwrap().hit_count(), 6);
    });
}

#[test]
fn dropping_the_scope_stops_the_search() {
    run_test(async {
        let (scope, search, log) = slow_files();
        search.set_query("flow");
        delay(Duration::from_millis(200)).await;
        drop(scope);
        delay(Duration::from_secs(1)).await;
        assert_eq!(log.events(), ["150 start flow", "200 stop flow"]);
    });
}

#[test]
fn a_window_of_hits_starts_anywhere() {
    run_test(async {
        let (_scope, search, _) = slow_files();
        search.set_query("flow");
        let results = search.finished().await.unwrap();
        let all = ["file0:1", "file0:2", "file1:1", "file1:2", "file2:1", "file2:2"];
        for skipped in 0..=7 {
            assert_eq!(places(&results, skipped), all[skipped.min(6)..]);
        }
    });
}

#[test]
fn a_deleted_directory_is_reported_and_later_searches_still_run() {
    run_test(async {
        let parent = tempfile::tempdir().unwrap();
        let root = parent.path().join("notes");
        fs::create_dir(&root).unwrap();
        let (scope, search_root) = (Scope::supervisor(dispatchers::default()), SearchRoot::open(&root).unwrap());
        let search = LiveSearch::new(&scope, move |query| search_root.search(query));

        fs::remove_dir(&root).unwrap();
        search.set_query("one");
        let results = search.finished().await.unwrap();
        assert_matches!(results.problems().collect::<Vec<_>>()[..], [problem] if problem.contains("notes"));

        fs::create_dir(&root).unwrap();
        fs::write(root.join("list"), "one\ntwo\n").unwrap();
        for (query, hits) in [("two", 1), ("one\ntwo", 0)] {
            search.set_query(query);
            let results = search.finished().await.unwrap();
            assert_eq!((results.hit_count(), results.problems().len()), (hits, 0));
        }
    });
}
