//! Values that account for their drops, and a panic planted in the n-th call of user code.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::{fmt, panic, thread};

pub(crate) type AnyError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct ResourceCounters(Arc<Mutex<CounterState>>);

#[derive(Default)]
struct CounterState {
    made: usize,
    alive: BTreeSet<usize>,
    calls_until_panic: Option<usize>,
}

impl ResourceCounters {
    /// `marker` is an `Rc` for a value that must stay on its thread.
    pub(crate) fn track<M>(&self, key: u8, marker: M) -> Tracked<M> {
        let mut book = self.0.lock().unwrap();
        book.made += 1;
        let id = book.made;
        book.alive.insert(id);
        Tracked { key, id, counters: self.clone(), marker }
    }

    pub(crate) fn alive(&self) -> usize {
        self.0.lock().unwrap().alive.len()
    }

    /// Returns whether the panic that was planted before is still to come.
    pub(crate) fn plant_panic(&self, after_calls: Option<usize>) -> bool {
        std::mem::replace(&mut self.0.lock().unwrap().calls_until_panic, after_calls).is_some()
    }

    fn note_call(&self) {
        let mut book = self.0.lock().unwrap();
        let Some(calls) = book.calls_until_panic.filter(|_| !thread::panicking()) else { return };
        book.calls_until_panic = calls.checked_sub(1);
        drop(book);
        if calls == 0 {
            // Unlike `panic!`, this prints nothing.
            panic::resume_unwind(Box::new("planted"));
        }
    }
}

pub(crate) struct Tracked<M> {
    key: u8,
    id: usize,
    counters: ResourceCounters,
    marker: M,
}

impl<M: Clone> Clone for Tracked<M> {
    fn clone(&self) -> Self {
        self.counters.note_call();
        self.counters.track(self.key, self.marker.clone())
    }
}

impl<M> PartialEq for Tracked<M> {
    fn eq(&self, other: &Self) -> bool {
        self.counters.note_call();
        self.key == other.key
    }
}

impl<M> Eq for Tracked<M> {}

impl<M> Hash for Tracked<M> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

impl<M> fmt::Debug for Tracked<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key.fmt(f)
    }
}

impl<M> Drop for Tracked<M> {
    fn drop(&mut self) {
        let was_alive = self.counters.0.lock().unwrap().alive.remove(&self.id);
        assert!(was_alive, "a value was dropped twice");
        self.counters.note_call();
    }
}

/// What the closures of a line capture and call.
#[derive(Clone)]
pub(crate) struct Probe<M>(pub(crate) ResourceCounters, pub(crate) M);

impl<M> Probe<M> {
    pub(crate) fn pass<T>(&self, value: T) -> T {
        self.0.note_call();
        value
    }

    pub(crate) fn ok<T>(&self, value: T) -> Result<T, AnyError> {
        Ok(self.pass(value))
    }

    /// Drops `old` before it returns, as Rust leaks a result when the destructor of an argument panics.
    pub(crate) fn replace<Old, T>(&self, old: Old, new: T) -> T {
        drop(old);
        self.pass(new)
    }

    pub(crate) fn copy<T: Clone>(&self, value: &T) -> T {
        self.pass(value).clone()
    }

    /// Emits `value`, and passes `answer` a millisecond later.
    pub(crate) async fn emit<T, A>(&self, mut out: flowline::Emitter<T>, value: T, answer: A) -> A {
        out.emit(value).await;
        self.later(answer).await
    }

    /// [`pass`](Self::pass) after a millisecond.
    pub(crate) async fn later<T>(&self, value: T) -> T {
        flowline::delay(crate::harness::ms(1)).await;
        self.pass(value)
    }
}
