//! Helpers for the tests of lists.

pub(crate) use crate::common::*;
use flowline::prelude::*;
use flowline::{ListChange, ListChanges};
use futures::{FutureExt as _, StreamExt as _, stream::BoxStream};

/// A collector of `observe_changes` that takes a batch only when it is told to.
pub(crate) struct Observer<T> {
    batches: BoxStream<'static, ListChanges<T>>,
    pub(crate) mirror: Vec<T>,
}

impl<T: Clone + Send + Sync + 'static> Observer<T> {
    /// It has taken the first batch.
    pub(crate) fn new(list: &StateList<T>) -> Self {
        let mut observer = Self { batches: Box::pin(list.observe_changes().into_stream()), mirror: Vec::new() };
        assert!(matches!(observer.take_changes()[..], [ListChange::Reset { .. }]));
        observer
    }

    pub(crate) fn take_changes(&mut self) -> Vec<ListChange<T>> {
        let Some(Some(changes)) = self.batches.next().now_or_never() else { return Vec::new() };
        assert!(!changes.is_empty());
        changes.clone().apply_to_vec(&mut self.mirror);
        changes.to_vec()
    }
}
