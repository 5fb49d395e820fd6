//! The forms in which `combine_states` takes its inputs.

use super::graph::{Conflict, GraphCell, Reader};
use super::source::Source;
use crate::{MutableStateFlow, Snapshot, StateFlow};
use flow_core::impl_opaque_debug;
use flow_core::internal::SmallVec;

/// What [`combine_states`](crate::combine_states) reads. A state is a [`StateFlow`] or a [`MutableStateFlow`].
///
/// | Inputs | The closure takes |
/// | --- | --- |
/// | `&state` | `&A` |
/// | `(&a, &b, ..)`, up to 12 | `(&A, &B, ..)` |
/// | a reference to a slice, array or `Vec` of states | `Vec<&A>` |
#[diagnostic::on_unimplemented(
    message = "state cannot be derived from `{Self}`",
    note = "pass `&state`, `(&a, &b)` or `&states`, with values that are `Clone + Send + Sync + 'static`"
)]
pub trait StateInputs {
    #[doc(hidden)]
    type Handles: InputHandles;

    #[doc(hidden)]
    fn to_handles(self) -> Self::Handles;
}

/// The handles that a derived state owns for its declared inputs.
pub trait InputHandles: Send + Sync + 'static {
    type Snapshots;
    type Values<'a>;

    /// Whether there are several inputs, all with inline values. A write usually changes only one, so the node keeps the
    /// snapshots of the others. Keeping a value that is not inline would make its next `edit` copy it.
    const IS_CACHED: bool = false;

    fn get_input_count(&self) -> usize;

    /// Fills `snapshots` in place, since moving a list that has just been written stalls the processor.
    fn read_inputs(&self, snapshots: &mut Option<Self::Snapshots>, reader: &mut Reader) -> Result<(), Conflict>;

    /// Replaces the snapshot at `index`.
    fn reread_input(&self, index: usize, snapshots: &mut Self::Snapshots, reader: &mut Reader) -> Result<(), Conflict>;

    /// `None` unless `IS_CACHED`.
    fn get_cache(&self) -> Option<&SnapshotCache<Self::Snapshots>> {
        None
    }

    fn with_values<R>(snapshots: &Self::Snapshots, call: impl FnOnce(Self::Values<'_>) -> R) -> R;
}

/// The snapshots from which a node's result was computed, unless an evaluation has taken them.
type SnapshotCache<S> = GraphCell<Option<S>>;

/// A tuple or list of inputs `I`, whose snapshots are `S`.
pub struct MultipleInputs<I, S> {
    inputs: I,
    cache: SnapshotCache<S>,
}

impl_opaque_debug!(MultipleInputs<I, S>);

impl InputHandles for () {
    type Snapshots = ();
    type Values<'a> = ();

    #[inline]
    fn get_input_count(&self) -> usize {
        0
    }

    #[inline]
    fn read_inputs(&self, _: &mut Option<()>, _: &mut Reader) -> Result<(), Conflict> {
        Ok(())
    }

    fn reread_input(&self, _: usize, (): &mut (), _: &mut Reader) -> Result<(), Conflict> {
        Ok(())
    }

    fn with_values<R>((): &(), call: impl FnOnce(()) -> R) -> R {
        call(())
    }
}

/// A [`StateFlow`] or a [`MutableStateFlow`].
pub trait AnyState {
    /// The type of its value.
    type Value: Clone + Send + Sync + 'static;

    #[doc(hidden)]
    fn to_state_flow(&self) -> StateFlow<Self::Value>;
}

impl<T: Clone + Send + Sync + 'static> AnyState for StateFlow<T> {
    type Value = T;

    fn to_state_flow(&self) -> StateFlow<T> {
        self.clone()
    }
}

impl<T: Clone + Send + Sync + 'static> AnyState for MutableStateFlow<T> {
    type Value = T;

    fn to_state_flow(&self) -> StateFlow<T> {
        self.as_state_flow()
    }
}

/// One declared input. It is smaller than a `StateFlow`, which can hold a subscription.
pub struct Input<T>(Source<T>);

impl_opaque_debug!(Input<T>);

impl<T> Input<T> {
    pub(crate) fn new(state: &impl AnyState<Value = T>) -> Self {
        Self(state.to_state_flow().source)
    }

    #[inline(always)]
    fn read(&self, reader: &mut Reader) -> Result<Snapshot<T>, Conflict>
    where
        T: Clone,
    {
        self.0.read_as_input(reader).inspect_err(|_| reader.unlock())
    }
}

impl<T: Clone + Send + Sync + 'static> InputHandles for Input<T> {
    type Snapshots = Snapshot<T>;
    type Values<'a> = &'a T;

    fn get_input_count(&self) -> usize {
        1
    }

    #[inline(always)]
    fn read_inputs(&self, snapshot: &mut Option<Snapshot<T>>, reader: &mut Reader) -> Result<(), Conflict> {
        self.read(reader).map(|latest| *snapshot = Some(latest))
    }

    fn reread_input(&self, _: usize, snapshot: &mut Snapshot<T>, reader: &mut Reader) -> Result<(), Conflict> {
        self.read(reader).map(|latest| *snapshot = latest)
    }

    #[inline(always)]
    fn with_values<R>(snapshot: &Snapshot<T>, call: impl FnOnce(&T) -> R) -> R {
        call(snapshot)
    }
}

impl<S: AnyState> StateInputs for &S {
    type Handles = Input<S::Value>;

    fn to_handles(self) -> Self::Handles {
        Input::new(self)
    }
}

type InputList<T> = MultipleInputs<SmallVec<Input<T>, 4>, SmallVec<Snapshot<T>, 4>>;

impl<T: Clone + Send + Sync + 'static> InputHandles for InputList<T> {
    type Snapshots = SmallVec<Snapshot<T>, 4>;
    type Values<'a> = Vec<&'a T>;

    const IS_CACHED: bool = Snapshot::<T>::IS_INLINE;

    fn get_input_count(&self) -> usize {
        self.inputs.len()
    }

    #[inline]
    fn read_inputs(&self, snapshots: &mut Option<Self::Snapshots>, reader: &mut Reader) -> Result<(), Conflict> {
        let snapshots = snapshots.insert(SmallVec::new());
        snapshots.reserve_exact(self.inputs.len());
        for input in &self.inputs {
            snapshots.push(input.read(reader)?);
        }
        Ok(())
    }

    #[inline(always)]
    fn reread_input(&self, index: usize, snapshots: &mut Self::Snapshots, reader: &mut Reader) -> Result<(), Conflict> {
        self.inputs[index].read(reader).map(|snapshot| snapshots[index] = snapshot)
    }

    fn get_cache(&self) -> Option<&SnapshotCache<Self::Snapshots>> {
        (Self::IS_CACHED && self.inputs.len() > 1).then_some(&self.cache)
    }

    #[inline(always)]
    fn with_values<R>(snapshots: &Self::Snapshots, call: impl FnOnce(Vec<&T>) -> R) -> R {
        // With a constant length, the optimizer removes the allocation if it inlines `call`.
        match &snapshots[..] {
            [a] => call(vec![a]),
            [a, b] => call(vec![a, b]),
            [a, b, c] => call(vec![a, b, c]),
            [a, b, c, d] => call(vec![a, b, c, d]),
            all => call(all.iter().map(|snapshot| &**snapshot).collect()),
        }
    }
}

macro_rules! impl_for_lists {
    ($([$($length:tt)*] $list:ty),*) => {$(
        impl<S: AnyState, $($length)*> StateInputs for &$list {
            type Handles = InputList<S::Value>;

            fn to_handles(self) -> Self::Handles {
                MultipleInputs { inputs: self.iter().map(Input::new).collect(), cache: GraphCell::new(None) }
            }
        }
    )*};
}

impl_for_lists!([] [S], [] Vec<S>, [const N: usize] [S; N]);

macro_rules! impl_for_tuple {
    ($(($name:ident $S:ident $T:ident))+) => {
        impl<$($T: Clone + Send + Sync + 'static),+> InputHandles
            for MultipleInputs<($(Input<$T>,)+), ($(Snapshot<$T>,)+)>
        {
            type Snapshots = ($(Snapshot<$T>,)+);
            type Values<'a> = ($(&'a $T,)+);

            const IS_CACHED: bool = $(Snapshot::<$T>::IS_INLINE)&&+;

            fn get_input_count(&self) -> usize {
                [$(stringify!($name)),+].len()
            }

            #[inline]
            fn read_inputs(
                &self,
                snapshots: &mut Option<Self::Snapshots>,
                reader: &mut Reader,
            ) -> Result<(), Conflict> {
                let ($($name,)+) = &self.inputs;
                *snapshots = Some(($($name.read(reader)?,)+));
                Ok(())
            }

            #[inline]
            #[allow(non_snake_case, reason = "the type names double as a second set of variable names")]
            fn reread_input(
                &self,
                index: usize,
                ($($S,)+): &mut Self::Snapshots,
                reader: &mut Reader,
            ) -> Result<(), Conflict> {
                let (($($name,)+), mut indices) = (&self.inputs, 0..);
                $(if indices.next() == Some(index) {
                    *$S = $name.read(reader)?;
                })+
                Ok(())
            }

            fn get_cache(&self) -> Option<&SnapshotCache<Self::Snapshots>> {
                Self::IS_CACHED.then_some(&self.cache)
            }

            #[inline(always)]
            fn with_values<R>(($($name,)+): &Self::Snapshots, call: impl FnOnce(Self::Values<'_>) -> R) -> R {
                call(($($name,)+))
            }
        }

        impl<$($S: AnyState),+> StateInputs for ($(&$S,)+) {
            type Handles = MultipleInputs<($(Input<$S::Value>,)+), ($(Snapshot<$S::Value>,)+)>;

            fn to_handles(self) -> Self::Handles {
                let ($($name,)+) = self;
                MultipleInputs { inputs: ($(Input::new($name),)+), cache: GraphCell::new(None) }
            }
        }
    };
}

flow_core::for_each_tuple!(impl_for_tuple);
