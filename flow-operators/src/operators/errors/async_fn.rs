//! One call that can fail, as a cold flow.

use crate::operators::flatten::FlattenExt;
use crate::operators::flatten::flat_map_concat::FlatMapConcat;
use crate::operators::transform::TransformExt;
use crate::operators::transform::map::TryMap;
use crate::sources::basic::{FromFuture, from_future};
use flow_core::adaptors::FromIter;
use flow_core::{Failure, Never, from_iter};
use std::convert::identity;
use std::iter::{Once, once};

type Call<F, Fut, R> = FlatMapConcat<FromIter<Once<F>>, fn(F) -> FromFuture<Fut, R>, FromFuture<Fut, R>, Never>;

/// A flow that calls `call` when it is collected, and emits the value that it returns or fails with its error.
///
/// It is `Clone` if `call` is, so `retry` and `restart_on` repeat the call. Cancelling drops the future.
///
/// ```
/// # use flowline::prelude::*;
/// let text = String::from("42");
/// let number = from_try_async_fn(async move || text.parse::<u8>());
/// assert_eq!(run_blocking(number.repeat(2).to_vec()), Ok(vec![42, 42]));
/// ```
#[doc(alias("fromCallable", "fromSingle", "flowFromSuspend"))]
pub fn from_try_async_fn<T, E: Failure, F, Fut>(
    call: F,
) -> TryMap<Call<F, Fut, Result<T, E>>, fn(Result<T, E>) -> Result<T, E>, E>
where
    F: FnOnce() -> Fut,
    Fut: Future<Output = Result<T, E>>,
{
    let start_call: fn(F) -> _ = |call| from_future(call());
    from_iter(once(call)).flat_map_concat(start_call).try_map(identity as fn(_) -> _)
}
