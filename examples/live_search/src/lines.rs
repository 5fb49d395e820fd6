//! Finds the matching lines of one file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flowline::prelude::*;
use grep_matcher::{LineTerminator, Match, Matcher, NoCaptures, NoError};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use memchr::memmem;

use crate::results::FileHits;

pub(crate) struct LineFinder<'q> {
    literal: Literal<'q>,
    searcher: Searcher,
}

impl<'q> LineFinder<'q> {
    pub(crate) fn new(query: &'q str) -> Self {
        // Without sniffing, a line is reported byte for byte as it is in the file.
        let searcher = SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).bom_sniffing(false).build();
        Self { literal: Literal(memmem::Finder::new(query)), searcher }
    }

    /// Blocks while it reads. A file with a zero byte is binary, and has no hits.
    pub(crate) fn find_in(&mut self, path: &Path) -> io::Result<Option<FileHits>> {
        if self.literal.0.needle().contains(&b'\n') {
            return Ok(None);
        }
        let mut lines = Lines { hits: FileHits::new(path.to_owned()), is_binary: false };
        self.searcher.search_reader(&self.literal, UntilCancelled(File::open(path)?), &mut lines)?;
        Ok((!lines.is_binary && !lines.hits.is_empty()).then_some(lines.hits))
    }
}

/// Ends early once the job is cancelled, so that a huge file does not hold up the next search.
struct UntilCancelled(File);

impl Read for UntilCancelled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if is_active() { self.0.read(buffer) } else { Ok(0) }
    }
}

/// A fixed string. Unlike a regular expression, it cannot fail to compile, however long it is.
struct Literal<'q>(memmem::Finder<'q>);

impl Matcher for Literal<'_> {
    type Captures = NoCaptures;
    type Error = NoError;

    fn find_at(&self, haystack: &[u8], at: usize) -> Result<Option<Match>, NoError> {
        Ok(self.0.find(&haystack[at..]).map(|start| Match::new(0, self.0.needle().len()).offset(at + start)))
    }

    fn new_captures(&self) -> Result<NoCaptures, NoError> {
        Ok(NoCaptures::new())
    }

    /// Promises that no match spans lines, which lets the searcher scan whole buffers at a time.
    fn line_terminator(&self) -> Option<LineTerminator> {
        Some(LineTerminator::byte(b'\n'))
    }
}

struct Lines {
    hits: FileHits,
    is_binary: bool,
}

impl Sink for Lines {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        let number = line.line_number().expect("a searcher counts lines by default");
        self.hits.push(number, line.bytes().strip_suffix(b"\n").unwrap_or(line.bytes()));
        Ok(true)
    }

    fn binary_data(&mut self, _: &Searcher, _offset: u64) -> io::Result<bool> {
        self.is_binary = true;
        Ok(false)
    }
}
