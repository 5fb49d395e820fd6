//! How the closures of a derived state bring its value up to date.

use super::derived::{Closures, Derived, DerivedHeader};
use super::graph::{Conflict, Evaluation, Reader, ResultCell, Validity, Version};
use super::inputs::InputHandles;
use super::slot::Versioned;
use super::source::Source;
use crate::{Snapshot, StateFlow};
use std::any::Any;
use std::hint::cold_path;
use std::mem;

/// Calls one method of the [`Computation`]. It is given the snapshots of the declared inputs `I`, and may release them.
pub(crate) trait Compute<T, I: InputHandles>:
    Fn(Computation<'_, '_, T>, &mut Option<I::Snapshots>) -> Result<Outcome<T>, Conflict> + Send + Sync + 'static
{
}

impl<T, I: InputHandles, F> Compute<T, I> for F where
    F: Fn(Computation<'_, '_, T>, &mut Option<I::Snapshots>) -> Result<Outcome<T>, Conflict> + Send + Sync + 'static
{
}

pub(crate) struct Outcome<T> {
    /// That of the previous result, if this one is the same.
    version: Option<Version>,
    value: Snapshot<T>,
}

/// One evaluation of a derived state of `T`.
pub(crate) struct Computation<'a, 'r, T> {
    result: &'a ResultCell<Option<Versioned<T>>>,
    is_same: &'a dyn Fn(&T, &T) -> bool,
    evaluation: &'a mut Evaluation<'r>,
}

impl<T: Clone + 'static> Computation<'_, '_, T> {
    #[inline(always)]
    fn get_previous(&mut self) -> Option<Versioned<T>> {
        match self.evaluation.get_private_result() {
            Ok((version, value)) => Some(Versioned { version, value: downcast_value(value) }),
            Err(graph) => self.result.get(graph).clone(),
        }
    }

    /// Calls `compute` unless the dependencies are unchanged.
    #[inline(always)]
    pub(crate) fn compute(mut self, compute: impl FnOnce() -> T) -> Result<Outcome<T>, Conflict> {
        let validity = self.evaluation.check_dependencies(false).inspect_err(|_| self.evaluation.reader.unlock())?;
        let mut previous = self.get_previous();
        self.evaluation.reader.unlock();
        if validity == Validity::Unchanged
            && let Some(previous) = previous
        {
            return Ok(previous.into());
        }
        let value = Snapshot::new(self.evaluation.run_closure(compute)?);
        loop {
            if let Some(previous) = previous.filter(|previous| (self.is_same)(&previous.value, &value)) {
                return Ok(previous.into());
            }
            if !self.evaluation.update_revision() {
                return Ok(Outcome { version: None, value });
            }
            cold_path();
            // Another reader has stored a result meanwhile. If this one is equal, a new version would report a change.
            previous = self.get_previous();
            self.evaluation.reader.unlock();
        }
    }

    /// Like [`compute`](Self::compute), but if only declared inputs have changed, it calls `update` with the previous
    /// value and the number of dependencies. That returns whether it has changed the value, or `None` to have `compute`
    /// called after all. The dependencies of both accumulate.
    #[inline]
    pub(crate) fn compute_incrementally(
        mut self,
        update: impl FnOnce(&mut T, usize) -> Option<bool>,
        compute: impl FnOnce() -> T,
    ) -> Result<Outcome<T>, Conflict> {
        let validity = self.evaluation.check_dependencies(true);
        let is_outdated = matches!(validity, Ok(Validity::InputsChanged));
        let previous = if is_outdated && self.evaluation.try_take_value() {
            self.result.get_mut(self.evaluation.reader.graph()).take()
        } else {
            self.get_previous()
        };
        self.evaluation.reader.unlock();
        match (validity?, previous) {
            (Validity::Unchanged, Some(previous)) => return Ok(previous.into()),
            (Validity::InputsChanged, Some(Versioned { version, mut value })) => {
                let dependency_count = self.evaluation.get_tracked_read_count();
                if let Some(is_change) = self.evaluation.run_closure(|| update(value.make_mut(), dependency_count))? {
                    return Ok(Outcome { version: (!is_change).then_some(version), value });
                }
            }
            _ => {}
        }
        self.evaluation.discard_tracked_reads();
        Ok(Outcome { version: None, value: Snapshot::new(self.evaluation.run_closure(compute)?) })
    }
}

impl<T> From<Versioned<T>> for Outcome<T> {
    #[inline]
    fn from(Versioned { version, value }: Versioned<T>) -> Self {
        Self { version: Some(version), value }
    }
}

#[cold]
fn downcast_value<T: Clone + 'static>(value: &dyn Any) -> Snapshot<T> {
    value.downcast_ref::<Snapshot<T>>().expect("a node has one value type").clone()
}

/// Fills `snapshots`. Of cached inputs, it reads only those that a write has marked.
#[inline(always)]
fn read_inputs<I: InputHandles>(
    inputs: &I,
    evaluation: &mut Evaluation<'_>,
    snapshots: &mut Option<I::Snapshots>,
) -> Result<(), Conflict> {
    if let Some(cache) = inputs.get_cache()
        && evaluation.can_reuse_inputs()
    {
        mem::swap(snapshots, cache.get_mut(evaluation.reader.graph()));
        if let Some(snapshots) = snapshots
            && evaluation.read_marked_inputs(|index, reader| inputs.reread_input(index, snapshots, reader))?
        {
            return Ok(());
        }
    }
    if inputs.get_input_count() > 1 {
        evaluation.prefetch_dependencies();
    }
    inputs.read_inputs(snapshots, evaluation.reader)
}

struct TypedClosures<I, C, E> {
    /// `None` only in the destructor.
    computation: Option<(I, C)>,
    is_same: E,
}

#[track_caller]
pub(crate) fn create_derived_state<T: Clone + Send + Sync + 'static, I: InputHandles>(
    inputs: I,
    compute: impl Compute<T, I>,
    is_same: impl Fn(&T, &T) -> bool + Send + Sync + 'static,
) -> StateFlow<T> {
    StateFlow::new(Source::Derived(Derived::new(TypedClosures { computation: Some((inputs, compute)), is_same })))
}

impl<T, I, C, E> Closures<T> for TypedClosures<I, C, E>
where
    T: Clone + 'static,
    I: InputHandles,
    C: Compute<T, I>,
    E: Fn(&T, &T) -> bool + Send + Sync,
{
    fn evaluate(&self, node: &DerivedHeader<T>, reader: &mut Reader) -> Result<Snapshot<T>, Conflict> {
        if let Some((version, value)) = reader.find_private_result(node.id) {
            let value = downcast_value(value);
            reader.record_read(node.id, version);
            return Ok(value);
        }
        let (inputs, compute) = self.computation.as_ref().expect("the node is alive");
        let mut evaluation = Evaluation::begin(reader, node.id, inputs.get_input_count());
        let mut snapshots = None;
        read_inputs(inputs, &mut evaluation, &mut snapshots)?;
        let computation = Computation { result: &node.result, is_same: &self.is_same, evaluation: &mut evaluation };
        let Outcome { version, value } = compute(computation, &mut snapshots)?;
        if !I::IS_CACHED {
            snapshots = None;
        }
        let stored_value = value.clone();
        let version = match evaluation.try_commit(version) {
            Ok((version, graph)) => {
                if let Some(cache) = inputs.get_cache() {
                    mem::swap(cache.get_mut(graph), &mut snapshots);
                }
                let previous = node.result.get_mut(graph).replace(Versioned { version, value: stored_value });
                if let Some(previous) = previous.and_then(|previous| previous.value.into_shared()) {
                    evaluation.reader.defer_drop(previous);
                }
                version
            }
            Err(version) => {
                evaluation.store_private_result(version, Box::new(stored_value));
                version
            }
        };
        evaluation.finish(version);
        Ok(value)
    }

    fn is_same(&self, a: &T, b: &T) -> bool {
        (self.is_same)(a, b)
    }

    fn drop_compute(&mut self) {
        self.computation = None;
    }
}
