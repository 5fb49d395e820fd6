//! The driver that passes each value of its upstream to an [`ItemHandler`], and may stop that upstream.

use crate::internal::async_closure::clone::{CloneAdaptor, CloneHandler};
use crate::internal::item_handler::{HandlerResult, ItemHandler};
use flow_core::operator::NestedCleanupScope;
use flow_core::{Collector, Flow, Unify, impl_opaque_debug};
use pin_project::pin_project;
use std::convert::identity;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// A flow made by [`take`](crate::FilterExt::take), [`flat_map_concat`](crate::FlattenExt::flat_map_concat) or
/// another operator that handles one value at a time and may end before its upstream.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct SequentialAdaptor<Up, W, E> {
    /// The work on the current value is dropped, and so cleaned up, before its source.
    #[pin]
    handler: W,
    #[pin]
    upstream: NestedCleanupScope<Up>,
    state: State<E>,
}

impl_opaque_debug!(SequentialAdaptor<Up, W, E>);

enum State<E> {
    Idle,
    Running,
    /// The handler needs no more values, or has failed.
    Ended(Option<E>),
}

impl<Up, W, E> SequentialAdaptor<Up, W, E> {
    #[inline]
    pub(crate) fn new(upstream: Up, handler: W) -> Self
    where
        Up: Flow,
        W: ItemHandler<Up::Item, Error = E>,
    {
        SequentialAdaptor { handler, upstream: NestedCleanupScope::new(upstream), state: State::Idle }
    }

    /// Makes the flow complete without starting its upstream.
    #[inline]
    pub(crate) fn stopped_if(mut self, stopped: bool) -> Self {
        if stopped {
            self.state = State::Ended(None);
        }
        self
    }

    fn clone_unstarted(&self, upstream: fn(&Up) -> Up, handler: W) -> Self {
        let upstream =
            self.upstream.get().map(upstream).map_or_else(NestedCleanupScope::stopped, NestedCleanupScope::new);
        SequentialAdaptor { handler, upstream, state: State::Idle }.stopped_if(matches!(self.state, State::Ended(_)))
    }
}

impl<Up: Clone, W: Clone, E> Clone for SequentialAdaptor<Up, W, E> {
    fn clone(&self) -> Self {
        self.clone_unstarted(Up::clone, self.handler.clone())
    }
}

impl<Up, W: CloneHandler, E> CloneAdaptor for SequentialAdaptor<Up, W, E> {
    type Upstream = Up;
    type Closure = W::Closure;

    fn restart(&self, upstream: fn(&Up) -> Up, clone_closure: fn(&W::Closure) -> W::Closure) -> Self {
        self.clone_unstarted(upstream, self.handler.restart(clone_closure))
    }
}

impl<Up: Flow<Error: Unify<E>>, W: ItemHandler<Up::Item, Error = E>, E> Flow for SequentialAdaptor<Up, W, E> {
    type Item = W::Item;
    type Error = <Up::Error as Unify<E>>::Out;

    #[inline]
    fn poll_collect<C: Collector<W::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Self::Error>> {
        let mut this = self.project();
        if !matches!(this.state, State::Ended(_))
            && let Some(upstream) = this.upstream.as_mut().running()
        {
            let polled =
                upstream.poll_collect(cx, &mut SequentialCollector { handler: this.handler, state: this.state, out });
            if !matches!(this.state, State::Ended(_)) {
                return polled.map_err(Unify::left);
            }
        }
        ready!(this.upstream.poll_stop(cx));
        Poll::Ready(match mem::replace(this.state, State::Ended(None)) {
            State::Ended(Some(error)) => Err(<Up::Error as Unify<E>>::right(error)),
            _ => Ok(()),
        })
    }
}

/// Once the handler has ended this stays pending, which returns control to `poll_collect`.
struct SequentialCollector<'a, W, E, C: ?Sized> {
    handler: Pin<&'a mut W>,
    state: &'a mut State<E>,
    out: &'a mut C,
}

impl<W, E, C: ?Sized> SequentialCollector<'_, W, E, C> {
    #[inline]
    fn record_result(&mut self, polled: Poll<HandlerResult<E>>) -> Poll<()> {
        *self.state = match polled {
            Poll::Ready(HandlerResult::Continue) => return Poll::Ready(()),
            Poll::Ready(HandlerResult::Stop) => State::Ended(None),
            Poll::Ready(HandlerResult::Fail(error)) => State::Ended(Some(error)),
            Poll::Pending => State::Running,
        };
        Poll::Pending
    }

    #[inline(always)]
    fn start<T>(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()>
    where
        W: ItemHandler<T, Error = E>,
        C: Collector<W::Item>,
    {
        debug_assert!(matches!(self.state, State::Idle), "a flow emitted while its collector was not ready");
        let polled = self.handler.as_mut().start(cx, value, self.out);
        self.record_result(polled)
    }
}

impl<T, W: ItemHandler<T, Error = E>, E, C: Collector<W::Item> + ?Sized> Collector<T>
    for SequentialCollector<'_, W, E, C>
{
    #[inline(always)]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        // The handler of `collect` emits nothing, so forcing it inline copies no later stage. For other handlers that
        // would double the code with each stage, and only a call through a pointer keeps rustc from doing it.
        if const { size_of::<Option<W::Item>>() == 0 } {
            return self.start(cx, value);
        }
        identity::<fn(&mut Self, &mut Context<'_>, T) -> Poll<()>>(|this, cx, value| this.start(cx, value))(
            self, cx, value,
        )
    }

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        match self.state {
            State::Idle => Poll::Ready(()),
            State::Ended(_) => Poll::Pending,
            State::Running => {
                *self.state = State::Idle;
                let polled = self.handler.as_mut().resume(cx, self.out);
                self.record_result(polled)
            }
        }
    }

    fn is_closed(&self) -> bool {
        matches!(self.state, State::Ended(_)) || self.out.is_closed()
    }
}
