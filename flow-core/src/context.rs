//! The context that a job carries across threads.

use crate::{Dispatcher, DispatcherRef, JobError};
use std::any::{Any, TypeId};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::{fmt, ops};
#[cfg(feature = "tokio")]
use {
    crate::util::tokio_context::{is_on_runtime_thread, run_in_runtime},
    tokio::runtime::Handle,
};

/// A job's dispatcher, name, failure handler and typed elements. A child inherits what its own context leaves out.
///
/// A dispatcher converts into a context, and `a + b` is `a` overridden by the parts of `b`. A job is not part of a
/// context, so nothing can swap a job's parent.
///
/// ```
/// use flowline::prelude::*;
///
/// struct User(&'static str);
///
/// let context = JobContext::from(dispatchers::io()).named("sync").with_element(User("ada"));
/// let user = run_blocking(with_context(context, async { JobContext::current().element::<User>().unwrap().0 }));
/// assert_eq!(user, "ada");
/// ```
///
/// ```compile_fail,E0277
/// use flowline::prelude::*;
///
/// let other = Scope::new(dispatchers::default());
/// run_blocking(with_context(other.job(), async {}));
/// ```
#[derive(Clone, Default)]
#[doc(alias = "CoroutineContext")]
pub struct JobContext {
    dispatcher: Option<DispatcherRef>,
    elements: Option<Arc<Elements>>,
}

#[derive(Clone, Default)]
struct Elements {
    name: Option<Arc<str>>,
    handler: Option<Arc<dyn Fn(JobError) + Send + Sync>>,
    typed: Vec<TypedElement>,
    /// Lets tokio's I/O and timers work wherever the job runs.
    #[cfg(feature = "tokio")]
    runtime: Option<Handle>,
}

#[derive(Clone)]
struct TypedElement {
    key: TypeId,
    value: Arc<dyn Any + Send + Sync>,
    around: Option<Arc<dyn ThreadElement>>,
}

/// A context element that sets up the thread for every poll of a job, as for a thread-local.
///
/// ```
/// use flowline::{ThreadElement, prelude::*};
/// use std::cell::Cell;
///
/// thread_local!(static REQUEST: Cell<u32> = const { Cell::new(0) });
///
/// struct Request(u32);
///
/// impl ThreadElement for Request {
///     fn around(&self, poll: &mut dyn FnMut()) {
///         let outer = REQUEST.replace(self.0);
///         poll();
///         REQUEST.set(outer);
///     }
/// }
///
/// let context = JobContext::from(dispatchers::io()).with_thread_element(Request(7));
/// assert_eq!(run_blocking(with_context(context, async { REQUEST.get() })), 7);
/// ```
#[doc(alias = "ThreadContextElement", alias = "asContextElement")]
pub trait ThreadElement: Send + Sync + 'static {
    /// Installs the element, calls `poll` once, and restores the thread. `poll` does not unwind.
    fn around(&self, poll: &mut dyn FnMut());
}

impl JobContext {
    /// An empty context, which inherits everything.
    pub const fn new() -> Self {
        Self { dispatcher: None, elements: None }
    }

    /// Sets the name that reports give the job.
    #[must_use]
    #[doc(alias = "CoroutineName")]
    pub fn named(mut self, name: impl Into<Arc<str>>) -> Self {
        self.edit().name = Some(name.into());
        self
    }

    /// Sets the handler for failures that nothing else observes. By default they are written to standard error.
    #[must_use]
    #[doc(alias = "CoroutineExceptionHandler")]
    pub fn on_failure(mut self, handler: impl Fn(JobError) + Send + Sync + 'static) -> Self {
        self.edit().handler = Some(Arc::new(handler));
        self
    }

    /// Adds an element, replacing any other of its type.
    #[must_use]
    pub fn with_element<T: Send + Sync + 'static>(mut self, element: T) -> Self {
        self.edit().insert(TypedElement { key: TypeId::of::<T>(), value: Arc::new(element), around: None });
        self
    }

    /// Adds an element that sets up the thread around every poll, replacing any other of its type.
    #[must_use]
    pub fn with_thread_element<T: ThreadElement>(mut self, element: T) -> Self {
        let element = Arc::new(element);
        self.edit().insert(TypedElement { key: TypeId::of::<T>(), value: element.clone(), around: Some(element) });
        self
    }

    /// The dispatcher, if this context names one.
    #[inline]
    pub fn dispatcher(&self) -> Option<&DispatcherRef> {
        self.dispatcher.as_ref()
    }

    /// The name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.elements.as_ref()?.name.as_deref()
    }

    /// The element of type `T`, if it has one.
    pub fn element<T: 'static>(&self) -> Option<&T> {
        self.elements.as_ref()?.typed.iter().find_map(|element| element.value.downcast_ref())
    }

    /// Whether it sets nothing.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.dispatcher.is_none() && self.elements.is_none()
    }

    fn edit(&mut self) -> &mut Elements {
        Arc::make_mut(self.elements.get_or_insert_default())
    }

    /// Fills in what this context leaves out from `outer`.
    #[inline]
    pub(crate) fn inherit_from(self, outer: &Self) -> Self {
        let elements = match (self.elements, &outer.elements) {
            (Some(own), Some(outer)) => Some(Arc::new(own.inherit_from(outer))),
            (own, outer) => own.or_else(|| outer.clone()),
        };
        Self { dispatcher: self.dispatcher.or_else(|| outer.dispatcher.clone()), elements }
    }

    #[inline]
    pub(crate) fn or_dispatcher(mut self, fallback: impl FnOnce() -> DispatcherRef) -> Self {
        self.dispatcher.get_or_insert_with(fallback);
        self
    }

    /// Whether a poll on this thread has to install a thread element or a tokio runtime.
    #[inline]
    pub(crate) fn needs_installation(&self) -> bool {
        self.elements.as_deref().is_some_and(Elements::needs_installation)
    }

    /// Runs `poll` with the thread elements and the tokio runtime installed.
    #[inline]
    pub(crate) fn run_in_elements<R>(&self, poll: impl FnOnce() -> R) -> R {
        let mut call = Some(poll);
        let mut poll = || call.take().expect("`ThreadElement::around` must call `poll` only once")();
        let Some(elements) = &self.elements else { return poll() };
        let mut result = None;
        let poll: &mut dyn FnMut() = &mut || result = Some(catch_unwind(AssertUnwindSafe(&mut poll)));
        #[cfg(feature = "tokio")]
        let poll: &mut dyn FnMut() = &mut || match &elements.runtime {
            Some(runtime) => {
                run_in_runtime(runtime, self.dispatcher().is_none_or(|own| own.allows_blocking()), &mut *poll)
            }
            None => poll(),
        };
        install_elements(&elements.typed, poll);
        let result = result.expect("`ThreadElement::around` must call `poll`");
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// The tokio runtime that the caller is in, unless this context carries it.
    #[cfg(feature = "tokio")]
    #[inline]
    fn get_missing_runtime(&self) -> Option<Handle> {
        let carried = self.elements.as_ref().and_then(|elements| elements.runtime.as_ref());
        Handle::try_current().ok().filter(|runtime| carried.is_none_or(|carried| carried.id() != runtime.id()))
    }

    /// Whether [`with_runtime`](Self::with_runtime) would change it.
    #[inline]
    pub(crate) fn lacks_runtime(&self) -> bool {
        cfg_select! {
            feature = "tokio" => self.get_missing_runtime().is_some(),
            _ => false,
        }
    }

    /// Adds the tokio runtime that the caller is in.
    #[inline]
    pub(crate) fn with_runtime(self) -> Self {
        #[cfg(feature = "tokio")]
        if let Some(runtime) = self.get_missing_runtime() {
            let mut context = self;
            context.edit().runtime = Some(runtime);
            return context;
        }
        self
    }

    pub(crate) fn handler(&self) -> Option<&(dyn Fn(JobError) + Send + Sync)> {
        self.elements.as_ref()?.handler.as_deref()
    }
}

fn install_elements(elements: &[TypedElement], poll: &mut dyn FnMut()) {
    match elements {
        [] => poll(),
        [TypedElement { around: Some(element), .. }, rest @ ..] => element.around(&mut || install_elements(rest, poll)),
        [_, rest @ ..] => install_elements(rest, poll),
    }
}

impl Elements {
    fn needs_installation(&self) -> bool {
        #[cfg(feature = "tokio")]
        if self.runtime.is_some() && !is_on_runtime_thread() {
            return true;
        }
        self.typed.iter().any(|element| element.around.is_some())
    }

    fn insert(&mut self, element: TypedElement) {
        self.typed.retain(|other| other.key != element.key);
        self.typed.push(element);
    }

    fn inherit_from(&self, outer: &Self) -> Self {
        let mut all = outer.clone();
        all.name = self.name.clone().or(all.name);
        all.handler = self.handler.clone().or(all.handler);
        #[cfg(feature = "tokio")]
        all.runtime.clone_from(if self.runtime.is_some() { &self.runtime } else { &outer.runtime });
        self.typed.iter().for_each(|element| all.insert(element.clone()));
        all
    }
}

impl From<DispatcherRef> for JobContext {
    fn from(dispatcher: DispatcherRef) -> Self {
        Self { dispatcher: Some(dispatcher), elements: None }
    }
}

impl From<&DispatcherRef> for JobContext {
    fn from(dispatcher: &DispatcherRef) -> Self {
        dispatcher.clone().into()
    }
}

impl<D: Dispatcher> From<D> for JobContext {
    fn from(dispatcher: D) -> Self {
        DispatcherRef::new(dispatcher).into()
    }
}

impl<C: Into<JobContext>> ops::Add<C> for JobContext {
    type Output = Self;

    fn add(self, overrides: C) -> Self {
        overrides.into().inherit_from(&self)
    }
}

impl fmt::Debug for JobContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut context = f.debug_struct("JobContext");
        context.field("dispatcher", &self.dispatcher).field("name", &self.name()).finish_non_exhaustive()
    }
}
