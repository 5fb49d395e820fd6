//! Typed errors that cost infallible flows nothing: no `Result`, no conversions.

use std::error::Error;
use std::fmt::Display;

/// The error of a flow that cannot fail. Its terminals return values without a `Result`.
// It must not implement `Display`, or the impls below would overlap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Never {}

#[allow(clippy::to_string_trait_impl, reason = "it cannot be `Display`")]
impl ToString for Never {
    fn to_string(&self) -> String {
        match *self {}
    }
}

impl From<Never> for Box<dyn Error + Send + Sync> {
    fn from(never: Never) -> Self {
        match never {}
    }
}

/// What a flow or a job can fail with: [`Never`], or any type that is [`Display`].
///
/// The error of a job must also be `Debug`, through which a [`JobError`](crate::JobError) keeps its causes.
///
/// Code that is generic over a flow does not know whether a terminal returns a `Result`. It calls `into_result` on the
/// terminal to get one, and prints the error with `to_string` or [`as_display`](Self::as_display).
///
/// ```
/// use flowline::prelude::*;
///
/// async fn count_values<F: Flow>(source: F) -> Result<usize, String> {
///     Ok(source.to_vec().into_result().await.map_err(|error| error.to_string())?.len())
/// }
/// assert_eq!(run_blocking(count_values(flow_of([7, 8]))), Ok(2));
/// assert_eq!(run_blocking(count_values(failing::<u8, _>(404))), Err("404".to_owned()));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the error of a flow or a job",
    note = "an error must implement `Display`"
)]
pub trait Failure: Sized + ToString + Widen<Self> + Unify<Never, Out = Self> {
    /// What a terminal returns: `T`, or `Result<T, Self>`.
    type Output<T>;
    /// `Output<()>`, known to generic code as an [`Outcome`].
    type Done: Outcome<Error = Self>;
    /// Unwraps a result that cannot be an error.
    fn output<T>(result: Result<T, Self>) -> Self::Output<T>;
    /// The inverse of [`output`](Self::output).
    ///
    /// # Errors
    ///
    /// If `output` is an error.
    fn convert_to_result<T>(output: Self::Output<T>) -> Result<T, Self>;
    /// [`output`](Self::output) for a result with no value.
    fn done(result: Result<(), Self>) -> Self::Done;
    /// The error's message.
    fn as_display(&self) -> &dyn Display;
}

#[diagnostic::do_not_recommend]
impl Failure for Never {
    type Output<T> = T;
    type Done = ();

    fn output<T>(Ok(value): Result<T, Self>) -> T {
        value
    }

    fn convert_to_result<T>(value: T) -> Result<T, Self> {
        Ok(value)
    }

    #[inline]
    fn done(_: Result<(), Self>) {}

    fn as_display(&self) -> &dyn Display {
        match *self {}
    }
}

impl<E: Display> Failure for E {
    type Output<T> = Result<T, E>;
    type Done = Result<(), E>;

    fn output<T>(result: Result<T, E>) -> Result<T, E> {
        result
    }

    fn convert_to_result<T>(result: Result<T, E>) -> Result<T, E> {
        result
    }

    fn done(result: Result<(), E>) -> Result<(), E> {
        result
    }

    fn as_display(&self) -> &dyn Display {
        self
    }
}

/// What the body of a flow or a job may return: `()` or `Result<(), E>`. It may also loop indefinitely.
#[diagnostic::on_unimplemented(
    message = "this body returns `{Self}`, but must return `()` or `Result<(), E>`",
    note = "end it with `;` or `Ok(())`; a flow's values go through `out.emit(..).await`, and a job with a result is `spawn`"
)]
pub trait Outcome {
    /// `E`, or [`Never`].
    type Error: Failure;
    /// The outcome as a `Result`.
    fn into_result(self) -> Result<(), Self::Error>;
}

impl Outcome for () {
    type Error = Never;

    fn into_result(self) -> Result<(), Never> {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl Outcome for ! {
    type Error = Never;

    fn into_result(self) -> Result<(), Never> {
        self
    }
}

impl<E: Failure> Outcome for Result<(), E> {
    type Error = E;

    fn into_result(self) -> Self {
        self
    }
}

/// The error of two flows that are joined into one: the one they share, or the one that is not [`Never`].
#[diagnostic::on_unimplemented(
    message = "these flows fail with different errors, `{Self}` and `{B}`",
    note = "convert one of them with `.map_err(..)` or `.err_into()`"
)]
pub trait Unify<B> {
    /// The common error.
    type Out: Failure;
    /// Converts the first flow's error.
    fn left(self) -> Self::Out;
    /// Converts the second flow's error.
    fn right(other: B) -> Self::Out;
}

#[diagnostic::do_not_recommend]
impl<E: Failure> Unify<E> for Never {
    type Out = E;

    fn left(self) -> E {
        match self {}
    }

    fn right(other: E) -> E {
        other
    }
}

impl<E: Display> Unify<Never> for E {
    type Out = E;

    fn left(self) -> E {
        self
    }

    fn right(other: Never) -> E {
        match other {}
    }
}

impl<E: Display> Unify<E> for E {
    type Out = E;

    fn left(self) -> E {
        self
    }

    fn right(other: E) -> E {
        other
    }
}

/// Lets a flow with this error fail with `E`: it is `E` already, or it is [`Never`].
///
/// The `try_` operators use it to infer `E` from the flow, or from their closure if the flow cannot fail.
#[diagnostic::on_unimplemented(
    message = "this flow fails with `{Self}`, but `{E}` is asked for",
    note = "convert the flow's error with `.map_err(..)` or `.err_into()`, or the closure's with `?`"
)]
pub trait Widen<E>: Unify<E, Out = E> {}

#[diagnostic::do_not_recommend]
impl<E: Failure> Widen<E> for Never {}

impl<E: Display> Widen<E> for E {}

/// [`Into`] for the error of a flow. [`Never`] converts into every type.
#[diagnostic::on_unimplemented(
    message = "this flow's error, `{Self}`, does not convert into `{E}`",
    note = "implement `From<{Self}>` for `{E}`, or convert it with `.map_err(..)`"
)]
pub trait IntoError<E> {
    /// Converts the error.
    fn into_error(self) -> E;
}

#[diagnostic::do_not_recommend]
impl<E> IntoError<E> for Never {
    fn into_error(self) -> E {
        match self {}
    }
}

#[diagnostic::do_not_recommend]
impl<Source: Display + Into<E>, E> IntoError<E> for Source {
    fn into_error(self) -> E {
        self.into()
    }
}
