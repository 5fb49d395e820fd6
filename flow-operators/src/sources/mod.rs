//! The functions that create flows.

pub(crate) mod basic;
pub(crate) mod channel_flow;
pub(crate) mod from_stream;
pub(crate) mod interval;
pub(crate) mod receiver;
