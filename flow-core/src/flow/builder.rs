//! A flow from async code.

use super::{Collector, Emitter, Flow, GeneratorDriver};
use crate::{Failure, Outcome, impl_opaque_debug};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// A flow whose values come from async code.
///
/// `body` starts when the flow is collected, and runs in the collecting task. Each `emit` waits until downstream has
/// finished with the value. The flow fails if `body` returns an error. Cancelling drops `body` at its current `await`;
/// however it terminates, the flow waits for its [`finally`](crate::finally) guards.
///
/// ```
/// use flowline::prelude::*;
/// use std::num::ParseIntError;
///
/// let numbers = flow(async |mut out| {
///     for word in ["1", "2"] {
///         out.emit(word.parse::<u8>()?).await;
///     }
///     Ok::<_, ParseIntError>(())
/// });
/// assert_eq!(run_blocking(numbers.to_vec()), Ok(vec![1, 2]));
/// ```
#[doc(alias = "generate")]
#[inline]
pub fn flow<T, E, F, Fut>(body: F) -> Builder<T, E, F, Fut>
where
    F: FnOnce(Emitter<T>) -> Fut,
    Fut: Future<Output: Outcome<Error = E>>, // The body is async: `async |mut out| ..`.
{
    Builder::new(Some(body))
}

/// [`flow`] for a body that must return a `Result`, which lets Rust infer the type of a `loop` with `?` in it.
///
/// ```
/// use flowline::prelude::*;
///
/// fn halves(mut n: u32) -> impl Flow<Item = u32, Error = &'static str> {
///     try_flow(async move |mut out| {
///         loop {
///             n = n.is_multiple_of(2).then_some(n / 2).ok_or("odd")?;
///             out.emit(n).await;
///         }
///     })
/// }
/// assert_eq!(run_blocking(halves(12).take(2).to_vec()), Ok(vec![6, 3]));
/// assert_eq!(run_blocking(halves(12).to_vec()), Err("odd"));
/// ```
#[inline]
pub fn try_flow<T, E, F, Fut>(body: F) -> Builder<T, E, F, Fut>
where
    F: FnOnce(Emitter<T>) -> Fut,
    Fut: Future<Output = Result<(), E>>,
{
    Builder::new(Some(body))
}

/// The flow that [`flow`] and [`try_flow`] return.
#[must_use = "a flow does nothing until it is collected"]
#[pin_project]
pub struct Builder<T, E, F, Fut> {
    /// Before `running`, so that cleanup which the body registered earlier stays ahead when both are dropped.
    driver: GeneratorDriver<T, Result<(), E>>,
    #[pin]
    running: Option<Fut>,
    body: Option<F>,
}

impl<T, E, F, Fut> Builder<T, E, F, Fut> {
    #[inline]
    fn new(body: Option<F>) -> Self {
        Self { driver: GeneratorDriver::default(), running: None, body }
    }
}

impl<T, E: Failure, F, Fut> Flow for Builder<T, E, F, Fut>
where
    F: FnOnce(Emitter<T>) -> Fut,
    Fut: Future<Output: Outcome<Error = E>>,
{
    type Item = T;
    type Error = E;

    #[inline]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let mut this = self.project();
        if let Some(body) = this.body.take() {
            this.running.set(Some(body(this.driver.emitter())));
        }
        this.driver.poll(cx, out, |cx| {
            let running = this.running.as_mut().as_pin_mut().expect("a flow was polled after it completed");
            let end = ready!(running.poll(cx));
            this.running.set(None);
            Poll::Ready(end.into_result())
        })
    }
}

impl<T, E, F: Clone, Fut> Clone for Builder<T, E, F, Fut> {
    fn clone(&self) -> Self {
        Self::new(self.body.clone())
    }
}

impl_opaque_debug!(Builder<T, E, F, Fut>);
