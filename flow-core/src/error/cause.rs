//! The causes of an error of any type, as text.
//!
//! An error only has to be `Display` and `Debug`, so generic code cannot call `Error::source` on it.

use super::{JobError, SharedError};
use crate::Failure;
use std::any::Any;
use std::error::Error;
use std::sync::Arc;
use std::{fmt, io};

/// One link of a cause chain.
#[derive(Clone)]
pub(super) struct Cause {
    message: String,
    source: Option<Box<Cause>>,
}

impl Cause {
    /// Returns the causes that the formatted output of `error` contains. `message` is its `Display` output.
    pub(super) fn find_cause<E: Failure + 'static>(
        error: &E,
        message: &str,
        format_debug: fn(&E) -> Option<String>,
    ) -> Option<Self> {
        if let Some(error) = downcast_error(error) {
            return error.source().map(Self::copy_chain);
        }
        // `anyhow` and `eyre` append their chain in the alternate form. A derived `Debug` shows the fields of the
        // others.
        let alternate = format!("{:#}", error.as_display());
        let debug =
            || format_debug(error).filter(|debug| !debug.starts_with(message) && *debug != format!("{message:?}"));
        let chain = alternate.strip_prefix(message).and_then(|rest| rest.strip_prefix(": "));
        chain.map(str::to_owned).or_else(debug).map(|message| Self { message, source: None })
    }

    fn copy_chain(error: &(dyn Error + 'static)) -> Self {
        Self { message: error.to_string(), source: error.source().map(Self::copy_chain).map(Box::new) }
    }
}

/// `error` as an `Error`, if it has one of the common types that can wrap any other.
fn downcast_error(error: &dyn Any) -> Option<&dyn Error> {
    None.or_else(|| Some(&**error.downcast_ref::<Box<dyn Error + Send + Sync>>()? as &dyn Error))
        .or_else(|| Some(error.downcast_ref::<Arc<dyn Error + Send + Sync>>()? as _))
        .or_else(|| Some(error.downcast_ref::<io::Error>()? as _))
        .or_else(|| Some(error.downcast_ref::<SharedError>()? as _))
        .or_else(|| Some(error.downcast_ref::<JobError>()? as _))
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for Cause {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}
