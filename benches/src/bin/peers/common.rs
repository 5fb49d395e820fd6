//! The executors and adapters that the peers share.

use std::sync::{LazyLock, Once};

use async_executor::StaticExecutor;
pub use benches::workloads::{CAPACITY, THREADS, add, block_on, keep, mix, step, yielding};
use futures::Stream;
use tokio::runtime::{Builder, Runtime};

pub static TOKIO_POOL: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(THREADS).enable_time().build().unwrap());

pub static TOKIO_THREAD: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

pub static EXECUTOR: StaticExecutor = StaticExecutor::new();

/// Runs `root` as a task of the tokio pool; the calling thread only waits.
pub fn on_tokio_pool<T: Send + 'static>(root: impl Future<Output = T> + Send + 'static) -> T {
    block_on(TOKIO_POOL.spawn(root)).unwrap()
}

/// Runs `root` as a task of the single-threaded tokio runtime.
pub fn on_tokio_thread<T: Send + 'static>(root: impl Future<Output = T> + Send + 'static) -> T {
    TOKIO_THREAD.block_on(TOKIO_THREAD.spawn(root)).unwrap()
}

/// Drives `root` on the calling thread, where a yield is cheapest; the tokio pool fires its timers.
pub fn with_tokio_timers<T>(root: impl Future<Output = T>) -> T {
    let _context = TOKIO_POOL.enter();
    block_on(root)
}

/// Runs `root` as a task of the async-executor pool; the calling thread only waits.
pub fn on_executor_pool<T: Send + 'static>(root: impl Future<Output = T> + Send + 'static) -> T {
    static WORKERS: Once = Once::new();
    WORKERS.call_once(|| {
        for _ in 0..THREADS {
            std::thread::spawn(|| block_on(EXECUTOR.run(std::future::pending::<()>())));
        }
    });
    block_on(EXECUTOR.spawn(root))
}

/// Waits for every task and adds up the results.
pub async fn total(tasks: Vec<tokio::task::JoinHandle<u64>>) -> u64 {
    let mut sum = 0;
    for task in tasks {
        sum = add(sum, task.await.unwrap());
    }
    sum
}

/// A coroflow flow over the streams that `open` makes: the cheapest source that its trait allows.
pub fn coroflow_of<S: Stream + Unpin, F: Fn() -> S>(open: F) -> CoroflowOf<F> {
    CoroflowOf(open)
}

#[derive(Clone)]
pub struct CoroflowOf<F>(F);

impl<S: Stream + Unpin, F: Fn() -> S> coroflow::Flow for CoroflowOf<F> {
    type Item = S::Item;
    type Run = S;

    fn open(&self) -> S {
        self.0()
    }
}

pub static COROFLOW_POOL: LazyLock<coroflow::DispatcherPool> = LazyLock::new(|| {
    let cpu_parallelism = THREADS.try_into().unwrap();
    coroflow::DispatcherPool::new(coroflow::DispatcherPoolConfig { cpu_parallelism, ..Default::default() })
});

/// Runs `root` as a task of the coroflow pool; the calling thread only waits.
pub fn on_coroflow_pool<T: Send + 'static>(root: impl Future<Output = T> + Send + 'static) -> T {
    block_on(coroflow::with_context(&COROFLOW_POOL.cpu(), root)).unwrap()
}
