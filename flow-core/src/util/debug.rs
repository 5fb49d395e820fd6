//! `Debug` for types whose parts, such as closures, have none.

/// Implements `Debug` as the name of the type, whatever its parameters are.
#[doc(hidden)]
#[macro_export]
macro_rules! impl_opaque_debug {
    ($($name:ident $(<$($param:ident),*>)?),+ $(,)?) => {$(
        impl$(<$($param),*>)? ::std::fmt::Debug for $name$(<$($param),*>)? {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )+};
}
