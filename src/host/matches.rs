//! Handles the participants' requests in a match, and tells the scripts of their outcome.
//!
//! A takeback restores an earlier state from `takeback_history` and restarts the scripts, as an undo does. They
//! rebuild the game from the moves that remain, and are then sent the takeback event.

use super::Host;
use crate::script::messages::{ScriptEventKind, ScriptEventPayload};
use crate::table::{ActorId, MatchRequest, MatchStatus, ProposalKind, RuleError, RuleResult};

impl Host {
    pub(super) fn handle_match_request(&mut self, actor: ActorId, request: MatchRequest) -> RuleResult {
        match request {
            MatchRequest::Resign => {
                self.apply_undoable(actor, |table| table.resign_match(actor))?;
                self.queue_match_event(actor, ScriptEventKind::MatchForfeit);
                Ok(())
            }
            MatchRequest::OfferDraw => self.table.propose_to_match(actor, ProposalKind::Draw, 0),
            MatchRequest::RequestTakeback => {
                let move_count = self.table.count_moves_before_takeback()?;
                self.takeback_history.find_state(self.table.state(), move_count).ok_or(RuleError::NoMoveToTakeBack)?;
                self.table.propose_to_match(actor, ProposalKind::Takeback, move_count)
            }
            MatchRequest::Accept => self.table.answer_match_proposal(actor, true),
            MatchRequest::Decline => self.table.answer_match_proposal(actor, false),
        }
    }

    /// Applies the proposal as one undo step, if all participants have approved it.
    pub(super) fn apply_approved_proposal(&mut self) {
        let Some(proposal) = self.table.take_approved_proposal() else { return };
        let result = match proposal.kind {
            ProposalKind::Draw => self.apply_draw(),
            ProposalKind::Takeback => self.apply_takeback(proposal.move_count),
        };
        if let Err(error) = result {
            self.table.log_message(&format!("The {} failed: {error}", proposal.kind));
        }
    }

    fn apply_draw(&mut self) -> RuleResult {
        self.apply_undoable(ActorId::HOST, |table| table.finish_match(MatchStatus::Finished))?;
        self.queue_match_event(ActorId::HOST, ScriptEventKind::MatchDraw);
        Ok(())
    }

    fn apply_takeback(&mut self, move_count: usize) -> RuleResult {
        let earlier = self.takeback_history.find_state(self.table.state(), move_count);
        let earlier = earlier.ok_or(RuleError::NoMoveToTakeBack)?.clone();
        self.apply_undoable(ActorId::HOST, |table| {
            table.take_back_moves(earlier);
            table.log_message("The move was taken back");
            Ok(())
        })?;
        self.sync_physics();
        self.restart_scripts();
        self.queue_match_event(ActorId::HOST, ScriptEventKind::MatchTakeback);
        Ok(())
    }

    /// The event names the match, because a script may have started another by the time that it arrives.
    fn queue_match_event(&mut self, actor: ActorId, kind: ScriptEventKind) {
        if let Some(record) = &self.table.state().match_record {
            self.queue_request_event(actor, kind, ScriptEventPayload::MatchId(record.id));
        }
    }
}
