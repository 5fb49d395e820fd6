//! Writes log lines in batches: when there are three, or after 100 ms at the latest. In RxJava:
//!
//! ```java
//! UnicastProcessor<String> lines = UnicastProcessor.create();
//!
//! lines.buffer(100, MILLISECONDS, 3)
//!     .filter(batch -> !batch.isEmpty())
//!     .onBackpressureBuffer()
//!     .concatMapCompletable(batch -> disk.write(batch).subscribeOn(Schedulers.io()))
//!     .subscribe();
//! ```
//!
//! There a slow disk makes the queues grow without limit. Here it makes `send` wait.

use flowline::prelude::*;
use std::time::Duration;

const BATCH_SIZE: usize = 3;
const BATCH_TIME: Duration = Duration::from_millis(100);

/// Returns where to send lines, and the job that ends once all senders are gone and all lines are written.
fn start_log(scope: &ScopeHandle, write: impl FnMut(Vec<String>) + Send + 'static) -> (Sender<String>, Job) {
    let (log, lines) = channel(Capacity::Default);
    let batches = lines.consume_as_flow().chunked_by_size_or_time(BATCH_SIZE, BATCH_TIME);
    (log, scope.with(dispatchers::io()).launch(batches.for_each(write)))
}

/// Replaces an application: a burst of lines, a quiet time, and one more.
async fn serve(write: impl FnMut(Vec<String>) + Send + 'static) {
    let scope = Scope::new(dispatchers::default());
    let (log, writer) = start_log(&scope, write);
    for (request, pause) in (1..).zip([0, 0, 0, 250, 0]) {
        log.send(format!("request {request}")).await.expect("the writer outlives its senders");
        delay(Duration::from_millis(pause)).await;
    }
    drop(log);
    writer.join().await;
}

fn main() {
    run_blocking(serve(|batch| println!("{batch:?}")));
}

#[test]
fn batches_end_by_size_by_time_and_at_shutdown() {
    let (written, batches) = std::sync::mpsc::channel();
    let note = move |batch: Vec<String>| written.send((flowline::test::now().as_millis(), batch.len())).unwrap();
    flowline::test::run_test(serve(note));
    assert_eq!(Vec::from_iter(batches), [(0, 3), (100, 1), (250, 1)]);
}
