//! Counts the primes below the number in a box. The count runs on the page's only thread, which stays responsive.

use std::time::Duration;

use flowline::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{Element, HtmlInputElement};

/// How long the box must stay the same before the count starts.
pub const TYPING_PAUSE: Duration = Duration::from_millis(300);

/// Owns the page's jobs. Freeing it stops them, and removes their listener.
#[wasm_bindgen]
pub struct Page {
    _scope: Scope,
}

/// Brings the elements of `index.html` to life.
#[wasm_bindgen]
pub fn open_page() -> Page {
    console_error_panic_hook::set_once();
    let scope = Scope::supervisor(dispatchers::main());

    let text = MutableStateFlow::new(String::new());
    let limit = text.map_state(|text| text.trim().parse::<u32>().ok());
    let hint = limit.map_state(|limit| if limit.is_some() { "" } else { "Type a whole number." }.to_owned());
    let answer = limit.debounce(TYPING_PAUSE).flat_map_latest(|limit| from_iter(limit).flat_map_concat(count_primes));

    scope.launch_local(contents(element("limit").unchecked_into()).for_each(move |content| text.set(content)));
    scope.launch_local(hint.for_each(show_in("hint")));
    scope.launch_local(answer.for_each(show_in("answer")));
    Page { _scope: scope }
}

fn count_primes(limit: u32) -> impl Flow<Item = String, Error = Never> {
    flow(async move |mut out| {
        out.emit("Counting…".to_owned()).await;
        let primes = from_iter(2..limit).filter(|number| (2..=number.isqrt()).all(|factor| number % factor != 0));
        out.emit(format!("There are {} primes below {limit}.", primes.count().await)).await;
    })
}

/// What is in the box, now and after each edit.
fn contents(input: HtmlInputElement) -> impl Flow<Item = String, Error = Never> {
    callback_flow(async move |sender| {
        let (edits, edited) = (sender.clone(), input.clone());
        let send = move || drop(edits.try_send(edited.value()));
        send();
        let listener = Closure::<dyn Fn()>::new(send);
        input.set_oninput(Some(listener.as_ref().unchecked_ref()));
        sender.await_close(|| input.set_oninput(None)).await
    })
    .conflate()
}

fn show_in(id: &str) -> impl Fn(String) + use<> {
    let element = element(id);
    move |text| element.set_text_content(Some(&text))
}

fn element(id: &str) -> Element {
    web_sys::window().and_then(|window| window.document()?.get_element_by_id(id)).expect("index.html has this element")
}
