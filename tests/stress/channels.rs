//! Channels and locks whose waits are given up all the time.

use crate::round::{Round, Seen, Value};
use flowline::prelude::*;
use flowline::sync::{Mutex, Semaphore};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Each value whose send succeeds is received once, although receivers are cancelled and the channel closes early.
pub(crate) async fn senders_and_receivers(round: Round) -> usize {
    let (sender, receiver) = channel(round.capacity());
    let sending = [0, 1, 2].map(|source| {
        let scope = if source == 0 { current_scope().with(round.io()) } else { round.anywhere() };
        scope.spawn(send_until_closed(round.clone(), sender.clone(), source))
    });
    let receive = || {
        let (seen, values) = (Seen::default(), receiver.receive_as_flow());
        let theirs = seen.clone();
        (round.anywhere().launch(values.for_each(move |value| theirs.add(&value))), seen)
    };
    let mut receivers = vec![receive(), receive()];
    for _ in 0..3 {
        let fickle = receive();
        round.interrupt(&fickle.0).await;
        receivers.push(fickle);
    }
    if round.below(2) == 0 {
        sender.close();
    }
    drop(sender);

    let sent = await_all(sending).await.unwrap();
    let mut received = Vec::new();
    for (job, seen) in receivers {
        job.join().await;
        received.extend(seen.take());
    }
    received.sort_unstable();
    let expected = (0..3).flat_map(|source| (0..sent[source]).map(move |index| (source, index)));
    assert_eq!(received, Vec::from_iter(expected));
    received.len()
}

/// Source 0 blocks, source 1 waits, and source 2 keeps withdrawing its value and trying again.
async fn send_until_closed(round: Round, sender: Sender<Value>, source: usize) -> usize {
    const LENGTH: usize = 100;
    for index in 0..LENGTH {
        let mut value = round.value(source, index);
        let sent = match source {
            0 => sender.send_blocking(value),
            1 => sender.send(value).await,
            _ => loop {
                let mut sending = sender.send(value);
                if let std::task::Poll::Ready(sent) = futures::poll!(&mut sending) {
                    break sent;
                }
                yield_now().await;
                let Some(unsent) = sending.withdraw() else { break Ok(()) };
                value = unsent;
            },
        };
        if sent.is_err() {
            return index;
        }
    }
    LENGTH
}

/// No update is lost, no limit is passed and no permit leaks, although holders and waiters are cancelled.
pub(crate) async fn locks(round: Round) -> usize {
    let (mutex, semaphore) = (Mutex::new(0), Semaphore::new(3));
    let (updates, inside) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let jobs = [(); 6].map(|()| {
        let (mutex, semaphore, updates, inside) = (mutex.clone(), semaphore.clone(), updates.clone(), inside.clone());
        round.spawn(async move |round| {
            for _ in 0..20 {
                let section = async {
                    assert!(inside.fetch_add(1, Relaxed) < 3);
                    let _leave = finally(inside.clone(), async |inside| _ = inside.fetch_sub(1, Relaxed));
                    let mut count = mutex.lock().await;
                    let before = *count;
                    round.stumble().await;
                    *count = before + 1;
                    updates.fetch_add(1, Relaxed);
                };
                semaphore.with_permit(section).await;
            }
        })
    });
    for job in &jobs[..3] {
        round.interrupt(job).await;
    }
    for job in &jobs[3..] {
        job.join().await;
    }
    assert_eq!((*mutex.try_lock().unwrap(), semaphore.available_permits()), (updates.load(Relaxed), 3));
    updates.load(Relaxed)
}
