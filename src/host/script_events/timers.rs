//! [`TimerQueue`]: the `ScriptCommand::Wait`s that have not been answered.

use crate::table::SandboxId;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The limit for each script, so that one script cannot deny timers to the others.
const MAX_TIMERS: usize = 100_000;

/// Orders timers by the tick at which they are due, and then by the order of insertion.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TimerKey {
    due_tick: u64,
    insertion_index: u64,
}

pub(in crate::host) struct Timer {
    pub sandbox_id: SandboxId,
    pub script_name: Arc<str>,
    pub request_id: u32,
    /// The `ScriptCause::root_id` of the command, which the reply inherits.
    pub root_id: u64,
}

#[derive(Default)]
pub(in crate::host) struct TimerQueue {
    timers: BTreeMap<TimerKey, Timer>,
    insertion_count: u64,
    counts_by_script: BTreeMap<(SandboxId, Arc<str>), usize>,
}

impl TimerQueue {
    /// Returns true if the script `script_name` has [`MAX_TIMERS`] timers.
    pub(in crate::host) fn is_full(&self, sandbox_id: SandboxId, script_name: &Arc<str>) -> bool {
        self.counts_by_script.get(&(sandbox_id, script_name.clone())).is_some_and(|count| *count >= MAX_TIMERS)
    }

    pub(super) fn insert(&mut self, due_tick: u64, timer: Timer) -> TimerKey {
        *self.counts_by_script.entry((timer.sandbox_id, timer.script_name.clone())).or_default() += 1;
        self.insertion_count += 1;
        let key = TimerKey { due_tick, insertion_index: self.insertion_count };
        self.timers.insert(key, timer);
        key
    }

    /// Returns the key of the first timer, if it is due by `current_tick`.
    pub(super) fn find_due(&self, current_tick: u64) -> Option<TimerKey> {
        self.timers.keys().next().copied().filter(|key| key.due_tick <= current_tick)
    }

    pub(super) fn remove(&mut self, key: TimerKey) -> Option<Timer> {
        let timer = self.timers.remove(&key)?;
        if let Some(count) = self.counts_by_script.get_mut(&(timer.sandbox_id, timer.script_name.clone())) {
            *count -= 1;
        }
        Some(timer)
    }
}
