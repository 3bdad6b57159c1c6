//! [`ReloadStep`], what the undo history keeps of a reload beside the table's state.

use crate::protocol::HistoryDirection;
use crate::table::Game;

/// The host's games on one side of a reload.
pub(super) struct PackVersion {
    /// The table's game. Undo and redo use its scene and its scripts.
    pub game: Game,
    /// The pack's initial state that `game` has been merged with.
    pub initial_game: Game,
    /// The games that the edit session keeps, in the order of `EditSession::get_stored_games`.
    pub stored_games: [Option<Game>; 2],
}

pub(super) struct ReloadStep {
    pub before: PackVersion,
    pub after: PackVersion,
}

impl ReloadStep {
    /// Returns the version that a step in `direction` restores.
    pub(super) fn get_version(&self, direction: HistoryDirection) -> &PackVersion {
        match direction {
            HistoryDirection::Undo => &self.before,
            HistoryDirection::Redo => &self.after,
        }
    }
}
