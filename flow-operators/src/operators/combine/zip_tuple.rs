//! `zip` of more than two flows: the first is zipped with the zip of the rest.

use crate::internal::sync_transform::{ItemTransform, SyncTransform};
use crate::operators::combine::CombineExt;
use crate::operators::combine::zip::Zip;
use flow_core::{Flow, Unify, impl_opaque_debug};

/// Emits `join` of the first values of a tuple of 2 to 12 flows, then of the second ones, and so on.
///
/// All flows start immediately. It buffers at most two values of each, and suspends those that are further ahead. When
/// one ends or fails, the others are stopped, as in [`CombineExt::zip`].
///
/// ```
/// # use flowline::prelude::*;
/// # run_blocking(async {
/// let columns = (from_iter(1..), flow_of(["ada", "bob"]), flow_of([36, 41, 19]));
/// let rows = zip(columns, |id, name, age| format!("{id} {name} {age}"));
/// assert_eq!(rows.to_vec().await, ["1 ada 36", "2 bob 41"]);
/// # });
/// ```
#[doc(alias = "zipArray")]
pub fn zip<Flows: ZipTuple<F>, F>(flows: Flows, join: F) -> SyncTransform<Flows::Nested, Unnest<F, Flows::Values>> {
    SyncTransform::new(flows.nest(), Unnest(join, std::marker::PhantomData))
}

/// A tuple of 2 to 12 flows, whose values the closure `F` takes: the first argument of [`zip`].
#[diagnostic::on_unimplemented(message = "`{Self}` is not a tuple of 2 to 12 flows with one error type")]
pub trait ZipTuple<F> {
    /// A flow of pairs, each of a value of the first flow and of such a pair for the rest.
    type Nested;
    /// A tuple of the flows' items.
    type Values;

    #[doc(hidden)]
    fn nest(self) -> Self::Nested;
}

/// A list of flows, `(A, (B, (C,)))`.
pub trait Nest {
    type Flow: Flow;

    fn zip_nested(self) -> Self::Flow;
}

impl<A: Flow> Nest for (A,) {
    type Flow = A;

    fn zip_nested(self) -> A {
        self.0
    }
}

impl<A, Rest, T, U, E> Nest for (A, Rest)
where
    A: Flow<Item = T, Error: Unify<E>>,
    Rest: Nest<Flow: Flow<Item = U, Error = E>>,
{
    type Flow = Zip<A, Rest::Flow, fn(T, U) -> (T, U), T, U, <A::Error as Unify<E>>::Out>;

    fn zip_nested(self) -> Self::Flow {
        self.0.zip(self.1.zip_nested(), |value, rest| (value, rest))
    }
}

/// Calls a closure with the parts of nested pairs.
pub struct Unnest<F, Values>(F, std::marker::PhantomData<fn(Values)>);

impl<F: Clone, Values> Clone for Unnest<F, Values> {
    fn clone(&self) -> Self {
        Unnest(self.0.clone(), self.1)
    }
}

impl_opaque_debug!(Unnest<F, Values>);

macro_rules! list {
    ($last:ident) => { ($last,) };
    ($first:ident $($rest:ident)+) => { ($first, list!($($rest)+)) };
}

macro_rules! pairs {
    ($last:ident) => { $last };
    ($first:ident $($rest:ident)+) => { ($first, pairs!($($rest)+)) };
}

macro_rules! impl_for_tuple {
    ($(($name:ident $F:ident $T:ident))+) => {
        impl<$($F: Flow<Item = $T>, $T,)+ V, F: FnMut($($T),+) -> V> ZipTuple<F> for ($($F,)+)
        where
            list!($($F)+): Nest,
        {
            type Nested = <list!($($F)+) as Nest>::Flow;
            type Values = ($($T,)+);

            fn nest(self) -> Self::Nested {
                let ($($name,)+) = self;
                list!($($name)+).zip_nested()
            }
        }

        impl<$($T,)+ V, F: FnMut($($T),+) -> V> ItemTransform<pairs!($($T)+)> for Unnest<F, ($($T,)+)> {
            type Out = V;

            fn transform_item(&mut self, pairs!($($name)+): pairs!($($T)+)) -> Option<V> {
                Some((self.0)($($name),+))
            }
        }
    };
}

flow_core::for_each_tuple!(impl_for_tuple);
