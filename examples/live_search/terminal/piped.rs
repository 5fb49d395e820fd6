//! The front end without a terminal: lines in, hits out.

use std::io::{self, BufWriter, IsTerminal, Write};

use flowline::prelude::*;
use live_search::{LiveSearch, Results, TYPING_PAUSE};

use crate::report;

const SAMPLE_QUERY: &str = "fn main";

pub(crate) fn run(search: &LiveSearch) -> io::Result<()> {
    if io::stdin().is_terminal() {
        report("the output is not a terminal: type a query, then Enter and Ctrl-D");
    }
    // The model runs on other threads, so this one may block.
    let mut has_input = false;
    for line in io::stdin().lines() {
        search.set_query(line.map_err(|error| io::Error::other(format!("standard input: {error}")))?);
        has_input = true;
    }
    let results = run_blocking(async {
        if !has_input {
            type_sample(search).await;
        }
        search.finished().await
    });
    let results = results.ok_or_else(|| io::Error::other("the search stopped before its end"))?;
    results.problems().for_each(report);
    print(&results)
}

async fn type_sample(search: &LiveSearch) {
    report(format_args!("no input, so typing {SAMPLE_QUERY:?}"));
    for key in SAMPLE_QUERY.chars() {
        delay(TYPING_PAUSE / 3).await;
        search.set_query(format!("{}{key}", search.query()));
    }
}

fn print(results: &Results) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    for hit in results.sorted_hits() {
        out.write_all(hit.path().as_os_str().as_encoded_bytes())?;
        write!(out, ":{}:", hit.line())?;
        out.write_all(hit.text())?;
        out.write_all(b"\n")?;
    }
    out.flush()
}
