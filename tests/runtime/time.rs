use crate::support::*;
use flowline::time::{Clock, Delay, Instant, Sleep, delay_until};
use flowline::{Task, prelude::*, test};
use futures::FutureExt;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::time::Duration;

impl Wake for Latch {
    fn wake(self: Arc<Self>) {
        self.arrive();
    }
}

fn is_pending(delay: &mut Delay, waker: &Arc<Latch>) -> bool {
    delay.poll_unpin(&mut Context::from_waker(&Waker::from(waker.clone()))).is_pending()
}

#[test]
fn a_delay_is_small_and_goes_anywhere() {
    fn size_of_portable<T: Send + Sync + Unpin>() -> usize {
        size_of::<T>()
    }
    assert!(size_of_portable::<Delay>() <= 24);
}

#[test]
fn system_delays_never_end_early() {
    let scope = Scope::new(dispatchers::default());
    let jobs = Vec::from_iter((0..2000).map(|n| {
        scope.launch(async move {
            let (duration, began) = (Duration::from_nanos(1 + n * 7919), std::time::Instant::now());
            delay(duration).await;
            assert!(began.elapsed() >= duration);
        })
    }));
    jobs.iter().for_each(assert_completes);
}

#[test]
fn a_zero_delay_and_a_past_deadline_do_not_suspend() {
    assert_eq!(delay(Duration::ZERO).now_or_never(), Some(()));
    assert_eq!(delay_until(Instant::now() - Duration::from_secs(3600)).now_or_never(), Some(()));
    assert_eq!(delay_until(Instant::now() - Duration::MAX).now_or_never(), Some(()));
}

#[test]
fn a_short_delay_ends_while_huge_ones_wait() {
    let woken = Arc::new(Latch::default());
    let century = Duration::from_secs(100 * 365 * 86_400);
    let mut huge = [Duration::MAX, Duration::MAX / 10, century].map(delay);
    assert!(huge.iter_mut().all(|delay| is_pending(delay, &woken)));

    assert_completes(&Scope::new(dispatchers::default()).launch(delay(Duration::from_nanos(1))));

    assert!(huge.iter_mut().all(|delay| is_pending(delay, &woken)));
    assert_eq!(woken.count(), 0);
    assert_eq!(run_blocking(with_timeout(Duration::MAX, delay(ms(1)))), Ok(()));
}

#[test]
fn a_delay_keeps_only_its_latest_waker_and_none_once_dropped() {
    let (first, second) = (Arc::new(Latch::default()), Arc::new(Latch::default()));
    let mut hour = delay(Duration::from_secs(3600));
    assert!(is_pending(&mut hour, &first) && is_pending(&mut hour, &second));
    assert_eq!((Arc::strong_count(&first), Arc::strong_count(&second)), (1, 2));
    drop(hour);
    assert_eq!(Arc::strong_count(&second), 1);
}

#[test]
fn a_waker_that_panics_stops_no_other_timer() {
    struct Faulty(Latch);

    impl Wake for Faulty {
        fn wake(self: Arc<Self>) {
            self.0.arrive();
            panic!("a faulty waker");
        }
    }

    let woken = Latch::default();
    let waker = Waker::from(Arc::new(Faulty(woken.clone())));
    let start = || {
        Some(delay(ms(1))).and_then(|mut it| it.poll_unpin(&mut Context::from_waker(&waker)).is_pending().then_some(it))
    };
    let _pending = std::iter::repeat_with(start).flatten().next();
    woken.wait_for(1);
    assert_completes(&Scope::new(dispatchers::default()).launch(delay(ms(1))));
}

#[test]
fn instants_saturate() {
    let now = Instant::now();
    assert_eq!(now + Duration::MAX / 10, Instant::NEVER);
    assert_eq!(Instant::NEVER - ms(1), Instant::NEVER);
    assert_eq!(now - (now + ms(1)), Duration::ZERO);
    assert_eq!(now - (now - Duration::from_secs(3600)), Duration::from_secs(3600));
}

#[test]
fn a_delay_counts_from_its_first_poll() {
    test::run_test(async {
        let made_early = delay(ms(10));
        delay(ms(5)).await;
        made_early.await;
        assert_eq!(test::now(), ms(15));
    });
}

#[test]
fn jobs_follow_the_clock_of_their_dispatcher() {
    /// Reads a year at all times, and ends every wait immediately.
    struct Stopped(EventLog<Instant>);

    const YEAR: Duration = Duration::from_secs(365 * 86_400);

    impl Clock for Stopped {
        fn now(&self) -> Instant {
            Instant::ORIGIN + YEAR
        }

        fn sleep_until(&self, deadline: Instant) -> Sleep {
            self.0.push(deadline);
            Box::pin(async {})
        }
    }

    struct WithClock(Arc<Stopped>);

    impl Dispatcher for WithClock {
        fn dispatch(&self, task: Task) {
            dispatchers::default().dispatch(task);
        }

        fn clock(&self) -> Option<Arc<dyn Clock>> {
            Some(self.0.clone())
        }
    }

    let deadlines = EventLog::new();
    let dispatcher = DispatcherRef::new(WithClock(Arc::new(Stopped(deadlines.clone()))));
    assert_completes(&Scope::new(dispatcher.limited_parallelism(1)).launch(delay(YEAR)));
    assert_eq!(deadlines.take(), [Instant::ORIGIN + 2 * YEAR]);
}

#[cfg(feature = "tokio")]
#[tokio::test(start_paused = true)]
async fn a_tokio_task_follows_tokios_paused_clock() {
    let (ours, theirs) = (Instant::now(), tokio::time::Instant::now());
    delay(Duration::from_secs(3600)).await;
    assert_eq!(theirs.elapsed(), Duration::from_secs(3600));
    assert_eq!(ours.elapsed(), Duration::from_secs(3600));
}

#[test]
fn delays_work_in_a_tokio_runtime_without_timers() {
    let began = std::time::Instant::now();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(delay(ms(2)));
    assert!(began.elapsed() >= ms(2));
}

/// Enough values for `debounce` to stop reading the clock for each.
const BURST_LENGTH: u32 = 100_000;
const DEBOUNCE_TIMEOUT: Duration = Duration::from_millis(100);

#[test]
fn debounce_emits_the_last_value_of_a_burst_and_never_early() {
    let create_flow = || {
        let stamped = from_iter(0..BURST_LENGTH).map(|index| (index, std::time::Instant::now()));
        stamped.concat(never()).debounce(DEBOUNCE_TIMEOUT).filter(|(index, _)| index + 1 == BURST_LENGTH).first()
    };
    run_with_timeout(move || {
        assert!(run_blocking(create_flow()).unwrap().1.elapsed() >= DEBOUNCE_TIMEOUT);
        assert!(futures::executor::block_on(create_flow()).unwrap().1.elapsed() >= DEBOUNCE_TIMEOUT);
    });
}

#[test]
fn debounce_sees_a_quiet_period_in_which_its_upstream_has_blocked_after_a_burst() {
    let upstream = from_iter(0..=BURST_LENGTH).map(|index| {
        if index == BURST_LENGTH {
            // The timers fire in order, so the second delay begins after the burst has ended.
            run_blocking(delay(DEBOUNCE_TIMEOUT));
            run_blocking(delay(DEBOUNCE_TIMEOUT));
        }
        index
    });
    let emitted = run_blocking(upstream.debounce(DEBOUNCE_TIMEOUT).to_vec());
    assert!(emitted.ends_with(&[BURST_LENGTH - 1, BURST_LENGTH]), "{emitted:?}");
}

#[test]
fn debounce_is_exact_after_a_burst_in_virtual_time() {
    test::run_test(async {
        let start_time = Instant::now();
        let last = from_iter(0..BURST_LENGTH).concat(never()).debounce(DEBOUNCE_TIMEOUT).first().await;
        assert_eq!((last, start_time.elapsed()), (Some(BURST_LENGTH - 1), DEBOUNCE_TIMEOUT));
    });
}
