//! `set_default` holds for the process, so this test has one of its own.

use flowline::prelude::*;
use flowline::test::{now, run_test};
use std::panic::catch_unwind;
use std::thread;
use std::time::Duration;

#[test]
fn a_tokio_runtime_replaces_the_bundled_pool() {
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_name("app").enable_time().build().unwrap();
    let get_thread_name = |_| thread::current().name().map(str::to_owned);
    let collect_names = move || from_iter(0..3).map(get_thread_name).flow_on(dispatchers::default()).to_vec();
    let names = runtime.block_on(async {
        dispatchers::set_default(dispatchers::tokio());
        dispatchers::set_default(dispatchers::tokio());
        [collect_names().await, from_iter(0..3).par_map(dispatchers::default(), 2, get_thread_name).to_vec().await]
    });
    let other_thread_names = thread::spawn(move || run_blocking(collect_names())).join().unwrap();
    assert!(names.iter().flatten().chain(&other_thread_names).all(|name| name.as_deref() == Some("app")), "{names:?}");

    let panic = catch_unwind(|| dispatchers::set_default(dispatchers::io())).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("`io`, but `tokio` is in use"));
    run_test(async {
        with_context(dispatchers::default(), delay(Duration::from_secs(3600))).await;
        assert_eq!(now(), Duration::from_secs(3600));
    });
}
