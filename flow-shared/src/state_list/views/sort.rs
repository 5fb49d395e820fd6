//! `sort_items_by_key` and `sort_items_by`.

use crate::state_list::edit_log::Edit;
use crate::state_list::tree::{Sorted, Tree};
use crate::state_list::value::ListValue;
use crate::{Snapshot, StateList};
use std::cmp::Ordering;
use std::ops::Range;

/// The distance between new labels where there is room. It allows 32 insertions at one index before relabelling.
const MAX_LABEL_STEP: u64 = 1 << 32;

impl<T: Clone + Send + Sync + 'static> StateList<T> {
    /// A view of the items in the order of their keys. Those with equal keys keep their order.
    ///
    /// `get_key` runs for each item that is inserted or updated, and the view keeps the keys. If a state that it has
    /// read changes, it runs for all items. An update that changes the order is a move. A panic reaches the reader, and
    /// the next read tries again.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let words = MutableStateList::from_iter(["plum", "apple", "fig"]);
    /// let by_length = words.sort_items_by_key(|word| word.len());
    /// words.insert(0, "pear");
    /// assert_eq!(by_length.to_vec(), ["fig", "pear", "plum", "apple"]);
    /// ```
    #[track_caller]
    pub fn sort_items_by_key<K>(&self, get_key: impl Fn(&T) -> K + Send + Sync + 'static) -> StateList<T>
    where
        K: Clone + Ord + Send + Sync + 'static,
    {
        self.sort_with(get_key, K::cmp)
    }

    /// [`sort_items_by_key`](Self::sort_items_by_key) with a comparator, which an edit calls O(log n) times.
    ///
    /// If `compare` is no total order, the order is unspecified and a read may panic, as with a slice.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let (prices, is_ascending) = (MutableStateList::from_iter([2.5, 9.0, 0.5]), MutableStateFlow::new(true));
    /// let order = is_ascending.clone();
    /// let sorted = prices.sort_items_by(move |a: &f64, b| if order.value() { a.total_cmp(b) } else { b.total_cmp(a) });
    /// assert_eq!(sorted.to_vec(), [0.5, 2.5, 9.0]);
    /// is_ascending.set(false);
    /// assert_eq!(sorted.to_vec(), [9.0, 2.5, 0.5]);
    /// ```
    #[track_caller]
    pub fn sort_items_by(&self, compare: impl Fn(&T, &T) -> Ordering + Send + Sync + 'static) -> StateList<T> {
        self.sort_with(|item| Snapshot::new(item.clone()), move |a, b| compare(a, b))
    }

    #[track_caller]
    fn sort_with<K: Clone + Send + Sync + 'static>(
        &self,
        get_key: impl Fn(&T) -> K + Send + Sync + 'static,
        compare: impl Fn(&K, &K) -> Ordering + Send + Sync + 'static,
    ) -> StateList<T> {
        self.derive_from_edits(move |edit, input, (entries, sorted), output| {
            SortIndex { entries, sorted, compare: &compare }.apply_edit(edit, input, output, &get_key);
        })
    }
}

#[derive(Clone)]
struct Entry<K> {
    key: K,
    /// Labels increase along the input. Unlike indices they seldom change, so they can order equal keys.
    label: u64,
}

struct SortIndex<'a, K, C> {
    /// In the order of the input.
    entries: &'a mut Tree<Entry<K>>,
    /// The same, in the order of the view.
    sorted: &'a mut Tree<Entry<K>, Sorted>,
    compare: C,
}

impl<K: Clone, C: Fn(&K, &K) -> Ordering> SortIndex<'_, K, C> {
    fn apply_edit<T: Clone>(
        &mut self,
        edit: Edit,
        input: &Tree<T>,
        output: &mut ListValue<T>,
        get_key: impl Fn(&T) -> K,
    ) {
        match edit {
            Edit::Insert(range) if self.entries.len() == 0 => self.sort_all(range, input, output, get_key),
            Edit::Insert(range) => {
                let labels = self.create_labels(range.start, range.len());
                for (index, label) in range.zip(labels) {
                    let item = &input[index];
                    let entry = Entry { key: get_key(item), label };
                    self.entries.insert(index, entry.clone());
                    output.insert(self.insert_sorted(entry), item.clone());
                }
            }
            Edit::Remove(range) if range.len() == self.entries.len() => {
                (*self.entries, *self.sorted) = Default::default();
                output.remove_range(range);
            }
            Edit::Remove(range) => {
                for index in range.rev() {
                    let entry = self.entries.remove(index);
                    output.remove(self.remove_sorted(&entry));
                }
            }
            Edit::Update(index) => {
                let item = &input[index];
                let key = get_key(item);
                let old = self
                    .entries
                    .edit_item(index, |entry| std::mem::replace(entry, Entry { key: key.clone(), ..*entry }));
                let (from, to) = (self.remove_sorted(&old), self.insert_sorted(Entry { key, ..old }));
                output.move_and_set(from, to, item.clone());
            }
            Edit::Move { from, to } => {
                let old = self.entries.remove(from);
                let old_position = self.remove_sorted(&old);
                let entry = Entry { label: self.create_labels(to, 1).next().expect("it returns one label"), ..old };
                self.entries.insert(to, entry.clone());
                output.move_item(old_position, self.insert_sorted(entry));
            }
        }
    }

    fn sort_all<T: Clone>(
        &mut self,
        range: Range<usize>,
        input: &Tree<T>,
        output: &mut ListValue<T>,
        get_key: impl Fn(&T) -> K,
    ) {
        let (mut items, labels) = (Vec::with_capacity(range.len()), self.create_labels(0, range.len()));
        input.iter_chunks(range).for_each(|chunk| items.extend(chunk));
        let mut entries =
            Vec::from_iter(items.iter().zip(labels.clone()).map(|(item, label)| Entry { key: get_key(item), label }));
        *self.entries = entries.clone().into();
        entries.sort_by(|a, b| (self.compare)(&a.key, &b.key));
        output.insert_all(0, entries.iter().map(|entry| items[labels.get_index(entry.label)].clone()).collect());
        *self.sorted = entries.into();
    }

    /// The number of entries in `sorted` up to and including `entry`, and the last of them.
    fn search(&self, entry: &Entry<K>) -> (usize, Option<&Entry<K>>) {
        self.sorted.partition_point(|other| {
            let order = (self.compare)(&other.key, &entry.key);
            // A branch here would be mispredicted in half of the steps.
            order.is_lt() | order.is_eq() & (other.label <= entry.label)
        })
    }

    /// The index of `entry` in `sorted`.
    fn find_position(&self, entry: &Entry<K>) -> usize {
        match self.search(entry) {
            (count, Some(last)) if last.label == entry.label => count - 1,
            // The comparator is no total order.
            _ => self.sorted.iter().position(|other| other.label == entry.label).expect("both trees have each label"),
        }
    }

    fn insert_sorted(&mut self, entry: Entry<K>) -> usize {
        let (position, _) = self.search(&entry);
        self.sorted.insert(position, entry);
        position
    }

    fn remove_sorted(&mut self, entry: &Entry<K>) -> usize {
        let position = self.find_position(entry);
        self.sorted.remove(position);
        position
    }

    /// The unused labels around the entries in `range`. The bounds themselves are not available.
    fn get_label_bounds(&self, range: Range<usize>) -> (u64, u64) {
        let lower = range.start.checked_sub(1).map_or(0, |index| self.entries[index].label);
        (lower, self.entries.get(range.end).map_or(u64::MAX, |entry| entry.label))
    }

    /// Labels for `count` new entries at `index`.
    fn create_labels(&mut self, index: usize, count: usize) -> Labels {
        let (lower, upper) = self.get_label_bounds(index..index);
        let step = ((upper - lower) / (count as u64 + 1)).min(MAX_LABEL_STEP);
        let width = step * (count as u64 + 1);
        let base = match (index == 0, index == self.entries.len()) {
            _ if step == 0 => return self.relabel_around(index, count),
            (true, true) => (u64::MAX - width) / 2,
            (true, false) => upper - width,
            (false, _) => lower,
        };
        Labels { base, step, indices: 0..count }
    }

    /// Spreads out the labels of enough neighbours that this costs O(log n) relabelled entries per insertion, amortized.
    #[cold]
    fn relabel_around(&mut self, index: usize, count: usize) -> Labels {
        let mut radius = 1;
        let (range, base, step) = loop {
            let range = index.saturating_sub(radius)..(index + radius).min(self.entries.len());
            let ((lower, upper), gap_count) = (self.get_label_bounds(range.clone()), (range.len() + count + 1) as u64);
            if (upper - lower) / gap_count >= gap_count || range.len() == self.entries.len() {
                break (range, lower, (upper - lower) / gap_count);
            }
            radius *= 2;
        };
        let positions = self.entries.map_range(range.clone(), |entry| self.find_position(entry));
        let offset = index - range.start;
        let labels = Labels { base, step, indices: 0..offset }.chain(Labels {
            base,
            step,
            indices: offset + count..range.len() + count,
        });
        for ((index, position), label) in range.zip(positions).zip(labels) {
            self.entries.edit_item(index, |entry| entry.label = label);
            self.sorted.edit_item(position, |entry| entry.label = label);
        }
        Labels { base, step, indices: offset..offset + count }
    }
}

/// Evenly spaced labels after `base`.
#[derive(Clone)]
struct Labels {
    base: u64,
    step: u64,
    indices: Range<usize>,
}

impl Labels {
    fn get_index(&self, label: u64) -> usize {
        ((label - self.base) / self.step - 1) as usize
    }
}

impl Iterator for Labels {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        self.indices.next().map(|index| self.base + self.step * (index as u64 + 1))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices.size_hint()
    }
}
