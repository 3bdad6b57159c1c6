//! [`Table::authorize`] resolves each [`Intent`] to the pieces that it affects. Every intent passes through it before
//! the scripts' vetoes are asked, and again when it is applied.

use crate::protocol::Intent;
use crate::table::{Access, ActorId, Authorization, HandId, RuleResult, Table};

impl Table {
    /// Returns every piece that `intent` would read or change, if `actor` may access all of them.
    pub fn authorize(&self, actor: ActorId, intent: &Intent) -> RuleResult<Authorization> {
        let authorize_single_piece = |id, access| {
            let mut authorization = self.authorize_player(actor)?;
            self.authorize_piece(&mut authorization, id, access)?;
            Ok(authorization)
        };
        match *intent {
            Intent::Action { id, action, ref arguments } => self.authorize_action(actor, id, action, arguments),
            Intent::PullFromPile { pile, count, ref card_id, .. } => {
                self.authorize_pull(actor, pile, count, card_id.is_some())
            }
            Intent::Grab { ref ids, .. } => self.authorize_grab(actor, ids),
            Intent::AddToHold { id, .. } => self.authorize_grab(actor, &[id]),
            Intent::Shake { hand, shaking: true } => self.authorize_shake(HandId { actor, hand }),
            Intent::Release { hand, parameters } => self.authorize_release(HandId { actor, hand }, parameters),
            Intent::ClearBoard { board } => self.authorize_clear_board(actor, board),
            Intent::UntapAll => self.authorize_untap_all(actor),
            Intent::AdjustCounter { id, .. } | Intent::SetShownToAll { id, .. } => {
                authorize_single_piece(id, Access::Edit)
            }
            Intent::Click { id, .. } => authorize_single_piece(id, Access::Refer),

            Intent::SetScreenRaised { .. }
            | Intent::Spawn { .. }
            | Intent::RollDice { .. }
            | Intent::SetTeam { .. }
            | Intent::ChangeTurn { .. }
            | Intent::Match(_)
            | Intent::OpenDeckList
            | Intent::StepHistory { .. } => self.authorize_player(actor),

            // A hold was authorized when it began. The others are open to spectators, or are the host's alone.
            Intent::MoveHand { .. }
            | Intent::Shake { shaking: false, .. }
            | Intent::CancelHold { .. }
            | Intent::SetSeat { .. }
            | Intent::VoteOnUndo { .. }
            | Intent::Chat { .. }
            | Intent::PanelInput(_)
            | Intent::UpdateAvatar(_)
            | Intent::Ping(_)
            | Intent::ReportPlayer(_)
            | Intent::SetSeatBot { .. }
            | Intent::SetModsAllowed { .. }
            | Intent::RestartScripts
            | Intent::ChangeSetupOption { .. }
            | Intent::StartNewGame
            | Intent::Admin(_)
            | Intent::Edit(_) => self.authorize_participant(actor),
        }
    }
}
