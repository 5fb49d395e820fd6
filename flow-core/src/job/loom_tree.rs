//! Models of the races in the job tree, and of a job's wake-ups.

use super::node::*;
use super::task_state::TaskState;
use super::{Job, tree};
use crate::scheduler::loom_fixtures::model;
use crate::{JobContext, JobError};
use loom::sync::atomic::AtomicUsize;
use loom::sync::atomic::Ordering::Relaxed;
use loom::thread;
use std::panic::Location;
use std::sync::Arc;

/// A job whose body the model completes explicitly.
struct Manual {
    header: Header,
    wakes: AtomicUsize,
    ends: AtomicUsize,
}

impl Node for Manual {
    fn header(&self) -> &Header {
        &self.header
    }

    fn wake(self: Arc<Self>) {
        self.wakes.fetch_add(1, Relaxed);
    }

    fn on_end(&self) {
        self.ends.fetch_add(1, Relaxed);
    }
}

fn manual(flags: u8, parent: Option<Arc<JobRelations>>, context: JobContext) -> Manual {
    let header = Header::new(flags, parent, context, Location::caller());
    Manual { header, wakes: AtomicUsize::new(0), ends: AtomicUsize::new(0) }
}

fn root() -> Arc<Manual> {
    Arc::new(manual(0, None, JobContext::new()))
}

fn launch(parent: &Arc<Manual>) -> Arc<Manual> {
    tree::attach(&(parent.clone() as NodeRef), |flags, parent| manual(flags, parent, JobContext::new()))
}

fn spawn_with_job<T: 'static>(
    job: &Arc<Manual>,
    act: impl FnOnce(Arc<Manual>) -> T + 'static,
) -> thread::JoinHandle<T> {
    let job = job.clone();
    thread::spawn(move || act(job))
}

#[test]
fn a_launch_that_races_the_end_is_awaited_or_refused() {
    loom::model(|| {
        let parent = root();
        let launcher = spawn_with_job(&parent, |parent| launch(&parent));
        tree::finish_body(&*parent);
        let child = launcher.join().unwrap();
        assert_eq!(parent.header.has(RESULT_FINAL), child.header.has(CANCELLED));
        tree::finish_body(&*child);
        assert_eq!(parent.ends.load(Relaxed), 1);
    });
}

#[test]
fn a_launch_that_races_a_cancellation_is_cancelled() {
    loom::model(|| {
        let parent = root();
        let launcher = spawn_with_job(&parent, |parent| launch(&parent));
        tree::cancel([parent.clone() as NodeRef]);
        let child = launcher.join().unwrap();
        assert!(child.header.has(CANCELLED));
        tree::finish_body(&*child);
        tree::finish_body(&*parent);
    });
}

#[test]
fn a_parent_ends_once_after_its_body_and_all_children() {
    model(2, || {
        let parent = root();
        let children = [launch(&parent), launch(&parent)];
        let threads = children.each_ref().map(|child| spawn_with_job(child, |child| tree::finish_body(&*child)));
        tree::finish_body(&*parent);
        if parent.header.has(RESULT_FINAL) {
            assert!(children.iter().all(|child| child.header.has(COMPLETE)));
        }
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(parent.ends.load(Relaxed), 1);
    });
}

#[test]
fn a_join_that_races_the_end_returns() {
    model(3, || {
        let job = root();
        let finisher = spawn_with_job(&job, |job| tree::finish_body(&*job));
        loom::future::block_on(Job::new(job.clone()).join());
        finisher.join().unwrap();
        assert_eq!(job.ends.load(Relaxed), 1);
    });
}

#[test]
fn a_failure_is_reported_once_when_its_last_handle_goes_as_it_ends() {
    loom::model(|| {
        let reports = Arc::new(AtomicUsize::new(0));
        let counted = reports.clone();
        let context = JobContext::new().on_failure(move |_| _ = counted.fetch_add(1, Relaxed));
        let job = Arc::new(manual(JOIN_INTEREST, None, context));
        tree::fail(job.clone(), JobError::from_error("failed", job.header.origin()));
        let finisher = spawn_with_job(&job, |job| tree::finish_body(&*job));
        job.header.release_join_interest();
        finisher.join().unwrap();
        assert_eq!(reports.load(Relaxed), 1);
    });
}

#[test]
fn a_wake_that_races_a_poll_gives_one_more_poll_that_sees_its_cause() {
    model(2, || {
        let shared = Arc::new((TaskState::new(true), AtomicUsize::new(0), loom::cell::Cell::new(0)));
        // The cell makes loom fail if two polls overlap or are not ordered.
        let run = |(task_state, cause, observed_activity): &(TaskState, AtomicUsize, loom::cell::Cell<usize>)| loop {
            task_state.begin_poll();
            observed_activity.set(cause.load(Relaxed));
            if task_state.transition_to_idle() {
                break;
            }
        };
        let wakers = [(); 2].map(|()| {
            let shared = shared.clone();
            thread::spawn(move || {
                shared.1.fetch_add(1, Relaxed);
                if shared.0.wake() {
                    run(&shared);
                }
            })
        });
        run(&shared);
        wakers.into_iter().for_each(|waker| waker.join().unwrap());
        assert_eq!(shared.2.get(), 2);
    });
}
