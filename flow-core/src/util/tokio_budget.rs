//! Tokio's cooperative budget on threads that are not tokio's.
//!
//! Without one, tokio's I/O never returns `Pending` while it is ready, and so keeps timeouts and other jobs from
//! running. Tokio installs a budget only around `block_on`, which forbids blocking calls inside it, and around the poll
//! of a task. So a job's poll runs inside the one task of a `LocalSet`.

use super::scoped_tls::ScopedLocal;
use crate::util::scoped_tls::LocalRef;
use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use tokio::task::LocalSet;

thread_local! {
    /// `None` while it is in use.
    static RUNNER: Cell<Option<Runner>> = const { Cell::new(None) };
    static JOB_POLL: ScopedLocal<dyn Fn()> = const { ScopedLocal::new() };
}

struct Runner {
    tasks: LocalSet,
    task_waker: Rc<RefCell<Waker>>,
}

impl Runner {
    fn new() -> Self {
        let (tasks, task_waker) = (LocalSet::new(), Rc::new(RefCell::new(Waker::noop().clone())));
        let shared_waker = task_waker.clone();
        tasks.spawn_local(poll_fn(move |cx| {
            shared_waker.borrow_mut().clone_from(cx.waker());
            LocalRef::new(&JOB_POLL).with(|poll| poll.into_iter().for_each(|poll| poll()));
            Poll::<()>::Pending
        }));
        Self { tasks, task_waker }
    }
}

/// Calls `poll`, which must not unwind, with a full budget.
pub(super) fn run_with_budget(poll: &mut dyn FnMut()) {
    let Ok(runner) = RUNNER.try_with(Cell::take) else { return poll() };
    let (mut runner, poll) = (runner.unwrap_or_else(Runner::new), Cell::new(Some(poll)));
    runner.task_waker.borrow().wake_by_ref();
    LocalRef::new(&JOB_POLL).set_borrowed(&|| poll.take().into_iter().for_each(|poll| poll()), || {
        _ = Pin::new(&mut runner.tasks).poll(&mut Context::from_waker(Waker::noop()));
    });
    RUNNER.set(Some(runner));
}
