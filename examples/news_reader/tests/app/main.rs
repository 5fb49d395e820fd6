//! The view models under virtual time, and the whole program.

mod program;
mod view_models;
