//! Random sequences of channel operations keep the invariants that users rely on.

use crate::support::Manual;
use flowline::prelude::*;
use std::task::Poll;

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn take<T>(&mut self, items: &mut Vec<T>) -> Option<T> {
        (!items.is_empty()).then(|| items.remove(self.below(items.len())))
    }
}

#[test]
fn each_accepted_value_is_received_once_and_no_waiter_is_left_waiting() {
    for seed in 0..400 {
        let mut random = Random(seed);
        let (sender, receiver) = channel(random.below(3));
        let (mut sends, mut receives) = (Vec::new(), Vec::new());
        let (mut accepted, mut received) = (Vec::new(), Vec::new());
        for value in 0..200 {
            match random.below(6) {
                0 | 1 => match sender.try_send(value) {
                    Ok(()) => accepted.push(value),
                    Err(_) => sends.push((value, Manual::waiting(sender.send(value)))),
                },
                2 | 3 => match receiver.try_recv() {
                    Ok(value) => received.push(value),
                    Err(_) => receives.push(Manual::waiting(receiver.recv())),
                },
                4 => accepted.extend(random.take(&mut sends).filter(|send| send.1.is_woken()).map(|send| send.0)),
                _ => {
                    let Some(mut receive) = random.take(&mut receives) else { continue };
                    let was_woken = receive.is_woken();
                    if random.below(2) == 0 {
                        let polled = receive.poll();
                        assert_eq!(polled.is_ready(), was_woken, "seed {seed}");
                        match polled {
                            Poll::Ready(value) => received.extend(value),
                            Poll::Pending => receives.push(receive),
                        }
                    }
                }
            }
            let receiver_sleeps = receives.iter().any(|receive| !receive.is_woken());
            assert!(!receiver_sleeps || receiver.is_empty(), "seed {seed}: a receiver sleeps beside a value");
        }
        accepted.extend(sends.drain(..).filter(|send| send.1.is_woken()).map(|send| send.0));
        receives.clear();
        received.extend(std::iter::from_fn(|| receiver.try_recv().ok()));
        accepted.sort_unstable();
        received.sort_unstable();
        assert_eq!(received, accepted, "seed {seed}");
    }
}
