//! What the models of state flows and shared flows have in common.

use flow_core::internal::{Overrides, budget};
use flow_core::time::{Clock, Instant, Sleep};
use flow_core::{Dispatcher, DispatcherRef, Task};
use std::sync::Arc;

/// Checks `body` under every interleaving with up to `preemptions` forced thread switches. A lost wake-up shows as a
/// deadlock. Each run has a full budget under virtual time, which keeps the real clock out of the model.
pub(crate) fn model(preemptions: usize, body: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    let [default, io, main, main_immediate] = [(); 4].map(|()| DispatcherRef::new(Unused));
    let virtual_time = Overrides { default, io, main, main_immediate, clock: Arc::new(Unused) };
    virtual_time.enter(|| {
        builder.check(move || {
            let _budget = budget::enter_terminal(std::task::Waker::noop(), false);
            body();
        })
    });
}

struct Unused;

impl Dispatcher for Unused {
    fn dispatch(&self, _: Task) {
        unreachable!("the models start no job");
    }
}

impl Clock for Unused {
    fn now(&self) -> Instant {
        unreachable!("the models have no timer");
    }

    fn sleep_until(&self, _: Instant) -> Sleep {
        unreachable!("the models have no timer");
    }
}
