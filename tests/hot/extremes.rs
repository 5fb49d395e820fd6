//! Sizes at which quadratic time would end at the hang guard, and recursion would overflow the stack.

use crate::support::*;
use flowline::prelude::*;

const MANY: usize = 100_000;

#[test]
fn a_hundred_thousand_subscribers_of_a_state_come_are_woken_and_go() {
    run_with_timeout(|| {
        let state = MutableStateFlow::new(0);
        let mut collectors: Vec<_> = (0..MANY).map(|_| Manual::new(state.as_state_flow())).collect();
        assert!(collectors.iter_mut().all(|collector| collector.all() == [0]));
        state.set(1);
        assert!(collectors.iter_mut().all(|collector| collector.mock_waker.was_woken() && collector.all() == [1]));
        drop(collectors);
        assert_eq!(state.subscription_count().value(), 0);
    });
}

#[test]
fn a_hundred_thousand_subscribers_of_a_shared_flow_take_values_in_linear_time() {
    run_with_timeout(|| {
        let (shared, emitter) = (MutableSharedFlow::new(0), MockWaker::new());
        let mut collectors: Vec<_> = (0..MANY).map(|_| Manual::new(shared.subscribe())).collect();
        for value in 0..2 {
            let mut emit = shared.emit(value);
            assert!(emitter.poll(&mut emit).is_pending());
            assert!(collectors.iter_mut().all(|collector| collector.all() == [value]));
            assert!(emitter.was_woken() && emitter.poll(&mut emit).is_ready());
        }
    });
}

#[test]
fn a_hundred_thousand_waiting_emitters_leave_in_any_order() {
    run_with_timeout(|| {
        let (shared, emitter, mut random) = (MutableSharedFlow::new(0), MockWaker::new(), Random(1));
        let mut collector = Manual::new(shared.subscribe());
        let mut waiting: Vec<_> = (0..MANY).map(|n| (n, shared.emit(n))).collect();
        assert!(waiting.iter_mut().all(|(_, emit)| emitter.poll(emit).is_pending()));
        while waiting.len() > 100 {
            drop(waiting.swap_remove(random.below(waiting.len())));
        }
        waiting.sort_by_key(|&(n, _)| n);
        assert!(collector.all().into_iter().eq(waiting.iter().map(|&(n, _)| n)));
    });
}

#[test]
fn a_chain_of_a_hundred_thousand_derived_states_is_read_at_every_link_and_dropped() {
    run_with_timeout(|| {
        let source = MutableStateFlow::new(0);
        let next = |link: &StateFlow<usize>| Some(link.map_state(|n| n + 1));
        let links: Vec<_> = std::iter::successors(Some(source.as_state_flow()), next).take(MANY).collect();
        assert_eq!(links[MANY - 1].value(), MANY - 1);
        source.set(1);
        assert!(links.iter().map(StateFlow::value).eq(1..=MANY));
    });
}

#[test]
fn a_hundred_thousand_states_are_combined_immediately_or_one_by_one() {
    run_with_timeout(|| {
        let sources: Vec<_> = (0..MANY).map(|_| MutableStateFlow::new(1)).collect();
        let wide = combine_states(&sources, |all| all.into_iter().sum::<usize>());
        let add = |sum: StateFlow<usize>, source: &MutableStateFlow<_>| sum.combine_state(source, |a, b| a + b);
        let deep = sources[1..].iter().fold(sources[0].as_state_flow(), add);
        let mut collector = Manual::new(wide.combine_state(&deep, |&wide, &deep| (wide, deep)));
        assert_eq!(collector.all(), [(MANY, MANY)]);
        sources[0].set(0);
        assert!(collector.mock_waker.was_woken() && collector.all() == [(MANY - 1, MANY - 1)]);
    });
}

#[test]
fn huge_capacities_allocate_only_for_what_is_queued() {
    for overflow in [BufferOverflow::Suspend, BufferOverflow::DropOldest, BufferOverflow::DropLatest] {
        for (replay, extra) in [(usize::MAX, usize::MAX), (usize::MAX / 2, 0), (1, usize::MAX - 1)] {
            let shared = MutableSharedFlow::with_buffer(replay, extra, overflow);
            let mut collector = Manual::new(shared.subscribe());
            (0..3).for_each(|n| shared.try_emit(n).unwrap());
            assert_eq!((collector.all(), shared.replay_cache().len()), (vec![0, 1, 2], replay.min(3)));
        }
    }
}

#[test]
fn large_values_do_not_overflow_a_subscribers_stack() {
    let shared = MutableSharedFlow::new(2);
    (1..=2).for_each(|n| shared.try_emit([n; 1 << 14]).unwrap());
    assert_eq!(Manual::new(shared.subscribe().map(|page: [u8; _]| page[0])).all(), [1, 2]);
}
