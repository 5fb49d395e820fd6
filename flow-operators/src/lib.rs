//! The cold operators and terminals of flowline.
//!
//! Each family of operators is an extension trait that every flow implements. The [`prelude`] has them all.

#![cfg_attr(docsrs, feature(doc_cfg))]

mod internal;
mod operators;
pub mod prelude;
mod sources;
mod terminal;

pub use crate::operators::combine::publish::subscriber::Published;
pub use crate::operators::errors::delay_errors::{DelayedErrors, ErrorHolder};
pub use crate::operators::group::split::subflow::Subflow;
pub use crate::terminal::reduce::NotSingle;
pub use prelude::*;

/// The types and bounds in the signatures of operators. Programs seldom need to name them: `impl Flow` is enough for
/// most.
pub mod adaptors {
    pub use crate::internal::async_closure::clone::CloneAdaptor;
    pub use crate::internal::async_closure::exclusive::{
        AsyncFnMut1, AsyncFnMut2, AsyncFnMutRef1, AsyncFnMutRef2, AsyncFnOnceRef1,
    };
    pub use crate::internal::async_closure::shared::AsyncFn1;
    pub use crate::internal::resume::ResumeAdaptor;
    pub use crate::internal::secondary_flow::WithSecondary;
    pub use crate::internal::sequential::SequentialAdaptor;
    pub use crate::internal::sync_transform::{FlushOnComplete, SyncTransform};
    pub use crate::internal::terminal::{Drain, Terminal};
    pub use crate::internal::timed_buffer::TimedBuffer;
    pub use crate::operators::combine::combine_tuple::CombineTuple;
    pub use crate::operators::combine::concat::Concat;
    pub use crate::operators::combine::driver::Combine;
    pub use crate::operators::combine::merge::Merge;
    pub use crate::operators::combine::merge_pair::MergePair;
    pub use crate::operators::combine::publish::Publish;
    pub use crate::operators::combine::race::Race;
    pub use crate::operators::combine::with_latest_from::WithLatestFrom;
    pub use crate::operators::combine::zip::Zip;
    pub use crate::operators::combine::zip_tuple::ZipTuple;
    pub use crate::operators::context::buffer::Buffer;
    pub use crate::operators::context::flow_on::FlowOn;
    pub use crate::operators::context::parallel::map::ParMap;
    #[cfg(feature = "tracing")]
    pub use crate::operators::context::traced::Traced;
    pub use crate::operators::errors::catch::Catch;
    pub use crate::operators::errors::delay_errors::DelayErrors;
    pub use crate::operators::errors::load_state::IntoLoadState;
    pub use crate::operators::errors::map_err::MapErr;
    pub use crate::operators::errors::retry::Retry;
    pub use crate::operators::filter::distinct::DistinctUntilChanged;
    pub use crate::operators::filter::drop::{Skip, SkipWhile};
    pub use crate::operators::filter::predicate::{Filter, FilterMap};
    pub use crate::operators::filter::take::{Take, TakeUntil, TakeWhile};
    pub use crate::operators::flatten::flat_map_concat::FlatMapConcat;
    pub use crate::operators::flatten::flat_map_first::FlatMapFirst;
    pub use crate::operators::flatten::flat_map_merge::FlatMapMerge;
    pub use crate::operators::flatten::flat_map_ordered::FlatMapOrdered;
    pub use crate::operators::flatten::latest::Switch;
    pub use crate::operators::group::chunks::Chunked;
    pub use crate::operators::group::split::{Split, SplitSource};
    pub use crate::operators::time::debounce::Debounce;
    pub use crate::operators::time::sample::Sample;
    pub use crate::operators::time::timeout::Timeout;
    pub use crate::operators::transform::callbacks::OnCompletion;
    pub use crate::operators::transform::compose::Compose;
    pub use crate::operators::transform::map::{Map, OnEach, TryMap, WithIndex};
    pub use crate::sources::basic::{Defer, Failing, FromFuture, Pending};
    pub use crate::sources::channel_flow::{CallbackOutcome, ChannelFlow};
    pub use crate::sources::from_stream::FromStream;
    pub use crate::sources::receiver::{ConsumeAsFlow, ReceiveAsFlow};
    pub use crate::terminal::blocking_iter::BlockingIter;
    pub use crate::terminal::sink::Forward;
    pub use crate::terminal::stream::{IntoStream, Next};
}
