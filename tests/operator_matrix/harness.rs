//! What each line of the sweep is put through.

pub(crate) use crate::common::ms;
use crate::counters::{AnyError, ResourceCounters, Tracked};
use flowline::prelude::*;
use flowline::test::{CheckExt, run_test};
use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::task::Poll;

/// Makes a test of each `name: flow;`. The flow may use `source`, which is `Clone`, and should capture `probe` in its
/// closures. `local` lines also run with `Rc`s; `send` is for operators that start a job or leave cleanup behind.
macro_rules! sweep {
    (local $($lines:tt)*) => { sweep!(std::rc::Rc::new(()), boxed_local, $($lines)*); };
    (send $($lines:tt)*) => { sweep!((), boxed, $($lines)*); };
    ($marker:expr, $boxed:ident, |$source:ident, $probe:ident| $($name:ident: $flow:expr;)+) => {$(
        #[test]
        fn $name() {
            use $crate::{harness::*, counters::*};
            on_tokio(async {
                let $source = flow_of([" a ", "a", "b"]).map(|word| word.trim()).with_error::<AnyError>();
                let $probe = Probe(ResourceCounters::default(), ());
                let _ = (&$source, &$probe);
                let flow = $flow;
                let _ = flow.clone();
                flowline::Outcome::into_result(flow.collect(async |_value| yield_now().await).await).is_ok()
            });
            examine(&|counters, fails| {
                let ($source, $probe) = (source(counters, $marker, fails).$boxed(), Probe(counters.clone(), $marker));
                let _ = (&$source, &$probe);
                erase($flow)
            });
        }
    )+};
}

/// A terminal as a line of the sweep: the flow of its result.
pub(crate) fn once<T, Fut: Future<Output = T>>(
    terminal: impl FnOnce() -> Fut + Clone,
) -> impl Flow<Item = T, Error = Never> + Clone {
    defer(|| from_future(terminal()))
}

pub(crate) fn on_tokio(completes: impl Future<Output = bool> + Send + 'static) {
    fn run(completes: futures::future::BoxFuture<'static, bool>) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        assert!(runtime.block_on(runtime.spawn(completes)).unwrap(), "the flow failed, and its source did not");
    }
    run(Box::pin(completes));
}

/// Bursts, pauses and a repeated value, under a guard whose cleanup takes time.
pub(crate) fn source<M: Clone>(
    counters: &ResourceCounters,
    marker: M,
    fails: bool,
) -> impl Flow<Item = Tracked<M>, Error = AnyError> + Clone + use<M> {
    let counters = counters.clone();
    let script = flow(async move |mut out| {
        let _guard = finally(counters.track(0, ()), async |_resource| delay(ms(2)).await);
        for (wait, key) in [(0, 1), (1, 1), (0, 2), (5, 3), (1, 4)] {
            delay(ms(wait)).await;
            out.emit(counters.track(key, marker.clone())).await;
        }
        if fails { Err(AnyError::from("torn")) } else { Ok(()) }
    });
    script.checked()
}

type Erased = LocalBoxFlow<Box<dyn Any>, &'static str>;

/// One type for all lines, so that the rest is compiled once.
pub(crate) fn erase<F: Flow<Item: 'static> + Clone + 'static>(flow: F) -> Erased {
    flow.map(|value| Box::new(value) as Box<dyn Any>).map_err(|_| "failed").boxed_local()
}

pub(crate) fn examine(make: &dyn Fn(&ResourceCounters, bool) -> Erased) {
    for fails in [false, true] {
        let counters = ResourceCounters::default();
        // Only inside `run_test` are the dispatchers that a line names virtual.
        let make = || make(&counters, fails);
        for work in [0, 3] {
            run_test(async { drop_at_each_poll(&make(), &counters, work).await });
        }
        panic_at_each_call(&make, &counters);
    }
}

/// How many values came, and the ending. Downstream holds each for `work` milliseconds.
async fn consume(flow: Erased, work: u64) -> (usize, Result<(), &'static str>) {
    let mut count = 0;
    let hold = async |_value| {
        count += 1;
        delay(ms(work)).await;
    };
    let end = flow.checked().collect(hold).await;
    (count, end)
}

async fn drop_at_each_poll(flow: &Erased, counters: &ResourceCounters, work: u64) {
    let first = consume(flow.clone(), work).await;
    for polls in 0.. {
        let cut_short = async |_| {
            let (mut consuming, mut turns) = (pin!(consume(flow.clone(), work)), 0..polls);
            poll_fn(|cx| if turns.next().is_some() { consuming.as_mut().poll(cx).map(Some) } else { Poll::Ready(None) })
                .await
        };
        let outcome = scope(cut_short).await.unwrap();
        assert_eq!(counters.alive(), 0, "values outlived a flow that was dropped after {polls} polls");
        if let Some(outcome) = outcome {
            return assert_eq!(outcome, first, "a clone did not run from the start");
        }
    }
}

fn panic_at_each_call(make: &dyn Fn() -> Erased, counters: &ResourceCounters) {
    for calls in 0.. {
        counters.plant_panic(Some(calls));
        let ran = catch_unwind(AssertUnwindSafe(|| run_test(async { consume(make(), 3).await })));
        let has_panicked = !counters.plant_panic(None);
        assert_eq!(ran.is_err(), has_panicked, "the panic in call {calls} did not reach the caller");
        assert_eq!(counters.alive(), 0, "values outlived the panic in call {calls}");
        if !has_panicked {
            return;
        }
    }
}
