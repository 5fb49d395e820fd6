//! Scoped thread-local references, such as the context of the job that a thread polls.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::DropGuard;
use std::ops::Deref;
use std::ptr::NonNull;
use std::thread::LocalKey;
use std::{mem, ptr};

/// A reference to the calling thread's value of a thread-local, which cannot leave that thread.
///
/// `LocalKey::with` would wrap a whole poll in a closure, which the compiler does not always inline. Nor does it
/// inline an access in a destructor, so a guard captures one of these.
pub(crate) struct LocalRef<T>(NonNull<T>);

impl<T> LocalRef<T> {
    #[inline(always)]
    pub(crate) fn new(key: &'static LocalKey<T>) -> Self {
        const { assert!(!mem::needs_drop::<T>(), "a `LocalRef` could outlive a thread-local that has a destructor") };
        Self(key.with(|value| NonNull::from(value)))
    }
}

impl<T> Deref for LocalRef<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: a thread-local with no destructor is valid until its thread has exited, and `Self` is not `Send`.
        unsafe { self.0.as_ref() }
    }
}

/// A guard that is declared in a generic caller would be compiled for each of its closures.
#[inline(always)]
fn replace_until_drop<T>(cell: &Cell<T>, value: T) -> impl Sized {
    DropGuard::new(cell.replace(value), |outer| cell.set(outer))
}

/// A thread-local slot for a borrowed `T`.
pub(crate) struct ScopedLocal<T: ?Sized>(Cell<Option<NonNull<T>>>);

impl<T: ?Sized> ScopedLocal<T> {
    pub(crate) const fn new() -> Self {
        Self(Cell::new(None))
    }

    /// Makes `value` the thread's current one while `call` runs.
    #[inline]
    pub(crate) fn set_scoped<R>(&self, value: Option<&T>, call: impl FnOnce() -> R) -> R {
        let _restore = replace_until_drop(&self.0, value.map(NonNull::from));
        call()
    }

    #[inline]
    pub(crate) fn with<R>(&self, read: impl FnOnce(Option<&T>) -> R) -> R {
        // SAFETY: only `set_scoped` stores a pointer, and it takes it out again before its borrow ends, also when it
        // unwinds. That call is further up this thread's stack, and `read` cannot keep the reference.
        read(self.0.get().map(|value| unsafe { value.as_ref() }))
    }
}

/// A thread-local stack of borrowed `T`s, whose nodes are on the call stack.
pub(crate) struct ScopedStack<T: ?Sized>(Cell<*const Node<T>>);

struct Node<T: ?Sized> {
    value: NonNull<T>,
    outer: *const Node<T>,
}

impl<T: ?Sized> ScopedStack<T> {
    pub(crate) const fn new() -> Self {
        Self(Cell::new(ptr::null()))
    }

    /// Keeps `value` on top of the stack while `call` runs.
    #[inline(always)]
    pub(crate) fn push<R>(&self, value: &T, call: impl FnOnce() -> R) -> R {
        let node = Node { value: NonNull::from(value), outer: self.0.get() };
        let _restore = replace_until_drop(&self.0, &raw const node);
        call()
    }

    /// Calls `read` with the values, innermost first.
    #[inline]
    pub(crate) fn with<R>(&self, read: impl FnOnce(ScopedIter<'_, T>) -> R) -> R {
        read(ScopedIter { next: self.0.get(), lifetime: PhantomData })
    }
}

pub(crate) struct ScopedIter<'a, T: ?Sized> {
    next: *const Node<T>,
    lifetime: PhantomData<&'a T>,
}

impl<'a, T: ?Sized> Iterator for ScopedIter<'a, T> {
    type Item = &'a T;

    #[inline]
    fn next(&mut self) -> Option<&'a T> {
        // SAFETY: each node and its value belong to a `push` further up this thread's stack than the `with` that
        // created this iterator, and `'a` ends with that `with`.
        let (node, value) = unsafe { self.next.as_ref().map(|node| (node, node.value.as_ref())) }?;
        self.next = node.outer;
        Some(value)
    }
}

/// An executor further up this thread's stack, which a blocking call keeps from running its tasks.
pub trait OuterExecutor {
    /// Runs one of its tasks. False if none is ready.
    fn run_next(&self) -> bool;

    /// Whether a blocking call runs its tasks whenever it is idle, and not only once it has stalled.
    fn is_shared(&self) -> bool;
}

impl ScopedStack<dyn OuterExecutor> {
    /// [`push`](Self::push) for an executor that borrows.
    #[inline(always)]
    pub(crate) fn push_borrowed<R>(&self, executor: &dyn OuterExecutor, call: impl FnOnce() -> R) -> R {
        // SAFETY: only the lifetime bound changes. The stack exposes the value during `call` alone, and no method of
        // the trait returns anything that has that lifetime.
        self.push(unsafe { mem::transmute::<&dyn OuterExecutor, &(dyn OuterExecutor + 'static)>(executor) }, call)
    }
}

#[cfg(feature = "tokio")]
impl ScopedLocal<dyn Fn()> {
    /// [`set_scoped`](Self::set_scoped) for a closure that borrows.
    pub(crate) fn set_borrowed<R>(&self, closure: &dyn Fn(), call: impl FnOnce() -> R) -> R {
        // SAFETY: as in `push_borrowed`.
        self.set_scoped(Some(unsafe { mem::transmute::<&dyn Fn(), &(dyn Fn() + 'static)>(closure) }), call)
    }
}
