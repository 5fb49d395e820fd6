//! A panic in user code that the runtime calls loses no thread and hangs no `join`.

use crate::support::*;
use flowline::dispatchers::Scheduler;
use flowline::{Task, prelude::*};
use std::fmt;
use std::panic::panic_any;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

#[derive(Debug)]
struct PanicOnDrop;

impl Drop for PanicOnDrop {
    fn drop(&mut self) {
        panic!("a faulty destructor");
    }
}

impl fmt::Display for PanicOnDrop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a bomb")
    }
}

/// Has `launch` start jobs under a parent on one thread, and checks that the parent ends and the thread lives on.
fn assert_survives(launch: impl Fn(&ScopeHandle) + Send + 'static) {
    let pool = dispatchers::single_thread("survivor");
    let root = Scope::new(JobContext::from(pool.dispatcher()).on_failure(drop));
    assert_completes(&root.launch(async move {
        current_scope().launch(supervisor_scope(async move |scope| {
            for _ in 0..3 {
                (0..40).for_each(|_| launch(&scope));
                yield_now().await;
            }
        }));
    }));
    assert_completes(&root.launch(async {}));
}

#[test]
fn a_context_element_may_panic_as_its_job_is_freed() {
    assert_survives(|scope| _ = scope.with(JobContext::new().with_element(PanicOnDrop)).launch(async {}));
}

#[test]
fn an_error_may_panic_as_its_job_is_freed() {
    assert_survives(|scope| _ = scope.launch(async { Err(PanicOnDrop) }));
}

#[test]
fn a_panics_payload_may_panic_as_it_is_dropped() {
    assert_survives(|scope| _ = scope.launch(async {}).on_completion(|_| panic_any(PanicOnDrop)));
}

#[test]
fn a_failure_handler_may_panic_over_an_error_that_panics_as_it_is_dropped() {
    let pool = dispatchers::single_thread("survivor");
    let scope = Scope::supervisor(JobContext::from(pool.dispatcher()).on_failure(|_| panic_any(PanicOnDrop)));
    scope.launch(async { Err(PanicOnDrop) });
    assert_completes(&scope.launch(async {}));
}

#[test]
fn a_dispatcher_may_panic_as_its_last_job_is_freed() {
    struct Faulty(DispatcherRef, PanicOnDrop);

    impl Dispatcher for Faulty {
        fn dispatch(&self, task: Task) {
            self.0.dispatch(task);
        }
    }

    assert_survives(|scope| {
        scope.with(Faulty(scope.context().dispatcher().unwrap().clone(), PanicOnDrop)).launch(async {});
    });
}

struct FaultyWaker;

impl Wake for FaultyWaker {
    fn wake(self: Arc<Self>) {
        panic!("a faulty waker");
    }
}

#[test]
fn a_waker_that_panics_keeps_no_other_waiter_from_its_job() {
    let (pool, gate) = (dispatchers::single_thread("survivor"), Gate::default());
    let scope = Scope::new(JobContext::from(pool.dispatcher()).on_failure(drop));
    let waker = Waker::from(Arc::new(FaultyWaker));
    let cx = &mut Context::from_waker(&waker);
    let mut result = pin!(scope.spawn(gate.blocker()));
    assert!(result.as_mut().poll(cx).is_pending());
    let mut join = pin!(result.join());
    assert!(join.as_mut().poll(cx).is_pending());
    let last = scope.launch(result.join());
    gate.open();
    assert_completes(&last);
}

#[test]
fn a_dispatcher_that_panics_when_asked_whether_to_dispatch_refuses_the_job() {
    struct Undecided;

    impl Dispatcher for Undecided {
        fn dispatch(&self, _: Task) {}

        fn is_dispatch_needed(&self) -> bool {
            panic!("a faulty dispatcher")
        }
    }

    assert_refused(&quiet_scope(Undecided).launch(async {}), "dropped the task");
}

#[test]
fn a_dispatcher_that_panics_when_requested_its_name_still_refuses_the_job() {
    struct Nameless;

    impl Dispatcher for Nameless {
        fn dispatch(&self, _: Task) {
            panic!("a faulty dispatcher")
        }

        fn name(&self) -> &str {
            panic!("a faulty dispatcher")
        }
    }

    assert_refused(&quiet_scope(Nameless).launch(async {}), "dropped the task");
}

#[test]
fn a_thread_hook_may_panic_as_its_scheduler_is_freed_by_its_last_thread() {
    let (freed, gate) = (Latch::default(), Gate::default());
    let arrival = freed.clone();
    let held = (PanicOnDrop, OnDrop(move || arrival.arrive()));
    let scheduler = Scheduler::builder().on_thread_start(move || _ = std::hint::black_box(&held)).build();
    let scope = Scope::new(scheduler.cpu());
    scope.launch(gate.blocker());
    gate.entered.wait_for(1);
    drop((scheduler, scope));
    gate.open();
    freed.wait_for(1);
}

#[test]
fn an_interrupt_hook_that_panics_keeps_no_other_from_completion_the_call() {
    let (scope, gate) = (Scope::new(JobContext::from(dispatchers::default()).on_failure(drop)), Gate::default());
    let (entered, unblocked) = (gate.entered.clone(), Latch::default());
    let arrival = unblocked.arrival();
    let job = scope.launch(run_interruptible(move |interrupt| {
        let blocker = gate.blocker();
        interrupt.on_request(|| panic!("a faulty hook"));
        interrupt.on_request(move || gate.open());
        futures::executor::block_on(async { (blocker.await, arrival.await) });
    }));
    entered.wait_for(1);
    job.cancel();
    wait_until(|| job.is_completed());
    assert_eq!(unblocked.count(), 1);
}
