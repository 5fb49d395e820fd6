//! A callback as a subscriber: it is its own waker, so it needs no task and runs on the writer's thread.

use super::subscription::StateReceiver;
use crate::StateFlow;
use flow_core::impl_opaque_debug;
use flow_core::internal::primitives::SpinLock;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::task::{Wake, Waker};

impl<T: Clone + Send + Sync + 'static> StateFlow<T> {
    /// Calls `callback` with the new value after each change, until the listener is dropped. It needs no job, so it
    /// suits a toolkit that only needs a notification to redraw.
    ///
    /// - It is not called for the current value. Listen first and then read, and no change is missed.
    /// - It runs inside the `set` that made the change, under no lock, and may use the state. Keep it short.
    /// - Calls never overlap: changes made during one, on any thread, yield one more call with the latest value.
    /// - The listener counts as a subscriber. On derived state it has the writer compute the result, and is called only
    ///   if that has changed.
    /// - A panic reaches the writer, after the value is stored and every subscriber is woken. The listener stays.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let (volume, (redraw, redraws)) = (MutableStateFlow::new(1), std::sync::mpsc::channel());
    /// let listener = volume.on_change(move |&volume| redraw.send(volume).unwrap());
    /// [2, 2, 3].map(|level| volume.set(level));
    /// drop(listener);
    /// volume.set(4);
    /// assert_eq!(Vec::from_iter(redraws), [2, 3]);
    /// ```
    #[doc(alias = "observe", alias = "addListener")]
    pub fn on_change(&self, mut callback: impl FnMut(&T) + Send + 'static) -> ChangeListener {
        let listener = Arc::new(Listener(SpinLock::new(Phase::Running { is_due: false })));
        let handle = ChangeListener(listener.clone());
        let mut receiver = StateReceiver::new(&self.source);
        receiver.next(&listener.clone().into());
        listener.run_while_due(Box::new(move |waker| receiver.next(waker).iter().for_each(|value| callback(value))));
        handle
    }
}

/// Keeps the callback of [`StateFlow::on_change`] registered.
///
/// Dropping it does not wait for a call that another thread has begun.
#[must_use = "the callback is removed when this is dropped"]
pub struct ChangeListener(Arc<Listener>);

/// Checks for a change, and registers the waker for the next.
type ChangeCallback = Box<dyn FnMut(&Waker) + Send>;

struct Listener(SpinLock<Phase>);

enum Phase {
    Idle(ChangeCallback),
    Running { is_due: bool },
    Stopped,
}

impl Listener {
    /// The caller has set the phase to `Running`.
    fn run_while_due(self: Arc<Self>, mut callback: ChangeCallback) {
        let (waker, mut outcome) = (Waker::from(self.clone()), Ok(()));
        loop {
            let mut phase = self.0.lock();
            match &mut *phase {
                Phase::Running { is_due: is_due @ true } => *is_due = false,
                Phase::Running { .. } => break *phase = Phase::Idle(callback),
                Phase::Idle(_) | Phase::Stopped => break,
            }
            drop(phase);
            outcome = outcome.and(catch_unwind(AssertUnwindSafe(|| callback(&waker))));
        }
        outcome.unwrap_or_else(|panic| resume_unwind(panic));
    }
}

impl Wake for Listener {
    fn wake(self: Arc<Self>) {
        let mut phase = self.0.lock();
        if !matches!(*phase, Phase::Stopped)
            && let Phase::Idle(callback) = mem::replace(&mut *phase, Phase::Running { is_due: true })
        {
            drop(phase);
            self.run_while_due(callback);
        }
    }
}

impl Drop for ChangeListener {
    fn drop(&mut self) {
        let _callback = mem::replace(&mut *self.0.0.lock(), Phase::Stopped);
    }
}

impl_opaque_debug!(ChangeListener);
