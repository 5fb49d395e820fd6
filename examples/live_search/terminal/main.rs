//! Searches the files under a directory as you type: `cargo run --release --example live_search -- [DIR]`.
//!
//! The model is in `../src`. This is its front end for a terminal, or for a pipe.

mod piped;
mod screen;
mod view;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use flowline::observe::Trace;
use flowline::prelude::*;
use live_search::{LiveSearch, SearchRoot};

const USAGE: &str = "usage: live_search [--trace FILE] [DIR]";
const HELP: &str = "\
Searches the files under DIR (default: the current directory) for a fixed, case-sensitive string as you type.
Hidden, ignored and binary files and symbolic links are left out.

Without a terminal, each line of input is the next content of the box, and at the end of input every hit
of the last one is printed as path:line:text. With no input at all, a sample query is typed for you.

--trace FILE  writes a timeline of the jobs and queues on exit, to be opened in Perfetto";

fn main() -> ExitCode {
    let outcome = match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [flag] if flag == "--help" || flag == "-h" => writeln!(io::stdout(), "{USAGE}\n\n{HELP}"),
        [flag, file, rest @ ..] | [rest @ .., flag, file] if flag == "--trace" => {
            open(rest).and_then(|(root, search_root)| traced(file.as_ref(), || run(root, search_root)))
        }
        rest => open(rest).and_then(|(root, search_root)| run(root, search_root)),
    };
    match outcome {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            report(error);
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn open(arguments: &[OsString]) -> io::Result<(&Path, SearchRoot)> {
    let root = match arguments {
        [] => Path::new("."),
        [root] if !root.as_encoded_bytes().starts_with(b"--") => Path::new(root),
        _ => return Err(io::Error::other(USAGE)),
    };
    Ok((root, SearchRoot::open(root)?))
}

fn run(root: &Path, search_root: SearchRoot) -> io::Result<()> {
    let scope = Scope::supervisor(dispatchers::default());
    let search = LiveSearch::new(&scope, move |query| search_root.search(query));
    let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    if has_terminal { screen::run(&search, root) } else { piped::run(&search) }
}

/// The file is made first, so that a bad path does not cost a whole session.
fn traced(path: &Path, run: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let in_file = |error| io::Error::other(format!("{}: {error}", path.display()));
    let file = File::create(path).map_err(in_file)?;
    let trace = Trace::start();
    let outcome = run();
    trace.write_json(file).map_err(in_file).and(outcome)
}

/// Unlike `eprintln!`, this does not panic when standard error is a closed pipe too.
fn report(message: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "live_search: {message}");
}
