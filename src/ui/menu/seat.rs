//! The main menu's page for choosing a seat and a team, and for assigning bots to seats.

use super::page::{CONTENT_TOP, MENU_SIZE, PageContext};
use crate::draw::{Icon, InlineString, format_inline, with_alpha};
use crate::protocol::Intent;
use crate::replica::Replica;
use crate::table::{Bot, BotDefinition, Scene, Seat, Team};
use crate::ui::panel::{MUTED_COLOR, compute_cell_center};
use glam::{Vec2, vec2};

const BUTTON_SIZE: Vec2 = vec2(106.0, 52.0);
const BOT_BUTTON_SIZE: Vec2 = vec2(240.0, 40.0);
const BOTS_PER_PAGE: usize = 2;
/// The Y coordinate of the top edge of the bots' buttons.
const BOT_ROW_TOP: f32 = CONTENT_TOP - 178.0;

/// `selected_bot` is the bot that gets the next seat that is clicked, instead of the player.
pub(crate) fn show_seat_page(page: &mut PageContext, selected_bot: &mut Option<Bot>) {
    let bots = &page.replica.script_ui.available_bots;
    if let Some(definition) =
        bots.iter().find(|bot| selected_bot.as_ref().is_some_and(|selected| selected.id == bot.id))
    {
        show_selected_bot(page, definition, selected_bot);
    } else {
        *selected_bot = None;
        show_team_buttons(page);
        show_bot_buttons(page, selected_bot);
    }
    show_seat_buttons(page, selected_bot);
}

/// Returns the name of the other player who occupies or has reserved `seat`, or else the seat's title.
fn format_seat_label(replica: &Replica, scene: &Scene, seat: Seat) -> InlineString {
    if replica.seat() != Some(seat) {
        if let Some(name) = replica.public_state.occupant_name(seat) {
            return format_inline!("{name}");
        }
        if let Some(name) = replica.public_state.reserved_seats.get(&seat) {
            return format_inline!("({name})");
        }
    }
    format_inline!("{}", scene.environment.seat_titles.get(&seat).map_or(seat.name(), String::as_str))
}

fn show_seat_buttons(page: &mut PageContext, selected_bot: &mut Option<Bot>) {
    let replica = page.replica;
    let Some(scene) = replica.scene() else { return };
    for (index, seat) in scene.seats.iter().map(|position| position.seat).enumerate() {
        let center = compute_cell_center(index, 5, BUTTON_SIZE, CONTENT_TOP);
        let label = format_seat_label(replica, scene, seat);
        if page.panel.show_button(center, BUTTON_SIZE, None, &label, replica.seat() == Some(seat)) {
            page.intent = Some(match selected_bot.take() {
                _ if replica.public_state.bot_seats.contains(&seat) => Intent::SetSeatBot { seat, bot: None },
                bot @ Some(_) => Intent::SetSeatBot { seat, bot },
                None => Intent::SetSeat { seat: Some(seat) },
            });
        }
        page.panel.canvas().fill_rect(center - Vec2::Y * 15.0, vec2(48.0, 5.0), 2.5, with_alpha(seat.color(), 255));
    }
}

fn show_bot_buttons(page: &mut PageContext, selected_bot: &mut Option<Bot>) {
    let bots = &page.replica.script_ui.available_bots;
    let page_count = bots.len().div_ceil(BOTS_PER_PAGE).max(1);
    let pager_center = vec2(MENU_SIZE.x / 2.0 - 22.0, BOT_ROW_TOP - BOT_BUTTON_SIZE.y / 2.0);
    let is_page_turned = page_count > 1 && page.panel.show_icon_button(pager_center, Icon::Right, "More bots");
    page.page_index = (page.page_index + usize::from(is_page_turned)) % page_count;
    for (index, bot) in bots.iter().skip(page.page_index * BOTS_PER_PAGE).take(BOTS_PER_PAGE).enumerate() {
        let center = compute_cell_center(index, BOTS_PER_PAGE, BOT_BUTTON_SIZE, BOT_ROW_TOP);
        if page.panel.show_button(center, BOT_BUTTON_SIZE, None, &format_inline!("Add bot: {}", bot.label), false) {
            let difficulty = bot.default_difficulty.as_ref().or(bot.difficulties.first().map(|first| &first.id));
            *selected_bot = Some(Bot { id: bot.id.clone(), difficulty: difficulty.cloned() });
        }
    }
}

/// Shows the difficulties of `definition`, a description, and the button that cancels the selection.
fn show_selected_bot(page: &mut PageContext, definition: &BotDefinition, selected_bot: &mut Option<Bot>) {
    let Some(bot) = selected_bot else { return };
    let difficulty_count = definition.difficulties.len();
    let size = vec2(((MENU_SIZE.x - 28.0) / difficulty_count.max(1) as f32).min(132.0), 40.0);
    let mut description = &definition.description;
    for (index, difficulty) in definition.difficulties.iter().enumerate() {
        let center = compute_cell_center(index, difficulty_count, size, CONTENT_TOP - 110.0);
        let is_selected = bot.difficulty.as_ref() == Some(&difficulty.id);
        if page.panel.show_button(center, size, None, &difficulty.label, is_selected) {
            bot.difficulty = Some(difficulty.id.clone());
        }
        if is_selected && !difficulty.description.is_empty() {
            description = &difficulty.description;
        }
    }
    page.panel.draw_centered_text(Vec2::Y * (BOT_ROW_TOP + 14.0), MENU_SIZE.x - 28.0, description, MUTED_COLOR);
    let center = compute_cell_center(0, 1, BOT_BUTTON_SIZE, BOT_ROW_TOP);
    if page.panel.show_button(center, BOT_BUTTON_SIZE, None, "Now pick its seat", true) {
        *selected_bot = None;
    }
}

/// Shows the teams, and the button that leaves the seat to spectate.
fn show_team_buttons(page: &mut PageContext) {
    let replica = page.replica;
    let cell_center = |index| compute_cell_center(index, 4, BUTTON_SIZE, CONTENT_TOP - 112.0);
    let teams = [("No team", None), ("Team A", Some(Team::A)), ("Team B", Some(Team::B))];
    for (index, (label, team)) in teams.into_iter().enumerate() {
        let is_selected = replica.local_player().is_some_and(|player| player.team == team);
        if page.panel.show_button(cell_center(index), BUTTON_SIZE, None, label, is_selected) {
            page.intent = Some(Intent::SetTeam { team });
        }
    }
    if page.panel.show_button(cell_center(3), BUTTON_SIZE, None, "Watch", replica.seat().is_none()) {
        page.intent = Some(Intent::SetSeat { seat: None });
    }
}
