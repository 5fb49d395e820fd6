//! The consumers of terminals that fill a collection.

use crate::internal::terminal::Consumer;
use flow_core::{Failure, impl_opaque_debug};
use std::collections::HashMap;
use std::hash::Hash;
use std::ops::ControlFlow;

impl_opaque_debug!(Collect<C>, Append<C>, Groups<K, T, F>);

pub struct Collect<C>(pub(super) C);

impl<T, E: Failure, C: Extend<T>> Consumer<T, E> for Collect<C> {
    type Output = E::Output<C>;
    type Result = Result<C, E>;

    const CONVERT_RESULT: fn(Self::Result) -> Self::Output = E::output;

    #[inline]
    fn accept(&mut self, value: T) -> ControlFlow<()> {
        self.0.extend(Some(value));
        ControlFlow::Continue(())
    }

    fn finish(self, end: Result<(), E>) -> Self::Result {
        end.map(|()| self.0)
    }
}

pub struct Append<C>(pub(super) C);

impl<T, E: Failure, C: Extend<T>> Consumer<T, E> for Append<&mut C> {
    type Output = E::Done;
    type Result = Result<(), E>;

    const CONVERT_RESULT: fn(Self::Result) -> Self::Output = E::done;

    #[inline]
    fn accept(&mut self, value: T) -> ControlFlow<()> {
        self.0.extend(Some(value));
        ControlFlow::Continue(())
    }

    fn finish(self, end: Result<(), E>) -> Self::Result {
        end
    }
}

pub struct Groups<K, T, F> {
    pub(super) groups: HashMap<K, Vec<T>>,
    pub(super) key: F,
}

impl<T, E: Failure, K: Eq + Hash, F: FnMut(&T) -> K> Consumer<T, E> for Groups<K, T, F> {
    type Output = E::Output<HashMap<K, Vec<T>>>;
    type Result = Result<HashMap<K, Vec<T>>, E>;

    const CONVERT_RESULT: fn(Self::Result) -> Self::Output = E::output;

    #[inline]
    fn accept(&mut self, value: T) -> ControlFlow<()> {
        self.groups.entry((self.key)(&value)).or_default().push(value);
        ControlFlow::Continue(())
    }

    fn finish(self, end: Result<(), E>) -> Self::Result {
        end.map(|()| self.groups)
    }
}
