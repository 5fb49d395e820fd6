//! The items of a list at one moment.

use super::tree::Tree;
use std::iter::FusedIterator;
use std::ops::{Index, Range};
use std::{fmt, slice};

/// The items of a [`StateList`](crate::StateList) as they were at one moment, to be read by reference.
///
/// Taking or cloning one costs O(1). It holds no lock, and later edits do not affect it: an edit copies the few items
/// around its index that a snapshot shares.
///
/// ```
/// use flowline::prelude::*;
///
/// let names = MutableStateList::from_iter(["ada", "grace"]);
/// let before = names.snapshot();
/// names.clear();
/// assert_eq!((before.len(), before[1]), (2, "grace"));
/// assert_eq!(before.iter().map(|name| name.len()).sum::<usize>(), 8);
/// ```
pub struct ListSnapshot<T>(pub(super) Tree<T>);

impl<T> ListSnapshot<T> {
    /// The number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no items.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The item at `index`, in O(log n).
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        self.0.get(index)
    }

    /// The first item.
    pub fn first(&self) -> Option<&T> {
        self.get(0)
    }

    /// The last item.
    pub fn last(&self) -> Option<&T> {
        self.get(self.len().checked_sub(1)?)
    }

    /// The items in order. `skip` and `nth` cost O(log n).
    pub fn iter(&self) -> ListIter<'_, T> {
        ListIter { items: &self.0, indices: 0..self.len(), chunk: [].iter() }
    }

    /// A clone of each item.
    pub fn to_vec(&self) -> Vec<T>
    where
        T: Clone,
    {
        self.0.map_range(0..self.len(), T::clone)
    }
}

impl<T> Index<usize> for ListSnapshot<T> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: usize) -> &T {
        let Some(item) = self.get(index) else { panic_out_of_bounds(index, self.len()) };
        item
    }
}

#[cold]
#[track_caller]
pub(super) fn panic_out_of_bounds(index: usize, len: usize) -> ! {
    panic!("index out of bounds: the len is {len} but the index is {index}")
}

impl<T> Clone for ListSnapshot<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: PartialEq> PartialEq for ListSnapshot<T> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().eq(other)
    }
}

impl<T: Eq> Eq for ListSnapshot<T> {}

impl<T: fmt::Debug> fmt::Debug for ListSnapshot<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}

impl<'a, T> IntoIterator for &'a ListSnapshot<T> {
    type Item = &'a T;
    type IntoIter = ListIter<'a, T>;

    fn into_iter(self) -> ListIter<'a, T> {
        self.iter()
    }
}

/// The iterator that [`ListSnapshot::iter`] returns.
pub struct ListIter<'a, T> {
    items: &'a Tree<T>,
    indices: Range<usize>,
    /// The items from `indices.start` on, as far as it has looked them up.
    chunk: slice::Iter<'a, T>,
}

impl<'a, T> Iterator for ListIter<'a, T> {
    type Item = &'a T;

    #[inline]
    fn next(&mut self) -> Option<&'a T> {
        let index = self.indices.next()?;
        if self.chunk.len() == 0 {
            self.chunk = self.items.get_chunk(index).iter();
        }
        self.chunk.next()
    }

    fn nth(&mut self, count: usize) -> Option<&'a T> {
        self.indices.start += count.min(self.indices.len());
        self.chunk = self.chunk.as_slice().get(count..).unwrap_or_default().iter();
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices.size_hint()
    }
}

impl<T> DoubleEndedIterator for ListIter<'_, T> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.items.get(self.indices.next_back()?)
    }
}

impl<T> ExactSizeIterator for ListIter<'_, T> {}

impl<T> FusedIterator for ListIter<'_, T> {}

impl<T> Clone for ListIter<'_, T> {
    fn clone(&self) -> Self {
        Self { items: self.items, indices: self.indices.clone(), chunk: self.chunk.clone() }
    }
}

impl<T: fmt::Debug> fmt::Debug for ListIter<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.clone()).finish()
    }
}
