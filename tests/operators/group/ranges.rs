//! What the recorded RxJava cases cannot show: backpressure, threads and misuse.

use crate::fixtures::marbles::*;
use flowline::prelude::*;
use flowline::test::run_test;

#[test]
fn the_timeout_of_a_chunk_starts_with_its_first_value() {
    let chunks = marbles("--a-b---cde-f#").chunked_with_timeout(3, ms(25)).map(String::from_iter);
    assert_eq!(collect_trace(chunks, 0), "ab@45 cde@60 broken@70");
}

#[test]
fn a_stalled_downstream_suspends_the_source() {
    let (source, get_count) = create_counted_source();
    collect_stalled(source.clone().chunked_with_step(3, 2));
    assert_eq!(get_count(), 3);
    collect_stalled(source.chunked_with_timeout(4, ms(5)));
    assert!(get_count() <= 3 + 8, "{}", get_count());
}

#[test]
fn overlapping_windows_equal_the_chunks_in_any_order_of_collection() {
    let expected = run_test(from_iter(0..500).chunked_with_step(100, 30).to_vec());
    let windows = from_iter(0..500).window_with_step(100, 30);
    assert_eq!(run_test(windows.clone().map_async(async |window| window.to_vec().await).to_vec()), expected);
    assert_eq!(run_test(windows.map_concurrent(9, async |window| window.to_vec().await).to_vec()), expected);
}

#[test]
fn adjacent_ranges_lose_no_value_on_real_threads() {
    run_with_timeout(|| {
        let source = from_iter(0..20_000).flow_on(dispatchers::default());
        let signal = interval(ms(1)).flow_on(dispatchers::default());
        let chunks = source.clone().chunked_by_signal(signal).flat_map_concat(from_iter);
        assert_eq!(futures::executor::block_on(chunks.to_vec()), Vec::from_iter(0..20_000));
        let windows = source.window_by_time(ms(1)).flat_map_concat(|window| window.flow_on(dispatchers::io()));
        assert_eq!(run_blocking(windows.to_vec()), Vec::from_iter(0..20_000));
    });
}

#[test]
fn a_step_of_zero_is_rejected() {
    assert!(get_panic_message(|| never::<u8>().chunked_with_step(2, 0)).contains("`step` is 0"));
    assert!(get_panic_message(|| never::<u8>().window_by_time(ms(0))).contains("above zero"));
}
