//! The recent edits of a list, from which its views and observers catch up.

use super::tree::Tree;
use std::borrow::Cow;
use std::mem;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A log keeps at least this many edits, and one more for every [`ITEMS_PER_EDIT`] items. A consumer that is further
/// behind starts again from the items, which then costs about as much as catching up.
const MIN_EDIT_COUNT: usize = 64;
const ITEMS_PER_EDIT: usize = 4;
/// A clone of a log copies about this many edits, and shares the rest.
const SEGMENT_LEN: usize = 64;

/// It has no items, so a log keeps none alive. The indices are those at the time of the edit.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Edit {
    Insert(Range<usize>),
    Remove(Range<usize>),
    Update(usize),
    /// The item is at `to` afterwards.
    Move {
        from: usize,
        to: usize,
    },
}

pub(super) type Edits<'a> = Cow<'a, [Edit]>;

/// Identifies the state of a list after `edit_count` edits.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Cursor {
    edit_count: u64,
    /// That of the log which has recorded the last edit.
    branch: u64,
}

/// Each clone is a branch of its own. So a cursor from a transaction that was rolled back matches no later state.
pub(super) struct EditLog {
    branch: u64,
    end: Cursor,
    /// Full segments, oldest first, which clones share.
    older: Tree<Arc<Segment>>,
    older_edit_count: usize,
    /// A consumer that keeps up needs only this.
    recent: Segment,
}

#[derive(Clone, Default)]
struct Segment {
    edits: Vec<Edit>,
    /// For each edit, the branch of the cursor before it.
    branches: Vec<u64>,
}

fn create_branch() -> u64 {
    static BRANCH_COUNT: AtomicU64 = AtomicU64::new(0);
    BRANCH_COUNT.fetch_add(1, Relaxed)
}

impl EditLog {
    pub(super) fn new() -> Self {
        let branch = create_branch();
        let end = Cursor { edit_count: 0, branch };
        Self { branch, end, older: Tree::default(), older_edit_count: 0, recent: Segment::default() }
    }

    #[inline]
    pub(super) fn get_cursor(&self) -> Cursor {
        self.end
    }

    #[inline]
    pub(super) fn push(&mut self, edit: Edit) {
        self.recent.edits.push(edit);
        self.recent.branches.push(self.end.branch);
        self.end = Cursor { edit_count: self.end.edit_count + 1, branch: self.branch };
    }

    /// Discards old edits. It is called before an operation, so that all edits of the latest one are kept.
    #[inline]
    pub(super) fn trim(&mut self, item_count: usize) {
        if self.recent.edits.len() >= SEGMENT_LEN {
            self.start_segment(MIN_EDIT_COUNT + item_count / ITEMS_PER_EDIT);
        }
    }

    #[cold]
    fn start_segment(&mut self, kept_count: usize) {
        // An operation may log a few edits.
        let empty =
            Segment { edits: Vec::with_capacity(SEGMENT_LEN + 4), branches: Vec::with_capacity(SEGMENT_LEN + 4) };
        self.older_edit_count += self.recent.edits.len();
        self.older.insert(self.older.len(), Arc::new(mem::replace(&mut self.recent, empty)));
        while self.older_edit_count - self.older[0].edits.len() >= kept_count {
            self.older_edit_count -= self.older.remove(0).edits.len();
        }
    }

    /// `None` if the log no longer has them, or never had.
    #[inline]
    pub(super) fn get_edits_since(&self, cursor: Cursor) -> Option<Edits<'_>> {
        let count = usize::try_from(self.end.edit_count.checked_sub(cursor.edit_count)?).ok()?;
        let Some(start) = self.recent.edits.len().checked_sub(count) else {
            return self.get_older_edits(count - self.recent.edits.len(), cursor.branch).map(Cow::Owned);
        };
        let branch = self.recent.branches.get(start).unwrap_or(&self.end.branch);
        (*branch == cursor.branch).then(|| Cow::Borrowed(&self.recent.edits[start..]))
    }

    /// The last `older_count` of the older edits, and the recent ones.
    #[cold]
    fn get_older_edits(&self, mut older_count: usize, branch: u64) -> Option<Vec<Edit>> {
        let mut parts = vec![&self.recent.edits[..]];
        for segment in (0..self.older.len()).rev().map(|index| &self.older[index]) {
            if let Some(start) = segment.edits.len().checked_sub(older_count) {
                parts.push(&segment.edits[start..]);
                parts.reverse();
                return (segment.branches[start] == branch).then(|| parts.concat());
            }
            parts.push(&segment.edits);
            older_count -= segment.edits.len();
        }
        None
    }
}

impl Clone for EditLog {
    fn clone(&self) -> Self {
        Self { branch: create_branch(), older: self.older.clone(), recent: self.recent.clone(), ..*self }
    }
}
