//! The workloads of `benches/README.md` in flowline, written as a user would write them.
//!
//! `ours` lists every `workload<TAB>flowline` pair; `ours WORKLOAD flowline` measures one.

/// Runs each workload as the peers do, and for reference in a job, where sources also look out for cancellation.
macro_rules! register {
    ($suite:ident: $($workload:ident),+) => {$(
        $suite
            .workload(stringify!($workload))
            .peer("flowline", |n| benches::workloads::block_on($workload(n)))
            .peer("ref:flowline-in-job", |n| flowline::run_blocking($workload(n)));
    )+};
}

mod channels;
mod concurrent;
mod hot;
mod runtime;
mod rx;
mod sequential;

fn main() -> std::process::ExitCode {
    #[cfg(feature = "observe")]
    let _recorder = recorder();
    let mut suite = benches::suite::Suite::default();
    sequential::register(&mut suite);
    concurrent::register(&mut suite);
    rx::register(&mut suite);
    channels::register(&mut suite);
    hot::register(&mut suite);
    runtime::register(&mut suite);
    suite.run_from_args()
}

/// The recorder that `RECORDER` names, to measure what it costs.
#[cfg(feature = "observe")]
fn recorder() -> Box<dyn std::any::Any> {
    use flowline::observe::{Metrics, Trace, Watchdog, time_jobs};
    match std::env::var("RECORDER").as_deref() {
        Ok("none") => Box::new(()),
        Ok("timing") => Box::new(time_jobs()),
        Ok("metrics") => Box::new(Metrics::start()),
        Ok("watchdog") => Box::new(Watchdog::start(std::time::Duration::from_secs(1))),
        Ok("trace") => Box::new(Trace::start()),
        _ => panic!("set RECORDER to none, timing, metrics, watchdog or trace"),
    }
}
