//! Describes a list as pieces of an earlier one, and finds the edits between the two.
//!
//! Edits are *normalized* if no later one shifts or touches an item that an earlier one has inserted or updated. A
//! consumer can then apply them in order, and read each such item at the same index of the final list.

use super::edit_log::{Edit, Edits};
use super::tree::{Tree, Weight};
use std::ops::Range;

/// Consecutive items of the new list.
#[derive(Clone, Copy, Default)]
pub(super) struct Piece {
    pub(super) len: usize,
    /// Where they were in the old list. `None` if they are new.
    pub(super) origin: Option<usize>,
    /// Only a piece of one item is updated or moved. The pieces that are not moved are in their old order.
    pub(super) is_updated: bool,
    pub(super) is_moved: bool,
}

impl Piece {
    fn slice(self, range: Range<usize>) -> Self {
        Self { len: range.len(), origin: self.origin.map(|origin| origin + range.start), ..self }
    }
}

/// Weighs a piece, or a number, by its count of items.
struct ItemCount;

impl Weight<Piece> for ItemCount {
    fn sum_weights(pieces: &[Piece]) -> usize {
        pieces.iter().map(|piece| piece.len).sum()
    }
}

impl Weight<usize> for ItemCount {
    fn sum_weights(counts: &[usize]) -> usize {
        counts.iter().sum()
    }
}

#[inline(always)]
pub(super) fn normalize_edits(edits: Edits<'_>, old_len: usize) -> Edits<'_> {
    if is_normalized(&edits) { edits } else { create_edits(&apply_edits(&edits, old_len), old_len).into() }
}

#[inline(always)]
fn is_normalized(edits: &[Edit]) -> bool {
    let mut final_count = 0;
    edits.iter().all(|edit| {
        let (first_index, next_final_count) = match *edit {
            Edit::Insert(ref range) => (range.start, range.end),
            Edit::Update(index) => (index, index + 1),
            Edit::Remove(ref range) => (range.start, final_count),
            Edit::Move { from, to } => (from.min(to), final_count),
        };
        first_index >= std::mem::replace(&mut final_count, next_final_count)
    })
}

/// The pieces of a list of `old_len` items after `edits`.
pub(super) fn apply_edits(edits: &[Edit], old_len: usize) -> Vec<Piece> {
    let whole = (old_len > 0).then_some(Piece { len: old_len, origin: Some(0), ..Piece::default() });
    let pieces = &mut Tree::<_, ItemCount>::from(Vec::from_iter(whole));
    let isolate = |pieces: &mut _, range: Range<usize>| split_at(pieces, range.start)..split_at(pieces, range.end);
    for edit in edits {
        match edit.clone() {
            Edit::Insert(range) => {
                let index = split_at(pieces, range.start);
                pieces.insert(index, Piece { len: range.len(), ..Piece::default() });
            }
            Edit::Remove(range) => {
                let indices = isolate(pieces, range);
                pieces.remove_range(indices);
            }
            Edit::Update(position) => {
                let index = isolate(pieces, position..position + 1).start;
                pieces.edit_item(index, |piece| piece.is_updated = true);
            }
            Edit::Move { from, to } => {
                let index = isolate(pieces, from..from + 1).start;
                let piece = Piece { is_moved: true, ..pieces.remove(index) };
                let index = split_at(pieces, to);
                pieces.insert(index, piece);
            }
        }
    }
    pieces.iter().copied().collect()
}

/// Makes a piece begin at the item `position`, and returns the index of that piece.
fn split_at(pieces: &mut Tree<Piece, ItemCount>, position: usize) -> usize {
    let (index, offset) = pieces.find_weight(position);
    if offset == 0 {
        return index;
    }
    let piece = pieces[index];
    pieces.set(index, piece.slice(0..offset));
    pieces.insert(index + 1, piece.slice(offset..piece.len));
    index + 1
}

/// The pieces of the range `new_window` of the new list, in terms of the range `old_window` of the old one.
pub(super) fn clip_pieces(pieces: &[Piece], old_window: Range<usize>, new_window: Range<usize>) -> Vec<Piece> {
    // The part of `window` within the `len` items from `start`, relative to `start`.
    let intersect = |window: &Range<usize>, start: usize, len: usize| {
        window.start.saturating_sub(start).min(len)..window.end.saturating_sub(start).min(len)
    };
    let (mut clipped, mut position) = (Vec::new(), 0);
    for piece in pieces {
        let visible = piece.slice(intersect(&new_window, position, piece.len));
        position += piece.len;
        let kept = visible.origin.map_or(0..0, |origin| intersect(&old_window, origin, visible.len));
        let origin = visible.origin.map(|origin| (origin + kept.start).saturating_sub(old_window.start));
        let create_new = |len| Piece { len, ..Piece::default() };
        let parts =
            [create_new(kept.start), Piece { len: kept.len(), origin, ..visible }, create_new(visible.len - kept.end)];
        clipped.extend(parts.into_iter().filter(|part| part.len > 0));
    }
    clipped
}

/// Normalized edits from a list of `old_len` items to `pieces`: removals, moves, and then insertions and updates.
pub(super) fn create_edits(pieces: &[Piece], old_len: usize) -> Vec<Edit> {
    let kept = pieces.iter().enumerate().filter_map(|(index, piece)| Some((piece.origin?, index)));
    let mut old_order = Vec::from_iter(kept);
    old_order.sort_unstable();

    let (mut edits, mut position, mut old_position) = (Vec::new(), 0, 0);
    for (origin, len) in old_order.iter().map(|&(origin, index)| (origin, pieces[index].len)).chain([(old_len, 0)]) {
        if origin > old_position {
            edits.push(Edit::Remove(position..position + origin - old_position));
        }
        (position, old_position) = (position + len, origin + len);
    }

    if pieces.iter().any(|piece| piece.is_moved) {
        push_moves(pieces, old_order.into_iter().map(|(_, index)| index), &mut edits);
    }

    position = 0;
    for piece in pieces {
        match (piece.origin, edits.last_mut()) {
            (None, Some(Edit::Insert(previous))) if previous.end == position => previous.end += piece.len,
            (None, _) => edits.push(Edit::Insert(position..position + piece.len)),
            (Some(_), _) => edits.extend(piece.is_updated.then_some(Edit::Update(position))),
        }
        position += piece.len;
    }
    edits
}

/// Brings the kept pieces from `old_order` into their new order. Each has a slot at its old place, and a moved one also
/// has an empty slot at its new place. The index of a slot is the number of items in the slots before it.
fn push_moves(pieces: &[Piece], mut old_order: impl Iterator<Item = usize>, edits: &mut Vec<Edit>) {
    let (mut counts, mut old_slots, mut new_slots) = (Vec::new(), vec![0; pieces.len()], Vec::new());
    let kept = (0..pieces.len()).filter(|&index| pieces[index].origin.is_some());
    // No piece has the last index, so the rest of `old_order` gets its slots.
    for index in kept.chain([pieces.len()]) {
        if pieces.get(index).is_some_and(|piece| piece.is_moved) {
            new_slots.push((index, counts.len()));
            counts.push(0);
            continue;
        }
        for old_index in old_order.by_ref() {
            old_slots[old_index] = counts.len();
            counts.push(pieces[old_index].len);
            if old_index == index {
                break;
            }
        }
    }
    let mut counts = Tree::<usize, ItemCount>::from(counts);
    for (index, new_slot) in new_slots {
        counts.set(old_slots[index], 0);
        let (from, to) = (counts.get_weight_before(old_slots[index]), counts.get_weight_before(new_slot));
        counts.set(new_slot, 1);
        edits.extend((from != to).then_some(Edit::Move { from, to }));
    }
}
