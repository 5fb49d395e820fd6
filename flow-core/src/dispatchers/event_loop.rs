//! A serial dispatcher on the thread that waits for a future.

use super::blocking::{BlockingCall, run_in_executor};
use super::contract::{Dispatcher, DispatcherRef, Task};
use super::unconfined::dispatch_deferred;
use crate::overrides;
use crate::scheduler::Spin;
use crate::time::clock::Clock;
use crate::time::driver;
use crate::util::scoped_tls::{LocalRef, OuterExecutor, ScopedLocal};
use crate::util::spin_lock::SpinLock;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::mem::DropGuard;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::*;
use std::task::{Context, Wake, Waker};
use std::thread::Thread;
use std::{fmt, ptr, thread};

const ENDED: &str = "its `run_blocking` has returned";
/// A loop that never becomes idle may still be waiting for a task of the tokio worker that it occupies.
const POLLS_PER_WORKER_RELEASE: u32 = 1024;

thread_local!(static RUNNING: ScopedLocal<EventLoop> = const { ScopedLocal::new() });

/// Runs tasks on the thread that created it, during [`block_on`](Self::block_on). Dropping it refuses the rest.
pub(crate) struct EventLoop {
    inject_queue: Arc<InjectQueue>,
    /// What is ready, in order. Its own thread adds to it directly, with no atomic operation.
    ready_entries: RefCell<VecDeque<ReadyEntry>>,
    is_future_queued: Cell<bool>,
    not_send: PhantomData<*const ()>,
}

enum ReadyEntry {
    Task(Task),
    Future,
}

/// Tasks that other threads have dispatched to the loop.
struct InjectQueue {
    /// `None` once the loop is gone.
    tasks: SpinLock<Option<Vec<Task>>>,
    is_future_woken: AtomicBool,
    /// Set after each new task or wake-up, and cleared by the loop before it checks for them.
    is_notified: AtomicBool,
    thread: Thread,
    /// The virtual clock of the test that the loop runs in.
    clock: Option<Arc<dyn Clock>>,
}

/// Whether `dispatcher` is the innermost loop that this thread is running.
#[inline]
pub(super) fn is_running(dispatcher: &dyn Dispatcher) -> bool {
    LocalRef::new(&RUNNING)
        .with(|running| running.is_some_and(|running| ptr::addr_eq(&*running.inject_queue, dispatcher)))
}

pub(super) fn dispatch_to_running(task: Task) {
    LocalRef::new(&RUNNING).with(|running| running.expect("a running loop").queue_task(task));
}

impl EventLoop {
    #[track_caller]
    pub(crate) fn new() -> Self {
        if cfg!(all(target_family = "wasm", target_os = "unknown")) {
            panic!(
                "`run_blocking` would freeze the page, as would any blocking wait: launch a future in a `Scope`, or await it"
            );
        }
        let inject_queue = Arc::new(InjectQueue {
            tasks: SpinLock::new(Some(Vec::new())),
            is_future_woken: AtomicBool::new(false),
            is_notified: AtomicBool::new(false),
            thread: thread::current(),
            clock: overrides::read(|overrides| overrides.clock.clone()),
        });
        Self {
            inject_queue,
            ready_entries: RefCell::default(),
            is_future_queued: Cell::new(false),
            not_send: PhantomData,
        }
    }

    pub(crate) fn dispatcher(&self) -> DispatcherRef {
        self.inject_queue.clone().into()
    }

    /// Polls `future` and the tasks in the order they became ready, until the future completes.
    pub(crate) fn block_on(&self, future: Pin<&mut dyn Future<Output = ()>>) {
        let run = LoopRun { event_loop: self, root: RootFuture::new(future, self.inject_queue.clone().into()) };
        let (call, mut spin) = (BlockingCall::new(), Spin::default());
        let _on_return = DropGuard::new((), |()| driver::flush_local_timer());
        self.queue_future();
        let mut run_to_end = || {
            let mut poll_count = 0_u32;
            while !run.root.is_complete() {
                dispatch_deferred();
                if !run.run_next() {
                    self.wait_for_notification(&call, &run.root, &mut spin);
                }
                poll_count = poll_count.wrapping_add(1);
                if poll_count.is_multiple_of(POLLS_PER_WORKER_RELEASE) {
                    super::release_tokio_worker();
                }
            }
        };
        call.enter(|| run_in_executor(&run, || LocalRef::new(&RUNNING).set_scoped(Some(self), &mut run_to_end)));
    }

    #[inline(always)]
    fn queue_task(&self, task: Task) {
        self.drain_if_notified();
        self.ready_entries.borrow_mut().push_back(ReadyEntry::Task(task));
    }

    fn queue_future(&self) {
        if !self.is_future_queued.replace(true) {
            self.ready_entries.borrow_mut().push_back(ReadyEntry::Future);
        }
    }

    fn wait_for_notification(&self, call: &BlockingCall, root: &RootFuture<'_>, spin: &mut Spin) {
        // A timer that fires in `park` queues its task directly, and a nested call may have completed the root.
        let is_woken = || {
            self.inject_queue.is_notified.load(Relaxed) || !self.ready_entries.borrow().is_empty() || root.is_complete()
        };
        call.wait(is_woken, |timeout| {
            let wait = spin.begin();
            while !is_woken() && wait.may_spin() {
                std::hint::spin_loop();
            }
            if !is_woken() {
                driver::park(timeout);
            }
            spin.end(wait);
        });
    }

    #[inline]
    fn drain_if_notified(&self) {
        if self.inject_queue.is_notified.load(Relaxed) {
            self.drain_inject_queue();
        }
    }

    #[inline(never)]
    fn drain_inject_queue(&self) {
        let inject_queue = &*self.inject_queue;
        inject_queue.is_notified.swap(false, Acquire);
        if let Some(tasks) = &mut *inject_queue.tasks.lock() {
            self.ready_entries.borrow_mut().extend(tasks.drain(..).map(ReadyEntry::Task));
        }
        if inject_queue.is_future_woken.swap(false, Acquire) {
            self.queue_future();
        }
    }
}

/// One call of [`EventLoop::block_on`].
struct LoopRun<'a> {
    event_loop: &'a EventLoop,
    root: RootFuture<'a>,
}

impl OuterExecutor for LoopRun<'_> {
    #[inline(always)]
    fn run_next(&self) -> bool {
        let event_loop = self.event_loop;
        event_loop.drain_if_notified();
        let entry = event_loop.ready_entries.borrow_mut().pop_front();
        match entry {
            Some(ReadyEntry::Task(task)) => {
                driver::run_task(task).into_iter().for_each(|task| event_loop.queue_task(task))
            }
            Some(ReadyEntry::Future) => {
                event_loop.is_future_queued.set(false);
                driver::enable_local_timers(self.root.waker.data());
                self.root.poll();
            }
            None => return false,
        }
        true
    }

    fn is_shared(&self) -> bool {
        true
    }
}

/// The future that a thread blocks on. A nested blocking call may poll it, or be inside its poll.
pub struct RootFuture<'a> {
    /// `None` during a poll, and after the last.
    future: Cell<Option<Pin<&'a mut dyn Future<Output = ()>>>>,
    waker: Waker,
    has_missed_poll: Cell<bool>,
    is_complete: Cell<bool>,
}

impl<'a> RootFuture<'a> {
    /// `waker` must schedule a call of [`poll`](Self::poll).
    pub fn new(future: Pin<&'a mut dyn Future<Output = ()>>, waker: Waker) -> Self {
        Self {
            future: Cell::new(Some(future)),
            waker,
            has_missed_poll: Cell::new(false),
            is_complete: Cell::new(false),
        }
    }

    /// Polls the future. If a poll is in progress, it schedules another for when that has returned.
    #[inline]
    pub fn poll(&self) {
        let Some(mut future) = self.future.take() else { return self.has_missed_poll.set(true) };
        if future.as_mut().poll(&mut Context::from_waker(&self.waker)).is_ready() {
            return self.is_complete.set(true);
        }
        self.future.set(Some(future));
        if self.has_missed_poll.take() {
            self.waker.wake_by_ref();
        }
    }

    /// Whether the future has returned.
    #[inline]
    pub fn is_complete(&self) -> bool {
        self.is_complete.get()
    }
}

impl fmt::Debug for RootFuture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RootFuture").field("is_complete", &self.is_complete).finish_non_exhaustive()
    }
}

/// Blocks this thread until `future` is ready. It runs in no job of its own.
#[track_caller]
pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    let mut output = None;
    EventLoop::new().block_on(pin!(async { output = Some(future.await) }));
    output.expect("`block_on` returns when its future is ready")
}

impl Drop for EventLoop {
    fn drop(&mut self) {
        let remaining_tasks = self.inject_queue.tasks.lock().take().into_iter().flatten().map(ReadyEntry::Task);
        for entry in self.ready_entries.take().into_iter().chain(remaining_tasks) {
            if let ReadyEntry::Task(task) = entry {
                task.refuse(ENDED);
            }
        }
    }
}

impl InjectQueue {
    fn notify(&self) {
        if !self.is_notified.swap(true, Release) {
            self.thread.unpark();
        }
    }
}

impl Dispatcher for InjectQueue {
    fn dispatch(&self, task: Task) {
        let mut tasks = self.tasks.lock();
        let Some(queue) = &mut *tasks else {
            drop(tasks);
            return task.refuse(ENDED);
        };
        queue.push(task);
        drop(tasks);
        self.notify();
    }

    fn is_serial(&self) -> bool {
        true
    }

    fn clock(&self) -> Option<Arc<dyn Clock>> {
        self.clock.clone()
    }

    fn name(&self) -> &str {
        "run_blocking"
    }
}

impl Wake for InjectQueue {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        LocalRef::new(&RUNNING).with(|running| match running {
            Some(running) if Arc::ptr_eq(&running.inject_queue, self) => {
                running.drain_if_notified();
                running.queue_future();
            }
            _ => {
                self.is_future_woken.store(true, Release);
                self.notify();
            }
        });
    }
}
