//! Writes a recording in the Trace Event format.

use crate::record::{Label, Point, Record};
use flow_core::time::Instant;
use hashbrown::HashMap;
use serde_json::{Value, json};
use std::io;
use std::io::{BufWriter, Write};
use std::thread::ThreadId;
use std::time::Duration;

const PROCESS: u32 = 1;

pub(crate) fn write(out: impl Write, origin: Instant, records: &[Record], dropped: u64) -> io::Result<()> {
    let mut file = File { out: BufWriter::new(out), origin, tracks: HashMap::new() };
    let process = json!({ "ph": "M", "name": "process_name", "pid": PROCESS, "args": { "name": "flowline" } });
    write!(file.out, r#"{{"otherData":{},"traceEvents":[{process}"#, json!({ "dropped_events": dropped }))?;
    for (id, record) in records.iter().enumerate() {
        file.record(id, record)?;
    }
    if dropped > 0 {
        let notice = format!("{dropped} earlier events were dropped");
        file.event(json!({ "ph": "i", "s": "g", "name": notice, "tid": 0 }), origin)?;
    }
    writeln!(file.out, "]}}")?;
    file.out.flush()
}

struct File<W: Write> {
    out: BufWriter<W>,
    origin: Instant,
    tracks: HashMap<ThreadId, usize>,
}

impl<W: Write> File<W> {
    fn record(&mut self, id: usize, record: &Record) -> io::Result<()> {
        match record {
            Record::Poll { job, began, ended } => {
                let (name, args) = describe(job);
                let duration = micros(*ended, began.at);
                self.event_on(json!({ "ph": "X", "cat": "poll", "name": name, "dur": duration, "args": args }), began)
            }
            Record::JobSpan { job, began, ended } => {
                let (name, args) = describe(job);
                self.event(json!({ "ph": "b", "cat": "job", "name": name, "id": id, "tid": 0, "args": args }), *began)?;
                self.event(json!({ "ph": "e", "cat": "job", "name": name, "id": id, "tid": 0 }), *ended)
            }
            Record::Wake { from, to } => {
                self.event_on(json!({ "ph": "s", "cat": "wake", "name": "wake", "id": id }), from)?;
                // Just inside the poll, so that it does not matter how a viewer orders events of one instant.
                let inside = Point { thread: to.thread.clone(), at: to.at + Duration::from_nanos(1) };
                self.event_on(json!({ "ph": "f", "bp": "e", "cat": "wake", "name": "wake", "id": id }), &inside)
            }
            Record::Level { queue, at, queued_count, waiting } => {
                let args = json!({ "held": queued_count, "waiting producers": waiting });
                self.event(json!({ "ph": "C", "cat": "queue", "name": queue, "tid": 0, "args": args }), *at)
            }
        }
    }

    /// Writes an event on a thread's track, which is named at its first use.
    fn event_on(&mut self, mut event: Value, Point { thread, at }: &Point) -> io::Result<()> {
        let new_track = self.tracks.len() + 1;
        let track = *self.tracks.entry(thread.id()).or_insert(new_track);
        if track == new_track {
            let name = thread.name().map_or_else(|| format!("{:?}", thread.id()), str::to_owned);
            self.event(
                json!({ "ph": "M", "name": "thread_name", "tid": track, "args": { "name": name } }),
                self.origin,
            )?;
        }
        event["tid"] = track.into();
        self.event(event, *at)
    }

    fn event(&mut self, mut event: Value, at: Instant) -> io::Result<()> {
        event["pid"] = PROCESS.into();
        event["ts"] = micros(at, self.origin).into();
        write!(self.out, ",\n{event}")
    }
}

fn describe(Label { name, dispatcher, site }: &Label) -> (String, Value) {
    let site = site.to_string();
    (name.as_deref().unwrap_or(&site).to_owned(), json!({ "dispatcher": dispatcher, "launched at": site }))
}

fn micros(at: Instant, since: Instant) -> f64 {
    (at - since).as_nanos() as f64 / 1000.0
}
