//! The words that every front end shows.

use std::fmt;

use crate::results::{Hit, Results};

/// How much of a line a row shows, in bytes. A minified file is one line of megabytes.
const ROW_LENGTH: usize = 300;

/// Files hold anything, and a control character would be a command to a terminal.
pub fn printable(text: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(text.as_ref()).replace(char::is_control, " ")
}

/// One row of a list: the place, and the start of the line.
impl fmt::Display for Hit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, text) = (self.path().as_os_str().as_encoded_bytes(), self.text().trim_ascii());
        write!(f, "{}:{}: {}", printable(path), self.line(), printable(&text[..text.len().min(ROW_LENGTH)]))
    }
}

/// The status line.
impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.query().is_empty() {
            return f.write_str("type to search");
        }
        write!(f, "hits: {} · files: ", self.hit_count())?;
        if !self.is_finished() {
            write!(f, "{} of ", self.files_searched())?;
        }
        write!(f, "{}", self.files_found())?;
        match self.problems().len() {
            0 => Ok(()),
            problems => write!(f, " · unreadable: {problems}"),
        }
    }
}
