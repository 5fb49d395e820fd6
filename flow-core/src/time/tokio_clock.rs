//! Follows tokio's clock while a test has it paused.

use super::{Clock, Instant, Sleep};
use crate::util::panic::catch_panic;
use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::{Handle, Id, RuntimeFlavor};

/// The surrounding runtime, if its clock differs from the system's.
pub(crate) fn paused_runtime() -> Option<Handle> {
    Handle::try_current().ok().filter(has_been_paused)
}

/// The clock of `runtime`, if it differs from the system's.
///
/// Otherwise flowline's timers are used, and they work in a runtime that has none enabled.
pub(crate) fn get_paused_clock(runtime: &Handle) -> Option<Arc<dyn Clock>> {
    has_been_paused(runtime).then(|| Arc::new(TokioClock(runtime.clone())) as _)
}

fn has_been_paused(runtime: &Handle) -> bool {
    runtime.runtime_flavor() == RuntimeFlavor::CurrentThread
        && differs_from_system_clock(runtime)
        && has_timers(runtime)
}

/// A paused clock agrees with the system's at the instant when that passes it, so one reading proves nothing.
fn differs_from_system_clock(runtime: &Handle) -> bool {
    let (mut before, mut first_reading) = (std::time::Instant::now(), None);
    loop {
        let (reading, after) = (read(runtime).into_std(), std::time::Instant::now());
        let is_different = !(before..=after).contains(&reading);
        if is_different || *first_reading.get_or_insert(reading) != reading {
            return is_different;
        }
        before = after;
    }
}

/// Without timers, nothing advances a paused clock. Tokio reports their absence only by a panic.
fn has_timers(runtime: &Handle) -> bool {
    thread_local!(static LAST_RESULT: Cell<Option<(Id, bool)>> = const { Cell::new(None) });
    let known = LAST_RESULT.get().filter(|(id, _)| *id == runtime.id());
    let result = known.unwrap_or_else(|| {
        let _entered = runtime.enter();
        (runtime.id(), catch_panic(|| drop(tokio::time::sleep(Duration::ZERO))))
    });
    LAST_RESULT.set(Some(result));
    result.1
}

fn read(runtime: &Handle) -> tokio::time::Instant {
    let _entered = runtime.enter();
    tokio::time::Instant::now()
}

struct TokioClock(Handle);

impl Clock for TokioClock {
    fn now(&self) -> Instant {
        Instant::from_std(read(&self.0).into_std())
    }

    fn sleep_until(&self, deadline: Instant) -> Sleep {
        let _entered = self.0.enter();
        Box::pin(tokio::time::sleep(deadline - self.now()))
    }
}
