//! `callback_flow` over a listener API that calls back under its own lock.

use crate::support::{Counter, HANG_TIMEOUT, ms, run_with_timeout};
use flowline::channel::{SendError, TrySendError};
use flowline::prelude::*;
use flowline::test::{CheckExt, run_test};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

type Listener = Sender<u32, &'static str>;

#[derive(Clone, Default)]
struct Sensor {
    listener: Arc<Mutex<Option<Listener>>>,
    removals: Counter,
}

impl Sensor {
    fn readings<F: FnOnce() + Send>(
        &self,
        on_listen: F,
    ) -> impl Flow<Item = u32, Error = &'static str> + Send + use<F> {
        let sensor = self.clone();
        callback_flow(async move |sender| {
            *sensor.listener.lock().unwrap() = Some(sender.clone());
            on_listen();
            Ok(sender.await_close(|| sensor.remove_listener()).await)
        })
    }

    fn remove_listener(&self) {
        *self.listener.lock().unwrap() = None;
        self.removals.increment();
    }

    fn listener(&self) -> Listener {
        self.listener.lock().unwrap().clone().unwrap()
    }
}

#[test]
fn a_cancelled_flow_removes_its_listener_once_and_a_late_send_fails() {
    run_test(async {
        let sensor = Sensor::default();
        let job = sensor.readings(|| ()).checked().launch_in(&current_scope());
        delay(ms(1)).await;
        let late = sensor.listener();
        job.cancel_and_join().await;
        assert_eq!(sensor.removals.get(), 1);
        assert_eq!((late.try_send(1), late.send_blocking(2)), (Err(TrySendError::Closed(1)), Err(SendError(2))));
    });
}

#[test]
fn a_callback_ends_the_flow_by_closing_with_or_without_an_error() {
    for end in [Ok(()), Err("unplugged")] {
        run_test(async {
            let (sensor, mut seen) = (Sensor::default(), Vec::new());
            let calling_back = async {
                delay(ms(1)).await;
                let listener = sensor.listener();
                (1..=2).for_each(|n| listener.try_send(n).unwrap());
                assert!(end.map_or_else(|error| listener.close_with(error).is_ok(), |()| listener.close()));
            };
            let (result, ()) =
                futures::join!(sensor.readings(|| ()).checked().for_each(|n| seen.push(n)), calling_back);
            assert_eq!((seen, result, sensor.removals.get()), (vec![1, 2], end, 1));
        });
    }
}

#[test]
fn a_blocked_callback_is_released_before_the_listener_is_removed() {
    for is_elsewhere in [false, true] {
        let (taken, refused, removals) = run_with_timeout(move || {
            let sensor = Sensor::default();
            let (listening, is_listening) = mpsc::channel();
            let listener = sensor.listener.clone();
            let calling_back = thread::spawn(move || {
                is_listening.recv_timeout(HANG_TIMEOUT).unwrap();
                let locked = listener.lock().unwrap();
                (0..).find_map(|n| locked.as_ref().unwrap().send_blocking(n).err())
            });
            let readings = sensor.readings(move || listening.send(()).unwrap()).buffer(0);
            let context = if is_elsewhere { dispatchers::io().into() } else { JobContext::new() };
            let taken = run_blocking(readings.flow_on(context).take(3).to_vec());
            (taken, calling_back.join().unwrap(), sensor.removals.get())
        });
        assert_eq!((taken, refused, removals), (Ok(vec![0, 1, 2]), Some(SendError(3)), 1));
    }
}

#[test]
fn closing_releases_a_waiting_callback_and_keeps_its_value() {
    run_test(async {
        let sensor = Sensor::default();
        let calling_back = async {
            delay(ms(1)).await;
            let listener = sensor.listener();
            listener.try_send(1).unwrap();
            let closing = async {
                delay(ms(1)).await;
                listener.close()
            };
            (futures::join!(listener.send(2), closing).0, crate::support::get_millis())
        };
        let slow = sensor.readings(|| ()).buffer(0).checked().on_each_async(async |_| delay(ms(100)).await);
        assert_eq!(futures::join!(slow.to_vec(), calling_back), (Ok(vec![1, 2]), (Ok(()), 2)));
    });
}
