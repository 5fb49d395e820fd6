//! What the scheduler's threads cost the system, as the kernel counts it.

use crate::scheduler::ping_pong;
use crate::support::*;
use flowline::dispatchers::Scheduler;
use flowline::prelude::*;
use std::{fs, thread};

/// Whether all threads whose names start with `prefix` are asleep, and how often they have gone to sleep.
fn sleeps(prefix: &str) -> (bool, usize) {
    let statuses = fs::read_dir("/proc/self/task").unwrap().flatten().map(|task| task.path().join("status"));
    let (mut are_asleep, mut count) = (true, 0);
    for status in statuses.flat_map(fs::read_to_string) {
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim();
        if field("Name:").starts_with(prefix) {
            are_asleep &= field("State:").starts_with('S');
            count += field("voluntary_ctxt_switches:").parse::<usize>().unwrap();
        }
    }
    assert!(count > 0 || !are_asleep, "no thread is called {prefix}");
    (are_asleep, count)
}

/// A thread that spun would never be asleep, and one that polled would go to sleep again and again.
fn assert_threads_parked(prefix: &str) {
    wait_until(|| {
        let before = sleeps(prefix);
        thread::sleep(ms(100));
        before.0 && sleeps(prefix) == before
    });
}

#[test]
fn an_idle_scheduler_uses_no_cpu() {
    let scope = Scope::new(Scheduler::builder().name("resting").build().cpu());
    assert_completes(&ping_pong(&scope, 1000));
    assert_threads_parked("resting-");
}

#[test]
fn a_scheduler_whose_only_task_is_blocked_uses_no_cpu() {
    let (scope, gate) = (Scope::new(Scheduler::builder().name("blocked").build().io()), Gate::default());
    assert_completes(&ping_pong(&scope, 100));
    scope.launch(gate.blocker());
    gate.entered.wait_for(1);
    assert_threads_parked("blocked-");
    gate.open();
}

#[test]
fn tasks_that_wake_each_other_do_not_wake_a_thread_each_time() {
    const ROUNDS: usize = 20_000;
    let scope = Scope::new(Scheduler::builder().name("thrifty").build().cpu());
    assert_completes(&ping_pong(&scope, ROUNDS));
    let (_, switches) = sleeps("thrifty-");
    assert!(switches < ROUNDS / 2, "{switches} context switches for {} wake-ups", 2 * ROUNDS);
}
