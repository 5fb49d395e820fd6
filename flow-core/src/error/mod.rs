//! Why a job did not finish, in one type that keeps the original error.

mod cause;
mod shared;

pub use shared::{CloneError, SharedError};

use crate::Failure;
use cause::Cause;
use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use std::any::Any;
use std::cell::Cell;
use std::error::Error;
use std::ops::Deref;
use std::panic::Location;
use std::sync::Arc;
use std::{fmt, iter};

/// Why a job did not finish: it was cancelled, it returned an error, it panicked, its dispatcher refused it, or a
/// producer that it collected was [aborted](Self::is_aborted).
///
/// Its [`source`](Error::source) has the causes of the original error, as text. They are the chain of an `anyhow` error
/// or a boxed `dyn Error`, and the `Debug` form of any other type.
///
/// ```
/// use flowline::prelude::*;
/// use std::io;
///
/// let failed = run_blocking(scope(async |scope| {
///     scope.launch(async { Err(io::Error::from(io::ErrorKind::NotFound)) });
/// }));
/// let error: io::Error = failed.unwrap_err().downcast().unwrap();
/// assert_eq!(error.kind(), io::ErrorKind::NotFound);
/// ```
#[derive(Clone)]
#[doc(alias = "CancellationException")]
pub struct JobError(Option<Arc<JobErrorInner>>);

struct JobErrorInner {
    kind: Kind,
    message: String,
    /// The error or the panic's payload, until it is taken.
    value: RwLock<Option<Box<dyn Any + Send + Sync>>>,
    cause: Option<Cause>,
    /// `None` if it began outside any job.
    origin: Option<JobBacktrace>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Error,
    Panic,
    Refusal,
    Abort,
}

/// The job in which a failure began, and those above it.
#[derive(Clone)]
pub(crate) struct JobBacktrace {
    job: JobFrame,
    ancestors: Arc<[JobFrame]>,
}

#[derive(Clone)]
pub(crate) struct JobFrame {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) site: &'static Location<'static>,
}

impl JobBacktrace {
    /// A failure in each of many nested jobs must not cost the square of their number.
    const MAX_ANCESTORS: usize = 32;

    pub(crate) fn new(job: JobFrame, ancestors: impl Iterator<Item = JobFrame>) -> Self {
        Self { job, ancestors: ancestors.take(Self::MAX_ANCESTORS).collect() }
    }
}

impl fmt::Display for JobFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "the job {name:?}, launched at {}", self.site),
            None => write!(f, "the job launched at {}", self.site),
        }
    }
}

thread_local! {
    /// The last panic that this thread has resumed: its payload's address, its message, and where it began. The payload
    /// itself cannot carry that, as users may catch it and expect their own type.
    static RESUMED: Cell<Option<(usize, String, JobBacktrace)>> = const { Cell::new(None) };
}

fn get_payload_address(payload: &Payload) -> usize {
    std::ptr::from_ref(&**payload).addr()
}

type Payload = Box<dyn Any + Send>;

impl JobError {
    pub(crate) const CANCELLED: Self = Self(None);

    fn new(
        kind: Kind,
        message: String,
        value: impl Any + Send + Sync,
        cause: Option<Cause>,
        origin: Option<JobBacktrace>,
    ) -> Self {
        Self(Some(Arc::new(JobErrorInner { kind, message, value: RwLock::new(Some(Box::new(value))), cause, origin })))
    }

    /// Another job's failure that a body returns is propagated unchanged. Its cancellation becomes an ordinary error.
    pub(crate) fn from_error(error: impl Failure + fmt::Debug + Send + Sync + 'static, origin: JobBacktrace) -> Self {
        Self::wrap_error(error, |error| Some(format!("{error:?}")), |error| error, origin)
    }

    /// [`from_error`](Self::from_error) for an error that may be neither `Debug` nor `Sync`. It can be taken, but not
    /// borrowed.
    pub(crate) fn from_send_error(error: impl Failure + Send + 'static, origin: JobBacktrace) -> Self {
        Self::wrap_error(error, |_| None, Mutex::new, origin)
    }

    fn wrap_error<E: Failure + 'static, V: Any + Send + Sync>(
        error: E,
        format_debug: fn(&E) -> Option<String>,
        store: fn(E) -> V,
        origin: JobBacktrace,
    ) -> Self {
        if let Some(propagated) = (&error as &dyn Any).downcast_ref::<Self>().filter(|error| !error.is_cancelled()) {
            return propagated.clone();
        }
        let message = error.as_display().to_string();
        let cause = Cause::find_cause(&error, &message, format_debug);
        Self::new(Kind::Error, message, store(error), cause, Some(origin))
    }

    /// The error for the collectors of `producer`, which has stopped early for `reason`.
    #[doc(hidden)]
    pub fn from_abort(producer: &str, reason: &str) -> Self {
        Self::new(Kind::Abort, format!("{producer} did not complete: {reason}"), (), None, None)
    }

    /// [`from_abort`](Self::from_abort) for a producer whose job, at `origin`, has ended with `reason`.
    pub(crate) fn from_aborted_job(producer: &str, reason: Self, origin: JobBacktrace) -> Self {
        let cause = reason.0.as_ref().and_then(|inner| inner.cause.clone());
        Self::new(Kind::Abort, format!("{producer} did not complete: {reason}"), reason, cause, Some(origin))
    }

    /// The message for a panic with this payload.
    #[doc(hidden)]
    pub fn describe_panic(payload: &(dyn Any + Send)) -> String {
        let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        format!("panicked: {}", text.unwrap_or("(no message)"))
    }

    pub(crate) fn from_panic(payload: Payload, origin: JobBacktrace) -> Self {
        let message = Self::describe_panic(&*payload);
        let origin = match RESUMED.try_with(Cell::take) {
            Ok(Some((resumed, resumed_message, first)))
                if resumed == get_payload_address(&payload) && resumed_message == message =>
            {
                first
            }
            _ => origin,
        };
        Self::new(Kind::Panic, message, Mutex::new(payload), None, Some(origin))
    }

    pub(crate) fn from_refusal(message: String, origin: JobBacktrace) -> Self {
        Self::new(Kind::Refusal, message, (), None, Some(origin))
    }

    fn kind(&self) -> Option<Kind> {
        self.0.as_ref().map(|inner| inner.kind)
    }

    /// Whether the job was cancelled, by a call or by a refusal, and did not fail.
    pub fn is_cancelled(&self) -> bool {
        matches!(self.kind(), None | Some(Kind::Refusal))
    }

    /// Whether the job was cancelled because its dispatcher would not run it.
    pub fn is_refused(&self) -> bool {
        self.kind() == Some(Kind::Refusal)
    }

    /// Whether the job collected a channel, a shared flow or a subflow whose producer stopped before completing.
    ///
    /// If that producer was a job, [`downcast`](Self::downcast) gives the `JobError` that stopped it.
    pub fn is_aborted(&self) -> bool {
        self.kind() == Some(Kind::Abort)
    }

    /// Whether the job, or a child of it, panicked.
    pub fn is_panic(&self) -> bool {
        self.kind() == Some(Kind::Panic)
    }

    /// Whether it has a cause other than an ordinary cancellation.
    #[doc(hidden)]
    pub fn has_cause(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// Borrows the error that the job or its child returned, if it is an `E` and has not been taken.
    pub fn downcast_ref<E: 'static>(&self) -> Option<impl Deref<Target = E>> {
        RwLockReadGuard::try_map(self.0.as_ref()?.value.read(), |value| value.as_ref()?.downcast_ref()).ok()
    }

    /// Takes the error that the job or its child returned. Clones of `self` keep only its message.
    ///
    /// # Errors
    ///
    /// Returns `self` if the error is not an `E`, or if a clone has taken it or is borrowing it.
    pub fn downcast<E: 'static>(self) -> Result<E, Self> {
        self.take().or_else(|| self.take().map(Mutex::into_inner)).ok_or(self)
    }

    fn take<E: 'static>(&self) -> Option<E> {
        let value = self.0.as_ref()?.value.try_write()?.take_if(|value| value.is::<E>())?;
        value.downcast().ok().map(|value| *value)
    }

    /// Resumes the panic in the caller if the job panicked, and otherwise returns `self`.
    #[must_use]
    pub fn resume_panic(self) -> Self {
        if let Some(inner) = self.0.as_ref().filter(|_| self.is_panic()) {
            let payload = self.take::<Mutex<Payload>>();
            let payload = payload.map_or_else(|| Box::new(self.to_string()) as Payload, Mutex::into_inner);
            let resumed_panic =
                inner.origin.clone().map(|origin| (get_payload_address(&payload), inner.message.clone(), origin));
            let _ = RESUMED.try_with(|resumed| resumed.set(resumed_panic));
            std::panic::resume_unwind(payload);
        }
        self
    }

    /// The name of the job in which the failure began, if it has one.
    pub fn job_name(&self) -> Option<&str> {
        self.0.as_ref()?.origin.as_ref()?.job.name.as_deref()
    }

    /// Where the job in which the failure began was launched. `None` for an ordinary cancellation.
    pub fn launch_site(&self) -> Option<&'static Location<'static>> {
        Some(self.0.as_ref()?.origin.as_ref()?.job.site)
    }
}

/// The message alone. The alternate form, `{:#}`, adds its causes, the job in which it began, and up to 32 jobs above
/// that.
impl fmt::Display for JobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(inner) = &self.0 else { return f.write_str("the job was cancelled") };
        f.write_str(&inner.message)?;
        if !f.alternate() {
            return Ok(());
        }
        iter::successors(self.source(), |&cause| cause.source())
            .try_for_each(|cause| write!(f, "\n  cause: {cause}"))?;
        let Some(origin) = &inner.origin else { return Ok(()) };
        write!(f, "\n     in {}", origin.job)?;
        origin.ancestors.iter().try_for_each(|job| write!(f, "\n  under {job}"))
    }
}

impl fmt::Debug for JobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JobError({self:#})")
    }
}

impl Error for JobError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.0.as_ref()?.cause.as_ref()?)
    }
}
