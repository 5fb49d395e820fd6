//! The dispatcher of a thread whose event loop belongs to a UI toolkit.

use super::contract::{Dispatcher, DispatcherRef, Task};
use super::local_set::LocalSet;
use crate::overrides;
use crate::time::Instant;
use crate::util::panic::catch_panic;
use parking_lot::Mutex;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::ThreadId;
use std::time::Duration;
use std::{fmt, mem, thread};

const CLOSED: &str = "its `MainLoop` has closed";

/// The open loops, oldest first, or else the last that was open. A program has one, but its tests may each have theirs.
static LOOPS: Mutex<Vec<Handles>> = Mutex::new(Vec::new());

thread_local! {
    /// Stays after the loop has closed, as the toolkit may still have a drain in its queue.
    static CURRENT_LOOP: RefCell<Option<Handles>> = const { RefCell::new(None) };
}

/// The dispatcher of the UI thread: that of the program's [`MainLoop`], or the virtual one of a test.
///
/// Its jobs run one at a time, in the order they become ready, when the toolkit [drains](MainLoop::drain) the loop.
/// Once the loop has closed, it refuses them.
///
/// # Panics
/// If no `MainLoop` has been made.
///
/// ```
/// use flowline::prelude::*;
///
/// let name = async { JobContext::current().dispatcher().unwrap().name().to_owned() };
/// assert_eq!(flowline::test::run_test(async { with_context(dispatchers::main(), name).await }), "main");
/// ```
#[doc(alias("Main", "MainScope", "mainThread"))]
#[track_caller]
pub fn main() -> DispatcherRef {
    let Some(test_override) = overrides::read(|overrides| overrides.main.clone()) else {
        return handles().queue.into();
    };
    test_override
}

/// Like [`main`], but a job that is started or woken on the UI thread runs before that call returns.
///
/// So a state that an event handler sets reaches its collectors in the same frame. Such jobs nest like function calls,
/// as [unconfined](super::unconfined) ones do. A job that yields, or that another thread wakes, waits for a drain.
///
/// # Panics
/// If no `MainLoop` has been made.
///
/// ```
/// use flowline::{dispatchers::MainLoop, prelude::*};
///
/// let _main = MainLoop::new(|| {});
/// let scope = Scope::new(dispatchers::main_immediate());
/// assert!(scope.launch(async {}).is_completed());
/// ```
#[doc(alias = "immediate")]
#[track_caller]
pub fn main_immediate() -> DispatcherRef {
    let Some(test_override) = overrides::read(|overrides| overrides.main_immediate.clone()) else {
        return handles().immediate;
    };
    test_override
}

#[track_caller]
fn handles() -> Handles {
    #[cfg(all(target_family = "wasm", target_os = "unknown"))]
    if LOOPS.lock().is_empty() {
        super::wasm::open_main_loop();
    }
    let oldest = || LOOPS.lock().iter().min_by_key(|handles| !handles.queue.is_open()).cloned();
    get_own_loop().or_else(oldest).expect("there is no main dispatcher yet: create a `MainLoop` on the UI thread first")
}

fn get_own_loop() -> Option<Handles> {
    CURRENT_LOOP.try_with(|own| own.borrow().clone()).ok().flatten().filter(|own| own.queue.is_open())
}

pub(super) fn is_ui_thread() -> bool {
    get_own_loop().is_some()
}

/// Runs one task of this thread's loop. False if there is none.
pub(super) fn run_own_task() -> bool {
    get_own_loop().is_some_and(|Handles { queue, .. }| {
        let has_run = queue.run_next();
        queue.request_drain();
        has_run
    })
}

/// Makes this thread the UI thread, on which [`main`] and [`main_immediate`] run their jobs.
///
/// Jobs that are not `Send` can be [launched](crate::ScopeHandle::launch_local) anywhere on the thread while this
/// lives. Dropping it closes the loop: those jobs are cancelled and their bodies dropped synchronously. Any other job
/// of the loop is [refused](Task::refuse) when it next needs a poll. Async cleanup continues in [`io`](super::io).
///
/// ```
/// use flowline::{dispatchers::MainLoop, prelude::*};
/// use std::{cell::Cell, rc::Rc, sync::mpsc, time::Duration};
///
/// // A channel stands in for the toolkit's event queue.
/// let (post, events) = mpsc::channel();
/// let _main = MainLoop::new(move || _ = post.send(()));
///
/// let (screen, label) = (Scope::new(dispatchers::main()), Rc::new(Cell::new(0)));
/// let shown = label.clone();
/// let job = screen.launch_local(from_iter(1..=3).flow_on(dispatchers::io()).for_each(move |n| shown.set(n)));
///
/// while !job.is_completed() {
///     events.recv().unwrap();
///     MainLoop::drain(Duration::from_millis(4));
/// }
/// assert_eq!(label.get(), 3);
/// ```
#[must_use = "dropping the loop closes it"]
pub struct MainLoop {
    queue: Arc<Queue>,
    local_set: LocalSet,
}

impl MainLoop {
    /// Opens the loop. `wake` must have the toolkit call [`drain`](Self::drain) on this thread soon, and not wait for
    /// that. It is called from any thread when there is work, once between two drains, and never while there is none.
    ///
    /// # Panics
    /// If this thread has an open loop already.
    #[track_caller]
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        let is_taken = CURRENT_LOOP.with_borrow(|own| own.as_ref().is_some_and(|own| own.queue.is_open()));
        assert!(!is_taken, "this thread has a `MainLoop` already: use that one, or drop it first");
        let state = State { tasks: VecDeque::new(), wake: Some(Arc::new(wake)), is_drain_due: false };
        let queue = Arc::new(Queue { state: Mutex::new(state), thread: thread::current().id() });
        let handles = Handles { queue: queue.clone(), immediate: DispatcherRef::new(Immediate(queue.clone())) };
        CURRENT_LOOP.set(Some(handles.clone()));
        let mut loops = LOOPS.lock();
        loops.retain(|other| other.queue.is_open());
        loops.push(handles.clone());
        Self { local_set: LocalSet::new(queue.clone().into(), Some(handles.immediate)), queue }
    }

    /// Runs the jobs of this thread's loop until none is ready or `budget` has passed. If any is left, it calls `wake`.
    ///
    /// It polls at least one job, and cannot interrupt one. A job may call it too, as a modal dialog's own event loop
    /// would. After the loop has closed it does nothing.
    ///
    /// # Panics
    /// On a thread that has never had a loop.
    #[track_caller]
    pub fn drain(budget: Duration) {
        let own = CURRENT_LOOP.with_borrow(Clone::clone);
        let queue = own.expect("`MainLoop::drain` must be called on the thread that made the `MainLoop`").queue;
        let deadline = Instant::system_now() + budget;
        queue.state.lock().is_drain_due = false;
        super::outside_tokio_budget(|| while queue.run_next() && Instant::system_now() < deadline {});
        queue.request_drain();
    }
}

impl Drop for MainLoop {
    fn drop(&mut self) {
        let wake = self.queue.state.lock().wake.replace(Arc::new(|| {}));
        self.local_set.cancel_jobs();
        // The poll in which those jobs drop their bodies.
        let queued = self.queue.state.lock().tasks.len();
        (0..queued).for_each(|_| _ = self.queue.run_next());
        let mut state = self.queue.state.lock();
        let left = mem::take(&mut state.tasks);
        state.wake = None;
        drop(state);
        left.into_iter().for_each(|task| task.refuse(CLOSED));
        drop(wake);
    }
}

impl fmt::Debug for MainLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let queued = self.queue.state.lock().tasks.len();
        f.debug_struct("MainLoop").field("queued", &queued).finish_non_exhaustive()
    }
}

#[derive(Clone)]
struct Handles {
    queue: Arc<Queue>,
    immediate: DispatcherRef,
}

struct Queue {
    state: Mutex<State>,
    thread: ThreadId,
}

struct State {
    tasks: VecDeque<Task>,
    /// `None` once the loop has closed.
    wake: Option<Arc<dyn Fn() + Send + Sync>>,
    /// `wake` has been called since the last drain began.
    is_drain_due: bool,
}

impl Queue {
    fn is_open(&self) -> bool {
        self.state.lock().wake.is_some()
    }

    fn push(&self, task: Task) {
        let mut state = self.state.lock();
        if state.wake.is_some() {
            return state.tasks.push_back(task);
        }
        drop(state);
        task.refuse(CLOSED);
    }

    fn request_drain(&self) {
        let mut state = self.state.lock();
        if state.tasks.is_empty() || mem::replace(&mut state.is_drain_due, true) {
            return;
        }
        let wake = state.wake.clone();
        drop(state);
        if !catch_panic(|| wake.into_iter().for_each(|wake| wake())) {
            self.state.lock().is_drain_due = false;
        }
    }

    /// False if there was no task.
    fn run_next(&self) -> bool {
        let Some(task) = self.state.lock().tasks.pop_front() else { return false };
        task.run_once().into_iter().for_each(|yielded| self.push(yielded));
        true
    }
}

impl Dispatcher for Queue {
    fn dispatch(&self, task: Task) {
        self.push(task);
        self.request_drain();
    }

    fn is_serial(&self) -> bool {
        true
    }

    fn name(&self) -> &str {
        "main"
    }
}

struct Immediate(Arc<Queue>);

impl Dispatcher for Immediate {
    fn dispatch(&self, task: Task) {
        self.0.dispatch(task);
    }

    fn is_dispatch_needed(&self) -> bool {
        thread::current().id() != self.0.thread || !self.0.is_open()
    }

    fn is_serial(&self) -> bool {
        true
    }

    fn name(&self) -> &str {
        "main_immediate"
    }
}
