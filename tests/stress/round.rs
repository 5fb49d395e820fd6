//! What one round has to work with. Its atomics are relaxed, so that they hide no race from the thread sanitizer.

use flowline::dispatchers::Scheduler;
use flowline::prelude::*;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

#[derive(Clone)]
pub(crate) struct Round {
    pub(crate) workers: usize,
    dispatchers: Arc<[DispatcherRef; 4]>,
    draws: Arc<AtomicU64>,
    values: Arc<()>,
    owed_cleanups: Arc<AtomicUsize>,
}

/// A value that its round can count until it is dropped.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Value {
    pub(crate) source: usize,
    pub(crate) index: usize,
    _counted: Arc<()>,
}

impl Value {
    pub(crate) fn id(&self) -> (usize, usize) {
        (self.source, self.index)
    }
}

fn dispatchers_of(scheduler: &Scheduler) -> Arc<[DispatcherRef; 4]> {
    Arc::new([scheduler.io(), scheduler.cpu(), scheduler.cpu(), scheduler.cpu().limited_parallelism(2)])
}

impl Round {
    pub(crate) fn new(scheduler: &Scheduler, workers: usize, seed: u64) -> Self {
        let (dispatchers, draws) = (dispatchers_of(scheduler), Arc::new(AtomicU64::new(seed << 32)));
        Self { workers, dispatchers, draws, values: Arc::default(), owed_cleanups: Arc::default() }
    }

    /// The same round, on other threads.
    pub(crate) fn moved_to(&self, scheduler: &Scheduler) -> Self {
        Self { dispatchers: dispatchers_of(scheduler), ..self.clone() }
    }

    pub(crate) fn below(&self, bound: usize) -> usize {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(self.draws.fetch_add(1, Relaxed)) as usize % bound
    }

    pub(crate) fn one_of<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub(crate) fn capacity(&self) -> usize {
        self.one_of(&[0, 1, 3, 64])
    }

    pub(crate) fn io(&self) -> DispatcherRef {
        self.dispatchers[0].clone()
    }

    pub(crate) fn dispatcher(&self) -> DispatcherRef {
        self.one_of(&*self.dispatchers)
    }

    /// The calling job's scope, on any dispatcher.
    pub(crate) fn anywhere(&self) -> ScopeHandle {
        current_scope().with(self.dispatcher())
    }

    /// Launches `body` on any dispatcher, with a handle to this round.
    pub(crate) fn spawn<Fut>(&self, body: impl FnOnce(Self) -> Fut) -> Deferred<Fut::Output>
    where
        Fut: Future<Output: Send + 'static> + Send + 'static,
    {
        self.anywhere().spawn(body(self.clone()))
    }

    pub(crate) fn value(&self, source: usize, index: usize) -> Value {
        Value { source, index, _counted: self.values.clone() }
    }

    /// Other handles to the round count too, since whatever holds one must also be gone by its end.
    pub(crate) fn live_values(&self) -> usize {
        Arc::strong_count(&self.values) - 1
    }

    /// Mostly nothing, sometimes a yield, and seldom a timer.
    pub(crate) async fn stumble(&self) {
        match self.below(256) {
            0 => delay(Duration::from_micros(50)).await,
            1..32 => yield_now().await,
            _ => {}
        }
    }

    /// Waits for anything up to the length of a round.
    pub(crate) async fn linger(&self) {
        for _ in 0..self.below(1 << self.below(10)) {
            self.stumble().await;
        }
    }

    /// Cancels `job` at some moment, and waits for its end.
    pub(crate) async fn interrupt(&self, job: &Job) {
        self.linger().await;
        job.cancel_and_join().await;
    }

    /// A guard whose cleanup suspends, and is owed until it has ended.
    pub(crate) fn guard(&self) -> impl Send + use<> {
        self.owed_cleanups.fetch_add(1, Relaxed);
        finally(self.clone(), async |round| {
            yield_now().await;
            round.owed_cleanups.fetch_sub(1, Relaxed);
        })
    }

    pub(crate) fn owed_cleanups(&self) -> usize {
        self.owed_cleanups.load(Relaxed)
    }

    /// Values of `source` from index 0, under a [`guard`](Self::guard).
    pub(crate) fn source(&self, source: usize, length: usize) -> BoxFlow<Value, Never> {
        let round = self.clone();
        flow(async move |mut out| {
            let _guard = round.guard();
            for index in 0..length {
                out.emit(round.value(source, index)).await;
                round.stumble().await;
            }
        })
        .boxed()
    }
}

/// What a job has seen, which is still there after it is cancelled.
#[derive(Clone, Default)]
pub(crate) struct Seen(Arc<std::sync::Mutex<Vec<(usize, usize)>>>);

impl Seen {
    pub(crate) fn add(&self, value: &Value) {
        self.0.lock().unwrap().push(value.id());
    }

    pub(crate) fn take(&self) -> Vec<(usize, usize)> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// The indices of the values that came from `source`.
pub(crate) fn indices(ids: &[(usize, usize)], source: usize) -> impl Iterator<Item = usize> {
    ids.iter().filter(move |id| id.0 == source).map(|id| id.1)
}
