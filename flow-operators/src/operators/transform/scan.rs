//! `scan`, `running_reduce` and `map_stateful`.

use crate::internal::sync_transform::{Flush, ItemTransform};
use flow_core::impl_opaque_debug;

impl_opaque_debug!(Stateful<S, F, G>);

#[derive(Clone)]
pub struct Stateful<S, F, G> {
    pub(super) step: F,
    pub(super) unfinished: Option<(S, G)>,
}

impl<T, U, S, F: FnMut(&mut S, T) -> Option<U>, G> ItemTransform<T> for Stateful<S, F, G> {
    type Out = U;

    fn transform_item(&mut self, value: T) -> Option<U> {
        (self.step)(&mut self.unfinished.as_mut()?.0, value)
    }
}

impl<T, U, S, F: FnMut(&mut S, T) -> Option<U>, G: FnOnce(S) -> Option<U>> Flush<T> for Stateful<S, F, G> {
    fn flush(&mut self) -> Option<U> {
        self.unfinished.take().and_then(|(state, finish)| finish(state))
    }
}

impl_opaque_debug!(ScanFn<A, F>, RunningReduceFn<T, F>);

#[derive(Clone)]
pub struct ScanFn<A, F> {
    /// `None` only while `accumulate` has it.
    pub(super) total: Option<A>,
    pub(super) accumulate: F,
}

impl<T, A: Clone, F: FnMut(A, T) -> A> ItemTransform<T> for ScanFn<A, F> {
    type Out = A;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<A> {
        self.total = Some((self.accumulate)(self.total.take()?, value));
        self.total.clone()
    }
}

#[derive(Clone)]
pub struct RunningReduceFn<T, F> {
    pub(super) total: Option<T>,
    pub(super) accumulate: F,
}

impl<T: Clone, F: FnMut(T, T) -> T> ItemTransform<T> for RunningReduceFn<T, F> {
    type Out = T;

    #[inline]
    fn transform_item(&mut self, value: T) -> Option<T> {
        self.total = Some(match self.total.take() {
            Some(total) => (self.accumulate)(total, value),
            None => value,
        });
        self.total.clone()
    }
}
