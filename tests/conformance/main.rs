//! Runs programs recorded on kotlinx.coroutines and RxJava, and compares the traces. `README.md` defines the cases.

mod cases;
mod cold;
mod hot;
mod jobs;
mod node;
#[cfg(feature = "tokio")]
mod paused_tokio;
mod pipeline;
mod probes;
mod rx;
mod rx_recipes;
mod vocabulary;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde_json::Value;

use crate::cases::Case;

/// Only a case that never ends takes this long: time within a case is virtual.
const HANG_GUARD: Duration = Duration::from_secs(60);

/// Runs the program of a case and returns its trace.
type Interpreter = fn(&Case) -> Value;

#[test]
fn cold() {
    check("cold", cold::run);
}

#[test]
fn hot() {
    check("hot", hot::run);
}

#[test]
fn jobs() {
    check("jobs", jobs::run);
}

#[test]
fn rx() {
    check("rx", rx::run);
}

fn check(family: &str, interpreter: Interpreter) {
    check_where(family, |case| case.family() == family, interpreter);
}

fn check_where(title: &str, is_eligible: impl Fn(&Case) -> bool, interpreter: Interpreter) {
    let cases: Vec<_> = cases::selected().iter().filter(|case| is_eligible(case)).collect();
    if cases.is_empty() {
        assert!(cases::is_custom_selection(), "the family {title} has no cases");
        return;
    }
    let mut disagreeing = Vec::new();
    for case in &cases {
        let actual = match trace_of(case, interpreter) {
            Ok(trace) if trace == *case.trace => continue,
            Ok(trace) => trace.to_string(),
            Err(problem) => problem,
        };
        let Case { id, program, trace } = case;
        println!("\n{id} disagrees\n  program:  {program}\n  recorded: {trace}\n  flowline: {actual}");
        disagreeing.push(case.id);
    }
    println!("\n{title}: {} of {} agree", cases.len() - disagreeing.len(), cases.len());
    assert!(disagreeing.is_empty(), "these cases disagree: {}", disagreeing.join(" "));
}

/// Runs a case on a thread of its own, so that a panic or a hang fails that case alone.
fn trace_of(case: &'static Case, interpreter: Interpreter) -> Result<Value, String> {
    let (sender, receiver) = mpsc::channel();
    let runner = thread::Builder::new().name(case.id.to_owned()).spawn(move || sender.send(interpreter(case)).is_ok());
    let runner = runner.expect("a thread for the case");
    receiver.recv_timeout(HANG_GUARD).map_err(|error| match error {
        RecvTimeoutError::Timeout => format!("still running after {HANG_GUARD:?}"),
        RecvTimeoutError::Disconnected => {
            let panic = runner.join().expect_err("only a panic sends no trace");
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            format!("panicked: {}", message.unwrap_or("no message"))
        }
    })
}
