//! Runs a job's body in the `tracing` span that it was started in.
//!
//! The body holds the span, and not the context, which a parent may keep for a while after the job has ended.

#[cfg(feature = "tracing")]
pub(super) type InSpan<F> = tracing::instrument::Instrumented<F>;
#[cfg(not(feature = "tracing"))]
pub(super) type InSpan<F> = F;

#[inline]
pub(super) fn in_current_span<F>(body: F) -> InSpan<F> {
    #[cfg(feature = "tracing")]
    return tracing::Instrument::in_current_span(body);
    #[cfg(not(feature = "tracing"))]
    body
}
