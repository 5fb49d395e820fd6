//! The operators, in one directory for each family as in the source. `protocol` has the rules that they all follow.

#[path = "../support/mod.rs"]
mod support;

mod combine {
    mod latest_values;
    mod publish;
    mod race_secondary;
    mod zip;
}

mod context {
    mod buffer;
    mod flow_on;
    mod fusion;
    mod parallel;
}

mod errors {
    mod backoff_materialize;
    mod catch_retry;
    mod load_state;
}

mod filter {
    mod take;
}

mod fixtures {
    pub(crate) mod marbles;
    pub(crate) mod sequential;
    pub(crate) mod timed;
}

mod flatten {
    mod concurrent_map;
    mod latest;
    mod merge;
}

mod group {
    mod chunks;
    mod ranges;
    mod subflows;
}

mod protocol {
    mod budget;
    mod checker;
    mod concurrent_cleanup;
    mod fairness;
    mod misuse;
    mod scale;
    mod sequential_cleanup;
    mod transparent_stacks;
    mod types;
}

mod sources {
    mod builder;
    mod callback_flow;
    mod channel_flow;
}

mod terminal {
    mod consumers;
    mod produce;
}

mod time {
    mod debounce_sample_timeout;
    mod throttle_delay_interval;
}

mod transform {
    mod mapping;
    mod stateful;
}
