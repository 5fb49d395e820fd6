//! The consumers of terminals that return one result.

use crate::internal::terminal::Consumer;
use flow_core::{Failure, Unify, Widen, impl_opaque_debug};
use std::ops::ControlFlow;
use std::ops::ControlFlow::{Break, Continue};

/// Why [`single`](crate::CollectExt::single) has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotSingle {
    /// The flow completed without a value.
    #[error("expected one value, but the flow was empty")]
    Empty,
    /// The flow emitted a second value.
    #[error("expected one value, but the flow had more")]
    Several,
}

impl_opaque_debug!(First<T>, Single<T>, Fold<A, F>, TryFold<A, E, F>, ReduceFn<F>, AnyAll<F>);

pub struct First<T>(pub(super) Option<T>);

impl<T, E: Failure> Consumer<T, E> for First<T> {
    type Output = E::Output<Option<T>>;
    type Result = Result<Option<T>, E>;

    const CONVERT_RESULT: fn(Self::Result) -> Self::Output = E::output;

    #[inline]
    fn accept(&mut self, value: T) -> ControlFlow<()> {
        self.0 = Some(value);
        Break(())
    }

    fn finish(self, end: Result<(), E>) -> Self::Result {
        end.map(|()| self.0)
    }
}

pub struct Single<T>(pub(super) Result<T, NotSingle>);

impl<T, E: Failure> Consumer<T, E> for Single<T> {
    type Output = E::Output<Result<T, NotSingle>>;
    type Result = Result<Result<T, NotSingle>, E>;

    const CONVERT_RESULT: fn(Self::Result) -> Self::Output = E::output;

    fn accept(&mut self, value: T) -> ControlFlow<()> {
        self.0 = if self.0.is_ok() { Err(NotSingle::Several) } else { Ok(value) };
        if self.0.is_ok() { Continue(()) } else { Break(()) }
    }

    fn finish(self, end: Result<(), E>) -> Self::Result {
        end.map(|()| self.0)
    }
}

pub struct Fold<A, F> {
    /// `None` only while `accumulate` has it.
    pub(super) total: Option<A>,
    pub(super) accumulate: F,
}

impl<T, E: Failure, A, F: FoldFn<A, T>> Consumer<T, E> for Fold<A, F> {
    type Output = E::Output<A>;
    type Result = Result<A, E>;

    const CONVERT_RESULT: fn(Self::Result) -> Self::Output = E::output;

    #[inline]
    fn accept(&mut self, value: T) -> ControlFlow<()> {
        self.total = self.total.take().map(|total| self.accumulate.accumulate(total, value));
        Continue(())
    }

    fn finish(self, end: Result<(), E>) -> Self::Result {
        end.map(|()| self.total.expect("`fold` has its accumulator"))
    }
}

/// Adds a value to an accumulator: a closure, or a named function type.
pub trait FoldFn<A, T> {
    fn accumulate(&mut self, total: A, value: T) -> A;
}

impl<A, T, F: FnMut(A, T) -> A> FoldFn<A, T> for F {
    fn accumulate(&mut self, total: A, value: T) -> A {
        self(total, value)
    }
}

#[derive(Debug)]
pub struct LastFn;

impl<T> FoldFn<Option<T>, T> for LastFn {
    fn accumulate(&mut self, previous: Option<T>, value: T) -> Option<T> {
        // A destructor that panics after the result has been created would leak that.
        drop(previous);
        Some(value)
    }
}

#[derive(Debug)]
pub struct CountFn;

impl<T> FoldFn<usize, T> for CountFn {
    fn accumulate(&mut self, count: usize, _: T) -> usize {
        count + 1
    }
}

pub struct ReduceFn<F>(pub(super) F);

impl<T, F: FnMut(T, T) -> T> FoldFn<Option<T>, T> for ReduceFn<F> {
    #[inline]
    fn accumulate(&mut self, total: Option<T>, value: T) -> Option<T> {
        Some(match total {
            Some(total) => (self.0)(total, value),
            None => value,
        })
    }
}

pub struct TryFold<A, E, F> {
    pub(super) total: Option<Result<A, E>>,
    pub(super) accumulate: F,
}

impl<T, UpError, A, E: Failure, F> Consumer<T, UpError> for TryFold<A, E, F>
where
    UpError: Widen<E>,
    F: FnMut(A, T) -> Result<A, E>,
{
    type Output = E::Output<A>;
    type Result = Result<A, E>;

    const CONVERT_RESULT: fn(Self::Result) -> Self::Output = E::output;

    #[inline]
    fn accept(&mut self, value: T) -> ControlFlow<()> {
        self.total = self.total.take().map(|total| (self.accumulate)(total?, value));
        if matches!(self.total, Some(Ok(_))) { Continue(()) } else { Break(()) }
    }

    fn finish(self, end: Result<(), UpError>) -> Self::Result {
        end.map_err(Unify::left).and_then(|()| self.total.expect("`try_fold` has its accumulator"))
    }
}

pub struct AnyAll<F> {
    pub(super) predicate: F,
    /// The result of `predicate` that inverts the output and stops the flow.
    pub(super) short_circuit_value: bool,
    pub(super) output: bool,
}

impl<T, E: Failure, F: FnMut(T) -> bool> Consumer<T, E> for AnyAll<F> {
    type Output = E::Output<bool>;
    type Result = Result<bool, E>;

    const CONVERT_RESULT: fn(Self::Result) -> Self::Output = E::output;

    #[inline]
    fn accept(&mut self, value: T) -> ControlFlow<()> {
        if (self.predicate)(value) != self.short_circuit_value {
            return Continue(());
        }
        self.output = !self.output;
        Break(())
    }

    fn finish(self, end: Result<(), E>) -> Self::Result {
        end.map(|()| self.output)
    }
}
