//! One rule of channels at a time, polled by hand.

use crate::support::{Counter, Manual, get_millis, ms, run_with_timeout};
use flowline::channel::{SendError, TryRecvError, TrySendError};
use flowline::prelude::*;
use flowline::test::run_test;
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

fn drain<T, E>(receiver: &Receiver<T, E>) -> Vec<T> {
    std::iter::from_fn(|| receiver.try_recv().ok()).collect()
}

#[test]
fn capacity_is_the_number_of_sends_that_need_no_receiver() {
    for (capacity, slots) in [(0.into(), 0), (3.into(), 3), (Capacity::Default, 64), (Capacity::Unlimited, 1000)] {
        let (sender, _receiver) = channel(capacity);
        assert_eq!((0..1000).take_while(|&n| sender.try_send(n).is_ok()).count(), slots);
    }
}

#[test]
fn a_dropping_policy_never_fails_a_send() {
    use BufferOverflow::{DropLatest, DropOldest};
    let cases: [(Capacity, _, &[u8]); 4] = [
        (2.into(), DropOldest, &[4, 5]),
        (2.into(), DropLatest, &[1, 2]),
        (0.into(), DropOldest, &[5]),
        (Capacity::Default, DropLatest, &[1]),
    ];
    for (capacity, overflow, kept) in cases {
        let (sender, receiver) = channel_with(capacity, overflow);
        (1..=5).for_each(|n| sender.try_send(n).unwrap());
        assert_eq!(drain(&receiver), kept);
    }
}

#[test]
fn waiting_senders_proceed_in_order_and_a_dropped_one_withdraws_its_value() {
    let (sender, receiver) = channel(1);
    sender.try_send(0).unwrap();
    let [first, second, third] = [1, 2, 3].map(|n| Manual::waiting(sender.send(n)));
    drop(second);
    assert_eq!(receiver.try_recv(), Ok(0));
    assert_eq!(first.woken(), Ok(()));
    assert!(!third.is_woken());
    assert_eq!(sender.try_send(4), Err(TrySendError::Full(4)));
    assert_eq!(drain(&receiver), [1, 3]);
    assert_eq!(third.woken(), Ok(()));
}

#[test]
fn withdrawing_a_send_returns_the_value_exactly_if_it_was_not_accepted() {
    let (sender, receiver) = channel(0);
    let [mut accepted, mut waiting, unpolled] = [1, 2, 3].map(|n| sender.send(n));
    drop([&mut accepted, &mut waiting].map(Manual::waiting));
    assert_eq!(receiver.try_recv().ok(), Some(1));
    assert_eq!([accepted.withdraw(), waiting.withdraw(), unpolled.withdraw()], [None, Some(2), Some(3)]);
    assert!(receiver.is_empty());
}

#[test]
fn waiting_receivers_are_served_in_order_whichever_runs_first() {
    let (sender, receiver) = channel(0);
    let [first, second, third] = [(); 3].map(|()| Manual::waiting(receiver.recv()));
    sender.try_send(1).unwrap();
    sender.try_send(2).unwrap();
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
    assert_eq!((second.woken(), first.woken()), (Some(2), Some(1)));
    assert!(!third.is_woken());
}

#[test]
fn a_value_that_is_reserved_takes_no_slot_and_cannot_be_evicted() {
    let (sender, receiver) = channel_with(1, BufferOverflow::DropOldest);
    let waiting = Manual::waiting(receiver.recv());
    (1..=4).for_each(|n| sender.try_send(n).unwrap());
    assert_eq!(waiting.woken(), Some(1));
    assert_eq!(drain(&receiver), [4]);
}

#[test]
fn a_woken_receiver_that_is_dropped_passes_its_value_to_the_next() {
    let (sender, receiver) = channel(0);
    let [first, second] = [(); 2].map(|()| Manual::waiting(receiver.recv()));
    sender.try_send(1).unwrap();
    assert!(first.is_woken() && !second.is_woken());
    drop(first);
    assert_eq!(second.woken(), Some(1));
}

#[test]
fn values_keep_their_order_when_their_receivers_are_dropped() {
    let (sender, receiver) = channel(1);
    let waiting = [(); 2].map(|()| Manual::waiting(receiver.recv()));
    (1..=3).for_each(|n| sender.try_send(n).unwrap());
    drop(waiting);
    assert_eq!(drain(&receiver), [1, 2, 3]);
}

#[test]
fn a_conflated_channel_is_back_to_one_value_at_the_send_after_a_receiver_was_dropped() {
    let (sender, receiver) = channel_with(1, BufferOverflow::DropOldest);
    let waiting = Manual::waiting(receiver.recv());
    (1..=2).for_each(|n| sender.try_send(n).unwrap());
    drop(waiting);
    sender.try_send(3).unwrap();
    assert_eq!(drain(&receiver), [3]);
}

#[test]
fn a_receiver_does_not_see_the_end_while_a_value_may_still_pass_to_it() {
    for is_taken in [false, true] {
        let (sender, receiver) = channel(0);
        let [first, second] = [(); 2].map(|()| Manual::waiting(receiver.recv()));
        sender.try_send(1).unwrap();
        drop(sender);
        assert!(!second.is_woken());
        if is_taken {
            assert_eq!((first.woken(), second.woken()), (Some(1), None));
        } else {
            drop(first);
            assert_eq!(second.woken(), Some(1));
        }
    }
}

#[test]
fn a_job_that_is_cancelled_after_the_send_does_not_run_and_leaves_the_value() {
    run_test(async {
        let (sender, receiver) = channel(0);
        let (theirs, ran) = (receiver.clone(), Counter::default());
        let counted = ran.clone();
        let job = current_scope().launch(async move {
            theirs.recv().await;
            counted.increment();
        });
        delay(ms(1)).await;
        sender.try_send("click").unwrap();
        job.cancel_and_join().await;
        assert_eq!((ran.get(), receiver.try_recv()), (0, Ok("click")));
    });
}

#[test]
fn closing_keeps_buffered_values_and_waiting_senders() {
    let (sender, receiver) = channel(1);
    sender.try_send(1).unwrap();
    let waiting = Manual::waiting(sender.send(2));
    assert_eq!([sender.close(), sender.close()], [true, false]);
    assert_eq!(run_blocking(sender.send(3)), Err(SendError(3)));
    assert!(sender.is_closed() && !receiver.is_finished() && !waiting.is_woken());
    assert_eq!(drain(&receiver), [1, 2]);
    assert_eq!(waiting.woken(), Ok(()));
    assert!(receiver.is_finished() && receiver.is_empty());
    assert_eq!(run_blocking(receiver.recv()), None);
}

#[test]
fn the_last_sender_to_go_wakes_every_receiver() {
    let (sender, receiver) = channel::<u8>(1);
    let (another, closed) = (sender.clone(), Manual::waiting(sender.closed()));
    let waiting = [(); 3].map(|()| Manual::waiting(receiver.recv()));
    drop(sender);
    assert!(!waiting[0].is_woken());
    drop(another);
    assert_eq!(waiting.map(Manual::woken), [None; 3]);
    closed.woken();
}

#[test]
fn the_last_receiver_to_go_drops_the_buffer_and_returns_waiting_values() {
    let (sender, receiver) = channel(1);
    let buffered = Arc::new(1);
    sender.try_send(buffered.clone()).unwrap();
    let waiting = Manual::waiting(sender.send(Arc::new(2)));
    drop(receiver.clone());
    assert!(!sender.is_closed());
    drop(receiver);
    assert_eq!(Arc::strong_count(&buffered), 1);
    assert_eq!(waiting.woken(), Err(SendError(Arc::new(2))));
}

#[test]
fn an_error_comes_after_the_values_and_need_not_be_clone() {
    let (sender, receiver) = fallible_channel(2, BufferOverflow::Suspend);
    sender.try_send(1).unwrap();
    sender.close_with(io::Error::other("first")).unwrap();
    assert_eq!(sender.close_with(io::Error::other("second")).unwrap_err().to_string(), "second");
    assert_eq!(run_blocking(receiver.recv()).unwrap(), Some(1));
    assert_eq!(run_blocking(receiver.recv()).unwrap_err().to_string(), "first");
}

#[test]
fn every_receiver_gets_the_error() {
    let (sender, receiver) = fallible_channel::<u8, _>(2, BufferOverflow::Suspend);
    let another = receiver.clone();
    let waiting = [&receiver, &another].map(|receiver| Manual::waiting(receiver.recv()));
    sender.close_with("gone").unwrap();
    assert_eq!(waiting.map(Manual::woken), [Err("gone"); 2]);
    assert_eq!(receiver.try_recv(), Err(TryRecvError::Failed("gone")));
}

#[test]
fn a_wait_is_woken_through_its_latest_waker() {
    let (sender, receiver) = channel(0);
    let mut receiving = Manual::waiting(receiver.recv());
    assert!(receiving.poll().is_pending());
    sender.try_send(1).unwrap();
    assert_eq!(receiving.woken(), Some(1));
    let mut sending = Manual::waiting(sender.send(2));
    assert!(sending.poll().is_pending());
    assert_eq!((receiver.try_recv(), sending.woken()), (Ok(2), Ok(())));
}

#[test]
fn wakers_and_destructors_may_use_the_channel() {
    struct Reentrant(Sender<Reentrant>);
    impl Drop for Reentrant {
        fn drop(&mut self) {
            self.0.is_closed();
        }
    }
    impl Wake for Reentrant {
        fn wake(self: Arc<Self>) {
            self.0.is_closed();
        }
    }
    for overflow in [BufferOverflow::Suspend, BufferOverflow::DropOldest, BufferOverflow::DropLatest] {
        let is_closed = run_with_timeout(move || {
            let (sender, receiver) = channel_with(1, overflow);
            let mut receiving = Box::pin(receiver.recv());
            for _ in 0..2 {
                let waker = Waker::from(Arc::new(Reentrant(sender.clone())));
                assert!(matches!(receiving.as_mut().poll(&mut Context::from_waker(&waker)), Poll::Pending));
            }
            for _ in 0..3 {
                let sending = Box::pin(sender.send(Reentrant(sender.clone())));
                let _ = { sending }.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            }
            drop(receiving);
            drop(receiver);
            sender.is_closed()
        });
        assert!(is_closed);
    }
}

#[test]
fn a_loop_that_never_has_to_wait_still_lets_others_run() {
    run_test(async {
        let (sender, receiver) = channel(1);
        let busy = current_scope().launch(async move {
            loop {
                sender.send(()).await.unwrap();
                receiver.recv().await;
            }
        });
        yield_now().await;
        busy.cancel_and_join().await;
        assert!(busy.is_cancelled());
    });
}

#[test]
fn select_loses_no_value_to_the_branch_that_it_drops() {
    run_test(async {
        let [(left_sender, left), (right_sender, right)] = [(); 2].map(|()| channel(0));
        current_scope().launch(async move {
            delay(ms(5)).await;
            left_sender.try_send(1).unwrap();
            right_sender.try_send(2).unwrap();
        });
        let winner = tokio::select! { biased; value = left.recv() => value, value = right.recv() => value };
        assert_eq!((winner, right.recv().await, get_millis()), (Some(1), Some(2), 5));
    });
}

#[test]
fn handles_and_futures_are_send_and_sync_for_values_that_are_only_send() {
    fn shareable(_: impl Send + Sync + Unpin) {}
    fn movable(_: impl Send + Unpin) {}
    let (sender, receiver) = channel(1);
    movable(sender.send(std::cell::Cell::new(1)));
    shareable((receiver.recv(), sender.closed()));
    assert!(receiver.is_empty());
    shareable((sender, receiver));
}
