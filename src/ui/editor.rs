//! The panel that the host sees in edit mode: a toolbar above the script console.

use super::app_state::{AppState, UiRequest};
use super::intent::send_intent;
use super::panel::{
    ACCENT_COLOR, Anchor, DANGER_COLOR, MUTED_COLOR, Panel, PointerState, TEXT_COLOR, TEXT_HEIGHT, compute_cell_center,
};
use crate::draw::{DrawList, Icon, wrap_text};
use crate::protocol::{EditCommand, EditModeState, Intent};
use crate::replica::Replica;
use glam::{Vec2, vec2};
use std::collections::VecDeque;

const CONSOLE_LINE_COUNT: usize = 6;
const LINE_HEIGHT: f32 = 16.0;
const PANEL_WIDTH: f32 = 470.0;
const TOOL_SIZE: Vec2 = vec2(65.0, 56.0);
pub(crate) const PANEL_SIZE: Vec2 = vec2(PANEL_WIDTH, 96.0 + CONSOLE_LINE_COUNT as f32 * LINE_HEIGHT);

/// Shows the panel. Returns true if the player asked to type an expression for the console.
pub(crate) fn show_editor(
    edit_mode: EditModeState,
    replica: &mut Replica,
    app_state: &mut AppState,
    list: &mut DrawList,
    pointers: &mut PointerState,
    anchor: Anchor,
) -> bool {
    let mut panel = Panel::open(list, pointers, anchor, PANEL_SIZE);
    let EditModeState { physics_frozen, playing } = edit_mode;
    let tool_center = |index| compute_cell_center(index, 7, TOOL_SIZE, PANEL_SIZE.y / 2.0 - 8.0);
    let mut show_tool = |index, icon, label: &str, selected, enabled: bool| {
        if enabled {
            return panel.show_button(tool_center(index), TOOL_SIZE, Some(icon), label, selected);
        }
        // A disabled button has only one line for its label.
        panel.draw_disabled_button(tool_center(index), icon, label.split(' ').next().unwrap_or(label));
        false
    };
    let mut send_command = |command| send_intent(replica, Intent::Edit(command));
    if show_tool(0, Icon::Lock, "Frozen", physics_frozen, true) {
        send_command(EditCommand::SetPhysicsFrozen(true));
    }
    if show_tool(1, Icon::Unlock, "Live", !physics_frozen, true) {
        send_command(EditCommand::SetPhysicsFrozen(false));
    }
    if playing && show_tool(2, Icon::Stop, "Stop", true, true) {
        send_command(EditCommand::Stop);
    }
    if !playing && show_tool(2, Icon::Play, "Play", false, true) {
        send_command(EditCommand::Play);
    }
    if show_tool(3, Icon::Rotate, "Restart", false, playing) {
        send_command(EditCommand::Restart);
    }
    let is_keyboard_requested = show_tool(4, Icon::Chat, "Run code", false, playing);
    if show_tool(5, Icon::Save, "Save scene", false, true) {
        app_state.requests.push(UiRequest::SaveScene);
    }
    if show_tool(6, Icon::Check, "Done", false, true) {
        send_command(EditCommand::Leave);
    }
    draw_console(&mut panel, &app_state.notifications.console_lines);
    is_keyboard_requested
}

/// Draws the last [`CONSOLE_LINE_COUNT`] wrapped lines. A line that starts with `[` is an error.
fn draw_console(panel: &mut Panel, console_lines: &VecDeque<String>) {
    let recent_lines = console_lines.iter().skip(console_lines.len().saturating_sub(CONSOLE_LINE_COUNT));
    let rows = recent_lines.flat_map(|line| {
        let color = if line.starts_with('[') { DANGER_COLOR } else { TEXT_COLOR };
        wrap_text(line, TEXT_HEIGHT, PANEL_WIDTH - 28.0).map(move |text| (text, color))
    });
    let hidden_row_count = rows.clone().count().saturating_sub(CONSOLE_LINE_COUNT);
    let origin = vec2(14.0 - PANEL_WIDTH / 2.0, PANEL_SIZE.y / 2.0 - 80.0);
    for (row, (text, color)) in rows.skip(hidden_row_count).enumerate() {
        panel.draw_left_aligned_text(origin - Vec2::Y * LINE_HEIGHT * row as f32, text, color);
    }
    if console_lines.is_empty() {
        let hint = "Play starts the scripts, and what they print shows here.";
        panel.draw_left_aligned_text(origin, "Editing", ACCENT_COLOR);
        panel.draw_left_aligned_text(origin - Vec2::Y * LINE_HEIGHT, hint, MUTED_COLOR);
    }
}
