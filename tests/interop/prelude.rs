//! The prelude beside the imports that async programs usually have. A collision would not compile.

use flowline::prelude::*;
use futures::prelude::*;
use std::time::Duration;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::{self, Instant, sleep, timeout};

/// Two globs that export one name are an error only where it is used, so this uses each of the others' names.
mod globs {
    #![expect(unused_imports, reason = "resolving the names is the test")]
    #![deny(ambiguous_glob_imports)]

    mod with_futures {
        pub(crate) use {flowline::prelude::*, futures::prelude::*};
    }

    mod with_tokio {
        pub(crate) use {flowline::prelude::*, tokio::io::*, tokio::net::*, tokio::sync::*};
    }

    use with_futures::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};
    use with_futures::{Future, Sink, Stream, TryFuture, TryStream, future, sink, stream};
    use with_tokio::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter, copy, split};
    use with_tokio::{Barrier, Mutex, Notify, OnceCell, RwLock, Semaphore, broadcast, mpsc, oneshot, watch};
    use with_tokio::{TcpListener, TcpStream, UdpSocket};
}

#[tokio::test]
async fn methods_that_flows_share_with_streams_futures_and_iterators_are_not_ambiguous() {
    let of_stream =
        stream::iter(1..).map(|n| n * 2).take(3).zip(stream::repeat(1)).fold(0, async |sum, (a, b)| sum + a * b);
    let of_flow = from_iter(1..)
        .map(|n| n * 2)
        .take(3)
        .zip(from_iter(std::iter::repeat(1)), |a, b| a * b)
        .fold(0, |sum, n| sum + n);
    let of_iterator = (1..).map(|n| n * 2).take(3).zip(std::iter::repeat(1)).fold(0, |sum, (a, b)| sum + a * b);
    assert_eq!([of_stream.await, of_flow.map(|sum| sum).boxed().await], [of_iterator; 2]);

    let (mut of_stream, mut of_flow) = (Vec::new(), Vec::new());
    flow_of([1]).boxed().into_stream().map(Ok).boxed().forward(&mut of_stream).await.unwrap();
    from_stream(future::ready(1).into_stream()).forward(&mut of_flow).await.unwrap();
    assert_eq!([of_stream, of_flow], [[1]; 2]);
}

#[tokio::test(start_paused = true)]
async fn tokios_usual_imports_do_not_conflict_with_the_prelude() {
    let (start, second) = (Instant::now(), Duration::from_secs(1));
    time::interval(second).tick().await;
    timeout(2 * second, sleep(second)).await.unwrap();
    interval(second).timeout(2 * second).first().await.unwrap();
    assert_eq!(start.elapsed(), 2 * second);

    let ((theirs, mut from_theirs), (ours, from_ours), (once, from_once)) =
        (mpsc::channel(1), channel(1), oneshot::channel());
    let (mut near, mut far) = tokio::io::duplex(1);
    near.write_u8(*Mutex::new(7).lock().await).await.unwrap();
    theirs.send(far.read_u8().await.unwrap()).await.unwrap();
    ours.send(from_theirs.recv().await).await.unwrap();
    once.send(from_ours.recv().await).unwrap();
    assert_eq!(from_once.await, Ok(Some(Some(7))));
}
