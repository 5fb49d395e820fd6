//! The operators, one family and one extension trait for each directory.

pub(crate) mod combine;
pub(crate) mod context;
pub(crate) mod errors;
pub(crate) mod filter;
pub(crate) mod flatten;
pub(crate) mod group;
pub(crate) mod time;
pub(crate) mod transform;
