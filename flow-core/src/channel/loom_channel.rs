//! Models of channels. A lost wake-up shows as a deadlock.

use super::bridge::{PollReceiver, PollSender};
use super::{Receiver, SendError, Sender, channel};
use loom::future::block_on;
use loom::thread;
use std::future::poll_fn;
use std::task::{Context, Poll, Waker};

fn model(body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(2);
    builder.check(body);
}

// The poll forms keep the budget, which reads the real clock, out of the models.
fn send(sender: Sender<u8>, value: u8) -> Result<(), SendError<u8>> {
    let (mut writer, mut value) = (PollSender::new(sender), Some(value));
    block_on(poll_fn(|cx| writer.poll_send(cx, value.take())))
}

fn receive_all(receiver: Receiver<u8>) -> Vec<u8> {
    let mut reader = PollReceiver::new(receiver);
    std::iter::from_fn(|| block_on(poll_fn(|cx| reader.poll_next(cx)))).collect()
}

#[test]
fn two_senders_and_their_departure_reach_the_receiver() {
    for capacity in 0..=1 {
        model(move || {
            let (sender, receiver) = channel(capacity);
            let sends = [(sender.clone(), 1), (sender, 2)].map(|(sender, n)| thread::spawn(move || send(sender, n)));
            let mut received = receive_all(receiver);
            received.sort_unstable();
            assert_eq!(received, [1, 2]);
            assert_eq!(sends.map(|send| send.join().unwrap()), [Ok(()); 2]);
        });
    }
}

#[test]
fn a_receiver_that_gives_up_loses_no_value_and_abandons_no_other() {
    model(|| {
        let (sender, receiver) = channel(0);
        let mut cancelled = PollReceiver::new(receiver.clone());
        assert!(cancelled.poll_next(&mut Context::from_waker(Waker::noop())).is_pending());
        let sending = thread::spawn(move || send(sender, 1));
        let receiving = thread::spawn(move || receive_all(receiver));
        drop(cancelled);
        assert_eq!((receiving.join().unwrap(), sending.join().unwrap()), (vec![1], Ok(())));
    });
}

#[test]
fn a_sender_that_gives_up_sends_once_or_not_at_all_and_the_end_still_comes() {
    model(|| {
        let (sender, receiver) = channel(0);
        let receiving = thread::spawn(move || receive_all(receiver));
        let mut cancelled = PollSender::new(sender.clone());
        let sent = cancelled.poll_send(&mut Context::from_waker(Waker::noop()), Some(1));
        sender.close();
        drop(cancelled);
        let received = receiving.join().unwrap();
        assert!(received == [1] || (received.is_empty() && sent == Poll::Pending));
    });
}

#[test]
fn a_send_that_races_the_last_receiver_is_received_or_gets_its_value_back() {
    model(|| {
        let (sender, receiver) = channel(0);
        let sending = thread::spawn(move || send(sender, 1));
        let received = receiver.try_recv().ok();
        drop(receiver);
        assert_eq!(sending.join().unwrap(), received.map(drop).ok_or(SendError(1)));
    });
}
