use flowline::prelude::*;
use iced::Subscription;

/// A message for the current value and for each change. iced tells subscriptions apart by their hash, and a state
/// flow hashes by identity, so this one lives for as long as the application keeps asking for it.
pub fn watch<T: Clone + Send + Sync + 'static>(state: StateFlow<T>) -> Subscription<T> {
    Subscription::run_with(state, |state| state.clone().into_stream())
}
