//! Every family of operators, and the builders that go with them.

pub use crate::internal::async_closure::clone::Composed;
pub use crate::operators::combine::CombineExt;
pub use crate::operators::combine::combine_all::combine_all;
pub use crate::operators::combine::combine_tuple::combine;
pub use crate::operators::combine::merge::{DEFAULT_CONCURRENCY, merge};
pub use crate::operators::combine::race::race;
pub use crate::operators::combine::zip_tuple::zip;
pub use crate::operators::context::ContextExt;
pub use crate::operators::errors::ErrorExt;
pub use crate::operators::errors::backoff::Backoff;
pub use crate::operators::errors::delay_errors::delay_errors;
pub use crate::operators::errors::materialize::Notification;
pub use crate::operators::filter::FilterExt;
pub use crate::operators::flatten::FlattenExt;
pub use crate::operators::group::GroupExt;
pub use crate::operators::time::TimeExt;
pub use crate::operators::transform::TransformExt;
pub use crate::operators::transform::callbacks::Ending;
pub use crate::operators::transform::compose::Composition;
pub use crate::sources::basic::{defer, empty, failing, from_future, never};
pub use crate::sources::channel_flow::{callback_flow, channel_flow};
pub use crate::sources::from_stream::{from_stream, from_try_stream};
pub use crate::sources::interval::{interval, interval_after, timer};
pub use crate::sources::receiver::ReceiverExt;
pub use crate::terminal::CollectExt;
pub use crate::terminal::produce::ProduceExt;
