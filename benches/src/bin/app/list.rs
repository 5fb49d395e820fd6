//! A filtered and sorted view of a large list that receives small edits.

use crate::{Benchmark, Sample, mix, time_operations, update_checksum};
use eyeball_im::{ObservableVector, Vector};
use eyeball_im_util::vector::VectorObserverExt;
use flowline::prelude::*;
use futures::{FutureExt, StreamExt};
use futures_signals::signal_vec::{MutableVec, SignalVecExt};
use std::pin::pin;

const EDIT_COUNT: u64 = 100;

type Peer = (&'static str, fn(usize) -> Sample);

pub fn list_benchmarks() -> Vec<Benchmark> {
    let mut benchmarks = Vec::new();
    let mut register = |workload, size, peers: &[Peer]| {
        benchmarks.extend(peers.iter().map(|&(peer, run)| Benchmark::new(workload, peer, size, run)));
    };
    macro_rules! register_edits {
        ($($workload:literal: $row:ty, $operation:ident, $size:literal;)+) => {$(
            register($workload, $size, &[
                ("flowline", |size| run_flowline::<$row>(size, Operation::$operation)),
                ("eyeball-im", |size| run_eyeball::<$row>(size, Operation::$operation)),
                ("futures-signals", |size| run_futures_signals::<$row>(size, Operation::$operation)),
            ]);
        )+};
    }
    register_edits! {
        "list_view_1k": u64, Replace, 1_000;
        "list_view_100k": u64, Replace, 100_000;
        "list_view_1m": u64, Replace, 1_000_000;
        "list_strings_100k": String, Replace, 100_000;
        "list_append_100k": u64, Append, 100_000;
        "list_load_page_100k": u64, AppendPage, 100_000;
    }
    register("list_build_1k", 1_000, &[("flowline", build_view::<u64>), ("filter-and-sort", build_vec::<u64>)]);
    register("list_build_100k", 100_000, &[("flowline", build_view::<u64>), ("filter-and-sort", build_vec::<u64>)]);
    register(
        "list_build_strings_100k",
        100_000,
        &[("flowline", build_view::<String>), ("filter-and-sort", build_vec::<String>)],
    );
    benchmarks
}

trait Row: Clone + Ord + Send + Sync + 'static {
    fn from_seed(seed: u64) -> Self;
    fn is_visible(&self) -> bool;
    fn get_checksum(&self) -> u64;
}

impl Row for u64 {
    fn from_seed(seed: u64) -> Self {
        mix(seed)
    }
    fn is_visible(&self) -> bool {
        self >> 20 & 3 != 0
    }
    fn get_checksum(&self) -> u64 {
        *self
    }
}

impl Row for String {
    fn from_seed(seed: u64) -> Self {
        format!("{:020}", mix(seed))
    }
    fn is_visible(&self) -> bool {
        self.as_bytes()[12] & 3 != 0
    }
    fn get_checksum(&self) -> u64 {
        self.bytes().map(u64::from).fold(0, update_checksum)
    }
}

#[derive(Clone, Copy)]
enum Operation {
    Replace,
    Append,
    /// Appends 100 rows.
    AppendPage,
}

enum Edit<T> {
    Set(usize, T),
    Push(T),
    Extend(Vec<T>),
}

fn create_rows<T: Row>(row_count: usize) -> impl Iterator<Item = T> {
    (0..row_count as u64).map(T::from_seed)
}

/// Times `apply_edit`, which edits the source and returns the checksum of the middle row of the updated view.
fn time_edits<T: Row>(row_count: usize, operation: Operation, mut apply_edit: impl FnMut(Edit<T>) -> u64) -> Sample {
    let create_edit = |edit: u64| match operation {
        Operation::Replace => Edit::Set((mix(!edit) >> 32) as usize % row_count, T::from_seed(!edit)),
        Operation::Append => Edit::Push(T::from_seed(!edit)),
        Operation::AppendPage => Edit::Extend((0..100).map(|row| T::from_seed(!(100 * edit + row))).collect()),
    };
    time_operations(EDIT_COUNT, |count| (0..count).map(create_edit).map(&mut apply_edit).fold(0, update_checksum))
}

fn create_view<T: Row>(rows: &StateList<T>) -> StateList<T> {
    rows.filter_items(T::is_visible).sort_items_by_key(T::clone)
}

fn read_middle_row<T: Row>(view: &StateList<T>) -> u64 {
    view.get(view.len() / 2).expect("the view is not empty").get_checksum()
}

fn run_flowline<T: Row>(row_count: usize, operation: Operation) -> Sample {
    let rows = MutableStateList::from_iter(create_rows::<T>(row_count));
    let view = create_view(&rows);
    view.len();
    time_edits(row_count, operation, |edit| {
        match edit {
            Edit::Set(index, row) => drop(rows.set(index, row)),
            Edit::Push(row) => rows.push(row),
            Edit::Extend(page) => rows.extend(page),
        }
        read_middle_row(&view)
    })
}

fn run_eyeball<T: Row>(row_count: usize, operation: Operation) -> Sample {
    let mut rows = ObservableVector::from(Vector::from_iter(create_rows::<T>(row_count)));
    let (mut view, diffs) = rows.subscribe().filter(T::is_visible).sort();
    let mut diffs = pin!(diffs);
    time_edits(row_count, operation, |edit| {
        match edit {
            Edit::Set(index, row) => drop(rows.set(index, row)),
            Edit::Push(row) => rows.push_back(row),
            Edit::Extend(page) => rows.append(page.into()),
        }
        while let Some(Some(diff)) = diffs.next().now_or_never() {
            diff.apply(&mut view);
        }
        view[view.len() / 2].get_checksum()
    })
}

fn run_futures_signals<T: Row>(row_count: usize, operation: Operation) -> Sample {
    let rows = MutableVec::new_with_values(create_rows::<T>(row_count).collect());
    let mut diffs = rows.signal_vec_cloned().filter(T::is_visible).sort_by_cloned(T::cmp).to_stream();
    let mut view = Vec::<T>::new();
    let mut update_view = || {
        while let Some(Some(diff)) = diffs.next().now_or_never() {
            diff.apply_to_vec(&mut view);
        }
        view[view.len() / 2].get_checksum()
    };
    update_view();
    time_edits(row_count, operation, |edit| {
        match edit {
            Edit::Set(index, row) => rows.lock_mut().set_cloned(index, row),
            Edit::Push(row) => rows.lock_mut().push_cloned(row),
            Edit::Extend(page) => rows.lock_mut().extend(page),
        }
        update_view()
    })
}

fn build_view<T: Row>(row_count: usize) -> Sample {
    let view = create_view(&MutableStateList::from_iter(create_rows::<T>(row_count)));
    time_operations(1, |_| read_middle_row(&view))
}

fn build_vec<T: Row>(row_count: usize) -> Sample {
    let (rows, mut view) = (Vec::from_iter(create_rows::<T>(row_count)), Vec::new());
    time_operations(1, |_| {
        view.extend(rows.iter().filter(|row| row.is_visible()).cloned());
        view.sort();
        view[view.len() / 2].get_checksum()
    })
}
