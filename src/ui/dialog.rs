//! Modal dialogs with two or three buttons: an undo vote, consent to a mod, a save to resume, a join request and others.
//!
//! No dialog is stored. Each frame [`Dialog::find_pending`] derives one from the state, and an answer changes that
//! state.

use super::app_state::{AppState, ConnectionState, HOST_TRUST_NOTICE, ResumableSave, UiRequest};
use super::intent::send_intent;
use super::panel::{Anchor, MUTED_COLOR, Panel, PointerState, TEXT_COLOR, TEXT_HEIGHT};
use crate::draw::{DrawList, Icon, InlineString, format_inline, wrap_text};
use crate::protocol::{AdminCommand, Intent, PublicState};
use crate::replica::Replica;
use crate::table::{MatchRequest, ProposalKind, ProposalView};
use glam::{Vec2, vec2};
use std::sync::Arc;

const LINE_HEIGHT: f32 = 18.0;

enum DialogKind {
    Confirmation,
    UndoVote,
    MatchProposal,
    ModConsent,
    ResumeAutosave,
    MicrophoneConsent,
    JoinRequest { player_name: Arc<str> },
    HostTransfer,
    LowBattery { migration_target: Option<Arc<str>> },
}

pub(crate) struct Dialog {
    kind: DialogKind,
    title: InlineString,
    details: InlineString,
    accept_label: &'static str,
    decline_label: &'static str,
}

impl Dialog {
    fn new(kind: DialogKind, title: InlineString, accept_label: &'static str, decline_label: &'static str) -> Self {
        Self { kind, title, details: InlineString::default(), accept_label, decline_label }
    }

    fn with_details(self, details: InlineString) -> Self {
        Self { details, ..self }
    }

    /// Returns the unanswered dialog that has the highest priority.
    pub(crate) fn find_pending(replica: &Replica, app_state: &AppState) -> Option<Self> {
        let public_state = &replica.public_state;
        let dialog = if let Some(confirmation) = &app_state.confirmation {
            Self::new(DialogKind::Confirmation, format_inline!("Are you sure?"), "Yes", "No")
                .with_details(format_inline!("{}", confirmation.question))
        } else if let Some(vote) = &public_state.undo_vote
            && replica.actor().is_some_and(|actor| vote.pending_voters.contains(&actor))
            && let Some(requester) = public_state.players.get(&vote.requester)
        {
            let title = format_inline!("{} wants to undo a reveal or a roll", requester.name);
            Self::new(DialogKind::UndoVote, title, "Agree", "Decline")
        } else if let Some(proposal) = replica.script_ui.live_match.as_ref().and_then(|view| view.proposal.as_ref())
            && replica.seat().is_some_and(|seat| proposal.pending_seats.contains(&seat))
        {
            Self::for_match_proposal(public_state, proposal)
        } else if let Some(save) = &app_state.library.resumable_save {
            let accept_label = if save.was_hosted { "Resume hosting" } else { "Resume" };
            Self::new(DialogKind::ResumeAutosave, format_inline!("Go on with your last game?"), accept_label, "Not now")
                .with_details(format_inline!("{}", save.name))
        } else if let Some(percent) = app_state.notifications.low_battery_percent {
            Self::for_low_battery(public_state, percent)
        } else if app_state.network.is_join_prompt_pending {
            Self::new(DialogKind::MicrophoneConsent, format_inline!("You are at the table"), "Talk", "Stay silent")
                .with_details(format_inline!("{HOST_TRUST_NOTICE}\nOpen your microphone to this table?"))
        } else if app_state.network.is_host_offer_pending {
            Self::new(DialogKind::HostTransfer, format_inline!("The host offers you the table"), "Take it", "Decline")
                .with_details(format_inline!("Your device would hold its secrets and run its scripts."))
        } else if let ConnectionState::Hosting(lobby) = &app_state.network.connection
            && let Some(name) = lobby.awaiting_approval.first()
        {
            let kind = DialogKind::JoinRequest { player_name: name.clone() };
            Self::new(kind, format_inline!("{name} asks to join"), "Admit", "Turn away")
        } else if replica.local_player().is_some_and(|player| player.is_host) && !public_state.pending_mods.is_empty() {
            Self::for_pending_mods(public_state)
        } else {
            return None;
        };
        Some(dialog)
    }

    fn for_match_proposal(public_state: &PublicState, proposal: &ProposalView) -> Self {
        let request = match proposal.kind {
            ProposalKind::Draw => "offers a draw",
            ProposalKind::Takeback => "asks to take back the last move",
        };
        let title = match public_state.occupant_name(proposal.proposer) {
            Some(name) => format_inline!("{name} {request}"),
            None => format_inline!("{} {request}", proposal.proposer),
        };
        Self::new(DialogKind::MatchProposal, title, "Agree", "Decline")
    }

    /// Offers to transfer the table to a guest, preferably a seated one, or to save if there is no guest.
    fn for_low_battery(public_state: &PublicState, percent: i32) -> Self {
        let guests = public_state.players.values().filter(|player| !player.is_host && !player.frozen);
        let migration_target = guests.min_by_key(|player| player.seat.is_none()).map(|player| player.name.clone());
        let mut details = format_inline!("The table stops when this headset does.");
        if let Some(name) = &migration_target {
            details = format_inline!("{details}\nPlug in, or hand the table to {name}.");
        }
        let accept_label = if migration_target.is_some() { "Hand over" } else { "Save" };
        let title = format_inline!("Your battery is at {percent}%");
        Self::new(DialogKind::LowBattery { migration_target }, title, accept_label, "Keep hosting")
            .with_details(details)
    }

    /// Lists each capability that the pending mods request once, without allocating.
    fn for_pending_mods(public_state: &PublicState) -> Self {
        let capabilities = public_state.pending_mods.iter().flat_map(|(_, capabilities)| capabilities.split(", "));
        let distinct = capabilities
            .clone()
            .enumerate()
            .filter(|(index, capability)| !capabilities.clone().take(*index).any(|earlier| earlier == *capability))
            .map(|(_, capability)| capability);
        let title = format_inline!("This game has a mod, which may use:");
        Self::new(DialogKind::ModConsent, title, "Run it", "Play without")
            .with_details(InlineString::join(distinct, ", "))
    }

    /// Shows the dialog, and applies the answer if a button is clicked.
    pub(crate) fn show(
        self,
        replica: &mut Replica,
        app_state: &mut AppState,
        list: &mut DrawList,
        pointers: &mut PointerState,
        anchor: Anchor,
    ) {
        let detail_lines = wrap_text(&self.details, TEXT_HEIGHT, 380.0);
        let size = vec2(400.0, 112.0 + LINE_HEIGHT * detail_lines.clone().count() as f32);
        let mut panel = Panel::open(list, pointers, anchor, size);
        for (row, line) in std::iter::once(&*self.title).chain(detail_lines).enumerate() {
            let color = if row == 0 { TEXT_COLOR } else { MUTED_COLOR };
            let center = Vec2::Y * (size.y / 2.0 - 22.0 - LINE_HEIGHT * row as f32);
            panel.draw_centered_text(center, size.x - 20.0, line, color);
        }
        let mut show_answer = |x: f32, icon, label| {
            panel.show_button(vec2(x, 40.0 - size.y / 2.0), vec2(120.0, 58.0), Some(icon), label, false)
        };
        // A crashed game is offered at every start, so its dialog has a third answer that ends that.
        let can_dismiss = matches!(self.kind, DialogKind::ResumeAutosave);
        let first_x = if can_dismiss { -124.0 } else { -62.0 };
        let accepted = show_answer(first_x, Icon::Check, self.accept_label);
        let declined = show_answer(first_x + 124.0, Icon::Close, self.decline_label);
        if can_dismiss
            && show_answer(124.0, Icon::Close, "Stop asking")
            && let Some(save) = app_state.library.resumable_save.take()
        {
            app_state.requests.push(UiRequest::DismissCrashedSave(save.name));
        }
        if accepted || declined {
            self.kind.apply_answer(accepted, replica, app_state);
        }
    }
}

impl DialogKind {
    fn apply_answer(self, accepted: bool, replica: &mut Replica, app_state: &mut AppState) {
        match self {
            Self::UndoVote => send_intent(replica, Intent::VoteOnUndo { approved: accepted }),
            Self::Confirmation => {
                if let Some(confirmation) = app_state.confirmation.take().filter(|_| accepted) {
                    send_intent(replica, confirmation.intent);
                }
            }
            Self::MatchProposal => {
                let answer = if accepted { MatchRequest::Accept } else { MatchRequest::Decline };
                send_intent(replica, Intent::Match(answer));
            }
            Self::ModConsent => send_intent(replica, Intent::SetModsAllowed { allowed: accepted }),
            Self::ResumeAutosave => {
                if let Some(ResumableSave { name, was_hosted }) = app_state.library.resumable_save.take()
                    && accepted
                {
                    let request = if was_hosted { UiRequest::LoadAndHost(name) } else { UiRequest::LoadSave(name) };
                    app_state.requests.push(request);
                }
            }
            Self::LowBattery { migration_target } => {
                app_state.notifications.low_battery_percent = None;
                if accepted {
                    match migration_target {
                        Some(name) => send_intent(replica, Intent::Admin(AdminCommand::TransferHost(name))),
                        None => app_state.requests.push(UiRequest::Save),
                    }
                }
            }
            Self::MicrophoneConsent => {
                app_state.network.is_join_prompt_pending = false;
                app_state.network.is_microphone_enabled = accepted;
            }
            Self::HostTransfer => {
                app_state.network.is_host_offer_pending = false;
                if accepted {
                    app_state.requests.push(UiRequest::AcceptHostTransfer);
                }
            }
            Self::JoinRequest { player_name } => {
                let command = if accepted { AdminCommand::Admit(player_name) } else { AdminCommand::Kick(player_name) };
                send_intent(replica, Intent::Admin(command));
            }
        }
    }
}
