//! One collector's view of a state.

use super::cell_receiver::{CellReceiver, StateUpdate};
use super::derived::Derived;
use super::graph::{Conflict, Reader, Subscriber, Version, run_reader};
use super::slot::Versioned;
use super::source::Source;
use crate::Snapshot;
use crate::internal::next_value::{poll_next_value, wait_within_budget};
use flow_core::internal::poll_active;
use flow_core::{Collector, Flow, Never, Pace, impl_opaque_debug};
use std::panic::resume_unwind;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

enum SubscribedSource<T> {
    Cell(CellReceiver<T>),
    Derived(Box<DerivedReceiver<T>>),
}

struct DerivedReceiver<T> {
    /// Before `node`, which must outlive it.
    subscriber: Subscriber,
    node: Arc<Derived<T>>,
}

impl<T> DerivedReceiver<T> {
    /// Reads the node, follows its sources, and registers `waker` for its next change. It does all that even if the
    /// node panics.
    #[inline]
    fn read_and_register<R>(
        &mut self,
        waker: &Waker,
        read: impl Fn(&Derived<T>, &mut Reader) -> Result<R, Conflict>,
    ) -> std::thread::Result<(R, Version)> {
        loop {
            let (result, registration) = run_reader(None, |reader| {
                let result = reader.catch_panic(|reader| Ok((read(&self.node, reader)?, reader.pop_read())))?;
                let version = result.as_ref().ok().map(|&(_, version)| version);
                Ok::<_, Conflict>((result, self.subscriber.register(reader.graph(), version, waker)))
            });
            let is_outdated = registration.is_outdated;
            if !self.subscriber.update_sources(registration) || result.is_err() {
                if is_outdated {
                    waker.wake_by_ref();
                }
                return result;
            }
        }
    }

    #[inline(never)]
    fn poll_update(&mut self, seen_version: Option<Version>, waker: &Waker, needs_final: bool) -> StateUpdate<T>
    where
        T: Clone,
    {
        let (value, version) =
            self.read_and_register(waker, Derived::read).unwrap_or_else(|panic| resume_unwind(panic));
        let is_final = needs_final && self.subscriber.poll_final(version, waker);
        StateUpdate { latest: (seen_version != Some(version)).then_some(Versioned { version, value }), is_final }
    }
}

impl<T: Clone> SubscribedSource<T> {
    #[inline]
    fn poll_update(&mut self, seen_version: Option<Version>, waker: &Waker, needs_final: bool) -> StateUpdate<T> {
        match self {
            Self::Cell(receiver) => receiver.poll_update(seen_version, waker),
            Self::Derived(receiver) => receiver.poll_update(seen_version, waker, needs_final),
        }
    }

    #[inline]
    fn is_same(&self, a: &T, b: &T) -> bool {
        match self {
            Self::Cell(receiver) => (receiver.cell.is_same)(a, b),
            Self::Derived(receiver) => receiver.node.closures.is_same(a, b),
        }
    }
}

/// Follows a state from version to version.
pub(super) struct StateReceiver<T> {
    /// `None` once the state has ended.
    subscribed_source: Option<SubscribedSource<T>>,
    seen_version: Option<Version>,
}

impl<T> StateReceiver<T> {
    pub(super) fn new(source: &Source<T>) -> Self {
        let subscribed_source = match source {
            Source::Cell(cell) => SubscribedSource::Cell(CellReceiver::new(cell)),
            Source::Derived(node) => SubscribedSource::Derived(Box::new(DerivedReceiver {
                subscriber: Subscriber::new(node.header.id),
                node: node.clone(),
            })),
        };
        Self { subscribed_source: Some(subscribed_source), seen_version: None }
    }

    /// Computes a derived state, which subscribes to its sources. A panic is left for the next poll to find.
    pub(super) fn subscribe_to_sources(&mut self) {
        if let Some(SubscribedSource::Derived(receiver)) = &mut self.subscribed_source {
            drop(receiver.read_and_register(Waker::noop(), |node, reader| node.erase_type().refresh(reader)));
        }
    }
}

impl<T: Clone> StateReceiver<T> {
    /// The value if its version is new. `waker` is woken at the next change.
    pub(super) fn next(&mut self, waker: &Waker) -> Option<Snapshot<T>> {
        let latest = self.subscribed_source.as_mut()?.poll_update(self.seen_version, waker, false).latest?;
        self.seen_version = Some(latest.version);
        Some(latest.value)
    }

    #[inline(always)]
    fn is_waiting(&self, waker: &Waker) -> bool {
        matches!(&self.subscribed_source, Some(SubscribedSource::Cell(receiver)) if receiver.is_waiting(waker))
    }

    /// Emits what `select` returns for each new version.
    #[inline(always)]
    fn poll<U, C: Collector<U> + ?Sized>(
        &mut self,
        cx: &mut Context<'_>,
        out: &mut C,
        select: impl FnMut(&SubscribedSource<T>, Snapshot<T>) -> Option<U>,
    ) -> Poll<Result<(), Never>> {
        ready!(out.poll_ready(cx));
        if self.is_waiting(cx.waker()) { Poll::Pending } else { self.emit_updates(cx, out, select) }
    }

    /// A change during an `emit` has woken the task, but looping saves it a round trip through the executor.
    #[inline]
    fn emit_updates<U, C: Collector<U> + ?Sized>(
        &mut self,
        cx: &mut Context<'_>,
        out: &mut C,
        mut select: impl FnMut(&SubscribedSource<T>, Snapshot<T>) -> Option<U>,
    ) -> Poll<Result<(), Never>> {
        let mut pace = Pace::begin();
        while let Some(subscribed_source) = &mut self.subscribed_source {
            ready!(pace.poll_next(cx));
            let update = subscribed_source.poll_update(self.seen_version, cx.waker(), true);
            if let Some(Versioned { version, value }) = update.latest {
                self.seen_version = Some(version);
                if let Some(item) = select(subscribed_source, value) {
                    ready!(out.emit(cx, item));
                }
            }
            if update.is_final {
                self.subscribed_source = None;
            } else if !matches!(subscribed_source, SubscribedSource::Cell(receiver) if receiver.has_changed()) {
                return Poll::Pending;
            }
        }
        poll_active(cx).map(Ok)
    }
}

/// The flow that [`StateFlow::subscribe`](crate::StateFlow::subscribe) returns. It is a subscriber until it is dropped.
#[must_use = "the subscription ends when this is dropped"]
pub struct StateSubscription<T> {
    receiver: StateReceiver<T>,
    /// The state may return to this value while the collector is pending.
    last: Option<Snapshot<T>>,
}

impl<T> StateSubscription<T> {
    #[cold]
    pub(super) fn new(source: &Source<T>) -> Self {
        let mut receiver = StateReceiver::new(source);
        receiver.subscribe_to_sources();
        Self { receiver, last: None }
    }
}

impl<T: Clone> StateSubscription<T> {
    /// The current value at first, and then the next different one. `None` once the state can no longer change.
    ///
    /// Dropping the future loses no value.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let volume = MutableStateFlow::new(3);
    /// let mut volumes = volume.subscribe();
    /// run_blocking(async {
    ///     assert_eq!(volumes.next().await, Some(3));
    ///     volume.set(4);
    ///     drop(volume);
    ///     assert_eq!([volumes.next().await, volumes.next().await], [Some(4), None]);
    /// });
    /// ```
    #[allow(clippy::should_implement_trait, reason = "it is async")]
    pub fn next(&mut self) -> impl Future<Output = Option<T>> + Unpin {
        wait_within_budget(move |cx| poll_next_value(self, cx).map(|Ok(value)| value))
    }
}

impl<T> Unpin for StateSubscription<T> {}

impl<T: Clone> Flow for StateSubscription<T> {
    type Item = T;
    type Error = Never;

    #[inline(always)]
    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Never>> {
        let Self { receiver, last } = self.get_mut();
        receiver.poll(cx, out, |subscribed_source, value| {
            let is_repeat = last.as_ref().is_some_and(|last| subscribed_source.is_same(last, &value));
            (!is_repeat).then(|| T::clone(last.insert(value)))
        })
    }
}

impl_opaque_debug!(StateSubscription<T>);

/// The flow that [`StateFlow::snapshots`](crate::StateFlow::snapshots) returns.
#[must_use = "a flow does nothing until it is collected"]
pub struct Snapshots<T> {
    source: Source<T>,
    receiver: Option<StateReceiver<T>>,
}

impl<T> Snapshots<T> {
    pub(super) fn new(source: Source<T>) -> Self {
        Self { source, receiver: None }
    }
}

impl<T: Clone> Snapshots<T> {
    /// Emits what `select` returns for each snapshot.
    pub(crate) fn poll_selected<U, C: Collector<U> + ?Sized>(
        &mut self,
        cx: &mut Context<'_>,
        out: &mut C,
        mut select: impl FnMut(Snapshot<T>) -> Option<U>,
    ) -> Poll<Result<(), Never>> {
        self.receiver.get_or_insert_with(|| StateReceiver::new(&self.source)).poll(cx, out, |_, value| select(value))
    }
}

impl<T: Clone> Flow for Snapshots<T> {
    type Item = Snapshot<T>;
    type Error = Never;

    fn poll_collect<C: Collector<Snapshot<T>> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), Never>> {
        self.get_mut().poll_selected(cx, out, Some)
    }
}

impl<T> Clone for Snapshots<T> {
    fn clone(&self) -> Self {
        Self::new(self.source.clone())
    }
}

impl_opaque_debug!(Snapshots<T>);
