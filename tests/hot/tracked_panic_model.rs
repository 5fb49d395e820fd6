//! Random graphs whose closures panic and catch panics, against a model that computes every value from the start.

use crate::support::*;
use flowline::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

const SOURCE_COUNT: usize = 3;
const MODULUS: usize = 5;

/// Its inputs are indices modulo the number of earlier nodes.
#[derive(Clone, Debug)]
struct Formula {
    declared_inputs: Vec<usize>,
    /// Each with whether its panic is caught. The value so far is added to the index, so the edges change.
    tracked_inputs: Vec<(usize, bool)>,
    /// It panics instead of returning this.
    failing_value: usize,
}

impl Formula {
    /// `None` is a panic.
    fn apply(&self, node: usize, declared_values: &[usize], read: impl Fn(usize) -> Option<usize>) -> Option<usize> {
        let mut value = declared_values.iter().fold(0, |hash, value| hash * 7 + value);
        for &(input, catches_panic) in &self.tracked_inputs {
            value = value * 3 + read((input + value % 2) % node).or(catches_panic.then_some(1))?;
        }
        Some(value % MODULUS).filter(|&value| value != self.failing_value)
    }
}

fn compute_expected(formulas: &[Formula], source_values: &[usize]) -> Vec<Option<usize>> {
    let mut values = Vec::from_iter(source_values.iter().copied().map(Some));
    for formula in formulas {
        let node = values.len();
        let declared_values =
            Option::<Vec<_>>::from_iter(formula.declared_inputs.iter().map(|input| values[input % node]));
        values.push(declared_values.and_then(|declared| formula.apply(node, &declared, |input| values[input])));
    }
    values
}

/// `None` if a formula has panicked. Any other panic is passed on.
fn catch_formula_panic<R>(call: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(call))
        .map_err(|panic| {
            if !panic.is::<()>() {
                resume_unwind(panic)
            }
        })
        .ok()
}

fn create_states(formulas: &[Formula], sources: &[MutableStateFlow<usize>]) -> Vec<StateFlow<usize>> {
    let mut states = Vec::from_iter(sources.iter().map(MutableStateFlow::as_state_flow));
    for formula in formulas.iter().cloned() {
        let (node, earlier) = (states.len(), states.clone());
        let declared = Vec::from_iter(formula.declared_inputs.iter().map(|input| states[input % node].clone()));
        states.push(combine_states(&declared, move |values| {
            let read = |input: usize| catch_formula_panic(|| earlier[input].value());
            let value = formula.apply(node, &Vec::from_iter(values.into_iter().copied()), read);
            value.unwrap_or_else(|| resume_unwind(Box::new(())))
        }));
    }
    states
}

#[derive(Clone, Debug)]
enum Step {
    Set(usize, usize),
    Read(usize),
    ToggleListener(usize),
    /// Sets every source, and reads a node before the commit.
    Transaction([usize; SOURCE_COUNT], usize),
}

fn generate_formula() -> impl Strategy<Value = Formula> {
    (vec(0..64_usize, 0..4), vec((0..64_usize, any::<bool>()), 0..4), 0..2 * MODULUS).prop_map(
        |(declared_inputs, tracked_inputs, failing_value)| Formula { declared_inputs, tracked_inputs, failing_value },
    )
}

fn generate_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (0..SOURCE_COUNT, 0..MODULUS).prop_map(|(source, value)| Step::Set(source, value)),
        3 => (0..64_usize).prop_map(Step::Read),
        1 => (0..64_usize).prop_map(Step::ToggleListener),
        1 => (proptest::array::uniform(0..MODULUS), 0..64_usize).prop_map(|(values, node)| Step::Transaction(values, node)),
    ]
}

proptest! {
    #![proptest_config(create_proptest_config(500))]

    #[test]
    fn reads_and_listeners_recover_from_every_panic(
        formulas in vec(generate_formula(), 1..9),
        steps in vec(generate_step(), 0..50),
    ) {
        let mut source_values = [0; SOURCE_COUNT];
        let sources = source_values.map(MutableStateFlow::new);
        let (states, mut listeners) = (create_states(&formulas, &sources), BTreeMap::new());
        let assert_read = |node: usize, source_values: &[usize]| {
            let node = node % states.len();
            assert_eq!(catch_formula_panic(|| states[node].value()), compute_expected(&formulas, source_values)[node]);
        };
        for step in steps {
            match step {
                Step::Set(source, value) => {
                    source_values[source] = value;
                    catch_formula_panic(|| sources[source].set(value));
                }
                Step::Read(node) => assert_read(node, &source_values),
                Step::ToggleListener(node) => {
                    let node = node % states.len();
                    if listeners.remove(&node).is_none()
                        && let Some(value) = compute_expected(&formulas, &source_values)[node]
                    {
                        let last_value = Arc::new(AtomicUsize::new(value));
                        let writer = last_value.clone();
                        listeners.insert(node, (states[node].on_change(move |&value| writer.store(value, SeqCst)), last_value));
                    }
                }
                Step::Transaction(values, node) => {
                    source_values = values;
                    catch_formula_panic(|| run_transaction(|| {
                        sources.iter().zip(values).for_each(|(source, value)| source.set(value));
                        assert_read(node, &values);
                    }));
                }
            }
            let expected = compute_expected(&formulas, &source_values);
            for (&node, (_, last_value)) in &listeners {
                prop_assert!(expected[node].is_none_or(|value| value == last_value.load(SeqCst)), "node {node} is stale");
            }
        }
    }
}
