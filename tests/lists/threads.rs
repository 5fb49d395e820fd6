//! Lists with writers, readers and collectors on real threads.

use crate::model::*;
use crate::support::*;
use flowline::prelude::*;
use proptest::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

proptest! {
    #![proptest_config(create_proptest_config(20))]

    #[test]
    fn mirrors_end_equal_to_their_views_with_racing_writers(
        rows in create_rows(300),
        views in create_views(),
        writers in [create_steps(), create_steps()],
    ) {
        run_with_timeout(move || {
            let (system, scope) = (System::new(rows, views), Scope::new(dispatchers::default()));
            let mirrors = Vec::from_iter(system.lists.iter().map(|list| {
                scope.spawn(list.observe_changes().fold(Vec::new(), |mut mirror, changes| {
                    changes.apply_to_vec(&mut mirror);
                    mirror
                }))
            }));
            thread::scope(|threads| {
                for steps in &writers {
                    // The transaction keeps the other writer out between the read of the model and the step.
                    let system = &system;
                    let run_step = |step| run_transaction(|| system.run_step(step, &mut system.read_model(), &mut []));
                    threads.spawn(move || steps.iter().for_each(run_step));
                }
            });
            system.assert_views(&system.read_model());
            let expected = Vec::from_iter(system.lists.iter().map(StateList::to_vec));
            drop(system);
            assert_eq!(run_blocking(await_all(mirrors)).unwrap(), expected);
        });
    }
}

#[test]
fn a_view_agrees_with_its_list_while_other_threads_edit_and_read() {
    run_with_timeout(|| {
        let rows = MutableStateList::from_iter(0..200u32);
        let view = rows.filter_items(|row| row % 3 != 0).sort_items_by_key(|&row| row);
        let (input, output) = (rows.as_state_list(), view.clone());
        let is_consistent = derive_state(move || {
            let mut expected = Vec::from_iter(input.snapshot().iter().copied().filter(|row| row % 3 != 0));
            expected.sort_unstable();
            (expected == output.to_vec(), expected.len())
        });
        let is_done = AtomicBool::new(false);
        thread::scope(|threads| {
            for _ in 0..2 {
                threads.spawn(|| {
                    while !is_done.load(SeqCst) {
                        assert!(is_consistent.value().0 && view.snapshot().iter().is_sorted());
                    }
                });
            }
            let writers = [1, 2].map(|writer| {
                let rows = &rows;
                threads.spawn(move || {
                    for round in 0..1000 {
                        rows.insert(round % 200, round as u32 * writer);
                        rows.remove(round * 7 % 200);
                    }
                })
            });
            let results = writers.map(|writer| writer.join());
            is_done.store(true, SeqCst);
            assert!(results.iter().all(Result::is_ok));
        });
        assert_eq!((rows.len(), is_consistent.value().0), (200, true));
    });
}

#[test]
fn an_observer_runs_under_another_executor_and_completes_with_the_list() {
    run_with_timeout(|| {
        let rows = MutableStateList::<i32>::new();
        let changes = rows.sort_items_by_key(|&row| -row).observe_changes();
        let writer = thread::spawn(move || (0..3000).for_each(|row| rows.push(row)));
        let mut mirror = Vec::new();
        futures::executor::block_on(changes.for_each(|changes| changes.apply_to_vec(&mut mirror)));
        assert_eq!((mirror, writer.join().unwrap()), (Vec::from_iter((0..3000).rev()), ()));
    });
}

#[test]
fn cancelling_the_scope_of_an_observer_releases_the_list() {
    run_with_timeout(|| {
        let (item, scope) = (Arc::new(()), Scope::new(dispatchers::default()));
        let rows = MutableStateList::from_iter([item.clone()]);
        scope.launch(rows.filter_items(|_| true).observe_changes().for_each(drop));
        run_blocking(rows.subscription_count().filter(|&count| count == 1).first());
        scope.cancel();
        assert!(run_blocking(scope.finish()).err().is_none_or(|error| error.is_cancelled()));
        assert_eq!((rows.subscription_count().value(), Arc::strong_count(&item)), (0, 2));
    });
}
