//! A thread keeps the timer of the job that it has just run. It must fire whatever the thread does next.

use crate::support::*;
use flowline::prelude::*;
use futures::{executor::block_on, poll};
use std::thread;

/// Runs `body` on a thread of its own, once the timer thread exists.
fn assert_completes_alone(body: impl Future<Output = ()> + Send + 'static) {
    block_on(delay(ms(1)));
    let scope = Scope::new(dispatchers::single_thread("timer-owner").dispatcher());
    assert_completes(&scope.launch(body));
}

#[test]
fn a_timer_fires_while_its_thread_is_stuck_in_another_job() {
    block_on(delay(ms(1)));
    let (scope, fired) = (Scope::new(scheduler(2).cpu()), Latch::default());
    let (held, stuck) = (Gate::default(), fired.clone());
    // With the other thread held, the child runs next on this job's.
    scope.launch(held.blocker());
    held.entered.wait_for(1);
    assert_completes(&scope.launch(async move {
        current_scope().launch(async move {
            held.open();
            stuck.wait_for(1);
        });
        delay(ms(2)).await;
        fired.arrive();
    }));
}

#[test]
fn a_timer_fires_for_a_job_that_blocks_on_it() {
    assert_completes_alone(async {
        let mut wait = delay(ms(20));
        let _ = poll!(&mut wait);
        block_on(wait);
        block_on(delay(ms(1)));
        run_blocking(delay(ms(1)));
    });
}

#[test]
fn a_timer_ends_within_a_long_turn() {
    assert_completes_alone(async {
        let mut wait = delay(ms(2));
        while poll!(&mut wait).is_pending() {
            thread::sleep(ms(1));
        }
    });
}

#[test]
fn a_later_timer_fires_after_the_kept_one_was_dropped() {
    assert_completes_alone(async {
        let (mut dropped, mut later) = (delay(ms(2)), delay(ms(5)));
        let _ = (poll!(&mut dropped), poll!(&mut later));
        drop(dropped);
        later.await;
    });
}

#[test]
fn a_timer_fires_after_its_thread_has_ended() {
    block_on(delay(ms(1)));
    let pool = dispatchers::single_thread("timer-owner");
    let scope = quiet_scope(pool.dispatcher());
    let job = scope.launch(async move {
        pool.close();
        delay(ms(2)).await;
    });
    assert_refused(&job, "closed");
}
