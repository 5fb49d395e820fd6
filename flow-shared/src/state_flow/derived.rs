//! A derived state, and how it is read. Only its evaluation depends on the types of its closures.

use super::graph::{Conflict, DerivedNode, NodeId, Reader, ResultCell, check_for_cycle, grow_stack, lock_graph};
use super::slot::Versioned;
use crate::Snapshot;
use flow_core::internal::for_each_catching_panics;
use std::panic::Location;
use std::sync::{Arc, Weak};

/// The closures of a derived state of `T`.
pub(super) trait Closures<T>: Send + Sync {
    /// Reads `node`, whose own result is not the one for `reader`.
    fn evaluate(&self, node: &DerivedHeader<T>, reader: &mut Reader) -> Result<Snapshot<T>, Conflict>;

    fn is_same(&self, a: &T, b: &T) -> bool;

    fn drop_compute(&mut self);
}

/// Only the closures are type-erased, so that reading a current result needs no dynamic call.
pub(super) struct Derived<T, C: Closures<T> + ?Sized = dyn Closures<T>> {
    pub(super) header: DerivedHeader<T>,
    pub(super) closures: C,
}

/// It begins with what a read needs.
#[repr(C)]
pub(super) struct DerivedHeader<T> {
    pub(super) id: NodeId,
    pub(super) result: ResultCell<Option<Versioned<T>>>,
    /// The state itself. A reference that has erased its closures cannot be cast to this type.
    node: Weak<dyn DerivedNode>,
    site: &'static Location<'static>,
}

impl<T: Clone + Send + Sync + 'static> Derived<T> {
    #[track_caller]
    pub(super) fn new<C: Closures<T> + 'static>(closures: C) -> Arc<Self> {
        let site = Location::caller();
        Arc::<Derived<T, C>>::new_cyclic(|node| {
            let id = lock_graph().add_node(None, node.as_ptr().addr());
            let header = DerivedHeader { node: node.clone() as _, site, id, result: ResultCell::new(None) };
            Derived { header, closures }
        })
    }
}

impl<T: Clone> Derived<T> {
    /// Reads it for `reader`, which then has its version.
    #[inline]
    pub(super) fn read(&self, reader: &mut Reader) -> Result<Snapshot<T>, Conflict> {
        self.read_shared_result(reader).map_or_else(|| self.evaluate_checking_for_cycle(reader), Ok)
    }

    /// [`read`](Self::read) that lets [`get_published_value`](Self::get_published_value) return a result that it finds
    /// current. It does not publish one that it computes, since the next evaluation would take a lock to withdraw it.
    #[inline]
    pub(super) fn read_and_publish(&self, reader: &mut Reader) -> Result<Snapshot<T>, Conflict> {
        let Some(value) = self.read_shared_result(reader) else { return self.evaluate_checking_for_cycle(reader) };
        let epoch = reader.get_epoch();
        self.header.result.publish(reader.graph(), epoch);
        Ok(value)
    }

    /// [`read`](Self::read) for a node that has it as a declared input.
    #[inline(always)]
    pub(super) fn read_as_input(&self, reader: &mut Reader) -> Result<Snapshot<T>, Conflict> {
        self.read_shared_result(reader).map_or_else(|| self.evaluate(reader), Ok)
    }

    /// The value in the node, if that is the one for `reader`.
    #[inline(always)]
    fn read_shared_result(&self, reader: &mut Reader) -> Option<Snapshot<T>> {
        let DerivedHeader { id, ref result, .. } = self.header;
        let version = reader.find_shared_result(id)?;
        let value = result.get(reader.graph()).as_ref().expect("a valid node has a result").value.clone();
        reader.record_read(id, version);
        Some(value)
    }

    #[inline(always)]
    fn evaluate_checking_for_cycle(&self, reader: &mut Reader) -> Result<Snapshot<T>, Conflict> {
        let _guard = check_for_cycle(reader, self.header.id, self.header.site);
        self.evaluate(reader)
    }

    #[inline(always)]
    fn evaluate(&self, reader: &mut Reader) -> Result<Snapshot<T>, Conflict> {
        if reader.needs_stack_check() {
            return reader.run_stack_check(|reader| self.closures.evaluate(&self.header, reader));
        }
        self.closures.evaluate(&self.header, reader)
    }

    /// The value, if no tracked source has been written since it was published. This does not lock the graph.
    #[inline]
    pub(super) fn get_published_value(&self) -> Option<Snapshot<T>> {
        self.header.result.read_published(|result| Some(result.as_ref()?.value.clone()))?
    }
}

impl<T> Derived<T> {
    pub(super) fn erase_type(&self) -> Arc<dyn DerivedNode> {
        self.header.node.upgrade().expect("the caller holds a handle")
    }
}

impl<T: Clone + Send + Sync + 'static, C: Closures<T> + 'static> DerivedNode for Derived<T, C> {
    fn refresh(&self, reader: &mut Reader) -> Result<(), Conflict> {
        let _value = <Derived<T>>::read(self, reader)?;
        if !Snapshot::<T>::IS_INLINE {
            reader.unlock();
        }
        Ok(())
    }
}

impl<T, C: Closures<T> + ?Sized> Drop for Derived<T, C> {
    /// Each part may own the last handle of another node, so this recurses.
    fn drop(&mut self) {
        let Self { header: DerivedHeader { id, result, .. }, closures } = self;
        let mut graph = lock_graph();
        let (mut entry, mut result) = (Some(graph.remove_node(*id)), result.get_mut(&mut graph).take());
        drop(graph);
        let parts: [&mut dyn FnMut(); 3] =
            [&mut || entry = None, &mut || closures.drop_compute(), &mut || result = None];
        grow_stack(|| for_each_catching_panics(parts, |drop_part| drop_part()));
    }
}
