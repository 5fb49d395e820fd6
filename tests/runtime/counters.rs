use crate::support::*;
use flowline::dispatchers::Scheduler;
use flowline::prelude::*;

#[test]
fn counters_show_a_scheduler_whose_threads_are_all_stuck() {
    let (scheduler, gate) = (Scheduler::builder().parallelism(2).io_parallelism(3).build(), Gate::default());
    let (cpu, io) = (Scope::new(scheduler.cpu()), Scope::new(scheduler.io()));
    let jobs = Vec::from_iter([&cpu; 7].into_iter().chain([&io; 4]).map(|scope| scope.launch(gate.blocker())));
    gate.entered.wait_for(5);

    let stuck = scheduler.counters();
    assert_eq!((stuck.busy_workers, stuck.queued_cpu_tasks), (2, 5));
    assert_eq!((stuck.blocking_threads, stuck.queued_blocking_tasks), (3, 1));
    assert_eq!(stuck.threads, 5 + stuck.idle_threads);

    gate.open();
    jobs.iter().for_each(assert_completes);
    wait_until(|| {
        let resting = scheduler.counters();
        resting.idle_threads == resting.threads && resting.parks >= stuck.parks + 5
    });
    let resting = scheduler.counters();
    assert_eq!((resting.busy_workers, resting.queued_cpu_tasks, resting.queued_blocking_tasks), (0, 0, 0));
}

#[test]
fn a_task_taken_from_a_busy_thread_counts_as_a_steal() {
    let (scheduler, ran) = (scheduler(2), Latch::default());
    let scope = Scope::new(scheduler.cpu());
    assert_completes(&scope.launch(async move {
        current_scope().launch(ran.arrival());
        ran.wait_for(1);
    }));
    assert_eq!(scheduler.counters().steals, 1);
}
