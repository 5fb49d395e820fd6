//! What the state behind a list holds: the items, and the edits that have led to them.

use super::edit_log::{Cursor, Edit, EditLog, Edits};
use super::keyed_diff::diff_by_key;
use super::pieces::normalize_edits;
use super::snapshot::ListSnapshot;
use super::tree::Tree;
use super::views::ViewState;
use std::hash::Hash;
use std::mem;
use std::ops::Range;

#[derive(Clone)]
pub(super) struct ListValue<T> {
    pub(super) snapshot: ListSnapshot<T>,
    /// A `Snapshot` has room for its value, and is moved often. So that must be small.
    pub(super) log: Box<EditLog>,
    /// `None` for a mutable list, and while a view is being updated.
    pub(super) view_state: Option<Box<dyn ViewState>>,
}

/// How far a view or an observer has followed a list.
#[derive(Clone, Copy)]
pub(super) struct Position {
    cursor: Cursor,
    pub(super) len: usize,
}

impl<T> ListValue<T> {
    pub(super) fn new(items: Tree<T>) -> Self {
        Self { snapshot: ListSnapshot(items), log: Box::new(EditLog::new()), view_state: None }
    }

    #[inline]
    pub(super) fn items(&self) -> &Tree<T> {
        &self.snapshot.0
    }

    #[inline]
    pub(super) fn get_position(&self) -> Position {
        Position { cursor: self.log.get_cursor(), len: self.items().len() }
    }

    /// Normalized edits, or `None` if the consumer has to start again from the items.
    #[inline]
    pub(super) fn get_edits_since(&self, position: Position) -> Option<Edits<'_>> {
        Some(normalize_edits(self.log.get_edits_since(position.cursor)?, position.len))
    }

    /// Calls `operation`, and returns whether that has made an edit, and its result.
    #[inline]
    pub(super) fn run_operation<R>(&mut self, operation: impl FnOnce(&mut Self) -> R) -> (bool, R) {
        self.log.trim(self.items().len());
        let cursor = self.log.get_cursor();
        let result = operation(self);
        (self.log.get_cursor() != cursor, result)
    }
}

/// The indices must be in range. A panic of an item's `Clone` leaves the list as it was.
impl<T: Clone> ListValue<T> {
    #[inline]
    pub(super) fn insert(&mut self, index: usize, item: T) {
        self.snapshot.0.insert(index, item);
        self.log.push(Edit::Insert(index..index + 1));
    }

    pub(super) fn insert_all(&mut self, index: usize, items: Vec<T>) {
        if let count @ 1.. = items.len() {
            self.snapshot.0.insert_all(index, items);
            self.log.push(Edit::Insert(index..index + count));
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, index: usize) -> T {
        let item = self.snapshot.0.remove(index);
        self.log.push(Edit::Remove(index..index + 1));
        item
    }

    /// Returns the items, so that the caller can drop them under no lock.
    pub(super) fn remove_range(&mut self, range: Range<usize>) -> Vec<T> {
        let removed = self.snapshot.0.remove_range(range.clone());
        if !range.is_empty() {
            self.log.push(Edit::Remove(range));
        }
        removed
    }

    /// It logs the edit first, since `edit` may change the item and then panic.
    #[inline]
    pub(super) fn edit_item<R>(&mut self, index: usize, edit: impl FnOnce(&mut T) -> R) -> R {
        self.log.push(Edit::Update(index));
        self.snapshot.0.edit_item(index, edit)
    }

    #[inline]
    pub(super) fn set(&mut self, index: usize, item: T) -> T {
        self.edit_item(index, |old| mem::replace(old, item))
    }

    #[inline]
    pub(super) fn move_item(&mut self, from: usize, to: usize) {
        if from != to {
            self.snapshot.0.move_item(from, to);
            self.log.push(Edit::Move { from, to });
        }
    }

    /// A move and an update, for a view, which is discarded on a panic.
    #[inline]
    pub(super) fn move_and_set(&mut self, from: usize, to: usize, item: T) {
        if from == to {
            return drop(self.set(to, item));
        }
        self.snapshot.0.remove(from);
        self.snapshot.0.insert(to, item);
        self.log.push(Edit::Move { from, to });
        self.log.push(Edit::Update(to));
    }

    /// Returns the previous items.
    pub(super) fn replace_by_key<K: Eq + Hash>(&mut self, items: Vec<T>, get_key: impl FnMut(&T) -> K) -> Tree<T>
    where
        T: PartialEq,
    {
        diff_by_key(self.items(), &items, get_key).into_iter().for_each(|edit| self.log.push(edit));
        mem::replace(&mut self.snapshot.0, items.into())
    }

    /// Applies a normalized edit of the items of `input` from `offset` on.
    pub(super) fn apply_edit<I>(&mut self, edit: Edit, input: &Tree<I>, offset: usize, create_item: impl Fn(&I) -> T) {
        match edit {
            Edit::Insert(range) => {
                self.insert_all(range.start, input.map_range(offset + range.start..offset + range.end, create_item));
            }
            Edit::Remove(range) => drop(self.remove_range(range)),
            Edit::Update(index) => drop(self.set(index, create_item(&input[offset + index]))),
            Edit::Move { from, to } => self.move_item(from, to),
        }
    }
}
