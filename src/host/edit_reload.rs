//! Hot reload: merges a new version of the pack into the running game, as a step of the undo history.
//!
//! The host merges from `initial_game`, the version that its table has. After a reload is undone, that is older than
//! the pack's files.

use super::Host;
use super::edit_history::{PackVersion, ReloadStep};
use super::edit_session::EditSession;
use super::takeback_history::TakebackHistory;
use crate::physics::Physics;
use crate::protocol::HistoryDirection;
use crate::table::{Game, RuleResult};
use std::sync::Arc;

impl Host {
    /// The version of the pack's initial state that the table has.
    pub fn initial_game(&self) -> Option<&Game> {
        self.initial_game.as_ref()
    }

    /// Returns whether an undo or a redo has replaced the scene since the last call, so that its assets must be loaded.
    pub fn take_scene_restored(&mut self) -> bool {
        std::mem::take(&mut self.is_scene_restored)
    }

    /// Merges the pack version `after` into the current and the stored games. `before` is the version that they began
    /// from, if the host has not been given one. Changes nothing if a merged game would exceed a limit.
    pub(super) fn apply_hot_reload(&mut self, before: &Game, after: &Game) -> RuleResult {
        let current = PackVersion {
            game: self.table.to_game(),
            initial_game: self.initial_game.get_or_insert_with(|| before.clone()).clone(),
            stored_games: self.edit_session.as_ref().map(EditSession::get_stored_games).unwrap_or_default(),
        };
        if current.initial_game.is_equal_to(after) {
            self.restart_scripts();
            return Ok(());
        }
        let base = self.find_version_before_removal(&current).unwrap_or(&current);
        let merge = |game: &Game| self.table.merge_pack_changes(game, &base.initial_game, after);
        let [first, second] = base.stored_games.each_ref().map(|game| game.as_ref().map(merge).transpose());
        let mut merged =
            PackVersion { game: merge(&base.game)?, initial_game: after.clone(), stored_games: [first?, second?] };

        self.undo_history.record_disclosure(&mut self.table);
        let state = self.table.state().clone();
        self.table.load_game(merged.game.clone());
        self.adopt_pack_version(&current, &merged);
        merged.game = self.table.to_game();
        self.undo_history.push_reload(state, Arc::new(ReloadStep { before: current, after: merged }));
        self.revision += 1;
        self.restart_scripts();
        Ok(())
    }

    /// If the latest moves are reloads with no play after them, and they removed pieces, returns the version before the
    /// removal. Merging from there puts back in their hands the cards that a half-written file lacked.
    fn find_version_before_removal(&self, current: &PackVersion) -> Option<&PackVersion> {
        let mut found = None;
        let mut later_game = &current.game;
        for step in self.undo_history.list_latest_reloads() {
            if !step.after.game.has_same_position(later_game) {
                break;
            }
            if step.before.game.count_pieces() > step.after.game.count_pieces() {
                found = Some(&step.before);
            }
            later_game = &step.before.game;
        }
        found
    }

    /// Completes an undo or a redo of a reload, after the history has restored the table.
    pub(super) fn restore_pack_version(&mut self, step: &ReloadStep, direction: HistoryDirection) {
        let previous = if direction == HistoryDirection::Undo { &step.after } else { &step.before };
        self.adopt_pack_version(previous, step.get_version(direction));
        self.is_scene_restored = true;
    }

    /// Updates all but the table, which has just been loaded with the scene of `version`.
    fn adopt_pack_version(&mut self, previous: &PackVersion, version: &PackVersion) {
        self.revoke_outdated_mod_consent(&previous.game.script_set);
        self.initial_game = Some(version.initial_game.clone());
        if let Some(session) = &mut self.edit_session {
            session.set_stored_games(version.stored_games.clone());
        }
        self.takeback_history = TakebackHistory::default();
        self.physics = Physics::new(self.table.scene());
        self.sync_physics();
    }

    /// Records that the edited scene was saved, and that the pack now defines `saved_game`.
    pub(super) fn rebase_initial_game(&mut self, saved_game: Game) -> RuleResult {
        let Some(previous) = self.initial_game.take() else {
            self.initial_game = Some(saved_game);
            return Ok(());
        };
        // The file may have objects that the table has never had. They stay new, so that the next reload adds them.
        let edited_game = self.snapshot_edited_game().unwrap_or_else(|| self.table.to_game());
        let initial_game = self.initial_game.insert(saved_game.retain_entities_of(&[&previous, &edited_game]));
        if let Some(EditSession { suspended_game: Some(game), .. }) = &mut self.edit_session {
            *game = self.table.merge_pack_changes(game, &previous, initial_game)?;
        }
        Ok(())
    }
}
