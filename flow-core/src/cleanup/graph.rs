//! The cleanup futures of an owner, and the order in which they may start.
//!
//! In a batch, a cleanup future that is not running yet waits for all before it. Batches are independent of each other.

use super::{CleanupQueue, FallbackSpawner, PendingCleanup};
use crate::poll::cancellation;
use crate::poll::ready_queue::ReadyQueue;
use slab::Slab;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

#[derive(Default)]
pub(super) struct CleanupGraph {
    /// The key of a node is also its key in `ready_queue`.
    nodes: Slab<Node>,
    ready_queue: ReadyQueue,
    index_count: usize,
}

struct Node {
    cleanup: PendingCleanup,
    /// How many nodes have this one as their `successor`.
    predecessor_count: usize,
    successor: Option<usize>,
}

impl CleanupGraph {
    /// Adds `batch`, which `successor` then waits for too.
    pub(super) fn add_batch(&mut self, batch: Vec<PendingCleanup>, mut successor: Option<usize>) {
        let mut keys = Vec::with_capacity(batch.len());
        for cleanup in batch.into_iter().rev() {
            successor.into_iter().for_each(|key| self.nodes[key].predecessor_count += 1);
            let is_concurrent = cleanup.is_concurrent;
            let key = self.nodes.insert(Node { cleanup, predecessor_count: 0, successor });
            if !is_concurrent {
                successor = Some(key);
            }
            keys.push(key);
        }
        keys.into_iter().rev().for_each(|key| self.start_if_unblocked(key));
    }

    /// The fallback spawner of any node. `None` if all have completed.
    pub(super) fn get_fallback_spawner(&self) -> Option<FallbackSpawner> {
        self.nodes.iter().next().map(|(_, node)| node.cleanup.fallback_spawner.clone())
    }

    fn start_if_unblocked(&mut self, key: usize) {
        if self.nodes[key].predecessor_count == 0 {
            while self.index_count <= key {
                self.index_count = self.ready_queue.add() + 1;
            }
            self.ready_queue.push(key);
        }
    }

    fn poll_node(&mut self, key: usize) {
        // The waker of an earlier node with this key may have made it due.
        let Some(node) = self.nodes.get_mut(key).filter(|node| node.predecessor_count == 0) else { return };
        let (mut new_cleanups, successor) = (CleanupQueue::default(), node.successor);
        let polled = self.ready_queue.poll(key, |cx| {
            catch_unwind(AssertUnwindSafe(|| {
                new_cleanups
                    .capture_cleanups(|| cancellation::run_non_cancellable(|| node.cleanup.future.as_mut().poll(cx)))
            }))
        });
        let ended = (!matches!(polled, Ok(Poll::Pending))).then(|| self.nodes.remove(key));
        let has_ended = ended.is_some();
        let dropped = catch_unwind(AssertUnwindSafe(|| new_cleanups.capture_cleanups(|| drop(ended))));
        // Cleanup that a cleanup future registers runs next, or concurrently if that future is still pending.
        self.add_batch(new_cleanups.take_batch(), successor);
        if let Some(successor) = successor.filter(|_| has_ended) {
            self.nodes[successor].predecessor_count -= 1;
            self.start_if_unblocked(successor);
        }
        polled.and(dropped).unwrap_or_else(|panic| resume_unwind(panic));
    }
}

impl Future for CleanupGraph {
    type Output = ();

    /// After a panic of one cleanup future, the others can still be polled.
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        self.ready_queue.refresh(cx.waker());
        while let Some(key) = self.ready_queue.pop() {
            self.poll_node(key);
        }
        if self.nodes.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    }
}
