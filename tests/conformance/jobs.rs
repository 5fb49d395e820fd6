//! A tree of jobs: "Jobs cases" in `README.md`.

use std::pin::Pin;
use std::sync::Mutex;

use flowline::prelude::*;
use flowline::{sync, test};
use serde_json::{Value, json};

use crate::cases::Case;
use crate::node::Node;
use crate::probes::{Probe, Probes, current_dispatcher, ending, event};
use crate::vocabulary::Fault;

pub(crate) fn run(case: &Case) -> Value {
    let program = case.program;
    let with_state: &TestState = Box::leak(Box::new(TestState {
        probes: Probes::new(case),
        handles: Mutex::new(vec![None; case.probe_count()]),
        handled: Mutex::default(),
        mutex: sync::Mutex::new(()),
        semaphore: sync::Semaphore::new(2),
    }));
    test::run_test(async {
        let handler = |error: JobError| with_state.handled.lock().unwrap().push(event(json!([fault_in(&error).0])));
        let scope = Scope::supervisor(JobContext::from(test::dispatcher("main")).on_failure(handler));
        let root = with_state.launch(&scope, program.at("root"));
        let cancelled = root.clone();
        scope.launch(async move {
            delay(program.at("cancelAt").millis()).await;
            cancelled.cancel();
        });
        let states = scope.spawn(async move {
            let mut states = Vec::new();
            for time in program.at("sampleAt").items() {
                delay(time.millis() - test::now()).await;
                states.push(with_state.states());
            }
            states
        });
        root.join().await;
        let outcome = event(ending(&ending_of(root.error().as_ref())));
        let states = states.await.expect("the samples");
        // Anything that outlives the root shows in the probes.
        test::advance_until_idle().await;
        let handled = with_state.handled.lock().unwrap().clone();
        json!({ "probes": with_state.probes.to_json(), "states": states, "handled": handled, "outcome": outcome })
    })
}

/// What the jobs of one run share. It is leaked, so that every body can hold a copy.
struct TestState {
    probes: Probes,
    handles: Mutex<Vec<Option<Handle>>>,
    handled: Mutex<Vec<Value>>,
    mutex: sync::Mutex<()>,
    semaphore: sync::Semaphore,
}

#[derive(Clone)]
struct Handle {
    job: Job,
    result: Option<Deferred<u64>>,
}

type Running = Pin<Box<dyn Future<Output = Result<(), Fault>> + Send>>;

impl TestState {
    /// Starts a `launch` or an `async`.
    fn launch(&'static self, scope: &ScopeHandle, launch: Node) -> Job {
        let (id, probe) = (launch.at(1).number(), self.probes.get(launch.at(1).size()));
        let context = launch.at(2).non_null().map_or_else(JobContext::new, |name| name.dispatcher().into());
        let scope = scope.with(context).start(if launch.at(3).flag() { Start::Lazy } else { Start::Default });
        let body = async move {
            probe.record(json!(["start", current_dispatcher()]));
            let record = async move |end: Ending<Fault>| probe.record(ending(&end));
            let mut watch = launch.at(4).flag().then(|| finally(Ending::Cancelled, record));
            let result = self.body(launch.at(5), probe).await;
            if let Some(watch) = &mut watch {
                **watch = result.map_or_else(Ending::Failed, |()| Ending::Done);
            }
            result
        };
        let handle = if launch.name() == "async" {
            let result = scope.try_spawn(async move { body.await.map(|()| id) });
            Handle { job: Job::clone(&result), result: Some(result) }
        } else {
            Handle { job: scope.launch(body), result: None }
        };
        let job = handle.job.clone();
        self.handles.lock().unwrap()[launch.at(1).size()] = Some(handle);
        job.on_completion(move |error| {
            let mut fields = ending(&ending_of(error));
            fields.as_array_mut().expect("fields are an array").insert(0, json!("end"));
            probe.record(fields);
        });
        job
    }

    fn body(&'static self, body: Node, probe: Probe) -> Running {
        Box::pin(async move {
            for statement in body.items() {
                self.statement(statement, probe).await?;
                ensure_active().await;
            }
            Ok(())
        })
    }

    async fn statement(&'static self, statement: Node, probe: Probe) -> Result<(), Fault> {
        let argument = statement.at(1);
        let body = |index: usize| self.body(statement.at(index), probe);
        let handle = || self.handles.lock().unwrap()[argument.size()].clone().expect("a job created earlier");
        let fault = |error: JobError| fault_in(&error);
        match statement.name() {
            "delay" => delay(argument.millis()).await,
            "log" => probe.record(json!(["log", argument.number(), current_dispatcher()])),
            "fail" => return Err(Fault(argument.number())),
            "try" => body(1).await.unwrap_or_else(|Fault(code)| probe.record(json!(["caught", code]))),
            "launch" | "async" => drop(self.launch(&current_scope(), statement)),
            "start" => probe.record(json!(["started", handle().job.start()])),
            "join" => {
                handle().job.join().await;
                probe.record(json!(["joined", argument.number()]));
            }
            "await" => match handle().result.expect("a job with a result").await {
                Err(error) if !error.is_cancelled() => return Err(fault(error)),
                result => probe.record(json!(["awaited", result.ok()])),
            },
            "cancel" => handle().job.cancel(),
            "cancelAndJoin" => {
                handle().job.cancel_and_join().await;
                probe.record(json!(["joined", argument.number()]));
            }
            "coroutineScope" => try_scope(|_| body(1)).await.map_err(fault)?,
            "supervisorScope" => try_supervisor_scope(|_| body(1)).await.map_err(fault)?,
            "withContext" => {
                let body = body(2);
                with_context(argument.dispatcher(), try_scope(|_| body)).await.map_err(fault)?;
            }
            "withTimeoutOrNull" => match with_timeout(argument.millis(), try_scope(|_| body(2))).await {
                Ok(result) => result.map(|()| probe.record(json!(["inTime"]))).map_err(fault)?,
                Err(Elapsed) => probe.record(json!(["timedOut"])),
            },
            "nonCancellable" => non_cancellable(body(1)).await?,
            "withLock" => self.mutex.with_lock(|_| body(1)).await?,
            "withPermit" => self.semaphore.with_permit(body(1)).await?,
            _ => statement.unexpected(),
        }
        Ok(())
    }

    fn states(&self) -> String {
        let letter = |handle: &Option<Handle>| match handle.as_ref().map(|handle| handle.job.state()) {
            None => '-',
            Some(JobState::New) => 'N',
            Some(JobState::Active | JobState::Completing) => 'A',
            Some(JobState::Cancelling) => 'X',
            Some(JobState::Cancelled) => 'C',
            Some(JobState::Completed) => 'D',
        };
        self.handles.lock().unwrap().iter().map(letter).collect()
    }
}

fn fault_in(error: &JobError) -> Fault {
    *error.downcast_ref::<Fault>().unwrap_or_else(|| panic!("programs raise no such error: {error:#}"))
}

fn ending_of(error: Option<&JobError>) -> Ending<Fault> {
    match error {
        None => Ending::Done,
        Some(error) if error.is_cancelled() => Ending::Cancelled,
        Some(error) => Ending::Failed(fault_in(error)),
    }
}
