//! [`UnsavedMoveTracker`] detects a script that is between changing the table and recording that in its saved data.
//!
//! Scripts of matches move a piece, wait for it to settle, and only then store their state. A game that is saved
//! during that wait has a table that disagrees with the saved data, so the owner of the host either postpones the save
//! or ends the wait with `HostInput::FinishScriptMove`.

use super::timers::TimerKey;

/// A longer wait is part of the game's pace, and is never shortened.
const MAX_SETTLE_SECONDS: f64 = 1.0;
/// A script that has waited this often without storing anything does not store its state after each move.
const MAX_WAITS_PER_MOVE: u32 = 8;

#[derive(Default)]
pub(in crate::host) struct UnsavedMoveTracker {
    has_unsaved_change: bool,
    /// A script that has stored data since the latest timer stored it before its changes.
    has_stored_since_timer: bool,
    wait_count: u32,
    /// The timer after which the script is expected to store its state.
    pub(super) settle_timer: Option<TimerKey>,
}

impl UnsavedMoveTracker {
    pub(in crate::host) fn record_change(&mut self) {
        self.has_unsaved_change = true;
    }

    pub(in crate::host) fn record_store(&mut self) {
        *self = Self { has_stored_since_timer: true, ..Self::default() };
    }

    pub(super) fn record_timer_start(&mut self, key: TimerKey, seconds: f64) {
        if self.has_unsaved_change
            && !self.has_stored_since_timer
            && seconds <= MAX_SETTLE_SECONDS
            && self.wait_count < MAX_WAITS_PER_MOVE
        {
            self.wait_count += 1;
            self.settle_timer = Some(key);
        }
    }

    pub(super) fn record_timer_end(&mut self, key: TimerKey) {
        self.has_stored_since_timer = false;
        self.settle_timer.take_if(|settle_timer| *settle_timer == key);
    }
}
