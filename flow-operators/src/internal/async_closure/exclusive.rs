//! Stores an async closure with its call in progress, with no box and no clone per value.
//!
//! Two things here are beyond the type system. The future of an `AsyncFnMut` borrows its closure and has no name, so
//! the pair refers to itself. And rustc cannot prove such a future `Send` once a lifetime appears in its argument or
//! its captures (rust-lang/rust#110338), so we argue from the closure's `FnOnce` future, for which it can.
#![allow(unsafe_code)]

use crate::internal::async_closure::clone::CloneHandler;
use pin_project::pin_project;
use std::cell::UnsafeCell;
use std::convert::identity;
use std::marker::{PhantomData, PhantomPinned};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// An async closure from `T` to `U`: `async |value| ..`, an `async fn`, or a closure that returns a future.
#[diagnostic::on_unimplemented(
    message = "this operator takes an async closure",
    note = "write `async |value| ..`, or use an operator for plain closures, such as `for_each`, `map` or `filter`"
)]
pub trait AsyncFnMut1<T, U>: AsyncFnMut(T) -> U {
    /// The future of a last call. A visible `FnOnce` bound would make rustc reject `|x| async move {}`.
    type CallFuture;
}

#[diagnostic::do_not_recommend]
impl<T, U, CallFuture, F: AsyncFnMut(T) -> U + FnOnce(T) -> CallFuture> AsyncFnMut1<T, U> for F {
    type CallFuture = CallFuture;
}

/// An async closure of two arguments: `async |a, b| ..`.
#[diagnostic::on_unimplemented(message = "this operator takes an async closure", note = "write `async |a, b| ..`")]
pub trait AsyncFnMut2<A, B, U>: AsyncFnMut(A, B) -> U {
    /// The future of a last call.
    type CallFuture;
}

#[diagnostic::do_not_recommend]
impl<A, B, U, CallFuture, F: AsyncFnMut(A, B) -> U + FnOnce(A, B) -> CallFuture> AsyncFnMut2<A, B, U> for F {
    type CallFuture = CallFuture;
}

/// An async closure that borrows its argument: `async |value: &T| ..`.
#[diagnostic::on_unimplemented(
    message = "this operator takes an async closure",
    note = "write `async |value| ..`, or use an operator for plain closures, such as `for_each`, `map` or `filter`"
)]
pub trait AsyncFnMutRef1<'a, T: 'a, U>: AsyncFnMut(&T) -> U {
    /// The future of a last call, on a borrow for `'a`.
    type CallFuture;
}

#[diagnostic::do_not_recommend]
impl<'a, T: 'a, U, CallFuture, F: AsyncFnMut(&T) -> U + FnOnce(&'a T) -> CallFuture> AsyncFnMutRef1<'a, T, U> for F {
    type CallFuture = CallFuture;
}

/// An async closure that borrows the first of two arguments: `async |a: &A, b| ..`.
#[diagnostic::on_unimplemented(message = "this operator takes an async closure", note = "write `async |a, b| ..`")]
pub trait AsyncFnMutRef2<'a, A: 'a, B, U>: AsyncFnMut(&A, B) -> U {
    /// The future of a last call, on a borrow for `'a`.
    type CallFuture;
}

#[diagnostic::do_not_recommend]
impl<'a, A: 'a, B, U, CallFuture, F> AsyncFnMutRef2<'a, A, B, U> for F
where
    F: AsyncFnMut(&A, B) -> U + FnOnce(&'a A, B) -> CallFuture,
{
    type CallFuture = CallFuture;
}

/// An async closure that borrows its argument, and is called at most once.
#[diagnostic::on_unimplemented(message = "this operator takes an async closure", note = "write `async |ending| ..`")]
pub trait AsyncFnOnceRef1<T: 'static>: AsyncFnOnce(&T) {
    /// The future of the call, on a borrow that lasts indefinitely.
    type CallFuture;
}

#[diagnostic::do_not_recommend]
impl<T: 'static, CallFuture, F: AsyncFnOnce(&T) + FnOnce(&'static T) -> CallFuture> AsyncFnOnceRef1<T> for F {
    type CallFuture = CallFuture;
}

/// A function that can be called repeatedly, one call at a time.
pub(crate) trait Call<T> {
    type Output;

    /// Begins a call, which does nothing until it is polled.
    fn begin(self: Pin<&mut Self>, value: T);

    /// Drives the call, and drops it when it ends.
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output>;

    /// Drops the call, if there is one. The closure keeps the changes to its captures.
    fn abort(self: Pin<&mut Self>);

    fn is_running(&self) -> bool;
}

// Each call is polled from two places, so it inlines only with an attribute. An attribute on a block needs `identity`.

/// Holds a closure that takes the value.
pub(crate) fn wrap_value_closure<T, U, F, CallFuture>(
    closure: F,
) -> impl Call<T, Output = U> + CloneHandler<Closure = F>
where
    F: AsyncFnMut1<T, U, CallFuture = CallFuture>,
{
    fn call<T, U, F: AsyncFnMut(T) -> U>((closure, value): (ClosurePtr<F>, T)) -> impl Future<Output = U> {
        identity(
            #[inline(always)]
            async move {
                closure.get()(value).await
            },
        )
    }
    ClosureWithFuture::<F, T, CallFuture, _>::new(closure, FutureSlot::new(call::<T, U, F>))
}

/// Holds a closure that takes two values.
pub(crate) fn wrap_pair_closure<A, B, U, F, CallFuture>(
    closure: F,
) -> impl Call<(A, B), Output = U> + CloneHandler<Closure = F>
where
    F: AsyncFnMut2<A, B, U, CallFuture = CallFuture>,
{
    fn call<A, B, U, F: AsyncFnMut(A, B) -> U>((closure, (a, b)): (ClosurePtr<F>, (A, B))) -> impl Future<Output = U> {
        identity(
            #[inline(always)]
            async move {
                closure.get()(a, b).await
            },
        )
    }
    ClosureWithFuture::<F, (A, B), CallFuture, _>::new(closure, FutureSlot::new(call::<A, B, U, F>))
}

/// Holds a closure that borrows the value, which is returned with the output.
pub(crate) fn wrap_ref_closure<'a, T: 'a, U, F, CallFuture>(
    closure: F,
) -> impl Call<T, Output = (T, U)> + CloneHandler<Closure = F>
where
    F: AsyncFnMutRef1<'a, T, U, CallFuture = CallFuture>,
{
    fn call<T, U, F: AsyncFnMut(&T) -> U>((closure, value): (ClosurePtr<F>, T)) -> impl Future<Output = (T, U)> {
        identity(
            #[inline(always)]
            async move {
                let output = closure.get()(&value).await;
                (value, output)
            },
        )
    }
    ClosureWithFuture::<F, T, CallFuture, _>::new(closure, FutureSlot::new(call::<T, U, F>))
}

/// Holds a closure that borrows the first of two values, which is returned with the output.
pub(crate) fn wrap_ref_pair_closure<'a, A: 'a, B, U, F, CallFuture>(
    closure: F,
) -> impl Call<(A, B), Output = (A, U)> + CloneHandler<Closure = F>
where
    F: AsyncFnMutRef2<'a, A, B, U, CallFuture = CallFuture>,
{
    fn call<A, B, U, F: AsyncFnMut(&A, B) -> U>(
        (closure, (a, b)): (ClosurePtr<F>, (A, B)),
    ) -> impl Future<Output = (A, U)> {
        identity(
            #[inline(always)]
            async move {
                let output = closure.get()(&a, b).await;
                (a, output)
            },
        )
    }
    ClosureWithFuture::<F, (A, B), CallFuture, _>::new(closure, FutureSlot::new(call::<A, B, U, F>))
}

/// The one call of `closure`, as a future that owns it and an `Arc` of the value that it borrows.
pub(crate) fn create_owned_call<T, F>(closure: F, value: Arc<T>) -> impl Future<Output = ()> + Send
where
    T: Send + Sync + 'static,
    F: AsyncFnOnceRef1<T, CallFuture: Send> + Send,
{
    #[pin_project]
    struct OwnedCall<Fut> {
        #[pin]
        call: Fut,
    }

    // SAFETY: the future holds the closure and the value, both `Send`, and a `CallFuture` with a shorter lifetime.
    unsafe impl<Fut> Send for OwnedCall<Fut> {}

    impl<Fut: Future> Future for OwnedCall<Fut> {
        type Output = Fut::Output;

        fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Fut::Output> {
            self.project().call.poll(cx)
        }
    }

    OwnedCall { call: async move { closure(&value).await } }
}

/// The slot comes first, so that a call is dropped before the closure that it borrows.
#[pin_project]
struct ClosureWithFuture<F, T, CallFuture, S> {
    #[pin]
    slot: S,
    #[pin]
    closure: PinnedCell<F>,
    types: PhantomData<fn(T) -> (T, CallFuture)>,
}

/// Not `Unpin`, so it stays in place, and a `&mut` to it does not assert exclusive access.
struct PinnedCell<F>(UnsafeCell<F>, PhantomPinned);

// SAFETY: `S` holds `T`, a pointer to our own `F`, and the closure's body, which borrows only from those two.
// `CallFuture` is the same body owning its captures, so it has the same arguments and locals.
unsafe impl<F: Send, T: Send, CallFuture: Send, S> Send for ClosureWithFuture<F, T, CallFuture, S> {}

// SAFETY: `&self` reaches only an `F` that no call borrows, and the slot's stateless factory and discriminant.
unsafe impl<F: Sync, T, CallFuture, S> Sync for ClosureWithFuture<F, T, CallFuture, S> {}

impl<F, T, CallFuture, S> ClosureWithFuture<F, T, CallFuture, S> {
    fn new(closure: F, slot: S) -> Self {
        ClosureWithFuture { slot, closure: PinnedCell(UnsafeCell::new(closure), PhantomPinned), types: PhantomData }
    }
}

impl<F, T, CallFuture, S: Call<(ClosurePtr<F>, T)> + Clone> CloneHandler for ClosureWithFuture<F, T, CallFuture, S> {
    type Closure = F;

    fn restart(&self, clone_closure: fn(&F) -> F) -> Self {
        assert!(!self.slot.is_running(), "a flow cannot be cloned while it is collected: clone it beforehand");
        // SAFETY: only a call borrows the closure. There is none, and beginning one takes `&mut self`.
        ClosureWithFuture::new(clone_closure(unsafe { &*self.closure.0.get() }), self.slot.clone())
    }
}

impl<F, T, CallFuture, S: Call<(ClosurePtr<F>, T)>> Call<T> for ClosureWithFuture<F, T, CallFuture, S> {
    type Output = S::Output;

    #[inline]
    fn begin(self: Pin<&mut Self>, value: T) {
        let this = self.project();
        assert!(!this.slot.is_running(), "a flow emitted while its collector was not ready");
        this.slot.begin((ClosurePtr(this.closure.0.get()), value));
    }

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<S::Output> {
        self.project().slot.poll(cx)
    }

    fn abort(self: Pin<&mut Self>) {
        self.project().slot.abort();
    }

    fn is_running(&self) -> bool {
        self.slot.is_running()
    }
}

/// The closure of a `ClosureWithFuture`, borrowed by the call in its slot.
struct ClosurePtr<F>(*mut F);

impl<F> ClosurePtr<F> {
    #[inline]
    fn get<'call>(self) -> &'call mut F {
        // SAFETY: only `ClosureWithFuture::begin` creates one, from a pinned closure, once the last call is dropped.
        // The borrow stays inside the one call in the slot, which is dropped before the closure, and `restart` does not
        // access it meanwhile.
        unsafe { &mut *self.0 }
    }
}

/// `CreateFuture` is a type, not a function pointer, so that calls inline.
#[pin_project]
struct FutureSlot<CreateFuture, Fut> {
    create_future: CreateFuture,
    #[pin]
    running: Option<Fut>,
}

impl<CreateFuture, Fut> FutureSlot<CreateFuture, Fut> {
    fn new<T>(create_future: CreateFuture) -> Self
    where
        CreateFuture: Fn(T) -> Fut,
    {
        FutureSlot { create_future, running: None }
    }
}

impl<CreateFuture: Clone, Fut> Clone for FutureSlot<CreateFuture, Fut> {
    fn clone(&self) -> Self {
        FutureSlot { create_future: self.create_future.clone(), running: None }
    }
}

impl<T, CreateFuture: Fn(T) -> Fut, Fut: Future> Call<T> for FutureSlot<CreateFuture, Fut> {
    type Output = Fut::Output;

    #[inline]
    fn begin(self: Pin<&mut Self>, value: T) {
        let mut this = self.project();
        this.running.set(Some((this.create_future)(value)));
    }

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Fut::Output> {
        let mut running = self.project().running;
        let output = ready!(running.as_mut().as_pin_mut().expect("a call has begun").poll(cx));
        running.set(None);
        Poll::Ready(output)
    }

    fn abort(self: Pin<&mut Self>) {
        self.project().running.set(None);
    }

    fn is_running(&self) -> bool {
        self.running.is_some()
    }
}
