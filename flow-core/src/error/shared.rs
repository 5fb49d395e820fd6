//! An error of any type that can be cloned and compared.

use std::any::Any;
use std::error::Error;
use std::sync::Arc;
use std::{fmt, iter};

/// Any error, behind a reference count, for the operators and states that need `Clone` or `PartialEq`.
///
/// It has the message and the [causes](Error::source) of the original, and `{:#}` prints them all. It implements
/// [`Error`], so `?` converts it into an `anyhow::Error` or a `Box<dyn Error>`. It is equal only to its own clones, so
/// that a state reports each new failure.
///
/// ```
/// use flowline::prelude::*;
/// use std::io;
///
/// async fn read_first(scope: &Scope, rows: BoxFlow<u32, anyhow::Error>) -> anyhow::Result<Option<u32>> {
///     Ok(rows.map_err(SharedError::new).share(scope, SharingStarted::lazily(), 0).first().await?)
/// }
///
/// let error = SharedError::new(anyhow::Error::new(io::Error::other("disk full")).context("cannot save"));
/// assert_eq!(format!("{error:#}"), "cannot save: disk full");
/// assert!(error.downcast_ref::<io::Error>().is_some() && error == error.clone());
/// ```
#[derive(Clone)]
pub struct SharedError(Arc<dyn Error + Send + Sync>);

impl SharedError {
    /// Wraps any `Error`, an `anyhow::Error`, a boxed error or a message. A `SharedError` stays as it is.
    pub fn new<E: Into<Box<dyn Error + Send + Sync>> + 'static>(error: E) -> Self {
        let mut error = Some(error);
        let boxed = match (&mut error as &mut dyn Any).downcast_mut::<Option<anyhow::Error>>() {
            // Its `Into` would hide the type of the original error.
            Some(error) => error.take().map(anyhow::Error::reallocate_into_boxed_dyn_error_without_backtrace),
            None => error.map(Into::into),
        };
        boxed.expect("the error is taken once").downcast().map_or_else(|other| Self(other.into()), |shared| *shared)
    }

    /// The original error or the first of its causes that is an `E`.
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        self.iter_chain().find_map(|error| error.downcast_ref())
    }

    fn iter_chain(&self) -> impl Iterator<Item = &(dyn Error + 'static)> {
        iter::successors(Some(&*self.0 as &dyn Error), |&error| error.source())
    }
}

impl From<anyhow::Error> for SharedError {
    fn from(error: anyhow::Error) -> Self {
        Self::new(error)
    }
}

impl Error for SharedError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}

impl fmt::Display for SharedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)?;
        let cause_count = if f.alternate() { usize::MAX } else { 0 };
        self.iter_chain().skip(1).take(cause_count).try_for_each(|cause| write!(f, ": {cause}"))
    }
}

impl fmt::Debug for SharedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:#}")
    }
}

impl PartialEq for SharedError {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for SharedError {}

/// An error that each of several collectors can get a clone of: any that is `Clone`.
#[diagnostic::on_unimplemented(
    message = "each collector needs a clone of the error, and `{Self}` is not `Clone`",
    note = "add `.map_err(SharedError::new)` before this operator"
)]
pub trait CloneError: Clone {}

#[diagnostic::do_not_recommend]
impl<E: Clone> CloneError for E {}
