//! What a search reports, and the state that adds it up.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flowline::ListSnapshot;
use flowline::prelude::*;

/// One step of a search.
#[derive(Clone, Debug)]
pub enum Progress {
    /// This many more files are waiting to be searched.
    Found(usize),
    /// This many more files have been searched.
    Searched(usize),
    /// A file has matching lines.
    Hits(FileHits),
    /// A file or directory could not be read; the search continues.
    Problem(String),
    /// Nothing more follows.
    Finished,
}

/// A matching line. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Hit {
    file: Arc<FileHits>,
    index: usize,
}

impl Hit {
    /// The file, starting with the directory that is searched.
    pub fn path(&self) -> &Path {
        &self.file.path
    }

    /// Counted from 1.
    pub fn line(&self) -> u64 {
        self.file.lines[self.index].0
    }

    /// As in the file, so not always UTF-8, without the line feed.
    pub fn text(&self) -> &[u8] {
        &self.file.text[self.file.lines[self.index].1.clone()]
    }
}

/// The matching lines of one file. They share one buffer, as there can be millions.
#[derive(Clone, Debug)]
pub struct FileHits {
    path: PathBuf,
    text: Vec<u8>,
    lines: Vec<(u64, Range<usize>)>,
}

impl FileHits {
    /// A file with no hits yet.
    pub fn new(path: PathBuf) -> Self {
        Self { path, text: Vec::new(), lines: Vec::new() }
    }

    /// Adds a matching line.
    pub fn push(&mut self, line: u64, text: &[u8]) {
        self.lines.push((line, self.text.len()..self.text.len() + text.len()));
        self.text.extend_from_slice(text);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    fn into_hits(self) -> impl Iterator<Item = Hit> {
        let file = Arc::new(self);
        (0..file.lines.len()).map(move |index| Hit { file: file.clone(), index })
    }
}

/// The default is that of the empty query, which is finished.
#[derive(Clone, Debug, Default, PartialEq)]
struct Status {
    query: Arc<str>,
    found_count: usize,
    searched_count: usize,
    is_running: bool,
}

/// The states that a search writes.
#[derive(Default)]
pub(crate) struct ResultStore {
    pub(crate) hits: MutableStateList<Hit>,
    problems: MutableStateList<String>,
    status: MutableStateFlow<Status>,
}

impl ResultStore {
    /// Discards the results of the previous query.
    pub(crate) fn start(&self, query: &str) {
        run_transaction(|| {
            self.status.set(Status { query: query.into(), is_running: !query.is_empty(), ..Status::default() });
            self.hits.clear();
            self.problems.clear();
        });
    }

    pub(crate) fn record(&self, progress: Progress) {
        match progress {
            Progress::Found(count) => self.status.edit(|status| status.found_count += count),
            Progress::Searched(count) => self.status.edit(|status| status.searched_count += count),
            Progress::Hits(file) => self.hits.extend(file.into_hits()),
            Progress::Problem(problem) => self.problems.push(problem),
            Progress::Finished => self.status.edit(|status| status.is_running = false),
        }
    }

    pub(crate) fn derive_results(&self) -> StateFlow<Results> {
        let (status, hits, problems) =
            (self.status.as_state_flow(), self.hits.as_state_list(), self.problems.as_state_list());
        derive_state(move || Results { status: status.value(), hits: hits.snapshot(), problems: problems.snapshot() })
    }
}

/// A snapshot of one search. Cloning and comparing it take the same time at any size.
#[derive(Clone, Debug)]
pub struct Results {
    status: Status,
    hits: ListSnapshot<Hit>,
    problems: ListSnapshot<String>,
}

impl PartialEq for Results {
    fn eq(&self, other: &Self) -> bool {
        self.status == other.status
            && self.hit_count() == other.hit_count()
            && self.problems.len() == other.problems.len()
    }
}

impl Results {
    /// What was searched for.
    pub fn query(&self) -> &str {
        &self.status.query
    }

    /// Whether every file has been searched.
    pub fn is_finished(&self) -> bool {
        !self.status.is_running
    }

    /// The number of files found so far.
    pub fn files_found(&self) -> usize {
        self.status.found_count
    }

    /// The number of files searched so far.
    pub fn files_searched(&self) -> usize {
        self.status.searched_count
    }

    /// The share of the files found that have been searched, from 0 to 1.
    pub fn progress(&self) -> f32 {
        self.status.searched_count as f32 / self.status.found_count.max(1) as f32
    }

    /// The number of hits so far.
    pub fn hit_count(&self) -> usize {
        self.hits.len()
    }

    /// The hits in the order they arrived, leaving out the first `skipped` without visiting them: a list's window.
    pub fn hits_from(&self, skipped: usize) -> impl Iterator<Item = &Hit> {
        self.hits.iter().skip(skipped)
    }

    /// The hits by path and line, which is the same order in every run.
    pub fn sorted_hits(&self) -> impl Iterator<Item = &Hit> {
        let mut hits = Vec::from_iter(&self.hits);
        // The hits of one file are in order, and the sort is stable.
        hits.sort_by_key(|hit| hit.path().as_os_str());
        hits.into_iter()
    }

    /// One line for each file or directory that could not be read.
    pub fn problems(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.problems.iter().map(|problem| &**problem)
    }
}
