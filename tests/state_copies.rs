//! When an edit copies a large state. A reader that restarts makes edits of every state copy, so no other test may run
//! in this process.

use flowline::prelude::*;
use std::sync::{Arc, Barrier};
use std::thread;

fn count_copies_during_computation(
    derive_length: fn(&StateFlow<Vec<u8>>, Box<dyn Fn() + Send + Sync>) -> StateFlow<usize>,
) -> usize {
    let (large, barrier) = (MutableStateFlow::new(vec![0; 1024]), Arc::new(Barrier::new(2)));
    let closure_barrier = barrier.clone();
    let length = derive_length(&large, Box::new(move || (0..2).for_each(|_| _ = closure_barrier.wait())));
    let mut buffers = vec![large.snapshot().as_ptr()];
    thread::scope(|threads| {
        threads.spawn(|| assert_eq!(length.value(), 1024));
        barrier.wait();
        buffers.extend((0..10).map(|_| large.edit(|bytes| bytes.as_ptr())));
        barrier.wait();
    });
    buffers.windows(2).filter(|pair| pair[0] != pair[1]).count()
}

#[test]
fn a_computation_further_down_causes_no_copy() {
    let copy_count = count_copies_during_computation(|large, block| {
        large.map_state(Vec::len).map_state(move |&length| (block(), length).1)
    });
    assert_eq!(copy_count, 0);
}

#[test]
fn a_closure_that_has_dropped_its_snapshot_causes_no_copy() {
    let copy_count = count_copies_during_computation(|large, block| {
        let large = large.clone();
        derive_state(move || {
            let length = large.snapshot().len();
            block();
            length
        })
    });
    assert_eq!(copy_count, 0);
}

#[test]
fn a_closure_that_borrows_the_value_causes_one_copy() {
    assert_eq!(
        count_copies_during_computation(|large, block| large.map_state(move |bytes| (block(), bytes.len()).1)),
        1
    );
}
