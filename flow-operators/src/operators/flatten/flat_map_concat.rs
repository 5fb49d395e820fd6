//! `flat_map_concat`: collects the flow of each value before the next.

use crate::internal::item_handler::inner_flow::FlatMap;
use crate::internal::named_adaptor::define_adaptor;
use crate::internal::sequential::SequentialAdaptor;

define_adaptor!(FlatMapConcat<Up, F, In, E> for FlattenExt::flat_map_concat = SequentialAdaptor<Up, FlatMap<F, In, E>, E>);
