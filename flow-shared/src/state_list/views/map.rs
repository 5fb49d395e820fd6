//! `map_items`.

use crate::StateList;

impl<T: Clone + Send + Sync + 'static> StateList<T> {
    /// A view of what `transform` returns for each item.
    ///
    /// `transform` runs for each item that is inserted or updated, and not for one that is moved. If a state that it
    /// has read changes, it runs for all items. A panic reaches the reader, and the next read tries again.
    ///
    /// ```
    /// use flowline::prelude::*;
    ///
    /// let prices = MutableStateList::from_iter([3, 5]);
    /// let labels = prices.map_items(|price| format!("{price} EUR"));
    /// prices.set(1, 4);
    /// assert_eq!(labels.to_vec(), ["3 EUR", "4 EUR"]);
    /// ```
    #[track_caller]
    pub fn map_items<U>(&self, transform: impl Fn(&T) -> U + Send + Sync + 'static) -> StateList<U>
    where
        U: Clone + Send + Sync + 'static,
    {
        self.derive_from_edits(move |edit, input, (): &mut (), output| output.apply_edit(edit, input, 0, &transform))
    }
}
