//! The rules of a match: the script's commands, and the participants' resignations and proposals.
//!
//! A proposal needs the approval of every other participant that is a person. The host collects it with
//! [`Table::take_approved_proposal`] after each change, as a person who leaves no longer has to answer.

use crate::table::{
    ActorId, MatchCommand, MatchMove, MatchProposal, MatchRecord, MatchStatus, MatchView, ProposalKind, ProposalView,
    RuleError, RuleResult, Seat, Table, TableState,
};
use std::collections::BTreeSet;
use std::sync::Arc;

const MAX_MATCH_MOVES: usize = 50_000;
/// The limit on the JSON of the setup and of all moves.
const MAX_MATCH_BYTES: usize = 4 << 20;

fn check_match_size(move_count: usize, byte_count: usize) -> RuleResult {
    (move_count <= MAX_MATCH_MOVES && byte_count <= MAX_MATCH_BYTES)
        .ok_or(RuleError::MatchLimitExceeded { max_moves: MAX_MATCH_MOVES, max_bytes: MAX_MATCH_BYTES })
}

fn remove_duplicate_seats(seats: Vec<Seat>) -> Vec<Seat> {
    let mut seen = BTreeSet::new();
    seats.into_iter().filter(|seat| seen.insert(*seat)).collect()
}

impl TableState {
    pub fn live_match(&self) -> Option<&MatchRecord> {
        self.match_record.as_deref().filter(|record| record.status == MatchStatus::Live)
    }
}

impl Table {
    fn edit_live_match(&mut self) -> RuleResult<&mut MatchRecord> {
        let record = self.state.match_record.as_mut().filter(|record| record.status == MatchStatus::Live);
        record.map(Arc::make_mut).ok_or(RuleError::NoMatch)
    }

    /// Applies a script's `command`. Starting a match replaces the previous one.
    pub fn apply_match_command(&mut self, command: MatchCommand) -> RuleResult {
        match command {
            MatchCommand::Start { id, seats, setup } => {
                let byte_count = setup.as_ref().map_or(0, String::len);
                check_match_size(0, byte_count)?;
                self.state.match_record = Some(Arc::new(MatchRecord {
                    id,
                    status: MatchStatus::Live,
                    seats: seats.map(remove_duplicate_seats),
                    setup: setup.map(Arc::from),
                    moves: Vec::new(),
                    byte_count,
                    forfeited_seats: BTreeSet::new(),
                }));
                self.clear_match_proposal();
            }
            MatchCommand::Move { json, seats } => {
                let moving_seat = self.active_seats().first().copied().or(self.state.current_turn);
                let is_by_bot = moving_seat.is_some_and(|seat| self.state.bots.contains_key(&seat));
                let record = self.edit_live_match()?;
                let byte_count = record.byte_count.saturating_add(json.len());
                check_match_size(record.moves.len() + 1, byte_count)?;
                record.byte_count = byte_count;
                record.moves.push(MatchMove { json: json.into(), is_by_bot });
                if record.seats.is_none() {
                    record.seats = seats.map(remove_duplicate_seats);
                }
            }
            MatchCommand::Finish { status } => self.finish_match(status)?,
        }
        Ok(())
    }

    /// Gives the live match `status`, and drops its proposal.
    pub fn finish_match(&mut self, status: MatchStatus) -> RuleResult {
        self.edit_live_match()?.status = status;
        self.clear_match_proposal();
        Ok(())
    }

    fn clear_match_proposal(&mut self) {
        self.match_proposal = None;
        self.journal.ui_changed = true;
    }

    /// Lists the participants of `record` that have not resigned.
    fn list_remaining_seats(&self, record: &MatchRecord) -> Vec<Seat> {
        let mut seats = record.seats.clone().unwrap_or_else(|| self.occupied_seats().collect());
        seats.retain(|seat| !record.forfeited_seats.contains(seat));
        seats
    }

    /// Returns whether `seat` takes part in the live match, even if its player is away.
    pub(super) fn is_match_participant(&self, seat: Seat) -> bool {
        self.state.live_match().and_then(|record| record.seats.as_ref()).is_some_and(|seats| seats.contains(&seat))
    }

    /// Returns the seat of `actor`, if it takes part in the live match and has not resigned.
    fn find_participant_seat(&self, actor: ActorId) -> RuleResult<Seat> {
        let seats = self.list_remaining_seats(self.state.live_match().ok_or(RuleError::NoMatch)?);
        self.seat_of(actor).filter(|seat| seats.contains(seat)).ok_or(RuleError::NotInMatch)
    }

    /// Takes the seat of `actor` out of the match, which is finished if fewer than two seats remain.
    pub fn resign_match(&mut self, actor: ActorId) -> RuleResult {
        let seat = self.find_participant_seat(actor)?;
        self.edit_live_match()?.forfeited_seats.insert(seat);
        self.log_actor_message(actor, "resigned");
        self.clear_match_proposal();
        if self.state.live_match().is_some_and(|record| self.list_remaining_seats(record).len() < 2) {
            self.finish_match(MatchStatus::Finished)?;
        }
        Ok(())
    }

    /// Returns the number of moves before the latest one that a person made.
    pub fn count_moves_before_takeback(&self) -> RuleResult<usize> {
        let record = self.state.live_match().ok_or(RuleError::NoMatch)?;
        record.moves.iter().rposition(|played| !played.is_by_bot).ok_or(RuleError::NoMoveToTakeBack)
    }

    /// Asks the other participants to approve `kind`. `move_count` is that of [`MatchProposal`].
    pub fn propose_to_match(&mut self, actor: ActorId, kind: ProposalKind, move_count: usize) -> RuleResult {
        let proposer = self.find_participant_seat(actor)?;
        let config = &self.script_set.config;
        let (is_forbidden, message) = match kind {
            ProposalKind::Draw => (config.forbids_draws, "offered a draw"),
            ProposalKind::Takeback => (config.forbids_takebacks, "asked to take back a move"),
        };
        (!is_forbidden).ok_or(RuleError::OptionUnavailable)?;
        self.match_proposal.is_none().ok_or(RuleError::ProposalPending)?;
        self.match_proposal = Some(MatchProposal { kind, proposer, move_count, approving_seats: [proposer].into() });
        self.journal.ui_changed = true;
        self.log_actor_message(actor, message);
        Ok(())
    }

    /// Records the answer of `actor`. One refusal ends the proposal.
    pub fn answer_match_proposal(&mut self, actor: ActorId, accepted: bool) -> RuleResult {
        let seat = self.find_participant_seat(actor)?;
        let proposal = self.match_proposal.as_mut().ok_or(RuleError::NoProposal)?;
        let kind = proposal.kind;
        let verb = if accepted {
            proposal.approving_seats.insert(seat).ok_or(RuleError::ProposalPending)?;
            "accepted"
        } else if self.match_proposal.take().is_some_and(|proposal| proposal.proposer == seat) {
            "withdrew"
        } else {
            "declined"
        };
        self.journal.ui_changed = true;
        self.log_actor_message(actor, format_args!("{verb} the {kind}"));
        Ok(())
    }

    /// Lists the participants who have yet to answer `proposal`. A bot and a seat that was given up never have to.
    fn list_pending_seats(&self, proposal: &MatchProposal) -> Vec<Seat> {
        let mut seats = self.state.live_match().map_or(Vec::new(), |record| self.list_remaining_seats(record));
        seats.retain(|seat| self.is_seat_claimed(*seat) && !proposal.approving_seats.contains(seat));
        seats
    }

    /// Removes the proposal and returns it, if nobody has yet to answer it.
    pub fn take_approved_proposal(&mut self) -> Option<MatchProposal> {
        self.match_proposal.as_ref().filter(|proposal| self.list_pending_seats(proposal).is_empty())?;
        self.journal.ui_changed = true;
        self.match_proposal.take()
    }

    /// Restores `earlier`, a state of the live match, with the present bots, options and resignations.
    pub fn take_back_moves(&mut self, mut earlier: TableState) {
        earlier.bots.clone_from(&self.state.bots);
        earlier.setup_values.clone_from(&self.state.setup_values);
        if let (Some(record), Some(current)) = (&mut earlier.match_record, self.state.live_match()) {
            Arc::make_mut(record).forfeited_seats.clone_from(&current.forfeited_seats);
        }
        self.restore_state(earlier);
    }

    /// Returns what every viewer may know of the live match.
    pub(in crate::table) fn view_match(&self) -> Option<MatchView> {
        let view_proposal = |proposal: &MatchProposal| ProposalView {
            kind: proposal.kind,
            proposer: proposal.proposer,
            pending_seats: self.list_pending_seats(proposal),
        };
        Some(MatchView {
            seats: self.list_remaining_seats(self.state.live_match()?),
            allows_draw: !self.script_set.config.forbids_draws,
            allows_takeback: !self.script_set.config.forbids_takebacks,
            proposal: self.match_proposal.as_ref().map(view_proposal),
        })
    }
}
