//! Builds each batch for the script thread, and holds veto checks back until the scripts can answer them correctly.
//!
//! A check is sent alone, once the scripts have finished responding to everything before it. So a player cannot outrun
//! the rules with two quick moves, or with one while the scripts start.

use crate::host::state::Host;
use crate::script::messages::{BatchContext, ScriptEventKind, ScriptInput};
use crate::table::{EventName, Table};

/// A tenth of a second. After that a check is sent although the scripts have other inputs, unless they are starting.
const MAX_VETO_DELAY_TICKS: u64 = 9;

impl Host {
    /// Takes the next batch for the script thread, if there is one. It must be answered by a `ScriptOutput::BatchDone`.
    pub fn take_script_inputs(&mut self) -> Option<Vec<ScriptInput>> {
        let state = &mut self.script_state;
        let checks = state.pending_inputs.extract_if(.., |input| matches!(input, ScriptInput::CheckVeto { .. }));
        state.delayed_checks.extend(checks.map(|check| (self.current_tick + MAX_VETO_DELAY_TICKS, check)));
        let is_idle = state.pending_inputs.is_empty() && state.batches_in_flight == 0;
        if is_idle && state.is_starting {
            state.is_starting = false;
            state.update_subscriptions();
        }
        if !state.is_starting
            && let Some((_, mut check)) =
                state.delayed_checks.pop_front_if(|(deadline_tick, _)| is_idle || *deadline_tick <= self.current_tick)
        {
            refresh_snapshots(&mut check, &self.table);
            state.pending_inputs.push(check);
        }
        if state.pending_inputs.is_empty() {
            return None;
        }
        let context = BatchContext {
            table_ticks: self.current_tick,
            compute_ticks: state.compute_clock.tick_count,
            latest_root_id: state.last_root_id,
            piece_count: self.table.top_level_piece_count(),
            zone_count: self.table.scene().zones.len(),
            snap_point_count: self.table.scene().snap_points.len(),
        };
        state.batches_in_flight += 1;
        state.pending_inputs.insert(0, ScriptInput::BeginBatch(context));
        Some(std::mem::take(&mut state.pending_inputs))
    }

    /// Returns true if a batch has been taken and not yet answered.
    pub fn has_busy_scripts(&self) -> bool {
        self.script_state.batches_in_flight > 0
    }

    /// Records that `events` are the members of [`ScriptEventKind::OPT_IN`] that have handlers.
    pub(in crate::host) fn set_script_subscriptions(&mut self, events: Vec<ScriptEventKind>) {
        let state = &mut self.script_state;
        if !state.is_subscribed(ScriptEventKind::Tick) {
            state.last_tick_event = self.current_tick;
        }
        state.handled_events = events;
        state.update_subscriptions();
        self.table.set_clicks_enabled(state.is_subscribed(ScriptEventKind::Table(EventName::Clicked)));
    }
}

/// Replaces the pieces in `check` with their current state, which scripts may have changed while it was held back.
fn refresh_snapshots(check: &mut ScriptInput, table: &Table) {
    let ScriptInput::CheckVeto { events, .. } = check else { return };
    for piece in events.iter_mut().flat_map(|event| event.piece.iter_mut().chain(&mut event.related_piece)) {
        if let Some(current) = table.get_shared(piece.id) {
            *piece = current.clone();
        }
    }
}
