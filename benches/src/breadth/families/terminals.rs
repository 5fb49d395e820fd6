//! Terminals. The pipelines of the other families end in `fold` and `collect`.

use benches::breadth::{Family, Item};
use flowline::prelude::*;
use futures::future::ready;
use futures::stream::StreamExt;

benches::define_breadth_main!(cases);

fn cases<T: Item>(family: &mut Family<T>) {
    family.task("to_vec", |load| load.flow::<T>().to_vec(), |load| load.stream::<T>().collect::<Vec<T>>());
    family.task(
        "last",
        |load| load.flow::<T>().last(),
        |load| load.stream::<T>().fold(None, |_, item| ready(Some(item))),
    );
    family.task(
        "any",
        |load| load.flow::<T>().any(|item| std::hint::black_box(item.digest()) == u64::MAX),
        |load| load.stream::<T>().any(|item| ready(std::hint::black_box(item.digest()) == u64::MAX)),
    );
}
