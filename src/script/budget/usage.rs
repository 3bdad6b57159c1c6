//! [`ResourceUsage`]: what one script has consumed, and whether it has exceeded a limit.

use super::limits::{Resource, Violation};
use crate::table::SandboxId;
use std::cell::Cell;
use std::sync::Arc;

/// One script's consumption of one [`Resource`].
#[derive(Default)]
pub(super) struct Counter {
    /// Consumed in the current move or tick.
    pub burst: Cell<f64>,
    /// Consumed and not yet refilled.
    pub debt: Cell<f64>,
    /// The part of `debt` that the latest move caused, and that the next move cancels.
    pub move_debt: Cell<f64>,
}

impl Counter {
    pub(super) fn refill(&self, amount: f64) {
        self.debt.update(|debt| (debt - amount).max(0.0));
        self.move_debt.update(|move_debt| move_debt.min(self.debt.get()));
    }
}

/// The resources that one script has used, summed over its instances.
#[derive(Default)]
pub(in crate::script) struct ResourceUsage {
    pub sandbox_id: SandboxId,
    /// Identifies the script within its sandbox. Index 0 is the API's own code.
    pub script_index: usize,
    pub script_name: Arc<str>,
    /// The zero-based source line of each line of the code that runs. Empty if the script was not transpiled.
    pub source_lines: Vec<u32>,
    /// Whether the violation has been reported. The script's code never runs again.
    pub stopped: Cell<bool>,
    /// Whether the console has been told that lines of [`Resource::ResponseLogLines`] are dropped.
    pub has_dropped_lines: Cell<bool>,
    /// Identifies the script among those of all sandboxes.
    pub(super) ledger_index: usize,
    pub(super) counters: [Counter; Resource::ALL.len()],
    /// The size of the live blocks that were allocated while the script ran.
    pub(super) allocated_bytes: Cell<usize>,
    violation: Cell<Option<Violation>>,
}

impl ResourceUsage {
    pub(in crate::script) fn new(script_index: usize, script_name: &str, source_lines: Vec<u32>) -> Self {
        Self { script_index, script_name: script_name.into(), source_lines, ..Self::default() }
    }

    pub(super) fn is_api(&self) -> bool {
        self.script_index == 0
    }

    pub(in crate::script) fn count_allocated_bytes(&self) -> usize {
        self.allocated_bytes.get()
    }

    pub(super) fn counter(&self, resource: Resource) -> &Counter {
        &self.counters[resource as usize]
    }

    /// Returns the first violation. It is never cleared.
    pub(in crate::script) fn violation(&self) -> Option<Violation> {
        self.violation.get()
    }

    pub(super) fn record_violation(&self, violation: Violation) {
        if self.violation().is_none() {
            self.violation.set(Some(violation));
        }
    }
}
