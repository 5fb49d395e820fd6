//! The bridges to streams and sinks, and the lifecycle.

use crate::harness::ms;
use flowline::prelude::*;
use futures::StreamExt;

/// Is visible twice for a while, and then destroyed.
fn blinking<T, E: Failure>(source: impl Flow<Item = T, Error = E> + Clone) -> impl Flow<Item = T, Error = E> {
    let window = Lifecycle::new();
    let shown = source.flow_with_lifecycle(&window, LifecycleState::Started);
    let blink = flow(async move |_| {
        for state in [LifecycleState::Started, LifecycleState::Created, LifecycleState::Resumed] {
            window.set(state);
            delay(ms(4)).await;
        }
    });
    shown.merge(blink)
}

sweep! { local |source, probe|
    streams: defer(move || from_try_stream(source.into_stream().map(move |x| probe.pass(x))));
    forward: once(async move || {
        let sink = futures::sink::unfold(probe, |probe, x| async move {
            probe.later(x).await;
            Ok(probe)
        });
        source.forward(sink).await
    }).flatten_results();
    flow_with_lifecycle: defer(move || blinking(source.map(move |x| probe.pass(x))));
}
