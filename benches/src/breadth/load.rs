//! The sources and the downstreams, each in both spellings.

use crate::breadth::{Digest, Item, Items};
use flowline::adaptors::FromIter;
use flowline::prelude::*;
use futures::future::{Either, ready};
use futures::stream::{self, BoxStream, Stream, StreamExt};
use std::hint::black_box;
use std::pin::pin;

/// A suspending downstream yields at its first item, and then once in this many.
const YIELD_PERIOD: u64 = 16;

pub type Source<T> = FromIter<Items<T>>;
pub type BaselineSource<T> = stream::Iter<Items<T>>;

/// One way to call a case.
#[derive(Clone, Copy)]
pub struct Load {
    pub items: u64,
    pub is_boxed: bool,
    pub suspends: bool,
}

impl Load {
    #[inline]
    pub fn iter<T: Item>(self) -> Items<T> {
        Items::new(0..black_box(self.items))
    }

    #[inline]
    pub fn flow<T: Item>(self) -> Source<T> {
        from_iter(self.iter())
    }

    #[inline]
    pub fn stream<T: Item>(self) -> BaselineSource<T> {
        stream::iter(self.iter())
    }

    /// Collects `flow` in this way, into a checksum that ignores order.
    pub async fn drain<U: Digest>(self, flow: impl Flow<Item = U, Error = Never> + Send + 'static) -> u64 {
        match (self.is_boxed, self.suspends) {
            (false, false) => sum(flow).await,
            (false, true) => sum_slowly(flow).await,
            (true, _) => self.drain_boxed(flow.boxed_once()).await,
        }
    }

    /// [`drain`](Self::drain) for the baseline.
    pub async fn drain_stream<U: Digest>(self, stream: impl Stream<Item = U> + Send + 'static) -> u64 {
        match (self.is_boxed, self.suspends) {
            (false, false) => sum_stream(stream).await,
            (false, true) => sum_stream_slowly(stream).await,
            (true, _) => self.drain_boxed_stream(stream.boxed()).await,
        }
    }

    #[inline]
    pub(crate) fn drain_boxed<U: Digest>(self, flow: OnceBoxFlow<U>) -> impl Future<Output = u64> + Send {
        if self.suspends { Either::Left(sum_slowly(flow)) } else { Either::Right(sum(flow)) }
    }

    #[inline]
    pub(crate) fn drain_boxed_stream<U: Digest>(
        self,
        stream: BoxStream<'static, U>,
    ) -> impl Future<Output = u64> + Send {
        if self.suspends { Either::Left(sum_stream_slowly(stream)) } else { Either::Right(sum_stream(stream)) }
    }
}

#[inline]
fn add<U: Digest>(total: u64, value: U) -> u64 {
    total.wrapping_add(black_box(value.digest()))
}

#[inline]
pub(crate) fn sum<U: Digest>(flow: impl Flow<Item = U, Error = Never> + Send) -> impl Future<Output = u64> + Send {
    flow.fold(0, add)
}

#[inline]
pub(crate) fn sum_stream<U: Digest>(stream: impl Stream<Item = U> + Send) -> impl Future<Output = u64> + Send {
    stream.fold(0, |total, value| ready(add(total, value)))
}

/// A checksum that yields now and then. Both sides yield by waking themselves.
#[derive(Default)]
struct SlowSum {
    count: u64,
    total: u64,
}

impl SlowSum {
    #[inline]
    async fn add<U: Digest>(&mut self, value: U) {
        if self.count.is_multiple_of(YIELD_PERIOD) {
            yield_now().await;
        }
        self.count += 1;
        self.total = add(self.total, value);
    }
}

pub(crate) async fn sum_slowly<U: Digest>(flow: impl Flow<Item = U, Error = Never> + Send) -> u64 {
    let mut sum = SlowSum::default();
    flow.collect(async |value| sum.add(value).await).await;
    sum.total
}

pub(crate) async fn sum_stream_slowly<U: Digest>(stream: impl Stream<Item = U> + Send) -> u64 {
    let (mut sum, mut stream) = (SlowSum::default(), pin!(stream));
    while let Some(value) = stream.next().await {
        sum.add(value).await;
    }
    sum.total
}
