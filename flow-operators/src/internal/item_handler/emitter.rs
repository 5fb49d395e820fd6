//! A handler that calls an async closure with an [`Emitter`].

use crate::internal::async_closure::clone::CloneHandler;
use crate::internal::async_closure::exclusive::{AsyncFnMut2, Call, wrap_pair_closure};
use crate::internal::item_handler::{HandlerResult, ItemHandler};
use flow_core::internal::GeneratorDriver;
use flow_core::{Collector, Emitter, Failure, Outcome};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll};

/// Emits what `body` emits, and fails if it does.
pub(crate) fn create_transform_handler<T, U, R, E: Failure, F, CallFuture>(
    body: F,
) -> impl ItemHandler<T, Item = U, Error = E> + CloneHandler<Closure = F>
where
    F: AsyncFnMut2<T, Emitter<U>, R, CallFuture = CallFuture>,
    R: Outcome<Error = E>,
{
    create_emitter_handler(wrap_pair_closure(body), HandlerResult::<E>::after::<R>)
}

/// Invokes `call` on each value and an emitter, and converts its result with `map_output`.
#[inline]
pub(crate) fn create_emitter_handler<K, MapOutput, U, E>(
    call: K,
    map_output: MapOutput,
) -> EmitterHandler<K, MapOutput, U, E> {
    EmitterHandler { driver: GeneratorDriver::default(), call, map_output }
}

#[pin_project]
pub(crate) struct EmitterHandler<K, MapOutput, U, E> {
    /// Before `call`, so that cleanup which the call registered earlier stays ahead when both are dropped.
    driver: GeneratorDriver<U, HandlerResult<E>>,
    #[pin]
    call: K,
    map_output: MapOutput,
}

impl<T, K, MapOutput, U, E: Failure> ItemHandler<T> for EmitterHandler<K, MapOutput, U, E>
where
    K: Call<(T, Emitter<U>)>,
    MapOutput: Fn(K::Output) -> HandlerResult<E>,
{
    type Item = U;
    type Error = E;

    #[inline]
    fn start<C: Collector<U> + ?Sized>(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        value: T,
        out: &mut C,
    ) -> Poll<HandlerResult<E>> {
        let this = self.as_mut().project();
        this.call.begin((value, this.driver.emitter()));
        ItemHandler::<T>::resume(self, cx, out)
    }

    #[inline]
    fn resume<C: Collector<U> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<HandlerResult<E>> {
        let mut this = self.project();
        this.driver.poll(cx, out, |cx| this.call.as_mut().poll(cx).map(&*this.map_output))
    }

    #[inline]
    fn abort(self: Pin<&mut Self>) {
        let this = self.project();
        *this.driver = GeneratorDriver::default();
        this.call.abort();
    }
}

impl<K: CloneHandler, MapOutput: Clone, U, E> CloneHandler for EmitterHandler<K, MapOutput, U, E> {
    type Closure = K::Closure;

    fn restart(&self, clone_closure: fn(&K::Closure) -> K::Closure) -> Self {
        create_emitter_handler(self.call.restart(clone_closure), self.map_output.clone())
    }
}
