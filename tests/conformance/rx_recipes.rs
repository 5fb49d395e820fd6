//! The functions that `docs/rxjava-recipes.md` shows.

use crate::vocabulary::Fault as Error;
use flowline::prelude::*;
use std::collections::VecDeque;
use std::time::Duration;
use std::{iter, mem};

type Source<T> = BoxFlow<T, Error>;
type End = Sender<Result<(), Error>>;

pub(crate) fn ended_by<T: 'static>(make: impl FnOnce(End) -> Source<T> + Clone + Send + 'static) -> Source<T> {
    let pipeline = defer(|| {
        let (end, ending) = channel(1);
        make(end).take_until(ending.consume_as_flow().concat(never()).flatten_results())
    });
    pipeline.boxed()
}

pub(crate) fn with_error_first<T: 'static>(flow: Source<T>, end: &End) -> Source<T> {
    let end = end.clone();
    let passed_on = flow.catch(move |error| {
        _ = end.try_send(Err(error));
        never()
    });
    passed_on.with_error().boxed()
}

pub(crate) fn unpaused<T: Send + 'static>(flow: Source<T>, end: &End) -> Source<T> {
    with_error_first(flow, end).buffer(Capacity::Unlimited).boxed()
}

pub(crate) fn or_end_if_empty<T: 'static>(flow: Source<T>, end: &End) -> Source<T> {
    let end = end.clone();
    flow.on_empty(async move |_| _ = end.try_send(Ok(()))).boxed()
}

pub(crate) fn buffer_by_time_or_size(flow: Source<u64>, period: Duration, size: usize) -> Source<Vec<u64>> {
    let events = flow.map(Some).materialize().merge(interval(period).map(|_| Notification::Value(None)));
    let gather = move |chunk: &mut Vec<u64>, event: Option<u64>| {
        chunk.extend(event);
        (event.is_none() || chunk.len() == size).then(|| mem::take(chunk))
    };
    events.dematerialize().map_stateful(Vec::new(), gather, Some).boxed()
}

pub(crate) fn mark_end(flow: Source<u64>) -> Source<Option<u64>> {
    flow.map(Some).concat(flow_of([None])).boxed()
}

pub(crate) fn sort_values(flow: Source<u64>) -> Source<u64> {
    let sorted = flow.chunked(usize::MAX).flat_map_concat(|mut values| {
        values.sort();
        from_iter(values)
    });
    sorted.boxed()
}

pub(crate) fn compare_sequences(first: Source<u64>, second: Source<u64>) -> Source<bool> {
    let compare = |has_same_length: &mut bool, pair| match pair {
        (Some(a), Some(b)) => (a != b).then_some(false),
        (None, None) => Some(*has_same_length),
        _ => {
            *has_same_length = false;
            None
        }
    };
    ended_by(move |end| {
        let pad = |flow| unpaused(flow, &end).map(Some).concat(from_iter(iter::repeat(None)));
        pad(first).zip(pad(second), |a, b| (a, b)).map_stateful(true, compare, |_| None).take(1).boxed()
    })
}

pub(crate) fn join_by_time(left: Source<u64>, right: Source<u64>, lifetimes: [Duration; 2]) -> Source<(u64, u64)> {
    let events = left.map(|value| (0, value)).merge(right.map(|value| (1, value))).with_timestamp();
    let pair = move |alive: &mut [VecDeque<_>; 2], (now, (side, value)): (_, (usize, u64))| {
        alive[side].push_back((now + lifetimes[side], value));
        alive.iter_mut().for_each(|values| values.retain(|&(expiry, _)| expiry > now));
        let partners =
            alive[1 - side].iter().map(|&(_, other)| if side == 0 { (value, other) } else { (other, value) });
        Some(from_iter(Vec::from_iter(partners)))
    };
    events.map_stateful(Default::default(), pair, |_| None).flatten_concat().boxed()
}

pub(crate) fn take_last_by_time(flow: Source<u64>, age: Duration) -> Source<u64> {
    let store = move |recent: &mut VecDeque<_>, (now, value): (_, Option<u64>)| {
        recent.extend(value.map(|value| (now + age, value)));
        while recent.pop_front_if(|(expiry, _)| *expiry < now).is_some() {}
        value.is_none().then(|| from_iter(mem::take(recent)).map(|(_, value)| value))
    };
    mark_end(flow).with_timestamp().map_stateful(VecDeque::new(), store, |_| None).flatten_concat().boxed()
}

pub(crate) fn skip_last_by_time(flow: Source<u64>, age: Duration) -> Source<u64> {
    let release = move |recent: &mut VecDeque<_>, (now, value): (_, Option<u64>)| {
        recent.extend(value.map(|value| (now + age, value)));
        let old_count = recent.partition_point(|(expiry, _)| *expiry <= now);
        Some(from_iter(Vec::from_iter(recent.drain(..old_count).map(|(_, value)| value))))
    };
    mark_end(flow).with_timestamp().map_stateful(VecDeque::new(), release, |_| None).flatten_concat().boxed()
}

pub(crate) fn emit_after<T: 'static>(signal: Source<u64>, flow: Source<T>) -> Source<T> {
    never().take_until(signal).concat(flow).boxed()
}

pub(crate) fn emit_one<T: Clone + Send + 'static>(value: T) -> Source<T> {
    flow_of([value]).with_error().boxed()
}

pub(crate) fn delay_by_signal(flow: Source<u64>, select: impl Select) -> Source<u64> {
    flow.flat_map_merge(usize::MAX, move |value| emit_after(select(value), emit_one(value))).boxed()
}

pub(crate) fn debounce_by_signal(flow: Source<u64>, select: impl Select) -> Source<u64> {
    let events = mark_end(flow).flat_map_latest(move |event| match event {
        Some(value) => emit_after(select(value), emit_one(None)).start_with([event]).boxed(),
        None => emit_one(None),
    });
    let release = |held: &mut Option<u64>, event| mem::replace(held, event).filter(|_| event.is_none());
    events.map_stateful(None, release, |_| None).boxed()
}

pub(crate) fn time_out_by_signal(flow: Source<u64>, select: impl Select, error: Error) -> Source<u64> {
    let values = mark_end(flow).flat_map_latest(move |event| match event {
        Some(value) => emit_after(select(value), failing(error).boxed()).start_with([value]).boxed(),
        None => empty().with_error().boxed(),
    });
    values.boxed()
}

pub(crate) trait Select: Fn(u64) -> Source<u64> + Clone + Send + 'static {}

impl<F: Fn(u64) -> Source<u64> + Clone + Send + 'static> Select for F {}

#[test]
fn the_guide_shows_these_functions() {
    let remove_spaces = |text: &str| text.replace("pub(crate)", "").replace([' ', '\n', ','], "");
    let guide = remove_spaces(include_str!("../../docs/rxjava-recipes.md"));
    let items =
        Vec::from_iter(include_str!("rx_recipes.rs").split("\n\n").filter(|item| item.starts_with("pub(crate)")));
    assert!(items.len() > 10);
    items.into_iter().for_each(|item| assert!(guide.contains(&remove_spaces(item)), "the guide lacks:\n{item}"));
}
