//! The functions and settings that programs are made of: "Vocabulary" in `README.md`.

use std::fmt;
use std::time::Duration;

use flowline::prelude::*;
use flowline::test;

use crate::node::Node;

const MODULUS: u64 = 1000;

/// The only error that programs raise, with its code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fault(pub(crate) u64);

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "failure {}", self.0)
    }
}

impl std::error::Error for Fault {}

pub(crate) fn mix(a: u64, b: u64) -> u64 {
    (31 * a + b) % MODULUS
}

/// What the literal `n` stands for when the argument is `x`.
pub(crate) fn literal(n: u64, x: u64) -> u64 {
    (10 * x + n) % MODULUS
}

impl Node {
    /// Applies a mapping.
    pub(crate) fn apply(self, value: u64) -> u64 {
        match self.name() {
            "add" => (value + self.at(1).number()) % MODULUS,
            "mul" => value * self.at(1).number() % self.at(2).number(),
            _ => self.unexpected(),
        }
    }

    /// Applies a predicate.
    pub(crate) fn holds_for(self, value: u64) -> bool {
        let has_remainder = value % self.at(1).number() == self.at(2).number();
        match self.name() {
            "mod" => has_remainder,
            "notMod" => !has_remainder,
            _ => self.unexpected(),
        }
    }

    /// Performs a `work`.
    pub(crate) async fn work_on(self, value: u64) -> Result<(), Fault> {
        delay(self.at(0).millis()).await;
        let fails = self.at(1).non_null().is_some_and(|predicate| predicate.holds_for(value));
        if fails { Err(Fault(self.at(2).number())) } else { Ok(()) }
    }

    /// Performs one step of a script, and returns what it emits.
    pub(crate) async fn step(self, x: u64) -> Result<Option<u64>, Fault> {
        if self.at(0).number() > 0 {
            delay(self.at(0).millis() + Duration::from_millis(x)).await;
        }
        match self.at(1).text() {
            Some("fail") => Err(Fault(self.at(2).number())),
            _ => Ok(self.at(1).non_null().map(|n| literal(n.number(), x))),
        }
    }

    /// Plays a script.
    pub(crate) async fn play(self, x: u64, mut out: Emitter<u64>) -> Result<(), Fault> {
        for step in self.items() {
            if let Some(value) = step.step(x).await? {
                out.emit(value).await;
            }
        }
        Ok(())
    }

    pub(crate) fn capacity(self) -> Capacity {
        match self.text() {
            None => self.size().into(),
            Some("default") => Capacity::Default,
            Some("unlimited") => Capacity::Unlimited,
            Some(_) => self.unexpected(),
        }
    }

    pub(crate) fn overflow(self) -> BufferOverflow {
        match self.text() {
            Some("suspend") => BufferOverflow::Suspend,
            Some("dropOldest") => BufferOverflow::DropOldest,
            Some("dropLatest") => BufferOverflow::DropLatest,
            _ => self.unexpected(),
        }
    }

    pub(crate) fn dispatcher(self) -> DispatcherRef {
        test::dispatcher(self.text().unwrap_or_else(|| self.unexpected()))
    }
}
