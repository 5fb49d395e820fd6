//! The drivers that several operators share. `README.md` here lists them.

pub(crate) mod async_closure;
pub(crate) mod item_handler;
pub(crate) mod local_buffer;
pub(crate) mod named_adaptor;
pub(crate) mod panic_safe_map;
pub(crate) mod resume;
pub(crate) mod secondary_flow;
pub(crate) mod sequential;
pub(crate) mod sync_transform;
pub(crate) mod terminal;
pub(crate) mod timed_buffer;
pub(crate) mod timer;
