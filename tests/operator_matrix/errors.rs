//! Each error of the library is a standard one, with a message of its own.

use flowline::channel::{SendError, TryRecvError, TrySendError};
use flowline::prelude::*;
use flowline::time::Elapsed;
use flowline::{NoFirstValue, NotSingle, TryEmitError};
use std::error::Error;
use std::io;

/// Values need not be `Debug`.
struct Opaque;

#[test]
fn errors_say_what_went_wrong() {
    let failure = run_blocking(try_scope(async |_| Err::<(), _>(io::Error::other("no signal")))).unwrap_err();
    let errors: [(&dyn Error, &str); _] = [
        (&SendError(Opaque), "the channel is closed"),
        (&TrySendError::Full(Opaque), "the channel is full"),
        (&TrySendError::Closed(Opaque), "the channel is closed"),
        (&TryRecvError::<u8>::Empty, "the channel is empty"),
        (&TryRecvError::<u8>::Closed, "the channel is closed"),
        (&TryRecvError::Failed(1), "the channel failed"),
        (
            &TryEmitError::Full(Opaque),
            "the shared flow has no capacity for the value: await `emit`, or give it extra capacity",
        ),
        (&TryEmitError::Closed(Opaque), "the shared flow is closed"),
        (&NotSingle::Empty, "expected one value, but the flow was empty"),
        (&NotSingle::Several, "expected one value, but the flow had more"),
        (&NoFirstValue::Empty, "the flow completed without a first value for its state"),
        (&NoFirstValue::Stopped(failure), "no signal"),
        (&Elapsed, "the time limit has elapsed"),
    ];
    for (error, message) in errors {
        assert_eq!(error.to_string(), message);
    }
}
