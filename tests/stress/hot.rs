//! Hot flows whose subscribers come and go while they are written to.

use crate::round::{Round, Seen, Value, indices};
use flowline::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

const WRITERS: usize = 2;
const LENGTH: usize = 60;

/// What a subscriber sees until it is cancelled.
async fn glimpse(
    round: &Round,
    values: impl Flow<Item = Value, Error = Never> + Send + 'static,
) -> Vec<(usize, usize)> {
    let seen = Seen::default();
    let theirs = seen.clone();
    round.interrupt(&round.anywhere().launch(values.for_each(move |value| theirs.add(&value)))).await;
    seen.take()
}

/// All subscribers see one order, and each an unbroken part of it.
pub(crate) async fn shared(round: Round) -> usize {
    let events = MutableSharedFlow::with_buffer(round.below(3), round.capacity(), BufferOverflow::Suspend);
    let steady = [(); 2].map(|()| round.anywhere().spawn(events.subscribe().map(|value: Value| value.id()).to_vec()));
    let writers = Vec::from_iter((0..WRITERS).map(|source| {
        let events = events.clone();
        round.spawn(async move |round| {
            for index in 0..LENGTH {
                events.emit(round.value(source, index)).await;
                round.stumble().await;
            }
        })
    }));
    let mut glimpses = Vec::new();
    for _ in 0..3 {
        glimpses.push(glimpse(&round, events.as_shared_flow()).await);
    }
    await_all(writers).await.unwrap();
    events.close();

    let seen = await_all(steady).await.unwrap();
    assert_eq!(seen[0], seen[1]);
    assert!((0..WRITERS).all(|source| indices(&seen[0], source).eq(0..LENGTH)));
    assert!(glimpses.iter().all(|part| part.is_empty() || seen[0].windows(part.len()).any(|window| window == part)));
    assert_eq!(events.subscription_count().value(), 0);
    seen.iter().chain(&glimpses).map(Vec::len).sum()
}

/// No update is lost, no reader goes back, and the last value reaches everyone.
pub(crate) async fn state(round: Round) -> usize {
    const LAST: usize = WRITERS * LENGTH;
    let state = MutableStateFlow::new(round.value(0, 0));
    let (index, observed) = (state.map_state(|value| value.index), Arc::new(AtomicUsize::new(0)));
    let theirs = observed.clone();
    let listener = index.on_change(move |&index| assert!(theirs.swap(index, Relaxed) < index));
    let steady = [state.as_state_flow().map(|value| value.index).boxed(), index.clone().boxed()]
        .map(|indices| round.anywhere().spawn(indices.take_while(|&index| index < LAST).to_vec()));
    let writers = Vec::from_iter((0..WRITERS).map(|_| {
        let (state, index) = (state.clone(), index.clone());
        round.spawn(async move |round| {
            for _ in 0..LENGTH {
                let written = state.update_and_get(|value| round.value(0, value.index + 1));
                assert!(index.value() >= written.index, "a derived state is stale");
                round.stumble().await;
            }
        })
    }));
    let mut seen = Vec::new();
    for _ in 0..3 {
        seen.push(Vec::from_iter(indices(&glimpse(&round, state.as_state_flow()).await, 0)));
    }
    await_all(writers).await.unwrap();
    seen.extend(await_all(steady).await.unwrap());

    assert!(seen.iter().all(|indices| indices.is_sorted_by(|a, b| a < b)), "{seen:?}");
    assert_eq!((state.value().index, observed.load(Relaxed)), (LAST, LAST));
    drop(listener);
    assert_eq!(state.subscription_count().value(), 0);
    seen.iter().map(Vec::len).sum()
}

/// An upstream that runs only while subscribed never runs twice concurrently, and starts for every subscriber.
pub(crate) async fn sharing(round: Round) -> usize {
    let (scope, theirs) = (Scope::new(round.dispatcher()), round.clone());
    let upstream = defer(move || {
        assert_eq!(theirs.owed_cleanups(), 0, "a run started before the last had cleaned up");
        theirs.source(0, usize::MAX)
    });
    let upstream = upstream.flow_on(round.dispatcher()).buffer(round.capacity());
    let shared = upstream.share_in(&scope, SharingStarted::while_subscribed(Duration::ZERO), round.below(2));
    let subscribers = [(); 3].map(|()| {
        let shared = shared.clone();
        round.spawn(async move |round| {
            let mut count = 0;
            for _ in 0..3 {
                let expected = 1 + round.below(8);
                assert_eq!(shared.clone().take(expected).count().await, expected);
                count += expected + glimpse(&round, shared.clone()).await.len();
            }
            count
        })
    });
    let counts = await_all(subscribers).await.unwrap();
    scope.cancel();
    if let Err(error) = scope.finish().await {
        assert!(error.is_cancelled(), "{error:#}");
    }
    assert_eq!(round.owed_cleanups(), 0);
    counts.iter().sum()
}

/// Transfers keep the total, which a derived state reads along a path that changes with each of them.
pub(crate) async fn transactions(round: Round) -> usize {
    const ACCOUNT_COUNT: usize = 4;
    const TOTAL: usize = ACCOUNT_COUNT * WRITERS * LENGTH;
    let accounts = [(); ACCOUNT_COUNT].map(|()| MutableStateFlow::new(round.value(0, WRITERS * LENGTH)));
    let balances = accounts.each_ref().map(|account| account.map_state(|value| value.index));
    let transfer_count = MutableStateFlow::new(0);
    let summary = transfer_count.map_state(move |&count| {
        let get_balance = |offset: usize| balances[(count + offset) % ACCOUNT_COUNT].value();
        (count, (0..ACCOUNT_COUNT).map(get_balance).sum::<usize>())
    });
    let listener = summary.on_change(|&(_, total)| assert_eq!(total, TOTAL));
    let collectors = [(); 2].map(|()| round.anywhere().spawn(summary.clone().to_vec()));
    let writers = Vec::from_iter((0..WRITERS).map(|_| {
        let (accounts, transfer_count, summary) = (accounts.clone(), transfer_count.clone(), summary.clone());
        round.spawn(async move |round| {
            for _ in 0..LENGTH {
                let count = run_transaction(|| {
                    accounts[round.below(ACCOUNT_COUNT)].update(|value| round.value(0, value.index - 1));
                    accounts[round.below(ACCOUNT_COUNT)].update(|value| round.value(0, value.index + 1));
                    transfer_count.set(summary.value().0 + 1);
                    transfer_count.value()
                });
                assert!(summary.value().0 >= count, "a derived state is stale");
                round.stumble().await;
            }
        })
    }));
    drop((accounts, transfer_count));
    await_all(writers).await.unwrap();
    let seen = await_all(collectors).await.unwrap();
    drop(listener);
    for summaries in &seen {
        assert!(summaries.is_sorted_by(|a, b| a.0 < b.0) && summaries.iter().all(|&(_, total)| total == TOTAL));
        assert_eq!(summaries.last(), Some(&(WRITERS * LENGTH, TOTAL)));
    }
    seen.iter().map(Vec::len).sum()
}
