//! Any number of inner flows in one task, each with a waker of its own, so that a wake-up polls only one.

use super::concurrent_input::{CompletionState, ConcurrentInput};
use crate::cleanup::drop_with_concurrent_cleanup;
use crate::poll::budget::BudgetCheck;
use crate::poll::ready_queue::ReadyQueue;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

/// Charges the budget for one poll of an input. False if the budget is spent, and the task is then woken for another
/// poll.
#[inline]
pub fn try_consume_budget(cx: &mut Context<'_>) -> bool {
    BudgetCheck::default().poll(cx).is_ready()
}

/// Running flows `F`, each with the operator's state `S` for it.
///
/// Flows are polled in the order in which they became ready. One that wakes itself also wakes the task, and waits for
/// the next poll, so a flow that yields makes the whole task yield. Dropping the set drops the flows.
pub struct InnerFlowSet<F, S> {
    slots: Vec<Slot<F, S>>,
    vacant: Vec<usize>,
    ready_queue: ReadyQueue,
}

struct Slot<F, S> {
    flow: Pin<Box<ConcurrentInput<F>>>,
    state: S,
}

impl<F, S: Default> InnerFlowSet<F, S> {
    /// An empty set.
    pub fn new() -> Self {
        InnerFlowSet { slots: Vec::new(), vacant: Vec::new(), ready_queue: ReadyQueue::default() }
    }

    /// How many flows are running.
    #[inline]
    pub fn len(&self) -> usize {
        self.slots.len() - self.vacant.len()
    }

    /// Whether no flow is running.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Adds a flow and returns its index, which may be that of an ended one. The caller polls or schedules it.
    #[inline]
    pub fn insert(&mut self, flow: F) -> usize {
        let Some(index) = self.vacant.pop() else {
            self.slots.push(Slot { flow: Box::pin(ConcurrentInput::new(flow)), state: S::default() });
            return self.ready_queue.add();
        };
        let slot = &mut self.slots[index];
        slot.flow.set(ConcurrentInput::new(flow));
        slot.state = S::default();
        index
    }

    /// Begins a poll: schedules the flows that have been woken, and wakes `task` when another one is.
    #[inline]
    pub fn schedule_woken(&mut self, task: &Waker) {
        self.ready_queue.refresh(task);
    }

    /// Makes the flow at `index` ready, without waking the task.
    #[inline]
    pub fn schedule(&mut self, index: usize) {
        self.ready_queue.push(index);
    }

    /// How many flows are ready.
    #[inline]
    pub fn ready_count(&self) -> usize {
        self.ready_queue.ready_count()
    }

    /// Takes the index of the flow that has been ready the longest.
    #[inline]
    pub fn next_ready(&mut self) -> Option<usize> {
        self.ready_queue.pop()
    }

    /// Polls the flow at `index` with its own waker, unless it has ended, and frees its slot when it does.
    #[inline(always)]
    pub fn poll_inner_flow<E>(
        &mut self,
        index: usize,
        completion: &mut CompletionState<E>,
        poll: impl FnOnce(Pin<&mut F>, &mut Context<'_>, &mut S) -> Poll<Result<(), E>>,
    ) {
        if let Some(Slot { flow, state }) = self.slots.get_mut(index).filter(|slot| !slot.flow.is_stopped()) {
            completion.poll_input(flow.as_mut(), |flow| self.ready_queue.poll(index, |cx| poll(flow, cx, state)));
            if flow.is_stopped() {
                self.vacant.push(index);
            }
        }
    }
}

impl<F, S> InnerFlowSet<F, S> {
    /// Drops every flow, permanently. They clean up concurrently.
    pub fn stop(&mut self) {
        self.vacant.clear();
        drop_inputs_concurrently(self.slots.drain(..));
    }

    /// See [`ConcurrentInput::drop_in_order`].
    pub fn drop_in_order(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.flow.as_mut().drop_in_order());
    }
}

impl<F, S: Default> Default for InnerFlowSet<F, S> {
    fn default() -> Self {
        Self::new()
    }
}

crate::impl_opaque_debug!(InnerFlowSet<F, S>);

impl<F, S> Drop for InnerFlowSet<F, S> {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Drops each of `inputs`. Their cleanups start immediately and run concurrently, and later cleanup waits for all.
pub fn drop_inputs_concurrently<T>(inputs: impl IntoIterator<Item = T>) {
    inputs.into_iter().for_each(|input| drop_with_concurrent_cleanup(|| drop(input)));
}
