//! `filter_items`.

use crate::StateList;
use crate::state_list::edit_log::Edit;
use crate::state_list::tree::{Tree, Weight};
use crate::state_list::value::ListValue;

/// Whether each item of the input is in the view. The weight before an item is its index there.
type Mask = Tree<bool, TrueCount>;

struct TrueCount;

impl Weight<bool> for TrueCount {
    #[inline]
    fn sum_weights(flags: &[bool]) -> usize {
        // A vector instruction adds eight times as many `u8` as `usize`.
        flags.chunks(255).map(|flags| usize::from(flags.iter().map(|&flag| u8::from(flag)).sum::<u8>())).sum()
    }
}

impl<T: Clone + Send + Sync + 'static> StateList<T> {
    /// A view of the items for which `predicate` is true, in their order.
    ///
    /// `predicate` runs for each item that is inserted or updated. If a state that it has read changes, it runs for all
    /// items. A panic reaches the reader, and the next read tries again.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let (names, query) = (MutableStateList::from_iter(["ada", "alan", "grace"]), MutableStateFlow::new("a"));
    /// let prefix = query.clone();
    /// let matches = names.filter_items(move |name| name.starts_with(prefix.value()));
    /// assert_eq!(matches.to_vec(), ["ada", "alan"]);
    /// query.set("g");
    /// assert_eq!(matches.to_vec(), ["grace"]);
    /// ```
    #[track_caller]
    pub fn filter_items(&self, predicate: impl Fn(&T) -> bool + Send + Sync + 'static) -> StateList<T> {
        self.derive_from_edits(move |edit, input, mask, output| apply_edit(edit, input, mask, output, &predicate))
    }
}

fn apply_edit<T: Clone>(
    edit: Edit,
    input: &Tree<T>,
    mask: &mut Mask,
    output: &mut ListValue<T>,
    predicate: impl Fn(&T) -> bool,
) {
    match edit {
        Edit::Insert(range) => {
            let mut items = Vec::with_capacity(range.len());
            let flags =
                input.map_range(range.clone(), |item| predicate(item).then(|| items.push(item.clone())).is_some());
            output.insert_all(mask.get_weight_before(range.start), items);
            mask.insert_all(range.start, flags);
        }
        Edit::Remove(range) => {
            output.remove_range(mask.get_weight_before(range.start)..mask.get_weight_before(range.end));
            mask.remove_range(range);
        }
        Edit::Update(index) => {
            let (item, (position, old_flag)) = (&input[index], mask.get_with_weight_before(index));
            let (was_kept, is_kept) = (old_flag == Some(&true), predicate(item));
            match (was_kept, is_kept) {
                (true, true) => drop(output.set(position, item.clone())),
                (true, false) => drop(output.remove(position)),
                (false, true) => output.insert(position, item.clone()),
                (false, false) => {}
            }
            if was_kept != is_kept {
                mask.set(index, is_kept);
            }
        }
        Edit::Move { from, to } => {
            let old_position = mask.get_weight_before(from);
            mask.move_item(from, to);
            if mask[to] {
                output.move_item(old_position, mask.get_weight_before(to));
            }
        }
    }
}
