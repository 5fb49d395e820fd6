//! `restart_on`: collects a new clone of a flow for each value of a signal.

use crate::internal::item_handler::inner_flow::{FlatMap, FlowFactory};
use crate::operators::combine::merge_pair::MergePair;
use crate::operators::flatten::latest::Switch;
use crate::operators::transform::TransformExt;
use crate::operators::transform::map::Map;
use flow_core::adaptors::FromIter;
use flow_core::{Flow, from_iter, impl_opaque_debug};
use std::iter::{self, Once};

/// The signal is polled first, so that it is subscribed before the first run can emit.
type Starts<Signal, S, SignalError> = MergePair<Map<Signal, fn(S)>, FromIter<Once<()>>, (), SignalError>;

pub(crate) type RestartOn<Up, T, UpError, Signal, S, SignalError, E> =
    Switch<Starts<Signal, S, SignalError>, FlatMap<CloneFn<Up>, Up, UpError>, (), T, E>;

pub(super) fn create_starts<Signal: Flow>(signal: Signal) -> Starts<Signal, Signal::Item, Signal::Error> {
    MergePair::new(signal.map(drop as fn(_)), from_iter(iter::once(())))
}

#[derive(Clone)]
pub struct CloneFn<Up>(pub(super) Up);

impl<Up: Clone> FlowFactory<()> for CloneFn<Up> {
    type Flow = Up;

    fn create_flow(&mut self, (): ()) -> Up {
        self.0.clone()
    }
}

impl_opaque_debug!(CloneFn<Up>);
