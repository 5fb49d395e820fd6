//! One list of the tuple sizes that operators support.

/// Calls the macro `$implement` for the tuples of 2 to 12 elements, with `(variable Element Item)` for each element.
#[doc(hidden)]
#[macro_export]
macro_rules! for_each_tuple {
    ($implement:ident) => {
        $crate::for_each_tuple!($implement
            (a1 F1 T1) (a2 F2 T2) (a3 F3 T3) (a4 F4 T4) (a5 F5 T5) (a6 F6 T6)
            (a7 F7 T7) (a8 F8 T8) (a9 F9 T9) (a10 F10 T10) (a11 F11 T11) (a12 F12 T12)
        );
    };
    ($implement:ident $last:tt) => {};
    ($implement:ident $first:tt $($rest:tt)+) => {
        $implement!($first $($rest)+);
        $crate::for_each_tuple!($implement $($rest)+);
    };
}
