//! The executable, with a database file and real sockets.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

/// Only a hang reaches this.
const HANG_TIMEOUT: Duration = Duration::from_secs(120);

fn read_lines(reader: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        BufReader::new(reader).lines().try_for_each(|line| sender.send(line.unwrap_or_else(|error| error.to_string())))
    });
    receiver
}

#[track_caller]
fn wait_for_line(lines: &Receiver<String>, expected: &str) -> String {
    loop {
        let line = lines.recv_timeout(HANG_TIMEOUT).unwrap_or_else(|error| panic!("no line has {expected:?}: {error}"));
        if line.contains(expected) {
            return line;
        }
    }
}

fn start_app(database_path: &Path) -> (Child, Receiver<String>) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_news-reader"));
    let mut app = command.arg(database_path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let output = read_lines(app.stdout.take().unwrap());
    (app, output)
}

#[test]
fn it_syncs_streams_its_state_shuts_down_and_keeps_its_data() {
    let directory = tempfile::tempdir().unwrap();
    let database_path = directory.path().join("news.db");
    let (mut app, output) = start_app(&database_path);
    let events_url = wait_for_line(&output, "events: ").replace("events: ", "");
    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let events = read_lines(agent.get(events_url).call().unwrap().into_body().into_reader());
    wait_for_line(&output, "synced: 12 new");

    writeln!(app.stdin.as_ref().unwrap(), "search kotlin").unwrap();
    wait_for_line(&events, r#""query":"kotlin""#);
    writeln!(app.stdin.as_ref().unwrap(), "bookmark 12\nquit").unwrap();
    // A connection that is cut, and not ended, would add the text of an error.
    assert_eq!(events.iter().last().as_deref(), Some(""));
    assert!(app.wait().unwrap().success());

    let (mut app, output) = start_app(&database_path);
    wait_for_line(&output, "12 * Rust digest 12");
    drop(app.stdin.take());
    assert!(app.wait().unwrap().success());
}
