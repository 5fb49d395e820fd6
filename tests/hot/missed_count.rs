use crate::common::*;
use flowline::Collector;
use flowline::prelude::*;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::thread;

#[test]
fn each_subscriber_counts_its_own_gaps() {
    let numbers = MutableSharedFlow::with_buffer(0, 2, BufferOverflow::DropOldest);
    let early = numbers.subscribe();
    (0..4).for_each(|n| numbers.try_emit(n).unwrap());
    let late = numbers.subscribe();
    (4..7).for_each(|n| numbers.try_emit(n).unwrap());
    numbers.close();
    assert_eq!(run_blocking(early.with_missed_count().to_vec()), [(5, 5), (0, 6)]);
    assert_eq!(run_blocking(late.with_missed_count().to_vec()), [(1, 5), (0, 6)]);
}

#[test]
fn on_real_threads_each_value_is_received_or_counted_at_its_gap() {
    for overflow in [BufferOverflow::DropOldest, BufferOverflow::DropLatest, BufferOverflow::Suspend] {
        run_with_timeout(move || {
            let numbers = MutableSharedFlow::with_buffer(0, 8, overflow);
            let mut subscription = numbers.subscribe();
            thread::spawn(move || run_blocking(from_iter(0..20_000).collect(async |n| numbers.emit(n).await)));
            let mut next_expected = 0;
            while let Some(n) = futures::executor::block_on(subscription.next()) {
                assert_eq!(n, next_expected + subscription.take_missed_count(), "{overflow:?}");
                next_expected = n + 1;
            }
            assert_eq!(next_expected + subscription.take_missed_count(), 20_000);
        });
    }
}

#[test]
fn a_batch_ends_at_a_value_that_drop_latest_has_skipped() {
    struct ReadyCollector(Vec<u32>);

    impl Collector<u32> for ReadyCollector {
        fn emit(&mut self, _: &mut Context<'_>, value: u32) -> Poll<()> {
            self.0.push(value);
            Poll::Ready(())
        }

        fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<()> {
            Poll::Ready(())
        }

        fn is_closed(&self) -> bool {
            false
        }
    }

    let numbers = MutableSharedFlow::with_buffer(0, 5, BufferOverflow::DropLatest);
    let (mut subscription, mut collector) = (numbers.subscribe(), ReadyCollector(Vec::new()));
    (0..7).for_each(|n| numbers.try_emit(n).unwrap());
    assert_eq!([(); 2].map(|()| run_blocking(subscription.next())), [Some(0), Some(1)]);
    (7..10).for_each(|n| numbers.try_emit(n).unwrap());
    numbers.close();
    run_blocking(poll_fn(|cx| Pin::new(&mut subscription).poll_collect(cx, &mut collector))).unwrap();
    assert_eq!((collector.0, subscription.take_missed_count()), (vec![2, 3, 4, 7, 8], 3));
}
