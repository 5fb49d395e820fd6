//! The functions that derive a state from others.

use super::computation::{Computation, create_derived_state};
use super::inputs::{AnyState, InputHandles};
use crate::{StateFlow, StateInputs};
use std::mem::DropGuard;

/// A state that `compute` derives from whichever states and lists it reads. It needs no scope and has no lag.
///
/// - **Dependencies** are what the last run has read, other than through [`run_untracked`](crate::run_untracked).
/// - **It is lazy.** `compute` runs when the state is read or collected and a dependency has changed, on the reader's
///   thread and under no lock. A result equal to the last is not emitted, and recomputes nothing further down.
/// - **It is consistent.** `compute` sees values that its dependencies all had at one moment, also while other threads
///   write. Keep it pure: threads that read at the same time may each run it, and a run that another thread's writes
///   have overtaken may be unwound at a read and started again.
/// - **Collectors** count as subscribers of the states that it currently depends on, and complete once none of those
///   can change.
/// - **Cost.** A write marks the states that depend on it, and a read recomputes only marked ones. The graph may have
///   any depth.
///
/// # Panics
///
/// A read panics if `compute` does, if the state depends on itself, or if `compute` writes a state that it has read.
/// The next read runs `compute` again.
///
/// ```
/// use flowline::prelude::*;
///
/// let (drafts, selected_index) = (["a", "b"].map(MutableStateFlow::new), MutableStateFlow::new(0));
/// let selected_draft = derive_state({
///     let (drafts, selected_index) = (drafts.clone(), selected_index.clone());
///     move || drafts[selected_index.value()].value()
/// });
/// drafts[0].set("edited");
/// assert_eq!(selected_draft.value(), "edited");
/// selected_index.set(1);
/// assert_eq!(selected_draft.value(), "b");
/// ```
#[track_caller]
#[doc(alias = "derivedStateOf", alias = "computed", alias = "memo")]
pub fn derive_state<T>(compute: impl Fn() -> T + Send + Sync + 'static) -> StateFlow<T>
where
    T: Clone + PartialEq + Send + Sync + 'static,
{
    derive_state_with_equality(compute, T::eq)
}

/// [`derive_state`] with your own equality for the results. With `|_, _| false` each result is a change.
///
/// ```
/// use flowline::prelude::*;
///
/// let name = MutableStateFlow::new("ada");
/// let tracked_name = name.clone();
/// let shown = derive_state_with_equality(move || tracked_name.value(), |a, b| a.eq_ignore_ascii_case(b));
/// assert_eq!(shown.value(), "ada");
/// name.set("ADA");
/// assert_eq!(shown.value(), "ada");
/// ```
#[track_caller]
pub fn derive_state_with_equality<T: Clone + Send + Sync + 'static>(
    compute: impl Fn() -> T + Send + Sync + 'static,
    is_same: impl Fn(&T, &T) -> bool + Send + Sync + 'static,
) -> StateFlow<T> {
    create_derived_state(
        (),
        move |computation: Computation<'_, '_, T>, _: &mut _| computation.compute(&compute),
        is_same,
    )
}

/// [`derive_state`] for a closure that takes the values of `inputs` by reference. What else it reads is tracked too.
///
/// ```
/// use flowline::prelude::*;
///
/// let (price, count, rebate) = (MutableStateFlow::new(30), MutableStateFlow::new(1), MutableStateFlow::new(5));
/// let total = combine_states((&price, &count, &rebate), |(price, count, rebate)| price * count - rebate);
/// count.set(3);
/// assert_eq!(total.value(), 85);
///
/// let fields = [MutableStateFlow::new(true), MutableStateFlow::new(false)];
/// let is_valid = combine_states(&fields, |fields| fields.into_iter().all(|&valid| valid));
/// fields[1].set(true);
/// assert!(is_valid.value());
/// ```
#[doc(alias = "combineStates")]
#[track_caller]
pub fn combine_states<I: StateInputs, U>(
    inputs: I,
    compute: impl Fn(<I::Handles as InputHandles>::Values<'_>) -> U + Send + Sync + 'static,
) -> StateFlow<U>
where
    U: Clone + PartialEq + Send + Sync + 'static,
{
    combine_states_with_equality(inputs, compute, U::eq)
}

/// [`combine_states`] with your own equality for the results. With `|_, _| false` each result is a change.
///
/// ```
/// use flowline::prelude::*;
///
/// let celsius = MutableStateFlow::new(20.0);
/// let kelvin = combine_states_with_equality(&celsius, |celsius| celsius + 273.0, |a: &f64, b| (a - b).abs() < 0.5);
/// assert_eq!(kelvin.value(), 293.0);
/// celsius.set(20.25);
/// assert_eq!(kelvin.value(), 293.0);
/// ```
#[track_caller]
pub fn combine_states_with_equality<I: StateInputs, U>(
    inputs: I,
    compute: impl Fn(<I::Handles as InputHandles>::Values<'_>) -> U + Send + Sync + 'static,
    is_same: impl Fn(&U, &U) -> bool + Send + Sync + 'static,
) -> StateFlow<U>
where
    U: Clone + Send + Sync + 'static,
{
    let compute = move |computation: Computation<'_, '_, U>, snapshots: &mut Option<_>| {
        computation.compute(|| {
            // An input that is released early can be edited in place.
            let snapshots = DropGuard::new(snapshots, |snapshots| _ = snapshots.take_if(|_| !I::Handles::IS_CACHED));
            I::Handles::with_values(snapshots.as_ref().expect("the closure runs once"), &compute)
        })
    };
    create_derived_state(inputs.to_handles(), compute, is_same)
}

impl<T: Clone + Send + Sync + 'static> StateFlow<T> {
    /// A state computed from this one, with no scope and no lag. See [`derive_state`] for the rules.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let name = MutableStateFlow::new(String::new());
    /// let can_submit = name.map_state(|name| !name.is_empty());
    /// name.set("Ada".to_owned());
    /// assert!(can_submit.value());
    /// ```
    #[doc(alias = "mapState", alias = "select")]
    #[track_caller]
    pub fn map_state<U>(&self, compute: impl Fn(&T) -> U + Send + Sync + 'static) -> StateFlow<U>
    where
        U: Clone + PartialEq + Send + Sync + 'static,
    {
        combine_states(self, compute)
    }

    /// A state that has the value of whichever state `select` returns for this one's. It switches with no lag.
    ///
    /// `select` runs again only when this state or something that it has read changes, so it may create the state that
    /// it returns. Collectors subscribe to the selected state alone. See [`derive_state`] for the rules.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let (drafts, selected_index) = (["a", "b"].map(MutableStateFlow::new), MutableStateFlow::new(0));
    /// let views = drafts.each_ref().map(MutableStateFlow::as_state_flow);
    /// let selected_draft = selected_index.flat_map_state(move |&index| views[index].clone());
    /// selected_index.set(1);
    /// drafts[1].set("edited");
    /// assert_eq!(selected_draft.value(), "edited");
    /// ```
    #[track_caller]
    #[doc(alias = "switchMap", alias = "flatten")]
    pub fn flat_map_state<S: AnyState<Value: PartialEq>>(
        &self,
        select: impl Fn(&T) -> S + Send + Sync + 'static,
    ) -> StateFlow<S::Value> {
        self.map_state(move |value| select(value).to_state_flow()).map_state(StateFlow::value)
    }

    /// A state computed from this one and another, with no scope and no lag. See [`derive_state`] for the rules.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let (width, height) = (MutableStateFlow::new(2), MutableStateFlow::new(3));
    /// let area = width.combine_state(&height, |width, height| width * height);
    /// height.set(5);
    /// assert_eq!(area.value(), 10);
    /// ```
    #[doc(alias = "combineState")]
    #[track_caller]
    pub fn combine_state<B, U>(
        &self,
        other: &StateFlow<B>,
        compute: impl Fn(&T, &B) -> U + Send + Sync + 'static,
    ) -> StateFlow<U>
    where
        B: Clone + Send + Sync + 'static,
        U: Clone + PartialEq + Send + Sync + 'static,
    {
        combine_states((self, other), move |(a, b)| compute(a, b))
    }
}
