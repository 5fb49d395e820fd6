//! Models of the work queue. A lost wake-up shows as a deadlock.

use crate::operators::context::parallel::work_queue::{OrderedWorkQueue, WorkQueueEvent};
use loom::future::block_on;
use loom::thread;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;

/// Two workers take one value each, and end on `fatal`. Returns the results, and whether a worker's end followed.
fn map_two_values(fatal: Option<u8>) -> (VecDeque<u8>, bool) {
    let work_queue = Arc::new(OrderedWorkQueue::new());
    for worker in 0..2 {
        let work_queue = work_queue.clone();
        thread::spawn(move || match block_on(poll_fn(|cx| work_queue.poll_value(cx.waker()))) {
            (position, value) if Some(value) == fatal => work_queue.report_worker_exit(worker, Some(position)),
            (position, value) => work_queue.complete(position, value * 10),
        });
    }
    work_queue.submit(1);
    work_queue.submit(2);
    let mut results = VecDeque::new();
    while results.len() < 2 {
        if block_on(poll_fn(|cx| work_queue.poll_next(cx.waker(), usize::MAX))) != WorkQueueEvent::Result {
            return (results, true);
        }
        work_queue.take_results(&mut results);
    }
    (results, false)
}

#[test]
fn results_and_then_the_end_of_a_worker_arrive_in_order() {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(2);
    builder.check(|| assert_eq!(map_two_values(None), ([10, 20].into(), false)));
    builder.check(|| assert_eq!(map_two_values(Some(2)), ([10].into(), true)));
}
