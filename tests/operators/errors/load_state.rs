use crate::fixtures::marbles::*;
use flowline::prelude::*;
use flowline::test::{TestExt, run_test};
use std::io;

fn format_state(state: LoadState<char>) -> String {
    match state {
        LoadState::Loading => "loading".to_owned(),
        LoadState::Success(value) => value.to_string(),
        LoadState::Error(error) => error.to_string(),
    }
}

#[test]
fn a_signal_loads_again_after_an_error_and_during_a_run() {
    let states = marbles("-a-#").into_load_state().restart_on(interval_after(ms(35), ms(15)).take(2));
    let expected = "loading@0 a@10 broken@20 loading@35 a@45 loading@50 a@60 broken@70 done@70";
    assert_eq!(collect_trace(states.map(format_state), 0), expected);
}

#[test]
fn a_trigger_that_fires_in_response_to_the_first_value_is_not_missed() {
    run_test(async {
        let (trigger, count) = (Trigger::new(), Counter::default());
        let attempts = defer(move || flow_of([count.increment()])).restart_on(trigger.clone());
        assert_eq!(attempts.on_each(|_| trigger.fire()).take(3).to_vec().await, [0, 1, 2]);
    });
}

#[test]
fn a_state_reports_each_new_failure() {
    run_test(async {
        let state = MutableStateFlow::new(LoadState::<u8>::Loading);
        let mut errors = state.as_state_flow().filter_map(|state| state.error().map(ToString::to_string)).test();
        for _ in 0..2 {
            state.set(Err("offline").into());
            assert_eq!(errors.await_item().await, "offline");
        }
        state.set(state.value());
        errors.expect_no_events();
    });
}

#[test]
fn a_shared_error_keeps_its_causes_through_anyhow() {
    let request =
        from_try_async_fn(async || Err::<u8, _>(anyhow::Error::new(io::Error::other("reset")).context("no feed")));
    let error = run_test(async {
        let shared = request.map_err(SharedError::new).share(&current_scope(), SharingStarted::lazily(), 0);
        anyhow::Ok(shared.first().await?)
    });
    let error = error.unwrap_err();
    assert_eq!(format!("{error:#}"), "no feed: reset");
    assert!(error.root_cause().is::<io::Error>());
}

#[test]
fn a_retried_future_cleans_up_before_its_delay_and_stops_when_cancelled() {
    let log = TimedLog::default();
    let attempt = || async {
        let _guard = log.create_guard("closed", 5);
        Err::<(), _>("offline")
    };
    let retries = Backoff::new(ms(10), ms(100)).retry(usize::MAX, attempt);
    assert_eq!(run_test(with_timeout(ms(60), retries)), Err(Elapsed));
    assert_eq!(log.get_text(), "closed@5 closed@20 closed@45");
}

#[test]
fn generic_code_can_propagate_and_print_an_error() {
    async fn sum_twice<F: Flow<Item = u32> + Clone>(source: F) -> Result<u32, F::Error> {
        let mut sum = source.clone().fold(0, |sum, n| sum + n).into_result().await?;
        let mut values = source.into_stream();
        while let Some(value) = values.try_next().await? {
            sum += value;
        }
        Ok(sum)
    }
    fn describe_error<F: Flow<Item = String>>(source: F) -> impl Flow<Item = String, Error = Never> {
        source.catch(|error| flow_of([error.to_string()]))
    }
    assert_eq!(run_test(sum_twice(flow_of([1, 2]))), Ok(6));
    assert_eq!(run_test(sum_twice(flow_of([1]).concat(failing("offline")))), Err("offline"));
    assert_eq!(run_test(describe_error(failing(404)).to_vec()), ["404"]);
    let widened: BoxFlow<u8, anyhow::Error> = flow_of([1]).err_into().boxed();
    assert_eq!(run_test(widened.to_vec()).unwrap(), [1]);
}
