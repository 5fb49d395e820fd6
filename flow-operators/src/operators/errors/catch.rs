//! `catch`: continues with another flow after an error.

use crate::internal::item_handler::inner_flow::{FlatMap, FlowFactory};
use crate::internal::named_adaptor::define_adaptor;
use crate::internal::resume::{ResumeAdaptor, ResumePolicy, impl_identity_transform};
use flow_core::{Flow, Never};
use std::ops::ControlFlow;

define_adaptor!(Catch<Up, F, In, UpError, E> for ErrorExt::catch = ResumeAdaptor<Up, OnError, FlatMap<CallOnceFn<F>, In, E>, UpError>);

impl_identity_transform!(OnError);

#[derive(Clone, Debug)]
pub struct OnError;

impl<Up: Flow> ResumePolicy<Up> for OnError {
    type Input = Up::Error;
    type PropagatedError = Never;

    fn handle_completion(&mut self, end: Result<(), Up::Error>) -> ControlFlow<Result<(), Never>, Up::Error> {
        end.map_or_else(ControlFlow::Continue, |()| ControlFlow::Break(Ok(())))
    }
}

#[derive(Clone)]
pub struct CallOnceFn<F>(pub(super) Option<F>);

impl<T, In, F: FnOnce(T) -> In> FlowFactory<T> for CallOnceFn<F> {
    type Flow = In;

    fn create_flow(&mut self, value: T) -> In {
        self.0.take().expect("a flow ends only once")(value)
    }
}
