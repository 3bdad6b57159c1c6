//! The main menu's page that edits the player's settings in place. The application stores them when they change.

use super::page::{CONTENT_TOP, FOOTER_CENTER, PageContext};
use crate::draw::{Icon, format_inline};
use crate::ui::app_state::UiRequest;
use crate::ui::panel::{Panel, TEXT_COLOR, compute_cell_center};
use glam::{Vec2, vec2};

pub(crate) fn show_settings_page(page: &mut PageContext) {
    let self_test_center = FOOTER_CENTER + vec2(222.0, 12.0);
    if page.show_request_button(self_test_center, vec2(96.0, 60.0), Icon::Search, "Self-test", UiRequest::RunSelfTest) {
        page.should_close = true;
    }
    let panel = &mut page.panel;
    let settings = &mut page.app_state.settings;
    show_number_row(panel, 0, "Table height", &mut settings.table_height, 3, " cm");
    show_number_row(panel, 1, "Table scale", &mut settings.table_scale, 10, "%");
    show_number_row(panel, 2, "Volume", &mut settings.volume, 10, "%");
    show_boolean_row(panel, 3, "Main hand", &mut settings.left_handed, ["Right", "Left"]);
    show_boolean_row(panel, 4, "My cards", &mut settings.cards_in_hand, ["At seat", "In hand"]);
    if page.app_state.supports_passthrough {
        show_boolean_row(panel, 5, "Room", &mut settings.passthrough, ["Game's", "Real"]);
    }
    *settings = settings.clone().clamped();
}

/// Draws a setting's `name`, and returns the center of its row.
fn draw_row_name(panel: &mut Panel, row: usize, name: &str) -> Vec2 {
    let center = compute_cell_center(row, 1, Vec2::splat(35.0), CONTENT_TOP + 2.0) - Vec2::X * 30.0;
    panel.draw_centered_text(center - Vec2::X * 110.0, 200.0, name, TEXT_COLOR);
    center
}

fn show_number_row(panel: &mut Panel, row: usize, name: &str, value: &mut i32, step: i32, unit: &str) {
    let center = draw_row_name(panel, row, name);
    *value += step * panel.show_stepper(center + Vec2::X * 90.0, name, &format_inline!("{value}{unit}"));
}

/// `labels` are for `false` and `true`, in that order.
fn show_boolean_row(panel: &mut Panel, row: usize, name: &str, value: &mut bool, labels: [&str; 2]) {
    let row_center = draw_row_name(panel, row, name);
    for (choice, label) in [false, true].into_iter().zip(labels) {
        let center = row_center + Vec2::X * if choice { 130.0 } else { 50.0 };
        if panel.show_button(center, vec2(80.0, 34.0), None, label, *value == choice) {
            *value = choice;
        }
    }
}
