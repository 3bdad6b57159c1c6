//! The main menu's page for a scripted game's options, its list of decks, and starting it again.

use super::page::{CONTENT_TOP, FOOTER_CENTER, MENU_SIZE, PageContext, Tab};
use crate::draw::{Icon, format_inline, truncate_text};
use crate::protocol::Intent;
use crate::table::{OptionChange, SetupOptionView};
use crate::ui::app_state::Confirmation;
use crate::ui::panel::{MUTED_COLOR, TEXT_COLOR, TEXT_HEIGHT};
use crate::ui::text_entry::TextEntry;
use glam::{Vec2, vec2};

const OPTIONS_PER_PAGE: usize = 3;
const ROW_HEIGHT: f32 = 58.0;
const VALUE_WIDTH: f32 = 170.0;
const FOOTER_BUTTON_SIZE: Vec2 = vec2(130.0, 36.0);

/// Every player sees the options, and only a host changes them. Leaving the page changes `tab`.
pub(super) fn show_setup_page(page: &mut PageContext, tab: &mut Tab) {
    let replica = page.replica;
    let script_ui = &replica.script_ui;
    let is_host = replica.local_player().is_some_and(|player| player.is_host);
    let first_index = page.paginate(script_ui.setup_options.len(), OPTIONS_PER_PAGE);
    for (row, option) in script_ui.setup_options.iter().skip(first_index).take(OPTIONS_PER_PAGE).enumerate() {
        show_option(page, option, CONTENT_TOP - 20.0 - row as f32 * ROW_HEIGHT, is_host);
    }
    if script_ui.setup_options.is_empty() {
        page.panel.draw_centered_text(Vec2::ZERO, MENU_SIZE.x, "This game has no options", MUTED_COLOR);
    }
    if script_ui.has_deck_list
        && replica.seat().is_some()
        && page.panel.show_button(FOOTER_CENTER - Vec2::X * 156.0, FOOTER_BUTTON_SIZE, None, "Choose a deck", false)
    {
        page.intent = Some(Intent::OpenDeckList);
        page.should_close = true;
    }
    if is_host && page.panel.show_button(FOOTER_CENTER + Vec2::X * 203.0, FOOTER_BUTTON_SIZE, None, "New game", false) {
        let question = "Start a new game with these options and players?".into();
        page.app_state.confirmation = Some(Confirmation { question, intent: Intent::StartNewGame });
        page.should_close = true;
    }
    if page.show_back_button() || !script_ui.has_table_scripts {
        page.page_index = 0;
        *tab = Tab::Game;
    }
}

/// Shows the label and the value of `option` at the height `y`, and its help text below them.
fn show_option(page: &mut PageContext, option: &SetupOptionView, y: f32, is_editable: bool) {
    let left = 20.0 - MENU_SIZE.x / 2.0;
    let panel = &mut page.panel;
    panel.draw_left_aligned_text(vec2(left, y), &truncate_text(&option.label, TEXT_HEIGHT, 260.0), TEXT_COLOR);
    let help = truncate_text(&option.help, TEXT_HEIGHT, MENU_SIZE.x - 40.0);
    panel.draw_left_aligned_text(vec2(left, y - 27.0), &help, MUTED_COLOR);
    let center = vec2(140.0, y);
    if is_editable && option.is_text {
        let label = if option.value_label.is_empty() { "Enter text" } else { &option.value_label };
        if panel.show_button(center, vec2(VALUE_WIDTH + 72.0, 36.0), None, label, false) {
            page.text_entry = Some(TextEntry::for_setup_option(option));
        }
        return;
    }
    panel.draw_centered_text(center, VALUE_WIDTH, &option.value_label, TEXT_COLOR);
    if !is_editable {
        return;
    }
    for (step_count, icon, verb) in [(-1, Icon::Left, "Less"), (1, Icon::Right, "More")] {
        let offset = Vec2::X * step_count as f32 * (VALUE_WIDTH / 2.0 + 18.0);
        if panel.show_icon_button(center + offset, icon, &format_inline!("{verb} {}", option.label)) {
            let change = OptionChange::Step(step_count);
            page.intent = Some(Intent::ChangeSetupOption { key: option.key.clone(), change });
        }
    }
}
