//! `combine` of a fixed number of inputs, each of its own type. They are few, so they share the task's waker.

use crate::operators::combine::driver::{Combine, CombineFn, Inputs, Round};
use flow_core::operator::{CompletionState, ConcurrentInput, SingleItemCollector};
use flow_core::{Failure, Flow, Never, Unify, impl_opaque_debug};
use pin_project::pin_project;
use std::pin::Pin;
use std::task::Context;

/// The input `F` with its latest value, and the inputs after it.
#[pin_project]
pub struct Input<F, T, Rest> {
    latest: Option<T>,
    /// It emitted a value in the last round.
    suspended: bool,
    #[pin]
    flow: ConcurrentInput<F>,
    #[pin]
    rest: Rest,
}

/// The end of the list.
#[derive(Clone, Debug)]
pub struct End;

impl<F, T, Rest> Input<F, T, Rest> {
    pub(crate) fn new(flow: F, rest: Rest) -> Self {
        Input { latest: None, suspended: false, flow: ConcurrentInput::new(flow), rest }
    }
}

impl<F: Flow<Item = T, Error: Unify<Rest::Error>>, T, Rest: Inputs> Inputs for Input<F, T, Rest> {
    type Error = <F::Error as Unify<Rest::Error>>::Out;

    #[inline]
    fn poll_round<E>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        round: &mut Round,
        completion: &mut CompletionState<E>,
        widen: impl Fn(Self::Error) -> E,
    ) {
        let this = self.project();
        if round.begin_input_poll() && (round.is_first || *this.suspended) {
            let mut item = None;
            let mut out = SingleItemCollector::new(&mut item);
            let widen = |error| widen(Unify::<Rest::Error>::left(error));
            completion.poll_input(this.flow, |flow| flow.poll_collect(cx, &mut out).map_err(widen));
            *this.suspended = item.is_some();
            if item.is_some() {
                *this.latest = item;
                round.record_update(round.poll_count - 1);
            }
        }
        if !completion.has_failed() {
            this.rest.poll_round(cx, round, completion, |error| widen(<F::Error as Unify<Rest::Error>>::right(error)));
        }
    }

    fn are_all_stopped(&self) -> bool {
        self.flow.is_stopped() && self.rest.are_all_stopped()
    }
}

impl Inputs for End {
    type Error = Never;

    #[inline]
    fn poll_round<E>(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        _: &mut Round,
        _: &mut CompletionState<E>,
        _: impl Fn(Never) -> E,
    ) {
    }

    fn are_all_stopped(&self) -> bool {
        true
    }
}

impl<F: Clone, T, Rest: Clone> Clone for Input<F, T, Rest> {
    fn clone(&self) -> Self {
        Input { latest: None, suspended: false, flow: self.flow.clone(), rest: self.rest.clone() }
    }
}

impl_opaque_debug!(Input<F, T, Rest>);

/// A tuple of 2 to 12 flows, whose values the closure `F` takes by reference: the first argument of
/// [`combine`](crate::combine()).
#[diagnostic::on_unimplemented(
    message = "these flows cannot be combined with this closure",
    note = "the flows need one error type: convert the others with `.err_into()` or `.map_err(..)`",
    note = "pass a tuple of 2 to 12 flows, and a closure with one parameter for each; `combine_all` takes a collection"
)]
pub trait CombineTuple<F> {
    /// The flows, each with a slot for its latest value.
    type Inputs;
    /// The error that they share.
    type Error: Failure;

    #[doc(hidden)]
    fn into_inputs(self) -> Self::Inputs;
}

macro_rules! list {
    (type) => { End };
    (type $F:ident $T:ty, $($rest:tt)*) => { Input<$F, $T, list!(type $($rest)*)> };
    (new) => { End };
    (new $flow:ident $($rest:ident)*) => { Input::new($flow, list!(new $($rest)*)) };
    (pattern) => { End };
    (pattern $value:ident $($rest:ident)*) => { Input { latest: Some($value), rest: list!(pattern $($rest)*), .. } };
}

macro_rules! impl_for_tuple {
    ($(($name:ident $F:ident $T:ident))+) => {
        impl<$($F, $T,)+ V, F: FnMut($(&$T),+) -> V> CombineFn<F> for list!(type $($F $T,)+)
        where
            Self: Inputs,
        {
            type Output = V;

            #[inline]
            fn transform(&self, transform: &mut F) -> Option<V> {
                let list!(pattern $($name)+) = self else { return None };
                Some(transform($($name),+))
            }
        }

        impl<$($F: Flow<Item = $T>, $T,)+ V, F: FnMut($(&$T),+) -> V> CombineTuple<F> for ($($F,)+)
        where
            list!(type $($F $T,)+): Inputs,
        {
            type Inputs = list!(type $($F $T,)+);
            type Error = <Self::Inputs as Inputs>::Error;

            fn into_inputs(self) -> Self::Inputs {
                let ($($name,)+) = self;
                list!(new $($name)+)
            }
        }
    };
}

flow_core::for_each_tuple!(impl_for_tuple);

/// The two inputs of [`CombineExt::combine`].
pub(crate) type Pair<A, T, B, U> = Input<A, T, Input<B, U, End>>;

/// Emits `transform` of the latest values of a tuple of 2 to 12 flows, whenever one has a new value.
///
/// The closure takes a reference to each value. See [`CombineExt`](crate::CombineExt) for order, skipping and errors.
///
/// ```
/// # use flowline::prelude::*;
/// # run_blocking(async {
/// let form = (flow_of(["ada"]), flow_of([36]), flow_of([false, true]));
/// let valid = combine(form, |name, age, agreed| !name.is_empty() && *age >= 18 && *agreed);
/// assert_eq!(valid.to_vec().await, [false, true]);
/// # });
/// ```
#[doc(alias = "combineLatest")]
pub fn combine<Flows: CombineTuple<F>, F>(flows: Flows, transform: F) -> Combine<Flows::Inputs, F, Flows::Error> {
    Combine::new(flows.into_inputs(), transform)
}
