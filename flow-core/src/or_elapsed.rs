//! The error of a flow with a timeout.

use crate::time::Elapsed;
use crate::{Failure, Never};
use std::fmt::Display;

/// A flow's error once it can also time out: [`Elapsed`] for [`Never`], and otherwise the error itself.
#[diagnostic::on_unimplemented(
    message = "this flow's error, `{Self}`, has no way to say that it timed out",
    note = "implement `From<Elapsed>` for it, or convert it first with `.map_err(..)` or `.err_into()`"
)]
pub trait OrElapsed {
    /// The error of the flow with the timeout.
    type Out: Failure + From<Elapsed>;

    /// Converts the flow's own error.
    fn widen(self) -> Self::Out;
}

impl OrElapsed for Never {
    type Out = Elapsed;

    fn widen(self) -> Elapsed {
        match self {}
    }
}

#[diagnostic::do_not_recommend]
impl<E: Display + From<Elapsed>> OrElapsed for E {
    type Out = E;

    fn widen(self) -> E {
        self
    }
}
