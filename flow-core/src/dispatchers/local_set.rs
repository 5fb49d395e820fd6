//! Bodies that are not `Send`. They stay in a table on their thread, and the job holds only a key to it, so no other
//! thread can poll or drop them.

use crate::util::panic::catch_panic;
use crate::{DispatcherRef, JobContext};
use slab::Slab;
use std::any::Any;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll};

/// The interface of a job whose body is in a table.
pub(crate) trait LocalJob {
    fn cancel(&self);

    fn is_completed(&self) -> bool;

    fn join(&self) -> Pin<Box<dyn Future<Output = ()>>>;
}

type Body<T> = Pin<Box<dyn Future<Output = T>>>;

struct LocalFutureTable {
    /// Never reused, so a job that outlives its table finds none.
    id: u64,
    dispatcher: DispatcherRef,
    /// The form of `dispatcher` that runs jobs inline, if it has one.
    immediate: Option<DispatcherRef>,
    jobs: RefCell<Vec<Box<dyn LocalJob>>>,
    /// Each is a `Body`, or `None` while it is being polled.
    bodies: RefCell<Slab<Option<Box<dyn Any>>>>,
}

thread_local! {
    /// The innermost is last. It has no destructor, so a `LocalSet` that another thread-local owns can still close in
    /// order.
    static TABLES: RefCell<ManuallyDrop<Vec<Rc<LocalFutureTable>>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// Registers a dispatcher that runs tasks only on this thread as the one for the thread's local jobs.
///
/// Dropping it cancels those that are left, and drops their bodies.
pub(crate) struct LocalSet(Rc<LocalFutureTable>);

impl LocalSet {
    pub(crate) fn new(dispatcher: DispatcherRef, immediate: Option<DispatcherRef>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let table = Rc::new(LocalFutureTable {
            id,
            dispatcher,
            immediate,
            jobs: RefCell::default(),
            bodies: RefCell::default(),
        });
        TABLES.with_borrow_mut(|tables| tables.push(table.clone()));
        Self(table)
    }

    /// Cancels the jobs that have been launched since the last call, and returns those that have yet to end.
    pub(crate) fn cancel_jobs(&self) -> Vec<Box<dyn LocalJob>> {
        let mut jobs = self.0.jobs.take();
        jobs.iter().for_each(|job| job.cancel());
        jobs.retain(|job| !job.is_completed());
        jobs
    }
}

impl Drop for LocalSet {
    fn drop(&mut self) {
        self.cancel_jobs();
        TABLES.with_borrow_mut(|tables| {
            tables.retain(|table| table.id != self.0.id);
            tables.shrink_to_fit();
        });
    }
}

impl Drop for LocalFutureTable {
    fn drop(&mut self) {
        self.bodies.get_mut().drain().for_each(|body| _ = catch_panic(|| drop(body)));
    }
}

fn table(id: u64) -> Option<Rc<LocalFutureTable>> {
    TABLES.with_borrow(|tables| tables.iter().rfind(|table| table.id == id).cloned())
}

#[track_caller]
fn get_innermost_table() -> Rc<LocalFutureTable> {
    #[cfg(all(target_family = "wasm", target_os = "unknown"))]
    let _opened_on_first_use = super::main();
    // A nested `run_blocking` may be running a job of an outer one, whose local jobs must outlive the nested call.
    let is_current = |table: &&Rc<LocalFutureTable>| {
        let current = JobContext::with_current(|job| job?.dispatcher().cloned());
        current.is_some() && (current.as_ref() == Some(&table.dispatcher) || current == table.immediate)
    };
    TABLES.with_borrow(|tables| tables.iter().rfind(is_current).or(tables.last()).cloned()).expect(
        "a local job needs a thread with its own dispatcher: launch it under `run_blocking` or on the thread of a \
         `MainLoop`, or make it `Send`",
    )
}

/// This thread's dispatcher, in its immediate form if `context` names that.
#[track_caller]
pub(crate) fn get_local_dispatcher(context: &JobContext) -> DispatcherRef {
    let table = get_innermost_table();
    table.immediate.as_ref().filter(|&own| context.dispatcher() == Some(own)).unwrap_or(&table.dispatcher).clone()
}

pub(crate) fn register_job(job: impl LocalJob + 'static) {
    let table = get_innermost_table();
    let mut jobs = table.jobs.take();
    if jobs.len() == jobs.capacity() {
        jobs.retain(|job| !job.is_completed());
        jobs.reserve(jobs.len());
    }
    jobs.push(Box::new(job));
    jobs.append(&mut table.jobs.borrow_mut());
    table.jobs.replace(jobs);
}

pub(crate) fn store_local_future<F: Future + 'static, T: 'static>(
    body: F,
    convert: fn(F::Output) -> T,
) -> LocalFutureHandle<T> {
    let (table, body): (_, Body<T>) = (get_innermost_table(), Box::pin(async move { convert(body.await) }));
    let key = table.bodies.borrow_mut().insert(Some(Box::new(body)));
    LocalFutureHandle { table: table.id, key, output: PhantomData }
}

/// A handle to a body in a `LocalFutureTable`.
pub(crate) struct LocalFutureHandle<T> {
    table: u64,
    key: usize,
    output: PhantomData<fn() -> T>,
}

impl<T: 'static> Future for LocalFutureHandle<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let table = table(self.table).expect("a local job's dispatcher ran it on another thread");
        let mut body = table.bodies.borrow_mut()[self.key].take().expect("one poll at a time");
        let polled = body.downcast_mut::<Body<T>>().expect("stored with this type").as_mut().poll(cx);
        table.bodies.borrow_mut()[self.key] = Some(body);
        polled
    }
}

/// On any other thread the body stays in the table, and is dropped with that.
impl<T> Drop for LocalFutureHandle<T> {
    fn drop(&mut self) {
        let _body = table(self.table).map(|table| table.bodies.borrow_mut().remove(self.key));
    }
}
