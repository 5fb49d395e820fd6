//! The cold cases once more, on a tokio runtime with a paused clock and without the test kit.

use flowline::Task;
use flowline::prelude::*;
use flowline::time::{Clock, Instant};
use serde_json::Value;
use std::sync::Arc;
use tokio::runtime::{Builder, Handle};

use crate::cases::Case;
use crate::{check_where, cold, probes};

/// The runtime, under the name that the traces give it.
struct Main(Handle);

impl Dispatcher for Main {
    fn dispatch(&self, task: Task) {
        self.0.dispatch(task);
    }

    fn is_serial(&self) -> bool {
        self.0.is_serial()
    }

    fn clock(&self) -> Option<Arc<dyn Clock>> {
        self.0.clock()
    }

    fn name(&self) -> &str {
        "main"
    }
}

#[test]
fn cold_without_flow_on() {
    // The dispatchers that `flowOn` names are the kit's.
    let is_eligible = |case: &Case| case.family() == "cold" && !case.program.to_string().contains("\"flowOn\"");
    check_where("cold without flowOn, under tokio", is_eligible, run);
}

fn run(case: &Case) -> Value {
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async {
        probes::START.set(Instant::now());
        cold::trace(case, DispatcherRef::new(Main(Handle::current()))).await
    })
}
