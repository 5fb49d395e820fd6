//! The page, with its real markup, timers and events.

use std::time::Duration;

use flowline::prelude::*;
use flowline::time::Instant;
use primes::{Page, TYPING_PAUSE, open_page};
use wasm_bindgen::JsCast;
use wasm_bindgen_test::{wasm_bindgen_test, wasm_bindgen_test_configure};
use web_sys::{Element, Event, HtmlInputElement};

wasm_bindgen_test_configure!(run_in_browser);

const HANG_GUARD: Duration = Duration::from_secs(60);

fn element(selector: &str) -> Element {
    web_sys::window().unwrap().document().unwrap().query_selector(selector).unwrap().unwrap()
}

/// Elements that come first hide those of earlier tests. A script that is inserted this way does not run.
async fn fresh_page() -> Page {
    element("body").insert_adjacent_html("afterbegin", include_str!("../index.html")).unwrap();
    let page = open_page();
    until_shown("#hint", "Type a whole number.").await;
    page
}

fn input() -> HtmlInputElement {
    element("#limit").unchecked_into()
}

fn type_in(content: &str) {
    input().set_value(content);
    input().dispatch_event(&Event::new("input").unwrap()).unwrap();
}

fn shown(selector: &str) -> String {
    element(selector).text_content().unwrap()
}

async fn until(is_so: impl Fn() -> bool) {
    with_timeout(HANG_GUARD, interval(Duration::from_millis(1)).find(|_| is_so())).await.unwrap();
}

async fn until_shown(selector: &str, text: &str) {
    until(|| shown(selector) == text).await;
}

#[wasm_bindgen_test]
async fn the_hint_follows_the_box() {
    let _page = fresh_page().await;
    type_in("12");
    until_shown("#hint", "").await;
    type_in("12x");
    until_shown("#hint", "Type a whole number.").await;
}

#[wasm_bindgen_test]
async fn the_count_waits_for_a_pause_in_typing() {
    let _page = fresh_page().await;
    type_in("10");
    until_shown("#hint", "").await;
    let last_key = Instant::now();
    type_in("1000");
    until(|| !shown("#answer").is_empty()).await;
    assert!(last_key.elapsed() >= TYPING_PAUSE);
    until_shown("#answer", "There are 168 primes below 1000.").await;
}

#[wasm_bindgen_test]
async fn a_count_that_would_take_hours_leaves_the_page_responsive() {
    let _page = fresh_page().await;
    type_in("4000000000");
    until_shown("#answer", "Counting…").await;
    type_in("10");
    until_shown("#answer", "There are 4 primes below 10.").await;
}

#[wasm_bindgen_test]
async fn dropping_the_page_removes_its_listener() {
    let page = fresh_page().await;
    until(|| input().oninput().is_some()).await;
    drop(page);
    until(|| input().oninput().is_none()).await;
}
