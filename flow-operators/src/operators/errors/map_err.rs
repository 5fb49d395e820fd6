//! `map_err`, `into_results` and `flatten_results`: conversions of the error.

use crate::internal::item_handler::sync::{ItemAction, ItemSelector};
use crate::internal::sync_transform::ItemTransform;
use flow_core::{Boundary, Collector, Failure, Flow, Never};
use pin_project::pin_project;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

/// Puts a value or an error into a `Result`, whose `Other` side has to be named.
pub struct IntoResultFn<Other>(pub(super) PhantomData<fn() -> Other>);

impl<Other> Clone for IntoResultFn<Other> {
    fn clone(&self) -> Self {
        IntoResultFn(PhantomData)
    }
}

impl<T, E> ItemTransform<T> for IntoResultFn<E> {
    type Out = Result<T, E>;

    fn transform_item(&mut self, value: T) -> Option<Result<T, E>> {
        Some(Ok(value))
    }
}

impl<T, E> ItemSelector<E> for IntoResultFn<T> {
    type Item = Result<T, E>;
    type Error = Never;

    fn select_action(&mut self, error: E) -> ItemAction<Result<T, E>, Never> {
        ItemAction::Emit(Err(error))
    }
}

/// A flow made by [`map_err`](crate::ErrorExt::map_err), [`err_into`](crate::ErrorExt::err_into) or
/// [`with_error`](crate::ErrorExt::with_error).
#[derive(Clone)]
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct MapErr<Up, F> {
    #[pin]
    pub(super) upstream: Up,
    pub(super) transform: F,
}

impl<Up: Flow, E: Failure, F: FnMut(Up::Error) -> E> Flow for MapErr<Up, F> {
    type Item = Up::Item;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<Up::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let this = self.project();
        this.upstream.poll_collect(cx, out).map_err(this.transform)
    }

    fn boundary(&mut self) -> Option<Boundary<'_, Up::Item>> {
        self.upstream.boundary()
    }
}
