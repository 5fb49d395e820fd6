//! Dispatchers whose tasks run in a random order.

use crate::test_state::noise;
use flowline::Task;
use flowline::prelude::*;
use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Waker;

thread_local! {
    static READY: RefCell<Vec<Task>> = const { RefCell::new(Vec::new()) };
    static DRIVER: RefCell<Option<Waker>> = const { RefCell::new(None) };
}

/// Its tasks run on this thread, inside [`shuffling`].
pub(crate) struct Shuffler;

impl Dispatcher for Shuffler {
    fn dispatch(&self, task: Task) {
        READY.with_borrow_mut(|ready| ready.push(task));
        DRIVER.take().into_iter().for_each(Waker::wake);
    }
}

/// Awaits `future`, and runs one of the ready tasks in each poll, so that timers can come between any two.
pub(crate) async fn shuffling<F: Future>(future: F) -> F::Output {
    let mut future = pin!(future);
    poll_fn(|cx| {
        DRIVER.set(Some(cx.waker().clone()));
        let take_any =
            |ready: &mut Vec<Task>| (!ready.is_empty()).then(|| ready.swap_remove(noise().below(ready.len())));
        if let Some(task) = READY.with_borrow_mut(take_any) {
            task.run();
            cx.waker().wake_by_ref();
        }
        future.as_mut().poll(cx)
    })
    .await
}
