//! Edit mode. While the hosting player edits, scripts are stopped and physics may be frozen, so that
//! they can arrange the scene and playtest it. [`EditCommand`]s drive it, and [`EditSession`] holds its state.

use super::Host;
use super::edit_session::EditSession;
use crate::protocol::{EditCommand, EditModeState};
use crate::table::{ActorId, Game, RuleError, RuleResult};

impl Host {
    /// `None` outside edit mode.
    pub fn edit_status(&self) -> Option<EditModeState> {
        self.edit_session.as_ref().map(EditSession::status)
    }

    /// Returns the game to save. In edit mode that is the game that will resume, if there is one.
    pub fn snapshot_game(&self) -> Game {
        match self.edit_session.as_ref().and_then(EditSession::game_to_resume) {
            Some(game) => game.clone(),
            None => self.table.to_game(),
        }
    }

    /// Returns the edited scene without the effects of a running playtest, or `None` outside edit mode.
    pub fn snapshot_edited_game(&self) -> Option<Game> {
        let session = self.edit_session.as_ref()?;
        Some(session.game_before_playtest.clone().unwrap_or_else(|| self.table.to_game()))
    }

    pub(super) fn handle_edit_command(&mut self, actor: ActorId, command: EditCommand) -> RuleResult {
        self.table.is_host(actor).ok_or(RuleError::HostOnly)?;
        let current_game = self.table.to_game();
        let Some(session) = &mut self.edit_session else {
            (command == EditCommand::Enter).ok_or(RuleError::OptionUnavailable)?;
            self.enter_edit_mode(actor, current_game);
            return Ok(());
        };
        let next_game = match command {
            EditCommand::Enter => return Err(RuleError::OptionUnavailable),
            EditCommand::SetPhysicsFrozen(frozen) => {
                session.physics_frozen = frozen;
                return Ok(());
            }
            EditCommand::Evaluate(source) => {
                session.game_before_playtest.is_some().ok_or(RuleError::OptionUnavailable)?;
                let expression = source.trim_end_matches([';', ' ']);
                let script = format!("Promise.resolve({expression}).then((it) => it === undefined || world.log(it))");
                self.add_script(&script, None);
                return Ok(());
            }
            EditCommand::Play | EditCommand::Restart => {
                session.physics_frozen = false;
                let edited_game = session.game_before_playtest.get_or_insert_with(|| current_game.clone());
                current_game.with_reset_scripts(edited_game.script_set.clone())
            }
            EditCommand::Stop => {
                session.physics_frozen = true;
                session.game_before_playtest.take().ok_or(RuleError::OptionUnavailable)?
            }
            EditCommand::Leave => {
                let game = self.snapshot_game();
                self.edit_session = None;
                self.table.log_actor_message(actor, "finished editing");
                game
            }
        };
        self.replace_game(next_game);
        Ok(())
    }

    fn enter_edit_mode(&mut self, actor: ActorId, current_game: Game) {
        // What scripts have dealt and spawned is not part of the scene, so a scripted game is edited from its start.
        let initial_game = self.initial_game.clone().filter(|_| !current_game.script_set.scripts.is_empty());
        let suspended_game = initial_game.is_some().then(|| current_game.clone());
        self.edit_session = Some(EditSession { physics_frozen: true, game_before_playtest: None, suspended_game });
        self.table.log_actor_message(actor, "began editing");
        self.replace_game(initial_game.unwrap_or(current_game));
    }
}
