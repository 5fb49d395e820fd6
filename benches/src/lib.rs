//! What the benchmark programs share. `README.md` describes them.

#[cfg(feature = "breadth")]
pub mod breadth;
pub mod harness;
pub mod suite;
pub mod workloads;
