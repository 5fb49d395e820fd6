//! Times each operator family beside its nearest spelling in futures or tokio, in every way that users call it.
//!
//! A family is one program in `families/`. `benches/breadth.md` says how to add and run one.

mod items;
mod load;
mod measure;

pub use items::{Big, Digest, Item, Items};
pub use load::{BaselineSource, Load, Source};

use flowline::prelude::*;
use futures::Stream;
use measure::{Case, Run, timed};
use std::marker::PhantomData;

/// Makes the `main` of a family from its `fn cases<T: Item>(family: &mut Family<T>)`.
#[macro_export]
macro_rules! define_breadth_main {
    ($cases:ident) => {
        fn main() {
            $crate::breadth::Family::<u64>::run($cases);
            #[cfg(feature = "all-items")]
            {
                $crate::breadth::Family::<String>::run($cases);
                $crate::breadth::Family::<std::sync::Arc<u64>>::run($cases);
                $crate::breadth::Family::<$crate::breadth::Big>::run($cases);
            }
        }
    };
}

/// The dispatcher of the executor that the caller is on, where a baseline's tasks run too.
pub fn own_executor() -> DispatcherRef {
    if Job::current().is_some() { dispatchers::default() } else { dispatchers::tokio() }
}

/// The cases of one family, with items of `T`.
pub struct Family<T> {
    cases: Vec<Case>,
    item: PhantomData<T>,
}

impl<T: Item> Family<T> {
    /// Measures the cases that `add` adds and the program's arguments select, and prints a line for each.
    pub fn run(add: fn(&mut Self)) {
        let mut family = Self { cases: Vec::new(), item: PhantomData };
        add(&mut family);
        family.cases.iter().for_each(|case| case.report(T::NAME));
    }

    /// Adds operators on a source: static and boxed, into a downstream that suspends and one that does not.
    pub fn pipeline<F, S>(
        &mut self,
        name: &'static str,
        ours: impl Fn(Source<T>) -> F + Copy + Send + Sync + 'static,
        baseline: impl Fn(BaselineSource<T>) -> S + Copy + Send + Sync + 'static,
    ) -> &mut Case
    where
        F: Flow<Item: Digest, Error = Never> + Send + 'static,
        S: Stream<Item: Digest> + Send + 'static,
    {
        let ours: Run = Box::new(move |load| match (load.is_boxed, load.suspends) {
            (false, false) => timed(load, move || load::sum(ours(load.flow()))),
            (false, true) => timed(load, move || load::sum_slowly(ours(load.flow()))),
            (true, _) => timed(load, move || load.drain_boxed(ours(load.flow()).boxed_once())),
        });
        let baseline: Run = Box::new(move |load| match (load.is_boxed, load.suspends) {
            (false, false) => timed(load, move || load::sum_stream(baseline(load.stream()))),
            (false, true) => timed(load, move || load::sum_stream_slowly(baseline(load.stream()))),
            (true, _) => timed(load, move || load.drain_boxed_stream(Box::pin(baseline(load.stream())))),
        });
        self.add(Case::new(name, ours, baseline))
    }

    /// Adds any async code that moves `load.items` items and returns a checksum: a terminal, a channel, a hot flow.
    ///
    /// It is measured as `static` and `prompt`, unless it says that it [uses the whole load](Case::with_every_load).
    pub fn task<A, B>(
        &mut self,
        name: &'static str,
        ours: impl Fn(Load) -> A + Copy + Send + Sync + 'static,
        baseline: impl Fn(Load) -> B + Copy + Send + Sync + 'static,
    ) -> &mut Case
    where
        A: Future<Output: Digest> + Send,
        B: Future<Output: Digest> + Send,
    {
        let ours: Run = Box::new(move |load| timed(load, move || ours(load)));
        let baseline: Run = Box::new(move |load| timed(load, move || baseline(load)));
        self.add(Case { has_every_load: false, ..Case::new(name, ours, baseline) })
    }

    fn add(&mut self, case: Case) -> &mut Case {
        self.cases.push_mut(case)
    }
}
