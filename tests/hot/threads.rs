//! Hot flows under real threads.

use crate::support::*;
use flowline::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;

#[test]
fn updates_and_edits_from_several_threads_all_count() {
    run_with_timeout(|| {
        let (plain, boxed) = (MutableStateFlow::new(0), MutableStateFlow::new(Box::new(0)));
        thread::scope(|threads| {
            for _ in 0..3 {
                threads.spawn(|| {
                    for _ in 0..3000 {
                        plain.update(|n| n + 1);
                        plain.edit(|n| *n += 1);
                        boxed.update(|n| Box::new(**n + 1));
                        boxed.edit(|n| **n += 1);
                    }
                });
            }
        });
        assert_eq!((plain.value(), *boxed.value()), (18_000, 18_000));
    });
}

#[test]
fn collectors_of_a_diamond_see_no_glitch_and_reach_the_final_value() {
    run_with_timeout(|| {
        let source = MutableStateFlow::new(0_i64);
        let sides = source.map_state(|n| n * 2).combine_state(&source.map_state(|n| -n), |&a, &b| (a, b));
        let scope = Scope::new(dispatchers::default());
        let seen = await_all((0..4).map(|_| scope.spawn(sides.clone().to_vec())));
        (1..=50_000).for_each(|n| source.set(n));
        drop(source);
        for seen in run_blocking(seen).unwrap() {
            assert!(seen.iter().all(|&(doubled, negated)| doubled == -2 * negated));
            assert!(seen.is_sorted_by(|a, b| a < b));
            assert_eq!(seen.last(), Some(&(100_000, -50_000)));
        }
    });
}

#[test]
fn a_writer_that_never_rests_does_not_starve_a_reader_of_many_states() {
    run_with_timeout(|| {
        let sources: Vec<_> = (0..1000).map(|_| MutableStateFlow::new(0_u64)).collect();
        let (spread, is_over) = (combine_states(&sources, |all| all[0] - all[999]), AtomicBool::new(false));
        let spreads = thread::scope(|threads| {
            let turns = sources.iter().cycle().take_while(|_| !is_over.load(SeqCst));
            threads.spawn(|| turns.for_each(|source| source.edit(|n| *n += 1)));
            let spreads = threads.spawn(|| (0..30).map(|_| spread.value()).max()).join();
            is_over.store(true, SeqCst);
            spreads
        });
        assert!(spreads.unwrap() <= Some(1));
    });
}

#[test]
fn all_subscribers_get_every_value_of_every_emitter_in_one_order() {
    run_with_timeout(|| {
        for capacity in [0, 1, 7, 64, usize::MAX] {
            let shared = MutableSharedFlow::with_buffer(0, capacity, BufferOverflow::Suspend);
            let scope = Scope::new(dispatchers::default());
            let seen = await_all((0..3).map(|_| scope.spawn(shared.subscribe().to_vec())));
            let visitor = shared.as_shared_flow();
            scope.launch(async move { while visitor.clone().take(3).count().await > 0 {} });
            for (emitter, shared) in std::iter::repeat_n(shared, 2).enumerate() {
                scope.launch(from_iter(0..2000).collect(async move |n| shared.emit((emitter, n)).await));
            }
            let seen = run_blocking(seen).unwrap();
            assert!(seen.iter().all(|one| *one == seen[0]));
            for emitter in 0..2 {
                assert!(seen[0].iter().filter(|value| value.0 == emitter).map(|value| value.1).eq(0..2000));
            }
        }
    });
}

#[test]
fn an_unbuffered_emit_returns_while_the_collector_still_blocks_on_the_value() {
    run_with_timeout(|| {
        let (shared, (emitted, has_returned)) = (MutableSharedFlow::new(0), mpsc::channel());
        let subscription = shared.subscribe();
        let collector = thread::spawn(move || run_blocking(subscription.map(|n| (n, has_returned.recv())).first()));
        run_blocking(shared.emit(1));
        emitted.send(()).unwrap();
        assert_eq!(collector.join().unwrap(), Some((1, Ok(()))));
    });
}
