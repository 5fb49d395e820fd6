//! How long a value or a cancellation takes to cross threads, beside tokio. `benches/README.md` has the scenarios.
//!
//! `latency [SCENARIO...]` measures each in a process of its own, and prints a line per load and side.

mod sides;

use std::process::{Command, ExitCode};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{env, thread};

use cpu_time::ProcessTime;
use sides::{Flowline, Side, Tokio};

const SCENARIOS: [&str; 6] = ["set", "emit", "send", "set_in_pool", "cancel", "tick"];
const SAMPLES: usize = 1000;
/// Long enough for an idle pool to fall asleep.
const GAP: Duration = Duration::from_micros(500);
const FRAME: Duration = Duration::from_micros(16_667);
const FRAMES: usize = 120;
/// A saturated pool has this many tasks, each of which computes for a slice and yields.
const HOGS: usize = 8;
const SLICE: Duration = Duration::from_micros(100);

/// The latencies so far.
#[derive(Clone, Default)]
pub struct Samples(Arc<Mutex<Vec<Duration>>>);

impl Samples {
    pub fn record(&self, sent: Instant) {
        let latency = sent.elapsed();
        self.0.lock().unwrap().push(latency);
    }

    fn len(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    /// Calls `send` from this thread, each time a gap after the last value has arrived.
    fn drive(&self, mut send: impl FnMut(Instant)) {
        let mut sent = 0;
        while self.len() < SAMPLES {
            let has_arrived = self.len() == sent;
            thread::sleep(GAP);
            if has_arrived {
                send(Instant::now());
                sent += 1;
            }
        }
    }
}

fn run<S: Side>(side: &S, scenario: &str, samples: Samples) {
    match scenario {
        "set" => samples.drive(side.state(samples.clone())),
        "emit" => samples.drive(side.shared(samples.clone())),
        "send" => samples.drive(side.channel(samples.clone())),
        "set_in_pool" => {
            let mut set = side.state(samples.clone());
            side.run(async move {
                while samples.len() < SAMPLES {
                    S::sleep(GAP).await;
                    set(Instant::now());
                }
            });
        }
        "cancel" => (0..SAMPLES).for_each(|_| {
            let cancel_and_join = side.sleeper();
            thread::sleep(GAP);
            let began = Instant::now();
            futures_lite::future::block_on(cancel_and_join);
            samples.record(began);
        }),
        "tick" => side.run(S::ticks(FRAME, FRAMES, samples)),
        _ => unreachable!("the scenario was checked"),
    }
}

fn measure<S: Side>(scenario: &str, load: &str) {
    let side = S::new();
    // Starts the threads, and the timers.
    side.run(S::sleep(GAP));
    for _ in 0..if load == "saturated" { HOGS } else { 0 } {
        side.launch(async {
            loop {
                let began = Instant::now();
                while began.elapsed() < SLICE {}
                S::yield_now().await;
            }
        });
    }
    let (samples, cpu) = (Samples::default(), ProcessTime::now());
    run(&side, scenario, samples.clone());
    let cpu = cpu.elapsed();
    let mut samples = samples.0.lock().unwrap();
    samples.sort();
    let micros = |time: Duration| time.as_secs_f64() * 1e6;
    let [p50, p99] = [50, 99].map(|percent| micros(samples[samples.len() * percent / 100]));
    println!("{scenario}\t{load}\t{}\t{p50:.1}\t{p99:.1}\t{:.1}", S::NAME, micros(cpu) / samples.len() as f64);
}

fn main() -> ExitCode {
    let args = Vec::from_iter(env::args().skip(1));
    match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["--one", scenario, load, Flowline::NAME] => measure::<Flowline>(scenario, load),
        ["--one", scenario, load, Tokio::NAME] => measure::<Tokio>(scenario, load),
        ref chosen if chosen.iter().all(|scenario| SCENARIOS.contains(scenario)) => {
            println!("scenario\tload\tside\tp50_us\tp99_us\tcpu_us_per_sample");
            for scenario in if chosen.is_empty() { &SCENARIOS } else { chosen } {
                for load in ["idle", "saturated"] {
                    for side in [Flowline::NAME, Tokio::NAME] {
                        let mut one = Command::new(env::current_exe().unwrap());
                        assert!(one.args(["--one", scenario, load, side]).status().unwrap().success());
                    }
                }
            }
        }
        _ => {
            eprintln!("arguments: any of {}", SCENARIOS.join(" "));
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}
