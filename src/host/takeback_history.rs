//! [`TakebackHistory`]: the states of the table to which a takeback can return.

use crate::table::TableState;
use std::collections::VecDeque;

const MAX_TAKEBACK_STATES: usize = 200;

/// For each number of moves of the live match, the state before the first thing that a player then did. The later
/// states with that number may have a move on the table that the script had yet to record.
#[derive(Default)]
pub(super) struct TakebackHistory {
    /// In increasing order of the number of moves.
    states: VecDeque<TableState>,
}

/// Returns the number of moves of `earlier`, if the live match of `later` continues its match.
fn count_shared_moves(earlier: &TableState, later: &TableState) -> Option<usize> {
    let (earlier, later) = (earlier.live_match()?, later.live_match()?);
    let is_prefix = earlier.id == later.id && earlier.setup == later.setup && later.moves.starts_with(&earlier.moves);
    is_prefix.then_some(earlier.moves.len())
}

impl TakebackHistory {
    /// Considers `state`, which precedes a player's change, and drops the states that an undo has abandoned.
    pub(super) fn record_state(&mut self, state: &TableState) {
        let Some(record) = state.live_match() else { return };
        while let Some(latest) = self.states.back() {
            match count_shared_moves(latest, state) {
                Some(move_count) if move_count == record.moves.len() => return,
                Some(_) => break,
                None => drop(self.states.pop_back()),
            }
        }
        if self.states.len() == MAX_TAKEBACK_STATES {
            self.states.pop_front();
        }
        self.states.push_back(state.clone());
    }

    /// Returns the latest state that precedes `current` and has at most `max_move_count` moves.
    pub(super) fn find_state(&self, current: &TableState, max_move_count: usize) -> Option<&TableState> {
        let is_match =
            |state: &&TableState| count_shared_moves(state, current).is_some_and(|count| count <= max_move_count);
        self.states.iter().rfind(is_match)
    }
}
