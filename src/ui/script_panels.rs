//! [`ScriptPanels`] shows the panels that scripts and mods define, stacked in named regions around the player's seat.
//!
//! The panels' content comes from the replica. Only the selected toggles and the page number are local state.

use super::app_state::{AppState, Confirmation};
use super::intent::send_intent;
use super::panel::{
    ACCENT_COLOR, Anchor, CURVE_RADIUS, DANGER_COLOR, MUTED_COLOR, Panel, PointerState, TEXT_COLOR, TEXT_HEIGHT,
};
use super::pile_inspector::draw_piece_preview;
use super::placement::Viewer;
use super::script_layout::{
    BUTTON_HEIGHT, CellImage, ICON_WIDTH, LINE_HEIGHT, LayoutItem, MAX_PANEL_WIDTH, PICTURE_SIZE, TEXT_PADDING,
    lay_out_panel,
};
use super::symbol_icons::find_symbol_icon;
use super::text_entry::TextEntry;
use crate::draw::{DrawList, Icon, Rgba, measure_text_width, with_alpha};
use crate::protocol::Intent;
use crate::replica::Replica;
use crate::table::{PanelInput, SandboxId, ScriptPanel, Seat, UiControl};
use glam::{Vec2, Vec3, vec2, vec3};
use std::collections::BTreeSet;

const MARGIN: f32 = 10.0;
/// The gap between the panels of one region.
const PANEL_SPACING: f32 = 6.0;
const ICON_SIZE: f32 = 16.0;
const SUCCESS_COLOR: Rgba = [150, 226, 160, 255];

/// The origin of a stack of panels. See [`Viewer::compute_seat_anchor`] for `bearing` and `screen_offset`.
struct Region {
    names: &'static [&'static str],
    bearing: Vec3,
    screen_offset: Vec2,
}

/// The first is the fallback for an unknown name.
const REGIONS: [Region; 6] = [
    Region { names: &["upper"], bearing: vec3(0.0, -0.1, 0.95), screen_offset: vec2(0.0, 314.0) },
    Region { names: &["lower"], bearing: vec3(-0.62, -0.62, 0.5), screen_offset: vec2(290.0, -290.0) },
    Region {
        names: &["lower-end", "lower-start"],
        bearing: vec3(-1.15, -0.62, 0.5),
        screen_offset: vec2(-290.0, -290.0),
    },
    Region { names: &["end"], bearing: vec3(0.72, -0.12, 0.75), screen_offset: vec2(-400.0, 250.0) },
    Region {
        names: &["start", "upper-start", "upper-end"],
        bearing: vec3(-0.72, -0.12, 0.75),
        screen_offset: vec2(400.0, 250.0),
    },
    Region { names: &["sheet", "center"], bearing: vec3(0.0, -0.42, 0.5), screen_offset: vec2(0.0, -40.0) },
];

impl Region {
    /// Returns the anchor for the next panel of the stack, and adds that panel to `stack_height`.
    fn push_panel(&self, panel_size: Vec2, stack_height: &mut f32, replica: &Replica, viewer: &Viewer) -> Anchor {
        let panel_height = panel_size.y;
        let origin = viewer.compute_seat_anchor(replica, self.bearing, self.screen_offset);
        // A stack that starts at the top of the view grows downwards.
        let direction =
            if matches!(self.names[0], "start" | "end") || (viewer.is_flat_screen && self.names[0] == "upper") {
                -1.0
            } else {
                1.0
            };
        // A tall panel is enlarged, as its top and bottom are farther from the eyes and foreshortened.
        let scale = if viewer.is_flat_screen { 1.0 } else { 1.03 + (panel_height / 2.0 / CURVE_RADIUS).powi(2) };
        let anchor = viewer.raise_anchor(origin, direction * (*stack_height + panel_height * scale / 2.0));
        let anchor = match viewer.measure_hand_overlap(replica, anchor, panel_size * scale) {
            Some(overlap) if direction > 0.0 => {
                *stack_height += overlap.y;
                viewer.raise_anchor(anchor, overlap.y)
            }
            Some(overlap) => viewer.move_anchor_sideways(anchor, overlap.x),
            None => anchor,
        };
        *stack_height += panel_height * scale + PANEL_SPACING;
        Anchor { meters_per_unit: anchor.meters_per_unit * scale, ..anchor }
    }
}

/// The outer dimensions of a panel, in panel units.
struct PanelMetrics {
    size: Vec2,
    header_height: f32,
    page_count: usize,
}

impl PanelMetrics {
    fn measure(definition: &ScriptPanel) -> Self {
        let layout = lay_out_panel(definition, |_| {});
        let title = definition.title.as_deref().unwrap_or_default();
        let header_button_count = u8::from(definition.dismissible) + u8::from(layout.page_count > 1);
        let header_height = if header_button_count > 0 {
            BUTTON_HEIGHT
        } else if title.is_empty() {
            0.0
        } else {
            LINE_HEIGHT + 4.0
        };
        let title_width =
            find_title_icon(definition).map_or(0.0, |_| ICON_WIDTH) + measure_text_width(title, TEXT_HEIGHT);
        let header_width = title_width + TEXT_PADDING + BUTTON_HEIGHT * f32::from(header_button_count);
        let width = layout.content_size.x.max(header_width).min(MAX_PANEL_WIDTH);
        let size = vec2(width, layout.content_size.y + header_height) + MARGIN * 2.0;
        Self { size, header_height, page_count: layout.page_count }
    }

    /// The top left corner of the area inside the margin.
    fn top_left(&self) -> Vec2 {
        vec2(MARGIN - self.size.x / 2.0, self.size.y / 2.0 - MARGIN)
    }
}

fn find_title_icon(definition: &ScriptPanel) -> Option<Icon> {
    definition.title.as_ref().filter(|title| !title.is_empty())?;
    find_symbol_icon(definition.icon.as_deref()?)
}

/// A [`LayoutItem`] at its position in a panel.
struct PlacedItem<'a> {
    item: LayoutItem<'a>,
    center: Vec2,
    replica: &'a Replica,
    now: f64,
}

impl PlacedItem<'_> {
    /// Draws the image and the text. `padding` is the space on each side of them, in addition to that of a line of text.
    fn draw_content(&self, panel: &mut Panel, padding: f32, color: Rgba) {
        let LayoutItem { cell, image, text, size, .. } = self.item;
        let image_width = image.map_or(0.0, CellImage::width);
        let image_center = self.center + Vec2::X * (padding + 2.0 + (image_width - size.x) / 2.0);
        match image {
            Some(CellImage::Icon(icon)) => {
                let icon_color = cell.icon_color.map_or(color, |icon_color| with_alpha(icon_color, 255));
                panel.canvas().draw_icon(image_center, ICON_SIZE, icon, icon_color);
            }
            Some(CellImage::Picture(id)) => {
                if let Some(piece) = self.replica.piece(id) {
                    let extent = vec2(piece.size().x, piece.size().z).max(Vec2::splat(piece.size().y));
                    let zoom = ((PICTURE_SIZE - 10.0) / extent).min_element();
                    draw_piece_preview(panel, image_center, zoom, piece.to_drawable(self.now), self.now);
                }
            }
            None => {}
        }
        panel.draw_centered_text(
            self.center + Vec2::X * image_width / 2.0,
            size.x - image_width - padding,
            text,
            color,
        );
    }

    /// Returns whether the button was clicked.
    fn show_button(&self, panel: &mut Panel, is_highlighted: bool) -> bool {
        let interaction = panel.interact(self.center, self.item.size, self.item.text);
        let color = panel.draw_button_background(self.center, self.item.size, &interaction, is_highlighted);
        self.draw_content(panel, 8.0, color.unwrap_or(TEXT_COLOR));
        interaction.clicking_hand.is_some()
    }
}

fn get_tone_color(tone: Option<&str>) -> Rgba {
    match tone {
        Some("muted") => MUTED_COLOR,
        Some("accent") => ACCENT_COLOR,
        Some("warning" | "danger") => DANGER_COLOR,
        Some("success") => SUCCESS_COLOR,
        other => match other.and_then(Seat::from_name) {
            Some(seat) => with_alpha(seat.color().map(|channel| channel / 2 + 120), 255),
            None => TEXT_COLOR,
        },
    }
}

/// `control_id` is `None` when the panel is dismissed.
fn create_input(definition: &ScriptPanel, control_id: Option<&String>, values: Vec<String>) -> PanelInput {
    PanelInput {
        panel_id: definition.id.clone(),
        sandbox_id: definition.sandbox_id,
        control_id: control_id.cloned(),
        values,
    }
}

/// The result of a click on a panel.
enum PanelResponse {
    Send(PanelInput),
    Confirm(Confirmation),
    EditText(TextEntry),
}

/// A toggle that is on. It is sent to the script with the next button click on its panel.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SelectedOption {
    sandbox_id: SandboxId,
    panel_id: String,
    control_id: String,
}

impl SelectedOption {
    fn belongs_to(&self, definition: &ScriptPanel) -> bool {
        self.sandbox_id == definition.sandbox_id && self.panel_id == definition.id
    }
}

#[derive(Default)]
pub(crate) struct ScriptPanels {
    selected_options: BTreeSet<SelectedOption>,
    /// The number of clicks on a "Next" button. All panels share it, as few have more than one page.
    page_turn_count: usize,
}

impl ScriptPanels {
    /// Shows every panel, and sends a click to its script. Returns a text entry if an input control was clicked.
    pub(crate) fn show(
        &mut self,
        replica: &mut Replica,
        app_state: &mut AppState,
        viewer: &Viewer,
        list: &mut DrawList,
        pointers: &mut PointerState,
    ) -> Option<TextEntry> {
        let definitions = &replica.script_ui.panels;
        self.selected_options.retain(|option| definitions.iter().any(|definition| option.belongs_to(definition)));
        let mut stack_heights = [0.0; REGIONS.len()];
        let mut response = None;
        for definition in definitions.iter().filter(|panel| !panel.rows.is_empty() || panel.title.is_some()) {
            let metrics = PanelMetrics::measure(definition);
            let index = REGIONS.iter().position(|region| region.names.contains(&&*definition.region)).unwrap_or(0);
            let anchor = REGIONS[index].push_panel(metrics.size, &mut stack_heights[index], replica, viewer);
            let mut panel = Panel::open(list, pointers, anchor, metrics.size);
            if self.show_header(&mut panel, definition, &metrics) {
                response = Some(PanelResponse::Send(create_input(definition, None, Vec::new())));
            }
            response = self.show_content(&mut panel, definition, &metrics, replica, viewer.now).or(response);
        }
        match response? {
            PanelResponse::EditText(entry) => Some(entry),
            PanelResponse::Confirm(confirmation) => {
                app_state.confirmation = Some(confirmation);
                None
            }
            PanelResponse::Send(input) => {
                self.page_turn_count = 0;
                send_intent(replica, Intent::PanelInput(input));
                None
            }
        }
    }

    /// Shows the title and the header's buttons. Returns whether the panel was dismissed.
    fn show_header(&mut self, panel: &mut Panel, definition: &ScriptPanel, metrics: &PanelMetrics) -> bool {
        let top_left = metrics.top_left();
        let mut button_center = vec2(-top_left.x - BUTTON_HEIGHT / 2.0, top_left.y - metrics.header_height / 2.0);
        let mut is_dismissed = false;
        if definition.dismissible {
            is_dismissed = panel.show_icon_button(button_center, Icon::Close, "Dismiss");
            button_center.x -= BUTTON_HEIGHT;
        }
        if metrics.page_count > 1 && panel.show_icon_button(button_center, Icon::Right, "Next") {
            self.page_turn_count += 1;
        }
        if let Some(title) = &definition.title {
            let mut left = top_left.x;
            if let Some(icon) = find_title_icon(definition) {
                panel.canvas().draw_icon(vec2(left + ICON_WIDTH / 2.0, button_center.y), ICON_SIZE, icon, ACCENT_COLOR);
                left += ICON_WIDTH;
            }
            let max_width = MAX_PANEL_WIDTH - BUTTON_HEIGHT - (left - top_left.x);
            let width = (measure_text_width(title, TEXT_HEIGHT) + TEXT_PADDING).min(max_width);
            panel.draw_centered_text(vec2(left + width / 2.0, button_center.y), width, title, ACCENT_COLOR);
        }
        is_dismissed
    }

    /// Shows the current page. Buttons are disabled while the number of selected toggles is outside `selection_range`.
    fn show_content(
        &mut self,
        panel: &mut Panel,
        definition: &ScriptPanel,
        metrics: &PanelMetrics,
        replica: &Replica,
        now: f64,
    ) -> Option<PanelResponse> {
        let (min_selected, max_selected) = definition.selection_range.unwrap_or((0, 0));
        let selected_count = self.selected_options.iter().filter(|option| option.belongs_to(definition)).count();
        let is_selection_valid = (min_selected..=max_selected).contains(&selected_count);
        let visible_page_index = self.page_turn_count % metrics.page_count;
        let mut response = None;
        lay_out_panel(definition, |item| {
            let LayoutItem { cell, top_left, size, page_index, .. } = item;
            if page_index != visible_page_index {
                return;
            }
            let offset = vec2(top_left.x + size.x / 2.0, -metrics.header_height - top_left.y - size.y / 2.0);
            let item = PlacedItem { item, center: metrics.top_left() + offset, replica, now };
            match &cell.control {
                UiControl::Text => item.draw_content(panel, 0.0, get_tone_color(cell.tone.as_deref())),
                UiControl::Button { ignores_selection: false, .. } if !is_selection_valid => {
                    item.draw_content(panel, 8.0, MUTED_COLOR);
                }
                UiControl::Button { id, selected, ignores_selection, confirmation } => {
                    let is_highlighted = *selected || cell.tone.as_deref() == Some("accent");
                    if item.show_button(panel, is_highlighted) {
                        let options = self.selected_options.extract_if(.., |option| option.belongs_to(definition));
                        let values = options.filter(|_| !ignores_selection).map(|option| option.control_id).collect();
                        let input = create_input(definition, Some(id), values);
                        response = Some(match confirmation.clone() {
                            Some(question) => {
                                PanelResponse::Confirm(Confirmation { question, intent: Intent::PanelInput(input) })
                            }
                            None => PanelResponse::Send(input),
                        });
                    }
                }
                UiControl::Toggle { id } => {
                    let is_this = |option: &SelectedOption| option.belongs_to(definition) && option.control_id == *id;
                    let is_selected = self.selected_options.iter().any(is_this);
                    if item.show_button(panel, is_selected) {
                        if max_selected > 1 {
                            self.selected_options.retain(|option| !is_this(option));
                        } else {
                            self.selected_options.retain(|option| !option.belongs_to(definition));
                        }
                        if !is_selected {
                            self.selected_options.insert(SelectedOption {
                                sandbox_id: definition.sandbox_id,
                                panel_id: definition.id.clone(),
                                control_id: id.clone(),
                            });
                        }
                    }
                }
                UiControl::Input { id, value } => {
                    if item.show_button(panel, false) {
                        let input = create_input(definition, Some(id), Vec::new());
                        response = Some(PanelResponse::EditText(TextEntry::for_script_input(input, &cell.text, value)));
                    }
                }
            }
        });
        response
    }
}
