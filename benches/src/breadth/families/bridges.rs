//! Streams, sinks and blocking iterators.

use benches::breadth::{Family, Item};
use flowline::prelude::*;
use futures::stream::StreamExt;

benches::define_breadth_main!(cases);

fn cases<T: Item>(family: &mut Family<T>) {
    family
        .task(
            "from_stream",
            |load| load.drain(from_stream(load.stream::<T>())),
            |load| load.drain_stream(load.stream::<T>()),
        )
        .with_every_load();
    family
        .task(
            "into_stream",
            |load| load.drain_stream(load.flow::<T>().into_stream()),
            |load| load.drain_stream(load.stream::<T>()),
        )
        .with_every_load();
    family.task(
        "forward",
        |load| async move {
            let mut sink = Vec::new();
            let Ok(()) = load.flow::<T>().forward(&mut sink).await;
            sink
        },
        |load| async move {
            let mut sink = Vec::new();
            let Ok(()) = load.stream::<T>().map(Ok).forward(&mut sink).await;
            sink
        },
    );
    family.task(
        "into_blocking_iter",
        |load| async move { Vec::from_iter(load.flow::<T>().into_blocking_iter()) },
        |load| async move { Vec::from_iter(futures::executor::block_on_stream(load.stream::<T>().boxed())) },
    );
}
