//! The main menu's pages for the current game: its commands, its log, its checkpoints and the list of saves.

use super::match_requests::find_own_match;
use super::page::{CONTENT_TOP, FOOTER_CENTER, MENU_SIZE, PageContext, Tab};
use crate::draw::{Icon, format_inline, truncate_text};
use crate::protocol::{EditCommand, HistoryDirection, Intent};
use crate::table::{Permission, TurnChange};
use crate::ui::app_state::UiRequest;
use crate::ui::panel::{MUTED_COLOR, Panel, TEXT_COLOR, TEXT_HEIGHT, compute_cell_center};
use crate::ui::text_entry::TextEntry;
use glam::{Vec2, vec2};

const COMMAND_SIZE: Vec2 = vec2(108.0, 60.0);
const TABLE_ROTATION_STEP_DEGREES: f32 = 30.0;
const LOG_LINES_PER_PAGE: usize = 9;
const SAVES_PER_PAGE: usize = 5;

/// Shows the button in cell `index` of the game page's grid. Returns whether it was clicked.
fn show_command(panel: &mut Panel, index: usize, icon: Icon, label: &str, enabled: bool) -> bool {
    let center = compute_cell_center(index, 5, COMMAND_SIZE, CONTENT_TOP);
    if !enabled {
        panel.draw_disabled_button(center, icon, label);
        return false;
    }
    panel.show_button(center, COMMAND_SIZE, Some(icon), label, false)
}

/// Shows the grid of commands. The "Load", "Rules", "Match" and "Setup" buttons change `tab`.
pub(crate) fn show_game_page(page: &mut PageContext, tab: &mut Tab) {
    let is_host = page.app_state.network.connection.is_local_host();
    show_intent_commands(page, is_host);
    let panel = &mut page.panel;
    if show_command(panel, 10, Icon::Save, "Save", is_host) {
        page.app_state.requests.push(UiRequest::Save);
    }
    if show_command(panel, 11, Icon::Load, "Load", is_host) {
        page.app_state.requests.push(UiRequest::ListSaves);
        *tab = Tab::Load;
    }
    if show_command(panel, 12, Icon::Recenter, "Recentre", true) {
        page.app_state.requests.push(UiRequest::Recenter);
    }
    if show_command(panel, 13, Icon::Left, "Spin table left", true) {
        page.app_state.pending_table_rotation = Some(TABLE_ROTATION_STEP_DEGREES.to_radians());
    }
    if show_command(panel, 14, Icon::Right, "Spin table right", true) {
        page.app_state.pending_table_rotation = Some(-TABLE_ROTATION_STEP_DEGREES.to_radians());
    }
    if show_command(panel, 9, Icon::Log, "Rules", true) {
        *tab = Tab::Rules;
    }
    if show_command(panel, 8, Icon::Chat, "Chat", true) {
        page.text_entry = Some(TextEntry::for_chat());
    }
    let turn_text = page.replica.public_state.current_turn.map(|seat| format_inline!("It is {seat}'s turn"));
    let game_name = page.replica.scene().map_or("", |scene| &scene.name);
    panel.draw_centered_text(FOOTER_CENTER, 320.0, turn_text.as_deref().unwrap_or(game_name), MUTED_COLOR);
    let footer_buttons = [
        (find_own_match(page.replica).is_some(), -216.0, "Match", Tab::Match),
        (page.replica.script_ui.has_table_scripts, 216.0, "Setup", Tab::Setup),
    ];
    for (is_visible, x, label, target_tab) in footer_buttons {
        if is_visible && panel.show_button(FOOTER_CENTER + Vec2::X * x, vec2(108.0, 36.0), None, label, false) {
            *tab = target_tab;
        }
    }
}

/// Shows the first eight commands, each of which sends an intent to the host.
fn show_intent_commands(page: &mut PageContext, is_host: bool) {
    let state = &page.replica.public_state;
    let may_undo = is_host || state.permissions.contains(&Permission::Undo);
    let has_turns = state.current_turn.is_some();
    let is_screen_raised = page.replica.seat().is_some_and(|seat| state.raised_screens.contains(&seat));
    let turn_label = if has_turns { "End turn" } else { "Start turns" };
    let screen_label = if is_screen_raised { "Lower screen" } else { "Raise screen" };
    let commands = [
        (state.can_undo && may_undo, Icon::Undo, "Undo", Intent::StepHistory { direction: HistoryDirection::Undo }),
        (state.can_redo && may_undo, Icon::Redo, "Redo", Intent::StepHistory { direction: HistoryDirection::Redo }),
        (true, Icon::Turn, turn_label, Intent::ChangeTurn { change: TurnChange::Next }),
        (has_turns, Icon::Close, "Stop turns", Intent::ChangeTurn { change: TurnChange::Stop }),
        (true, Icon::Untap, "Untap mine", Intent::UntapAll),
        (true, Icon::Screen, screen_label, Intent::SetScreenRaised { raised: !is_screen_raised }),
        (is_host, Icon::Rotate, "Restart rules", Intent::RestartScripts),
        (is_host && state.edit_mode.is_none(), Icon::Edit, "Edit", Intent::Edit(EditCommand::Enter)),
    ];
    for (index, (enabled, icon, label, intent)) in commands.into_iter().enumerate() {
        if show_command(&mut page.panel, index, icon, label, enabled) {
            page.intent = Some(intent);
        }
    }
}

/// Shows the action log, newest line first.
pub(crate) fn show_log_page(page: &mut PageContext) {
    let first_index = page.paginate(page.replica.log.len(), LOG_LINES_PER_PAGE);
    for (row, line) in page.replica.log.iter().rev().skip(first_index).take(LOG_LINES_PER_PAGE).enumerate() {
        let start = vec2(16.0 - MENU_SIZE.x / 2.0, CONTENT_TOP - 14.0 - row as f32 * 19.0);
        let color = if first_index + row == 0 { TEXT_COLOR } else { MUTED_COLOR };
        page.panel.draw_left_aligned_text(start, &truncate_text(line, TEXT_HEIGHT, MENU_SIZE.x - 32.0), color);
    }
}

/// Shows a button that loads each save. The "Checkpoints" button changes `tab`.
pub(crate) fn show_load_page(page: &mut PageContext, tab: &mut Tab) {
    let size = vec2(MENU_SIZE.x - 20.0, 36.0);
    let first_index = page.paginate(page.app_state.library.saves.len(), SAVES_PER_PAGE);
    let saves = &page.app_state.library.saves;
    for (row, save) in saves.iter().skip(first_index).take(SAVES_PER_PAGE).enumerate() {
        if page.panel.show_button(compute_cell_center(row, 1, size, CONTENT_TOP), size, None, &save.name, false) {
            page.app_state.requests.push(UiRequest::LoadSave(save.name.clone()));
        }
    }
    if saves.is_empty() {
        page.panel.draw_centered_text(Vec2::ZERO, MENU_SIZE.x, "Nothing has been saved yet", MUTED_COLOR);
    }
    if page.panel.show_button(FOOTER_CENTER + Vec2::X * 210.0, vec2(116.0, 36.0), None, "Checkpoints", false) {
        page.app_state.library.checkpoints.clear();
        page.app_state.requests.push(UiRequest::ListCheckpoints);
        page.page_index = 0;
        *tab = Tab::Checkpoints;
    }
}

/// Shows a button that returns to each checkpoint. Leaving the page changes `tab`.
pub(crate) fn show_checkpoints_page(page: &mut PageContext, tab: &mut Tab) {
    let size = vec2(MENU_SIZE.x - 20.0, 36.0);
    let first_index = page.paginate(page.app_state.library.checkpoints.len(), SAVES_PER_PAGE);
    let checkpoints = &page.app_state.library.checkpoints;
    for (row, description) in checkpoints.iter().skip(first_index).take(SAVES_PER_PAGE).enumerate() {
        if page.panel.show_button(compute_cell_center(row, 1, size, CONTENT_TOP), size, None, description, false) {
            page.app_state.requests.push(UiRequest::RestoreCheckpoint(first_index + row));
            *tab = Tab::Game;
        }
    }
    if checkpoints.is_empty() {
        page.panel.draw_centered_text(Vec2::ZERO, MENU_SIZE.x, "This game has no checkpoint yet", MUTED_COLOR);
    }
    if page.show_back_button() {
        page.page_index = 0;
        *tab = Tab::Load;
    }
}
