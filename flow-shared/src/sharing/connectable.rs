//! A shared flow whose upstream is started and stopped by explicit calls.

use super::fusion::create_shared_state;
use super::job::close_shared_state;
use super::sink::SharingSink;
use crate::shared_flow::{CurrentSharedFlow, SharedFlowState};
use crate::{SharedFlow, SharedSubscription};
use flow_core::internal::primitives::Mutex;
use flow_core::internal::{CloseReason, create_abort_error, report_if_cancelled};
use flow_core::operator::remove_upstream_buffer;
use flow_core::{
    BoxExt, BoxFlow, Collector, Failure, Flow, Job, JobContext, JobError, Never, QueueSettings, ScopeHandle, Start,
    impl_opaque_debug,
};
use std::fmt::Debug;
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

/// The flow that [`into_connectable`](crate::SharingExt::into_connectable) returns. Clones are handles to the same flow.
///
/// If all handles are dropped while subscribers wait for a connection, those get an
/// [abort](flow_operators::ErrorExt::catch_abort).
#[must_use = "the upstream does nothing until `connect` is called"]
pub struct ConnectableFlow<T, E = Never> {
    view: SharedFlow<T, E>,
    /// `None` while this handle is collected, since it can then no longer connect.
    connector: Option<Arc<Connector<T, E>>>,
}

struct Connector<T, E> {
    upstream: BoxFlow<T, E>,
    context: JobContext,
    queue: QueueSettings,
    replay: usize,
    current_flow: Arc<CurrentSharedFlow<T, E>>,
    connection: Mutex<Connection<T, E>>,
}

/// One run of the upstream, and the subscribers that it is for.
struct Connection<T, E> {
    shared: Arc<SharedFlowState<T, E>>,
    /// `None` before `connect`.
    job: Option<Job>,
}

fn create_connection<T, E>(queue: QueueSettings, replay: usize) -> Connection<T, E> {
    let shared = create_shared_state(queue, replay);
    if queue.capacity.is_none() {
        shared.follow_fastest_subscriber(queue.slots());
    }
    Connection { shared, job: None }
}

impl<T, E> Connector<T, E> {
    /// Makes later subscribers wait for a new connection. Returns the old one, to drop after unlocking.
    fn replace_connection(&self, connection: &mut Connection<T, E>) -> Connection<T, E> {
        let next = create_connection(self.queue, self.replay);
        self.current_flow.try_switch(None, &next.shared);
        mem::replace(connection, next)
    }

    fn reset_if(&self, is_over: impl FnOnce(&Connection<T, E>) -> bool) {
        let mut connection = self.connection.lock();
        let _previous = is_over(&connection).then(|| self.replace_connection(&mut connection));
        drop(connection);
    }
}

impl<T, E> Connection<T, E> {
    fn has_ended(&self) -> bool {
        self.shared.is_closed() || self.job.as_ref().is_some_and(Job::is_cancelled)
    }
}

impl<T, E> Drop for Connection<T, E> {
    fn drop(&mut self) {
        if self.job.is_none() {
            let abort = JobError::from_abort("a connectable flow", "it was dropped before `connect` was called");
            _ = self.shared.close(CloseReason::Aborted(abort));
        }
    }
}

impl<T: Clone + Send + Sync + 'static, E: Failure + Clone + Debug + Send + Sync + 'static> ConnectableFlow<T, E> {
    pub(super) fn new(mut upstream: impl Flow<Item = T, Error = E> + Clone + Send + 'static, replay: usize) -> Self {
        let (context, queue) = remove_upstream_buffer(&mut upstream);
        let connection = create_connection(queue, replay);
        let current_flow = CurrentSharedFlow::new(connection.shared.clone());
        let (view, connection) = (current_flow.clone().into_shared_flow(), Mutex::new(connection));
        let connector = Connector { upstream: upstream.boxed(), context, queue, replay, current_flow, connection };
        Self { view, connector: Some(Arc::new(connector)) }
    }

    /// Starts the upstream in a job of `scope`, and returns that job. While one is running, it returns that one.
    ///
    /// Cancelling the job disconnects: the subscribers get their queued values and then an
    /// [abort](flow_operators::ErrorExt::catch_abort), and later ones wait for the next `connect`. After the upstream has
    /// ended, this runs it again with an empty replay cache. An error that no subscriber gets goes to the failure handler
    /// of `scope`.
    ///
    /// ```
    /// use flowline::{prelude::*, test::run_test};
    /// use std::time::Duration;
    ///
    /// run_test(async {
    ///     let ticks = interval(Duration::from_secs(1)).into_connectable(0);
    ///     let connection = ticks.connect(&current_scope());
    ///     delay(Duration::from_millis(2500)).await;
    ///     assert_eq!(ticks.first().await, Some(2));
    ///     connection.cancel();
    /// });
    /// ```
    #[track_caller]
    pub fn connect(&self, scope: &ScopeHandle) -> Job {
        let connector = self.get_connector();
        let upstream = connector.upstream.clone();
        let mut connection = connector.connection.lock();
        let _previous = connection.has_ended().then(|| connector.replace_connection(&mut connection));
        if let Some(job) = &connection.job {
            return job.clone();
        }
        let (shared, target) = (connection.shared.clone(), connection.shared.clone());
        let run = async move {
            let result = target.clone().collect_upstream(upstream, None).await;
            close_shared_state(target, result.or_else(report_if_cancelled)).await;
        };
        // It starts after the unlock, since a subscriber that it resumes may call `connect`.
        let lazy_scope = scope.with(connector.context.clone()).start(Start::Lazy);
        let job = connection.job.insert(lazy_scope.launch(run)).clone();
        drop(connection);
        let (connector, cancelled, completed) = (Arc::downgrade(connector), job.clone(), job.clone());
        let is_current = move |connection: &Connection<T, E>| connection.job.as_ref() == Some(&cancelled);
        job.on_cancel(move || connector.upgrade().into_iter().for_each(|it| it.reset_if(&is_current)));
        job.on_completion(move |error| {
            error.inspect(|_| _ = shared.close(CloseReason::Aborted(create_abort_error("`connect`", &completed))));
        });
        job.start();
        job
    }
}

impl<T, E> ConnectableFlow<T, E> {
    fn get_connector(&self) -> &Arc<Connector<T, E>> {
        self.connector.as_ref().expect("clone a flow before it is collected, not during")
    }

    /// Subscribes now, and not at the first poll, so that nothing is missed after a `connect`.
    pub fn subscribe(&self) -> SharedSubscription<T, E> {
        self.view.subscribe()
    }

    /// A handle that can subscribe, and cannot connect.
    pub fn as_shared_flow(&self) -> SharedFlow<T, E> {
        self.view.clone()
    }

    /// If the upstream has ended, forgets the replay cache and the ending, so that later subscribers wait for the next
    /// [`connect`](Self::connect).
    ///
    /// ```
    /// use flowline::{prelude::*, test::run_test};
    ///
    /// run_test(async {
    ///     let numbers = from_iter(1..=3).into_connectable(0);
    ///     numbers.connect(&current_scope()).join().await;
    ///     numbers.reset();
    ///     let subscription = numbers.subscribe();
    ///     numbers.connect(&current_scope());
    ///     assert_eq!(subscription.to_vec().await, [1, 2, 3]);
    /// });
    /// ```
    pub fn reset(&self) {
        self.get_connector().reset_if(Connection::has_ended);
    }
}

impl<T: Clone, E: Failure + Clone> Flow for ConnectableFlow<T, E> {
    type Item = T;
    type Error = E;

    fn poll_collect<C: Collector<T> + ?Sized>(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        out: &mut C,
    ) -> Poll<Result<(), E>> {
        let this = self.get_mut();
        this.connector = None;
        Pin::new(&mut this.view).poll_collect(cx, out)
    }
}

impl<T, E> Clone for ConnectableFlow<T, E> {
    fn clone(&self) -> Self {
        Self { view: self.view.clone(), connector: self.connector.clone() }
    }
}

impl_opaque_debug!(ConnectableFlow<T, E>);
