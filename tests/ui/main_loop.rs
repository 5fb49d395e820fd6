use crate::support::*;
use crate::toolkit::*;
use flowline::dispatchers::MainLoop;
use flowline::prelude::*;
use futures::channel::oneshot;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

fn quiet_scope() -> Scope {
    Scope::supervisor(JobContext::from(dispatchers::main()).on_failure(drop))
}

/// Is not `Send`, and counts its drop in an `Rc` of the UI thread.
struct Widget(Rc<RefCell<Vec<thread::ThreadId>>>);

impl Drop for Widget {
    fn drop(&mut self) {
        self.0.borrow_mut().push(thread::current().id());
    }
}

#[test]
fn jobs_wait_for_a_drain_and_ask_for_it_once() {
    let (toolkit, log) = (Toolkit::new(), TextLog::default());
    let scope = Scope::new(dispatchers::main());
    for n in 1..=3 {
        let log = log.clone();
        scope.launch(async move { log.push_text(n) });
    }
    assert_eq!((toolkit.take_requests(), log.take()), (1, vec![]));
    MainLoop::drain(Duration::MAX);
    assert_eq!(log.take(), ["1", "2", "3"]);
    assert_eq!(toolkit.take_requests(), 0);
}

#[test]
fn an_idle_loop_asks_for_nothing() {
    let (toolkit, state) = (Toolkit::new(), MutableStateFlow::new(0));
    let scope = Scope::new(dispatchers::main());
    state.as_state_flow().launch_in(&scope);
    MainLoop::drain(Duration::MAX);
    toolkit.take_requests();
    MainLoop::drain(Duration::MAX);
    state.set(0);
    assert_eq!(toolkit.take_requests(), 0);
    state.set(1);
    assert_eq!(toolkit.take_requests(), 1);
}

#[test]
fn a_drain_keeps_to_its_budget_and_asks_for_the_next() {
    let (toolkit, log) = (Toolkit::new(), TextLog::default());
    let scope = Scope::new(dispatchers::main());
    for name in ["a", "b"] {
        let log = log.clone();
        from_iter(0..).on_each_async(async move |_| (log.push_text(name), yield_now().await).1).launch_in(&scope);
    }
    for name in ["a", "b", "a"] {
        assert_eq!(toolkit.take_requests(), 1);
        MainLoop::drain(Duration::ZERO);
        assert_eq!(log.take(), [name]);
    }
}

#[test]
fn a_local_job_shows_what_other_threads_make() {
    let (toolkit, shown) = (Toolkit::new(), Rc::new(RefCell::new(vec![])));
    let (scope, view) = (Scope::new(dispatchers::default()), shown.clone());
    let rows = from_iter(0..10_000).flow_on(dispatchers::io()).on_start(async |_| delay(ms(1)).await);
    toolkit.run_until_end_of(&scope.launch_local(rows.for_each(move |n| view.borrow_mut().push(n))));
    assert!(shown.take().into_iter().eq(0..10_000));
}

#[test]
fn a_job_may_run_a_nested_event_loop() {
    let toolkit = Rc::new(Toolkit::new());
    let scope = Scope::new(dispatchers::main());
    let (dialog, handle) = (toolkit.clone(), scope.handle());
    let job = scope.launch_local(async move { dialog.run_until_end_of(&handle.launch_local(delay(ms(1)))) });
    toolkit.run_until_end_of(&job);
    assert_eq!(job.state(), JobState::Completed);
}

#[test]
fn closing_drops_local_jobs_immediately_and_their_cleanup_continues() {
    let (toolkit, log, drops) = (Toolkit::new(), TextLog::default(), Rc::default());
    let scope = Scope::new(dispatchers::main());
    let (widget, cleanup) = (Widget(Rc::clone(&drops)), log.clone());
    let started = scope.launch_local(async move {
        let _held = (widget, cleanup.cleanup());
        await_cancellation().await
    });
    MainLoop::drain(Duration::MAX);
    let widget = Widget(drops.clone());
    let unstarted = scope.launch_local(async move { panic!("{:?} ran", widget.0) });
    toolkit.take_requests();

    drop(toolkit.main);
    assert_eq!(drops.take(), [thread::current().id(); 2]);
    assert_eq!(toolkit.requests.try_iter().count(), 0);
    [&started, &unstarted].into_iter().for_each(await_end);
    assert_eq!(log.take(), ["cleaned"]);
    assert!(unstarted.error().unwrap().is_cancelled());
    assert!(scope.job().is_active());
    MainLoop::drain(Duration::MAX);
}

#[test]
fn a_local_job_that_another_thread_wakes_or_cancels_as_the_loop_closes_stays_on_its_thread() {
    for round in 0..300 {
        let (toolkit, drops, scope) = (Toolkit::new(), Rc::default(), quiet_scope());
        let ((wake, woken), widget, here) =
            (oneshot::channel::<()>(), Widget(Rc::clone(&drops)), thread::current().id());
        let job = scope.launch_local(async move {
            let _held = widget;
            let _ = woken.await;
            assert_eq!(thread::current().id(), here);
        });
        MainLoop::drain(Duration::MAX);

        let (start, remote) = (Arc::new(Barrier::new(2)), job.clone());
        let other_start = start.clone();
        let other = thread::spawn(move || {
            other_start.wait();
            if round % 2 == 0 { drop(wake) } else { remote.cancel() }
        });
        // In a third of the rounds the loop has gone already.
        let open = (round % 3 != 0).then_some(toolkit);
        start.wait();
        drop(open);
        assert_eq!(drops.take(), [here]);
        other.join().unwrap();
        await_end(&job);
        assert!(job.error().unwrap().is_cancelled());
    }
}

#[test]
fn a_job_may_close_its_own_loop() {
    let (toolkit, drops, scope) = (Toolkit::new(), Rc::default(), quiet_scope());
    let widget = Widget(Rc::clone(&drops));
    let job = scope.launch_local(async move {
        let _held = widget;
        drop(toolkit);
        await_cancellation().await
    });
    MainLoop::drain(Duration::MAX);
    assert_eq!(drops.take().len(), 1);
    await_end(&job);
}

#[test]
fn a_closed_loop_refuses_jobs_and_lets_go_of_the_toolkit() {
    let window = Arc::new(());
    let held = window.clone();
    let main = MainLoop::new(move || drop(held.clone()));
    let (scope, immediate) = (quiet_scope(), dispatchers::main_immediate());
    drop(main);
    assert_eq!(Arc::strong_count(&window), 1);
    for job in [scope.launch(async {}), scope.with(immediate).launch(async {})] {
        await_end(&job);
        assert!(job.error().unwrap().to_string().contains("its `MainLoop` has closed"));
    }
}

#[test]
fn a_wake_callback_that_panics_is_asked_again() {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let _main = MainLoop::new(|| assert_ne!(CALLS.fetch_add(1, Ordering::Relaxed), 0));
    let scope = Scope::new(dispatchers::main());
    let jobs = [scope.launch(async {}), scope.launch(async {})];
    assert_eq!(CALLS.load(Ordering::Relaxed), 2);
    MainLoop::drain(Duration::MAX);
    assert_eq!(jobs.map(|job| job.state()), [JobState::Completed; 2]);
}

#[test]
#[should_panic(expected = "has a `MainLoop` already")]
fn a_thread_has_one_loop() {
    let _loops = (Toolkit::new(), Toolkit::new());
}

#[test]
#[should_panic(expected = "on the thread that made the `MainLoop`")]
fn a_drain_on_the_wrong_thread_is_rejected() {
    MainLoop::drain(Duration::MAX);
}

#[test]
fn a_loop_inside_tokios_main_is_free_of_its_budget() {
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let (toolkit, (sender, mut receiver)) = (Toolkit::new(), tokio::sync::mpsc::unbounded_channel());
        (0..1000).for_each(|n| sender.send(n).unwrap());
        drop(sender);
        let scope = Scope::new(dispatchers::main());
        let job = scope.launch(async move { while receiver.recv().await.is_some() {} });
        MainLoop::drain(Duration::ZERO);
        // Without the feature, flowline knows nothing of tokio.
        assert_eq!(job.is_completed(), cfg!(feature = "tokio"));
        drop(toolkit);
    });
}

#[test]
fn a_local_job_that_panics_when_dropped_does_not_keep_the_loop_from_closing() {
    struct PanicOnDrop;

    impl Drop for PanicOnDrop {
        fn drop(&mut self) {
            panic!("a bomb");
        }
    }

    let (toolkit, drops, scope) = (Toolkit::new(), Rc::default(), quiet_scope());
    let jobs = [Some(PanicOnDrop), None].map(|bomb| {
        let held = (bomb, Widget(Rc::clone(&drops)));
        scope.launch_local(async move {
            let _held = held;
            await_cancellation().await
        })
    });
    MainLoop::drain(Duration::MAX);
    drop(toolkit);
    assert_eq!(drops.take().len(), 2);
    jobs.iter().for_each(await_end);
    assert_eq!(jobs.map(|job| job.error().unwrap().is_panic()), [true, false]);
}

#[test]
fn a_loop_that_is_closed_by_the_exit_of_its_thread_ends_its_jobs() {
    thread_local!(static KEPT: RefCell<Option<MainLoop>> = const { RefCell::new(None) });

    // Thread-locals are destroyed in an order that depends on their first use.
    for is_used_first in [false, true] {
        let log = TextLog::default();
        let cleanup = log.clone();
        let ui = thread::spawn(move || {
            if is_used_first {
                KEPT.set(None);
            }
            let (main, scope) = (MainLoop::new(|| {}), quiet_scope());
            let job = scope.launch_local(async move {
                let _held = (Rc::new(()), cleanup.cleanup());
                await_cancellation().await
            });
            MainLoop::drain(Duration::MAX);
            KEPT.set(Some(main));
            (scope, job)
        });
        let (_scope, job) = ui.join().unwrap();
        await_end(&job);
        assert_eq!(log.take(), ["cleaned"]);
    }
}

#[test]
fn a_hundred_thousand_local_jobs_run_and_close() {
    let (toolkit, drops, scope) = (Toolkit::new(), Rc::default(), quiet_scope());
    for _ in 0..100_000 {
        let widget = Widget(Rc::clone(&drops));
        scope.launch_local(async move {
            let _held = widget;
            await_cancellation().await
        });
    }
    MainLoop::drain(Duration::MAX);
    drop(toolkit);
    assert_eq!(drops.take().len(), 100_000);
}
