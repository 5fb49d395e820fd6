//! Chains of operators keep their traits. `tests/sweep` checks each operator alone.

use crate::fixtures::timed::*;
use flowline::prelude::*;

#[test]
fn a_long_chain_stays_cloneable() {
    macro_rules! chain {
        ($flow:expr, $($n:literal)*) => {
            $flow$(.buffer(1).merge(never_emit().take(0)).map_latest(async |x| x + $n).zip(from_iter(0..), |x, _| x)
                .combine(flow_of([0]), |x, y| x + y).debounce(ms(0)))*
        };
    }
    assert_eq!(collect_values(chain!(flow_of([0]), 1 1 1 1)), (vec![4], Ok(())));
}
