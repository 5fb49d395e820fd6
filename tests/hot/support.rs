//! Collectors that are polled by hand, and things that count.

pub(crate) use crate::common::*;
use flowline::prelude::*;
use flowline::test::CheckExt;
use flowline::{Collector, Outcome};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

/// Calls a hook when its last clone is dropped.
#[derive(Clone, Default)]
pub(crate) struct Hooked {
    _hook: Option<Arc<OnDrop>>,
}

struct OnDrop(Box<dyn Fn() + Send + Sync>);

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0();
    }
}

pub(crate) fn hooked(hook: impl Fn() + Send + Sync + 'static) -> Hooked {
    Hooked { _hook: Some(Arc::new(OnDrop(Box::new(hook)))) }
}

struct Callback<F>(F);

impl<F: Fn()> Wake for Callback<F> {
    fn wake(self: Arc<Self>) {
        self.0();
    }
}

pub(crate) fn waker(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    Arc::new(Callback(on_wake)).into()
}

/// A waker that remembers being woken.
pub(crate) struct MockWaker {
    pub(crate) waker: Waker,
    wakes: Counter,
}

impl MockWaker {
    pub(crate) fn new() -> Self {
        let wakes = Counter::default();
        let counter = wakes.clone();
        Self { waker: waker(move || _ = counter.increment()), wakes }
    }

    /// Whether it has rung since the last time of asking.
    pub(crate) fn was_woken(&self) -> bool {
        self.wakes.take() > 0
    }

    /// Polls until the future is ready or really waits, and has not just run out of budget.
    pub(crate) fn poll<F: Future + Unpin>(&self, future: &mut F) -> Poll<F::Output> {
        loop {
            let polled = self.poll_once(future);
            if polled.is_ready() || !self.was_woken() {
                return polled;
            }
        }
    }

    pub(crate) fn poll_once<F: Future + Unpin>(&self, future: &mut F) -> Poll<F::Output> {
        self.was_woken();
        Pin::new(future).poll(&mut Context::from_waker(&self.waker))
    }
}

/// A collector that starts on only as many values as it is told to.
pub(crate) struct Manual<'a, T, E> {
    poll: Box<dyn FnMut(&mut Context<'_>, &mut LimitedCollector<T>) -> Poll<Result<(), E>> + 'a>,
    pub(crate) mock_waker: MockWaker,
    pub(crate) ending: Option<Result<(), E>>,
}

struct LimitedCollector<T> {
    seen: Vec<T>,
    item_limit: usize,
}

impl<T> Collector<T> for LimitedCollector<T> {
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        self.seen.push(value);
        self.poll_ready(cx)
    }

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
        if self.seen.len() < self.item_limit { Poll::Ready(()) } else { Poll::Pending }
    }

    fn is_closed(&self) -> bool {
        false
    }
}

impl<'a, T, E> Manual<'a, T, E> {
    pub(crate) fn new(flow: impl Flow<Item = T, Error = E> + 'a) -> Self {
        let mut flow = Box::pin(flow);
        Self {
            poll: Box::new(move |cx, out| flow.as_mut().poll_collect(cx, out)),
            mock_waker: MockWaker::new(),
            ending: None,
        }
    }

    /// Takes up to `item_limit` values, and stays busy with the last if there are that many.
    pub(crate) fn take(&mut self, item_limit: usize) -> Vec<T> {
        let mut out = LimitedCollector { seen: Vec::new(), item_limit };
        self.mock_waker.was_woken();
        while self.ending.is_none() {
            match (self.poll)(&mut Context::from_waker(&self.mock_waker.waker), &mut out) {
                Poll::Ready(ending) => self.ending = Some(ending),
                Poll::Pending if !self.mock_waker.was_woken() => break,
                Poll::Pending => {}
            }
        }
        out.seen
    }

    pub(crate) fn all(&mut self) -> Vec<T> {
        self.take(usize::MAX)
    }
}

/// Collects through the checking collector, and gives each value's time and the ending.
pub(crate) async fn timeline<T, E: Failure>(flow: impl Flow<Item = T, Error = E>) -> (Vec<(u64, T)>, Result<(), E>) {
    let mut seen = Vec::new();
    let ending = flow.checked().for_each(|value| seen.push((get_millis(), value))).await;
    (seen, ending.into_result())
}

/// A supervisor whose failures are logged as text.
pub(crate) fn watched_scope() -> (Scope, EventLog<String>) {
    let failures = EventLog::new();
    let log = failures.clone();
    let context = JobContext::from(dispatchers::default()).on_failure(move |error| log.push(error.to_string()));
    (Scope::supervisor(context), failures)
}

/// SplitMix64.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((z ^ (z >> 31)) % bound as u64) as usize
    }
}
