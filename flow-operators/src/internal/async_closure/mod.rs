//! Storage for async closures and their futures. All of this crate's `unsafe` is here.

pub(crate) mod clone;
pub(crate) mod exclusive;
pub(crate) mod shared;
