//! The loading, success and error state of a screen.

use crate::internal::named_adaptor::define_adaptor;
use crate::operators::combine::CombineExt;
use crate::operators::combine::concat::Concat;
use crate::operators::errors::ErrorExt;
use crate::operators::errors::catch::Catch;
use crate::operators::transform::TransformExt;
use crate::operators::transform::map::Map;
use flow_core::adaptors::FromIter;
use flow_core::{Failure, Flow, Never, SharedError, from_iter};
use std::error::Error;
use std::iter::{self, Once, OnceWith};

/// How far the loading of a value has got. [`into_load_state`](crate::ErrorExt::into_load_state) produces it.
///
/// ```
/// use flowline::prelude::*;
///
/// let names = LoadState::Success(vec!["Ada", "Alan"]);
/// assert_eq!(names.as_ref().map(Vec::len), LoadState::Success(2));
/// assert_eq!(names.zip(LoadState::<u8>::Loading), LoadState::Loading);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum LoadState<T> {
    /// There is neither a value nor an error yet. This is the default.
    #[default]
    Loading,
    /// The latest value.
    Success(T),
    /// The loading has failed.
    Error(SharedError),
}

impl<T> LoadState<T> {
    /// Whether it is [`Loading`](Self::Loading).
    pub fn is_loading(&self) -> bool {
        matches!(self, Self::Loading)
    }

    /// The value, if there is one.
    pub fn value(&self) -> Option<&T> {
        if let Self::Success(value) = self { Some(value) } else { None }
    }

    /// The error, if there is one.
    pub fn error(&self) -> Option<&SharedError> {
        if let Self::Error(error) = self { Some(error) } else { None }
    }

    /// Borrows the value.
    pub fn as_ref(&self) -> LoadState<&T> {
        match self {
            Self::Loading => LoadState::Loading,
            Self::Success(value) => LoadState::Success(value),
            Self::Error(error) => LoadState::Error(error.clone()),
        }
    }

    /// Converts the value, if there is one.
    pub fn map<U>(self, transform: impl FnOnce(T) -> U) -> LoadState<U> {
        match self {
            Self::Loading => LoadState::Loading,
            Self::Success(value) => LoadState::Success(transform(value)),
            Self::Error(error) => LoadState::Error(error),
        }
    }

    /// Both values once both have loaded. An error of either takes precedence over loading.
    pub fn zip<U>(self, other: LoadState<U>) -> LoadState<(T, U)> {
        match (self, other) {
            (Self::Success(first), LoadState::Success(second)) => LoadState::Success((first, second)),
            (Self::Error(error), _) | (_, LoadState::Error(error)) => LoadState::Error(error),
            _ => LoadState::Loading,
        }
    }
}

impl<T, E: Into<Box<dyn Error + Send + Sync>> + 'static> From<Result<T, E>> for LoadState<T> {
    fn from(result: Result<T, E>) -> Self {
        result.map_or_else(|error| Self::Error(SharedError::new(error)), Self::Success)
    }
}

type Last<T> = FromIter<Once<LoadState<T>>>;
type Results<Up, T, E> = Catch<Map<Up, fn(T) -> LoadState<T>>, fn(E) -> Last<T>, Last<T>, E, Never>;

define_adaptor!(IntoLoadState<Up, T, E> for ErrorExt::into_load_state = Concat<FromIter<OnceWith<fn() -> LoadState<T>>>, Results<Up, T, E>, Never, Never>);

pub(super) fn create_load_states<Up, T, E>(upstream: Up) -> IntoLoadState<Up, T, E>
where
    Up: Flow<Item = T, Error = E>,
    E: Failure + Into<Box<dyn Error + Send + Sync>> + 'static,
{
    let emit_error: fn(E) -> Last<T> = |error| from_iter(iter::once(Err(error).into()));
    let results = upstream.map(LoadState::Success as fn(_) -> _).catch(emit_error);
    IntoLoadState(results.start_with(iter::once_with((|| LoadState::Loading) as fn() -> _)))
}
