//! The workloads of `benches/README.md` in other Rust libraries.
//!
//! `peers` lists every `workload<TAB>peer` pair; `peers WORKLOAD PEER` measures one.

mod channels;
mod common;
mod operators;
mod parallel;
mod rx;
mod scrabble;
mod state;
mod tasks;

fn main() -> std::process::ExitCode {
    let mut suite = benches::suite::Suite::default();
    operators::register(&mut suite);
    rx::register(&mut suite);
    channels::register(&mut suite);
    parallel::register(&mut suite);
    state::register(&mut suite);
    tasks::register(&mut suite);
    scrabble::register(&mut suite);
    suite.run_from_args()
}
