//! State flows and shared flows.

use flowline::prelude::*;

use crate::runtime::on_pool;
use benches::suite::Suite;
use benches::workloads::state::{self, State};
use benches::workloads::{CAPACITY, add, channels, mix, step};

struct Ours;

pub fn register(suite: &mut Suite) {
    suite.workload("state_set").peer("flowline", state::set::<_, MutableStateFlow<u64>>);
    suite.workload("state_read").self_timed("flowline", state::read::<_, MutableStateFlow<u64>>);
    suite.workload("state_fanout").peer("flowline", state_fanout);
    suite.workload("shared_fanout").peer("flowline", shared_fanout);
}

impl State<Ours> for MutableStateFlow<u64> {
    fn put(&self, value: u64) {
        self.set(value);
    }
    fn value(&self) -> u64 {
        StateFlow::value(self)
    }
}

fn state_fanout(n: u64) -> u64 {
    run_blocking(async {
        let (scope, state) = (current_scope(), MutableStateFlow::new(0));
        let subscriber = |_| scope.spawn(state.subscribe().map(mix).fold(0, step));
        let subscribers = await_all((0..state::SUBSCRIBERS).map(subscriber));
        scope.launch(state::writer(state, n / state::SUBSCRIBERS));
        subscribers.await.unwrap().into_iter().fold(0, add)
    })
}

fn shared_fanout(n: u64) -> u64 {
    on_pool(async move {
        let (scope, shared) = (current_scope(), MutableSharedFlow::with_buffer(0, CAPACITY, BufferOverflow::Suspend));
        let subscriber = |_| scope.spawn(shared.subscribe().fold(0, step));
        let subscribers = await_all((0..channels::SUBSCRIBERS).map(subscriber));
        for i in 0..n / channels::SUBSCRIBERS {
            shared.emit(mix(i)).await;
        }
        shared.close();
        subscribers.await.unwrap().into_iter().fold(0, add)
    })
}
