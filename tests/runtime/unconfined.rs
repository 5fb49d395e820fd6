use crate::support::*;
use flowline::prelude::*;
use std::thread;

#[test]
fn a_job_starts_and_resumes_inside_the_call_that_wakes_it() {
    let (scope, log) = (Scope::new(dispatchers::unconfined()), EventLog::new());
    let (wake, woken) = completable();
    let (handle, outer, inner) = (scope.handle(), log.clone(), log.clone());
    scope.launch(async move {
        outer.push("outer starts");
        handle.launch(async move {
            inner.push("inner starts");
            woken.await.unwrap();
            inner.push("inner resumes");
        });
        outer.push("outer wakes");
        wake.complete(());
        outer.push("outer ends");
    });
    assert_eq!(log.take(), ["outer starts", "inner starts", "outer wakes", "inner resumes", "outer ends"]);
}

fn nest(scope: &ScopeHandle, depth: u32, deepest: u32, ends: EventLog<u32>) {
    let handle = scope.clone();
    scope.launch(async move {
        if depth < deepest {
            nest(&handle, depth + 1, deepest, ends.clone());
        }
        ends.push(depth);
    });
}

#[test]
fn jobs_nest_sixteen_deep_and_then_are_polled_in_order() {
    let (scope, ends) = (Scope::new(dispatchers::unconfined()), EventLog::new());
    nest(&scope, 1, 100_000, ends.clone());
    assert!(ends.take().into_iter().eq((16..=100_000).chain((1..16).rev())));
}

#[test]
fn run_blocking_at_the_deepest_level_does_not_abandon_what_it_waits_for() {
    fn descend(scope: &ScopeHandle, depth: u32, done: Latch) {
        let handle = scope.clone();
        scope.launch(async move {
            if depth < 16 {
                return descend(&handle, depth + 1, done);
            }
            run_blocking(async { handle.launch(done.arrival()).join().await });
        });
    }

    let done = Latch::default();
    let arrival = done.clone();
    thread::spawn(|| descend(&Scope::new(dispatchers::unconfined()), 1, arrival));
    done.wait_for(1);
}

#[test]
fn a_job_that_blocks_after_a_delay_delays_no_other_timer() {
    let (scope, gate) = (Scope::new(dispatchers::unconfined()), Gate::default());
    let blocker = gate.blocker();
    let blocked = scope.launch(async {
        delay(ms(1)).await;
        blocker.await;
    });
    gate.entered.wait_for(1);
    assert_completes(&scope.launch(delay(ms(1))));
    gate.open();
    assert_completes(&blocked);
}

#[test]
fn a_job_that_keeps_yielding_lets_its_launcher_continue() {
    let scope = Scope::new(dispatchers::unconfined());
    let endless = scope.launch(async {
        while is_active() {
            yield_now().await;
        }
    });
    endless.cancel();
    assert!(ending(&endless).unwrap().is_cancelled());
}
