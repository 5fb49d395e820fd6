//! The edits between two lists whose items have keys.

use super::edit_log::Edit;
use super::pieces::{Piece, create_edits};
use super::tree::Tree;
use std::collections::HashMap;
use std::hash::Hash;

/// Normalized edits with the fewest moves. Items that have the same key are paired in their order.
pub(super) fn diff_by_key<T: PartialEq, K: Eq + Hash>(
    old: &Tree<T>,
    new: &[T],
    mut get_key: impl FnMut(&T) -> K,
) -> Vec<Edit> {
    let old = Vec::from_iter(old.iter());
    // For each key, a linked list of the old indices that have no pair yet.
    let (mut first_indices, mut next_indices) = (HashMap::with_capacity(old.len()), vec![None; old.len()]);
    for (index, item) in old.iter().enumerate().rev() {
        next_indices[index] = first_indices.insert(get_key(item), Some(index)).flatten();
    }
    let mut pieces = Vec::from_iter(new.iter().map(|item| {
        let origin = first_indices.get_mut(&get_key(item)).and_then(|first| {
            let origin = (*first)?;
            *first = next_indices[origin];
            Some(origin)
        });
        Piece { len: 1, origin, is_updated: origin.is_some_and(|origin| old[origin] != item), is_moved: true }
    }));
    unmark_longest_increasing(&mut pieces);
    create_edits(&pieces, old.len())
}

/// Clears `is_moved` for new pieces, and for a longest subsequence whose origins increase.
fn unmark_longest_increasing(pieces: &mut [Piece]) {
    // For each length, the origin and the index of the last piece of the best subsequence so far.
    let mut tails = Vec::<(usize, usize)>::new();
    let mut predecessors = vec![None; pieces.len()];
    for (index, piece) in pieces.iter_mut().enumerate() {
        let Some(origin) = piece.origin else {
            piece.is_moved = false;
            continue;
        };
        let length = tails.partition_point(|&(tail, _)| tail < origin);
        predecessors[index] = length.checked_sub(1).map(|previous| tails[previous].1);
        match tails.get_mut(length) {
            Some(tail) => *tail = (origin, index),
            None => tails.push((origin, index)),
        }
    }
    let last = tails.last().map(|&(_, index)| index);
    std::iter::successors(last, |&index| predecessors[index]).for_each(|index| pieces[index].is_moved = false);
}
