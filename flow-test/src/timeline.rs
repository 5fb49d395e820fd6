//! Marble diagrams: parsing one, and rendering two aligned.

use std::collections::BTreeSet;
use std::fmt;

/// A longer gap is drawn as a duration.
const MAX_DASH_COUNT: u64 = 12;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Marble {
    Value(String),
    End,
    Error,
}

impl fmt::Display for Marble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(text) if text.chars().count() == 1 && text.chars().all(char::is_alphanumeric) => {
                f.write_str(text)
            }
            Self::Value(text) => write!(f, "[{text}]"),
            Self::End => f.write_str("|"),
            Self::Error => f.write_str("#"),
        }
    }
}

/// Marbles in order, each with its frame. A frame is a millisecond.
#[derive(Debug, Default)]
pub(crate) struct Timeline {
    pub(crate) marbles: Vec<(u64, Marble)>,
    /// How many frames it covers.
    pub(crate) length: u64,
}

impl Timeline {
    #[track_caller]
    pub(crate) fn parse(diagram: &str) -> Self {
        match Self::try_parse(diagram) {
            Ok(timeline) => timeline,
            Err(problem) => panic!("the marble diagram {diagram:?} {problem}"),
        }
    }

    fn try_parse(diagram: &str) -> Result<Self, &'static str> {
        let (mut timeline, mut rest, mut is_in_group) = (Self::default(), diagram, false);
        while let Some(character) = rest.chars().next() {
            let starts_word = rest.len() == diagram.len() || diagram[..diagram.len() - rest.len()].ends_with(' ');
            if let Some((frames, after)) = duration_at(rest).filter(|_| starts_word && !is_in_group) {
                (timeline.length, rest) = (timeline.length.saturating_add(frames), after);
                continue;
            }
            rest = &rest[character.len_utf8()..];
            let marble = match (character, is_in_group) {
                _ if character.is_whitespace() => continue,
                ('(', false) | (')', true) => {
                    is_in_group = !is_in_group;
                    None
                }
                ('-', false) => None,
                ('-' | '(' | ')', _) => return Err("has a bracket or a dash out of place: a group is like `(ab|)`"),
                ('|', _) => Some(Marble::End),
                ('#', _) => Some(Marble::Error),
                ('[', _) => {
                    let end = closing_bracket(rest).ok_or("has a `[` with no `]`")?;
                    let text = rest[..end].to_owned();
                    rest = &rest[end + 1..];
                    Some(Marble::Value(text))
                }
                _ if character.is_alphanumeric() => Some(Marble::Value(character.into())),
                _ => return Err("has an unknown sign: put a value that is no letter or digit in `[` and `]`"),
            };
            if marble.is_some() && timeline.has_ended() {
                return Err("goes on after its `|` or `#`");
            }
            timeline.marbles.extend(marble.map(|marble| (timeline.length, marble)));
            timeline.length = timeline.length.saturating_add(u64::from(!is_in_group));
        }
        if is_in_group { Err("has a `(` with no `)`") } else { Ok(timeline) }
    }

    pub(crate) fn has_ended(&self) -> bool {
        matches!(self.marbles.last(), Some((_, Marble::End | Marble::Error)))
    }

    fn at(&self, frame: u64) -> &[(u64, Marble)] {
        let from = self.marbles.partition_point(|&(at, _)| at < frame);
        &self.marbles[from..self.marbles.partition_point(|&(at, _)| at <= frame)]
    }

    fn cell(&self, frame: u64) -> String {
        match self.at(frame) {
            [] if self.has_ended() && self.marbles.last().is_some_and(|&(end, _)| end < frame) => String::new(),
            [] => "-".to_owned(),
            [(_, only)] => only.to_string(),
            group => format!("({})", String::from_iter(group.iter().map(|(_, marble)| marble.to_string()))),
        }
    }

    /// Both as diagrams, frame above frame, with a mark at the first difference. `None` if there is none.
    pub(crate) fn difference(&self, actual: &Self) -> Option<String> {
        let frames = BTreeSet::from_iter(self.marbles.iter().chain(&actual.marbles).map(|&(frame, _)| frame));
        let differing = *frames.iter().find(|&&frame| self.at(frame) != actual.at(frame))?;
        let (mut lines, mut next, mut column) = ([String::new(), String::new()], 0, 0);
        for frame in frames {
            let gap = frame - next;
            let gap_length = if gap > MAX_DASH_COUNT { format!(" {gap}ms ") } else { "-".repeat(gap as usize) };
            let cells = [self.cell(frame), actual.cell(frame)];
            let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
            if frame == differing {
                column = lines[0].chars().count() + gap_length.len();
            }
            for (line, cell) in lines.iter_mut().zip(cells) {
                let gap_length = if cell.is_empty() { " ".repeat(gap_length.len()) } else { gap_length.clone() };
                *line += &format!("{gap_length}{cell:width$}");
            }
            next = frame.saturating_add(1);
        }
        let [expected, actual] = lines.each_ref().map(|line| line.trim_end());
        Some(format!("expected: {expected}\n  actual: {actual}\n          {:column$}^ at {differing} ms", ""))
    }
}

/// Reads a word such as `150ms` or `2s`.
fn duration_at(text: &str) -> Option<(u64, &str)> {
    let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    let (number, unit) = word.split_at(word.find(|character: char| !character.is_ascii_digit())?);
    let (_, frames) = [("ms", 1), ("s", 1000), ("min", 60_000)].into_iter().find(|&(name, _)| name == unit)?;
    Some((number.parse::<u64>().ok()?.saturating_mul(frames), rest))
}

/// Brackets nest, so that a value can be a list.
fn closing_bracket(text: &str) -> Option<usize> {
    let mut depth = 1;
    text.find(|character| {
        depth += i32::from(character == '[') - i32::from(character == ']');
        depth == 0
    })
}
