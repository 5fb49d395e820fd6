//! `repeat` and `repeat_when`.

use crate::internal::item_handler::sync::{ItemAction, ItemSelector, SyncHandler};
use crate::internal::resume::{ResumeAdaptor, ResumePolicy, impl_identity_transform};
use crate::internal::sequential::SequentialAdaptor;
use flow_core::{Flow, Never};
use std::ops::ControlFlow;

pub(crate) type Repeat<Up, T, E> = SequentialAdaptor<
    ResumeAdaptor<Up, RepeatCount, SyncHandler<fn(usize) -> ItemAction<T, Never>>, E>,
    SyncHandler<ForwardItemFn>,
    Never,
>;

#[derive(Clone, Debug)]
pub struct RepeatCount {
    pub(super) completed: usize,
    pub(super) limit: usize,
}

impl_identity_transform!(RepeatCount);

impl<Up: Flow + Clone> ResumePolicy<Up> for RepeatCount {
    type Input = usize;
    type PropagatedError = Up::Error;

    fn handle_completion(&mut self, end: Result<(), Up::Error>) -> ControlFlow<Result<(), Up::Error>, usize> {
        self.completed = self.completed.saturating_add(1);
        let is_last = self.completed == self.limit && self.limit != usize::MAX;
        if end.is_err() || is_last { ControlFlow::Break(end) } else { ControlFlow::Continue(self.completed) }
    }

    fn clone_upstream(upstream: &Up) -> Option<Up> {
        Some(upstream.clone())
    }
}

pub(crate) fn continue_if<T>(should_repeat: bool) -> ItemAction<T, Never> {
    if should_repeat { ItemAction::Skip } else { ItemAction::Stop }
}

#[derive(Clone, Debug)]
pub struct ForwardItemFn;

impl<T> ItemSelector<T> for ForwardItemFn {
    type Item = T;
    type Error = Never;

    fn select_action(&mut self, value: T) -> ItemAction<T, Never> {
        ItemAction::Emit(value)
    }
}
