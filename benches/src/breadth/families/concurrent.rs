//! Operators that run several sides in one task.

use benches::breadth::{Family, Item, Load};
use flowline::prelude::*;
use futures::future::ready;
use futures::stream::{self, Stream, StreamExt};
use std::time::Duration;
use tokio::sync::{mpsc, watch};

benches::define_breadth_main!(cases);

const HOUR: Duration = Duration::from_secs(3600);

/// Runs `sender` beside `receiver`, in the same task.
fn beside<S: Stream>(receiver: S, sender: impl Future<Output = ()>) -> impl Stream<Item = S::Item> {
    stream::select(receiver, stream::once(sender).filter_map(|()| ready(None)))
}

/// The items of `load`, cut into `count` inputs.
fn parts<T: Item>(load: Load, count: u64) -> impl Iterator<Item = benches::breadth::Items<T>> + Send {
    (0..count).map(move |part| benches::breadth::Items::new(load.items * part / count..load.items * (part + 1) / count))
}

fn cases<T: Item>(family: &mut Family<T>) {
    family.pipeline(
        "buffer",
        |flow| flow.buffer(64),
        |mut stream| {
            let (sender, receiver) = mpsc::channel(64);
            beside(tokio_stream::wrappers::ReceiverStream::new(receiver), async move {
                while let Some(item) = stream.next().await {
                    let _ = sender.send(item).await;
                }
            })
        },
    );
    family
        .pipeline(
            "conflate",
            |flow| flow.conflate(),
            |stream| {
                let (sender, receiver) = watch::channel(T::new(0));
                let changes = tokio_stream::wrappers::WatchStream::from_changes(receiver);
                beside(changes, stream.map(move |item| sender.send_replace(item)).for_each(|_old| ready(())))
            },
        )
        .inexact();
    family.pipeline("merge", |flow| flow.clone().merge(flow), |stream| stream::select(stream.clone(), stream));
    family
        .task(
            "merge_all",
            |load| load.drain(merge(parts::<T>(load, 3).map(from_iter))),
            |load| load.drain_stream(stream::select_all(parts::<T>(load, 3).map(stream::iter))),
        )
        .with_every_load();
    family.pipeline(
        "flat_map_merge",
        |flow| flow.flat_map_merge(16, |item| flow_of([item.clone(), item])),
        |stream| stream.flat_map_unordered(16, |item| stream::iter([item.clone(), item])),
    );
    // futures has no switch. With inner streams that never wait, `flat_map` and `then` give the same values.
    family.pipeline(
        "flat_map_latest",
        |flow| flow.flat_map_latest(|item| flow_of([item.clone(), item])),
        |stream| stream.flat_map(|item| stream::iter([item.clone(), item])),
    );
    family.pipeline("map_latest", |flow| flow.map_latest(async |item| item), |stream| stream.then(async |item| item));
    family.pipeline("zip", |flow| flow.clone().zip(flow, |a, b| (a, b)), |stream| stream.clone().zip(stream));
    family
        .pipeline(
            "combine",
            |flow| flow.clone().combine(flow, |a, b| a.digest() ^ b.digest()),
            |stream| {
                let mut latest = [None, None];
                let tagged = |side: usize| stream.clone().map(move |item| (side, item));
                stream::select(tagged(0), tagged(1)).filter_map(move |(side, item)| {
                    latest[side] = Some(item);
                    ready(latest[0].as_ref().zip(latest[1].as_ref()).map(|(a, b)| a.digest() ^ b.digest()))
                })
            },
        )
        .inexact();
    family.pipeline(
        "debounce",
        |flow| flow.debounce(HOUR),
        |mut stream| {
            async_stream::stream! {
                let (mut held, mut timer) = (None, std::pin::pin!(tokio::time::sleep(HOUR)));
                loop {
                    tokio::select! {
                        biased;
                        item = stream.next() => {
                            let Some(item) = item else { break };
                            held = Some(item);
                            timer.as_mut().reset(tokio::time::Instant::now() + HOUR);
                        }
                        () = &mut timer, if held.is_some() => yield held.take().unwrap(),
                    }
                }
                if let Some(item) = held {
                    yield item;
                }
            }
        },
    );
    family.pipeline(
        "timeout",
        |flow| flow.timeout(HOUR).catch(|_| empty()),
        |stream| tokio_stream::StreamExt::timeout(stream, HOUR).filter_map(|item| ready(item.ok())),
    );
}
