//! Jobs, scopes and timers, each once per item. A baseline's task has no parent, and nothing cancels or awaits it.

use benches::breadth::{Family, Item, Load, own_executor};
use flowline::prelude::*;
use std::time::Duration;
use tokio::task::{JoinSet, spawn_blocking};

benches::define_breadth_main!(cases);

const HOUR: Duration = Duration::from_secs(3600);

/// Adds up what `call` gives for one item after another.
async fn each<T: Item, F: Future<Output = T>>(load: Load, call: impl Fn(T) -> F) -> u64 {
    let mut total = 0_u64;
    for item in load.iter() {
        total = total.wrapping_add(call(item).await.digest());
    }
    total
}

async fn after_a_yield<T>(item: T) -> T {
    yield_now().await;
    item
}

fn cases<T: Item>(family: &mut Family<T>) {
    family.task(
        "spawn",
        |load| async move {
            let jobs = async move |scope: ScopeHandle| {
                let scope = &scope;
                each(load, |item: T| async move { scope.spawn(async { item }).await.unwrap() }).await
            };
            scope(jobs).await.unwrap()
        },
        |load| each(load, |item: T| async { tokio::spawn(async { item }).await.unwrap() }),
    );
    family.task(
        "spawn(own)",
        |load| async move {
            let scope = &Scope::new(own_executor());
            each(load, |item: T| async move { scope.spawn(async { item }).await.unwrap() }).await
        },
        |load| each(load, |item: T| async { tokio::spawn(async { item }).await.unwrap() }),
    );
    family.task(
        "await_all",
        |load| async move {
            let jobs = |scope: ScopeHandle| await_all(load.iter().map(|item: T| scope.spawn(async { item })));
            scope(jobs).await.unwrap().unwrap()
        },
        |load| async move {
            futures::future::try_join_all(load.iter().map(|item: T| tokio::spawn(async { item }))).await.unwrap()
        },
    );
    family.task(
        "scope",
        |load| each(load, |item: T| async { scope(|scope| scope.spawn(async { item })).await.unwrap().unwrap() }),
        |load| each(load, |item: T| async { JoinSet::from_iter([async { item }]).join_next().await.unwrap().unwrap() }),
    );
    family.task(
        "with_context",
        |load| each(load, |item: T| with_context(dispatchers::io(), async { item })),
        |load| each(load, |item: T| async { spawn_blocking(|| item).await.unwrap() }),
    );
    family.task(
        "with_timeout_ready",
        |load| each(load, |item: T| async { with_timeout(HOUR, async { item }).await.unwrap() }),
        |load| each(load, |item: T| async { tokio::time::timeout(HOUR, async { item }).await.unwrap() }),
    );
    family.task(
        "with_timeout_waiting",
        |load| each(load, |item: T| async { with_timeout(HOUR, after_a_yield(item)).await.unwrap() }),
        |load| each(load, |item: T| async { tokio::time::timeout(HOUR, after_a_yield(item)).await.unwrap() }),
    );
}
