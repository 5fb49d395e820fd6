//! The parts of flowline that use threads elsewhere.

use std::assert_matches;
use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use flowline::prelude::*;
use flowline::time::Instant;
use wasm_bindgen::prelude::*;
use wasm_bindgen_test::{wasm_bindgen_test, wasm_bindgen_test_configure};

wasm_bindgen_test_configure!(run_in_browser);

const SOON: Duration = Duration::from_millis(10);

#[wasm_bindgen(inline_js = "
    export function spy(owner, name) {
        const [target, calls] = [owner ? globalThis[owner] : globalThis, []];
        const real = target[name];
        target[name] = (...args) => (calls.push(args.join()), real.apply(target, args));
        return { stop: () => (target[name] = real, calls) };
    }")]
extern "C" {
    type Spy;

    fn spy(owner: Option<&str>, name: &str) -> Spy;

    /// The arguments of each call.
    #[wasm_bindgen(method)]
    fn stop(this: &Spy) -> Vec<String>;
}

#[wasm_bindgen_test]
async fn values_cross_every_shared_dispatcher() {
    let numbers = from_iter(0..10_000u64).flow_on(dispatchers::io()).map(|number| number + 1);
    let doubled = numbers.flow_on(dispatchers::main()).par_map(dispatchers::default(), 4, |number| number * 2);
    let sum = doubled.flow_on(dispatchers::io().limited_parallelism(1)).fold(0, |sum, number| sum + number);
    assert_eq!(sum.await, 100_010_000);
}

#[wasm_bindgen_test]
async fn timers_never_fire_early() {
    let start = Instant::now();
    let ends = flow_of([30, 10, 20]).flat_map_merge(3, |millis| {
        let wait = Duration::from_millis(millis * 5);
        from_future(flowline::time::delay_until(start + wait)).map(move |()| (millis, start.elapsed() >= wait))
    });
    let mut ends = ends.to_vec().await;
    ends.sort_unstable();
    assert_eq!(ends, [(10, true), (20, true), (30, true)]);
}

#[wasm_bindgen_test]
async fn a_timer_that_is_set_while_others_fire_is_not_lost() {
    let steps = with_context(dispatchers::unconfined(), async {
        for _ in 0..3 {
            delay(SOON).await;
        }
    });
    assert_eq!(with_timeout(Duration::from_secs(3600), steps).await, Ok(()));
}

#[wasm_bindgen_test]
async fn a_delay_beyond_the_range_of_set_timeout_does_not_spin() {
    let scope = Scope::new(dispatchers::main_immediate());
    let job = scope.launch(delay(Duration::from_secs(40 * 24 * 3600)));
    let timeouts = spy(None, "setTimeout");
    delay(SOON * 10).await;
    assert!(job.is_active());
    assert!(timeouts.stop().len() < 5);
}

#[wasm_bindgen_test]
async fn an_endless_source_lets_the_event_loop_run() {
    let endless = with_context(dispatchers::default(), from_iter(0u64..).count());
    assert_eq!(with_timeout(SOON, endless).await, Err(Elapsed));
}

#[wasm_bindgen_test]
async fn local_jobs_need_no_setup() {
    let (scope, flag) = (Scope::new(JobContext::new()), Rc::new(Cell::new(false)));
    let raised = flag.clone();
    scope.launch_local(async move { raised.set(true) }).join().await;
    assert!(flag.get());
}

#[wasm_bindgen_test]
async fn cleanup_with_no_owner_still_runs() {
    let (sender, receiver) = channel(1);
    drop(finally(sender, async |sender| {
        delay(SOON).await;
        sender.send("cleaned").await.unwrap();
    }));
    assert_eq!(receiver.recv().await, Some("cleaned"));
}

#[wasm_bindgen_test]
async fn an_unobserved_failure_reaches_the_console() {
    let (scope, errors) = (Scope::supervisor(dispatchers::default()), spy(Some("console"), "error"));
    scope.launch(async { Err::<(), _>("out of paper") }).join().await;
    assert_matches!(&errors.stop()[..], [error] if error.contains("out of paper"));
}

#[wasm_bindgen_test]
#[should_panic(expected = "would freeze the page")]
fn run_blocking_names_the_fix() {
    run_blocking(async {});
}
