//! A handler that calls an async closure, and then selects an action for its output.

use crate::internal::async_closure::clone::CloneHandler;
use crate::internal::async_closure::exclusive::{AsyncFnMut1, Call, wrap_value_closure};
use crate::internal::item_handler::sync::{ItemAction, ItemSelector, SyncHandler};
use crate::internal::item_handler::{HandlerResult, ItemHandler};
use flow_core::operator::CleanupQueue;
use flow_core::{Collector, Failure, Never};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// Emits the output of `transform`.
pub(crate) fn create_map_handler<T, U, F, CallFuture>(
    transform: F,
) -> impl ItemHandler<T, Item = U, Error = Never> + CloneHandler<Closure = F>
where
    F: AsyncFnMut1<T, U, CallFuture = CallFuture>,
{
    create_async_handler(wrap_value_closure(transform), ItemAction::<U, Never>::Emit)
}

/// Emits the output of `transform`, or fails with its error.
pub(crate) fn create_try_map_handler<T, U, E: Failure, F, CallFuture>(
    transform: F,
) -> impl ItemHandler<T, Item = U, Error = E> + CloneHandler<Closure = F>
where
    F: AsyncFnMut1<T, Result<U, E>, CallFuture = CallFuture>,
{
    create_async_handler(wrap_value_closure(transform), ItemAction::<U, E>::from_result)
}

/// Runs `action`, and emits nothing.
pub(crate) fn create_collect_handler<T, F, CallFuture>(
    action: F,
) -> impl ItemHandler<T, Item = Never, Error = Never> + CloneHandler<Closure = F>
where
    F: AsyncFnMut1<T, (), CallFuture = CallFuture>,
{
    create_async_handler(wrap_value_closure(action), ItemAction::<Never, Never>::skip_unless_failed::<()>)
}

/// Runs `action`, emits nothing, and fails with its error.
pub(crate) fn create_try_collect_handler<T, E: Failure, F, CallFuture>(
    action: F,
) -> impl ItemHandler<T, Item = Never, Error = E> + CloneHandler<Closure = F>
where
    F: AsyncFnMut1<T, Result<(), E>, CallFuture = CallFuture>,
{
    create_async_handler(wrap_value_closure(action), ItemAction::<Never, E>::skip_unless_failed::<Result<(), E>>)
}

/// Invokes `call` on each value, and passes its output to `select_action`.
///
/// In a trait method, pass a function and not a closure, whose type would name the upstream a second time.
pub(crate) fn create_async_handler<K, J, A>(call: K, select_action: J) -> AsyncHandler<K, J, A> {
    AsyncHandler { cleanups: CleanupQueue::default(), call, output: None, selector: SyncHandler::new(select_action) }
}

#[pin_project]
pub(crate) struct AsyncHandler<K, J, A> {
    /// Before `call`, so that cleanup which the call registered earlier stays ahead when both are dropped.
    cleanups: CleanupQueue,
    #[pin]
    call: K,
    /// Stored here until the cleanup of its call has completed.
    output: Option<A>,
    #[pin]
    selector: SyncHandler<J>,
}

impl<T, K: Call<T, Output = A>, J: ItemSelector<A>, A> ItemHandler<T> for AsyncHandler<K, J, A> {
    type Item = J::Item;
    type Error = J::Error;

    #[inline(always)]
    fn start<C: Collector<J::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        value: T,
        out: &mut C,
    ) -> Poll<HandlerResult<J::Error>> {
        let mut this = self.project();
        // A new queue, which the compiler can prove empty if the call registers nothing.
        let mut new_cleanups = CleanupQueue::default();
        let polled = new_cleanups.capture_cleanups(
            #[inline(always)]
            || {
                this.call.as_mut().begin(value);
                this.call.poll(cx)
            },
        );
        let output = match polled {
            Poll::Ready(output) if new_cleanups.is_empty() => output,
            polled => {
                if !new_cleanups.is_empty() {
                    *this.cleanups = new_cleanups;
                }
                ready!(poll_output(polled, this.output, this.cleanups, cx))
            }
        };
        this.selector.start(cx, output, out)
    }

    #[inline]
    fn resume<C: Collector<J::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<HandlerResult<J::Error>> {
        let this = self.project();
        let polled = match this.output.take() {
            Some(output) => Poll::Ready(output),
            None if this.call.is_running() => this.cleanups.capture_cleanups(|| this.call.poll(cx)),
            None => return this.selector.resume(cx, out),
        };
        let output = ready!(poll_output(polled, this.output, this.cleanups, cx));
        this.selector.start(cx, output, out)
    }

    #[inline]
    fn abort(self: Pin<&mut Self>) {
        let this = self.project();
        *this.cleanups = CleanupQueue::default();
        this.call.abort();
        *this.output = None;
        ItemHandler::<A>::abort(this.selector);
    }
}

impl<K: CloneHandler, J: Clone, A> CloneHandler for AsyncHandler<K, J, A> {
    type Closure = K::Closure;

    fn restart(&self, clone_closure: fn(&K::Closure) -> K::Closure) -> Self {
        let (call, selector) = (self.call.restart(clone_closure), self.selector.clone());
        AsyncHandler { cleanups: CleanupQueue::default(), call, output: None, selector }
    }
}

/// Runs the `cleanups` of a call, and stores its output in `stored_output` until they have completed.
#[inline]
fn poll_output<A>(
    polled: Poll<A>,
    stored_output: &mut Option<A>,
    cleanups: &mut CleanupQueue,
    cx: &mut Context<'_>,
) -> Poll<A> {
    match (polled, cleanups.poll(cx)) {
        (Poll::Ready(output), Poll::Pending) => {
            *stored_output = Some(output);
            Poll::Pending
        }
        (polled, _) => polled,
    }
}
