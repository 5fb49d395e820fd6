//! Derived state, beside the signal libraries.

use crate::{Benchmark, Sample, mix, time_operations, update_checksum};
use flowline::prelude::*;
use reactive_graph::computed::ArcMemo;
use reactive_graph::effect::ImmediateEffect;
use reactive_graph::signal::ArcRwSignal;
use reactive_graph::traits::{Get, Set};
use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub fn list_benchmarks() -> Vec<Benchmark> {
    let mut benchmarks = Vec::new();
    macro_rules! register {
        ($($workload:literal: $run:ident, $flowline:ty, $size:literal;)+) => {$(
            let peers: [(_, fn(usize) -> Sample); _] = [
                ("flowline", $run::<$flowline>),
                ("reactive_graph", $run::<ReactiveGraph>),
                ("ref:alien-signals", $run::<AlienSignals>),
                ("ref:sycamore", |size| run_in_sycamore_root(|| $run::<Sycamore>(size))),
            ];
            benchmarks.extend(peers.map(|(peer, run)| Benchmark::new($workload, peer, $size, run)));
        )+};
    }
    register! {
        "graph_chain": run_chain, DeclaredInputs, 50;
        "graph_diamond": run_diamond, DeclaredInputs, 10;
        "graph_fanout": run_fanout, DeclaredInputs, 1000;
        "graph_cutoff": run_cutoff, DeclaredInputs, 1000;
        "graph_sparse_write": run_sparse_write, DeclaredInputs, 4096;
        "graph_clean_read": run_clean_read, DeclaredInputs, 4096;
        "graph_tracked_chain": run_chain, TrackedReads, 50;
        "graph_tracked_write": run_sparse_write, TrackedReads, 4096;
    }
    benchmarks
}

/// A library's sources, memoized derived values and synchronous listeners.
trait Graph {
    type Source;
    type Node: Clone;

    /// A source that starts at 0, and a derived value that is `mix` of it.
    fn create_source() -> (Self::Source, Self::Node);
    fn set_source(source: &Self::Source, value: u64);
    fn derive_map(input: &Self::Node, transform: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Self::Node;
    fn derive_sum(inputs: Vec<Self::Node>) -> Self::Node;
    fn read_node(node: &Self::Node) -> u64;
    /// Calls `callback` after each change until the result is dropped. It may also be called at once.
    fn add_listener(node: &Self::Node, callback: impl Fn(u64) + Send + Sync + 'static) -> Box<dyn Any>;
}

fn time_write_then_read<G: Graph>(operation_count: u64, sources: &[G::Source], output: &G::Node) -> Sample {
    G::read_node(output);
    time_operations(operation_count, |count| {
        (1..=count).fold(0, |checksum, value| {
            G::set_source(&sources[(mix(value) >> 32) as usize % sources.len()], value);
            update_checksum(checksum, G::read_node(output))
        })
    })
}

fn run_chain<G: Graph>(depth: usize) -> Sample {
    let (source, first) = G::create_source();
    let output = (1..depth).fold(first, |node, _| G::derive_map(&node, mix));
    time_write_then_read::<G>(1000, &[source], &output)
}

fn run_diamond<G: Graph>(width: usize) -> Sample {
    let (source, first) = G::create_source();
    let branches = (0..width as u64).map(|index| G::derive_map(&first, move |value| mix(value ^ index)));
    time_write_then_read::<G>(5000, &[source], &G::derive_sum(branches.collect()))
}

/// Times writes to `source`, with one listener on each of `listener_count` values derived from `input`.
fn time_listeners<G: Graph>(source: &G::Source, input: &G::Node, listener_count: usize) -> Sample {
    let total = Arc::new(AtomicU64::new(0));
    let add_listener = |index| {
        let (node, total) = (G::derive_map(input, move |value| mix(value ^ index)), total.clone());
        G::add_listener(&node, move |value| total.store(total.load(Relaxed).wrapping_add(value), Relaxed))
    };
    let _listeners: Vec<_> = (0..listener_count as u64).map(add_listener).collect();
    total.store(0, Relaxed);
    time_operations(100, |count| {
        (1..=count).for_each(|value| G::set_source(source, value));
        total.load(Relaxed)
    })
}

fn run_fanout<G: Graph>(listener_count: usize) -> Sample {
    let (source, first) = G::create_source();
    time_listeners::<G>(&source, &first, listener_count)
}

fn run_cutoff<G: Graph>(listener_count: usize) -> Sample {
    let (source, first) = G::create_source();
    let rarely_changing = G::derive_map(&first, |value| u64::from(value == mix(50)));
    time_listeners::<G>(&source, &rarely_changing, listener_count)
}

fn build_sum_tree<G: Graph>(source_count: usize) -> (Vec<G::Source>, G::Node) {
    let (sources, mut level): (Vec<_>, Vec<_>) = (0..source_count).map(|_| G::create_source()).unzip();
    while level.len() > 1 {
        level = level.chunks(4).map(|inputs| G::derive_sum(inputs.to_vec())).collect();
    }
    (sources, level.remove(0))
}

fn run_sparse_write<G: Graph>(source_count: usize) -> Sample {
    let (sources, total) = build_sum_tree::<G>(source_count);
    time_write_then_read::<G>(500, &sources, &total)
}

fn run_clean_read<G: Graph>(source_count: usize) -> Sample {
    let (_sources, total) = build_sum_tree::<G>(source_count);
    G::read_node(&total);
    let read_total = || G::read_node(std::hint::black_box(&total));
    time_operations(5000, |count| (0..count).fold(0, |checksum, _| update_checksum(checksum, read_total())))
}

fn sum_values(values: impl Iterator<Item = u64>) -> u64 {
    values.fold(0, u64::wrapping_add)
}

struct Flowline<const IS_TRACKED: bool>;
/// `map_state` and `combine_states`.
type DeclaredInputs = Flowline<false>;
/// `derive_state`.
type TrackedReads = Flowline<true>;

impl<const IS_TRACKED: bool> Graph for Flowline<IS_TRACKED> {
    type Source = MutableStateFlow<u64>;
    type Node = StateFlow<u64>;

    fn create_source() -> (Self::Source, Self::Node) {
        let source = MutableStateFlow::new(0);
        let node = Self::derive_map(&source, mix);
        (source, node)
    }
    fn set_source(source: &Self::Source, value: u64) {
        source.set(value);
    }
    fn derive_map(input: &Self::Node, transform: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Self::Node {
        if IS_TRACKED {
            let input = input.clone();
            derive_state(move || transform(input.value()))
        } else {
            input.map_state(move |&value| transform(value))
        }
    }
    fn derive_sum(inputs: Vec<Self::Node>) -> Self::Node {
        if IS_TRACKED {
            derive_state(move || sum_values(inputs.iter().map(StateFlow::value)))
        } else {
            combine_states(&inputs, |values| sum_values(values.into_iter().copied()))
        }
    }
    fn read_node(node: &Self::Node) -> u64 {
        node.value()
    }
    fn add_listener(node: &Self::Node, callback: impl Fn(u64) + Send + Sync + 'static) -> Box<dyn Any> {
        Box::new(node.on_change(move |&value| callback(value)))
    }
}

struct ReactiveGraph;

impl Graph for ReactiveGraph {
    type Source = ArcRwSignal<u64>;
    type Node = ArcMemo<u64>;

    fn create_source() -> (Self::Source, Self::Node) {
        let source = ArcRwSignal::new(0);
        (source.clone(), ArcMemo::new(move |_| mix(source.get())))
    }
    fn set_source(source: &Self::Source, value: u64) {
        source.set(value);
    }
    fn derive_map(input: &Self::Node, transform: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Self::Node {
        let input = input.clone();
        ArcMemo::new(move |_| transform(input.get()))
    }
    fn derive_sum(inputs: Vec<Self::Node>) -> Self::Node {
        ArcMemo::new(move |_| sum_values(inputs.iter().map(Get::get)))
    }
    fn read_node(node: &Self::Node) -> u64 {
        node.get()
    }
    fn add_listener(node: &Self::Node, callback: impl Fn(u64) + Send + Sync + 'static) -> Box<dyn Any> {
        // The effect can run more than once per change, so it skips a repeated value.
        let (node, previous) = (node.clone(), AtomicU64::new(0));
        Box::new(ImmediateEffect::new(move || {
            let value = node.get();
            if previous.load(Relaxed) != value {
                previous.store(value, Relaxed);
                callback(value);
            }
        }))
    }
}

struct AlienSignals;

impl Graph for AlienSignals {
    type Source = alien_signals::Signal<u64>;
    type Node = alien_signals::Computed<u64>;

    fn create_source() -> (Self::Source, Self::Node) {
        let source = alien_signals::signal(0);
        (source, alien_signals::computed(move |_| mix(source.get())))
    }
    fn set_source(source: &Self::Source, value: u64) {
        source.set(value);
    }
    fn derive_map(&input: &Self::Node, transform: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Self::Node {
        alien_signals::computed(move |_| transform(input.get()))
    }
    fn derive_sum(inputs: Vec<Self::Node>) -> Self::Node {
        alien_signals::computed(move |_| sum_values(inputs.iter().map(|input| input.get())))
    }
    fn read_node(node: &Self::Node) -> u64 {
        node.get()
    }
    fn add_listener(&node: &Self::Node, callback: impl Fn(u64) + Send + Sync + 'static) -> Box<dyn Any> {
        Box::new(alien_signals::effect(move || callback(node.get())))
    }
}

struct Sycamore;

fn run_in_sycamore_root(run: impl FnOnce() -> Sample) -> Sample {
    let mut sample = None;
    sycamore_reactive::create_root(|| sample = Some(run())).dispose();
    sample.expect("create_root calls its closure")
}

impl Graph for Sycamore {
    type Source = sycamore_reactive::Signal<u64>;
    type Node = sycamore_reactive::ReadSignal<u64>;

    fn create_source() -> (Self::Source, Self::Node) {
        let source = sycamore_reactive::create_signal(0);
        (source, sycamore_reactive::create_selector(move || mix(source.get())))
    }
    fn set_source(source: &Self::Source, value: u64) {
        source.set(value);
    }
    fn derive_map(&input: &Self::Node, transform: impl Fn(u64) -> u64 + Send + Sync + 'static) -> Self::Node {
        sycamore_reactive::create_selector(move || transform(input.get()))
    }
    fn derive_sum(inputs: Vec<Self::Node>) -> Self::Node {
        sycamore_reactive::create_selector(move || sum_values(inputs.iter().map(|input| input.get())))
    }
    fn read_node(node: &Self::Node) -> u64 {
        node.get()
    }
    fn add_listener(&node: &Self::Node, callback: impl Fn(u64) + Send + Sync + 'static) -> Box<dyn Any> {
        sycamore_reactive::create_effect(move || callback(node.get()));
        Box::new(())
    }
}
