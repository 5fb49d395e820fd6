use crate::fixtures::marbles::*;
use flowline::prelude::*;
use flowline::test::{CheckExt, run_test};
use std::collections::HashMap;

fn by_case(
    diagram: &'static str,
) -> impl Flow<Item = impl Flow<Item = char, Error = &'static str>, Error = &'static str> + Clone {
    marbles(diagram).group_by(char::is_ascii_uppercase).checked().map(|(_, group)| group)
}

#[test]
fn groups_pass_their_values_on_as_they_come() {
    let merged = by_case("a-B-c-D-").flat_map_merge(2, |group| group.checked().with_index());
    assert_eq!(collect_trace(merged.map(|(at, value)| format!("{value}{at}")), 0), "a0@0 B0@10 c1@20 D1@30 done@40");
}

#[test]
fn more_groups_than_slots_is_no_deadlock() {
    let expected = Vec::from_iter((0..5).flat_map(|key| (key..1000).step_by(5)));
    let groups = from_iter(0..1000).group_by(|n| n % 5).checked();
    assert_eq!(collect_outcome(groups.clone().flat_map_concat(|(_, group)| group.checked())).0, expected);
    assert_eq!(run_test(groups.clone().flat_map_merge(2, |(_, group)| group).count()), 1000);
    assert_eq!(collect_outcome(groups.flat_map_ordered(5, |(_, group)| group.checked())).0, expected);
}

#[test]
fn groups_can_be_collected_after_the_end() {
    run_test(async {
        let groups: HashMap<_, _> = from_iter(0..500).group_by(|n| n % 2).to_collection().await;
        for (key, group) in groups {
            assert_eq!(group.to_vec().await, Vec::from_iter((key..500).step_by(2)));
        }
    });
}

#[test]
fn a_dropped_group_discards_its_values_and_delays_nothing() {
    let groups = from_iter(0..1000).group_by(|n| n % 3).filter(|(key, _)| *key != 1).distinct_by(|(key, _)| *key);
    assert_eq!(collect_outcome(groups.flat_map_merge(3, |(_, group)| group.take(1))).0, [0, 2]);
}

#[test]
fn a_key_whose_group_has_ended_opens_a_new_one() {
    let firsts = from_iter(0..1000).group_by(|n| n % 3).flat_map_merge(3, |(_, group)| group.take(1));
    assert_eq!(run_test(firsts.to_vec()), Vec::from_iter(0..1000));

    let sessions = by_case("a-Bb---c-").flat_map_merge(2, |group| group.timeout_or(ms(15), empty()).with_index());
    assert_eq!(collect_trace(sessions.map(|(at, value)| format!("{value}{at}")), 0), "a0@0 B0@10 b1@10 c0@40 done@50");
}

#[test]
fn idle_keys_are_freed_as_new_ones_arrive() {
    run_test(async {
        let marker = std::sync::Arc::new(());
        let groups = interval(ms(10)).take(100).group_by(|&id| (id, marker.clone()));
        let values = groups.flat_map_merge(usize::MAX, |(_, group)| group.timeout_or(ms(15), empty()));
        assert_eq!(values.on_each(|_| assert!(std::sync::Arc::strong_count(&marker) < 10)).count().await, 100);
    });
}

#[test]
fn an_error_follows_the_values_of_every_group_that_is_being_collected() {
    let slow = by_case("abcD#").flat_map_merge(2, |group| group.on_each_async(async |_| delay(ms(10)).await));
    assert_eq!(collect_trace(slow, 0), "a@10 D@10 b@20 c@30 broken@30");
    assert_eq!(
        collect_trace(by_case("aB#").flat_map_merge(2, ErrorExt::into_results).map(|told| told.is_ok()).take(2), 0),
        "true@0 true@0 done@0"
    );
}

#[test]
fn a_group_that_is_collected_later_gets_its_values_and_then_the_error() {
    run_test(async {
        let mut groups = Vec::new();
        assert_eq!(by_case("ab#").extend_into(&mut groups).await, Err("broken"));
        assert_eq!(groups.remove(0).into_results().to_vec().await, [Ok('a'), Ok('b'), Err("broken")]);
    });
}

#[test]
fn one_slow_group_suspends_the_upstream() {
    let (source, made) = create_counted_source();
    let groups = source.group_by(|n| n % 2).checked();
    collect_stalled(groups.map_concurrent_unordered(2, async |(key, group)| {
        group.collect(async |_| delay(ms(9999 * key as u64)).await).await
    }));
    assert!((128..=260).contains(&made()), "{}", made());
}

#[test]
fn a_pending_downstream_with_no_waiting_subflow_suspends_the_upstream() {
    let (source, made) = create_counted_source();
    collect_stalled(source.clone().group_by(|&n| n));
    assert_eq!(made(), 1);
    collect_stalled(source.window(3).flatten_concat());
    assert_eq!(made(), 2);
}

#[test]
fn a_window_ends_with_its_last_value() {
    let words =
        marbles("a-b--c-").window(2).checked().try_map_async(async |window| window.to_collection::<String>().await);
    assert_eq!(collect_trace(words, 0), "ab@10 c@40 done@40");
}

#[test]
fn joined_windows_are_the_flow_itself() {
    let source = from_iter(0..300).concat(failing("broken"));
    for size in [1, 7, 100, usize::MAX] {
        let windows = source.clone().window(size).checked();
        assert_eq!(collect_outcome(windows.clone().flatten_concat()), collect_outcome(source.clone()));
        assert_eq!(collect_outcome(windows.flat_map_ordered(3, CheckExt::checked)), collect_outcome(source.clone()));
    }
}

#[test]
fn take_feeds_its_subflows_to_their_end_and_then_stops_the_upstream() {
    let log = TimedLog::default();
    let first = log.add_cleanup('x', 5, marbles("a-b-c~")).window(2).take(1).checked();
    assert_eq!(collect_trace(first.flatten_merge(2), 0), "a@0 b@10 done@15");
    let groups = from_iter(0..9).group_by(|n| n % 3).take(5).take(2).checked();
    assert_eq!(collect_outcome(groups.flat_map_concat(|(_, group)| group)).0, [0, 3, 6, 1, 4, 7]);
}

#[test]
fn take_stops_the_upstream_once_its_subflows_are_dropped() {
    let (source, made) = create_counted_source();
    assert_eq!(collect_outcome(source.clone().group_by(|&n| n).take(0).map(|(key, _)| key)).0.len(), 0);
    assert_eq!(made(), 0);
    assert_eq!(run_test(source.group_by(|n| n % 5).take(3).count()), 3);
    assert_eq!(made(), 3);
    let silent = marbles("a~").window(9).take(1).checked();
    assert_eq!(collect_trace(silent.flat_map_merge(2, |window| window.take_until(timer(ms(7)))), 0), "a@0 done@7");
}

#[test]
fn a_subflow_outlives_the_flow_that_emitted_it() {
    assert_eq!(run_test(async { from_iter(0..9).window(3).first().await.unwrap().to_vec().await }), [0, 1, 2]);
    let windows = interval(ms(10)).window(3).with_index().take(1);
    assert_eq!(run_test(windows.flat_map_merge(2, |(_, window)| window).to_vec()), [0, 1, 2]);
}

#[test]
fn subflows_in_other_jobs_continue_when_the_job_that_emitted_them_is_cancelled() {
    run_test(async {
        let (keep, kept) = channel(1);
        let windows = marbles("a-b-c").flow_on(dispatchers::io()).window(9);
        let source = current_scope().launch(windows.for_each(move |it| keep.try_send(it).unwrap()));
        let window = kept.recv().await.unwrap();
        source.cancel_and_join().await;
        assert_eq!(window.to_vec().await, Ok(vec!['a', 'b', 'c']));
    });
}

#[test]
fn merged_subflows_keep_the_order_of_a_synchronous_upstream() {
    let (groups, expected) =
        (from_iter(0..500).group_by(|n| n * n % 7).map(|(_, group)| group), Vec::from_iter(0..500));
    assert_eq!(run_test(groups.clone().flatten_merge(7).to_vec()), expected);
    assert_eq!(run_test(groups.clone().boxed().flat_map_merge(7, BoxExt::boxed_once).to_vec()), expected);
    assert_eq!(run_test(groups.clone().flat_map_merge(7, |group| from_stream(group.into_stream())).to_vec()), expected);
    assert_eq!(run_test(from_stream(groups.into_stream()).flatten_merge(7).to_vec()), expected);
}

#[test]
fn take_after_window_consumes_exactly_the_taken_windows() {
    let (source, made) = create_counted_source();
    assert_eq!(run_test(source.window(5).take(2).flatten_merge(128).to_vec()), Vec::from_iter(0..10));
    assert_eq!(made(), 10);
}

#[test]
fn an_idle_group_does_not_disable_the_backpressure_of_a_zipped_one() {
    let (source, made) = create_counted_source();
    let groups = source.group_by(|&n| n == 0);
    let merged = groups.flat_map_merge(2, |(_, group)| group.zip(interval(ms(10)), |n, _| n));
    assert!(run_test(with_timeout(ms(25), merged.drain())).is_err());
    assert!(made() < 100, "{}", made());
}

#[test]
fn groups_behind_flow_on_get_all_their_values_after_take() {
    let groups = from_iter(0..2000).group_by(|n| n % 3).flow_on(dispatchers::default()).take(2);
    assert_eq!(run_blocking(groups.map_concurrent(2, async |(_, group)| group.count().await).to_vec()), [667, 667]);
}

#[test]
fn flow_on_after_the_split_keeps_the_upstream_on_its_dispatcher() {
    let pool = dispatchers::single_thread("upstream");
    let names = from_iter(0..200).map(|n| (n, std::thread::current().name().unwrap().to_owned()));
    let merged = names.group_by(|(n, _)| n % 2).flow_on(pool.dispatcher()).flat_map_merge(2, |(_, group)| group);
    assert_eq!(run_blocking(merged.filter(|(_, name)| name == "upstream-1").count()), 200);
}

#[test]
fn ordered_groups_on_other_threads_do_not_deadlock() {
    let groups = from_iter(0..3000).group_by(|n| n % 4);
    let values = groups.flat_map_ordered(16, |(_, group)| group.flow_on(dispatchers::default()));
    assert_eq!(run_blocking(values.to_vec()), Vec::from_iter((0..4).flat_map(|key| (key..3000).step_by(4))));
}

#[test]
fn windows_can_be_read_from_a_blocking_iterator() {
    let sizes = from_iter(0..10).window(5).into_blocking_iter().map(|window| run_blocking(window.count()));
    assert_eq!(Vec::from_iter(sizes), [5, 5]);
}

#[test]
fn one_task_can_read_one_group_to_its_end_while_it_holds_another_as_a_stream() {
    use futures::StreamExt;
    run_test(async {
        let groups = from_iter(0..1000).group_by(|n| n % 2).take(2).to_vec().await;
        let mut streams = Vec::from_iter(groups.into_iter().map(|(_, group)| Box::pin(group.into_stream())));
        assert_eq!(streams[0].next().await, Some(0));
        assert_eq!(streams[1].as_mut().count().await, 500);
        assert_eq!(streams[0].as_mut().count().await, 499);
    });
}

#[test]
fn a_group_whose_collector_reads_another_group_does_not_deadlock() {
    run_test(async {
        let mut groups = from_iter(0..1000).group_by(|n| n % 2).take(2).to_vec().await;
        let mut odd = groups.pop().map(|(_, group)| group);
        let values =
            groups.remove(0).1.flat_map_concat(move |n| flow_of([n]).concat(from_iter(odd.take()).flatten_concat()));
        assert_eq!(values.count().await, 1000);
    });
}

/// Zips the two groups of `source`: the multiples of 500, and the rest.
fn zipped<E: Failure + Clone + flowline::Unify<E, Out = E>>(
    source: impl Flow<Item = u64, Error = E> + Clone,
    is_rare_first: bool,
) -> impl Flow<Item = (u64, u64), Error = E> + Clone {
    source.group_by(|n| n % 500 == 0).map(|(_, group)| group).chunked(2).flat_map_concat(move |mut groups| {
        let [first, second] = [usize::from(!is_rare_first), 0].map(|index| groups.remove(index));
        first.zip(second.scan(0, |_, n| n).drop(1), |a, b| (a, b))
    })
}

#[test]
fn groups_that_are_zipped_wait_for_each_other_without_a_deadlock() {
    assert_eq!(collect_outcome(zipped(from_iter(0..1001), true)).0, [(0, 1), (500, 2), (1000, 3)]);
    assert_eq!(collect_outcome(zipped(from_iter(0..1001), false)).0, [(1, 0), (2, 500), (3, 1000)]);
}

#[test]
fn an_error_reaches_groups_that_wait_for_each_other() {
    let source = from_iter(0..600).concat(failing("broken"));
    assert_eq!(collect_outcome(zipped(source.clone(), true)), (vec![(0, 1), (500, 2)], Err("broken")));
    let ordered = source.group_by(|n| n % 2).flat_map_ordered(2, |(_, group)| group);
    assert_eq!(collect_outcome(ordered), (Vec::from_iter((0..600).step_by(2)), Err("broken")));
}

#[test]
fn an_error_in_a_later_group_leaves_the_earlier_ones_whole() {
    let groups = from_iter(0..20).on_each_async(async |_| delay(ms(1)).await).group_by(|n| n % 2).checked();
    let counts =
        groups.try_map_concurrent(2, async |(key, group)| if key == 0 { Ok(group.count().await) } else { Err("odd") });
    assert_eq!(collect_trace(counts, 0), "10@20 odd@20");
}

#[test]
fn a_zip_around_both_the_groups_and_their_collector_keeps_the_backpressure() {
    let (source, made) = create_counted_source();
    let slow = source.group_by(|n| n % 2).map_concurrent_unordered(2, async |(key, group)| {
        group.collect(async |_| delay(ms(9999 * key as u64)).await).await
    });
    collect_stalled(from_iter(0..).zip(slow, |_: u8, ()| ()));
    assert!((128..=260).contains(&made()), "{}", made());
}

#[test]
fn a_panic_upstream_reaches_open_subflows_in_other_jobs_and_does_not_fail_whole_ones() {
    run_test(async {
        let (scope, (keep, kept)) = (Scope::supervisor(dispatchers::default()), std::sync::mpsc::channel());
        let windows = from_iter(1..).on_each(|n| assert!(*n < 4)).window(2);
        assert!(scope.spawn(windows.for_each(move |window| keep.send(window).unwrap())).await.unwrap_err().is_panic());
        let [whole, cut] = [(); 2].map(|()| scope.spawn(kept.try_recv().unwrap().to_vec()));
        assert_eq!(whole.await.unwrap(), [1, 2]);
        let error = cut.await.unwrap_err();
        assert!(error.is_aborted());
        assert_eq!(
            error.to_string(),
            "the upstream of a group or window did not complete: panicked: assertion failed: *n < 4"
        );
    });
}

#[test]
fn a_hundred_thousand_groups_take_their_own_values() {
    let groups = from_iter(0..200_000_u64).group_by(|n| n % 100_000);
    let sums = groups.flat_map_merge(usize::MAX, |(key, group)| group.map(move |n| n - key));
    assert_eq!(run_test(sums.fold(0, |sum, n| sum + n)), 100_000 * 100_000);
}

#[test]
fn groups_can_be_collected_on_other_threads() {
    let groups = from_iter(0..20_000_u64).group_by(|n| n % 4);
    let counted = groups.par_flat_map(dispatchers::default(), 4, |(key, group)| {
        group.with_index().filter(move |&(index, n)| n == key + 4 * index as u64)
    });
    assert_eq!(run_blocking(counted.count()), 20_000);
}
