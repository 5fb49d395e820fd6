//! Lists that are derived from others, and are updated in place.

mod filter;
mod keyed;
mod map;
mod slice;
mod sort;

use super::edit_log::{Edit, Edits};
use super::tree::Tree;
use super::value::{ListValue, Position};
use crate::state_flow::{Computation, InputHandles, create_derived_state};
use crate::{StateInputs, StateList};
use std::any::Any;

/// The states that closures have read for removed items stay dependencies. A view that has more than this many is
/// recomputed once as many items have been replaced as its input has.
const MAX_UNCHECKED_DEPENDENCY_COUNT: usize = 256;

/// What a view keeps besides its items. It is part of the view's value, so that a transaction gets its own copy.
pub(super) trait ViewState: Any + Send + Sync {
    fn clone_boxed(&self) -> Box<dyn ViewState>;
}

impl<S: Clone + Send + Sync + 'static> ViewState for S {
    fn clone_boxed(&self) -> Box<dyn ViewState> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn ViewState> {
    fn clone(&self) -> Self {
        (**self).clone_boxed()
    }
}

/// A list that `update` keeps up to date with `inputs`. If that returns `None`, or if a state that it has read has
/// changed, it is called with a default state and an empty list. Its last parameter is the number of such states.
#[track_caller]
fn derive_list<I: StateInputs, S, U>(
    inputs: I,
    update: impl Fn(<I::Handles as InputHandles>::Values<'_>, &mut S, &mut ListValue<U>, usize) -> Option<()>
    + Send
    + Sync
    + 'static,
) -> StateList<U>
where
    S: Clone + Default + Send + Sync + 'static,
    U: Clone + Send + Sync + 'static,
{
    let compute = move |computation: Computation<'_, '_, ListValue<U>>, snapshots: &mut Option<_>| {
        let snapshots = snapshots.as_ref().expect("the inputs have been read");
        let update = |state: &mut S, output: &mut ListValue<U>, dependency_count: usize| {
            I::Handles::with_values(snapshots, |values| update(values, state, output, dependency_count))
        };
        let update_in_place = |output: &mut ListValue<U>, dependency_count: usize| {
            let mut erased = output.view_state.take()?;
            let state = (&mut *erased as &mut dyn Any).downcast_mut::<S>().expect("a view has one type of state");
            let (is_change, result) = output.run_operation(|output| update(state, output, dependency_count));
            output.view_state = Some(erased);
            result.map(|()| is_change)
        };
        computation.compute_incrementally(update_in_place, || {
            let (mut state, mut output) = (S::default(), ListValue::new(Tree::default()));
            update(&mut state, &mut output, 0).expect("a new view needs no earlier edits");
            ListValue { view_state: Some(Box::new(state)), ..output }
        })
    };
    StateList { state: create_derived_state(inputs.to_handles(), compute, |_, _| false) }
}

/// How far a view has followed its input. By default it has seen an empty list.
#[derive(Clone, Default)]
struct InputPosition(Option<Position>);

impl InputPosition {
    /// The normalized edits since the last call.
    #[inline]
    fn advance<'a, T>(&mut self, input: &'a ListValue<T>) -> Option<Edits<'a>> {
        match self.0.replace(input.get_position()) {
            Some(position) => input.get_edits_since(position),
            None => Some(Edits::from_iter((!input.snapshot.is_empty()).then(|| Edit::Insert(0..input.items().len())))),
        }
    }
}

impl<T: Clone + Send + Sync + 'static> StateList<T> {
    /// A view that calls `apply` for each normalized edit of this list, with the final items of that.
    #[track_caller]
    fn derive_from_edits<S, U>(
        &self,
        apply: impl Fn(Edit, &Tree<T>, &mut S, &mut ListValue<U>) + Send + Sync + 'static,
    ) -> StateList<U>
    where
        S: Clone + Default + Send + Sync + 'static,
        U: Clone + Send + Sync + 'static,
    {
        derive_list(&self.state, move |input, state: &mut (InputPosition, usize, S), output, dependency_count| {
            let (position, replaced_count, state) = state;
            if dependency_count > MAX_UNCHECKED_DEPENDENCY_COUNT && *replaced_count > input.items().len() {
                return None;
            }
            for edit in position.advance(input)?.iter() {
                *replaced_count = replaced_count.saturating_add(match edit {
                    Edit::Remove(range) => range.len(),
                    Edit::Update(_) => 1,
                    Edit::Insert(_) | Edit::Move { .. } => 0,
                });
                apply(edit.clone(), input.items(), state, output);
            }
            Some(())
        })
    }
}
