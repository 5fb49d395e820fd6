//! Scheduler workloads. The parent is always a job of the pool.

use std::sync::LazyLock;

use flowline::dispatchers::Scheduler;
use flowline::prelude::*;

use benches::suite::{Suite, Timing};
use benches::workloads::tasks::*;
use benches::workloads::{THREADS, mix};

/// As many workers as the peers' pools have, whatever the machine.
pub static POOL: LazyLock<Scheduler> = LazyLock::new(|| Scheduler::builder().parallelism(THREADS).build());

/// Runs `root` as a job of [`POOL`].
pub fn on_pool<T: Send + 'static>(root: impl Future<Output = T> + Send + 'static) -> T {
    run_blocking(with_context(POOL.cpu(), root))
}

pub fn register(suite: &mut Suite) {
    suite.workload("spawn_join").peer("flowline", |n| launch_all(n, trivial));
    suite.workload("yield_now").peer("flowline", |n| launch_all(YIELDERS, move |i| yielder(i, n, yield_now)));
    suite
        .workload("with_context")
        .peer("flowline", |n| on_pool(round_trips(n, |i| with_context(POOL.io(), async move { mix(i) }))));
    suite.workload("cancel_tree").self_timed("flowline", cancel_tree);
    suite.workload("million_sleepers").self_timed("flowline", |n| time_beyond_sleep(|| launch_all(n, sleeper)));
}

fn launch_all(n: u64, child: impl Children) -> u64 {
    on_pool(async move {
        scope(async move |scope| (0..n).for_each(|i| drop(scope.launch(child(i))))).await.unwrap();
        harvest(n)
    })
}

async fn sleeper(i: u64) {
    delay(SLEEP_DURATION).await;
    record(i, mix(i));
}

fn cancel_tree(n: u64) -> Timing {
    on_pool(async move {
        let scope = Scope::new(POOL.cpu());
        (0..n).for_each(|i| drop(scope.launch(victim(i, delay))));
        time_cancel(n, delay, async { scope.job().cancel_and_join().await }).await
    })
}
