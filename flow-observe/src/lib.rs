//! Metrics, a watchdog and traces for flowline's jobs and queues.

#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]

mod metrics;
mod record;
mod report;
mod trace;
mod trace_json;
mod watchdog;

pub use metrics::Metrics;
pub use report::{Distribution, QueueReport, Report, Times};
pub use trace::Trace;
pub use watchdog::{Stall, Watchdog};
