use crate::{TimedLog, ms};
use flowline::prelude::*;
use flowline::test::run_test;
use flowline::{Task, ThreadElement};
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn describe() -> (String, Option<String>, Option<u8>) {
    let context = JobContext::current();
    (context.dispatcher().unwrap().name().into(), context.name().map(Into::into), context.element().copied())
}

#[test]
fn a_child_inherits_what_its_own_context_leaves_out() {
    run_test(async {
        let scope = Scope::new(JobContext::from(dispatchers::io()).named("outer").with_element(1_u8));
        let inherited = scope.spawn(async { describe() }).await.unwrap();
        assert_eq!(inherited, ("io".into(), Some("outer".into()), Some(1)));

        let own = JobContext::new().with_element(2_u8) + dispatchers::default();
        let nested = scope.spawn(async { (with_context(own, async { describe() }).await, describe()) });
        assert_eq!(nested.await.unwrap(), (("default".into(), Some("outer".into()), Some(2)), inherited));
    });
}

thread_local!(static REQUEST: Cell<u32> = const { Cell::new(0) });

struct Request(u32);

impl ThreadElement for Request {
    fn around(&self, poll: &mut dyn FnMut()) {
        assert_ne!(self.0, 13, "unlucky");
        let outer = REQUEST.replace(self.0);
        poll();
        REQUEST.set(outer);
    }
}

#[test]
fn a_thread_element_is_installed_for_every_poll_and_for_cleanup() {
    run_test(async {
        let log = TimedLog::default();
        let jobs = [1, 2].map(|id| {
            let log = log.clone();
            current_scope().with(JobContext::new().with_thread_element(Request(id))).spawn(async move {
                let log = finally(log, async |log| log.record(REQUEST.get()));
                delay(ms(id.into())).await;
                log.record(with_context(dispatchers::io(), async { REQUEST.get() }).await);
            })
        });
        await_all(jobs).await.unwrap();
        assert_eq!((log.take(), REQUEST.get()), (["1@1", "1@1", "2@2", "2@2"].map(String::from).into(), 0));
    });
}

#[test]
fn a_thread_element_that_panics_fails_its_job() {
    let scope = Scope::supervisor(JobContext::new().with_thread_element(Request(13)));
    assert!(run_blocking(scope.spawn(async {})).unwrap_err().is_panic());
}

#[test]
fn a_switch_to_the_current_dispatcher_dispatches_nothing() {
    struct Counting(Arc<AtomicUsize>, DispatcherRef);
    impl Dispatcher for Counting {
        fn dispatch(&self, task: Task) {
            self.0.fetch_add(1, Relaxed);
            self.1.dispatch(task);
        }
    }
    let dispatches = Arc::new(AtomicUsize::new(0));
    run_test(async {
        let counting = DispatcherRef::new(Counting(dispatches.clone(), dispatchers::default()));
        let switches = with_context(counting.clone(), async {
            with_context(counting, async {}).await;
            with_context(JobContext::new().named("renamed"), async { describe().1 }).await
        });
        assert_eq!(switches.await.as_deref(), Some("renamed"));
    });
    assert_eq!(dispatches.load(Relaxed), 1);
}

#[test]
fn a_refused_switch_cancels_the_caller_with_the_cause() {
    struct Closed;
    impl Dispatcher for Closed {
        fn dispatch(&self, task: Task) {
            task.refuse("it is closed");
        }
    }
    run_test(async {
        let caller = current_scope().spawn(with_context(Closed, async { panic!("it ran") }));
        let error = caller.await.unwrap_err();
        assert!(error.is_refused() && error.is_cancelled() && error.to_string().ends_with("it is closed"), "{error}");
    });
}

#[cfg(feature = "tokio")]
#[test]
fn a_job_started_in_a_tokio_runtime_carries_it() {
    let made_outside = Scope::new(dispatchers::io());
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let uses_tokio = async || tokio::spawn(async { 7 }).await.unwrap();
        assert_eq!(with_context(dispatchers::default(), uses_tokio()).await, 7);
        assert_eq!(made_outside.spawn(uses_tokio()).await.unwrap(), 7);
    });
}
