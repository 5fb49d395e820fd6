//! The operators that cross to another job, and the bridges between channels and flows.

use flowline::prelude::*;

sweep! { send |source, probe|
    flow_on: source.flow_on(dispatchers::io());
    flow_on_rendezvous: source.buffer(0).flow_on(dispatchers::io());
    flow_on_conflated: source.flow_on(dispatchers::io()).conflate();
    flow_on_in_place: source.flow_on(JobContext::new().named("upstream"));
    par_map: source.par_map(dispatchers::default(), 2, move |x| probe.pass(x));
    // Deferred, to get the virtual dispatcher: on real threads, inner flows would race the error of the source.
    par_flat_map: defer(move || source.par_flat_map(dispatchers::default(), 2, move |x| flow_of([probe.copy(&x), x])));
    channel_flow_elsewhere: channel_flow(async move |sender| source.collect(async move |x| _ = sender.send(x).await).await)
        .flow_on(dispatchers::io());
}

sweep! { local |source, probe|
    sending: channel_flow(async move |sender| source.collect(async move |x| _ = sender.send(x).await).await).buffer(1);
    calling_back: callback_flow(async move |sender| {
        source.for_each(|x| _ = sender.try_send(x)).await?;
        sender.close();
        Ok::<_, AnyError>(sender.await_close(move || probe.pass(())).await)
    });
}
