//! [`ComputeClock`]: the table time that refills the scripts' budgets for computation.

use crate::table::{Seat, Table};

/// Ten seconds, which refill one whole burst of work.
const BOT_TURN_CREDIT_TICKS: u64 = 900;
/// Just under the half second by which the API separates bots' turns.
const MIN_BOT_TURN_TICKS: u64 = 40;

/// Counts the ticks that begin with the scripts idle. In play the table ticks on while a script computes, and under
/// virtual time it does not, so this gives a script the same budget in both. A bot's turn counts as extra time, because
/// its thinking follows no player's move.
#[derive(Default)]
pub(super) struct ComputeClock {
    pub tick_count: u64,
    /// The seat that a script plays and is to move, with the number of moves of the match.
    bot_turn: Option<(Seat, usize)>,
    next_credit_tick: u64,
}

impl ComputeClock {
    pub(super) fn advance(&mut self, table: &Table, current_tick: u64, are_scripts_idle: bool) {
        self.tick_count += u64::from(are_scripts_idle);
        let state = table.state();
        // A script that marks an empty seat as next to move plays that seat itself.
        let is_script_seat = |seat: &Seat| table.players().values().all(|player| player.seat != Some(*seat));
        let bot_seat = state.current_turn.filter(|seat| state.bots.contains_key(seat));
        let bot_seat = bot_seat.or_else(|| table.active_seats().iter().copied().find(is_script_seat));
        let bot_turn = bot_seat.map(|seat| (seat, state.live_match().map_or(0, |record| record.moves.len())));
        if bot_turn.is_some() && bot_turn != self.bot_turn && current_tick >= self.next_credit_tick {
            self.tick_count += BOT_TURN_CREDIT_TICKS;
            self.next_credit_tick = current_tick + MIN_BOT_TURN_TICKS;
        }
        self.bot_turn = bot_turn;
    }
}
