//! Walks a directory and searches its files in parallel.

use std::error::Error;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io, thread};

use flowline::prelude::*;
use ignore::{DirEntry, Walk};

use crate::lines::LineFinder;
use crate::results::Progress;

/// Most files take microseconds, so each job gets several.
const FILES_PER_JOB: usize = 64;

/// The files under a path, as ripgrep chooses them: not the hidden, ignored or binary ones, and no symbolic links.
#[derive(Clone, Debug)]
pub struct SearchRoot {
    root: Arc<Path>,
    /// Reads may block, so this is `io()`; most do not, so more threads than cores would only compete.
    readers: JobContext,
}

impl SearchRoot {
    /// A single file also serves as `root`.
    ///
    /// # Errors
    /// If `root` is missing, cannot be read, or is neither a directory nor a regular file. The message names it.
    pub fn open(root: &Path) -> io::Result<Self> {
        let opened = if root.is_file() { fs::File::open(root).map(drop) } else { fs::read_dir(root).map(drop) };
        opened.map_err(|error| io::Error::new(error.kind(), problem(root, &error)))?;
        // The walker takes a bare `-` for standard input.
        let root = if root == "-" { Path::new("./-") } else { root };
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let readers = JobContext::from(dispatchers::io().limited_parallelism(cores)).named("read");
        Ok(Self { root: root.into(), readers })
    }

    /// Finds the lines that contain `query`. The walk runs ahead of the readers, so the total is known early.
    pub fn search(&self, query: &str) -> impl Flow<Item = Progress, Error = Never> + Send + use<> {
        let (root, readers, query) = (self.root.clone(), self.readers.clone(), Arc::<str>::from(query));
        defer(move || from_iter(Walk::new(root)))
            .filter_map(file_to_search)
            .chunked(FILES_PER_JOB)
            .flow_on(JobContext::from(dispatchers::io()).named("walk"))
            .named("files")
            .flat_map_merge(usize::MAX, move |files| {
                let found = Progress::Found(files.len());
                flow_of([found]).concat(search_files(files, query.clone()).flow_on(readers.clone()))
            })
            .named("progress")
    }
}

fn problem(path: &Path, error: &dyn Error) -> String {
    format!("{}: {error}", path.display())
}

/// A file, or why a part of the tree could not be listed.
type Listed = Result<PathBuf, ignore::Error>;

fn file_to_search(entry: Result<DirEntry, ignore::Error>) -> Option<Listed> {
    entry.map(|entry| entry.file_type()?.is_file().then(|| entry.into_path())).transpose()
}

fn search_files(files: Vec<Listed>, query: Arc<str>) -> impl Flow<Item = Progress, Error = Never> + Send {
    defer(move || {
        let searched = Progress::Searched(files.len());
        let mut finder = LineFinder::new(&query);
        let search = |file: Listed| match &file {
            Ok(path) => match finder.find_in(path) {
                Ok(hits) => hits.map(Progress::Hits),
                Err(error) => Some(Progress::Problem(problem(path, &error))),
            },
            // The walker's own message would name the path twice.
            Err(ignore::Error::WithPath { path, err }) if let Some(cause) = err.io_error().and_then(Error::source) => {
                Some(Progress::Problem(problem(path, cause)))
            }
            Err(error) => Some(Progress::Problem(error.to_string())),
        };
        // All in one poll: a job that suspended midway would keep its buffer while every other job took a poll.
        from_iter(
            files.into_iter().take_while(|_| is_active()).filter_map(search).chain([searched]).collect::<Vec<_>>(),
        )
    })
}
