use flowline::dispatchers::MainLoop;
use flowline::prelude::*;
use std::sync::mpsc;
use std::time::Duration;

const HANG_GUARD: Duration = Duration::from_secs(30);

/// An event loop whose only event is a request to drain.
pub(crate) struct Toolkit {
    pub(crate) main: MainLoop,
    pub(crate) requests: mpsc::Receiver<()>,
}

impl Toolkit {
    pub(crate) fn new() -> Self {
        let (post, requests) = mpsc::channel();
        Self { main: MainLoop::new(move || _ = post.send(())), requests }
    }

    pub(crate) fn take_requests(&self) -> usize {
        self.requests.try_iter().count()
    }

    /// Drains only when asked to, so a lost request shows.
    pub(crate) fn run_until_end_of(&self, job: &Job) {
        while !job.is_completed() {
            self.requests.recv_timeout(HANG_GUARD).expect("a request to drain");
            MainLoop::drain(Duration::from_millis(4));
        }
    }
}

/// Waits, without draining, for a job to end on other threads.
pub(crate) fn await_end(job: &Job) {
    run_blocking(with_timeout(HANG_GUARD, job.join())).expect("the job to end");
}
