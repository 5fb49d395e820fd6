//! When a shared upstream starts and stops.

use super::job::SharingConfig;
use crate::SubscriptionCount;
use crate::subscription_count::{DemandWatcher, Generation};
use flow_core::{BoxExt, Emitter, Flow, Never, OnceBoxFlow, flow, flow_of, with_timeout};
use flow_operators::prelude::*;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// What a [custom policy](SharingStarted::custom) instructs the sharing job to do. A repeat of the last command is
/// ignored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SharingCommand {
    /// Collect the upstream, once the cleanup of any earlier run has finished.
    Start,
    /// Cancel the upstream.
    Stop,
    /// Cancel the upstream, and clear the replay cache or set the state to its initial value.
    StopAndResetReplayCache,
}

/// When [`share_in`](crate::SharingExt::share_in) and the related operators run their upstream.
///
/// Some policies run it again, so all of them require a `Clone` upstream. [`StartOnce`] accepts one that is not.
#[derive(Clone)]
pub struct SharingStarted(StartPolicy);

#[derive(Clone)]
pub(super) enum StartPolicy {
    Once(StartOnce),
    WhileSubscribed { stop_timeout: Duration, replay_expiry: Duration },
    Commanded(Arc<dyn Fn(SubscriptionCount) -> OnceBoxFlow<SharingCommand> + Send + Sync>),
}

impl SharingStarted {
    /// Starts as soon as the sharing job runs, and never stops. Values beyond the replay are lost to later subscribers.
    pub const fn eagerly() -> Self {
        Self(StartPolicy::Once(StartOnce::Eagerly))
    }

    /// Starts with the first subscriber, which misses nothing, and never stops.
    #[doc(alias = "autoConnect")]
    pub const fn lazily() -> Self {
        Self(StartPolicy::Once(StartOnce::Lazily))
    }

    /// Starts with a subscriber, and stops `stop_timeout` after the last has left. A new subscriber cancels the timer,
    /// however briefly it stays. The replay cache is kept. An upstream that has completed runs again only after a stop.
    ///
    /// With a `stop_timeout` of zero, a subscriber that comes after the last has left always gets a new run, and no
    /// later value of the old one.
    #[doc(alias = "WhileSubscribed", alias = "refCount")]
    pub const fn while_subscribed(stop_timeout: Duration) -> Self {
        Self::while_subscribed_with_expiry(stop_timeout, Duration::MAX)
    }

    /// [`while_subscribed`](Self::while_subscribed), and `replay_expiry` after the stop the replay cache is cleared, or
    /// the state is set to its initial value.
    ///
    /// ```
    /// use flowline::{prelude::*, test::run_test};
    /// use std::time::Duration;
    ///
    /// run_test(async {
    ///     let scope = Scope::new(dispatchers::default());
    ///     let started = SharingStarted::while_subscribed_with_expiry(Duration::from_secs(5), Duration::from_secs(60));
    ///     let price = flow_of([Some(42)]).state_in(&scope, started, None);
    ///     assert_eq!(price.clone().find(Option::is_some).await, Some(Some(42)));
    ///     delay(Duration::from_secs(64)).await;
    ///     assert_eq!(price.value(), Some(42));
    ///     delay(Duration::from_secs(2)).await;
    ///     assert_eq!(price.value(), None);
    /// });
    /// ```
    pub const fn while_subscribed_with_expiry(stop_timeout: Duration, replay_expiry: Duration) -> Self {
        Self(StartPolicy::WhileSubscribed { stop_timeout, replay_expiry })
    }

    /// Your own policy: `commands` turns the subscription count into [`SharingCommand`]s. The count that it is given
    /// has missed no change since sharing began. If the commands complete, the last one stays in force. Commands that
    /// accumulate while a run cleans up merge into the last.
    ///
    /// ```
    /// use flowline::{SharingCommand, prelude::*, test::run_test};
    ///
    /// run_test(async {
    ///     let scope = Scope::new(dispatchers::default());
    ///     let for_two = SharingStarted::custom(|count| count.filter(|&n| n >= 2).map(|_| SharingCommand::Start));
    ///     let cards = flow_of([7, 9]).share_in(&scope, for_two, 0);
    ///     let hands = cards.clone().zip(cards, |a, b| (a, b)).take(2);
    ///     assert_eq!(hands.to_vec().await, [(7, 7), (9, 9)]);
    /// });
    /// ```
    #[doc(alias = "command")]
    pub fn custom<Commands>(commands: impl Fn(SubscriptionCount) -> Commands + Send + Sync + 'static) -> Self
    where
        Commands: Flow<Item = SharingCommand, Error = Never> + Send + 'static,
    {
        Self(StartPolicy::Commanded(Arc::new(move |count| commands(count).boxed_once())))
    }
}

/// A command as the sharing job gets it.
#[derive(Clone, Copy)]
pub(super) struct RunCommand {
    pub(super) command: SharingCommand,
    /// The command, or one that was merged into it, resets the replay cache.
    pub(super) resets: bool,
    /// The generation of subscribers that the run is for, if it must not serve a later one.
    pub(super) generation: Option<Generation>,
}

impl From<SharingCommand> for RunCommand {
    fn from(command: SharingCommand) -> Self {
        Self { command, resets: command == SharingCommand::StopAndResetReplayCache, generation: None }
    }
}

impl StartPolicy {
    pub(super) fn stops_immediately(&self) -> bool {
        matches!(self, Self::WhileSubscribed { stop_timeout: Duration::ZERO, .. })
    }

    pub(super) fn resets_immediately(&self) -> bool {
        matches!(self, Self::WhileSubscribed { stop_timeout: Duration::ZERO, replay_expiry: Duration::ZERO })
    }

    pub(super) fn create_commands(&self, count: SubscriptionCount) -> OnceBoxFlow<RunCommand> {
        let mut watcher = DemandWatcher::new(&count);
        match *self {
            Self::Once(StartOnce::Eagerly) => flow_of([SharingCommand::Start.into()]).boxed_once(),
            Self::Once(StartOnce::Lazily) => {
                let first_demand = from_future(async move { watcher.wait_until(|it| it.generation > 0).await });
                first_demand.filter_map(|demand| demand.map(|_| SharingCommand::Start.into())).boxed_once()
            }
            Self::WhileSubscribed { stop_timeout, replay_expiry } => {
                flow(async move |out| _ = follow_demand(watcher, stop_timeout, replay_expiry, out).await).boxed_once()
            }
            Self::Commanded(ref commands) => {
                let run_commands = commands(count).distinct_until_changed().map(RunCommand::from);
                run_commands
                    .buffer_merging(1, |old, new| RunCommand { resets: old.resets || new.resets, ..new })
                    .boxed_once()
            }
        }
    }
}

/// The commands of `while_subscribed`. It acts on the present demand, so a slow cleanup leaves it no backlog.
async fn follow_demand(
    mut watcher: DemandWatcher,
    stop_timeout: Duration,
    replay_expiry: Duration,
    mut out: Emitter<RunCommand>,
) -> Option<Never> {
    let mut served = 0;
    loop {
        served = watcher.wait_until(|demand| demand.generation > served).await?.generation;
        out.emit(RunCommand { generation: stop_timeout.is_zero().then_some(served), ..SharingCommand::Start.into() })
            .await;
        watcher.wait_until(|demand| !demand.is_subscribed || demand.generation > served).await?;
        while !stop_timeout.is_zero()
            && let Ok(demand) = with_timeout(stop_timeout, watcher.wait_until(|it| it.generation > served)).await
        {
            demand?;
            served = watcher.wait_until(|demand| !demand.is_subscribed).await?.generation;
        }
        if !replay_expiry.is_zero() {
            out.emit(SharingCommand::Stop.into()).await;
            if with_timeout(replay_expiry, watcher.wait_until(|demand| demand.generation > served)).await.is_ok() {
                continue;
            }
        }
        out.emit(SharingCommand::StopAndResetReplayCache.into()).await;
    }
}

impl fmt::Debug for SharingStarted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            StartPolicy::Once(once) => f.debug_tuple("SharingStarted").field(once).finish(),
            StartPolicy::WhileSubscribed { .. } | StartPolicy::Commanded(_) => {
                f.debug_tuple("SharingStarted").finish_non_exhaustive()
            }
        }
    }
}

/// The policies for an upstream that can be collected only once, and so is not `Clone`.
///
/// ```
/// use flowline::{prelude::*, test::run_test};
///
/// run_test(async {
///     let scope = Scope::new(dispatchers::default());
///     let one_shot = flow_of([1, 2]).boxed_once();
///     assert_eq!(one_shot.share(&scope, StartOnce::Lazily, 0).to_vec().await, [1, 2]);
/// });
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StartOnce {
    /// As [`SharingStarted::eagerly`].
    Eagerly,
    /// As [`SharingStarted::lazily`].
    Lazily,
}

/// A policy that can share the flow `Up`: [`SharingStarted`] if it is `Clone`, and [`StartOnce`] in any case.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot share this flow",
    note = "`SharingStarted` needs a flow that is `Clone`; for one that is not, use `StartOnce::Eagerly` or `StartOnce::Lazily`",
    note = "if a function returns the flow as `impl Flow`, add `+ Clone` there, or build it with `compose`"
)]
pub trait SharingPolicy<Up> {
    #[doc(hidden)]
    fn plan(self, upstream: Up) -> SharingConfig<Up>;
}

#[diagnostic::do_not_recommend]
impl<Up: Clone> SharingPolicy<Up> for SharingStarted {
    fn plan(self, upstream: Up) -> SharingConfig<Up> {
        let clone_upstream = (!matches!(self.0, StartPolicy::Once(_))).then_some(Up::clone as fn(&Up) -> Up);
        SharingConfig { policy: self.0, upstream: Some(upstream), clone_upstream }
    }
}

#[diagnostic::do_not_recommend]
impl<Up> SharingPolicy<Up> for StartOnce {
    fn plan(self, upstream: Up) -> SharingConfig<Up> {
        SharingConfig { policy: StartPolicy::Once(self), upstream: Some(upstream), clone_upstream: None }
    }
}
