//! Builders, and operators that collect other flows one after the other.

use async_stream::stream;
use benches::breadth::{Family, Item};
use flowline::prelude::*;
use futures::stream::{self, StreamExt};

benches::define_breadth_main!(cases);

fn cases<T: Item>(family: &mut Family<T>) {
    family
        .task(
            "flow",
            |load| {
                load.drain(flow(async move |mut out| {
                    for item in load.iter::<T>() {
                        out.emit(item).await;
                    }
                }))
            },
            |load| load.drain_stream(stream! { for item in load.iter::<T>() { yield item } }),
        )
        .with_every_load();
    family.pipeline(
        "transform",
        |flow| {
            flow.transform(async |item, mut out| {
                out.emit(item.clone()).await;
                out.emit(item).await;
            })
        },
        |stream| stream! { for await item in stream { yield item.clone(); yield item } },
    );
    family.pipeline(
        "flat_map_concat",
        |flow| flow.flat_map_concat(|item| flow_of([item.clone(), item])),
        |stream| stream.flat_map(|item| stream::iter([item.clone(), item])),
    );
    family.pipeline("concat", |flow| flow.clone().concat(flow), |stream| stream.clone().chain(stream));
    family.pipeline(
        "try_map_catch",
        |flow| flow.try_map(Ok::<T, &str>).catch(|_| empty()),
        |stream| stream.map(Ok::<T, &str>).scan((), |(), result| futures::future::ready(result.ok())),
    );
}
