use crate::support::*;
use flowline::prelude::*;
use flowline::test::{self, CheckExt, run_test};
use futures::channel::mpsc;
use futures::{Sink, StreamExt};
use std::pin::Pin;
use std::task::{Context, Poll};

type Answer = Poll<Result<(), &'static str>>;

/// Logs what it is sent and how that is flushed, and fails at the step called `fails_at`.
struct Logging {
    log: TextLog,
    fails_at: &'static str,
    has_unflushed: bool,
}

impl Logging {
    fn new(log: &TextLog, fails_at: &'static str) -> Self {
        Self { log: log.clone(), fails_at, has_unflushed: false }
    }

    fn step(&self, name: &str) -> Result<(), &'static str> {
        self.log.push_text(name);
        if name == self.fails_at { Err("broken") } else { Ok(()) }
    }
}

impl Sink<u32> for Logging {
    type Error = &'static str;

    fn poll_ready(self: Pin<&mut Self>, _: &mut Context<'_>) -> Answer {
        Poll::Ready(Ok(()))
    }

    fn start_send(mut self: Pin<&mut Self>, value: u32) -> Result<(), &'static str> {
        self.has_unflushed = true;
        self.step(&value.to_string())
    }

    fn poll_flush(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Answer {
        Poll::Ready(if std::mem::take(&mut self.has_unflushed) { self.step("flush") } else { Ok(()) })
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Answer {
        Poll::Ready(self.step("close"))
    }
}

fn two_bursts() -> impl Flow<Item = u32, Error = Never> {
    flow_of([1, 2]).concat(flow_of([3, 4]).on_start(async |_| delay(ms(5)).await)).checked()
}

#[test]
fn a_sink_is_flushed_when_the_flow_waits_and_closed_at_its_end() {
    let log = TextLog::default();
    assert_eq!(run_test(two_bursts().forward(Logging::new(&log, ""))), Ok(()));
    assert_eq!(log.take(), ["1", "2", "flush", "3", "4", "close"]);
}

#[test]
fn an_error_of_the_flow_comes_after_a_flush_and_does_not_close() {
    for fails_at in ["", "flush"] {
        let log = TextLog::default();
        assert_eq!(run_test(flow_of([1]).concat(failing("torn")).forward(Logging::new(&log, fails_at))), Err("torn"));
        assert_eq!(log.take(), ["1", "flush"]);
    }
}

#[test]
fn an_error_at_any_step_of_the_sink_is_the_result() {
    for step in ["1", "flush", "4", "close"] {
        let log = TextLog::default();
        assert_eq!(run_test(two_bursts().forward(Logging::new(&log, step))), Err("broken"));
        assert_eq!(log.take().last().unwrap(), step);
    }
}

#[test]
fn an_error_of_the_sink_waits_for_the_cleanup_of_the_flow() {
    let log = TextLog::default();
    let (end, seen) = run_test(async { (log.counter().checked().forward(Logging::new(&log, "2")).await, log.take()) });
    assert_eq!(end, Err("broken"));
    assert_eq!(seen, ["1", "2", "cleaned"]);
}

#[test]
fn a_full_sink_delays_the_flow_and_a_buffer_runs_on() {
    run_test(async {
        let (log, (sender, receiver)) = (TextLog::default(), mpsc::channel(0));
        let sending = from_iter(1..=6).on_each(|n| log.push_text(n)).buffer(2).checked().forward(sender);
        let receiving = async {
            test::run_current().await;
            // One is in the channel, one waits for it, two are queued, and one waits for the queue.
            assert_eq!(log.take(), ["1", "2", "3", "4", "5"]);
            receiver.collect::<Vec<_>>().await
        };
        assert_eq!(futures::join!(sending, receiving), (Ok(()), vec![1, 2, 3, 4, 5, 6]));
    });
}
