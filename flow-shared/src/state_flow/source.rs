//! What a state's handle refers to, and how a read depends on the code that makes it.

use super::cell::StateCell;
use super::derived::Derived;
use super::graph::{Conflict, NodeRef, Reader, is_computing, read_in_computation, run_reader};
use super::transaction::{is_in_transaction, with_private_results};
use crate::Snapshot;
use std::sync::Arc;

pub(super) enum Source<T> {
    Cell(Arc<StateCell<T>>),
    Derived(Arc<Derived<T>>),
}

impl<T> Source<T> {
    pub(super) fn address(&self) -> usize {
        match self {
            Self::Cell(cell) => Arc::as_ptr(cell).addr(),
            Self::Derived(derived) => Arc::as_ptr(derived).addr(),
        }
    }
}

impl<T> Clone for Source<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Cell(cell) => Self::Cell(cell.clone()),
            Self::Derived(derived) => Self::Derived(derived.clone()),
        }
    }
}

impl<T: Clone> Source<T> {
    #[inline]
    pub(super) fn value(&self) -> T {
        match self {
            Self::Cell(cell) if !(is_computing() | is_in_transaction()) => cell.value(),
            _ => self.snapshot().into_value(),
        }
    }

    #[inline]
    pub(super) fn snapshot(&self) -> Snapshot<T> {
        if is_computing() | is_in_transaction() {
            return self.read_in_context();
        }
        match self {
            Self::Cell(cell) => cell.read_committed().value,
            Self::Derived(derived) => derived.get_published_value().unwrap_or_else(|| read_derived(&**derived)),
        }
    }

    #[inline(never)]
    fn read_in_context(&self) -> Snapshot<T> {
        match self {
            Self::Cell(cell) if is_computing() => read_in_computation(
                |reader| cell.read_tracked(reader),
                || NodeRef::Source(cell.node.clone()),
                || self.snapshot(),
            ),
            Self::Derived(derived) if is_computing() => read_in_computation(
                |reader| derived.read(reader),
                || NodeRef::Derived(derived.erase_type()),
                || self.snapshot(),
            ),
            Self::Cell(cell) => cell.read_in_transaction().value,
            Self::Derived(derived) => {
                with_private_results(|results| run_reader(Some(results), |reader| derived.read(reader)))
            }
        }
    }

    /// Reads it as a declared input of the reader's innermost evaluation.
    #[inline(always)]
    pub(super) fn read_as_input(&self, reader: &mut Reader) -> Result<Snapshot<T>, Conflict> {
        match self {
            Self::Cell(cell) => cell.read_tracked(reader),
            Self::Derived(derived) => derived.read_as_input(reader),
        }
    }
}

#[inline(never)]
fn read_derived<T: Clone>(derived: &Derived<T>) -> Snapshot<T> {
    run_reader(None, |reader| derived.read_and_publish(reader))
}
