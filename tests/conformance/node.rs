//! Access to the parts of a program.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

/// Any part of a program. Programs live as long as the process, so every closure can hold a copy.
///
/// An accessor panics if the part is of another kind, which fails the case.
#[derive(Clone, Copy)]
pub(crate) struct Node(&'static Value);

impl Node {
    pub(crate) fn new(json: &'static Value) -> Self {
        Self(json)
    }

    /// An element of an array or a field of an object; null if there is none.
    pub(crate) fn at(self, index: impl serde_json::value::Index) -> Self {
        Self(&self.0[index])
    }

    /// The name of `[name, arguments...]`.
    pub(crate) fn name(self) -> &'static str {
        self.at(0).text().unwrap_or_else(|| self.unexpected())
    }

    pub(crate) fn text(self) -> Option<&'static str> {
        self.0.as_str()
    }

    pub(crate) fn number(self) -> u64 {
        self.0.as_u64().unwrap_or_else(|| self.unexpected())
    }

    pub(crate) fn size(self) -> usize {
        self.number().try_into().unwrap_or_else(|_| self.unexpected())
    }

    pub(crate) fn millis(self) -> Duration {
        Duration::from_millis(self.number())
    }

    pub(crate) fn flag(self) -> bool {
        self.0.as_bool().unwrap_or_else(|| self.unexpected())
    }

    pub(crate) fn items(self) -> Vec<Self> {
        self.0.as_array().unwrap_or_else(|| self.unexpected()).iter().map(Self).collect()
    }

    pub(crate) fn non_null(self) -> Option<Self> {
        (!self.0.is_null()).then_some(self)
    }

    pub(crate) fn unexpected(self) -> ! {
        panic!("the interpreter does not expect {self} here")
    }
}

impl fmt::Display for Node {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
