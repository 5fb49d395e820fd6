use crate::support::*;
use crate::toolkit::*;
use flowline::dispatchers::MainLoop;
use flowline::prelude::*;
use flowline::test::run_test;
use std::thread;
use std::time::Duration;

/// An immediate job launches a second, and resumes it.
fn launch_and_resume() -> Vec<String> {
    let (scope, log, state) = (Scope::new(dispatchers::main_immediate()), TextLog::default(), MutableStateFlow::new(1));
    let (handle, outer, inner) = (scope.handle(), log.clone(), log.clone());
    scope.launch(async move {
        outer.push_text("launches");
        state.as_state_flow().on_each(move |n| inner.push_text(n)).launch_in(&handle);
        outer.push_text("sets");
        state.set(2);
        outer.push_text("ends");
    });
    log.take()
}

#[test]
fn immediate_jobs_nest_like_calls_in_an_app_and_in_a_test() {
    let order = ["launches", "1", "sets", "2", "ends"];
    assert_eq!(run_test(async { launch_and_resume() }), order);
    let toolkit = Toolkit::new();
    assert_eq!(launch_and_resume(), order);
    assert_eq!(toolkit.take_requests(), 0);
}

#[test]
fn a_long_chain_of_immediate_jobs_keeps_the_stack_bounded() {
    fn descend(scope: &ScopeHandle, left: u32, log: TextLog) {
        let handle = scope.clone();
        scope.launch(async move { if left == 0 { log.push_text("bottom") } else { descend(&handle, left - 1, log) } });
    }

    let (_toolkit, log) = (Toolkit::new(), TextLog::default());
    descend(&Scope::new(dispatchers::main_immediate()), 100_000, log.clone());
    assert_eq!(log.take(), ["bottom"]);
}

#[test]
fn a_job_that_yields_or_is_woken_from_elsewhere_waits_for_a_drain() {
    let (toolkit, log, state) = (Toolkit::new(), TextLog::default(), MutableStateFlow::new(1));
    let (scope, seen) = (Scope::new(dispatchers::main_immediate()), log.clone());
    state.as_state_flow().on_each(move |n| seen.push_text(n)).launch_in(&scope);
    assert_eq!(log.take(), ["1"]);

    thread::scope(|threads| _ = threads.spawn(|| state.set(2)));
    let yielding = scope.launch(yield_now());
    assert_eq!((log.take(), yielding.is_completed(), toolkit.take_requests()), (vec![], false, 1));
    MainLoop::drain(Duration::MAX);
    assert_eq!((log.take(), yielding.is_completed()), (vec!["2".into()], true));
}

#[test]
fn a_timer_resumes_an_immediate_job_on_the_ui_thread() {
    let (toolkit, here) = (Toolkit::new(), thread::current().id());
    let scope = Scope::new(dispatchers::main_immediate());
    let resumed_on = scope.spawn(async { (delay(ms(20)).await, thread::current().id()).1 });
    toolkit.run_until_end_of(&resumed_on);
    assert_eq!(run_blocking(resumed_on).unwrap(), here);
}

#[test]
fn in_a_test_another_dispatcher_counts_as_another_thread() {
    let ran_at_once = run_test(async {
        let scope = Scope::new(dispatchers::main_immediate());
        with_context(dispatchers::io(), async move { scope.launch(async {}).is_completed() }).await
    });
    assert!(!ran_at_once);
}

#[test]
fn a_local_job_is_immediate_if_its_scope_is() {
    let starts_at_once = || {
        let scopes = [dispatchers::main_immediate(), dispatchers::main()].map(Scope::new);
        scopes.map(|scope| scope.launch_local(async {}).is_completed())
    };
    assert_eq!(run_test(async { starts_at_once() }), [true, false]);
    let _toolkit = Toolkit::new();
    assert_eq!(starts_at_once(), [true, false]);
}
