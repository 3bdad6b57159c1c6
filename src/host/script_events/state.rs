//! [`ScriptState`]: what the host knows of the running scripts, and the inputs that it has queued for them.

use super::clock::ComputeClock;
use super::timers::TimerQueue;
use super::unsaved_move::UnsavedMoveTracker;
use crate::script::messages::{Roster, ScriptCause, ScriptEvent, ScriptEventKind, ScriptInput};
use crate::table::{SandboxId, Table};
use std::collections::VecDeque;
use std::sync::Arc;

/// The host's state for its scripts. None of it is saved, and [`Self::begin_epoch`] resets most of it.
#[derive(Default)]
pub(in crate::host) struct ScriptState {
    /// The next batch for the script thread.
    pub pending_inputs: Vec<ScriptInput>,
    /// How many batches have been taken and not yet answered by `ScriptOutput::BatchDone`.
    pub batches_in_flight: usize,
    /// Counts restarts. Requests from an earlier epoch are ignored.
    pub epoch: u32,
    pub(super) last_root_id: u64,
    /// The value of `last_root_id` when the epoch began.
    epoch_root_id: u64,
    /// The veto checks that are held back, each with the tick from which it need not wait for other inputs.
    pub(super) delayed_checks: VecDeque<(u64, ScriptInput)>,
    /// True from the start of the table scripts until they are first idle. They may yet add a veto handler.
    pub(super) is_starting: bool,
    pub(super) compute_clock: ComputeClock,
    pub table_scripts_started: bool,
    /// Whether the host's player allows the mods to run. `None` until they have answered.
    pub mods_allowed: Option<bool>,
    /// How many of the script set's mods have been started. They have the sandbox ids from 1 to this count.
    pub started_mod_count: usize,
    /// How many events of the table's current journal have been queued.
    pub dispatched_event_count: usize,
    /// The members of [`ScriptEventKind::OPT_IN`] that have handlers.
    pub(super) handled_events: Vec<ScriptEventKind>,
    /// `handled_events`, and every kind of veto while the scripts are starting.
    pub subscribed_events: Vec<ScriptEventKind>,
    /// The tick of the last [`ScriptEventKind::Tick`], or of the subscription to it.
    pub last_tick_event: u64,
    pub timers: TimerQueue,
    pub unsaved_move: UnsavedMoveTracker,
    pub console_lines: Vec<String>,
}

impl ScriptState {
    /// Forgets the running scripts. `journal_event_count` events precede the restart, and are never dispatched.
    pub(in crate::host) fn begin_epoch(&mut self, journal_event_count: usize) {
        *self = Self {
            batches_in_flight: self.batches_in_flight,
            epoch: self.epoch + 1,
            last_root_id: self.last_root_id,
            epoch_root_id: self.last_root_id,
            mods_allowed: self.mods_allowed,
            console_lines: std::mem::take(&mut self.console_lines),
            dispatched_event_count: journal_event_count,
            ..Self::default()
        };
    }

    /// Returns the cause of a new move: anything that a player, and not time or a script, has brought about.
    pub(in crate::host) fn allocate_root_cause(&mut self) -> ScriptCause {
        self.last_root_id += 1;
        ScriptCause { root_id: self.last_root_id, ..ScriptCause::default() }
    }

    /// Returns true if the move of `cause` was made before the latest restart, on a table that has since been replaced.
    pub(in crate::host) fn is_before_restart(&self, cause: ScriptCause) -> bool {
        cause.root_id <= self.epoch_root_id
    }

    pub(super) fn update_subscriptions(&mut self) {
        self.subscribed_events.clone_from(&self.handled_events);
        if self.is_starting {
            self.subscribed_events.extend([
                ScriptEventKind::TryAction,
                ScriptEventKind::TryPickUp,
                ScriptEventKind::TryDrop,
            ]);
        }
    }

    pub(in crate::host) fn has_started_scripts(&self) -> bool {
        self.table_scripts_started || self.started_mod_count > 0
    }

    pub(in crate::host) fn is_subscribed(&self, kind: ScriptEventKind) -> bool {
        self.subscribed_events.contains(&kind)
    }

    pub(in crate::host) fn queue_roster(&mut self, table: &Table) {
        self.pending_inputs.push(ScriptInput::UpdateRoster(Arc::new(Roster::from_table(table))));
    }

    pub(in crate::host) fn queue_event(&mut self, cause: ScriptCause, sandbox_id: SandboxId, event: ScriptEvent) {
        self.pending_inputs.push(ScriptInput::Event { cause, sandbox_id, event });
    }
}
