//! The dispatchers of a browser, where the event loop of the page or worker runs every job.

use super::MainLoop;
use super::contract::{Dispatcher, DispatcherRef, Task};
use crate::util::browser;
use std::mem;
use std::sync::LazyLock;
use std::time::Duration;
use wasm_bindgen::JsValue;
use wasm_bindgen::closure::Closure;

/// How long jobs may run before the browser gets to handle input and to draw.
const DRAIN_BUDGET: Duration = Duration::from_millis(4);

pub(super) static DEFAULT: LazyLock<DispatcherRef> = LazyLock::new(|| DispatcherRef::new(OnMainLoop("default")));
pub(super) static IO: LazyLock<DispatcherRef> = LazyLock::new(|| DispatcherRef::new(OnMainLoop("io")));

thread_local! {
    static DRAIN: JsValue = Closure::<dyn Fn()>::new(|| MainLoop::drain(DRAIN_BUDGET)).into_js_value();
    /// A message to this port drains the main loop. A microtask would not let the browser draw, and `setTimeout` is
    /// slowed down when nested or in a background tab.
    static DRAINS: browser::MessagePort = {
        let channel = browser::MessageChannel::new();
        DRAIN.with(|drain| channel.port1().set_onmessage(drain));
        channel.port2()
    };
}

/// Opens a main loop that stays for the life of the page.
pub(super) fn open_main_loop() {
    mem::forget(MainLoop::new(request_drain));
}

fn request_drain() {
    // Node.js handles a port's messages before its timers, and does not exit while the port has a listener.
    if browser::SET_IMMEDIATE.with(Option::is_some) {
        DRAIN.with(browser::set_immediate);
    } else {
        DRAINS.with(|drains| drains.post_message(0));
    }
}

/// It is not `main()` itself, and not serial, so that a `flow_on` to it has its job and its queue as on any platform.
struct OnMainLoop(&'static str);

impl Dispatcher for OnMainLoop {
    fn dispatch(&self, task: Task) {
        super::main().dispatch(task);
    }

    fn name(&self) -> &str {
        self.0
    }
}
