//! Sharing takes over the queue and the job that its upstream would end in.

use crate::support::*;
use flowline::prelude::*;
use flowline::test::{advance_until_idle, dispatcher, run_test};
use std::assert_matches;

type Numbers = BoxFlow<usize>;

/// How many of 1,000 values the source has made when sharing is held up by a subscriber that takes none.
fn made(replay: usize, pipeline: impl FnOnce(Numbers) -> Numbers) -> usize {
    run_test(async {
        let (scope, made) = (Scope::new(dispatchers::default()), Counter::default());
        let counter = made.clone();
        let source = from_iter(0..1000).on_each(move |_| _ = counter.increment()).boxed();
        let _stalled = pipeline(source).share_in(&scope, SharingStarted::lazily(), replay).subscribe();
        advance_until_idle().await;
        made.get()
    })
}

/// What a subscriber gets that starts taking only when the upstream can go no further.
fn kept<Up>(replay: usize, upstream: impl FnOnce() -> Up) -> Vec<usize>
where
    Up: Flow<Item = usize, Error = Never> + Clone + Send + 'static,
{
    run_test(async {
        let scope = Scope::new(dispatchers::default());
        let subscription = upstream().share(&scope, SharingStarted::lazily(), replay).subscribe();
        advance_until_idle().await;
        subscription.to_vec().await
    })
}

fn through_channel(values: Numbers) -> impl Flow<Item = usize, Error = Never> + Clone + Send {
    channel_flow(async move |sender| values.collect(async |n| sender.send(n).await.unwrap()).await)
}

#[test]
fn the_buffer_holds_64_or_the_replay() {
    assert_eq!([0, 10, 100].map(|replay| made(replay, |source| source)), [65, 65, 101]);
}

#[test]
fn a_buffer_before_sharing_is_the_extra_capacity() {
    assert_eq!(made(0, |source| source.buffer(5).boxed()), 6);
    assert_eq!(made(2, |source| source.buffer(5).boxed().buffer(3).boxed()), 11);
    assert_eq!(made(0, |source| source.buffer(0).boxed()), 1);
    assert_eq!(made(0, |source| source.buffer(Capacity::Unlimited).boxed()), 1000);
}

#[test]
fn a_flow_on_anywhere_in_the_chain_adds_no_slot() {
    let io = dispatchers::io;
    assert_eq!(made(0, |source| source.flow_on(io()).buffer(5).boxed()), 6);
    assert_eq!(made(0, |source| source.buffer(5).flow_on(io()).boxed()), 6);
    assert_eq!(made(0, |source| source.buffer(2).flow_on(io()).buffer(3).flow_on(io()).boxed()), 6);
    assert_eq!(made(0, |source| source.merge(empty()).flow_on(io()).buffer(5).boxed()), 6);
    assert_eq!(made(0, |source| through_channel(source).flow_on(io()).buffer(5).boxed()), 65 + 6);
}

#[test]
fn a_stage_in_between_keeps_the_two_queues_apart() {
    assert_eq!(made(0, |source| source.buffer(5).map(|n| n).boxed()), 65 + 6);
}

#[test]
fn a_drop_policy_before_sharing_is_the_shared_flows() {
    assert_eq!(kept(0, || from_iter(0..9).conflate()), [8]);
    assert_eq!(kept(2, || from_iter(0..9).conflate()), [7, 8]);
    assert_eq!(kept(1, || from_iter(0..9).buffer_with(2, BufferOverflow::DropLatest)), [0, 1, 2]);
}

#[test]
fn flow_on_before_sharing_makes_one_job_on_its_dispatcher() {
    run_test(async {
        let scope = Scope::new(dispatchers::default());
        let place = flow(async |mut out| {
            out.emit(JobContext::current().dispatcher().map(|dispatcher| dispatcher.name().to_owned())).await;
            std::future::pending::<()>().await;
        });
        let state = place.flow_on(dispatcher("disk")).conflate().state_in(&scope, SharingStarted::eagerly(), None);
        advance_until_idle().await;
        assert_eq!(state.value().as_deref(), Some("disk"));
        assert_matches!(&scope.job().children()[..], [only] if only.children().is_empty());
    });
}

#[test]
fn sharing_after_merge_takes_over_its_queue() {
    assert_eq!(made(0, |source| source.merge(empty()).boxed()), 65);
    assert_eq!(made(0, |source| source.clone().merge(source).buffer(4).boxed()), 4 + 2);
    let mut all = kept(0, || from_iter(0..100).merge(from_iter(100..200)));
    assert!(all.iter().filter(|&&n| n < 100).is_sorted());
    all.sort();
    assert_eq!(all, Vec::from_iter(0..200));
    assert_eq!(kept(0, || from_iter(0..9).flat_map_merge(2, |n| flow_of([n])).conflate()), [8]);
}

#[test]
fn sharing_after_a_latest_operator_takes_over_its_queue() {
    assert_eq!(made(0, |source| flow_of([()]).flat_map_latest(move |()| source.clone()).buffer(3).boxed()), 4);
    run_test(async {
        let scope = Scope::new(dispatchers::default());
        let queries = flow_of([10, 10, 100]).on_each_async(async |&wait| delay(ms(wait)).await).with_index();
        let answers = queries.map_latest(async |(query, _)| {
            delay(ms(50)).await;
            query
        });
        let shared = answers.share(&scope, SharingStarted::lazily(), 0);
        assert_eq!(timeline(shared).await.0, [(70, 1), (170, 2)]);
    });
}

#[test]
fn sharing_after_channel_flow_keeps_the_channel() {
    assert_eq!(made(0, |source| through_channel(source).buffer(5).boxed()), 65 + 6);
    assert_eq!(kept(0, || through_channel(from_iter(0..300).boxed())), Vec::from_iter(0..300));
    assert_eq!(
        kept(0, || through_channel(from_iter(0..300).boxed()).flow_on(dispatchers::io())),
        Vec::from_iter(0..300)
    );
}

#[test]
fn state_in_after_each_concurrent_operator_reaches_the_last_value() {
    run_test(async {
        let scope = Scope::new(dispatchers::default());
        let source = from_iter(0..300).boxed();
        let upstreams = [
            source.clone().merge(empty()).boxed(),
            source.clone().map_latest(async |n| n).boxed(),
            source.clone().buffer_with(1, BufferOverflow::DropLatest).boxed(),
            through_channel(source).boxed(),
        ];
        let states = upstreams.map(|upstream| upstream.state_in(&scope, SharingStarted::eagerly(), 0));
        advance_until_idle().await;
        assert_eq!(states.map(|state| state.value()), [299; 4]);
    });
}
