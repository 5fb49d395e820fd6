//! `slice_items`.

use super::{InputPosition, derive_list};
use crate::StateList;
use crate::adaptors::AnyState;
use crate::state_list::pieces::{apply_edits, clip_pieces, create_edits};
use std::ops::Range;

impl<T: Clone + Send + Sync + 'static> StateList<T> {
    /// A view of the items whose indices are in the state `range`, such as those that a window shows.
    ///
    /// The part of `range` that is past the end is ignored. When the range or the list changes, the items that stay in
    /// the view are no change, so scrolling by one row removes one item and inserts one.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let (rows, viewport) = (MutableStateList::from_iter(0..5), MutableStateFlow::new(0..3));
    /// let visible = rows.slice_items(&viewport);
    /// assert_eq!(visible.to_vec(), [0, 1, 2]);
    /// viewport.set(3..6);
    /// assert_eq!(visible.to_vec(), [3, 4]);
    /// ```
    #[track_caller]
    #[doc(alias = "window", alias = "viewport", alias = "limit")]
    pub fn slice_items(&self, range: &impl AnyState<Value = Range<usize>>) -> StateList<T> {
        derive_list((&self.state, range), |(input, range), state: &mut SliceState, output, _| {
            let old_len = state.position.0.map_or(0, |position| position.len);
            let pieces = apply_edits(&state.position.advance(input)?, old_len);
            let end = range.end.min(input.items().len());
            let (old_window, window) = (state.window.clone(), range.start.min(end)..end);
            for edit in create_edits(&clip_pieces(&pieces, old_window.clone(), window.clone()), old_window.len()) {
                output.apply_edit(edit, input.items(), window.start, T::clone);
            }
            state.window = window;
            Some(())
        })
    }
}

#[derive(Clone, Default)]
struct SliceState {
    position: InputPosition,
    /// The indices that the view's items had in the input.
    window: Range<usize>,
}
