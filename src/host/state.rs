//! [`Host`]: its fields, its getters and the methods that drain its outputs. The sibling modules add its behaviour.

use super::edit_session::EditSession;
use super::replication::ViewerState;
use super::script_events::ScriptState;
use super::takeback_history::TakebackHistory;
use super::undo::UndoHistory;
use super::vetoes::RequestQueue;
use crate::physics::Physics;
use crate::protocol::{AdminCommand, Avatar, HistoryDirection, PublicState, Update};
use crate::table::{ActorId, Game, Journal, Mod, PieceData, RandomSeed, RuleResult, ScriptSet, Table};
use glam::Vec3;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The pieces that players may spawn, by preset name. A preset with several pieces spawns as a stack.
pub type Presets = BTreeMap<String, Vec<PieceData>>;

/// One player's complaint about another.
pub struct PlayerReport {
    pub reporter: ActorId,
    pub reported_name: Arc<str>,
}

/// The authoritative table, with its physics, undo history, script queues and per-viewer replication state.
pub struct Host {
    pub(super) table: Table,
    pub(super) physics: Physics,
    pub(super) undo_history: UndoHistory,
    pub(super) takeback_history: TakebackHistory,
    pub(super) presets: Presets,
    pub(super) viewers: BTreeMap<ActorId, ViewerState>,
    pub(super) request_queues: BTreeMap<ActorId, RequestQueue>,
    pub(super) script_state: ScriptState,
    pub(super) edit_session: Option<EditSession>,
    /// The game as its pack defines it, before any play.
    pub(super) initial_game: Option<Game>,
    pub(super) is_scene_restored: bool,
    /// Avatars and pings received since the last flush. They are replicated, but are not game state.
    pub(super) pending_avatars: BTreeMap<ActorId, Avatar>,
    pub(super) pending_pings: BTreeMap<ActorId, Vec3>,
    pub(super) admin_commands: Vec<AdminCommand>,
    pub(super) player_reports: Vec<PlayerReport>,
    pub(super) last_actor_id: u32,
    pub(super) current_tick: u64,
    pub(super) revision: u64,
}

impl Host {
    /// Creates a host with `game` loaded and no players. `seed` determines every shuffle and roll.
    pub fn new(game: Game, presets: Presets, seed: RandomSeed) -> Self {
        let mut host = Self {
            table: Table::new(game.scene().clone(), seed),
            physics: Physics::new(game.scene()),
            undo_history: UndoHistory::default(),
            takeback_history: TakebackHistory::default(),
            presets,
            viewers: BTreeMap::new(),
            request_queues: BTreeMap::new(),
            script_state: ScriptState::default(),
            edit_session: None,
            initial_game: None,
            is_scene_restored: false,
            pending_avatars: BTreeMap::new(),
            pending_pings: BTreeMap::new(),
            admin_commands: Vec::new(),
            player_reports: Vec::new(),
            last_actor_id: 0,
            current_tick: 0,
            revision: 0,
        };
        host.load_game(game);
        host.revision = 0;
        host
    }

    pub fn table(&self) -> &Table {
        &self.table
    }

    /// A counter that increases with every change worth saving.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn tick_count(&self) -> u64 {
        self.current_tick
    }

    /// Whether every physics body is asleep.
    pub fn is_at_rest(&self) -> bool {
        self.physics.is_asleep()
    }

    /// Drains the commands that the hosting player sent as intents, for the session to execute.
    pub fn take_admin_commands(&mut self) -> Vec<AdminCommand> {
        std::mem::take(&mut self.admin_commands)
    }

    /// Drains the reports that players have made since the last call.
    pub fn take_player_reports(&mut self) -> Vec<PlayerReport> {
        std::mem::take(&mut self.player_reports)
    }

    /// Calls `send` with each viewer's update unless it is empty, and returns the unfiltered journal.
    pub fn flush_updates(&mut self, mut send: impl FnMut(ActorId, Update)) -> Journal {
        let mut journal = self.table.take_journal();
        self.script_state.dispatched_event_count = 0;
        journal.moved.sort_unstable();
        journal.moved.dedup();
        let moved_poses: Vec<_> =
            journal.moved.iter().filter_map(|id| Some((*id, self.table.get(*id)?.pose))).collect();
        let public_state = Arc::new(self.build_public_state());
        for (&actor, viewer) in &mut self.viewers {
            let other_avatars = self.pending_avatars.iter().filter(|(other, _)| **other != actor);
            let update = Update {
                tick: self.current_tick,
                avatars: other_avatars.map(|(other, avatar)| (*other, *avatar)).collect(),
                pings: self.pending_pings.iter().map(|(other, point)| (*other, *point)).collect(),
                ..viewer.build_update(actor, &self.table, &journal, &moved_poses, &public_state)
            };
            if !update.is_empty() {
                send(actor, update);
            }
        }
        self.pending_avatars.clear();
        self.pending_pings.clear();
        journal
    }

    fn build_public_state(&self) -> PublicState {
        PublicState {
            players: self.table.players().clone(),
            reserved_seats: self.table.reserved_seats().clone(),
            permissions: self.table.permissions().clone(),
            current_turn: self.table.state().current_turn,
            raised_screens: self.table.state().raised_screens.clone(),
            undo_vote: self.undo_history.vote().cloned(),
            can_undo: self.undo_history.can_step(HistoryDirection::Undo),
            can_redo: self.undo_history.can_step(HistoryDirection::Redo),
            bot_seats: self.table.state().bots.keys().copied().collect(),
            pending_mods: self.list_pending_mods(),
            edit_mode: self.edit_status(),
        }
    }

    /// Replaces the game with an unrelated one, and resets everything that belonged to the previous pack.
    pub(super) fn load_game(&mut self, game: Game) {
        self.edit_session = None;
        self.initial_game = None;
        self.script_state.batches_in_flight = 0;
        self.script_state.mods_allowed = None;
        self.replace_game(game);
    }

    /// Replaces the game with another of the same pack, whose scripts stay on their thread.
    pub(super) fn replace_game(&mut self, game: Game) {
        self.revoke_outdated_mod_consent(&game.script_set);
        self.physics = Physics::new(game.scene());
        self.table.load_game(game);
        self.sync_physics();
        self.undo_history = UndoHistory::default();
        self.takeback_history = TakebackHistory::default();
        self.revision += 1;
        self.restart_scripts();
    }

    /// Withdraws the player's consent if the mods of `script_set` and of the table differ in their capabilities.
    pub(super) fn revoke_outdated_mod_consent(&mut self, script_set: &ScriptSet) {
        if list_mod_capabilities(script_set) != list_mod_capabilities(self.table.script_set()) {
            self.script_state.mods_allowed = None;
        }
    }

    /// Runs `rule` as one undo step. While `actor` holds a piece, the change joins the step of the grab instead.
    pub(super) fn apply_undoable<T>(
        &mut self,
        actor: ActorId,
        rule: impl FnOnce(&mut Table) -> RuleResult<T>,
    ) -> RuleResult<T> {
        self.undo_history.record_disclosure(&mut self.table);
        let snapshot = (!self.table.is_holding(actor)).then(|| self.table.state().clone());
        let value = rule(&mut self.table)?;
        if let Some(snapshot) = snapshot {
            self.takeback_history.record_state(&snapshot);
            self.undo_history.push(snapshot);
        }
        Ok(value)
    }

    /// Propagates a change of the table to physics, the revision and the scripts. Returns `result` unchanged.
    pub(super) fn finish_change<T>(&mut self, result: RuleResult<T>) -> RuleResult<T> {
        self.propagate_change(result.is_ok());
        result
    }

    /// Brings the physics bodies, and the rules' state that depends on where pieces are, up to date.
    pub(super) fn sync_physics(&mut self) {
        self.table.end_unauthorized_inspections();
        self.physics.sync_bodies(&mut self.table);
        if self.table.detach_released_passengers() {
            self.physics.sync_bodies(&mut self.table);
        }
    }

    pub(super) fn propagate_change(&mut self, increment_revision: bool) {
        self.apply_approved_proposal();
        if let Some((reload, direction)) = self.undo_history.take_restored_reload() {
            self.restore_pack_version(&reload, direction);
        }
        self.sync_physics();
        self.revision += u64::from(increment_revision);
        if self.undo_history.take_state_restored() {
            self.restart_scripts();
        }
        self.queue_script_events(None);
    }
}

fn list_mod_capabilities(script_set: &ScriptSet) -> Vec<String> {
    script_set.mods.iter().map(Mod::format_capabilities).collect()
}
