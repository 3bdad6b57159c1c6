//! The host's inputs to scripts: starting them, and queueing their events.
//!
//! The host never waits for a script. It appends each [`ScriptInput`] to [`ScriptState`], and its owner takes the batch
//! with [`Host::take_script_inputs`] and sends it to the script thread.

mod batch;
mod clock;
mod schedule;
mod state;
mod timers;
mod unsaved_move;

pub(super) use state::ScriptState;
pub(super) use timers::Timer;

use super::Host;
use crate::script::messages::{
    Roster, ScriptCause, ScriptEvent, ScriptEventKind, ScriptEventPayload, ScriptInput, ScriptStartup,
};
use crate::table::{
    ActorId, Capability, EntityId, EventName, EventPayload, Mod, PanelInput, RuleError, RuleResult, SandboxId, Script,
    ScriptAttachment, ScriptCode, sanitize_line,
};

const MAX_MODS: usize = 16;
/// The events that a mod has hooks for. All are public.
const MOD_EVENTS: [EventName; 5] = [
    EventName::TurnStarted,
    EventName::TurnEnded,
    EventName::PlayerJoined,
    EventName::PlayerLeft,
    EventName::SeatChanged,
];

impl Host {
    /// Takes the scripts' log lines and errors. They may contain hidden information, so no viewer is sent them.
    pub fn take_console_lines(&mut self) -> Vec<String> {
        std::mem::take(&mut self.script_state.console_lines)
    }

    /// Drops every handler, timer and widget, and runs the scripts again from the start. Their saved data is kept.
    pub(super) fn restart_scripts(&mut self) {
        self.script_state.begin_epoch(self.table.journal().events.len());
        self.table.clear_script_ui();
        if !self.table.script_set().is_empty() {
            self.start_scripts();
        }
    }

    /// Starts the table scripts and the permitted mods that are not running yet. Edit mode runs them only in play.
    fn start_scripts(&mut self) {
        if self.edit_status().is_some_and(|status| !status.playing) {
            return;
        }
        let state = &mut self.script_state;
        let script_set = self.table.script_set().clone();
        if !state.has_started_scripts() {
            state.pending_inputs.push(ScriptInput::Reset { epoch: state.epoch, seed: self.table.next_script_seed() });
        }
        let starts_table_scripts = script_set.has_table_scripts() && !state.table_scripts_started;
        let startup = starts_table_scripts.then(|| ScriptStartup::from_table(&self.table));
        state
            .pending_inputs
            .push(ScriptInput::UpdateRoster(Roster { startup, ..Roster::from_table(&self.table) }.into()));

        if starts_table_scripts {
            state.table_scripts_started = true;
            state.is_starting = true;
            state.update_subscriptions();
            let cause = state.allocate_root_cause();
            let pieces = self.table.entities().filter_map(|entity| self.table.get_shared(entity.id).cloned()).collect();
            state.pending_inputs.push(ScriptInput::StartTableScripts { cause, script_set: script_set.clone(), pieces });
        }

        for definition in script_set.mods.iter().take(MAX_MODS).skip(state.started_mod_count) {
            // A mod that can only log starts without consent, unless consent has been denied.
            let only_logs = definition.capabilities.iter().all(|capability| *capability == Capability::Log);
            if !state.mods_allowed.unwrap_or(only_logs) {
                break;
            }
            state.started_mod_count += 1;
            let cause = state.allocate_root_cause();
            let sandbox_id = SandboxId(state.started_mod_count);
            state.pending_inputs.push(ScriptInput::StartMod { cause, sandbox_id, definition: definition.clone() });
            let mod_count = script_set.mods.len();
            if state.started_mod_count == MAX_MODS && mod_count > MAX_MODS {
                state
                    .console_lines
                    .push(format!("[load] the game has {mod_count} mods, and only the first {MAX_MODS} run"));
            }
        }
    }

    /// Returns the name and the capabilities of each mod that waits for the consent of the host's player.
    pub(super) fn list_pending_mods(&self) -> Vec<(String, String)> {
        if self.script_state.mods_allowed.is_some() {
            return Vec::new();
        }
        let pending_mods = self.table.script_set().mods.iter().skip(self.script_state.started_mod_count);
        pending_mods.map(|pending| (sanitize_line(&pending.script.name), pending.format_capabilities())).collect()
    }

    /// Records whether the host's player consents to the mods, and starts them if so.
    pub(super) fn set_mods_allowed(&mut self, actor: ActorId, allowed: bool) -> RuleResult {
        self.table.is_host(actor).ok_or(RuleError::HostOnly)?;
        self.script_state.mods_allowed = Some(allowed);
        if allowed && self.script_state.started_mod_count < self.table.script_set().mods.len() {
            self.start_scripts();
        }
        Ok(())
    }

    /// Adds `source` to the game as a table script and starts it, on the piece `piece_id` or else on the scene.
    pub(super) fn add_script(&mut self, source: &str, piece_id: Option<EntityId>) {
        let piece = piece_id.and_then(|id| self.table.get_shared(id).cloned());
        self.table.mark_script_ui_changed();
        let script_set = self.table.script_set_mut();
        let name = format!("script {}", script_set.scripts.len() + 1);
        let attachment = ScriptAttachment {
            script_id: name.clone(),
            object_name: piece.as_ref().map(|piece| piece.name.clone()),
            variables: Default::default(),
        };
        script_set.scripts.push(create_script(name, source));
        script_set.attachments.push(attachment.clone());
        if self.script_state.table_scripts_started {
            let cause = self.script_state.allocate_root_cause();
            let script_set = self.table.script_set().clone();
            self.script_state.pending_inputs.push(ScriptInput::AttachScript { cause, script_set, attachment, piece });
        } else {
            self.start_scripts();
        }
    }

    /// Adds `source` to the game as a mod and starts it. This counts as consent to all of the game's mods.
    pub(super) fn add_mod(&mut self, source: &str, capabilities: Vec<Capability>) -> RuleResult {
        let mods = &mut self.table.script_set_mut().mods;
        if mods.len() >= MAX_MODS {
            return Err(RuleError::ScriptLimitExceeded);
        }
        let name = format!("mod {}", mods.len() + 1);
        mods.push(Mod { script: create_script(name, source), capabilities });
        self.set_mods_allowed(ActorId::HOST, true)
    }

    /// Queues the events that the journal has gained since the previous call. If a script's command or physics
    /// raised them, `parent_cause` is its cause. Otherwise they are a new move.
    pub(super) fn queue_script_events(&mut self, parent_cause: Option<ScriptCause>) {
        let state = &mut self.script_state;
        let table = &self.table;
        let events = &table.journal().events[state.dispatched_event_count..];
        state.dispatched_event_count += events.len();
        if events.is_empty() || !state.has_started_scripts() {
            return;
        }
        let cause = match parent_cause {
            Some(cause) => ScriptCause { depth: cause.depth + 1, ..cause },
            None => state.allocate_root_cause(),
        };
        // An event without a piece is about players or turns, and may have changed the roster.
        if events.iter().any(|(event, _)| event.entity_id.is_none()) {
            state.queue_roster(table);
        }
        let mut typed_texts = Vec::new();
        for (table_event, _) in events {
            match (table_event.name, &table_event.payload) {
                (EventName::Chat, EventPayload::Text(text)) => typed_texts.push(text.clone()),
                (EventName::PlayerJoined, _) => typed_texts.push(table_event.actor_name.to_string()),
                _ => {}
            }
            let event = ScriptEvent::from_table_event(table, table_event);
            let mod_event =
                (MOD_EVENTS.contains(&table_event.name) && state.started_mod_count > 0).then(|| event.clone());
            if state.table_scripts_started {
                state.queue_event(cause, SandboxId::TABLE_SCRIPTS, event);
            }
            if let Some(event) = mod_event {
                for sandbox_id in (1..=state.started_mod_count).map(SandboxId) {
                    state.queue_event(cause, sandbox_id, event.clone());
                }
            }
        }
        for text in typed_texts {
            self.table.record_typed_text(&text);
        }
    }

    /// Queues the roster after a change to it that raises no event.
    pub(super) fn queue_roster_update(&mut self) {
        if self.script_state.table_scripts_started {
            self.script_state.queue_roster(&self.table);
        }
    }

    /// Queues an event for the table scripts about a request of `actor` that is not in the journal, as a new move.
    pub(super) fn queue_request_event(&mut self, actor: ActorId, kind: ScriptEventKind, payload: ScriptEventPayload) {
        if self.script_state.table_scripts_started {
            let cause = self.script_state.allocate_root_cause();
            let event = ScriptEvent::from_actor(&self.table, actor, kind, payload);
            self.script_state.queue_event(cause, SandboxId::TABLE_SCRIPTS, event);
        }
    }

    /// Validates `input`, and queues it for the sandbox that shows the panel. A dismissal is not an undoable move.
    pub(super) fn handle_ui_press(&mut self, actor: ActorId, input: PanelInput) -> RuleResult {
        match input.control_id {
            Some(_) => self.apply_undoable(actor, |table| table.apply_panel_input(actor, &input))?,
            None => self.table.apply_panel_input(actor, &input)?,
        }
        let cause = self.script_state.allocate_root_cause();
        let sandbox_id = input.sandbox_id;
        let payload = ScriptEventPayload::PanelInput(Box::new(input));
        let event = ScriptEvent::from_actor(&self.table, actor, ScriptEventKind::PanelInput, payload);
        self.script_state.queue_event(cause, sandbox_id, event);
        Ok(())
    }
}

fn create_script(name: String, source: &str) -> Script {
    Script { id: name.clone(), name, code: ScriptCode::Source(source.into()) }
}
