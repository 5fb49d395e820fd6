//! The flow protocol, and the flows that need nothing but it.

mod boundary;
mod boxed;
mod builder;
mod either;
mod emit_all;
mod emitter;
mod iter;
mod protocol;
mod recursion_limit;
mod scoped;

pub use boundary::{Boundary, BoundaryKind};
pub use boxed::{BoxExt, BoxFlow, LocalBoxFlow, OnceBoxFlow};
pub use builder::{Builder, flow, try_flow};
pub use either::Either;
pub use emit_all::EmitAll;
pub use emitter::{Emit, Emitter, GeneratorDriver};
pub use iter::{FromIter, flow_of, from_iter};
pub use protocol::{Collector, Flow};
pub use scoped::ScopedCollection;
