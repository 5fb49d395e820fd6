//! Type erasure that keeps a flow fusible.

use super::recursion_limit::{DepthGuard, drop_boxed_flow};
use super::{Boundary, Collector, Flow};
use crate::{Failure, Never};
use parking_lot::Mutex;
use std::any::Any;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

/// Hides a flow's type, for a struct field, a trait method, a collection or recursion.
///
/// A box changes nothing about order, errors or cancellation, and operators fuse through it.
///
/// # Panics
///
/// Collecting or cloning boxes within boxes recurses. Those below the first 64 may use 256 KiB of stack, which is
/// several hundred in a debug build and a few thousand in a release build. Any deeper, it panics and does not overflow.
pub trait BoxExt: Flow + Sized + 'static {
    /// Boxes a flow that can be cloned and sent to other threads.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let flows: Vec<BoxFlow<u8>> = vec![flow_of([7]).boxed(), from_iter(0..2).boxed()];
    /// assert_eq!(run_blocking(from_iter(flows).flat_map_concat(|flow| flow).to_vec()), [7, 0, 1]);
    /// ```
    fn boxed(self) -> BoxFlow<Self::Item, Self::Error>
    where
        Self: Clone + Send, // Without `Send`, use `boxed_local`. Without `Clone`, use `boxed_once`.
    {
        box_if_unboxed(self, |flow| BoxFlow(Mutex::new(Boxed::new(Box::new(flow)))))
    }

    /// Boxes a flow that stays on its thread.
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use std::rc::Rc;
    ///
    /// let shared: LocalBoxFlow<Rc<u8>> = flow_of([Rc::new(1)]).boxed_local();
    /// assert_eq!(run_blocking(shared.clone().to_vec()), [Rc::new(1)]);
    /// ```
    fn boxed_local(self) -> LocalBoxFlow<Self::Item, Self::Error>
    where
        Self: Clone,
    {
        box_if_unboxed(self, |flow| LocalBoxFlow(Boxed::new(Box::new(flow))))
    }

    /// Boxes a one-shot flow: one that cannot be cloned.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let (sender, receiver) = std::sync::mpsc::channel();
    /// sender.send(1).unwrap();
    /// let once: OnceBoxFlow<u8> = from_iter(receiver).take(1).boxed_once();
    /// assert_eq!(run_blocking(once.to_vec()), [1]);
    /// ```
    fn boxed_once(self) -> OnceBoxFlow<Self::Item, Self::Error>
    where
        Self: Send,
    {
        box_if_unboxed(self, |flow| OnceBoxFlow(Boxed::new(Box::new(flow))))
    }
}

impl<F: Flow + 'static> BoxExt for F {}

/// Puts `flow` in a box, unless it is such a box already.
#[inline]
fn box_if_unboxed<F: Any, B: Any>(flow: F, wrap: impl FnOnce(F) -> B) -> B {
    let mut flow = Some(flow);
    let same = (&mut flow as &mut dyn Any).downcast_mut::<Option<B>>().and_then(Option::take);
    same.or_else(|| flow.map(wrap)).expect("the flow is either a box or unboxed")
}

/// Any flow of `T` that is `Clone` and `Send`; see [`BoxExt::boxed`]. It is `Sync` too.
#[must_use = "a flow does nothing until it is collected"]
pub struct BoxFlow<T, E = Never>(
    // Locked only to clone, so that the flow inside need not be `Sync`.
    Mutex<Boxed<dyn DynSendCloneFlow<T, E>>>,
);

/// Any flow of `T` that is `Clone`; see [`BoxExt::boxed_local`].
#[must_use = "a flow does nothing until it is collected"]
pub struct LocalBoxFlow<T, E = Never>(Boxed<dyn DynCloneFlow<T, E>>);

/// Any flow of `T` that is `Send`; see [`BoxExt::boxed_once`].
#[must_use = "a flow does nothing until it is collected"]
pub struct OnceBoxFlow<T, E = Never>(Boxed<dyn DynFlow<T, E> + Send>);

impl<T, E> Clone for BoxFlow<T, E> {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.0.lock().clone_box(DynSendCloneFlow::clone_box)))
    }
}

impl<T, E> Clone for LocalBoxFlow<T, E> {
    fn clone(&self) -> Self {
        Self(self.0.clone_box(DynCloneFlow::clone_box))
    }
}

macro_rules! impl_boxed_flow {
    ($name:ident, |$this:ident| $boxed:expr) => {
        impl<T, E: Failure> Flow for $name<T, E> {
            type Item = T;
            type Error = E;

            #[inline]
            fn poll_collect<C: Collector<T> + ?Sized>(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                mut out: &mut C,
            ) -> Poll<Result<(), E>> {
                let $this = self.get_mut();
                let _depth_guard = DepthGuard::enter();
                $boxed.running().poll_erased(cx, &mut out)
            }

            fn boundary(&mut self) -> Option<Boundary<'_, T>> {
                let $this = self;
                let _depth_guard = DepthGuard::enter();
                $boxed.unstarted.as_mut()?.erased_boundary()
            }
        }

        impl<T, E> fmt::Debug for $name<T, E> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

impl_boxed_flow!(BoxFlow, |this| this.0.get_mut());
impl_boxed_flow!(LocalBoxFlow, |this| this.0);
impl_boxed_flow!(OnceBoxFlow, |this| this.0);

/// A box that is pinned only when it runs, since fusing needs `&mut`.
struct Boxed<F: IntoAny + ?Sized> {
    unstarted: Option<Box<F>>,
    running: Option<Pin<Box<F>>>,
}

impl<F: IntoAny + ?Sized> Boxed<F> {
    fn new(flow: Box<F>) -> Self {
        Self { unstarted: Some(flow), running: None }
    }

    #[inline]
    fn running(&mut self) -> Pin<&mut F> {
        let start = || Box::into_pin(self.unstarted.take().expect("the flow is present until it starts"));
        self.running.get_or_insert_with(start).as_mut()
    }

    fn clone_box(&self, clone: fn(&F) -> Box<F>) -> Self {
        let _depth_guard = DepthGuard::enter();
        Self::new(clone(self.unstarted.as_deref().expect("clone a flow before it is collected, not during")))
    }
}

impl<F: IntoAny + ?Sized> Drop for Boxed<F> {
    #[inline]
    fn drop(&mut self) {
        if let Some(flow) = self.running.take().or_else(|| self.unstarted.take().map(Box::into_pin)) {
            drop_boxed_flow(flow.into_any());
        }
    }
}

/// `Any` itself, as a supertrait, would need `T` and `E` to be `'static` wherever a box is named.
trait IntoAny {
    fn into_any(self: Pin<Box<Self>>) -> Pin<Box<dyn Any>>;
}

impl<F: Any> IntoAny for F {
    fn into_any(self: Pin<Box<Self>>) -> Pin<Box<dyn Any>> {
        self
    }
}

trait DynFlow<T, E>: IntoAny {
    fn poll_erased(self: Pin<&mut Self>, cx: &mut Context<'_>, out: &mut dyn Collector<T>) -> Poll<Result<(), E>>;
    fn erased_boundary(&mut self) -> Option<Boundary<'_, T>>;
}

impl<F: Flow + 'static> DynFlow<F::Item, F::Error> for F {
    fn poll_erased(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut dyn Collector<F::Item>,
    ) -> Poll<Result<(), F::Error>> {
        self.poll_collect(cx, out)
    }

    fn erased_boundary(&mut self) -> Option<Boundary<'_, F::Item>> {
        self.boundary()
    }
}

trait DynSendCloneFlow<T, E>: DynFlow<T, E> + Send {
    fn clone_box(&self) -> Box<dyn DynSendCloneFlow<T, E>>;
}

impl<F: Flow + Clone + Send + 'static> DynSendCloneFlow<F::Item, F::Error> for F {
    fn clone_box(&self) -> Box<dyn DynSendCloneFlow<F::Item, F::Error>> {
        Box::new(self.clone())
    }
}

trait DynCloneFlow<T, E>: DynFlow<T, E> {
    fn clone_box(&self) -> Box<dyn DynCloneFlow<T, E>>;
}

impl<F: Flow + Clone + 'static> DynCloneFlow<F::Item, F::Error> for F {
    fn clone_box(&self) -> Box<dyn DynCloneFlow<F::Item, F::Error>> {
        Box::new(self.clone())
    }
}
