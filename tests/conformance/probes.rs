//! Where a running program writes its trace.

use std::cell::Cell;
use std::sync::Mutex;

use flowline::prelude::*;
use flowline::time::Instant;
use serde_json::{Value, json};

use crate::cases::Case;
use crate::vocabulary::Fault;

thread_local! {
    /// When the case on this thread began, on its clock.
    pub(crate) static START: Cell<Instant> = const { Cell::new(Instant::ORIGIN) };
}

/// The probes of one run. They are leaked, so that every closure can hold a copy.
#[derive(Clone, Copy)]
pub(crate) struct Probes(&'static Mutex<Vec<Vec<Value>>>);

impl Probes {
    pub(crate) fn new(case: &Case) -> Self {
        Self(Box::leak(Box::new(Mutex::new(vec![Vec::new(); case.probe_count()]))))
    }

    pub(crate) fn get(self, index: usize) -> Probe {
        Probe { probes: self, index }
    }

    /// What has been recorded until now, as `trace.probes`.
    pub(crate) fn to_json(self) -> Value {
        json!(*self.0.lock().unwrap())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Probe {
    probes: Probes,
    index: usize,
}

impl Probe {
    /// Appends the [`event`] with these fields.
    pub(crate) fn record(self, fields: Value) {
        let event = event(fields);
        self.probes.0.lock().unwrap()[self.index].push(event);
    }
}

/// `[time, fields...]`, from an array of fields.
pub(crate) fn event(mut fields: Value) -> Value {
    fields.as_array_mut().expect("fields are an array").insert(0, json!((Instant::now() - START.get()).as_millis()));
    fields
}

/// The fields of an ending.
pub(crate) fn ending(ending: &Ending<Fault>) -> Value {
    match ending {
        Ending::Done => json!(["done"]),
        Ending::Failed(Fault(code)) => json!(["fail", code]),
        Ending::Cancelled => json!(["cancel"]),
    }
}

pub(crate) fn current_dispatcher() -> Option<String> {
    JobContext::current().dispatcher().map(|dispatcher| dispatcher.name().to_owned())
}
