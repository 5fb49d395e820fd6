//! `sliding` and `pairwise`: overlapping windows as vectors or pairs.

use crate::internal::sync_transform::ItemTransform;
use flow_core::impl_opaque_debug;

impl_opaque_debug!(Pairs<T>, Sliding<T>);

#[derive(Clone)]
pub struct Pairs<T>(pub(super) Option<T>);

impl<T: Clone> ItemTransform<T> for Pairs<T> {
    type Out = (T, T);

    fn transform_item(&mut self, value: T) -> Option<(T, T)> {
        Some((self.0.replace(value.clone())?, value))
    }
}

#[derive(Clone)]
pub struct Sliding<T> {
    pub(super) window: Vec<T>,
    pub(super) size: usize,
    pub(super) step: usize,
    /// The values between the last window and the next, if they do not overlap.
    pub(super) to_skip: usize,
}

impl<T: Clone> ItemTransform<T> for Sliding<T> {
    type Out = Vec<T>;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<Vec<T>> {
        if self.to_skip > 0 {
            self.to_skip -= 1;
            return None;
        }
        self.window.push(value);
        if self.window.len() < self.size {
            return None;
        }
        let mut next = Vec::with_capacity(self.size);
        next.extend_from_slice(self.window.get(self.step..).unwrap_or_default());
        self.to_skip = self.step.saturating_sub(self.size);
        Some(std::mem::replace(&mut self.window, next))
    }
}
