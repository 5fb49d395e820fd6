//! Checks a flow event by event.

use crate::runner::current;
use crate::virtual_loop::UNCONFINED;
use flow_core::{Failure, Flow, JobContext, Never, Outcome, Scope};
use flow_operators::CollectExt;
use send_wrapper::SendWrapper;
use std::cell::{RefCell, RefMut};
use std::collections::VecDeque;
use std::fmt;
use std::fmt::{Debug, Write};
use std::future::poll_fn;
use std::panic::Location;
use std::rc::Rc;
use std::task::{Poll, Waker};
use std::time::Duration;

/// How many events a report shows.
const MAX_SHOWN_EVENTS: usize = 20;

/// Something that a flow has done.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event<T, E = Never> {
    /// It has emitted a value.
    Item(T),
    /// It has completed.
    Complete,
    /// It has failed.
    Error(E),
}

impl<T, E> Event<T, E> {
    /// Whether it is the flow's last.
    #[doc(alias = "isTerminal")]
    pub fn is_terminal(&self) -> bool {
        !matches!(self, Self::Item(_))
    }
}

/// The events of a flow that [`test`](crate::TestExt::test) collects, in order.
///
/// Its waits let virtual time pass. A wait fails the test if another kind of event comes, or if none does within 3 s of
/// real time. Dropping the future of a wait loses no event. Dropping the turbine cancels the flow, and fails the test
/// if an event has not been taken.
///
/// ```
/// use flowline::prelude::*;
/// use flowline::test::{TestExt, run_test};
///
/// run_test(async {
///     let mut rows = flow_of([1, 2, 3]).concat(failing("offline")).test();
///     assert_eq!(rows.await_item().await, 1);
///     rows.skip_items(2).await;
///     assert_eq!(rows.await_error().await, "offline");
/// });
/// ```
#[doc(alias("ReceiveTurbine", "TestSubscriber", "TestObserver"))]
#[must_use = "dropping a turbine cancels its flow"]
pub struct Turbine<T, E = Never> {
    event_queue: Rc<RefCell<EventQueue<T, E>>>,
    scope: Scope,
    creation_site: &'static Location<'static>,
}

struct EventQueue<T, E> {
    events: VecDeque<Event<T, E>>,
    /// The times and descriptions of the events that were taken last, and then of the first of `events`.
    history: VecDeque<(Duration, String)>,
    waker: Option<Waker>,
    has_ended: bool,
}

impl<T: Debug + 'static, E: Failure + 'static> Turbine<T, E> {
    #[track_caller]
    pub(crate) fn new(flow: impl Flow<Item = T, Error = E> + 'static) -> Self {
        let event_queue =
            EventQueue { events: VecDeque::new(), history: VecDeque::new(), waker: None, has_ended: false };
        let (event_queue, event_loop) = (Rc::new(RefCell::new(event_queue)), current().event_loop.clone());
        // Unconfined, so that it sees each value of a state, however soon the next follows.
        let scope = Scope::new(JobContext::from(event_loop.dispatcher(UNCONFINED)).named("turbine"));
        let sender = EventSender(event_queue.clone());
        let add = move |event: Event<T, E>| {
            let description = match &event {
                Event::Item(item) => format!("the item {item:?}"),
                Event::Complete => "the end".to_owned(),
                Event::Error(error) => format!("the error \"{}\"", error.as_display()),
            };
            let waker = sender.event_queue().add(event, event_loop.elapsed(), description);
            waker.into_iter().for_each(Waker::wake);
        };
        // The job never leaves the test's thread.
        scope.launch(SendWrapper::new(async move {
            let end = flow.for_each(|item| add(Event::Item(item))).await.into_result();
            add(end.map_or_else(Event::Error, |()| Event::Complete));
        }));
        Self { event_queue, scope, creation_site: Location::caller() }
    }
}

/// The collector's handle to the event queue. It wakes the test also if the flow panics.
struct EventSender<T, E>(Rc<RefCell<EventQueue<T, E>>>);

impl<T, E> EventSender<T, E> {
    fn event_queue(&self) -> RefMut<'_, EventQueue<T, E>> {
        self.0.borrow_mut()
    }
}

impl<T, E> Drop for EventSender<T, E> {
    fn drop(&mut self) {
        let waker = self.event_queue().waker.take();
        waker.into_iter().for_each(Waker::wake);
    }
}

impl<T, E> EventQueue<T, E> {
    fn add(&mut self, event: Event<T, E>, at: Duration, description: String) -> Option<Waker> {
        self.has_ended = event.is_terminal();
        self.events.push_back(event);
        self.history.push_back((at, description));
        self.waker.take()
    }

    fn take(&mut self) -> Option<Event<T, E>> {
        if self.taken() == MAX_SHOWN_EVENTS {
            self.history.pop_front();
        }
        self.events.pop_front()
    }

    fn taken(&self) -> usize {
        self.history.len() - self.events.len()
    }

    /// A line for each event, with a mark at the one with the index `marked`.
    fn timeline(&self, marked: usize) -> String {
        let mut text = String::new();
        for (index, (at, description)) in self.history.iter().enumerate().take(marked + MAX_SHOWN_EVENTS) {
            _ = write!(text, "\n{} {at:>10?}  {description}", if index == marked { '>' } else { ' ' });
        }
        text
    }
}

impl<T, E> Turbine<T, E> {
    /// Waits for the next event, of any kind.
    #[track_caller]
    #[doc(alias = "awaitEvent")]
    pub fn await_event(&mut self) -> impl Future<Output = Event<T, E>> {
        self.next("an event", Location::caller(), Some)
    }

    /// Waits for the next event, which must be a value.
    #[track_caller]
    #[doc(alias = "awaitItem")]
    pub fn await_item(&mut self) -> impl Future<Output = T> {
        self.next_item(Location::caller())
    }

    /// Waits for the next event, which must be the flow's completion.
    #[track_caller]
    #[doc(alias = "awaitComplete")]
    pub fn await_complete(&mut self) -> impl Future<Output = ()> {
        self.next("the end", Location::caller(), |event| matches!(event, Event::Complete).then_some(()))
    }

    /// Waits for the next event, which must be the flow's error.
    #[track_caller]
    #[doc(alias = "awaitError")]
    pub fn await_error(&mut self) -> impl Future<Output = E> {
        self.next(
            "an error",
            Location::caller(),
            |event| if let Event::Error(error) = event { Some(error) } else { None },
        )
    }

    /// Waits for `count` values, and drops them.
    #[track_caller]
    #[doc(alias = "skipItems")]
    pub fn skip_items(&mut self, count: usize) -> impl Future<Output = ()> {
        let site = Location::caller();
        async move {
            for _ in 0..count {
                self.next_item(site).await;
            }
        }
    }

    /// Fails the test if an event has come and not been taken. It does not wait.
    #[track_caller]
    #[doc(alias("expectNoEvents", "ensureAllEventsConsumed"))]
    pub fn expect_no_events(&self) {
        let event_queue = self.event_queue.borrow();
        assert!(event_queue.events.is_empty(), "expected no events:{}", event_queue.timeline(event_queue.taken()));
    }

    /// Takes the values that have come, of which there must be one, and returns the last. It does not wait.
    #[track_caller]
    #[doc(alias = "expectMostRecentItem")]
    pub fn expect_most_recent_item(&mut self) -> T {
        let mut latest = None;
        while matches!(self.event_queue.borrow().events.front(), Some(Event::Item(_))) {
            latest = self.take_event();
        }
        let Some(Event::Item(item)) = latest else {
            let event_queue = self.event_queue.borrow();
            panic!("expected an item, and none has come:{}", event_queue.timeline(event_queue.taken()));
        };
        item
    }

    /// Takes the next event, if it has come. It does not wait.
    #[doc(alias("takeEvent", "takeItem", "takeComplete", "takeError"))]
    pub fn take_event(&mut self) -> Option<Event<T, E>> {
        self.event_queue.borrow_mut().take()
    }

    /// Cancels the flow, waits for its cleanup, and returns the events that have not been taken.
    #[doc(alias("cancelAndConsumeRemainingEvents", "cancelAndIgnoreRemainingEvents"))]
    pub async fn cancel(mut self) -> Vec<Event<T, E>> {
        self.scope.job().cancel_and_join().await;
        std::iter::from_fn(|| self.take_event()).collect()
    }

    fn next_item(&mut self, site: &'static Location<'static>) -> impl Future<Output = T> {
        self.next("an item", site, |event| if let Event::Item(item) = event { Some(item) } else { None })
    }

    async fn next<R>(&mut self, expected: &str, site: &Location<'_>, accept: fn(Event<T, E>) -> Option<R>) -> R {
        let mut expectation = None;
        let event = poll_fn(|cx| {
            let mut event_queue = self.event_queue.borrow_mut();
            if let Some(event) = event_queue.take() {
                return Poll::Ready(event);
            }
            let timeline = || event_queue.timeline(event_queue.taken());
            assert!(!event_queue.has_ended, "expected {expected} at {site}, after the flow had ended:{}", timeline());
            if let Some(error) = self.scope.job().error() {
                panic!("expected {expected} at {site}, but the collection has stopped: {error:#}{}", timeline());
            }
            expectation.get_or_insert_with(|| {
                current().event_loop.expect(format!("expected {expected} at {site}{}", timeline()))
            });
            event_queue.waker = Some(cx.waker().clone());
            Poll::Pending
        });
        accept(event.await).unwrap_or_else(|| {
            let event_queue = self.event_queue.borrow();
            let last = event_queue.taken() - 1;
            panic!(
                "expected {expected} at {site}, but got {}:{}",
                event_queue.history[last].1,
                event_queue.timeline(last)
            )
        })
    }
}

impl<T, E> Drop for Turbine<T, E> {
    fn drop(&mut self) {
        let event_queue = self.event_queue.borrow();
        // A test that is failing for another reason drops its turbines midway.
        if !event_queue.events.is_empty() && !std::thread::panicking() && flow_core::is_active() {
            panic!(
                "the turbine made at {} was dropped with events left. Take them, or call `cancel`:{}",
                self.creation_site,
                event_queue.timeline(event_queue.taken())
            );
        }
    }
}

impl<T, E> Debug for Turbine<T, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turbine").field("events", &self.event_queue.borrow().events.len()).finish_non_exhaustive()
    }
}
