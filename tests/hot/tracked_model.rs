//! Random graphs with dynamic edges and transactions, against a model that checks every dependency at every read.

use crate::support::*;
use flowline::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;

const SOURCE_COUNT: usize = 4;

/// Reads the `conditions`, and then one of the `branches`. All are indices modulo the number of earlier nodes.
#[derive(Clone, Debug)]
struct Formula {
    conditions: Vec<usize>,
    /// The conditions are declared inputs.
    is_declared: bool,
    branches: [Vec<usize>; 2],
    /// A small one makes for many equal results.
    modulus: usize,
}

impl Formula {
    fn apply(&self, node: usize, conditions: &[usize], mut read: impl FnMut(usize) -> usize) -> usize {
        let condition = conditions.iter().fold(0, |hash, value| hash * 7 + value);
        self.branches[condition % 2].iter().fold(condition, |hash, input| hash * 3 + read(input % node)) % self.modulus
    }
}

#[derive(Clone, Debug)]
enum Step {
    Set(usize, usize),
    Read(usize),
    ToggleListener(usize),
    Transaction { steps: Vec<Step>, panics: bool },
}

#[derive(Clone, Default)]
struct ModelNode {
    value: usize,
    version: usize,
    /// The nodes that the last run has read, with their versions.
    reads: Option<Vec<(usize, usize)>>,
}

#[derive(Clone)]
struct Model {
    formulas: Vec<Formula>,
    nodes: Vec<ModelNode>,
    runs: Vec<usize>,
}

impl Model {
    fn read(&mut self, node: usize) -> (usize, usize) {
        let previous = self.nodes[node].clone();
        let is_current =
            |reads: &Vec<(usize, usize)>| reads.iter().all(|&(input, version)| self.read(input).1 == version);
        if node >= SOURCE_COUNT && previous.reads.clone().filter(is_current).is_none() {
            let (formula, mut reads) = (self.formulas[node - SOURCE_COUNT].clone(), Vec::new());
            let mut read = |input| {
                let (value, version) = self.read(input);
                reads.push((input, version));
                value
            };
            let conditions = Vec::from_iter(formula.conditions.iter().map(|input| read(input % node)));
            let value = formula.apply(node, &conditions, read);
            let version = previous.version + usize::from(value != previous.value);
            self.nodes[node] = ModelNode { value, version, reads: Some(reads) };
            self.runs.push(node);
        }
        (self.nodes[node].value, self.nodes[node].version)
    }

    fn set(&mut self, source: usize, value: usize) {
        let node = &mut self.nodes[source];
        node.version += usize::from(std::mem::replace(&mut node.value, value) != value);
    }

    fn depends_on(&self, node: usize, source: usize) -> bool {
        node == source || self.nodes[node].reads.iter().flatten().any(|&(input, _)| self.depends_on(input, source))
    }
}

struct Graph {
    sources: [MutableStateFlow<usize>; SOURCE_COUNT],
    states: Vec<StateFlow<usize>>,
    runs: EventLog<usize>,
}

impl Graph {
    fn new(formulas: &[Formula]) -> Self {
        let (sources, runs) = ([0; SOURCE_COUNT].map(MutableStateFlow::new), EventLog::new());
        let mut states = Vec::from_iter(sources.iter().map(MutableStateFlow::as_state_flow));
        for formula in formulas.iter().cloned() {
            let (node, inputs, runs) = (states.len(), states.clone(), runs.clone());
            let conditions = Vec::from_iter(formula.conditions.iter().map(|input| states[input % node].clone()));
            let is_declared = formula.is_declared;
            let compute = move |conditions: &[usize]| {
                runs.push(node);
                formula.apply(node, conditions, |input| inputs[input].value())
            };
            states.push(match &conditions[..] {
                _ if !is_declared => {
                    derive_state(move || compute(&Vec::from_iter(conditions.iter().map(StateFlow::value))))
                }
                [only] => only.map_state(move |&only| compute(&[only])),
                [first, second] => first.combine_state(second, move |&first, &second| compute(&[first, second])),
                all => combine_states(all, move |all| compute(&Vec::from_iter(all.into_iter().copied()))),
            });
        }
        Self { sources, states, runs }
    }

    /// Runs `step` here and in `model`. The runs inside a transaction are private to it, and are not counted.
    fn run_step(&self, step: &Step, model: &mut Model) {
        match *step {
            Step::Set(source, value) => (self.sources[source].set(value), model.set(source, value)).0,
            Step::Read(node) => {
                let node = node % self.states.len();
                assert_eq!(self.states[node].value(), model.read(node).0);
            }
            Step::ToggleListener(_) => {}
            Step::Transaction { ref steps, panics } => {
                let mut private_model = model.clone();
                let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                    run_transaction(|| {
                        steps.iter().for_each(|step| self.run_step(step, &mut private_model));
                        self.runs.take();
                        if panics {
                            std::panic::resume_unwind(Box::new(()));
                        }
                    })
                }));
                match outcome {
                    Ok(()) => (0..SOURCE_COUNT).for_each(|source| model.set(source, private_model.nodes[source].value)),
                    Err(panic) => assert!(panic.is::<()>(), "a step has failed"),
                }
            }
        }
    }
}

fn generate_formula() -> impl Strategy<Value = Formula> {
    let branches = [vec(0..64_usize, 0..4), vec(0..64_usize, 0..4)];
    (vec(0..64_usize, 1..4), any::<bool>(), branches, prop_oneof![Just(2), Just(5), Just(1009)])
        .prop_map(|(conditions, is_declared, branches, modulus)| Formula { conditions, is_declared, branches, modulus })
}

fn generate_step() -> impl Strategy<Value = Step> {
    let step = prop_oneof![
        3 => (0..SOURCE_COUNT, 0..4_usize).prop_map(|(source, value)| Step::Set(source, value)),
        3 => (0..64_usize).prop_map(Step::Read),
        1 => (0..64_usize).prop_map(Step::ToggleListener),
    ];
    step.prop_recursive(2, 8, 6, |step| {
        (vec(step, 0..6), prop::bool::weighted(0.2)).prop_map(|(steps, panics)| Step::Transaction { steps, panics })
    })
}

proptest! {
    #![proptest_config(create_proptest_config(500))]

    #[test]
    fn values_runs_calls_and_subscriptions_match_the_model(
        formulas in vec(generate_formula(), 1..14),
        steps in vec(generate_step(), 0..60),
    ) {
        let (graph, calls) = (Graph::new(&formulas), EventLog::new());
        let mut model = Model { nodes: vec![ModelNode::default(); graph.states.len()], formulas, runs: Vec::new() };
        let mut listeners = std::collections::BTreeMap::new();
        for step in &steps {
            graph.run_step(step, &mut model);
            if let Step::ToggleListener(node) = step {
                let (node, calls) = (node % graph.states.len(), calls.clone());
                if listeners.remove(&node).is_none() {
                    let listener = graph.states[node].on_change(move |&value| calls.push((node, value)));
                    listeners.insert(node, (listener, model.read(node).0));
                }
            }
            let mut expected_calls = Vec::new();
            for (&node, (_, last)) in &mut listeners {
                let value = model.read(node).0;
                expected_calls.extend((std::mem::replace(last, value) != value).then_some((node, value)));
            }
            let (mut calls, mut runs) = (calls.take(), graph.runs.take());
            calls.sort_unstable();
            runs.sort_unstable();
            model.runs.sort_unstable();
            prop_assert_eq!((calls, runs), (expected_calls, std::mem::take(&mut model.runs)));
            for (source, state) in graph.sources.iter().enumerate() {
                let expected_count = listeners.keys().filter(|&&node| model.depends_on(node, source)).count();
                prop_assert_eq!(state.subscription_count().value(), expected_count);
            }
        }
    }
}
