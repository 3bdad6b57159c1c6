//! [`ResourceMeter`] charges a sandbox's work, time and memory to the script that is running.

use super::ledger::Ledger;
use super::limits::{ALLOCATED_BYTES_PER_WORK_UNIT, Resource};
use super::usage::ResourceUsage;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Instant;

/// The interpreter polls for an interrupt after this many branches and calls.
const WORK_UNITS_PER_POLL: usize = 10_000;
/// Allocations below this size succeed even after a violation, so that the interpreter can unwind.
const SMALL_ALLOCATION_BYTES: usize = 16 << 10;

pub(in crate::script) struct ResourceMeter {
    ledger: Rc<Ledger>,
    active_usage: RefCell<Rc<ResourceUsage>>,
    heap_bytes: Cell<usize>,
    /// The script that allocated each live block, by address. Another script may be running when it is freed.
    block_owners: RefCell<FxHashMap<usize, Rc<ResourceUsage>>>,
    /// The time up to which `active_usage` has been charged. `None` while the sandbox is idle.
    charged_until: Cell<Option<Instant>>,
}

impl ResourceMeter {
    /// `api_usage` is charged whenever no script is.
    pub(in crate::script) fn new(ledger: Rc<Ledger>, api_usage: Rc<ResourceUsage>) -> Self {
        Self {
            ledger,
            active_usage: RefCell::new(api_usage),
            heap_bytes: Cell::default(),
            block_owners: RefCell::default(),
            charged_until: Cell::default(),
        }
    }

    pub(in crate::script) fn current_usage(&self) -> Rc<ResourceUsage> {
        self.active_usage.borrow().clone()
    }

    /// Charges `usage` while `operation` runs. Calls may nest.
    pub(in crate::script) fn run_charged<T>(&self, usage: &Rc<ResourceUsage>, operation: impl FnOnce() -> T) -> T {
        let is_nested = self.charged_until.get().is_some();
        self.charge_elapsed_time();
        let outer_usage = self.active_usage.replace(usage.clone());
        if !is_nested {
            self.charged_until.set(Some(Instant::now()));
        }
        let result = operation();
        self.charge_elapsed_time();
        self.active_usage.replace(outer_usage);
        if !is_nested {
            self.charged_until.set(None);
        }
        result
    }

    fn charge_elapsed_time(&self) {
        if let Some(start) = self.charged_until.get() {
            let now = Instant::now();
            self.charged_until.set(Some(now));
            self.ledger.try_consume(&self.active_usage.borrow(), Resource::Seconds, (now - start).as_secs_f64());
        }
    }

    /// Charges the work since the previous poll, and returns true if the running script must be interrupted.
    pub(in crate::script) fn poll_interrupt(&self) -> bool {
        self.charge_elapsed_time();
        !self.ledger.try_consume_work(&self.active_usage.borrow(), WORK_UNITS_PER_POLL)
    }

    /// Returns true if the heap may grow by `byte_count`. A small allocation always may; if it exceeds a limit, the
    /// next poll interrupts the script.
    pub(in crate::script) fn try_allocate(&self, byte_count: usize) -> bool {
        let is_small = byte_count < SMALL_ALLOCATION_BYTES;
        if !is_small {
            // A loop of slow built-in calls reaches a poll only after thousands of them.
            self.charge_elapsed_time();
        }
        let usage = self.active_usage.borrow();
        self.ledger.check_allocation(&usage, byte_count, self.heap_bytes.get());
        self.ledger.try_consume_work(&usage, byte_count / ALLOCATED_BYTES_PER_WORK_UNIT) || is_small
    }

    pub(in crate::script) fn record_allocation(&self, address: usize, byte_count: usize) {
        let owner = self.current_usage();
        for total in [&self.heap_bytes, &self.ledger.total_heap_bytes, &owner.allocated_bytes] {
            total.update(|total| total + byte_count);
        }
        self.block_owners.borrow_mut().insert(address, owner);
    }

    pub(in crate::script) fn record_deallocation(&self, address: usize, byte_count: usize) {
        let Some(owner) = self.block_owners.borrow_mut().remove(&address) else { return };
        for total in [&self.heap_bytes, &self.ledger.total_heap_bytes, &owner.allocated_bytes] {
            total.update(|total| total.saturating_sub(byte_count));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Ledger, ResourceMeter, ResourceUsage, SMALL_ALLOCATION_BYTES};
    use crate::table::SandboxId;
    use std::rc::Rc;

    #[test]
    fn a_block_is_credited_to_its_owner_and_only_small_allocations_follow_a_violation() {
        let ledger = Rc::new(Ledger::default());
        let [api, script] =
            [0, 1].map(|index| ledger.register(SandboxId::TABLE_SCRIPTS, ResourceUsage::new(index, "", Vec::new())));
        let meter = ResourceMeter::new(ledger, api);
        meter.run_charged(&script, || meter.record_allocation(8, 60 << 20));
        meter.record_deallocation(8, 60 << 20);
        meter.run_charged(&script, || {
            assert!(meter.try_allocate(64 << 20));
            assert!(!meter.try_allocate((64 << 20) + 1));
            assert!(!meter.try_allocate(SMALL_ALLOCATION_BYTES));
            assert!(meter.try_allocate(SMALL_ALLOCATION_BYTES - 1));
            assert!(meter.poll_interrupt());
        });
    }
}
