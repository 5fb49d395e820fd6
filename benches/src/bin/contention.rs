//! How long one thread waits for a channel that 32 other threads use without a pause, beside `std::sync::Mutex`.

use flowline::prelude::*;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

const THREAD_COUNT: usize = 32;
const RUN_DURATION: Duration = Duration::from_secs(3);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(2);
const SLOW_DURATION: Duration = Duration::from_millis(10);

fn measure_latency(name: &str, operation: impl Fn() + Sync) {
    let (is_done, start, mut samples) = (AtomicBool::new(false), Instant::now(), Vec::new());
    thread::scope(|threads| {
        for _ in 0..THREAD_COUNT {
            threads.spawn(|| {
                while !is_done.load(Relaxed) {
                    operation();
                }
            });
        }
        while start.elapsed() < RUN_DURATION {
            thread::sleep(SAMPLE_INTERVAL);
            let sample_start = Instant::now();
            operation();
            samples.push(sample_start.elapsed());
        }
        is_done.store(true, Relaxed);
    });
    samples.sort_unstable();
    let slow_count = samples.iter().filter(|&&sample| sample > SLOW_DURATION).count();
    let (median, p99) = (samples[samples.len() / 2], samples[samples.len() * 99 / 100]);
    println!("{name}\tp50 {median:.1?}\tp99 {p99:.1?}\t{slow_count} of {} over {SLOW_DURATION:?}", samples.len());
}

fn main() {
    let (sender, receiver) = channel(Capacity::Unlimited);
    measure_latency("flowline", || {
        sender.try_send(1_u64).expect("the channel is open");
        receiver.try_recv().expect("each thread has sent a value");
    });
    let queue = Mutex::new(VecDeque::new());
    measure_latency("std", || {
        queue.lock().unwrap().push_back(1_u64);
        queue.lock().unwrap().pop_front();
    });
}
