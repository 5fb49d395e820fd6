//! `to_state_list`.

use super::derive_list;
use crate::{StateFlow, StateList};
use std::hash::Hash;

impl<T: Clone + PartialEq + Send + Sync + 'static> StateFlow<Vec<T>> {
    /// A list of the items of this state, whose views and observers see only the differences between its values.
    ///
    /// It finds those as [`replace_by_key`](crate::MutableStateList::replace_by_key) does. A panic of `get_key` reaches
    /// the reader, and the next read tries again.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let users = MutableStateFlow::new(vec![(1, "ada")]);
    /// let labels = users.to_state_list(|&(id, _)| id).map_items(|(_, name)| name.to_uppercase());
    /// users.set(vec![(2, "grace"), (1, "ada")]);
    /// assert_eq!(labels.to_vec(), ["GRACE", "ADA"]);
    /// ```
    #[track_caller]
    pub fn to_state_list<K: Eq + Hash>(&self, get_key: impl Fn(&T) -> K + Send + Sync + 'static) -> StateList<T> {
        derive_list(self, move |items, (): &mut (), output, _| {
            output.replace_by_key(items.clone(), &get_key);
            Some(())
        })
    }
}
