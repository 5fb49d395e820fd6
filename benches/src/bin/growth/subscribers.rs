//! Hot flows with many subscribers, each of which is a job. An operation is one delivery.

use flowline::dispatchers::Scheduler;
use flowline::prelude::*;

use crate::{SIZES, measure};

const VALUES: usize = 1_000;

pub fn report() {
    let pool = Scheduler::builder().parallelism(2).build();
    for size in SIZES {
        measure("state/subscribers", size, || run_blocking(state(size)));
        for capacity in [64, 0] {
            measure(&format!("shared({capacity})/subscribers"), size, || run_blocking(shared(size, capacity)));
            measure(&format!("shared({capacity}) on two workers/subscribers"), size, || {
                run_blocking(with_context(pool.cpu(), shared(size, capacity)))
            });
        }
    }
}

async fn state(subscribers: usize) -> usize {
    let (scope, state) = (current_scope(), MutableStateFlow::new(0));
    let counts = await_all((0..subscribers).map(|_| scope.spawn(state.subscribe().count())));
    scope.launch(async move {
        for value in 1..VALUES {
            state.set(value);
            yield_now().await;
        }
    });
    counts.await.unwrap().into_iter().sum()
}

async fn shared(subscribers: usize, capacity: usize) -> usize {
    let (scope, shared) = (current_scope(), MutableSharedFlow::with_buffer(0, capacity, BufferOverflow::Suspend));
    let counts = await_all((0..subscribers).map(|_| scope.spawn(shared.subscribe().count())));
    for value in 0..VALUES {
        shared.emit(value).await;
    }
    shared.close();
    counts.await.unwrap().into_iter().sum()
}
