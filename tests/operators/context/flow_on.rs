//! `flow_on`: where upstream runs, and how values, errors and cancellation cross.

use crate::support::{Counter, HANG_TIMEOUT, Refusing, TimedLog, dispatcher_name, get_millis, ms, run_with_timeout};
use flowline::ThreadElement;
use flowline::prelude::*;
use flowline::sync::Mutex;
use flowline::test::{self, CheckExt, run_checked, run_test};
use futures::FutureExt;
use std::cell::Cell;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, mpsc};

#[test]
fn only_upstream_moves() {
    run_test(async {
        let places = flow_of([(); 2]).map(|()| dispatcher_name()).flow_on(test::dispatcher("db"));
        let places = places.checked().map(|upstream| format!("{upstream} to {}", dispatcher_name()));
        assert_eq!(run_checked(places).await.0, ["db to main"; 2]);
    });
}

#[test]
fn values_keep_their_order_at_every_capacity() {
    for capacity in [0.into(), 1.into(), Capacity::Default, usize::MAX.into(), Capacity::Unlimited] {
        let numbers = from_iter(0..20_000).checked().flow_on(dispatchers::default()).buffer(capacity);
        let (values, _) = run_with_timeout(|| run_blocking(run_checked(numbers)));
        assert!(values.into_iter().eq(0..20_000));
    }
}

#[test]
fn the_producer_works_while_the_collector_waits() {
    run_test(async {
        let made = from_iter(1..=3).on_each_async(async |_| delay(ms(100)).await).flow_on(dispatchers::io());
        made.checked().collect(async |_| delay(ms(300)).await).await;
        assert_eq!(get_millis(), 1000);
    });
}

#[test]
fn the_collector_can_wait_for_a_lock_that_the_producer_holds() {
    run_test(async {
        let mutex = Mutex::new(());
        let theirs = mutex.clone();
        let locking = flow(async move |mut out| {
            let _lock = theirs.lock().await;
            out.emit(1).await;
            delay(ms(100)).await;
        });
        locking.flow_on(dispatchers::io()).collect(async |_| drop(mutex.lock().await)).await;
        assert_eq!(get_millis(), 100);
    });
}

#[test]
fn a_single_value_arrives_although_the_producer_then_blocks() {
    let (acknowledge, acknowledged) = mpsc::channel();
    let blocking = flow(async move |mut out| {
        for n in 0..200 {
            out.emit(n).await;
            assert_eq!(acknowledged.recv_timeout(HANG_TIMEOUT), Ok(n));
        }
    });
    let count = blocking.flow_on(dispatchers::io()).on_each(|&n| acknowledge.send(n).unwrap()).count();
    assert_eq!(run_blocking(count), 200);
}

#[test]
fn the_producer_continues_although_the_collector_then_blocks() {
    let (report, reports) = mpsc::channel();
    let numbers = from_iter(0..100).on_each(move |&n| report.send(n).unwrap()).flow_on(dispatchers::io()).buffer(2);
    let mut made = 0;
    run_blocking(numbers.for_each(|n| {
        while made < 99.min(n + 3) {
            made = reports.recv_timeout(HANG_TIMEOUT).unwrap();
        }
    }));
    assert_eq!(made, 99);
}

fn failing_after_two() -> impl Flow<Item = u8, Error = &'static str> + Clone + Send {
    flow_of([1, 2]).concat(failing("broken"))
}

#[test]
fn queued_values_come_before_the_error() {
    run_test(async {
        for overflow in [BufferOverflow::Suspend, BufferOverflow::DropOldest] {
            let crossing = failing_after_two().flow_on(dispatchers::io()).buffer_with(4, overflow);
            let slow = crossing.checked().on_each_async(async |_| delay(ms(100)).await);
            assert_eq!(run_checked(slow.clone()).await, (vec![1, 2], Err("broken")));
            assert_eq!(slow.catch(|_| flow_of([9])).to_vec().await, [1, 2, 9]);
        }
        let caught_upstream = failing_after_two().catch(|_| flow_of([9])).flow_on(dispatchers::io());
        assert_eq!(run_checked(caught_upstream).await.0, [1, 2, 9]);
    });
}

#[test]
fn queued_values_come_before_a_panic_which_resumes_in_the_collector() {
    run_test(async {
        let log = TimedLog::default();
        let panicking = from_iter(1..).on_each(|&n| {
            if n == 3 {
                std::panic::resume_unwind(Box::new("three"));
            }
        });
        let collecting = panicking.flow_on(dispatchers::io()).collect(async |n| {
            delay(ms(100)).await;
            log.record(n);
        });
        let panic = AssertUnwindSafe(collecting).catch_unwind().await.unwrap_err();
        assert_eq!((panic.downcast_ref(), log.get_text().as_str()), (Some(&"three"), "1@100 2@200"));
    });
}

fn endless_with_cleanup(log: &TimedLog) -> impl Flow<Item = u8, Error = Never> + Send + use<> {
    let log = log.clone();
    flow(async move |mut out| {
        let _guard = log.create_guard("producer", 50);
        loop {
            out.emit(1).await;
        }
    })
}

#[test]
fn a_stop_downstream_waits_for_the_producer_to_clean_up() {
    run_test(async {
        let log = TimedLog::default();
        assert_eq!(endless_with_cleanup(&log).flow_on(dispatchers::io()).checked().first().await, Some(1));
        log.record("returned");
        assert_eq!(log.get_text(), "producer@50 returned@50");
    });
}

#[test]
fn both_sides_clean_up_concurrently() {
    run_test(async {
        let log = TimedLog::default();
        let collecting = endless_with_cleanup(&log).flow_on(dispatchers::io()).collect(async |_| {
            let _guard = log.create_guard("collector", 80);
            await_cancellation().await
        });
        assert!(with_timeout(ms(10), collecting).await.is_err());
        assert_eq!((log.get_text().as_str(), get_millis()), ("producer@60 collector@90", 90));
    });
}

#[test]
fn no_queued_value_outlives_the_collection() {
    let value = Arc::new(());
    for overflow in [BufferOverflow::Suspend, BufferOverflow::DropOldest] {
        let endless = from_iter(std::iter::repeat(value.clone())).flow_on(dispatchers::default());
        assert_eq!(run_blocking(endless.buffer_with(8, overflow).take(100).count()), 100);
        assert_eq!(Arc::strong_count(&value), 1);
    }
}

#[test]
fn a_dispatcher_that_refuses_fails_the_collecting_job_with_its_reason() {
    let scope = Scope::supervisor(dispatchers::default());
    let result = run_blocking(scope.spawn(flow_of([1]).flow_on(Refusing).to_vec()));
    assert!(format!("{:#}", result.unwrap_err()).contains("it is switched off"));
}

#[test]
fn the_current_serial_dispatcher_needs_no_job_and_no_queue() {
    run_test(async {
        let made = Counter::default();
        let counted = made.clone();
        let jobs = flow_of([(); 3]).on_each(move |()| _ = counted.increment()).map(|()| Job::current()).checked();
        let seen = jobs.flow_on(test::dispatcher("main")).checked().map(|job| (job == Job::current(), made.get()));
        assert_eq!(seen.to_vec().await, [(true, 1), (true, 2), (true, 3)]);
    });
}

#[test]
fn the_current_pool_still_gets_a_job() {
    let is_same_job = run_blocking(with_context(dispatchers::default(), async {
        flow_of([()]).map(|()| Job::current()).flow_on(dispatchers::default()).first().await == Some(Job::current())
    }));
    assert!(!is_same_job);
}

thread_local!(static REQUEST: Cell<u32> = const { Cell::new(0) });

struct Request(u32);

impl ThreadElement for Request {
    fn around(&self, poll: &mut dyn FnMut()) {
        let outer = REQUEST.replace(self.0);
        poll();
        REQUEST.set(outer);
    }
}

#[test]
fn a_context_without_a_dispatcher_covers_upstream_alone() {
    run_test(async {
        let sight = || (JobContext::current().name().map(str::to_owned), REQUEST.get(), dispatcher_name());
        let context = JobContext::new().named("inner").with_thread_element(Request(7));
        let sights = flow_of([(); 2]).map(move |()| sight()).checked().flow_on(context);
        let (seen, _) = run_checked(sights.checked().map(move |upstream| (upstream, sight()))).await;
        assert_eq!(seen, vec![((Some("inner".into()), 7, "main".into()), (None, 0, "main".into())); 2]);
    });
}

#[test]
fn an_endless_upstream_without_a_job_shares_its_thread() {
    run_test(async {
        let job = from_iter(0_u64..).flow_on(JobContext::new().named("endless")).launch_in(&current_scope());
        yield_now().await;
        job.cancel_and_join().await;
        assert!(job.is_cancelled());
    });
}

#[tokio::test]
async fn it_works_in_a_tokio_task_with_borrowed_items_and_tokio_timers() {
    let words = flow(async |mut out| {
        tokio::time::sleep(ms(0)).await;
        out.emit("word").await;
        Err("end")
    });
    let task = tokio::spawn(async move {
        let mut seen = Vec::new();
        let end = words.flow_on(dispatchers::io()).for_each(|word| seen.push(word)).await;
        (seen, end)
    });
    assert_eq!(task.await.unwrap(), (vec!["word"], Err("end")));
}
