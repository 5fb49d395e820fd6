use crate::support::thread_name;
use flowline::{Task, prelude::*};
use std::{sync::mpsc, thread};

struct Mailbox(mpsc::Sender<Task>);

impl Dispatcher for Mailbox {
    fn dispatch(&self, task: Task) {
        // A task that cannot be sent is dropped, which refuses it.
        let _ = self.0.send(task);
    }
}

#[test]
fn a_dispatcher_from_outside_the_library_runs_a_flow_on_pipeline() {
    let (sender, tasks) = mpsc::channel::<Task>();
    let thread = thread::Builder::new().name("mailbox".into()).spawn(|| tasks.into_iter().for_each(Task::run)).unwrap();

    let pipeline = from_iter(0..500).map(|n| (n, thread_name())).flow_on(Mailbox(sender));

    assert_eq!(run_blocking(pipeline.to_vec()), Vec::from_iter((0..500).map(|n| (n, "mailbox".to_owned()))));
    thread.join().expect("the thread ends once its dispatcher is dropped");
}
