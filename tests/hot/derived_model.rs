//! Derived state over random graphs and updates, against plain recomputation.

use crate::support::*;
use flowline::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

/// Its first nodes are the sources, and each later one is a function of some earlier ones.
struct Graph {
    formulas: Vec<Formula>,
    states: Vec<StateFlow<usize>>,
    /// The node and the arguments of each computation.
    calls: EventLog<(usize, Vec<usize>)>,
}

#[derive(Clone)]
struct Formula {
    inputs: Vec<usize>,
    /// A small one makes for many equal results.
    modulus: usize,
}

impl Formula {
    fn apply(&self, arguments: &[usize]) -> usize {
        arguments.iter().fold(1, |mixed, argument| (mixed * 31 + argument) % self.modulus)
    }

    fn arguments(&self, values: &[usize]) -> Vec<usize> {
        self.inputs.iter().map(|&input| values[input]).collect()
    }
}

impl Graph {
    fn new(random: &mut Random, sources: &[MutableStateFlow<usize>]) -> Self {
        let states = sources.iter().map(MutableStateFlow::as_state_flow).collect();
        let mut graph = Self { formulas: Vec::new(), states, calls: EventLog::new() };
        for node in sources.len()..sources.len() + 1 + random.below(12) {
            let inputs = (0..=random.below(3)).map(|_| random.below(node)).collect();
            let formula = Formula { inputs, modulus: [2, 5, 1_000_003][random.below(3)] };
            let inputs: Vec<_> = formula.inputs.iter().map(|&input| graph.states[input].clone()).collect();
            let calls = graph.calls.clone();
            graph.formulas.push(formula.clone());
            graph.states.push(combine_states(&inputs, move |arguments| {
                let arguments: Vec<_> = arguments.into_iter().copied().collect();
                calls.push((node, arguments.clone()));
                formula.apply(&arguments)
            }));
        }
        graph
    }

    /// The value of every node.
    fn recompute(&self, sources: &[usize]) -> Vec<usize> {
        let mut values = sources.to_vec();
        self.formulas.iter().for_each(|formula| values.push(formula.apply(&formula.arguments(&values))));
        values
    }
}

#[test]
fn reads_and_collectors_agree_with_recomputation_and_nothing_is_computed_needlessly() {
    for seed in 0..400 {
        let mut random = Random(seed);
        let sources: Vec<_> = (0..=random.below(4)).map(|_| MutableStateFlow::new(0)).collect();
        let graph = Graph::new(&mut random, &sources);
        let nodes = graph.states.len();
        let mut values = graph.recompute(&vec![0; sources.len()]);
        // Whether an input has changed since the node was last computed.
        let mut is_due = vec![true; nodes];
        let mut collectors: Vec<Option<(Manual<usize, Never>, usize)>> = (0..nodes).map(|_| None).collect();

        for _ in 0..100 {
            let node = random.below(nodes);
            match (random.below(6), &mut collectors[node]) {
                (0 | 1, _) => {
                    let (source, value, old) = (node % sources.len(), random.below(4), values.clone());
                    match random.below(3) {
                        0 => sources[source].set(value),
                        1 => sources[source].update(|_| value),
                        _ => _ = sources[source].edit_if(|old| std::mem::replace(old, value) != value),
                    }
                    values[source] = value;
                    values = graph.recompute(&values[..sources.len()]);
                    for (formula, is_due) in graph.formulas.iter().zip(&mut is_due[sources.len()..]) {
                        *is_due |= formula.arguments(&old) != formula.arguments(&values);
                    }
                }
                (2, collector) => {
                    *collector = collector.is_none().then(|| subscribe(&graph.states[node], values[node]))
                }
                (3 | 4, Some((collector, last))) => {
                    let is_news = std::mem::replace(last, values[node]) != values[node];
                    assert!(!is_news || collector.mock_waker.was_woken(), "seed {seed}");
                    assert_eq!(collector.all(), Vec::from_iter(is_news.then_some(values[node])), "seed {seed}");
                }
                _ => assert_eq!(graph.states[node].value(), values[node], "seed {seed}"),
            }
            for (node, arguments) in graph.calls.take() {
                assert_eq!(arguments, graph.formulas[node - sources.len()].arguments(&values), "seed {seed}");
                assert!(std::mem::take(&mut is_due[node]), "seed {seed}: node {node} was computed in vain");
            }
        }
        drop(collectors);
        assert!(sources.iter().all(|source| source.subscription_count().value() == 0), "seed {seed}");
    }
}

fn subscribe(state: &StateFlow<usize>, expected: usize) -> (Manual<'static, usize, Never>, usize) {
    let mut collector = Manual::new(state.clone());
    assert_eq!(collector.all(), [expected]);
    (collector, expected)
}

/// The writer counts up the sources in order, so their sum tells which moment a reading is from.
#[test]
fn with_a_writer_on_another_thread_all_nodes_are_read_at_one_moment() {
    run_with_timeout(|| {
        for seed in 0..12 {
            let mut random = Random(seed);
            let sources: Vec<_> = (0..=random.below(4)).map(|_| MutableStateFlow::new(0)).collect();
            let graph = Graph::new(&mut random, &sources);
            let everything = combine_states(&graph.states, |values| Vec::from_iter(values.into_iter().copied()));
            let read = || {
                let mut latest = 0;
                for round in 0..300 {
                    graph.states[round % graph.states.len()].value();
                    let values = everything.value();
                    let moment: usize = values[..sources.len()].iter().sum();
                    let at_moment = (0..sources.len()).map(|turn| (moment + sources.len() - 1 - turn) / sources.len());
                    assert_eq!(values, graph.recompute(&Vec::from_iter(at_moment)), "seed {seed}");
                    assert!(std::mem::replace(&mut latest, moment) <= moment, "seed {seed}");
                }
            };
            let is_over = AtomicBool::new(false);
            thread::scope(|threads| {
                let turns = sources.iter().cycle().take_while(|_| !is_over.load(SeqCst));
                threads.spawn(|| turns.for_each(|source| source.update(|n| n + 1)));
                let outcomes = [threads.spawn(read), threads.spawn(read)].map(|reader| reader.join());
                is_over.store(true, SeqCst);
                assert!(outcomes.iter().all(Result::is_ok));
            });
        }
    });
}
