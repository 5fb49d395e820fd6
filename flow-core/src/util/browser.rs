//! The few globals that we need in a browser. Pages and workers both have them.

use std::time::Duration;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console, js_name = error)]
    pub(crate) fn console_error(message: &str);

    #[wasm_bindgen(js_namespace = performance)]
    fn now() -> f64;

    #[wasm_bindgen(js_name = setTimeout)]
    pub(crate) fn set_timeout(callback: &JsValue, millis: i32) -> JsValue;

    #[wasm_bindgen(js_name = clearTimeout)]
    pub(crate) fn clear_timeout(timeout: &JsValue);

    /// Node.js has it, and browsers do not.
    #[wasm_bindgen(thread_local_v2, js_name = setImmediate)]
    pub(crate) static SET_IMMEDIATE: Option<JsValue>;

    #[wasm_bindgen(js_name = setImmediate)]
    pub(crate) fn set_immediate(callback: &JsValue);

    pub(crate) type MessageChannel;

    #[wasm_bindgen(constructor)]
    pub(crate) fn new() -> MessageChannel;

    #[wasm_bindgen(method, getter)]
    pub(crate) fn port1(this: &MessageChannel) -> MessagePort;

    #[wasm_bindgen(method, getter)]
    pub(crate) fn port2(this: &MessageChannel) -> MessagePort;

    pub(crate) type MessagePort;

    #[wasm_bindgen(method, setter)]
    pub(crate) fn set_onmessage(this: &MessagePort, callback: &JsValue);

    #[wasm_bindgen(method, js_name = postMessage)]
    pub(crate) fn post_message(this: &MessagePort, message: u8);
}

/// The time since the page was opened.
pub(crate) fn uptime() -> Duration {
    Duration::from_secs_f64(now() / 1000.0)
}
