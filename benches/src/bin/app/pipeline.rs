//! Pipelines as applications write them: inside a job or task, boxed at layer boundaries, with `String` items.

use crate::{Benchmark, mix, time_operations, update_checksum};
use flowline::prelude::*;
use futures::stream::{self, BoxStream, Stream, StreamExt};
use futures_rx::RxExt;
use std::hint::black_box;
use std::sync::LazyLock;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{broadcast, mpsc, watch};
use tokio_stream::wrappers::{ReceiverStream, WatchStream};

pub fn list_benchmarks() -> Vec<Benchmark> {
    let mut benchmarks = Vec::new();
    macro_rules! register {
        ($($workload:literal, $size:literal: $($peer:literal => $runner:ident($run:expr)),+;)+) => {$($(
            let run = |size| time_operations(size as u64, |count| $runner(($run)(count)));
            benchmarks.push(Benchmark::new($workload, $peer, $size, run));
        )+)+};
    }
    register! {
        "view_model", 2_000:
            "flowline" => run_in_job(|count| run_view_model(count, dispatchers::default)),
            "tokio" => run_in_task(run_tokio_view_model);
        "view_model_in_tokio", 2_000:
            "flowline" => run_in_task(|count| run_view_model(count, dispatchers::tokio)),
            "ref:flowline-second-pool" => run_in_task(|count| run_view_model(count, dispatchers::default)),
            "tokio" => run_in_task(run_tokio_view_model);
        "repository_layers", 100_000:
            "flowline" => run_in_job(read_layers), "async-stream" => run_in_task(read_stream_layers);
        "switch_query", 20_000:
            "flowline" => run_in_job(switch_queries), "futures-rx" => run_in_task(switch_stream_queries);
        "request_in_tokio", 2_000:
            "flowline" => run_in_task(|count| serve_requests(count, dispatchers::tokio)),
            "ref:flowline-second-pool" => run_in_task(|count| serve_requests(count, dispatchers::default)),
            "tokio" => run_in_task(serve_tokio_requests);
        "event_bus", 20_000:
            "flowline" => run_in_job(publish_events), "tokio" => run_in_task(publish_tokio_events);
        "builder_in_job", 100_000:
            "flowline" => run_in_job(fold_builder), "async-stream" => run_in_task(fold_stream_builder);
        "custom_operators", 100_000:
            "flowline" => run_in_job(fold_custom_operators), "async-stream" => run_in_task(fold_stream_operators);
        "chain_in_job", 1_000_000:
            "flowline" => run_in_job(fold_chain), "futures" => run_in_task(fold_stream_chain);
    }
    benchmarks
}

static TOKIO: LazyLock<Runtime> = LazyLock::new(|| Builder::new_multi_thread().enable_time().build().unwrap());

fn run_in_task(body: impl Future<Output = u64> + Send + 'static) -> u64 {
    TOKIO.block_on(TOKIO.spawn(body)).unwrap()
}

fn run_in_job(body: impl Future<Output = u64> + Send + 'static) -> u64 {
    run_blocking(with_context(dispatchers::default(), body))
}

#[derive(Clone, Default, PartialEq)]
struct UiState {
    title: String,
    total: u64,
}

fn build_ui_state(inputs: [u64; 4]) -> UiState {
    UiState { title: "search results".to_owned(), total: inputs.iter().sum() }
}

async fn run_view_model(update_count: u64, get_dispatcher: fn() -> DispatcherRef) -> u64 {
    let scope = Scope::supervisor(get_dispatcher());
    let inputs: [_; 4] = std::array::from_fn(|_| MutableStateFlow::new(0_u64));
    let [a, b, c, d] = inputs.each_ref().map(MutableStateFlow::as_state_flow);
    let ui_state = combine((a, b, c, d), |a, b, c, d| build_ui_state([*a, *b, *c, *d])).state_in(
        &scope,
        SharingStarted::eagerly(),
        UiState::default(),
    );
    let render = |checksum, state: UiState| {
        inputs[state.total as usize % 4].update(|value| value + 1);
        update_checksum(checksum, state.total + state.title.len() as u64)
    };
    ui_state.filter(|state| !state.title.is_empty()).take(update_count as usize).fold(0, render).await
}

async fn run_tokio_view_model(update_count: u64) -> u64 {
    let inputs: [_; 4] = std::array::from_fn(|_| watch::Sender::new(0_u64));
    let [mut a, mut b, mut c, mut d] = inputs.each_ref().map(watch::Sender::subscribe);
    let (sender, ui_state) = watch::channel(UiState::default());
    let combiner = tokio::spawn(async move {
        loop {
            let state = build_ui_state([&mut a, &mut b, &mut c, &mut d].map(|input| *input.borrow_and_update()));
            sender.send_if_modified(|current| (*current != state).then(|| *current = state).is_some());
            tokio::select! { _ = a.changed() => {} _ = b.changed() => {} _ = c.changed() => {} _ = d.changed() => {} }
        }
    });
    let render = |checksum, state: UiState| {
        inputs[state.total as usize % 4].send_modify(|value| *value += 1);
        std::future::ready(update_checksum(checksum, state.total + state.title.len() as u64))
    };
    let states = WatchStream::new(ui_state).filter(|state| std::future::ready(!state.title.is_empty()));
    let checksum = states.take(update_count as usize).fold(0, render).await;
    combiner.abort();
    checksum
}

fn create_row(index: u64) -> String {
    "a row of the database"[..8 + (index % 8) as usize].to_owned()
}

fn add_row_to_checksum(checksum: u64, row: String) -> u64 {
    update_checksum(checksum, black_box(row).len() as u64)
}

fn query_rows(first_index: u64, row_count: u64) -> BoxFlow<String, Never> {
    flow(async move |mut out| {
        for index in first_index..first_index + row_count {
            out.emit(create_row(index)).await;
        }
    })
    .boxed()
}

fn query_row_stream(first_index: u64, row_count: u64) -> BoxStream<'static, String> {
    Box::pin(async_stream::stream! {
        for index in first_index..first_index + row_count {
            yield create_row(index);
        }
    })
}

async fn read_layers(row_count: u64) -> u64 {
    let add_layer = |upstream: BoxFlow<String, Never>| {
        flow(async move |mut out| {
            out.emit(create_row(0)).await;
            out.emit_all(upstream).await;
        })
        .boxed()
    };
    (0..3).fold(query_rows(0, row_count), |rows, _| add_layer(black_box(rows))).fold(0, add_row_to_checksum).await
}

async fn read_stream_layers(row_count: u64) -> u64 {
    let add_layer = |mut upstream: BoxStream<'static, String>| -> BoxStream<'static, String> {
        Box::pin(async_stream::stream! {
            yield create_row(0);
            while let Some(row) = upstream.next().await {
                yield row;
            }
        })
    };
    let rows = (0..3).fold(query_row_stream(0, row_count), |rows, _| add_layer(black_box(rows)));
    rows.fold(0, async |checksum, row| add_row_to_checksum(checksum, row)).await
}

async fn switch_queries(query_count: u64) -> u64 {
    let query = MutableStateFlow::new(0_u64);
    let rows = query.as_state_flow().flat_map_latest(|query| query_rows(query, 1).concat(never()));
    let show_row = |checksum, row| {
        query.update(|query| query + 1);
        add_row_to_checksum(checksum, row)
    };
    rows.take(query_count as usize).fold(0, show_row).await
}

async fn switch_stream_queries(query_count: u64) -> u64 {
    let (query, receiver) = watch::channel(0_u64);
    let rows = WatchStream::new(receiver).switch_map(|query| query_row_stream(query, 1).chain(stream::pending()));
    let show_row = |checksum, row| {
        query.send_modify(|query| *query += 1);
        std::future::ready(add_row_to_checksum(checksum, row))
    };
    rows.take(query_count as usize).fold(0, show_row).await
}

async fn serve_requests(request_count: u64, get_dispatcher: fn() -> DispatcherRef) -> u64 {
    let mut checksum = 0;
    for request in 0..request_count {
        checksum = query_rows(request, 3).flow_on(get_dispatcher()).fold(checksum, add_row_to_checksum).await;
    }
    checksum
}

async fn serve_tokio_requests(request_count: u64) -> u64 {
    let mut checksum = 0;
    for request in 0..request_count {
        let (sender, receiver) = mpsc::channel(64);
        tokio::spawn(async move {
            let mut rows = query_row_stream(request, 3);
            while let Some(row) = rows.next().await {
                sender.send(row).await.unwrap();
            }
        });
        checksum = ReceiverStream::new(receiver).fold(checksum, async |sum, row| add_row_to_checksum(sum, row)).await;
    }
    checksum
}

const SUBSCRIBER_COUNT: usize = 4;

/// Each event waits for an acknowledgement from every subscriber.
async fn publish_events(event_count: u64) -> u64 {
    let (scope, bus) = (Scope::new(dispatchers::default()), MutableSharedFlow::new(1));
    let (ack_sender, acks) = channel(Capacity::Unlimited);
    for _ in 0..SUBSCRIBER_COUNT {
        let ack_sender = ack_sender.clone();
        scope.launch(bus.subscribe().for_each(move |event: String| ack_sender.try_send(event.len() as u64).unwrap()));
    }
    let mut checksum = 0;
    for index in 0..event_count {
        bus.emit(create_row(index)).await;
        for _ in 0..SUBSCRIBER_COUNT {
            checksum = update_checksum(checksum, acks.recv().await.unwrap());
        }
    }
    checksum
}

async fn publish_tokio_events(event_count: u64) -> u64 {
    let bus = broadcast::Sender::<String>::new(1);
    let (ack_sender, mut acks) = mpsc::unbounded_channel();
    for _ in 0..SUBSCRIBER_COUNT {
        let (ack_sender, mut events) = (ack_sender.clone(), bus.subscribe());
        tokio::spawn(async move {
            while let Ok(event) = events.recv().await {
                ack_sender.send(event.len() as u64).unwrap();
            }
        });
    }
    let mut checksum = 0;
    for index in 0..event_count {
        bus.send(create_row(index)).unwrap();
        for _ in 0..SUBSCRIBER_COUNT {
            checksum = update_checksum(checksum, acks.recv().await.unwrap());
        }
    }
    checksum
}

async fn fold_chain(item_count: u64) -> u64 {
    let items = from_iter(0..item_count).map(mix).filter(|value| value >> 20 & 3 != 0);
    items.map_async(async |value| mix(value)).fold(0, update_checksum).await
}

async fn fold_stream_chain(item_count: u64) -> u64 {
    let items = stream::iter(0..item_count).map(mix).filter(|value| std::future::ready(value >> 20 & 3 != 0));
    items.then(async |value| mix(value)).fold(0, async |checksum, value| update_checksum(checksum, value)).await
}

/// A user's operator, written as Kotlin's documentation teaches: a builder that collects its upstream.
fn add_custom_operator(upstream: impl Flow<Item = u64, Error = Never>) -> impl Flow<Item = u64, Error = Never> {
    flow(async move |mut out| upstream.collect(async |value| out.emit(mix(value)).await).await)
}

fn emit_indices(item_count: u64) -> impl Flow<Item = u64, Error = Never> {
    flow(async move |mut out| {
        for index in 0..item_count {
            out.emit(index).await;
        }
    })
}

async fn fold_builder(item_count: u64) -> u64 {
    emit_indices(item_count).map(mix).fold(0, update_checksum).await
}

async fn fold_custom_operators(item_count: u64) -> u64 {
    let items = add_custom_operator(add_custom_operator(add_custom_operator(emit_indices(item_count))));
    items.fold(0, update_checksum).await
}

fn add_stream_operator(upstream: impl Stream<Item = u64>) -> impl Stream<Item = u64> {
    async_stream::stream! {
        for await value in upstream {
            yield mix(value);
        }
    }
}

fn yield_indices(item_count: u64) -> impl Stream<Item = u64> {
    async_stream::stream! {
        for index in 0..item_count {
            yield index;
        }
    }
}

async fn fold_stream_builder(item_count: u64) -> u64 {
    yield_indices(item_count).map(mix).fold(0, async |checksum, value| update_checksum(checksum, value)).await
}

async fn fold_stream_operators(item_count: u64) -> u64 {
    let items = add_stream_operator(add_stream_operator(add_stream_operator(yield_indices(item_count))));
    items.fold(0, async |checksum, value| update_checksum(checksum, value)).await
}
