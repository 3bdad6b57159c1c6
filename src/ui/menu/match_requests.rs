//! The main menu's page from which a participant resigns, offers a draw or asks for a takeback.

use super::page::{CONTENT_TOP, MENU_SIZE, PageContext, Tab};
use crate::draw::{Icon, format_inline};
use crate::protocol::Intent;
use crate::replica::Replica;
use crate::table::{MatchRequest, MatchView};
use crate::ui::app_state::Confirmation;
use crate::ui::panel::{MUTED_COLOR, compute_cell_center};
use glam::{Vec2, vec2};

const BUTTON_SIZE: Vec2 = vec2(150.0, 60.0);

/// Returns the live match, if the local player takes part in it.
pub(super) fn find_own_match(replica: &Replica) -> Option<&MatchView> {
    let seat = replica.seat()?;
    replica.script_ui.live_match.as_ref().filter(|live_match| live_match.seats.contains(&seat))
}

/// Leaving the page, and the end of the match, change `tab`.
pub(super) fn show_match_page(page: &mut PageContext, tab: &mut Tab) {
    let Some(live_match) = find_own_match(page.replica).filter(|_| !page.show_back_button()) else {
        *tab = Tab::Game;
        return;
    };
    let can_propose = live_match.proposal.is_none();
    let buttons = [
        (true, Icon::Flag, "Resign", MatchRequest::Resign),
        (can_propose && live_match.allows_draw, Icon::Team, "Offer a draw", MatchRequest::OfferDraw),
        (can_propose && live_match.allows_takeback, Icon::Undo, "Ask to take back", MatchRequest::RequestTakeback),
    ];
    let button_count = buttons.len();
    for (index, (is_enabled, icon, label, request)) in buttons.into_iter().enumerate() {
        let center = compute_cell_center(index, button_count, BUTTON_SIZE, CONTENT_TOP - 20.0);
        if !is_enabled {
            page.panel.draw_disabled_button(center, icon, label);
        } else if page.panel.show_button(center, BUTTON_SIZE, Some(icon), label, false) {
            let intent = Intent::Match(request);
            if request == MatchRequest::Resign {
                page.app_state.confirmation = Some(Confirmation { question: "Resign this game?".into(), intent });
                page.should_close = true;
            } else {
                page.intent = Some(intent);
            }
        }
    }
    if let Some(proposal) = &live_match.proposal {
        let text = format_inline!("The {} that {} proposed is waiting for an answer", proposal.kind, proposal.proposer);
        page.panel.draw_centered_text(Vec2::Y * (CONTENT_TOP - 104.0), MENU_SIZE.x - 20.0, &text, MUTED_COLOR);
        let center = Vec2::Y * (CONTENT_TOP - 140.0);
        if page.replica.seat() == Some(proposal.proposer)
            && page.panel.show_button(center, vec2(116.0, 36.0), None, "Withdraw", false)
        {
            page.intent = Some(Intent::Match(MatchRequest::Decline));
        }
    }
}
