//! How async code emits: `emit` stores its value in a slot, and the code's [`GeneratorDriver`] delivers it from outside
//! the code. So downstream never runs within the code's task-locals, spans or cleanup owners.
//!
//! The slot is on the driver's stack, and `emit` finds it through a thread-local list. A shared slot on the heap would
//! cost an allocation per collection and a lock per value.
#![allow(unsafe_code)]

use super::Collector;
use crate::cleanup::CleanupQueue;
use crate::poll::{EMIT_SLOT, get_poll_state};
use crate::util::scoped_tls::LocalRef;
use crate::{Pace, impl_opaque_debug};
use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomData;
use std::mem::{DropGuard, MaybeUninit};
use std::pin::Pin;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Waker, ready};
use std::{fmt, ptr};

/// What a driver shares with its emitter while it polls the body.
#[repr(C)]
struct EmitSlot<'a, T> {
    header: SlotHeader<'a>,
    /// Initialized while the state is `Stored`. An `Option` splits the copy of a `String` at its niche, which made nested
    /// builders a tenth slower.
    value: UnsafeCell<MaybeUninit<T>>,
}

/// The part of a slot that an emitter of any type may read.
struct SlotHeader<'a> {
    id: u64,
    state: Cell<State>,
    /// `waiter` has been set in this poll.
    has_waiter: Cell<bool>,
    waker: &'a Waker,
    /// The waker of a waiting `emit`, if it differs from `waker`.
    waiter: &'a Cell<Option<Waker>>,
    outer: *const (),
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ready,
    Stored,
    /// Downstream has not finished with a value from an earlier poll.
    DownstreamPending,
}

const MAX_FOREIGN_EMIT_POLLS: u32 = 1 << 16;

#[inline(always)]
fn get_innermost_slot() -> *const () {
    LocalRef::new(&EMIT_SLOT).get()
}

/// The ID and the next outer slot of `slot`, unless that is null.
///
/// # Safety
///
/// `slot` is from this thread's list. Those are alive further up the stack.
#[inline(always)]
unsafe fn read_header(slot: *const ()) -> Option<(u64, *const ())> {
    // SAFETY: a slot begins with its header.
    NonNull::new(slot.cast_mut())
        .map(|slot| unsafe { slot.cast::<SlotHeader<'_>>().as_ref() })
        .map(|header| (header.id, header.outer))
}

impl<T> EmitSlot<'_, T> {
    /// Runs `body` with this slot at the top of the list.
    #[inline(always)]
    fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        let innermost = LocalRef::new(&EMIT_SLOT);
        innermost.set(ptr::from_ref(self).cast());
        let _restore = DropGuard::new(self.header.outer, |outer| innermost.set(outer));
        body()
    }

    #[inline(always)]
    fn is_ready(&self) -> bool {
        self.header.state.get() == State::Ready
    }

    /// Stores `value`, for the driver to deliver when the body's poll has returned.
    #[inline(always)]
    fn store(&self, value: T) {
        debug_assert!(self.is_ready(), "a flow emitted while its collector was not ready");
        // SAFETY: the slot is not `Sync`, and no reference to the value outlives a method.
        unsafe { &mut *self.value.get() }.write(value);
        self.header.state.set(State::Stored);
    }

    /// Calls `consume` with the stored value, if there is one.
    #[inline(always)]
    fn take<R>(&self, consume: impl FnOnce(T) -> R) -> Option<R> {
        (self.header.state.get() == State::Stored).then(|| {
            self.header.state.set(State::Ready);
            // SAFETY: the value was initialized, and the new state keeps it from being read again.
            consume(unsafe { (*self.value.get()).assume_init_read() })
        })
    }

    /// Makes the caller wait until downstream has finished with the last value.
    #[inline(always)]
    fn suspend(&self, waker: &Waker) -> Poll<()> {
        if !ptr::eq(waker, self.header.waker) {
            self.header.register_waiter(waker);
        }
        Poll::Pending
    }
}

/// A body can panic after it has stored a value.
impl<T> Drop for EmitSlot<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.take(drop);
    }
}

impl SlotHeader<'_> {
    /// A stored value is delivered only when the body's poll returns. Waking a foreign `waker` shows whether a nested
    /// executor prevents that.
    #[cold]
    fn register_waiter(&self, waker: &Waker) {
        if waker.will_wake(self.waker) {
            return;
        }
        if self.state.get() == State::Stored {
            let poll_count = &get_poll_state().foreign_emit_count;
            assert!(
                poll_count.replace(poll_count.get() % MAX_FOREIGN_EMIT_POLLS + 1) < MAX_FOREIGN_EMIT_POLLS,
                "`emit` was called inside a blocking call: await it in the flow's body"
            );
            waker.wake_by_ref();
        }
        self.waiter.set(Some(waker.clone()));
        self.has_waiter.set(true);
    }

    #[cold]
    fn report_delivery(&self, is_downstream_pending: bool) {
        get_poll_state().foreign_emit_count.set(0);
        self.has_waiter.set(false);
        if !is_downstream_pending {
            wake_waiter(self.waiter);
        }
    }
}

#[cold]
fn wake_waiter(waiter: &Cell<Option<Waker>>) {
    waiter.take().into_iter().for_each(Waker::wake);
}

/// A nonzero ID that no other driver has. Threads reserve IDs in blocks to avoid contention.
#[inline]
fn create_driver_id() -> u64 {
    const BLOCK: u64 = 1 << 16;
    static NEXT_BLOCK: AtomicU64 = AtomicU64::new(BLOCK);
    thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });
    let next = LocalRef::new(&NEXT);
    let id = if next.get().is_multiple_of(BLOCK) { NEXT_BLOCK.fetch_add(BLOCK, Ordering::Relaxed) } else { next.get() };
    next.set(id + 1);
    id
}

/// Drives async code that emits `T`s and returns an `R`, and owns its cleanup.
pub struct GeneratorDriver<T, R> {
    id: u64,
    /// Downstream has not finished with the last value.
    is_downstream_pending: bool,
    /// Set when `emit` waits under a waker of its own, as inside `FuturesUnordered`.
    waiter: Option<Waker>,
    end: Option<R>,
    cleanups: CleanupQueue,
    item: PhantomData<fn(T) -> T>,
}

impl<T, R> Default for GeneratorDriver<T, R> {
    #[inline]
    fn default() -> Self {
        Self {
            id: 0,
            is_downstream_pending: false,
            waiter: None,
            end: None,
            cleanups: CleanupQueue::default(),
            item: PhantomData,
        }
    }
}

impl<T, R> GeneratorDriver<T, R> {
    /// The emitter for a new body. Downstream must be ready. Earlier emitters stop working.
    #[inline]
    pub fn emitter(&mut self) -> Emitter<T> {
        self.id = create_driver_id();
        Emitter { id: self.id, item: PhantomData }
    }

    /// Polls `body` until it waits, and delivers its values to `out`. Ready with the body's result once its cleanup
    /// and its last value are finished. A body that has been ready is not polled again.
    #[inline]
    pub fn poll<C: Collector<T> + ?Sized>(
        &mut self,
        cx: &mut Context<'_>,
        out: &mut C,
        body: impl FnMut(&mut Context<'_>) -> Poll<R>,
    ) -> Poll<R> {
        if self.is_downstream_pending && out.poll_ready(cx).is_ready() {
            self.is_downstream_pending = false;
            if self.waiter.is_some() {
                wake_waiter(Cell::from_mut(&mut self.waiter));
            }
        }
        if self.end.is_none() {
            let Poll::Ready(end) = self.run(cx, out, body) else {
                _ = self.cleanups.poll(cx);
                return Poll::Pending;
            };
            self.end = Some(end);
        }
        ready!(self.cleanups.poll(cx));
        self.end.take_if(|_| !self.is_downstream_pending).map_or(Poll::Pending, Poll::Ready)
    }

    /// Polls `body` and delivers the value that it stores, for as long as neither is pending.
    #[inline(always)]
    fn run<C: Collector<T> + ?Sized>(
        &mut self,
        cx: &mut Context<'_>,
        out: &mut C,
        mut body: impl FnMut(&mut Context<'_>) -> Poll<R>,
    ) -> Poll<R> {
        let mut pace = Pace::begin();
        let header = SlotHeader {
            id: self.id,
            state: Cell::new(if self.is_downstream_pending { State::DownstreamPending } else { State::Ready }),
            has_waiter: Cell::new(false),
            waker: cx.waker(),
            waiter: Cell::from_mut(&mut self.waiter),
            outer: get_innermost_slot(),
        };
        let slot = EmitSlot { header, value: UnsafeCell::new(MaybeUninit::uninit()) };
        loop {
            ready!(pace.poll_next(cx));
            let polled = self.cleanups.capture_cleanups(|| slot.enter(|| body(cx)));
            let Some(is_pending) = slot.take(|value| out.emit(cx, value).is_pending()) else { return polled };
            if slot.header.has_waiter.get() {
                slot.header.report_delivery(is_pending);
            }
            if polled.is_ready() || is_pending {
                self.is_downstream_pending = is_pending;
                return polled;
            }
        }
    }
}

impl<T, R> fmt::Debug for GeneratorDriver<T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GeneratorDriver").finish_non_exhaustive()
    }
}

/// How the body of a [`flow`](crate::flow) or a `transform` emits values.
///
/// It works only within that body's own task. To emit from other jobs or threads, use `channel_flow`.
#[doc(alias = "FlowCollector")]
pub struct Emitter<T> {
    id: u64,
    item: PhantomData<fn(T) -> T>,
}

impl<T> Emitter<T> {
    /// Sends `value` downstream, and waits until downstream has finished with it.
    ///
    /// It also works in the body of another flow that this body collects.
    ///
    /// # Cancel safety
    ///
    /// Dropping the future does not retract a value that downstream has received.
    ///
    /// # Panics
    ///
    /// If it is awaited outside the task of its flow, or after the flow's body has ended.
    #[inline]
    pub fn emit(&mut self, value: T) -> Emit<'_, T> {
        Emit { emitter: self.borrow_emitter(), value: Some(value) }
    }

    pub(super) fn borrow_emitter(&mut self) -> EmitterRef<'_, T> {
        EmitterRef { id: self.id, emitter: PhantomData }
    }

    pub(super) fn into_emitter_ref(self) -> EmitterRef<'static, T> {
        EmitterRef { id: self.id, emitter: PhantomData }
    }
}

/// A borrow of an emitter. It copies the id, as a future that points into itself cannot live in registers.
#[derive(Debug)]
pub(super) struct EmitterRef<'a, T> {
    id: u64,
    emitter: PhantomData<(&'a mut (), Emitter<T>)>,
}

impl<T> EmitterRef<'_, T> {
    #[inline(always)]
    fn with_slot<R>(&self, call: impl FnOnce(&EmitSlot<'_, T>) -> R) -> R {
        let mut slot = get_innermost_slot();
        // SAFETY: `slot` is the head of the list.
        if unsafe { read_header(slot) }.is_none_or(|(id, _)| id != self.id) {
            slot = find_outer_slot(self.id);
        }
        // SAFETY: IDs are unique and `T` is invariant, so this is the slot of our own driver, further up the stack.
        call(unsafe { &*slot.cast::<EmitSlot<'_, T>>() })
    }
}

impl<T> Collector<T> for EmitterRef<'_, T> {
    #[inline(always)]
    fn emit(&mut self, cx: &mut Context<'_>, value: T) -> Poll<()> {
        self.with_slot(|slot| {
            slot.store(value);
            slot.suspend(cx.waker())
        })
    }

    #[inline(always)]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.with_slot(|slot| if slot.is_ready() { Poll::Ready(()) } else { slot.suspend(cx.waker()) })
    }

    fn is_closed(&self) -> bool {
        false
    }
}

/// The slot for an `emit` within the body of another flow, which the emitter's own body collects.
#[cold]
fn find_outer_slot(id: u64) -> *const () {
    let mut slot = get_innermost_slot();
    loop {
        // SAFETY: `slot` is the head of the list, or the next outer slot of a member.
        match unsafe { read_header(slot) } {
            Some((slot_id, _)) if slot_id == id => return slot,
            Some((_, outer)) => slot = outer,
            None => panic_outside_flow(),
        }
    }
}

#[cold]
fn panic_outside_flow() -> ! {
    panic!("`emit` was called outside its flow's body: use `channel_flow` to emit from other tasks")
}

impl_opaque_debug!(Emitter<T>);

/// The future that [`Emitter::emit`] returns.
#[derive(Debug)]
#[must_use = "the value is not emitted unless this is awaited"]
pub struct Emit<'a, T> {
    emitter: EmitterRef<'a, T>,
    value: Option<T>,
}

impl<T> Unpin for Emit<'_, T> {}

impl<T> Future for Emit<'_, T> {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Emit { emitter, value } = self.get_mut();
        emitter.with_slot(|slot| {
            if slot.is_ready() {
                let Some(value) = value.take() else { return Poll::Ready(()) };
                slot.store(value);
            }
            slot.suspend(cx.waker())
        })
    }
}
