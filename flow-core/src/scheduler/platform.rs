//! The scheduler's threads and deques, and replacements for them that loom can check.

#[cfg(flowline_loom)]
pub(super) use loom_model::*;
#[cfg(not(flowline_loom))]
pub(super) use real::*;

#[cfg(not(flowline_loom))]
mod real {
    use crate::dispatchers::contract::Task;
    use crate::time::driver;
    use std::time::{Duration, Instant};

    pub(crate) use std::thread::{Builder, Thread, current};
    pub(crate) use std::thread_local;

    pub(crate) type Deque = crossbeam_deque::Worker<Task>;
    pub(crate) type Stealer = crossbeam_deque::Stealer<Task>;

    /// Waits to be unparked. No task depends on the timeout.
    pub(crate) fn sleep(timeout: Option<Duration>) {
        driver::park(timeout);
    }

    pub(crate) fn park_timeout(timeout: Duration) {
        driver::park(Some(timeout));
    }

    /// Lets time pass without writing to shared memory, or until `is_over`.
    pub(crate) fn pause(duration: Duration, is_over: impl Fn() -> bool) {
        let start_time = Instant::now();
        while !is_over() && start_time.elapsed() < duration {
            std::hint::spin_loop();
        }
    }
}

#[cfg(flowline_loom)]
mod loom_model {
    use crate::dispatchers::contract::Task;
    use crossbeam_deque::Steal;
    use loom::sync::atomic::AtomicUsize;
    use loom::sync::atomic::Ordering::*;
    use loom::sync::{Condvar, Mutex};
    use std::sync::Arc;
    use std::time::Duration;

    pub(crate) use loom::thread::Builder;
    pub(crate) use loom::thread_local;

    /// Loom's own `unpark` would also wake a thread that waits for a mutex.
    #[derive(Clone, Default)]
    pub(crate) struct Thread(Arc<(Mutex<bool>, Condvar)>);

    impl Thread {
        pub(crate) fn id(&self) -> usize {
            Arc::as_ptr(&self.0).addr()
        }

        pub(crate) fn unpark(&self) {
            *self.0.0.lock().unwrap() = true;
            self.0.1.notify_one();
        }
    }

    pub(crate) fn current() -> Thread {
        thread_local!(static CURRENT: Thread = Thread::default());
        CURRENT.with(Thread::clone)
    }

    /// Never times out, so a lost wake-up shows as a deadlock.
    pub(crate) fn sleep(_: Option<Duration>) {
        let thread = current();
        let mut is_unparked = thread.0.0.lock().unwrap();
        while !std::mem::take(&mut *is_unparked) {
            is_unparked = thread.0.1.wait(is_unparked).unwrap();
        }
    }

    /// Does not yield, as loom would then rule out the stale reads that the protocol has to survive.
    pub(crate) fn pause(_: Duration, _: impl Fn() -> bool) {}

    pub(crate) fn park_timeout(_: Duration) {}

    /// Publishes its ends no more strongly than crossbeam's deque does, so a stealer may see a stale length.
    #[derive(Clone, Default)]
    pub(crate) struct Deque(Arc<Ends>);

    pub(crate) type Stealer = Deque;

    #[derive(Default)]
    struct Ends {
        front: AtomicUsize,
        back: AtomicUsize,
        slots: parking_lot::Mutex<Vec<Option<Task>>>,
    }

    impl Deque {
        pub(crate) fn new_fifo() -> Self {
            Self::default()
        }

        pub(crate) fn stealer(&self) -> Stealer {
            self.clone()
        }

        pub(crate) fn len(&self) -> usize {
            self.0.back.load(Acquire).saturating_sub(self.0.front.load(Acquire))
        }

        pub(crate) fn is_empty(&self) -> bool {
            self.len() == 0
        }

        pub(crate) fn push(&self, task: Task) {
            self.0.slots.lock().push(Some(task));
            self.0.back.store(self.0.back.load(Relaxed) + 1, Release);
        }

        pub(crate) fn pop(&self) -> Option<Task> {
            let back = self.0.back.load(Acquire);
            let front = self.0.front.try_update(AcqRel, Acquire, |front| (front < back).then_some(front + 1)).ok()?;
            self.0.slots.lock()[front].take()
        }

        pub(crate) fn steal(&self) -> Steal<Task> {
            self.pop().map_or(Steal::Empty, Steal::Success)
        }

        pub(crate) fn steal_batch_with_limit(&self, destination: &Self, _: usize) -> Steal<()> {
            self.pop().map_or(Steal::Empty, |task| Steal::Success(destination.push(task)))
        }
    }
}
