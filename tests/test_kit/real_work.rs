use crate::*;
use flowline::prelude::*;
use flowline::test::{self, run_test};
use std::thread;

const AN_HOUR: Duration = Duration::from_secs(3600);

#[test]
fn a_virtual_timeout_does_not_overtake_a_job_on_a_real_thread() {
    let pool = dispatchers::thread_pool("pool", 2);
    run_test(async {
        for n in 0..500 {
            assert_eq!(with_timeout(AN_HOUR, with_context(pool.dispatcher(), async move { n })).await, Ok(n));
            let in_scope = scope(async |scope| _ = scope.with(pool.dispatcher()).launch(yield_now()));
            assert!(with_timeout(AN_HOUR, in_scope).await.is_ok());
        }
        assert_eq!(test::now(), Duration::ZERO);
    });
}

#[test]
fn timers_still_fire_while_a_real_job_waits_for_them() {
    let thread = dispatchers::single_thread("producer");
    run_test(async {
        let rows = from_iter(1..=5).flow_on(thread.dispatcher()).buffer(0);
        assert_eq!(rows.on_each_async(async |_| delay(ms(1)).await).count().await, 5);
        assert_eq!(
            with_timeout(ms(2), with_context(thread.dispatcher(), std::future::pending::<()>())).await,
            Err(Elapsed)
        );
        assert_eq!(test::now(), ms(7));
    });
}

#[test]
fn being_idle_includes_real_jobs() {
    let thread = dispatchers::single_thread("worker");
    run_test(async {
        let job = current_scope().with(thread.dispatcher()).launch(delay(ms(5)));
        test::advance_until_idle().await;
        assert!(job.is_completed());
    });
}

#[test]
fn endless_real_work_can_be_left_out() {
    let thread = dispatchers::single_thread("worker");
    run_test(async {
        test::background_scope().with(thread.dispatcher()).launch(await_cancellation());
        delay(AN_HOUR).await;
    });
    Runner::new().ignore_real_threads().run(async {
        let model = Scope::new(thread.dispatcher());
        model.launch(await_cancellation());
        delay(AN_HOUR).await;
    });
}

#[test]
fn a_plain_thread_can_be_declared_as_real_work() {
    run_test(async {
        let (completer, reply) = completable();
        let ask = async {
            thread::spawn(move || completer.complete(7));
            reply.await.unwrap()
        };
        assert_eq!(with_timeout(AN_HOUR, test::real_work(ask)).await, Ok(7));
        delay(AN_HOUR).await;
        assert_eq!(test::now(), AN_HOUR);
    });
}
