use flowline::{ListChange, prelude::*};
use slint::{Model, VecModel};
use std::rc::Rc;

/// A model that follows `list` until `scope` is cancelled. Call it on the UI thread, with the main loop open.
pub fn create_model<T: Clone + Send + Sync + 'static>(scope: &Scope, list: &StateList<T>) -> Rc<VecModel<T>> {
    let model = Rc::new(VecModel::default());
    let rows = model.clone();
    let apply_change = move |change| match change {
        ListChange::Reset { items } => rows.set_vec(items),
        ListChange::Insert { index, items } => (index..).zip(items).for_each(|(index, item)| rows.insert(index, item)),
        ListChange::Remove { count, .. } if count == rows.row_count() => rows.clear(),
        ListChange::Remove { index, count } => (index..index + count).rev().for_each(|index| _ = rows.remove(index)),
        ListChange::Update { index, item } => rows.set_row_data(index, item),
        ListChange::Move { from, to } => rows.insert(to, rows.remove(from)),
    };
    scope.launch_local(list.observe_changes().for_each(move |changes| changes.into_iter().for_each(&apply_change)));
    model
}
