//! Random edits, transactions and stacks of views, against `Vec`.

use crate::support::*;
use flowline::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// The second field tells items with equal keys apart.
pub(crate) type Row = (u8, u16);

/// Indices are modulo the length.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    Insert(usize, Row),
    Set(usize, Row),
    Remove(usize),
    Move(usize, usize),
    Swap(usize, usize),
    Splice(usize, usize, Vec<Row>),
    Retain(u8),
    Clear,
    /// Rotates and extends the rows, and gives the first one another key.
    Replace(usize, Vec<Row>),
    SetDivisor(u8),
    SetViewport(Range<usize>),
    /// Reads a view, and polls its observer unless that is in a transaction.
    Read(usize),
    Transaction(Vec<Step>, bool),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum View {
    Filter,
    TrackedFilter,
    Map,
    SortByKey,
    TrackedSort,
    Slice,
}

#[derive(Clone)]
pub(crate) struct Model {
    rows: Vec<Row>,
    divisor: u8,
    viewport: Range<usize>,
}

impl Model {
    /// The rows of the list, and then those of each view.
    fn compute_views(&self, views: &[View]) -> Vec<Vec<Row>> {
        let mut results = vec![self.rows.clone()];
        for view in views {
            let mut rows = results.last().unwrap().clone();
            match view {
                View::Filter => rows.retain(|row| row.0 % 4 != 0),
                // A predicate that has not run has read nothing.
                View::TrackedFilter => rows.retain(|row| row.1 % 2 == 0 || row.0 % self.divisor != 0),
                View::Map => rows.iter_mut().for_each(|row| row.0 = row.0.wrapping_mul(7)),
                View::SortByKey => rows.sort_by_key(|row| row.0 % 16),
                View::TrackedSort => rows.sort_by_key(|row| row.0 % self.divisor),
                View::Slice => rows = rows.into_iter().skip(self.viewport.start).take(self.viewport.len()).collect(),
            }
            results.push(rows);
        }
        results
    }
}

pub(crate) struct System {
    rows: MutableStateList<Row>,
    divisor: MutableStateFlow<u8>,
    viewport: MutableStateFlow<Range<usize>>,
    views: Vec<View>,
    pub(crate) lists: Vec<StateList<Row>>,
}

impl System {
    pub(crate) fn new(rows: Vec<Row>, views: Vec<View>) -> Self {
        let (rows, divisor, viewport) =
            (MutableStateList::from(rows), MutableStateFlow::new(3), MutableStateFlow::new(2..40));
        let mut lists = vec![rows.as_state_list()];
        for view in &views {
            let (input, divisor) = (lists.last().unwrap(), divisor.as_state_flow());
            lists.push(match view {
                View::Filter => input.filter_items(|row| row.0 % 4 != 0),
                View::TrackedFilter => input.filter_items(move |row| row.1 % 2 == 0 || row.0 % divisor.value() != 0),
                View::Map => input.map_items(|row| (row.0.wrapping_mul(7), row.1)),
                View::SortByKey => input.sort_items_by_key(|row| row.0 % 16),
                View::TrackedSort => {
                    input.sort_items_by(move |a, b| (a.0 % divisor.value()).cmp(&(b.0 % divisor.value())))
                }
                View::Slice => input.slice_items(&viewport),
            });
        }
        Self { rows, divisor, viewport, views, lists }
    }

    pub(crate) fn read_model(&self) -> Model {
        Model { rows: self.rows.to_vec(), divisor: self.divisor.value(), viewport: self.viewport.value() }
    }

    pub(crate) fn assert_views(&self, model: &Model) {
        assert_eq!(Vec::from_iter(self.lists.iter().map(StateList::to_vec)), model.compute_views(&self.views));
    }

    pub(crate) fn run_step(&self, step: &Step, model: &mut Model, observers: &mut [Observer<Row>]) {
        let (list, rows) = (&self.rows, &mut model.rows);
        let len = rows.len();
        match step.clone() {
            Step::Set(..) | Step::Remove(_) | Step::Move(..) | Step::Swap(..) if len == 0 => {
                assert_eq!(list.pop(), None)
            }
            Step::Insert(index, row) => {
                list.insert(index % (len + 1), row);
                rows.insert(index % (len + 1), row);
            }
            Step::Set(index, row) => {
                assert_eq!(list.set(index % len, row), std::mem::replace(&mut rows[index % len], row))
            }
            Step::Remove(index) => assert_eq!(list.remove(index % len), rows.remove(index % len)),
            Step::Move(from, to) => {
                list.move_item(from % len, to % len);
                let row = rows.remove(from % len);
                rows.insert(to % len, row);
            }
            Step::Swap(a, b) => {
                list.swap(a % len, b % len);
                rows.swap(a % len, b % len);
            }
            Step::Splice(start, count, new_rows) => {
                let range = start % (len + 1)..(start % (len + 1) + count).min(len);
                assert_eq!(list.splice(range.clone(), new_rows.clone()), Vec::from_iter(rows.splice(range, new_rows)));
            }
            Step::Retain(key) => {
                list.retain(|row| row.0 % 8 != key % 8);
                rows.retain(|row| row.0 % 8 != key % 8);
            }
            Step::Clear => {
                list.clear();
                rows.clear();
            }
            Step::Replace(rotation, new_rows) => {
                rows.extend(new_rows);
                rows.rotate_left(rotation % (len + 1));
                rows.truncate(len + 1);
                rows.chunks_mut(rotation % 7 + 1).step_by(5).for_each(<[Row]>::reverse);
                rows.iter_mut().take(1).for_each(|row| row.0 ^= 1);
                list.replace_by_key(rows.clone(), |row| row.1);
            }
            Step::SetDivisor(divisor) => {
                self.divisor.set(divisor);
                model.divisor = divisor;
            }
            Step::SetViewport(viewport) => {
                self.viewport.set(viewport.clone());
                model.viewport = viewport;
            }
            Step::Read(index) => {
                let index = index % self.lists.len();
                let expected = model.compute_views(&self.views).swap_remove(index);
                if let Some(observer) = observers.get_mut(index) {
                    observer.take_changes();
                    assert_eq!(observer.mirror, expected);
                }
                assert_eq!(self.lists[index].to_vec(), expected);
            }
            Step::Transaction(steps, is_committed) => {
                let mut pending = model.clone();
                let body = || {
                    steps.iter().for_each(|step| self.run_step(step, &mut pending, &mut []));
                    if !is_committed {
                        resume_unwind(Box::new(()));
                    }
                };
                match catch_unwind(AssertUnwindSafe(|| run_transaction(body))) {
                    Ok(()) => *model = pending,
                    Err(panic) if panic.is::<()>() => {}
                    Err(panic) => resume_unwind(panic),
                }
            }
        }
    }
}

pub(crate) fn create_rows(max_count: usize) -> impl Strategy<Value = Vec<Row>> {
    vec((any::<u8>(), 0..500u16), 0..max_count)
}

pub(crate) fn create_views() -> impl Strategy<Value = Vec<View>> {
    use View::*;
    vec(proptest::sample::select(&[Filter, TrackedFilter, Map, SortByKey, TrackedSort, Slice]), 1..5)
}

pub(crate) fn create_steps() -> impl Strategy<Value = Vec<Step>> {
    let (index, row) = (|| prop_oneof![0..4usize, 0..1000usize], || (any::<u8>(), 0..500u16));
    let step = prop_oneof![
        8 => (index(), row()).prop_map(|(index, row)| Step::Insert(index, row)),
        8 => (index(), row()).prop_map(|(index, row)| Step::Set(index, row)),
        6 => index().prop_map(Step::Remove),
        6 => (index(), index()).prop_map(|(from, to)| Step::Move(from, to)),
        2 => (index(), index()).prop_map(|(a, b)| Step::Swap(a, b)),
        3 => (index(), 0..70usize, create_rows(70)).prop_map(|(start, count, rows)| Step::Splice(start, count, rows)),
        1 => prop_oneof![4 => any::<u8>().prop_map(Step::Retain), 1 => Just(Step::Clear)],
        2 => (index(), create_rows(5)).prop_map(|(rotation, rows)| Step::Replace(rotation, rows)),
        1 => (1..6u8).prop_map(Step::SetDivisor),
        3 => (0..30usize, 0..60usize).prop_map(|(start, end)| Step::SetViewport(start..end)),
        12 => index().prop_map(Step::Read),
    ];
    let nest = |step| {
        (vec(step, 0..6), any::<bool>()).prop_map(|(steps, is_committed)| Step::Transaction(steps, is_committed))
    };
    vec(step.prop_recursive(2, 4, 6, nest), 1..60)
}

proptest! {
    #![proptest_config(create_proptest_config(200))]

    #[test]
    fn views_and_mirrors_equal_the_recomputation(
        rows in prop_oneof![create_rows(6), create_rows(600)],
        views in create_views(),
        steps in create_steps(),
    ) {
        let system = System::new(rows, views);
        let mut model = system.read_model();
        let mut observers = Vec::from_iter(system.lists.iter().map(Observer::new));
        let (snapshot, initial_rows) = (system.rows.snapshot(), model.rows.clone());
        for step in steps.into_iter().chain((0..system.lists.len()).map(Step::Read)) {
            system.run_step(&step, &mut model, &mut observers);
        }
        prop_assert_eq!(snapshot.to_vec(), initial_rows);
    }
}
