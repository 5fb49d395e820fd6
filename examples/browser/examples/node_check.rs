//! Under Node.js, an endless job must not starve a JavaScript timer, and nothing may keep the process alive afterwards.

use flowline::prelude::*;
use std::time::Duration;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console)]
    fn log(message: &str);
}

fn main() {
    let scope = Box::leak(Box::new(Scope::new(dispatchers::default())));
    let endless = scope.launch(from_iter(0_u64..).drain());
    let long_wait = scope.launch(delay(Duration::from_secs(3600)));
    scope.launch(async move {
        delay(Duration::from_millis(20)).await;
        endless.cancel_and_join().await;
        long_wait.cancel_and_join().await;
        log("the timer has fired");
    });
}
