use flowline::prelude::*;
use std::io;
use std::sync::{Arc, LazyLock, Mutex};
use tracing::{Instrument, Span, info_span};
use tracing_subscriber::registry::{LookupSpan, Registry};

static LOG: LazyLock<LogWriter> = LazyLock::new(|| {
    let log = LogWriter::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).without_time().with_level(false);
    subscriber.with_writer(move || writer.clone()).init();
    log
});

#[derive(Clone, Default)]
struct LogWriter(Arc<Mutex<Vec<u8>>>);

impl io::Write for LogWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn span_name() -> Option<&'static str> {
    Span::current().metadata().map(|span| span.name())
}

#[test]
fn the_current_span_follows_launch_with_context_and_flow_on() {
    LazyLock::force(&LOG);
    let after_a_wait = || async {
        yield_now().await;
        span_name()
    };
    let scope = info_span!("setup").in_scope(|| Scope::new(dispatchers::default()));
    let request = async {
        let launched = scope.spawn(after_a_wait()).await.unwrap();
        let moved = with_context(dispatchers::io(), after_a_wait()).await;
        let flowed = from_iter([()]).map(|()| span_name()).flow_on(dispatchers::io()).first().await.unwrap();
        [launched, moved, flowed]
    };
    assert_eq!(run_blocking(request.instrument(info_span!("request"))), [Some("request"); 3]);
    assert_eq!(run_blocking(scope.spawn(after_a_wait())).unwrap(), None);
}

#[test]
fn a_span_closes_with_the_last_job_in_it_though_their_scope_lives_on() {
    LazyLock::force(&LOG);
    let scope = Scope::new(dispatchers::default());
    let (completer, gate) = completable();
    let (id, job) = info_span!("short").in_scope(|| (Span::current().id().unwrap(), scope.launch(gate)));
    let is_open =
        || tracing::dispatcher::get_default(|log| log.downcast_ref::<Registry>().unwrap().span(&id).is_some());
    assert!(is_open());
    completer.complete(());
    run_blocking(job.join());
    assert!(!is_open());
}

#[test]
fn traced_logs_the_start_the_values_and_each_completion() {
    LazyLock::force(&LOG);
    run_blocking(async {
        assert_eq!(flow_of(["a"]).traced("done").count().await, 1);
        assert_eq!(flow_of([1, 2]).traced("cut").first().await, Some(1));
        assert_eq!(failing::<u8, _>("no network").traced("broken").count().await, Err("no network"));
        drop(flow_of([1]).traced("never collected"));
    });
    let log = String::from_utf8(LOG.0.lock().unwrap().clone()).unwrap();
    let expected = [
        r#"flowline: started flow="done""#,
        r#"flowline: emitted flow="done" value="a""#,
        r#"flowline: completed flow="done""#,
        r#"flowline: started flow="cut""#,
        r#"flowline: emitted flow="cut" value=1"#,
        r#"flowline: cancelled flow="cut""#,
        r#"flowline: started flow="broken""#,
        r#"flowline: failed flow="broken" error=no network"#,
    ];
    assert_eq!(Vec::from_iter(log.lines()), expected);
}
