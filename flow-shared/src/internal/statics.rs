//! Statics and thread-locals that loom resets for each execution of a model.

#[cfg(not(flowline_loom))]
macro_rules! define_static {
    ($name:ident: $type:ty = $value:expr) => {
        static $name: $type = $value;
    };
}

#[cfg(flowline_loom)]
macro_rules! define_static {
    ($name:ident: $type:ty = $value:expr) => {
        loom::lazy_static!(static ref $name: $type = $value;);
    };
}

#[cfg(not(flowline_loom))]
macro_rules! define_thread_local {
    ($name:ident: $type:ty = $value:expr) => {
        thread_local!(static $name: $type = const { $value });
    };
}

#[cfg(flowline_loom)]
macro_rules! define_thread_local {
    ($name:ident: $type:ty = $value:expr) => {
        loom::thread_local!(static $name: $type = $value);
    };
}

/// `LocalKey::with`, which the compiler may leave as two calls in a user's crate. It always inlines `try_with`.
macro_rules! with_local {
    ($name:ident, $access:expr) => {
        $name.try_with($access).expect("the thread-local has no destructor")
    };
}

/// Defines a constructor that is `const` unless its primitives are loom's.
macro_rules! define_const_constructor {
    ($visibility:vis fn $($rest:tt)*) => {
        #[cfg(not(flowline_loom))]
        $visibility const fn $($rest)*
        #[cfg(flowline_loom)]
        $visibility fn $($rest)*
    };
}

pub(crate) use define_const_constructor;
pub(crate) use define_static;
pub(crate) use define_thread_local;
pub(crate) use with_local;
