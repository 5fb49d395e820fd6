//! The server: one job for the feed, and one for each client.

use flowline::prelude::*;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::codec::{FramedWrite, LinesCodec, LinesCodecError};
use tokio_util::sync::CancellationToken;

/// Accepting fails while the process is out of file descriptors, which passes as clients leave.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

/// Collects `feed` once, and sends its lines to every client, starting with the latest.
///
/// After `shutdown`, clients get the last line and `bye`. Those that have not taken them within `grace` are cut off.
/// Nothing is still running when this returns.
pub(crate) async fn serve(
    listener: TcpListener,
    feed: impl Flow<Item = String, Error = Never> + Send + 'static,
    shutdown: CancellationToken,
    grace: Duration,
) {
    // Under a supervisor, a client whose connection breaks fails alone.
    let jobs = Scope::supervisor(JobContext::new().on_failure(|error| eprintln!("{error:#}")));
    let stop = || from_future(shutdown.clone().cancelled_owned());
    let lines = feed.map(Arc::from).take_until(stop()).share(&jobs, StartOnce::Eagerly, 1);

    let connections = flow(async move |mut out| {
        loop {
            match listener.accept().await {
                Ok(connection) => out.emit(connection).await,
                Err(error) => {
                    eprintln!("cannot accept: {error}");
                    delay(PAUSE_AFTER_ERROR).await;
                }
            }
        }
    });
    let welcome = |(socket, peer)| {
        jobs.with(JobContext::new().named(format!("client {peer}"))).launch(send_lines(lines.clone(), socket));
    };
    connections.take_until(stop()).for_each(welcome).await;

    // A timeout drops the scope, which cancels the jobs that are left.
    let all = jobs.job();
    if with_timeout(grace, jobs.finish()).await.is_err() {
        all.join().await;
    }
}

/// `conflate` keeps taking lines while the socket is full, so a slow client skips some and holds up nobody.
async fn send_lines(lines: SharedFlow<Arc<str>>, socket: TcpStream) -> Result<(), LinesCodecError> {
    lines.conflate().concat(flow_of([Arc::from("bye")])).forward(FramedWrite::new(socket, LinesCodec::new())).await
}
