//! Random pipelines: a plan makes a flow, and if it is sequential, a model of what that flow gives.

use crate::seeded_rng::SeededRng;
use crate::shuffler::Shuffler;
use crate::test_state::{Fault, Value, guard, noise, work};
use crate::{concurrent, sequential};
use flowline::prelude::*;
use flowline::test::CheckExt;
use std::fmt;
use std::time::Duration;

pub(crate) type Pipeline = BoxFlow<Value, Fault>;

/// The values of a flow, and the code of its error.
pub(crate) type Model = (Vec<u64>, Option<u64>);

pub(crate) struct Operator {
    pub(crate) name: &'static str,
    pub(crate) apply: fn(Pipeline, Args) -> Pipeline,
    pub(crate) model: Option<fn(Model, Args) -> Model>,
}

/// Lists [`Operator`]s as `name: flow` or `name: flow => model`.
macro_rules! operators {
    (|$up:ident, $args:ident| $($name:ident: $flow:expr $(=> $model:expr)?;)+) => {
        &[$($crate::plan::Operator {
            name: stringify!($name),
            apply: |$up, $args| {
                let _ = $args;
                $flow.boxed()
            },
            model: operators!(@model $up $args $($model)?),
        }),+]
    };
    (@model $up:ident $args:ident) => { None };
    (@model $up:ident $args:ident $model:expr) => {
        Some(|$up, $args| {
            let _ = $args;
            $model
        })
    };
}
pub(crate) use operators;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Sequential,
    /// The same plan as `Sequential`, with suspending queues and boxes put in at random.
    Padded,
    Any,
}

#[derive(Clone, Copy)]
pub(crate) struct Plan {
    rng: SeededRng,
    kind: Kind,
    /// How many flows it is nested in.
    depth: usize,
}

impl Plan {
    pub(crate) fn new(rng: SeededRng, kind: Kind) -> Self {
        Self { rng, kind, depth: 0 }
    }

    /// What the source emits, and how it ends.
    fn script(self) -> Model {
        let mut rng = self.rng.keyed(0);
        let length = rng.below([9, 4, 3][self.depth]) + usize::from(self.depth == 0);
        ((0..length).map(|_| rng.below(10) as u64).collect(), rng.one_in(5 + 8 * self.depth).then_some(7))
    }

    fn stages(self) -> impl Iterator<Item = (&'static Operator, Args)> {
        let mut rng = self.rng.keyed(1);
        (0..rng.below([7, 3, 1][self.depth])).map(move |_| {
            let is_concurrent = self.kind == Kind::Any && !rng.one_in(3);
            let operators = if is_concurrent { concurrent::OPERATORS } else { sequential::OPERATORS };
            (rng.pick(operators), Args(Plan { rng: rng.split(), ..self }))
        })
    }

    pub(crate) fn flow(self) -> Pipeline {
        let seal = |flow: Pipeline| self.pad(flow.checked().boxed());
        self.stages().fold(seal(self.source()), |up, (operator, args)| seal((operator.apply)(up, args)))
    }

    pub(crate) fn model(self) -> Model {
        self.stages().fold(self.script(), |up, (operator, args)| operator.model.expect("sequential")(up, args))
    }

    fn source(self) -> Pipeline {
        let (numbers, error) = self.script();
        let end = move || error.map_or(Ok(()), |code| Err(Fault::new(code)));
        match self.rng.keyed(2).below(if self.kind == Kind::Any { 4 } else { 3 }) {
            0 => from_iter(numbers).map(Value::new).concat(flow(async move |_| end())).boxed(),
            1 | 2 => flow(async move |mut out| {
                let _guard = guard();
                for number in numbers {
                    work().await;
                    out.emit(Value::new(number)).await;
                }
                work().await;
                end()
            })
            .boxed(),
            _ => channel_flow(async move |sender| {
                let _guard = guard();
                for number in numbers {
                    work().await;
                    let _ = sender.send(Value::new(number)).await;
                }
                end()
            })
            .boxed(),
        }
    }

    fn pad(self, mut flow: Pipeline) -> Pipeline {
        let mut rng = noise();
        while self.kind == Kind::Padded && rng.one_in(2) {
            flow = match rng.below(4) {
                0 | 1 => flow.buffer(capacity(&mut rng)).boxed(),
                2 => flow.flow_on(Shuffler).boxed(),
                _ => flow.boxed(),
            };
        }
        flow
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", self.script())?;
        self.stages().try_for_each(|(operator, _)| write!(formatter, ".{}", operator.name))
    }
}

fn capacity(rng: &mut SeededRng) -> Capacity {
    *rng.pick(&[0.into(), 0.into(), 1.into(), 3.into(), Capacity::Default, Capacity::Unlimited])
}

/// The parameters of one stage. Each is a pure function of its seed and its arguments.
#[derive(Clone, Copy)]
pub(crate) struct Args(Plan);

impl Args {
    fn rng(self, key: u64) -> SeededRng {
        self.0.rng.keyed(key)
    }

    /// 0 to 5.
    pub(crate) fn count(self) -> usize {
        self.rng(0).below(6)
    }

    /// 1 to 3.
    pub(crate) fn size(self) -> usize {
        1 + self.rng(1).below(3)
    }

    pub(crate) fn period(self) -> Duration {
        Duration::from_millis(1 + self.rng(2).below(6) as u64)
    }

    pub(crate) fn capacity(self) -> Capacity {
        capacity(&mut self.rng(3))
    }

    pub(crate) fn convert(self, number: u64) -> u64 {
        self.rng(100 + number).below(10) as u64
    }

    pub(crate) fn holds(self, number: u64) -> bool {
        !self.rng(200 + number).one_in(4)
    }

    pub(crate) fn try_convert(self, number: u64) -> Result<u64, u64> {
        if self.rng(300 + number).one_in(8) { Err(number) } else { Ok(self.convert(number)) }
    }

    /// A nested plan for each `key`.
    pub(crate) fn inner(self, key: u64) -> Plan {
        Plan { rng: self.rng(400 + key), depth: self.0.depth + 1, ..self.0 }
    }

    pub(crate) fn map(self, value: Value) -> Value {
        Value::new(self.convert(value.get()))
    }

    pub(crate) fn try_map(self, value: Value) -> Result<Value, Fault> {
        self.try_convert(value.get()).map_err(Fault::new).map(Value::new)
    }

    pub(crate) fn open(self, value: Value) -> Pipeline {
        self.inner(value.get()).flow()
    }

    /// A second input.
    pub(crate) fn other(self) -> Pipeline {
        self.inner(0).flow()
    }
}

pub(crate) fn mix(a: u64, b: u64) -> u64 {
    (3 * a + b) % 10
}

pub(crate) fn mix_values(a: &Value, b: &Value) -> Value {
    Value::new(mix(a.get(), b.get()))
}

pub(crate) fn mix_all(values: &[Value]) -> Value {
    Value::new(values.iter().map(Value::get).fold(0, mix))
}

/// Awaits some [`work`], and then returns what `answer` makes.
pub(crate) async fn slowly<T>(answer: impl FnOnce() -> T) -> T {
    work().await;
    answer()
}

/// Emits `value` twice, with [`work`] in between.
pub(crate) async fn twice(value: Value, mut out: Emitter<Value>) {
    out.emit(value.clone()).await;
    work().await;
    out.emit(value).await;
}
