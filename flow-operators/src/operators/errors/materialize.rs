//! `materialize` and `dematerialize`: the completion as a value, and back.

use crate::internal::item_handler::sync::{ItemAction, ItemSelector, SyncHandler};
use crate::internal::resume::{ResumeAdaptor, ResumePolicy, impl_identity_transform};
use crate::internal::sequential::SequentialAdaptor;
use crate::internal::sync_transform::{ItemTransform, SyncTransform};
use flow_core::{Failure, Flow, Never, impl_opaque_debug};
use std::marker::PhantomData;
use std::ops::ControlFlow;

/// An event of a flow, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "Event")]
pub enum Notification<T, E> {
    /// It has emitted a value.
    Value(T),
    /// It has completed.
    Done,
    /// It has failed.
    Failed(E),
}

pub(crate) type Materialized<Up, T, E> =
    ResumeAdaptor<SyncTransform<Up, MaterializeFn<T, E>>, OnEnd, SyncHandler<MaterializeFn<T, E>>, E>;
pub(crate) type Dematerialized<Up, E> = SequentialAdaptor<Up, SyncHandler<DematerializeFn>, E>;

impl_opaque_debug!(MaterializeFn<T, E>);

impl_identity_transform!(OnEnd);

#[derive(Clone, Debug)]
pub struct OnEnd;

impl<Up: Flow> ResumePolicy<Up> for OnEnd {
    type Input = Result<(), Up::Error>;
    type PropagatedError = Never;

    fn handle_completion(&mut self, end: Result<(), Up::Error>) -> ControlFlow<Result<(), Never>, Self::Input> {
        ControlFlow::Continue(end)
    }
}

pub struct MaterializeFn<T, E>(pub(super) PhantomData<fn() -> (T, E)>);

impl<T, E> Clone for MaterializeFn<T, E> {
    fn clone(&self) -> Self {
        MaterializeFn(PhantomData)
    }
}

impl<T, E> ItemTransform<T> for MaterializeFn<T, E> {
    type Out = Notification<T, E>;

    fn transform_item(&mut self, value: T) -> Option<Self::Out> {
        Some(Notification::Value(value))
    }
}

impl<T, E> ItemSelector<Result<(), E>> for MaterializeFn<T, E> {
    type Item = Notification<T, E>;
    type Error = Never;

    fn select_action(&mut self, end: Result<(), E>) -> ItemAction<Self::Item, Never> {
        ItemAction::Emit(end.map_or_else(Notification::Failed, |()| Notification::Done))
    }
}

#[derive(Clone, Debug)]
pub struct DematerializeFn;

impl<T, E: Failure> ItemSelector<Notification<T, E>> for DematerializeFn {
    type Item = T;
    type Error = E;

    #[inline]
    fn select_action(&mut self, notification: Notification<T, E>) -> ItemAction<T, E> {
        match notification {
            Notification::Value(value) => ItemAction::Emit(value),
            Notification::Done => ItemAction::Stop,
            Notification::Failed(error) => ItemAction::Fail(error),
        }
    }
}
