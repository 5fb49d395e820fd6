//! Models of `limited_parallelism`.

use super::contract::{Dispatcher, DispatcherRef, Task};
use crate::scheduler::loom_fixtures::{TaskOutcome, model, task};
use loom::sync::atomic::Ordering::Relaxed;
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::thread;
use std::sync::Arc;

#[derive(Default)]
struct ThreadPerTask {
    refuses_next: AtomicBool,
}

impl Dispatcher for ThreadPerTask {
    fn dispatch(&self, task: Task) {
        if !self.refuses_next.swap(false, Relaxed) {
            thread::spawn(|| task.run());
        }
    }
}

#[test]
fn a_serial_view_runs_every_task_and_orders_their_effects() {
    model(3, || {
        let view = DispatcherRef::new(ThreadPerTask::default()).limited_parallelism(1);
        // Relaxed accesses alone: only the view can make each task see the one before it.
        let count = Arc::new(AtomicUsize::new(0));
        let probes = [0, 1, 2].map(|position| {
            let count = count.clone();
            let (task, probe) = task(move || {
                assert_eq!(count.load(Relaxed), position);
                count.store(position + 1, Relaxed);
            });
            view.dispatch(task);
            probe
        });
        assert_eq!(probes.map(|probe| probe.outcome()), [TaskOutcome::Ran; 3]);
    });
}

#[test]
fn a_refusal_abandons_no_task_and_returns_the_slot() {
    model(3, || {
        let view = DispatcherRef::new(ThreadPerTask { refuses_next: AtomicBool::new(true) }).limited_parallelism(1);
        let [(first, first_probe), (second, second_probe), (third, third_probe)] = [(); 3].map(|()| task(|| ()));
        let other_view = view.clone();
        let other = thread::spawn(move || other_view.dispatch(first));
        view.dispatch(second);
        other.join().unwrap();
        assert!([first_probe.outcome(), second_probe.outcome()].contains(&TaskOutcome::Refused));
        view.dispatch(third);
        assert_eq!(third_probe.outcome(), TaskOutcome::Ran);
    });
}
