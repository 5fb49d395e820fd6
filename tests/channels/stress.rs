//! Real threads, racing.

use crate::support::run_with_timeout;
use flowline::prelude::*;
use flowline::sync::Mutex;
use futures::FutureExt;

#[test]
fn many_senders_and_receivers_pass_each_value_once_even_if_waits_are_dropped() {
    const EACH: u32 = 5000;
    for (capacity, drops_waits) in [0, 1, 64].into_iter().flat_map(|capacity| [(capacity, false), (capacity, true)]) {
        let received = run_with_timeout(move || {
            let (scope, (sender, receiver)) = (Scope::new(dispatchers::io()), channel(capacity));
            for id in 0..3 {
                let sender = sender.clone();
                scope.launch(async move {
                    for n in 0..EACH {
                        if id == 0 { sender.send_blocking((id, n)) } else { sender.send((id, n)).await }.unwrap();
                    }
                });
            }
            drop(sender);
            let receiving = |receiver: Receiver<(u32, u32)>| async move {
                let mut seen = Vec::new();
                loop {
                    if drops_waits {
                        seen.extend(receiver.recv().now_or_never().flatten());
                    }
                    let Some(value) = receiver.recv().await else { return seen };
                    seen.push(value);
                }
            };
            run_blocking(await_all([(); 3].map(|()| scope.spawn(receiving(receiver.clone()))))).unwrap()
        });
        for (seen, id) in received.iter().flat_map(|seen| (0..3).map(move |id| (seen, id))) {
            // A value that is passed on can reach a receiver that has meanwhile taken a later one.
            assert!(drops_waits || seen.iter().filter(|value| value.0 == id).is_sorted());
        }
        let mut all = received.concat();
        all.sort_unstable();
        assert!(all.into_iter().eq((0..3).flat_map(|id| (0..EACH).map(move |n| (id, n)))));
    }
}

#[test]
fn the_mutex_excludes_across_threads_and_awaits() {
    let count = run_with_timeout(|| {
        let (scope, mutex) = (Scope::new(dispatchers::io()), Mutex::new(0));
        for _ in 0..4 {
            let mutex = mutex.clone();
            scope.launch(async move {
                for _ in 0..1000 {
                    let mut count = mutex.lock().await;
                    let seen = *count;
                    yield_now().await;
                    *count = seen + 1;
                }
            });
        }
        run_blocking(scope.finish()).unwrap();
        *mutex.try_lock().unwrap()
    });
    assert_eq!(count, 4000);
}

#[test]
fn a_body_behind_flow_on_never_sees_a_send_fail_because_the_collector_stopped() {
    let failures = crate::support::Counter::default();
    for _ in 0..300 {
        let failures = failures.clone();
        let endless = channel_flow(async move |sender| {
            while sender.send(()).await.is_ok() {}
            failures.increment();
        });
        assert_eq!(run_blocking(endless.flow_on(dispatchers::default()).conflate().first()), Some(()));
    }
    assert_eq!(failures.get(), 0);
}
