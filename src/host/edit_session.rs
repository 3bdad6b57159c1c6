//! [`EditSession`], the state that the host keeps while it is in edit mode.

use crate::protocol::EditModeState;
use crate::table::Game;

pub(super) struct EditSession {
    pub physics_frozen: bool,
    /// The edited scene, which is restored when the playtest stops. `None` unless a playtest is running.
    pub game_before_playtest: Option<Game>,
    /// The scripted game that was in progress when editing began. It resumes when editing ends.
    pub suspended_game: Option<Game>,
}

impl EditSession {
    pub(super) fn status(&self) -> EditModeState {
        EditModeState { physics_frozen: self.physics_frozen, playing: self.game_before_playtest.is_some() }
    }

    pub(super) fn get_stored_games(&self) -> [Option<Game>; 2] {
        [self.game_before_playtest.clone(), self.suspended_game.clone()]
    }

    pub(super) fn set_stored_games(&mut self, [game_before_playtest, suspended_game]: [Option<Game>; 2]) {
        self.game_before_playtest = game_before_playtest;
        self.suspended_game = suspended_game;
    }

    /// The game that replaces the table's when editing ends, or `None` if the table's game stays.
    pub(super) fn game_to_resume(&self) -> Option<&Game> {
        self.suspended_game.as_ref().or(self.game_before_playtest.as_ref())
    }
}
