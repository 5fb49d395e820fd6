//! Transactions: one runs at a time, claims the states that it uses, and publishes its writes in one epoch.

use super::edit_lock::{EditGuard, EditLock};
use super::graph::{
    Epoch, Graph, MarkedNodes, PrivateResults, SourceNode, Version, is_computing, lock_graph, notify_subscribers,
};
use crate::internal::statics::{define_static, define_thread_local, with_local};
use flow_core::internal::{for_each_catching_panics, run_with_finalizer};
use std::cell::{Cell, RefCell};
use std::mem::{self, DropGuard, ManuallyDrop};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Pending versions start here, so that no committed value has one.
const FIRST_PENDING_VERSION: Version = 1 << 63;

define_static!(TRANSACTION_LOCK: EditLock = EditLock::new());
// These have no destructor, so that transactions work while a thread exits.
define_thread_local!(CURRENT: RefCell<ManuallyDrop<Option<Transaction>>> = RefCell::new(ManuallyDrop::new(None)));
define_thread_local!(IS_ACTIVE: Cell<bool> = Cell::new(false));

/// The first write to a state within a transaction or a nested one. Its value is in the state's own stack.
pub(super) trait StagedWrite {
    /// Discards the value, and so uncovers that of the enclosing transaction.
    fn roll_back(&mut self);

    /// Takes the state's newest value, unless an earlier write has, and compares it with the committed one.
    fn prepare(&mut self);

    /// Makes readers of the state wait for the graph's lock, which the caller holds.
    fn hide_value(&mut self);

    fn publish(&mut self, graph: &mut Graph, epoch: Epoch, marked: &mut MarkedNodes);

    /// Wakes the state's subscribers, and drops the replaced values.
    fn notify(self: Box<Self>);
}

#[derive(Default)]
struct Transaction {
    writes: Vec<Box<dyn StagedWrite>>,
    /// Where the writes of the innermost transaction begin.
    savepoint: usize,
    claimed: Vec<Arc<SourceNode>>,
    write_count: u64,
    private_results: PrivateResults,
}

/// Whether this thread is in a transaction.
#[inline]
pub(super) fn is_in_transaction() -> bool {
    with_local!(IS_ACTIVE, Cell::get)
}

fn with_transaction<R>(call: impl FnOnce(&mut Transaction) -> R) -> R {
    CURRENT.with(|current| call(current.borrow_mut().as_mut().expect("this thread is in a transaction")))
}

fn replace_transaction(transaction: Option<Transaction>) -> Option<Transaction> {
    IS_ACTIVE.with(|is_active| is_active.set(transaction.is_some()));
    CURRENT.with(|current| mem::replace(&mut **current.borrow_mut(), transaction))
}

/// Waits until the transaction of another thread has ended.
#[cold]
pub(super) fn wait_for_transaction() {
    drop(TRANSACTION_LOCK.enter());
}

/// Keeps other threads from writing `source` until this thread's transaction has ended. The caller holds no spin lock.
pub(super) fn claim_source(source: &Arc<SourceNode>) {
    if !source.is_claimed.swap(true, Relaxed) {
        with_transaction(|transaction| transaction.claimed.push(source.clone()));
        // An edit that has not seen the claim holds this lock.
        drop(source.edit_lock.enter());
    }
}

/// Counts a write, and returns its version and its index among the staged writes. It reuses `last_index`, that of the
/// state's last write, if that belongs to the innermost transaction. Otherwise it adds what `create_write` returns.
pub(super) fn stage_write(
    last_index: Option<usize>,
    create_write: impl FnOnce() -> Box<dyn StagedWrite>,
) -> (Version, usize) {
    with_transaction(|transaction| {
        transaction.write_count += 1;
        let index = last_index.filter(|&index| index >= transaction.savepoint).unwrap_or_else(|| {
            transaction.writes.push(create_write());
            transaction.writes.len() - 1
        });
        (FIRST_PENDING_VERSION + transaction.write_count, index)
    })
}

/// Calls `read` with the derived results that this thread's transaction has computed.
pub(super) fn with_private_results<R>(read: impl FnOnce(&mut PrivateResults) -> R) -> R {
    let results = with_transaction(|transaction| {
        transaction.private_results.stamp = transaction.write_count;
        mem::take(&mut transaction.private_results)
    });
    let restore =
        |results| drop(with_transaction(|transaction| mem::replace(&mut transaction.private_results, results)));
    read(&mut DropGuard::new(results, restore))
}

/// Runs `body` once, makes its writes to states and lists visible together, and returns its result.
///
/// - **Atomicity.** No thread sees some of the writes without the others. Each collector and listener is notified at
///   most once, after `body` has returned. A state that ends with the value that it began with has not changed.
/// - **Reads** in `body` see its own writes, also through derived states. Other threads read the old values meanwhile,
///   and do not wait.
/// - **Isolation.** One transaction runs at a time in the process, so two never deadlock. A write on another thread
///   waits if `body` has read or written that state. So keep `body` short, and do not wait for other threads in it.
/// - **Nesting.** An inner transaction becomes part of the outer one.
/// - **Panics.** If `body` panics, its writes are discarded. To make that possible, the first
///   [`edit`](crate::MutableStateFlow::edit) of a state works on a copy.
///
/// # Panics
///
/// Inside the closure of a derived state, whose reads are consistent already.
///
/// ```
/// use flowline::prelude::*;
///
/// let (checking, savings) = (MutableStateFlow::new(100), MutableStateFlow::new(0));
/// let (sender, changes) = std::sync::mpsc::channel();
/// let balances = checking.combine_state(&savings, |&checking, &savings| (checking, savings));
/// let _listener = balances.on_change(move |&balances| sender.send(balances).unwrap());
///
/// run_transaction(|| {
///     checking.update(|balance| balance - 30);
///     savings.update(|balance| balance + 30);
/// });
/// assert_eq!(Vec::from_iter(changes.try_iter()), [(70, 30)]);
/// ```
#[doc(alias = "batch", alias = "withMutableSnapshot", alias = "atomically")]
pub fn run_transaction<R>(body: impl FnOnce() -> R) -> R {
    assert!(!is_computing(), "`run_transaction` was called inside the closure of a derived state: call it outside");
    if is_in_transaction() {
        return run_with_savepoint(body);
    }
    let lock = TRANSACTION_LOCK.enter();
    replace_transaction(Some(Transaction::default()));
    let mut lock = DropGuard::new(Some(lock), |lock| drop(lock.map(end_transaction)));
    let result = run_with_savepoint(body);
    commit(lock.take().expect("the transaction has not ended"));
    result
}

/// Runs `body`, and discards its writes if it panics.
fn run_with_savepoint<R>(body: impl FnOnce() -> R) -> R {
    let outer = with_transaction(|transaction| mem::replace(&mut transaction.savepoint, transaction.writes.len()));
    let mut has_returned = DropGuard::new(false, |has_returned| {
        let discarded = with_transaction(|transaction| {
            let savepoint = mem::replace(&mut transaction.savepoint, outer);
            transaction.write_count += u64::from(!has_returned);
            transaction.writes.split_off(if has_returned { transaction.writes.len() } else { savepoint })
        });
        roll_back(discarded);
    });
    let result = body();
    *has_returned = true;
    result
}

/// Destructors may use the states, so they run once all values have been removed.
fn roll_back(mut writes: Vec<Box<dyn StagedWrite>>) {
    writes.iter_mut().rev().for_each(|write| write.roll_back());
    for_each_catching_panics(writes, drop);
}

fn commit(lock: EditGuard<'_>) {
    let writes = with_transaction(|transaction| mem::take(&mut transaction.writes));
    // An equality may panic.
    let mut prepared = DropGuard::new((writes, lock), |(writes, lock)| {
        roll_back(writes);
        end_transaction(lock);
    });
    prepared.0.iter_mut().for_each(|write| write.prepare());
    let (mut writes, lock) = DropGuard::dismiss(prepared);

    let mut marked = MarkedNodes::new();
    if !writes.is_empty() {
        let mut graph = lock_graph();
        let epoch = graph.advance_epoch();
        writes.iter_mut().for_each(|write| write.hide_value());
        writes.iter_mut().for_each(|write| write.publish(&mut graph, epoch, &mut marked));
    }
    let _private_results = end_transaction(lock);
    run_with_finalizer(|| for_each_catching_panics(writes, StagedWrite::notify), || notify_subscribers(&marked));
}

/// Releases the claims and `lock`. Returns the rest of the transaction, whose destructors may use states.
fn end_transaction(lock: EditGuard<'_>) -> Option<Transaction> {
    let transaction = replace_transaction(None);
    transaction
        .iter()
        .flat_map(|transaction| &transaction.claimed)
        .for_each(|source| source.is_claimed.store(false, Relaxed));
    drop(lock);
    transaction
}
