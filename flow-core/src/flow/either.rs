//! One of two flows, with no box.

use super::{Boundary, Collector, Flow};
use crate::Unify;
use pin_project::pin_project;
use std::pin::Pin;
use std::task::{Context, Poll};

/// One of two flows with the same items, for the arms of an `if` or a `match`. It behaves and fuses as that flow does.
///
/// ```
/// use flowline::prelude::*;
///
/// fn digits(all: bool) -> impl Flow<Item = u8, Error = Never> {
///     if all { Either::Left(from_iter(0..10)) } else { Either::Right(flow_of([0, 1])) }
/// }
/// assert_eq!(run_blocking(digits(false).to_vec()), [0, 1]);
/// ```
#[derive(Debug, Clone)]
#[must_use = "a flow does nothing until it is collected"]
#[pin_project(project = EitherProjection)]
pub enum Either<A, B> {
    /// The first flow.
    Left(#[pin] A),
    /// The second flow.
    Right(#[pin] B),
}

impl<A: Flow<Error: Unify<B::Error>>, B: Flow<Item = A::Item>> Flow for Either<A, B> {
    type Item = A::Item;
    type Error = <A::Error as Unify<B::Error>>::Out;

    #[inline]
    fn poll_collect<C: Collector<A::Item> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Self::Error>> {
        match self.project() {
            EitherProjection::Left(flow) => flow.poll_collect(cx, out).map_err(<A::Error as Unify<B::Error>>::left),
            EitherProjection::Right(flow) => flow.poll_collect(cx, out).map_err(<A::Error as Unify<B::Error>>::right),
        }
    }

    fn boundary(&mut self) -> Option<Boundary<'_, A::Item>> {
        match self {
            Self::Left(flow) => flow.boundary(),
            Self::Right(flow) => flow.boundary(),
        }
    }
}
