//! The cleanup futures that destructors have registered on this thread, until their owner takes them.
//!
//! An owner takes them when the code that it runs returns. That code may instead block in another executor, and wait
//! there for the cleanup. So cleanup futures that stay for too long move to a job of their own, which their owner then
//! joins.

use super::{CleanupJob, CleanupQueue, DetachReason, PendingCleanup};
use crate::overrides;
use crate::time::clock::Instant;
use crate::time::driver::Timer;
use crate::util::panic::catch_panic;
use parking_lot::Mutex;
use std::cell::RefCell;
use std::mem;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_millis(50);
/// Cleanup of a serial dispatcher may rely on running there, so it moves only as a last resort.
const SERIAL_TIMEOUT: Duration = Duration::from_secs(1);

thread_local! {
    /// It has no destructor, since cleanup futures may be registered during thread exit. The outermost owner empties
    /// it.
    static PENDING: RefCell<ManuallyDrop<Option<(Arc<PendingList>, Option<Timer>)>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

#[derive(Default)]
struct PendingList(Mutex<ListState>);

#[derive(Default)]
struct ListState {
    entries: Vec<Entry>,
    is_timer_set: bool,
}

struct Entry {
    index: usize,
    cleanup: PendingCleanup,
    /// The job that has taken over the work. `cleanup` then joins it.
    job: Option<Arc<dyn CleanupJob>>,
}

/// Appends `batch` at `index`, which must be greater than that of the cleanup futures before them.
pub(super) fn push_batch(index: usize, batch: impl IntoIterator<Item = PendingCleanup>) {
    PENDING.with_borrow_mut(|pending| {
        let (list, timer) = pending.get_or_insert_default();
        let mut state = list.0.lock();
        state.entries.extend(batch.into_iter().map(|cleanup| Entry { index, cleanup, job: None }));
        let has_timers = cfg!(not(any(flowline_loom, target_family = "wasm"))) && !overrides::is_virtual();
        if has_timers && !mem::replace(&mut state.is_timer_set, true) {
            let dispatcher = state.entries.last().and_then(|entry| entry.cleanup.fallback_spawner.context.dispatcher());
            let timeout = if dispatcher.is_none_or(|own| own.is_serial()) { SERIAL_TIMEOUT } else { TIMEOUT };
            drop(state);
            let (now, waker) = (Instant::system_now(), Waker::from(list.clone()));
            catch_panic(|| _ = timer.insert(Timer::new(now, now + timeout)).poll(&waker));
        }
    });
}

/// Removes the cleanup futures from `start_index` on.
pub(super) fn take_batch(start_index: usize) -> Vec<PendingCleanup> {
    let entries = PENDING.with_borrow_mut(|pending| {
        let mut state = pending.as_ref()?.0.0.lock();
        let kept_count = state.entries.partition_point(|entry| entry.index < start_index);
        let entries = state.entries.split_off(kept_count);
        drop(state);
        pending.take_if(|_| kept_count == 0);
        Some(entries)
    });
    entries.into_iter().flatten().map(|entry| entry.cleanup).collect()
}

impl Wake for PendingList {
    fn wake(self: Arc<Self>) {
        let mut state = self.0.lock();
        state.is_timer_set = false;
        let has_finished = |entry: &mut Entry| entry.job.as_ref().is_some_and(|job| job.is_completed());
        let _finished = Vec::from_iter(state.entries.extract_if(.., has_finished));
        let moved_count = state.entries.partition_point(|entry| entry.job.is_some());
        let (moved, stalled) = state.entries.split_at_mut(moved_count);
        if let Some(fallback_spawner) = stalled.first().map(|entry| entry.cleanup.fallback_spawner.clone()) {
            let previous = moved.last().and_then(|entry| entry.job.as_ref());
            let previous = previous.map(|job| PendingCleanup {
                future: job.join(),
                is_concurrent: true,
                fallback_spawner: fallback_spawner.clone(),
            });
            let batch = stalled.iter_mut().map(|Entry { cleanup, .. }| {
                mem::replace(
                    cleanup,
                    PendingCleanup {
                        future: Box::pin(async {}),
                        is_concurrent: true,
                        fallback_spawner: fallback_spawner.clone(),
                    },
                )
            });
            let cleanups = CleanupQueue::from_batch(previous.into_iter().chain(batch).collect());
            let job =
                (fallback_spawner.spawn_cleanup_job)(fallback_spawner.context, cleanups, DetachReason::BlockedOwner);
            stalled.iter_mut().for_each(|entry| (entry.cleanup.future, entry.job) = (job.join(), Some(job.clone())));
        }
        drop(state);
    }
}
