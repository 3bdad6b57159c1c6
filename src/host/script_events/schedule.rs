//! The inputs that table time gives to scripts: the replies to their timers, and tick events.

use super::timers::{Timer, TimerKey};
use crate::host::state::Host;
use crate::script::messages::{
    ScriptCause, ScriptEvent, ScriptEventKind, ScriptEventPayload, ScriptInput, ScriptReply, TICKS_PER_SECOND,
};
use crate::table::SandboxId;

/// The minimum interval between [`ScriptEventKind::Tick`] events: a tenth of a second.
const TICK_EVENT_INTERVAL_TICKS: u64 = 9;

impl Host {
    /// Schedules the reply to `timer` for `seconds` from now, rounded to whole ticks and at least one.
    pub(in crate::host) fn start_script_timer(&mut self, timer: Timer, seconds: f64) {
        let delay_ticks = ((seconds * TICKS_PER_SECOND).round() as u64).clamp(1, u32::MAX.into());
        let key = self.script_state.timers.insert(self.current_tick + delay_ticks, timer);
        let state = self.table.state();
        if state.live_match().is_some() && !state.script_data.is_empty() {
            self.script_state.unsaved_move.record_timer_start(key, seconds);
        }
    }

    fn fire_script_timer(&mut self, key: TimerKey) {
        let state = &mut self.script_state;
        state.unsaved_move.record_timer_end(key);
        if let Some(Timer { sandbox_id, request_id, root_id, .. }) = state.timers.remove(key) {
            let cause = ScriptCause { root_id, ..ScriptCause::default() };
            state.pending_inputs.push(ScriptInput::Reply { cause, sandbox_id, request_id, reply: ScriptReply::None });
        }
    }

    /// Returns whether a script has changed the table, and is waiting briefly before it stores its state. A game that
    /// is saved now may not resume correctly.
    pub fn has_unsaved_script_move(&self) -> bool {
        self.script_state.unsaved_move.settle_timer.is_some()
    }

    pub(in crate::host) fn finish_script_move(&mut self) {
        if let Some(key) = self.script_state.unsaved_move.settle_timer {
            self.fire_script_timer(key);
        }
    }

    /// Queues the inputs of one tick: the events that physics raised, the timers that are due, and the tick event.
    pub(in crate::host) fn queue_tick_inputs(&mut self) {
        self.queue_script_events(Some(ScriptCause::default()));
        let state = &mut self.script_state;
        state.compute_clock.advance(&self.table, self.current_tick, state.batches_in_flight == 0);
        while let Some(key) = self.script_state.timers.find_due(self.current_tick) {
            self.fire_script_timer(key);
        }

        let state = &mut self.script_state;
        // The event is skipped while scripts are busy, and the next one reports the longer elapsed time.
        let is_due = self.current_tick >= state.last_tick_event + TICK_EVENT_INTERVAL_TICKS;
        if is_due && state.batches_in_flight == 0 && state.is_subscribed(ScriptEventKind::Tick) {
            let elapsed_seconds = (self.current_tick - state.last_tick_event) as f64 / TICKS_PER_SECOND;
            state.last_tick_event = self.current_tick;
            let event = ScriptEvent::new(ScriptEventKind::Tick, ScriptEventPayload::Tick { elapsed_seconds });
            state.queue_event(ScriptCause::default(), SandboxId::TABLE_SCRIPTS, event);
        }
    }
}
