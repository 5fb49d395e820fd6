//! Adjacent queues make one, as told by how far the producer runs ahead.

use crate::support::{Counter, TimedLog, dispatcher_name, ms};
use flowline::Task;
use flowline::prelude::*;
use flowline::test::{CheckExt, dispatcher, run_test};

type Numbers = BoxFlow<u32, Never>;

const LENGTH: u32 = 500;

fn emitted(finished: Counter) -> Numbers {
    flow(async move |mut out| {
        for n in 0..LENGTH {
            out.emit(n).await;
            finished.increment();
        }
    })
    .boxed()
}

fn sent(finished: Counter) -> Numbers {
    channel_flow(async move |sender| {
        for n in 0..LENGTH {
            sender.send(n).await.unwrap();
            finished.increment();
        }
    })
    .boxed()
}

/// How many more emits finish while downstream is pending with its first value, and with its third.
#[track_caller]
fn slots<F: Flow<Item = u32, Error = Never>>(
    source: fn(Counter) -> Numbers,
    stages: impl FnOnce(Numbers) -> F,
) -> usize {
    let ahead = run_test(async {
        let finished = Counter::default();
        let slow = stages(source(finished.clone())).checked().on_each_async(async |_| delay(ms(1)).await);
        slow.map(|n| finished.get() - 1 - n as usize).take(3).to_vec().await
    });
    assert_eq!(ahead[0], ahead[2]);
    ahead[0]
}

fn slowly_received<F: Flow<Item = u32, Error = Never>>(
    source: fn(Counter) -> Numbers,
    stages: impl FnOnce(Numbers) -> F,
) -> Vec<u32> {
    run_test(async {
        stages(source(Counter::default())).checked().on_each_async(async |_| delay(ms(1)).await).to_vec().await
    })
}

#[test]
fn capacities_add_up_on_either_side_of_flow_on() {
    for source in [emitted, sent] {
        assert_eq!(slots(source, |f| f.flow_on(dispatcher("a"))), 64);
        assert_eq!(slots(source, |f| f.flow_on(dispatcher("a")).flow_on(dispatcher("b"))), 64);
        assert_eq!(slots(source, |f| f.flow_on(dispatcher("a")).buffer(0)), 0);
        assert_eq!(slots(source, |f| f.buffer(0).flow_on(dispatcher("a"))), 0);
        assert_eq!(slots(source, |f| f.buffer(2).flow_on(dispatcher("a")).buffer(3)), 5);
        assert_eq!(slots(source, |f| f.buffer(1).flow_on(dispatcher("a")).buffer(2).flow_on(dispatcher("b"))), 3);
        assert_eq!(slots(source, |f| f.flow_on(dispatcher("a")).buffer(7).buffer(Capacity::Default)), 7);
        assert_eq!(slots(source, |f| f.flow_on(dispatcher("main")).buffer(4)), 4);
        assert_eq!(slots(source, |f| f.flow_on(dispatcher("a")).boxed().buffer(4).boxed().buffer(1)), 5);
    }
}

#[test]
fn a_buffer_sets_up_the_channel_of_channel_flow() {
    assert_eq!(slots(sent, |f| f), 64);
    assert_eq!(slots(sent, |f| f.buffer(0)), 0);
    assert_eq!(slots(sent, |f| f.buffer(2).buffer(3)), 5);
}

#[test]
fn another_stage_in_between_keeps_two_queues() {
    assert_eq!(slots(emitted, |f| f.flow_on(dispatcher("a")).buffer(2).map(|n| n).buffer(3)), 2 + 1 + 3);
}

#[test]
fn a_later_dropping_policy_replaces_what_came_before() {
    for source in [emitted, sent] {
        assert_eq!(slowly_received(source, |f| f.flow_on(dispatcher("a")).buffer(9).conflate()), [0, 499]);
        assert_eq!(slowly_received(source, |f| f.conflate().flow_on(dispatcher("a")).buffer(2)), [0, 498, 499]);
        let keeping_oldest = |f: Numbers| f.flow_on(dispatcher("a")).buffer_with(2, BufferOverflow::DropLatest);
        assert_eq!(slowly_received(source, keeping_oldest), [0, 1, 2]);
    }
    assert_eq!(slowly_received(sent, |f| f.conflate()), [0, 499]);
}

struct Counting(Counter);

impl Dispatcher for Counting {
    fn dispatch(&self, task: Task) {
        self.0.increment();
        dispatcher("counted").dispatch(task);
    }
}

#[test]
fn flow_on_buffer_and_conflate_make_one_queue_and_one_job() {
    run_test(async {
        let turns = Counter::default();
        let fused = from_iter(0..10).flow_on(Counting(turns.clone())).buffer(4).conflate();
        let fused = fused.flow_on(Counting(turns.clone())).checked();
        // With a second queue the producer would have to wait, and a second job would need a poll of its own.
        assert_eq!(fused.on_each_async(async |_| delay(ms(1)).await).to_vec().await, [0, 9]);
        assert_eq!(turns.get(), 1);
    });
}

#[test]
fn the_context_nearest_the_source_wins_part_by_part() {
    run_test(async {
        let sight = flow_of([()]).map(|()| (dispatcher_name(), JobContext::current().name().map(str::to_owned)));
        let far = JobContext::from(dispatcher("far")).named("far");
        let seen = sight.flow_on(dispatcher("near")).buffer(1).flow_on(far).first().await;
        assert_eq!(seen, Some(("near".to_owned(), Some("far".to_owned()))));
    });
}

#[test]
fn fusing_into_a_clone_leaves_the_original_alone() {
    for source in [emitted, sent] {
        let ahead = slots(source, |f| {
            let original = f.flow_on(dispatcher("a")).buffer(2);
            drop(original.clone().buffer(10).flow_on(dispatcher("b")));
            original
        });
        assert_eq!(ahead, 2);
    }
}

#[test]
fn a_switch_withdraws_a_stale_value_across_flow_on() {
    run_test(async {
        let log = TimedLog::default();
        let queries = flow(async |mut out| {
            out.emit(10).await;
            delay(ms(50)).await;
            out.emit(20).await;
        });
        let hits = queries.flat_map_latest(|query| from_iter(query..query + 2)).buffer(0).flow_on(dispatcher("a"));
        hits.checked()
            .collect(async |hit| {
                log.record(hit);
                delay(ms(100)).await;
            })
            .await;
        assert_eq!(log.get_text(), "10@0 20@100 21@200");
    });
}

/// How many emits finish before anything is received, and after two values are.
fn produced<F>(source: fn(Counter) -> Numbers, stages: impl FnOnce(Numbers) -> F) -> [usize; 2]
where
    F: Flow<Item = u32, Error = Never> + Send + 'static,
{
    run_test(async {
        let finished = Counter::default();
        let receiver = stages(source(finished.clone())).produce_in(&current_scope());
        delay(ms(1)).await;
        let before = finished.get();
        assert_eq!([receiver.recv().await, receiver.recv().await], [Some(0), Some(1)]);
        delay(ms(1)).await;
        [before, finished.get()]
    })
}

#[test]
fn produce_in_takes_the_queue_over() {
    for source in [emitted, sent] {
        assert_eq!(produced(source, |f| f), [64, 66]);
        assert_eq!(produced(source, |f| f.buffer(3)), [3, 5]);
        assert_eq!(produced(source, |f| f.flow_on(dispatcher("a"))), [64, 66]);
        assert_eq!(produced(source, |f| f.buffer(1).flow_on(dispatcher("a")).buffer(2)), [3, 5]);
        assert_eq!(produced(source, |f| f.flow_on(dispatcher("a")).buffer(0)), [0, 2]);
        assert_eq!(produced(source, |f| f.buffer(0)), [0, 2]);
    }
}

#[test]
fn a_switch_withdraws_a_stale_value_before_produce_in() {
    run_test(async {
        let queries = flow_of([10, 20]).on_each_async(async |&query| delay(ms(query)).await);
        let hits = queries.flat_map_latest(|query| from_iter(query..query + 3)).buffer(1).produce_in(&current_scope());
        delay(ms(100)).await;
        assert_eq!(hits.consume_as_flow().to_vec().await, [10, 20, 21, 22]);
    });
}
