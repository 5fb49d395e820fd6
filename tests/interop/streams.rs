use crate::support::*;
use flowline::prelude::*;
use flowline::test::{self, CheckExt, run_checked, run_test};
use futures::future::{ready, select};
use futures::stream::{self, FusedStream};
use futures::{FutureExt, StreamExt};
use std::assert_matches;
use std::cell::Cell;
use std::pin::pin;
use tokio_stream::wrappers::{ReceiverStream, WatchStream};
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};

#[test]
fn a_stream_follows_the_protocol_as_a_flow() {
    run_test(async {
        assert_eq!(run_checked(from_stream(stream::iter(1..=3))).await, (vec![1, 2, 3], Ok(())));
        let torn = stream::iter([Ok(1), Err("torn"), Ok(2)]);
        assert_eq!(run_checked(from_try_stream(torn)).await, (vec![1], Err("torn")));
    });
}

#[test]
fn a_stream_is_not_advanced_after_a_stop() {
    let pulled = Cell::new(0);
    let numbers = stream::iter(1..).inspect(|_| pulled.set(pulled.get() + 1));
    assert_eq!(run_blocking(from_stream(numbers).take(3).to_vec()), [1, 2, 3]);
    assert_eq!(pulled.get(), 3);
}

#[test]
fn a_stream_that_is_always_ready_shares_its_thread() {
    let found = merge([from_stream(stream::repeat(0)), from_stream(stream::repeat(1))]).filter(|n| *n == 1).first();
    assert_eq!(run_test(found), Some(1));
    assert_eq!(run_blocking(with_timeout(ms(1), from_stream(stream::repeat(0)).drain())), Err(Elapsed));
}

#[test]
fn the_cleanup_of_a_stream_body_ends_before_the_next_flow_starts() {
    let log = TextLog::default();
    let cleanup = log.clone();
    let body = async_stream::stream! {
        let _cleanup = cleanup.cleanup();
        yield "first";
    };
    run_test(from_stream(body).checked().concat(flow_of(["second"])).for_each(|word| log.push_text(word)));
    assert_eq!(log.take(), ["first", "cleaned", "second"]);
}

#[tokio::test]
async fn tokios_channels_and_codecs_are_flows() {
    let (sender, receiver) = tokio::sync::mpsc::channel(1);
    tokio::spawn(from_iter(1..=3).try_collect(async move |n| sender.send(n).await));
    assert_eq!(from_stream(ReceiverStream::new(receiver)).to_vec().await, [1, 2, 3]);

    let (_sender, watched) = tokio::sync::watch::channel(7);
    assert_eq!(from_stream(WatchStream::new(watched)).first().await, Some(7));

    let mut lines = vec![];
    let reader = FramedRead::new(&b"one\ntwo\nmuch too long\nsix\n"[..], LinesCodec::new_with_max_length(4));
    let end = from_try_stream(reader).for_each(|line| lines.push(line)).await;
    assert_matches!(end, Err(LinesCodecError::MaxLineLengthExceeded));
    assert_eq!(lines, ["one", "two"]);
}

#[test]
fn a_flow_as_a_stream_runs_no_further_than_it_is_asked() {
    let made = Cell::new(0);
    let mut numbers = from_iter(1..).on_each(|n| made.set(*n)).checked().into_stream();
    assert_eq!(made.get(), 0);
    assert_eq!((numbers.next().now_or_never(), made.get()), (Some(Some(1)), 1));
    assert_eq!((numbers.next().now_or_never(), made.get()), (Some(Some(2)), 2));
}

#[test]
fn queued_values_come_before_the_error_and_the_error_after_the_cleanup() {
    let log = TextLog::default();
    run_test(async {
        let rows = log.counter().try_map(|n| if n < 3 { Ok(n) } else { Err("torn") });
        let mut rows = pin!(rows.buffer(8).checked().into_stream());
        assert_eq!([rows.next().await, rows.next().await], [Some(Ok(1)), Some(Ok(2))]);
        assert!(!rows.is_terminated());
        assert_eq!((rows.next().await, log.take()), (Some(Err("torn")), vec!["cleaned".into()]));
        assert!(rows.is_terminated());
        assert_eq!([rows.next().await, rows.next().await], [None, None]);
    });
}

#[test]
fn dropping_a_next_loses_no_value() {
    run_test(async {
        let mut slow = pin!(from_iter(1..=2).on_each_async(async |_| delay(ms(10)).await).into_stream());
        assert_eq!(with_timeout(ms(4), slow.next()).await, Err(Elapsed));
        assert_eq!((slow.next().await, test::now()), (Some(1), ms(10)));
    });
}

#[test]
fn the_code_that_drops_the_stream_awaits_the_cleanup() {
    let log = TextLog::default();
    let there_and_back = from_stream(log.counter().flow_on(dispatchers::io()).into_stream());
    assert_eq!(run_blocking(async { (there_and_back.take(2).to_vec().await, log.take()) }).1, ["cleaned"]);
}

#[test]
fn an_endless_flow_as_a_stream_lets_its_neighbours_run() {
    let endless = from_iter(0_u64..).into_stream().for_each(async |_| {});
    let first = futures::executor::block_on(select(Box::pin(endless), ready(())));
    assert!(matches!(first, futures::future::Either::Right(_)));
}

#[tokio::test]
async fn the_bridges_are_send_with_borrowed_items() {
    let task = tokio::spawn(async {
        let words = from_stream(stream::iter(["a", "b"])).map_async(async |word| word).into_stream();
        let mut kept = vec![];
        from_stream(words).forward(&mut kept).await.unwrap();
        kept
    });
    assert_eq!(task.await.unwrap(), ["a", "b"]);
}

#[test]
fn a_blocking_iterator_keeps_the_flows_jobs_alive_between_calls() {
    let produced = channel_flow(async |sender| {
        let sending = from_iter(1..=100).try_collect(async move |n| sender.send(n).await);
        scope(async |scope| scope.launch(sending)).await.unwrap();
    });
    assert!(produced.buffer(0).into_blocking_iter().eq(1..=100));
    assert_eq!(Vec::from_iter(flow_of([1]).concat(failing("torn")).into_blocking_iter()), [Ok(1), Err("torn")]);
}

#[test]
fn dropping_a_blocking_iterator_waits_for_the_cleanup() {
    let log = TextLog::default();
    assert_eq!(log.counter().flow_on(dispatchers::default()).into_blocking_iter().nth(2), Some(3));
    assert_eq!(log.take(), ["cleaned"]);
}

#[test]
fn a_blocking_iterator_continues_in_a_cancelled_job() {
    let seen = Cell::new(0);
    let _cancelled = run_blocking(scope(async |scope| {
        scope.cancel();
        seen.set(from_iter(1..=3).flow_on(dispatchers::io()).into_blocking_iter().sum());
    }));
    assert_eq!(seen.get(), 6);
}
