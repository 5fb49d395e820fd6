//! `par_map` and `par_flat_map`: calls that run in jobs of their own.

#[cfg(all(test, flowline_loom))]
mod loom_work_queue;
pub(crate) mod map;
pub(crate) mod work_queue;

use crate::internal::item_handler::inner_flow::FlowFactory;
use crate::operators::context::flow_on::FlowOn;
use crate::operators::flatten::FlattenExt;
use crate::operators::flatten::flat_map_concat::FlatMapConcat;
use crate::operators::flatten::flat_map_merge::FlatMapMerge;
use flow_core::adaptors::FromIter;
use flow_core::{Flow, JobContext, from_iter, impl_opaque_debug};
use std::iter::{Once, once};
use std::panic::Location;
use std::sync::Arc;

/// A closure, and where its jobs run.
pub struct WorkerConfig<F> {
    call: Arc<F>,
    context: JobContext,
    site: &'static Location<'static>,
}

impl<F> WorkerConfig<F> {
    #[track_caller]
    pub(crate) fn new(context: JobContext, call: F) -> Self {
        Self { call: Arc::new(call), context, site: Location::caller() }
    }
}

impl<F> Clone for WorkerConfig<F> {
    fn clone(&self) -> Self {
        Self { call: self.call.clone(), context: self.context.clone(), site: self.site }
    }
}

impl_opaque_debug!(WorkerConfig<F>);

/// `Up`, whose values `V` are mapped by `F` into flows `In` of `T` that fail with `InError`.
pub(crate) type ParFlatMap<Up, F, V, In, T, InError, E> =
    FlatMapMerge<Up, WorkerConfig<F>, Remote<F, V, In, T, InError>, T, E>;

/// One call of `F` and the flow that it returns, in a job.
type Remote<F, V, In, T, E> = FlowOn<FlatMapConcat<FromIter<Once<(Arc<F>, V)>>, Call<F, V, In>, In, E>, T, E>;
type Call<F, V, In> = fn((Arc<F>, V)) -> In;

impl<V, In, F> FlowFactory<V> for WorkerConfig<F>
where
    V: Send + 'static,
    In: Flow<Item: Send + 'static, Error: Send + 'static> + Send + 'static,
    F: Fn(V) -> In + Send + Sync + 'static,
{
    type Flow = Remote<F, V, In, In::Item, In::Error>;

    fn create_flow(&mut self, value: V) -> Self::Flow {
        let call: Call<F, V, In> = |(create_flow, value)| create_flow(value);
        let inner_flow = from_iter(once((self.call.clone(), value))).flat_map_concat(call);
        FlowOn::new(inner_flow, self.context.clone(), self.site)
    }
}
