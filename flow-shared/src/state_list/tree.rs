//! A persistent B-tree that is indexed by position. An edit copies only those nodes on its path that a clone shares.
//!
//! A node is removed when it is empty, and never merged. The height is then logarithmic in the number of insertions.

use std::hint::cold_path;
use std::marker::PhantomData;
use std::mem::{self, needs_drop};
use std::ops::{Index, Range};
// Its `make_mut` is a plain load, where that of the standard `Arc` is an atomic read-modify-write.
use triomphe::Arc;

const MAX_CHILD_COUNT: usize = 16;

/// A number for each item, of which the tree keeps the prefix sums.
pub(super) trait Weight<T> {
    /// Whether each subtree keeps a copy of its first item, for a binary search.
    const IS_SORTED: bool = false;

    fn sum_weights(items: &[T]) -> usize;
}

pub(super) struct Unweighted;

impl<T> Weight<T> for Unweighted {
    fn sum_weights(_: &[T]) -> usize {
        0
    }
}

/// For a tree that has [`partition_point`](Tree::partition_point).
pub(super) struct Sorted;

impl<T> Weight<T> for Sorted {
    const IS_SORTED: bool = true;

    fn sum_weights(_: &[T]) -> usize {
        0
    }
}

pub(super) struct Tree<T, W = Unweighted> {
    root: Subtree<T>,
    weight: PhantomData<fn() -> W>,
}

struct Subtree<T> {
    len: usize,
    weight: usize,
    first: Option<Arc<T>>,
    node: Arc<Node<T>>,
}

/// Only the root may be empty, and it is then a leaf.
#[derive(Clone)]
enum Node<T> {
    Leaf(Vec<T>),
    Branch(Vec<Subtree<T>>),
}

impl<T, W> Tree<T, W> {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.root.len
    }

    /// The leaf that has the item at `index`, the offset of that item, and the weight of the leaves before.
    #[inline]
    fn find_leaf(&self, mut index: usize) -> (&[T], usize, usize) {
        let (mut subtree, mut weight) = (&self.root, 0);
        loop {
            match &*subtree.node {
                Node::Leaf(items) => return (items, index, weight),
                Node::Branch(children) => {
                    let position = find_child(children, &mut index);
                    weight += children[..position].iter().map(|child| child.weight).sum::<usize>();
                    subtree = &children[position];
                }
            }
        }
    }

    /// The items from `index` to the end of their leaf. It is empty if `index` is out of range.
    #[inline]
    pub(super) fn get_chunk(&self, index: usize) -> &[T] {
        let (items, offset, _) = self.find_leaf(index);
        items.get(offset..).unwrap_or_default()
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> Option<&T> {
        self.get_chunk(index).first()
    }

    /// The items in `range`, a leaf at a time.
    pub(super) fn iter_chunks(&self, mut range: Range<usize>) -> impl Iterator<Item = &[T]> {
        std::iter::from_fn(move || {
            let chunk = (!range.is_empty()).then(|| self.get_chunk(range.start))?;
            let chunk = &chunk[..chunk.len().min(range.len())];
            range.start += chunk.len();
            Some(chunk).filter(|chunk| !chunk.is_empty())
        })
    }

    pub(super) fn iter_range(&self, range: Range<usize>) -> impl Iterator<Item = &T> {
        self.iter_chunks(range).flatten()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.iter_range(0..self.len())
    }

    pub(super) fn map_range<U>(&self, range: Range<usize>, mut transform: impl FnMut(&T) -> U) -> Vec<U> {
        let mut results = Vec::with_capacity(range.len());
        self.iter_chunks(range).for_each(|chunk| results.extend(chunk.iter().map(&mut transform)));
        results
    }
}

impl<T> Tree<T, Sorted> {
    /// The number of items for which `is_before` is true, and the last of them.
    #[inline]
    pub(super) fn partition_point(&self, mut is_before: impl FnMut(&T) -> bool) -> (usize, Option<&T>) {
        let (mut subtree, mut index) = (&self.root, 0);
        loop {
            match &*subtree.node {
                Node::Leaf(items) => {
                    let offset = items.partition_point(is_before);
                    return (index + offset, items[..offset].last());
                }
                Node::Branch(children) => {
                    let position =
                        children[1..].partition_point(|child| child.first.as_deref().is_some_and(&mut is_before));
                    index += children[..position].iter().map(|child| child.len).sum::<usize>();
                    subtree = &children[position];
                }
            }
        }
    }
}

impl<T: Clone, W: Weight<T>> Tree<T, W> {
    /// The weight of the items before `index`, and the item at `index`.
    #[inline]
    pub(super) fn get_with_weight_before(&self, index: usize) -> (usize, Option<&T>) {
        let (items, offset, weight) = self.find_leaf(index);
        (weight + W::sum_weights(&items[..offset]), items.get(offset))
    }

    pub(super) fn get_weight_before(&self, index: usize) -> usize {
        self.get_with_weight_before(index).0
    }

    /// The index of the item within whose weight `weight` falls, and how far into it. Past the end it is the length.
    pub(super) fn find_weight(&self, mut weight: usize) -> (usize, usize) {
        let (mut subtree, mut index) = (&self.root, 0);
        let mut skip = |item_weight: usize| weight.checked_sub(item_weight).map(|rest| weight = rest).is_some();
        loop {
            match &*subtree.node {
                Node::Leaf(items) => {
                    return (index + items.chunks(1).take_while(|item| skip(W::sum_weights(item))).count(), weight);
                }
                Node::Branch(children) => {
                    let skipped = children[..children.len() - 1].iter().take_while(|child| skip(child.weight));
                    let position = skipped.inspect(|child| index += child.len).count();
                    subtree = &children[position];
                }
            }
        }
    }

    /// Calls `edit` with the leaf that has `index` and the offset of that, and then restores the invariants.
    #[inline]
    fn edit_leaf<R>(&mut self, index: usize, edit: impl FnOnce(&mut Vec<T>, usize) -> R) -> R {
        let result = self.root.edit_leaf::<W, R>(index, edit);
        if self.root.is_too_large() || matches!(&*self.root.node, Node::Branch(children) if children.len() < 2) {
            self.repair_root();
        }
        result
    }

    #[cold]
    fn repair_root(&mut self) {
        while self.root.is_too_large() {
            self.root = Subtree::new::<W>(Node::Branch(self.root.split::<W>()));
        }
        while let Node::Branch(children) = &*self.root.node
            && children.len() < 2
        {
            self.root = children.first().cloned().unwrap_or_else(|| Self::default().root);
        }
    }

    #[inline]
    pub(super) fn edit_item<R>(&mut self, index: usize, edit: impl FnOnce(&mut T) -> R) -> R {
        self.edit_leaf(index, |items, offset| edit(&mut items[offset]))
    }

    #[inline]
    pub(super) fn set(&mut self, index: usize, item: T) -> T {
        self.edit_item(index, |old| mem::replace(old, item))
    }

    #[inline]
    pub(super) fn insert(&mut self, index: usize, item: T) {
        self.edit_leaf(index, |items, offset| items.insert(offset, item));
    }

    pub(super) fn insert_all(&mut self, index: usize, new_items: Vec<T>) {
        self.edit_leaf(index, |items, offset| {
            if items.is_empty() { *items = new_items } else { drop(items.splice(offset..offset, new_items)) }
        });
    }

    #[inline]
    pub(super) fn remove(&mut self, index: usize) -> T {
        self.edit_leaf(index, Vec::remove)
    }

    /// Copies the shared nodes of `range` beforehand, so that an item's `Clone` cannot panic between two edits.
    fn unshare(&mut self, mut range: Range<usize>) {
        while !range.is_empty() {
            range.start += self.edit_leaf(range.start, |items, offset| items.len() - offset);
        }
    }

    /// `range` must be in bounds.
    pub(super) fn remove_range(&mut self, range: Range<usize>) -> Vec<T> {
        self.unshare(range.clone());
        let mut removed = Vec::with_capacity(range.len());
        while let remaining_count @ 1.. = range.len() - removed.len() {
            self.edit_leaf(range.start, |items, offset| {
                removed.extend(items.drain(offset..items.len().min(offset + remaining_count)));
            });
        }
        removed
    }

    #[inline]
    pub(super) fn move_item(&mut self, from: usize, to: usize) {
        // The insertion may have to copy a leaf, and the item must not be lost if that panics.
        let (item, is_forward) = (self.edit_item(from, |item| item.clone()), from < to);
        self.insert(to + usize::from(is_forward), item);
        self.remove(from + usize::from(!is_forward));
    }
}

impl<T> Subtree<T> {
    /// A shared leaf is copied item by item, so items that own memory get smaller leaves.
    const MAX_LEAF_LEN: usize = match size_of::<T>() {
        _ if needs_drop::<T>() => 32,
        ..=4 => 256,
        size @ ..32 => 1024 / size,
        _ => 32,
    };

    #[inline]
    fn is_too_large(&self) -> bool {
        match &*self.node {
            Node::Leaf(items) => items.len() > Self::MAX_LEAF_LEN,
            Node::Branch(children) => children.len() > MAX_CHILD_COUNT,
        }
    }
}

impl<T: Clone> Subtree<T> {
    fn new<W: Weight<T>>(node: Node<T>) -> Self {
        let (len, weight) = match &node {
            Node::Leaf(items) => (items.len(), W::sum_weights(items)),
            Node::Branch(children) => {
                children.iter().fold((0, 0), |(len, weight), child| (len + child.len, weight + child.weight))
            }
        };
        Self { len, weight, first: Self::copy_first::<W>(&node), node: Arc::new(node) }
    }

    fn copy_first<W: Weight<T>>(node: &Node<T>) -> Option<Arc<T>> {
        match node {
            _ if !W::IS_SORTED => None,
            Node::Leaf(items) => items.first().cloned().map(Arc::new),
            Node::Branch(children) => children.first()?.first.clone(),
        }
    }

    #[inline(always)]
    fn make_mut(node: &mut Arc<Node<T>>) -> &mut Node<T> {
        if !node.is_unique() {
            cold_path();
            Arc::make_mut(node);
        }
        Arc::get_mut(node).expect("no clone shares the node")
    }

    /// It may leave this node empty or too large, for its parent to repair.
    #[inline(always)]
    fn edit_leaf<W: Weight<T>, R>(&mut self, index: usize, edit: impl FnOnce(&mut Vec<T>, usize) -> R) -> R {
        let result = match Self::make_mut(&mut self.node) {
            Node::Leaf(items) => {
                let result = edit(items, index);
                (self.len, self.weight) = (items.len(), W::sum_weights(items));
                if items.len() < items.capacity() / 8 {
                    items.shrink_to(2 * items.len());
                }
                result
            }
            Node::Branch(children) => {
                Self::edit_child::<W, R>(children, (&mut self.len, &mut self.weight), index, edit)
            }
        };
        if W::IS_SORTED && index == 0 {
            self.first = Self::copy_first::<W>(&self.node);
        }
        result
    }

    fn edit_child<W: Weight<T>, R>(
        children: &mut Vec<Self>,
        (len, weight): (&mut usize, &mut usize),
        mut index: usize,
        edit: impl FnOnce(&mut Vec<T>, usize) -> R,
    ) -> R {
        let position = find_child(children, &mut index);
        let child = &mut children[position];
        let (other_len, other_weight) = (*len - child.len, *weight - child.weight);
        let result = child.edit_leaf::<W, R>(index, edit);
        (*len, *weight) = (other_len + child.len, other_weight + child.weight);
        if child.len == 0 || child.is_too_large() {
            Self::split_child::<W>(children, position);
        }
        result
    }

    #[cold]
    fn split_child<W: Weight<T>>(children: &mut Vec<Self>, position: usize) {
        let parts = children[position].split::<W>();
        children.splice(position..=position, parts);
    }

    /// Moves its contents into any number of nodes.
    #[cold]
    fn split<W: Weight<T>>(&mut self) -> Vec<Self> {
        match Arc::make_mut(&mut self.node) {
            Node::Leaf(items) => split_evenly(items, Self::MAX_LEAF_LEN).map(Node::Leaf).map(Self::new::<W>).collect(),
            Node::Branch(children) => {
                split_evenly(children, MAX_CHILD_COUNT).map(Node::Branch).map(Self::new::<W>).collect()
            }
        }
    }
}

/// The child that has `index`, or else the last one. `index` becomes relative to that child.
#[inline]
fn find_child<T>(children: &[Subtree<T>], index: &mut usize) -> usize {
    let mut rest = *index;
    let others = &children[..children.len() - 1];
    let position = others.iter().position(|child| rest.checked_sub(child.len).map(|next| rest = next).is_none());
    *index = rest;
    position.unwrap_or(others.len())
}

/// Parts that are at most three quarters full, so that the next insertion does not split them again.
fn split_evenly<T>(items: &mut Vec<T>, max_len: usize) -> impl Iterator<Item = Vec<T>> {
    let part_count = items.len().div_ceil(max_len * 3 / 4);
    let mut items = mem::take(items).into_iter();
    (1..=part_count).rev().map(move |remaining_part_count| {
        let (mut part, len) = (Vec::with_capacity(max_len + 1), items.len() / remaining_part_count);
        part.extend(items.by_ref().take(len));
        part
    })
}

impl<T> Clone for Subtree<T> {
    fn clone(&self) -> Self {
        Self { first: self.first.clone(), node: self.node.clone(), ..*self }
    }
}

impl<T, W> Clone for Tree<T, W> {
    fn clone(&self) -> Self {
        Self { root: self.root.clone(), weight: PhantomData }
    }
}

impl<T, W> Default for Tree<T, W> {
    fn default() -> Self {
        Self {
            root: Subtree { len: 0, weight: 0, first: None, node: Arc::new(Node::Leaf(Vec::new())) },
            weight: PhantomData,
        }
    }
}

impl<T: Clone, W: Weight<T>> From<Vec<T>> for Tree<T, W> {
    fn from(items: Vec<T>) -> Self {
        let mut tree = Self::default();
        tree.insert_all(0, items);
        tree
    }
}

impl<T, W> Index<usize> for Tree<T, W> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        &self.get_chunk(index)[0]
    }
}
