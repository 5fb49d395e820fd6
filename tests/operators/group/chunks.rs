use crate::fixtures::marbles::*;
use flowline::prelude::*;

fn words(chunks: impl Flow<Item = Vec<char>, Error = &'static str>, work: u64) -> String {
    collect_trace(chunks.map(String::from_iter), work)
}

#[test]
fn periods_count_from_the_start_and_empty_ones_emit_nothing() {
    assert_eq!(words(marbles("-a-b---------c--d-").chunked_by_time(ms(25)), 0), "ab@25 c@125 d@140 done@140");
}

#[test]
fn a_chunk_ends_at_its_size_or_with_its_period() {
    let chunks = marbles("abc--d-e---").chunked_by_size_or_time(2, ms(15));
    assert_eq!(words(chunks, 0), "ab@0 c@15 d@30 e@45 done@60");
}

#[test]
fn a_chunk_that_waits_for_the_downstream_suspends_the_upstream() {
    let log = TimedLog::default();
    let chunks = log.record_marbles(marbles("a--b--c-d")).chunked_by_time(ms(15));
    assert_eq!(words(chunks, 100), "a@15 bc@115 d@215 done@315");
    assert_eq!(log.get_text(), "a@0 b@20 c@40 d@125");
}

#[test]
fn an_error_follows_finished_chunks_and_discards_the_open_one() {
    assert_eq!(words(marbles("a--b#").chunked_by_time(ms(15)), 0), "a@15 broken@20");
    assert_eq!(words(marbles("a--b#").chunked_by_time(ms(15)), 100), "a@15 broken@115");
    assert_eq!(words(marbles("a--b--#").chunked_by_time(ms(15)), 100), "a@15 b@115 broken@215");
}

#[test]
fn ready_chunks_take_what_has_accumulated_and_never_wait() {
    assert_eq!(words(marbles("abc-d-ef#").chunked_ready(2), 0), "ab@0 c@0 d@10 ef@20 broken@20");
    assert_eq!(words(marbles("a-b-c-d#").chunked_ready(usize::MAX), 100), "a@0 bcd@100 broken@200");
}

#[test]
fn a_stalled_downstream_bounds_every_chunk() {
    let (source, made) = create_counted_source();
    collect_stalled(source.clone().chunked_ready(10));
    assert_eq!(made(), 20);
    collect_stalled(source.chunked_by_size_or_time(10, ms(100)));
    assert_eq!(made(), 40);
}

#[test]
fn a_full_queue_merges_into_its_newest_value() {
    let log = TimedLog::default();
    let letters = log.record_marbles(marbles("a-b-c-d-e#")).map(String::from);
    assert_eq!(collect_trace(letters.buffer_merging(2, |held, new| held + &new), 100), "a@0 b@100 cde@200 broken@300");
    assert_eq!(log.get_text(), "a@0 b@10 c@20 d@30 e@40");
}

#[test]
fn merging_loses_nothing_at_any_capacity() {
    for capacity in [0, 1, 3, usize::MAX] {
        let (sums, _) = collect_outcome(from_iter(1..=100).buffer_merging(capacity, |a, b| a + b));
        assert_eq!((sums.len(), sums.iter().sum()), (capacity.clamp(1, 99) + 1, 5050));
    }
}

#[test]
fn a_downstream_that_stops_ends_the_upstream_immediately() {
    let log = TimedLog::default();
    let chunks = log.add_cleanup('x', 5, marbles("abc~")).chunked_by_size_or_time(2, ms(100));
    assert_eq!(words(chunks.take(1), 0), "ab@0 done@5");
}
