//! Virtual time and flow assertions for flowline.
//!
//! | To | Use |
//! | --- | --- |
//! | run a test in virtual time | [`run_test`], [`Runner`] |
//! | try many orders of its jobs | [`run_shuffled`] |
//! | control the clock | [`advance_time_by`], [`advance_until_idle`], [`run_current`], [`now`] |
//! | check a flow event by event | [`TestExt::test`], [`Turbine`] |
//! | check a whole timeline | [`marbles`], [`TestExt::assert_marbles`] |
//! | check a hand-written flow | [`run_checked`] |

#![cfg_attr(docsrs, feature(doc_cfg))]
#![forbid(unsafe_code)]

mod assertions;
mod checked;
mod event_queue;
mod runner;
mod timeline;
mod turbine;
mod virtual_loop;
mod virtual_time;

pub use assertions::{TestExt, marbles, try_marbles};
pub use checked::{CheckExt, Checked, Downstream, collect_checked, run_checked};
pub use runner::{Runner, background_scope, run_shuffled, run_test};
pub use turbine::{Event, Turbine};
pub use virtual_time::{advance_time_by, advance_until_idle, dispatcher, now, real_work, run_current};
