//! Manual polling, and a dispatcher that refuses every task.

use flowline::Task;
use flowline::prelude::*;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, Wake, Waker};

pub(crate) fn dispatcher_name() -> String {
    JobContext::current().dispatcher().unwrap().name().to_owned()
}

#[derive(Default)]
struct WakeCount(AtomicUsize);

impl Wake for WakeCount {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Ordering::SeqCst);
    }
}

/// A future that the test polls by hand, with a waker of its own.
pub(crate) struct Manual<F> {
    future: Pin<Box<F>>,
    wakes: Arc<WakeCount>,
}

impl<F: Future> Manual<F> {
    /// Polls `future` until it really waits, which it must.
    #[track_caller]
    pub(crate) fn waiting(future: F) -> Self {
        let mut manual = Self { future: Box::pin(future), wakes: Arc::default() };
        assert!(manual.poll().is_pending(), "it did not wait");
        manual
    }

    /// Polls past any yield to the budget.
    pub(crate) fn poll(&mut self) -> Poll<F::Output> {
        loop {
            self.wakes = Arc::default();
            let polled = self.future.as_mut().poll(&mut Context::from_waker(&Waker::from(self.wakes.clone())));
            if polled.is_ready() || !self.is_woken() {
                return polled;
            }
        }
    }

    pub(crate) fn is_woken(&self) -> bool {
        self.wakes.0.load(Ordering::SeqCst) > 0
    }

    /// The result of a future that must have been woken.
    #[track_caller]
    pub(crate) fn woken(mut self) -> F::Output {
        assert!(self.is_woken(), "it was not woken");
        let Poll::Ready(output) = self.poll() else { panic!("it was woken, and still waits") };
        output
    }
}

pub(crate) struct Refusing;

impl Dispatcher for Refusing {
    fn dispatch(&self, task: Task) {
        task.refuse("it is switched off");
    }
}
