//! The bridges to streams and sinks allocate nothing per item.

use crate::check;
use flowline::prelude::*;

#[test]
fn to_a_stream_and_back() {
    check(|source| defer(|| from_stream(source.into_stream())).map(drop).boxed_local());
}

#[test]
fn into_a_sink() {
    check(|source| defer(|| from_future(source.forward(futures::sink::drain()))).map(drop).boxed_local());
}
