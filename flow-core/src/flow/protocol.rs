//! The two traits that every source, operator and terminal is written against.

use super::Boundary;
use crate::Failure;
use std::pin::Pin;
use std::task::{Context, Poll};

/// A sequence of values that arrive over time, and then completion or an error.
///
/// A flow is cold: nothing runs until it is collected, collecting consumes it, and a clone runs from the start.
/// Dropping it cancels it. Most flows come from [`flow`](crate::flow) or [`from_iter`](crate::from_iter) and operators.
///
/// # Implementing it
///
/// A flow pushes: it loops inside [`poll_collect`](Self::poll_collect) and passes each value to a [`Collector`].
///
/// 1. It emits only when the collector is ready, and ends only when the collector has finished the last value.
/// 2. It polls the collector only with the waker that it was given, never an inner flow's or a body's.
/// 3. It calls the collector outside any context or cleanup owner that it installs.
/// 4. It polls all that is alive: its upstream, its inner flows, and a collector that is not ready.
/// 5. It accepts nothing more from upstream for a collector that [is closed](Collector::is_closed).
/// 6. If it queues, it polls a pending collector between values. If it drops values, it reserves one for a waiting
///    collector, and accepts all ready input before it delivers.
/// 7. If its values are flows, it queues for them and keeps polling upstream.
///
/// A source also polls a [`Pace`](crate::Pace) before each value, which is how it is cancelled and shares its thread.
///
/// ```
/// use flowline::{Collector, Pace, prelude::*};
/// use std::pin::Pin;
/// use std::task::{Context, Poll, ready};
///
/// struct Countdown(u32);
///
/// impl Flow for Countdown {
///     type Item = u32;
///     type Error = Never;
///
///     fn poll_collect<C: Collector<u32> + ?Sized>(
///         mut self: Pin<&mut Self>,
///         cx: &mut Context<'_>,
///         out: &mut C,
///     ) -> Poll<Result<(), Never>> {
///         ready!(out.poll_ready(cx));
///         let mut pace = Pace::begin();
///         while self.0 > 0 {
///             ready!(pace.poll_next(cx));
///             self.0 -= 1;
///             ready!(out.emit(cx, self.0));
///         }
///         Poll::Ready(Ok(()))
///     }
/// }
///
/// assert_eq!(run_blocking(Countdown(3).to_vec()), [2, 1, 0]);
/// ```
#[must_use = "a flow does nothing until it is collected"]
#[doc(alias("AbstractFlow", "Flowable", "Observable"))]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a flow",
    note = "`from_iter(..)` makes a flow of a collection, `flow_of([..])` of some values, and `flow(async |mut out| ..)` of async code"
)]
pub trait Flow {
    /// The values.
    type Item;
    /// What it can fail with; [`Never`](crate::Never) if it cannot.
    type Error: Failure;

    /// Pushes values into `out`, which is the same downstream in every call and is ready at the first.
    ///
    /// Once this is ready, nothing that the flow started is still running, and it must not be polled again.
    fn poll_collect<C: Collector<Self::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Self::Error>>;

    /// The queue that this flow ends in, if any, for the next operator to fuse with.
    fn boundary(&mut self) -> Option<Boundary<'_, Self::Item>> {
        None
    }
}

/// The downstream side of a [`Flow`].
#[doc(alias = "FlowCollector")]
pub trait Collector<T> {
    /// Emits a value, and is ready if downstream has finished with it. After `Pending`, the next value has to wait for
    /// [`poll_ready`](Self::poll_ready).
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()>;

    /// Drives the work on the last value, and is ready once that is finished.
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()>;

    /// Whether downstream has stopped: it then stays pending, and is about to drop the flow.
    fn is_closed(&self) -> bool;
}

impl<T, C: Collector<T> + ?Sized> Collector<T> for &mut C {
    #[inline]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        (**self).emit(cx, value)
    }

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        (**self).poll_ready(cx)
    }

    #[inline]
    fn is_closed(&self) -> bool {
        (**self).is_closed()
    }
}
