//! `par_map` and `par_flat_map`.

use crate::support::{Counter, HANG_TIMEOUT, Refusing, TimedLog, dispatcher_name, get_millis, ms, run_with_timeout};
use flowline::dispatchers::single_thread;
use flowline::prelude::*;
use flowline::test::{self, CheckExt, run_checked, run_test};
use futures::FutureExt;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex, mpsc};

#[test]
fn results_keep_their_order_on_every_kind_of_dispatcher() {
    for (dispatcher, parallelism) in [
        (dispatchers::default(), 1),
        (dispatchers::default(), 3),
        (dispatchers::io(), 16),
        (dispatchers::unconfined(), 2),
    ] {
        let doubled = from_iter(0..2000).checked().par_map(dispatcher, parallelism, |n| n * 2);
        let (values, _) = run_with_timeout(|| run_blocking(run_checked(doubled)));
        assert!(values.into_iter().eq((0..2000).map(|n| n * 2)));
    }
}

#[test]
fn only_the_closure_moves_and_upstream_need_not_be_send() {
    run_test(async {
        let local = Rc::new(());
        let upstream = flow_of([(); 2]).map(move |()| (Rc::strong_count(&local), dispatcher_name()).1);
        let mapped = upstream.clone().par_map(test::dispatcher("pool"), 2, |from| (from, dispatcher_name()));
        let opened = upstream.par_flat_map(test::dispatcher("pool"), 2, |from| flow_of([(from, dispatcher_name())]));
        let expected = vec![("main".to_owned(), "pool".to_owned()); 2];
        assert_eq!((run_checked(mapped).await.0, run_checked(opened).await.0), (expected.clone(), expected));
    });
}

/// Returns only when three calls overlap, and tells how many do.
fn meeting_of_three() -> impl Fn(u8) -> usize + Send + Sync {
    let (meeting, running) = (Barrier::new(3), AtomicUsize::new(0));
    move |_| {
        let overlap = running.fetch_add(1, SeqCst) + 1;
        meeting.wait();
        running.fetch_sub(1, SeqCst);
        overlap
    }
}

#[test]
fn exactly_as_many_calls_overlap_as_are_requested() {
    let mapped = from_iter(0..30).par_map(dispatchers::io(), 3, meeting_of_three());
    let meet = meeting_of_three();
    let opened = from_iter(0..30).par_flat_map(dispatchers::io(), 3, move |n| flow_of([meet(n)]));
    let overlaps = run_with_timeout(|| [run_blocking(mapped.to_vec()), run_blocking(opened.to_vec())]);
    assert_eq!(overlaps.map(|overlaps| overlaps.into_iter().max()), [Some(3); 2]);
}

#[test]
fn a_slow_collector_bounds_what_is_taken_from_upstream() {
    run_test(async {
        let taken = Counter::default();
        let mapped = from_iter(0..).on_each(|_| _ = taken.increment()).par_map(dispatchers::default(), 4, |n: usize| n);
        let slow = mapped.checked().on_each_async(async |_| delay(ms(1)).await);
        assert_eq!(slow.map(|n| taken.get() - 1 - n).take(3).to_vec().await, [4 + 64; 3]);

        let made = Counter::default();
        let theirs = made.clone();
        let endless = from_iter(0..).par_flat_map(dispatchers::default(), 4, move |_: u32| {
            let made = theirs.clone();
            from_iter(0_u32..).on_each(move |_| _ = made.increment())
        });
        endless.checked().on_each_async(async |_| delay(ms(1)).await).first().await;
        // Beside its slots, each queue has one value with its consumer, and each ring one whose emit is suspended.
        assert_eq!(made.get(), 4 * (64 + 2) + 64 + 1);
    });
}

#[test]
fn one_slow_value_delays_no_other_worker_and_no_more_than_the_window() {
    let (report, reports) = mpsc::channel();
    let (reports, taken) = (Mutex::new(reports), Counter::default());
    let counted = taken.clone();
    let mapped = from_iter(0..).on_each(move |_| _ = counted.increment()).par_map(dispatchers::io(), 2, move |n| {
        if n > 0 {
            report.send(n).unwrap();
        } else {
            while reports.lock().unwrap().recv_timeout(HANG_TIMEOUT).unwrap() < 65 {}
        }
        taken.get()
    });
    assert_eq!(run_blocking(mapped.first()), Some(2 + 64));
}

#[test]
fn a_result_arrives_before_the_next_call_even_if_the_collector_shares_the_only_thread() {
    let (thread, collected) = (single_thread("shared"), Counter::default());
    let seen = collected.clone();
    let mapped = from_iter(0..5).par_map(thread.dispatcher(), 1, move |_| seen.get());
    let seen =
        run_blocking(with_context(thread.dispatcher(), mapped.on_each(move |_| _ = collected.increment()).to_vec()));
    assert_eq!(seen, [0, 1, 2, 3, 4]);
}

#[test]
fn a_result_arrives_although_many_values_wait_behind_a_call_that_blocks() {
    let (acknowledge, acknowledged) = mpsc::channel();
    let acknowledged = Mutex::new(acknowledged);
    let previous_result =
        move |n| if n == 0 { 0 } else { acknowledged.lock().unwrap().recv_timeout(HANG_TIMEOUT).unwrap() + 1 };
    let mapped = from_iter(0..100).par_map(dispatchers::io(), 1, previous_result);
    assert_eq!(run_blocking(mapped.on_each(|&n| acknowledge.send(n).unwrap()).last()), Some(99));
}

#[test]
fn a_single_value_does_not_wait_for_more() {
    run_test(async {
        let rare = flow_of([1, 2]).on_each_async(async |_| delay(ms(100)).await);
        assert_eq!(rare.par_map(dispatchers::default(), 4, |n| n).map(|_| get_millis()).to_vec().await, [100, 200]);
    });
}

#[test]
fn the_error_of_upstream_comes_after_the_results_of_its_values() {
    run_test(async {
        let mapped = flow_of([1, 2]).concat(failing("broken")).par_map(dispatchers::default(), 4, |n| n * 10);
        assert_eq!(run_checked(mapped).await, (vec![10, 20], Err("broken")));
    });
}

#[test]
fn a_panic_resumes_in_the_collector_after_all_earlier_results() {
    let step = |n| if n == 100 { resume_unwind(Box::new("hundred")) } else { n };
    let mut seen = Vec::new();
    let collecting = from_iter(0..).par_map(dispatchers::io(), 4, step).for_each(|n| seen.push(n));
    let panic = run_blocking(AssertUnwindSafe(collecting).catch_unwind()).unwrap_err();
    assert_eq!((panic.downcast_ref(), seen), (Some(&"hundred"), Vec::from_iter(0..100)));
}

#[test]
fn a_dispatcher_that_refuses_fails_the_collecting_job_with_its_reason() {
    let scope = Scope::supervisor(JobContext::new().on_failure(drop));
    let mapped = scope.spawn(from_iter(0..9).par_map(Refusing, 2, |n| n).to_vec());
    let opened = scope.spawn(from_iter(0..9).par_flat_map(Refusing, 2, |n| flow_of([n])).to_vec());
    for job in [mapped, opened] {
        assert!(format!("{:#}", run_with_timeout(|| run_blocking(job)).unwrap_err()).contains("it is switched off"));
    }
}

#[test]
fn a_stop_cancels_the_running_calls_and_waits_for_them() {
    let (value, started) = (Arc::new(()), Barrier::new(2));
    let values = from_iter(std::iter::repeat(value.clone()).enumerate());
    let mapped = values.par_map(dispatchers::io(), 2, move |(index, value)| {
        if index < 2 {
            started.wait();
        }
        while index > 0 && is_active() {
            std::thread::yield_now();
        }
        value
    });
    run_with_timeout(|| run_blocking(mapped.first()));
    assert_eq!(Arc::strong_count(&value), 1);
}

#[test]
fn the_error_of_an_inner_flow_stops_the_others_and_waits_for_their_cleanup() {
    run_test(async {
        let log = TimedLog::default();
        let theirs = log.clone();
        let opened = flow_of([10, 1000]).par_flat_map(dispatchers::default(), 2, move |millis| {
            let log = theirs.clone();
            flow(async move |mut out| {
                let _guard = (millis == 1000).then(|| log.create_guard("sibling", 50));
                delay(ms(millis)).await;
                out.emit(millis).await;
                Err("broken")
            })
        });
        assert_eq!(opened.checked().for_each(|millis| log.record(millis)).await, Err("broken"));
        assert_eq!((log.get_text().as_str(), get_millis()), ("10@10 sibling@60", 60));
    });
}

#[test]
#[should_panic(expected = "pass at least 1")]
fn a_parallelism_of_zero_is_refused() {
    let _ = flow_of([1]).par_map(dispatchers::default(), 0, |n| n);
}

#[tokio::test]
async fn they_work_in_a_tokio_task_with_borrowed_items() {
    let task = tokio::spawn(async {
        let trimmed = flow_of([" a b", "c "]).par_map(dispatchers::default(), 2, |line| line.trim());
        trimmed.par_flat_map(dispatchers::default(), 1, |line| from_iter(line.split(' '))).to_vec().await
    });
    assert_eq!(task.await.unwrap(), ["a", "b", "c"]);
}
