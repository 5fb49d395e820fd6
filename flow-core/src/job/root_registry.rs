//! The live jobs that no other job holds, so that a dump can reach them all.

use super::events::id;
use super::node::{Header, NodeRef};
use crate::instrumentation;
use crate::util::spin_lock::SpinLock;
use crossbeam_utils::CachePadded;
use slab::Slab;
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

/// An empty shard frees a larger allocation.
const MAX_RETAINED_CAPACITY: usize = 64;

struct Root {
    job: NodeRef,
    test: usize,
    /// How many roots its thread had created before.
    order: usize,
}

/// Each root stores its key as its `child_index`.
type Shard = SpinLock<Slab<Root>>;

/// Under another executor every scope is a root, and its threads should not contend here.
static SHARDS: [CachePadded<Shard>; 61] = [const { CachePadded::new(SpinLock::new(Slab::new())) }; _];

thread_local!(static CREATED_COUNT: Cell<usize> = const { Cell::new(0) });

fn shard(job: &Header) -> &'static Shard {
    &SHARDS[id(job) % SHARDS.len()]
}

pub(super) fn add(job: NodeRef) {
    let (test, order) = (instrumentation::test_id(), CREATED_COUNT.replace(CREATED_COUNT.get().wrapping_add(1)));
    let mut shard = shard(job.header()).lock();
    job.header().child_index.store(shard.vacant_key() as u32, Relaxed);
    shard.insert(Root { job, test, order });
}

/// Does nothing for a job that has no parent only because that had ended, and so was never added.
pub(super) fn remove(job: &Header) {
    let mut shard = shard(job).lock();
    let key = job.child_index.load(Relaxed) as usize;
    let _root = shard.get(key).is_some_and(|root| ptr::eq(root.job.header(), job)).then(|| shard.remove(key));
    if shard.is_empty() && shard.capacity() > MAX_RETAINED_CAPACITY {
        *shard = Slab::new();
    }
    drop(shard);
}

/// Those of the process, or of the test that this thread runs.
pub(super) fn all() -> Vec<NodeRef> {
    let (test, mut roots) = (instrumentation::test_id(), Vec::new());
    for shard in &SHARDS {
        let shard = shard.lock();
        roots.extend(
            shard
                .iter()
                .map(|(_, root)| root)
                .filter(|root| test == 0 || root.test == test)
                .map(|root| (root.order, root.job.clone())),
        );
    }
    roots.sort_by_key(|(order, _)| *order);
    roots.into_iter().map(|(_, job)| job).collect()
}
