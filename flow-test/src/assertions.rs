//! Flows made from marble diagrams, and the assertions that every flow has.

use crate::Turbine;
use crate::timeline::{Marble, Timeline};
use flow_core::time::{Instant, delay_until};
use flow_core::{Failure, Flow, Never, Outcome, flow, with_timeout};
use flow_operators::{CollectExt, FilterExt};
use std::any::type_name;
use std::fmt::{Debug, Display};
use std::panic::Location;
use std::str::FromStr;
use std::time::Duration;

/// How many more values than expected are collected, to be shown.
const MAX_EXTRA_ITEMS: usize = 20;

/// A cold flow that follows a marble diagram, from when it is collected.
///
/// | Sign | Meaning | Takes |
/// | --- | --- | --- |
/// | `-` | nothing happens | 1 ms |
/// | `a`, `7`, `[any text]` | a value, parsed as a `T` | 1 ms |
/// | <code>&#124;</code> | the end; without one, the flow stays open | 1 ms |
/// | `#` | the error of [`try_marbles`] | 1 ms |
/// | `(ab)` | several of these at once | 1 ms |
/// | `150ms`, `2s`, `5min`, between spaces | nothing happens | that long |
/// | a space | for layout | no time |
///
/// A value waits for a downstream that is pending, and later ones keep their own times.
///
/// # Panics
/// If the diagram is malformed or has a `#`, or if a value is no `T`.
///
/// ```
/// use flowline::prelude::*;
/// use flowline::test::{self, marbles};
///
/// let seen = test::run_test(marbles::<u32>("1-(2[30]) 1s 4|").map(|n| (test::now().as_millis(), n)).to_vec());
/// assert_eq!(seen, [(0, 1), (2, 2), (2, 30), (1003, 4)]);
/// ```
#[doc(alias = "cold")]
#[track_caller]
pub fn marbles<T: FromStr + Clone>(diagram: &str) -> impl Flow<Item = T, Error = Never> + Clone + use<T> {
    create_marble_flow(diagram, None)
}

/// [`marbles`] for a flow that fails with `error` at its `#`.
///
/// ```
/// use flowline::prelude::*;
/// use flowline::test::{TestExt, run_test, try_marbles};
///
/// run_test(try_marbles::<char, _>("a-#", "offline").retry(1).assert_marbles("a-a-#"));
/// ```
#[track_caller]
pub fn try_marbles<T, E>(diagram: &str, error: E) -> impl Flow<Item = T, Error = E> + Clone + use<T, E>
where
    T: FromStr + Clone,
    E: Failure + Clone,
{
    create_marble_flow(diagram, Some(error))
}

#[track_caller]
fn create_marble_flow<T, E>(diagram: &str, error: Option<E>) -> impl Flow<Item = T, Error = E> + Clone + use<T, E>
where
    T: FromStr + Clone,
    E: Failure + Clone,
{
    let (mut values, mut end) = (Vec::new(), (Duration::MAX, Ok(())));
    for (frame, marble) in Timeline::parse(diagram).marbles {
        let at = Duration::from_millis(frame);
        match marble {
            Marble::Value(text) => match text.parse::<T>() {
                Ok(value) => values.push((at, value)),
                Err(_) => panic!("{text:?} in the marble diagram {diagram:?} is no `{}`", type_name::<T>()),
            },
            Marble::End => end = (at, Ok(())),
            Marble::Error => end = (at, Err(error.clone().expect("a diagram with a `#` needs `try_marbles`"))),
        }
    }
    flow(async move |mut out| {
        let start = Instant::now();
        for (at, value) in values {
            delay_until(start + at).await;
            out.emit(value).await;
        }
        delay_until(start + end.0).await;
        end.1
    })
}

impl<F: Flow> TestExt for F {}

/// Assertions on any flow.
pub trait TestExt: Flow + Sized {
    /// Starts to collect this flow now, and returns its events for the test to take one by one.
    ///
    /// The flow is never suspended, and its values are taken within the call that emits them. So a state is not
    /// conflated: the test sees a `Loading` that is replaced immediately.
    ///
    /// # Panics
    /// Outside [`run_test`](crate::run_test).
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use flowline::test::{TestExt, run_test};
    ///
    /// run_test(async {
    ///     let status = MutableStateFlow::new("idle");
    ///     let mut shown = status.as_state_flow().test();
    ///     status.set("loading");
    ///     status.set("done");
    ///     for expected in ["idle", "loading", "done"] {
    ///         assert_eq!(shown.await_item().await, expected);
    ///     }
    /// });
    /// ```
    #[doc(alias = "testIn")]
    #[track_caller]
    fn test(self) -> Turbine<Self::Item, Self::Error>
    where
        Self: Flow<Item: Debug + 'static, Error: 'static> + 'static,
    {
        Turbine::new(self)
    }

    /// Collects this flow, and checks its values, its end and their times, to the millisecond, against a diagram.
    ///
    /// [`marbles`] has the syntax. A value is compared by what it displays, and `#` is any error. If the diagram has no
    /// end, the flow is cancelled after its last frame.
    ///
    /// # Panics
    /// If they differ, with one timeline above the other.
    ///
    /// ```
    /// use flowline::prelude::*;
    /// use flowline::test::{TestExt, marbles, run_test};
    /// use std::time::Duration;
    ///
    /// let typed = marbles::<char>("ab----c----|");
    /// let settled = "              ----b----c-|";
    /// run_test(typed.debounce(Duration::from_millis(3)).assert_marbles(settled));
    /// ```
    #[doc(alias = "expectObservable")]
    #[track_caller]
    fn assert_marbles(self, diagram: &str) -> impl Future<Output = ()>
    where
        Self::Item: Display,
    {
        compare_timelines(self, Timeline::parse(diagram), Location::caller())
    }
}

async fn compare_timelines(flow: impl Flow<Item: Display>, expected: Timeline, site: &Location<'_>) {
    // Running past the expected end shows when a late flow does end.
    let frames = if expected.has_ended() { expected.length.saturating_mul(2).max(100) } else { expected.length };
    let limit = Duration::from_millis(frames).saturating_sub(Duration::from_nanos(1));
    let (start, max_count, mut actual) =
        (Instant::now(), expected.marbles.len() + MAX_EXTRA_ITEMS, Timeline::default());
    let frame = || start.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
    let collection =
        flow.take(max_count).for_each(|value| actual.marbles.push((frame(), Marble::Value(value.to_string()))));
    let note = match with_timeout(limit, collection).await.map(Outcome::into_result) {
        Ok(_) if actual.marbles.len() == max_count => "\nand there may be more".to_owned(),
        Ok(end) => {
            actual.marbles.push((frame(), if end.is_ok() { Marble::End } else { Marble::Error }));
            end.err().map_or(String::new(), |error| format!("\nthe error is: {}", error.as_display()))
        }
        Err(_) => String::new(),
    };
    if let Some(difference) = expected.difference(&actual) {
        panic!("the flow differs from the diagram at {site}\n{difference}{note}");
    }
}
