//! Actors around one hot flow or channel: "Hot cases" in `README.md`.

use std::sync::Arc;
use std::time::Duration;

use flowline::channel::{TryRecvError, TrySendError};
use flowline::prelude::*;
use flowline::test;
use serde_json::{Value, json};

use crate::cases::Case;
use crate::node::Node;
use crate::pipeline;
use crate::probes::{Probe, Probes};
use crate::vocabulary::Fault;

const RUN_DURATION: Duration = Duration::from_secs(60);

pub(crate) fn run(case: &Case) -> Value {
    let (program, probes) = (case.program, Probes::new(case));
    test::run_test(async {
        let scope = Scope::new(test::dispatcher("main"));
        let subject = Arc::new(Subject::new(program.at("subject"), &scope, probes));
        for actor in program.at("actors").items() {
            let probe = probes.get(actor.at(0).size());
            let job = scope.launch(act(subject.clone(), actor.at(2), probe));
            if let Some(cancel_at) = actor.at(1).non_null() {
                scope.launch(async move {
                    delay(cancel_at.millis()).await;
                    job.cancel_and_join().await;
                    if job.is_cancelled() {
                        probe.record(json!(["cancel"]));
                    }
                });
            }
        }
        delay(RUN_DURATION).await;
        json!({ "probes": probes.to_json() })
    })
}

async fn act(subject: Arc<Subject>, moves: Node, probe: Probe) {
    for step in moves.items() {
        delay(step.at(0).millis()).await;
        if let Some(result) = subject.perform(step, probe).await {
            probe.record(json!([result]));
        }
    }
}

enum Subject {
    MutableState(MutableStateFlow<u64>),
    State(StateFlow<u64>),
    MutableShared(MutableSharedFlow<u64>),
    Shared(SharedFlow<u64>),
    Channel(Sender<u64>, Receiver<u64>),
}

impl Subject {
    fn new(node: Node, scope: &Scope, probes: Probes) -> Self {
        let (a, b, c) = (node.at(1), node.at(2), node.at(3));
        let upstream = || pipeline::build(a, 0, probes).map_err(|fault| -> Never { panic!("sharing met {fault}") });
        match node.name() {
            "stateFlow" => Self::MutableState(MutableStateFlow::new(a.number())),
            "stateIn" => Self::State(upstream().state_in(scope, started(b), c.number())),
            "sharedFlow" => Self::MutableShared(MutableSharedFlow::with_buffer(a.size(), b.size(), c.overflow())),
            "shareIn" => Self::Shared(upstream().share_in(scope, started(b), c.size())),
            "channel" => {
                let (sender, receiver) = match a.text() {
                    Some("conflated") => channel_with(1, BufferOverflow::DropOldest),
                    _ => channel_with(a.capacity(), b.overflow()),
                };
                Self::Channel(sender, receiver)
            }
            _ => node.unexpected(),
        }
    }

    /// Performs `[ms, action, arguments...]`, and returns the result if the action has one.
    async fn perform(&self, step: Node, probe: Probe) -> Option<Value> {
        match self {
            Self::MutableState(state) => on_mutable_state(state, step, probe).await,
            Self::State(state) => Some(on_state(state, step, probe).await),
            Self::MutableShared(shared) => on_mutable_shared(shared, step, probe).await,
            Self::Shared(shared) => Some(on_shared(shared, step, probe).await),
            Self::Channel(sender, receiver) => Some(on_channel(sender, receiver, step, probe).await),
        }
    }
}

fn started(node: Node) -> SharingStarted {
    match (node.name(), node.at(2).non_null()) {
        ("eagerly", _) => SharingStarted::eagerly(),
        ("lazily", _) => SharingStarted::lazily(),
        ("whileSubscribed", None) => SharingStarted::while_subscribed(node.at(1).millis()),
        ("whileSubscribed", Some(expiry)) => {
            SharingStarted::while_subscribed_with_expiry(node.at(1).millis(), expiry.millis())
        }
        _ => node.unexpected(),
    }
}

async fn on_mutable_state(state: &MutableStateFlow<u64>, step: Node, probe: Probe) -> Option<Value> {
    let (a, b) = (step.at(2), step.at(3));
    match step.at(1).text() {
        Some(action @ ("set" | "emit" | "tryEmit")) => {
            state.set(a.number());
            (action != "set").then(|| if action == "emit" { json!("ok") } else { json!(true) })
        }
        Some("update") => Some(json!(state.update_and_get(|&value| a.apply(value)))),
        Some("compareAndSet") => Some(json!(state.compare_and_set(&a.number(), b.number()))),
        Some("subscriptionCount") => Some(json!(state.subscription_count().value())),
        _ => Some(on_state(state, step, probe).await),
    }
}

async fn on_state(state: &StateFlow<u64>, step: Node, probe: Probe) -> Value {
    match (step.at(1).text(), step.at(4).non_null()) {
        (Some("value"), _) => json!(state.value()),
        (Some("replayCache"), _) => json!([state.value()]),
        (Some("subscribe"), None) => subscribe(state.clone().with_error().boxed_once(), step, probe).await,
        (Some("subscribe"), Some(script)) => {
            subscribe(state.clone().on_subscription(move |out| script.play(0, out)).boxed_once(), step, probe).await
        }
        _ => step.unexpected(),
    }
}

async fn on_mutable_shared(shared: &MutableSharedFlow<u64>, step: Node, probe: Probe) -> Option<Value> {
    match step.at(1).text() {
        Some("emit") => {
            shared.emit(step.at(2).number()).await;
            Some(json!("ok"))
        }
        Some("tryEmit") => Some(json!(shared.try_emit(step.at(2).number()).is_ok())),
        Some("subscriptionCount") => Some(json!(shared.subscription_count().value())),
        Some("resetReplayCache") => {
            shared.reset_replay_cache();
            None
        }
        _ => Some(on_shared(shared, step, probe).await),
    }
}

async fn on_shared(shared: &SharedFlow<u64>, step: Node, probe: Probe) -> Value {
    match (step.at(1).text(), step.at(4).non_null()) {
        (Some("replayCache"), _) => json!(shared.replay_cache()),
        (Some("subscribe"), None) => subscribe(shared.clone().with_error().boxed_once(), step, probe).await,
        (Some("subscribe"), Some(script)) => {
            subscribe(shared.clone().on_subscription(move |out| script.play(0, out)).boxed_once(), step, probe).await
        }
        _ => step.unexpected(),
    }
}

async fn subscribe(values: OnceBoxFlow<u64, Fault>, step: Node, probe: Probe) -> Value {
    let values = match step.at(3).non_null() {
        Some(limit) => Either::Left(values.take(limit.size())),
        None => Either::Right(values),
    };
    let collection = values.collect(async move |value| handle(value, step, probe).await);
    collection.await.expect("a subscription's script does not fail");
    json!("done")
}

async fn handle(value: u64, step: Node, probe: Probe) {
    probe.record(json!([value]));
    delay(step.at(2).millis()).await;
}

async fn on_channel(sender: &Sender<u64>, receiver: &Receiver<u64>, step: Node, probe: Probe) -> Value {
    let closed = json!("closed");
    match step.at(1).text() {
        Some("send") => sender.send(step.at(2).number()).await.map_or(closed, |()| json!("ok")),
        Some("trySend") => match sender.try_send(step.at(2).number()) {
            Ok(()) => json!(true),
            Err(TrySendError::Full(_)) => json!(false),
            Err(TrySendError::Closed(_)) => closed,
        },
        Some("receive") => receiver.recv().await.map_or(closed, Value::from),
        Some("tryReceive") => match receiver.try_recv() {
            Ok(value) => json!(value),
            Err(TryRecvError::Empty) => json!("empty"),
            Err(TryRecvError::Closed) => closed,
        },
        Some("receiveAll") => {
            while let Some(value) = receiver.recv().await {
                handle(value, step, probe).await;
            }
            closed
        }
        Some("close") => json!(sender.close()),
        _ => step.unexpected(),
    }
}
