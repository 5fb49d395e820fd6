//! Concurrent calls of one async closure, each as a flow of its result.
//!
//! As in `exclusive.rs`, rustc cannot prove the future of such a call `Send` once a lifetime appears in its argument or
//! its captures, so we argue from the closure's `FnOnce` future, for which it can.
//!
//! The calls share the closure through an `Rc`, as two atomic operations would be a third of the cost of a call. So the
//! operator must not let the flows that it creates escape: they then change threads only together with it.
#![allow(unsafe_code)]

use crate::internal::async_closure::clone::CloneHandler;
use crate::internal::item_handler::inner_flow::FlowFactory;
use crate::internal::item_handler::sync::{FlattenResultFn, SyncHandler};
use crate::internal::sequential::SequentialAdaptor;
use crate::sources::basic::from_future;
use flow_core::{Failure, Flow, Never};
use pin_project::pin_project;
use std::marker::PhantomData;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

/// An async closure from `T` to `U` that can run several calls concurrently, as it does not change what it captures.
pub trait AsyncFn1<T, U>: AsyncFn(T) -> U {
    /// The future of a last call.
    type CallFuture;
}

impl<T, U, CallFuture, F: AsyncFn(T) -> U + FnOnce(T) -> CallFuture> AsyncFn1<T, U> for F {
    type CallFuture = CallFuture;
}

/// Creates a flow of the output of `transform`.
pub(crate) fn create_call_factory<T, U, F, CallFuture>(
    transform: F,
) -> impl FlowFactory<T, Flow = impl Flow<Item = U, Error = Never>> + CloneHandler<Closure = F>
where
    F: AsyncFn1<T, U, CallFuture = CallFuture>,
{
    CallFactory {
        closure: Rc::new(transform),
        create_flow: |closure, value| from_future(call::<T, U, F, CallFuture>(closure, value)),
    }
}

/// Creates a flow of the output of `transform`, or of its error.
pub(crate) fn create_try_call_factory<T, U, E: Failure, F, CallFuture>(
    transform: F,
) -> impl FlowFactory<T, Flow = impl Flow<Item = U, Error = E>> + CloneHandler<Closure = F>
where
    F: AsyncFn1<T, Result<U, E>, CallFuture = CallFuture>,
{
    let create_flow = |closure, value| {
        SequentialAdaptor::new(
            from_future(call::<T, _, F, CallFuture>(closure, value)),
            SyncHandler::new(FlattenResultFn),
        )
    };
    CallFactory { closure: Rc::new(transform), create_flow }
}

struct CallFactory<F, O> {
    closure: Rc<F>,
    create_flow: O,
}

// SAFETY: every clone of the `Rc` is in the same operator, and moves with it. `O` captures nothing.
unsafe impl<F: Send, O> Send for CallFactory<F, O> {}

// SAFETY: `&self` reads the closure, and does not change the count.
unsafe impl<F: Sync, O> Sync for CallFactory<F, O> {}

impl<T, In, F, O: Fn(Rc<F>, T) -> In> FlowFactory<T> for CallFactory<F, O> {
    type Flow = In;

    fn create_flow(&mut self, value: T) -> In {
        (self.create_flow)(self.closure.clone(), value)
    }
}

impl<F, O: Clone> CloneHandler for CallFactory<F, O> {
    type Closure = F;

    fn restart(&self, clone_closure: fn(&F) -> F) -> Self {
        CallFactory { closure: Rc::new(clone_closure(&self.closure)), create_flow: self.create_flow.clone() }
    }
}

#[inline]
fn call<T, U, F, CallFuture>(closure: Rc<F>, value: T) -> Call<impl Future<Output = U>, F, T, CallFuture>
where
    F: AsyncFn1<T, U, CallFuture = CallFuture>,
{
    Call { future: async move { closure(value).await }, types: PhantomData }
}

/// It is not `Send` if the closure captures, or holds across an `await`, what is not:
///
/// ```compile_fail,E0277
/// # use flowline::prelude::*;
/// let shared = std::rc::Rc::new(1);
/// let _ = flow_of([1]).map_concurrent(2, async move |n| n + *shared).boxed_once();
/// ```
///
/// ```compile_fail
/// # use flowline::prelude::*;
/// let _ = flow_of([1]).map_concurrent(2, async |n| (std::rc::Rc::new(n), yield_now().await).1).boxed_once();
/// ```
#[pin_project]
struct Call<Fut, F, T, CallFuture> {
    #[pin]
    future: Fut,
    types: PhantomData<fn() -> (F, T, CallFuture)>,
}

// SAFETY: `Fut` holds a `T`, and an `Rc<F>` and borrows of that `F`, which move together with all others in the one
// operator. The rest is the closure's body, and `CallFuture` is the same body, so it has the same arguments and locals.
unsafe impl<Fut, F: Send, T: Send, CallFuture: Send> Send for Call<Fut, F, T, CallFuture> {}

// SAFETY: `&self` reaches nothing.
unsafe impl<Fut, F, T, CallFuture> Sync for Call<Fut, F, T, CallFuture> {}

impl<Fut: Future, F, T, CallFuture> Future for Call<Fut, F, T, CallFuture> {
    type Output = Fut::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Fut::Output> {
        self.project().future.poll(cx)
    }
}
