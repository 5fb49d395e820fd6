use eframe::egui::Context;
use flowline::prelude::*;

/// egui reads the state anew in each frame, so all it needs is a frame after each change. A job asks for that, since
/// the code that sets the state may hold egui's lock, as it does inside `context.input(..)`.
pub fn repaint_on_change<T: Clone + Send + Sync + 'static>(scope: &Scope, state: &StateFlow<T>, context: &Context) {
    let context = context.clone();
    scope.with(dispatchers::default()).launch(state.snapshots().for_each(move |_| context.request_repaint()));
}
