//! `concat`: continues with another flow after completion.

use crate::internal::item_handler::inner_flow::{FlowFactory, InnerFlowHandler};
use crate::internal::named_adaptor::define_adaptor;
use crate::internal::resume::{ResumeAdaptor, ResumePolicy, impl_identity_transform};
use flow_core::Flow;
use std::ops::ControlFlow;

define_adaptor!(Concat<First, Next, FirstError, NextError> for CombineExt::concat = ResumeAdaptor<First, OnDone, InnerFlowHandler<Next, NextError>, FirstError>);

/// `First` and then `Next`, with the error of each.
#[derive(Clone, Debug)]
pub struct OnDone;

impl_identity_transform!(OnDone);

impl<Up: Flow> ResumePolicy<Up> for OnDone {
    type Input = ();
    type PropagatedError = Up::Error;

    fn handle_completion(&mut self, end: Result<(), Up::Error>) -> ControlFlow<Result<(), Up::Error>> {
        if end.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(end) }
    }
}

#[derive(Clone, Debug)]
pub struct IdentityFn;

impl<In> FlowFactory<In> for IdentityFn {
    type Flow = In;

    fn create_flow(&mut self, flow: In) -> In {
        flow
    }
}
