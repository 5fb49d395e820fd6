//! Types that are named after their operator, so that a compiler error reads like the user's code.

/// Defines a flow that forwards to a generic driver.
macro_rules! define_adaptor {
    ($name:ident<$($param:ident),+> for $family:ident::$method:ident = $driver:ty) => {
        #[doc = concat!(
            "The flow that [`", stringify!($method), "`](crate::", stringify!($family), "::", stringify!($method), ") returns."
        )]
        #[must_use = "a flow does nothing until it is collected"]
        #[pin_project::pin_project]
        pub struct $name<$($param),+>(#[pin] pub(crate) $driver);

        impl<$($param),+> flow_core::Flow for $name<$($param),+>
        where
            $driver: flow_core::Flow,
        {
            type Item = <$driver as flow_core::Flow>::Item;
            type Error = <$driver as flow_core::Flow>::Error;

            #[inline(always)]
            fn poll_collect<C: flow_core::Collector<Self::Item> + ?Sized>(
                self: std::pin::Pin<&mut Self>,
                cx: &mut std::task::Context<'_>,
                out: &mut C,
            ) -> std::task::Poll<Result<(), Self::Error>> {
                flow_core::Flow::poll_collect(self.project().0, cx, out)
            }
        }

        impl<$($param),+> Clone for $name<$($param),+>
        where
            $driver: Clone,
        {
            fn clone(&self) -> Self {
                Self(self.0.clone())
            }
        }

        flow_core::impl_opaque_debug!($name<$($param),+>);
    };
}

pub(crate) use define_adaptor;
