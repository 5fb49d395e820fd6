//! `with_latest_from`: pairs each value with the latest of a secondary flow.

use crate::internal::named_adaptor::define_adaptor;
use crate::internal::secondary_flow::{SecondaryPolicy, WithSecondary};
use flow_core::impl_opaque_debug;

define_adaptor!(WithLatestFrom<Up, B, T, F, E> for CombineExt::with_latest_from = WithSecondary<Up, B, LatestSecondaryItem<T, F>, E>);

pub struct LatestSecondaryItem<S, F> {
    pub(super) latest: Option<S>,
    pub(super) transform: F,
}

impl<S, F: Clone> Clone for LatestSecondaryItem<S, F> {
    fn clone(&self) -> Self {
        LatestSecondaryItem { latest: None, transform: self.transform.clone() }
    }
}

impl<T, S, U, F: FnMut(T, &S) -> U> SecondaryPolicy<T, S> for LatestSecondaryItem<S, F> {
    type Out = U;

    #[inline]
    fn handle_secondary_item(&mut self, signal: S) -> bool {
        self.latest = Some(signal);
        true
    }

    fn transform_item(&mut self, value: T, _: bool) -> Option<U> {
        self.latest.as_ref().map(|latest| (self.transform)(value, latest))
    }
}

impl_opaque_debug!(LatestSecondaryItem<S, F>);
