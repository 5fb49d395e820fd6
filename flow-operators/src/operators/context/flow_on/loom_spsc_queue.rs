//! Models of the SPSC queue. A lost wake-up shows as a deadlock.

use crate::operators::context::flow_on::producer::FusedBufferKind;
use crate::operators::context::flow_on::spsc_queue::{Consumer, Producer};
use flow_core::{BufferOverflow, Collector, QueueSettings};
use loom::future::block_on;
use loom::thread;
use std::future::poll_fn;
use std::mem;
use std::task::{Context, Poll};

fn model(body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(2);
    builder.check(body);
}

fn create_spsc_queue(limit: usize) -> (Producer<u8>, Consumer<u8>) {
    super::spsc_queue::create_spsc_queue(
        QueueSettings::new(limit.into(), BufferOverflow::Suspend),
        FusedBufferKind::InTask,
    )
}

fn emit(producer: &mut Producer<u8>, value: u8) {
    let mut value = Some(value);
    block_on(poll_fn(|cx| match value.take() {
        Some(value) => producer.emit(cx, value),
        None => producer.poll_ready(cx),
    }));
}

/// Pauses on every value. That keeps the budget, which reads the real clock, out of the model.
#[derive(Default)]
struct PausingCollector {
    values: Vec<u8>,
    has_paused: bool,
}

impl Collector<u8> for PausingCollector {
    fn emit(&mut self, _: &mut Context<'_>, value: u8) -> Poll<()> {
        self.values.push(value);
        self.has_paused = true;
        Poll::Pending
    }

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
        Poll::Ready(())
    }

    fn is_closed(&self) -> bool {
        false
    }
}

/// Collects until completion, or until `expected` values have arrived.
fn collect(consumer: &mut Consumer<u8>, expected: usize) -> Vec<u8> {
    let mut out = PausingCollector::default();
    block_on(poll_fn(|cx| {
        while consumer.poll_emit_items(cx, &mut out).is_pending() && out.values.len() < expected {
            if !mem::take(&mut out.has_paused) {
                return Poll::Pending;
            }
        }
        Poll::Ready(())
    }));
    out.values
}

#[test]
fn every_value_and_the_completion_arrive_at_any_capacity() {
    for limit in 0..=2 {
        model(move || {
            let (mut producer, mut consumer) = create_spsc_queue(limit);
            let producing = thread::spawn(move || (0..3).for_each(|n| emit(&mut producer, n)));
            assert_eq!(collect(&mut consumer, usize::MAX), [0, 1, 2]);
            producing.join().unwrap();
        });
    }
}

#[test]
fn a_single_value_wakes_the_consumer_while_the_producer_lives_on() {
    model(|| {
        let (mut producer, mut consumer) = create_spsc_queue(64);
        let consuming = thread::spawn(move || collect(&mut consumer, 1));
        emit(&mut producer, 7);
        assert_eq!(consuming.join().unwrap(), [7]);
    });
}

#[test]
fn one_finished_value_wakes_the_producer_while_the_consumer_is_busy_with_the_next() {
    model(|| {
        let (mut producer, mut consumer) = create_spsc_queue(1);
        let producing = thread::spawn(move || (0..2).for_each(|n| emit(&mut producer, n)));
        assert_eq!(collect(&mut consumer, 2), [0, 1]);
        producing.join().unwrap();
    });
}
