//! Workloads that pass items between jobs.

use flowline::prelude::*;

use crate::runtime::{POOL, on_pool};
use benches::suite::Suite;
use benches::workloads::channels::{RECEIVERS, SENDERS, grind};
use benches::workloads::{CAPACITY, THREADS, add, block_on, mix, step};

pub fn register(suite: &mut Suite) {
    suite.workload("flow_on").peer("flowline", |n| block_on(crossing(n)));
    suite.workload("channel_mpmc").peer("flowline", |n| on_pool(many_to_many(n)));
    suite.workload("channel_rendezvous").peer("flowline", |n| on_pool(ping_pong(n)));
    suite
        .workload("par_map")
        .peer("flowline", |n| run_blocking(from_iter(0..n).par_map(POOL.cpu(), THREADS, grind).fold(0, add)))
        .peer("ref:flowline-map", |n| run_blocking(from_iter(0..n).map(grind).fold(0, add)));
    suite
        .workload("par_map_tiny")
        .peer("flowline", |n| run_blocking(from_iter(0..n).par_map(POOL.cpu(), THREADS, mix).fold(0, add)));
}

fn crossing(n: u64) -> impl Future<Output = u64> + Send {
    from_iter(0..n).map(mix).flow_on(POOL.cpu()).buffer(CAPACITY).fold(0, step)
}

async fn many_to_many(n: u64) -> u64 {
    let (scope, share) = (current_scope(), n / SENDERS);
    let (sender, receiver) = channel(CAPACITY);
    for part in 0..SENDERS {
        let sender = sender.clone();
        scope.launch(async move {
            for i in part * share..(part + 1) * share {
                sender.send(mix(i)).await.unwrap();
            }
        });
    }
    drop(sender);
    let sums = (0..RECEIVERS).map(|_| {
        let receiver = receiver.clone();
        scope.spawn(async move {
            let mut sum = 0;
            while let Some(x) = receiver.recv().await {
                sum = add(sum, x);
            }
            sum
        })
    });
    await_all(sums).await.unwrap().into_iter().fold(0, add)
}

async fn ping_pong(n: u64) -> u64 {
    let (ping, pinged) = channel(0);
    let (pong, ponged) = channel(0);
    current_scope().launch(async move {
        while let Some(x) = pinged.recv().await {
            pong.send(mix(x)).await.unwrap();
        }
    });
    let mut checksum = 0;
    for i in 0..n {
        ping.send(i).await.unwrap();
        checksum = step(checksum, ponged.recv().await.unwrap());
    }
    checksum
}
