//! Flow layout of a script's panel. [`lay_out_panel`] reports each [`LayoutItem`] to a callback and stores nothing, so
//! it runs twice a frame, to measure and to draw, without allocating. Sizes are in panel units.

use super::panel::TEXT_HEIGHT;
use super::symbol_icons::find_symbol_icon;
use crate::draw::{Icon, measure_text_width, wrap_text};
use crate::table::{EntityId, ScriptPanel, UiCell, UiControl};
use glam::{Vec2, vec2};

pub(crate) const LINE_HEIGHT: f32 = 18.0;
pub(crate) const BUTTON_HEIGHT: f32 = 40.0;
pub(crate) const MAX_PANEL_WIDTH: f32 = 320.0;
/// The horizontal padding of a line of text, both sides together.
pub(crate) const TEXT_PADDING: f32 = 10.0;
/// Taller content is split into pages.
const MAX_PAGE_HEIGHT: f32 = 320.0;
const BUTTON_PADDING: f32 = 28.0;
const MIN_BUTTON_WIDTH: f32 = 44.0;
const MIN_INPUT_WIDTH: f32 = 200.0;

pub(crate) const ICON_WIDTH: f32 = 20.0;
/// The area in which the picture of a piece is drawn.
pub(crate) const PICTURE_SIZE: Vec2 = vec2(60.0, 80.0);

/// What is drawn to the left of a cell's text.
#[derive(Clone, Copy)]
pub(crate) enum CellImage {
    Icon(Icon),
    Picture(EntityId),
}

impl CellImage {
    /// A colour without a known symbol is shown as a circle.
    fn from_cell(cell: &UiCell) -> Option<Self> {
        let icon = cell.icon.as_deref().and_then(find_symbol_icon).or(cell.icon_color.map(|_| Icon::Circle));
        cell.piece_id.map(Self::Picture).or(icon.map(Self::Icon))
    }

    pub(crate) fn width(self) -> f32 {
        match self {
            Self::Icon(_) => ICON_WIDTH,
            Self::Picture(_) => PICTURE_SIZE.x,
        }
    }
}

/// A control, or one line of a text cell.
pub(crate) struct LayoutItem<'a> {
    pub cell: &'a UiCell,
    /// Only the first item of a cell has one. `size` includes it.
    pub image: Option<CellImage>,
    pub text: &'a str,
    /// From the top left corner of the page, with Y down.
    pub top_left: Vec2,
    pub size: Vec2,
    pub page_index: usize,
}

pub(crate) struct PanelLayout {
    /// The smallest size that contains every page.
    pub content_size: Vec2,
    pub page_count: usize,
}

/// Yields the text and the width of each item of `cell`: one for a control, or one for each wrapped line of text.
/// Each leaves room in the panel for `image_width`.
fn measure_cell(cell: &UiCell, image_width: f32) -> impl Iterator<Item = (&str, f32)> {
    let max_width = MAX_PANEL_WIDTH - image_width;
    let measure_control = |label, min_width| {
        (label, (measure_text_width(label, TEXT_HEIGHT) + BUTTON_PADDING).clamp(min_width, max_width))
    };
    let control = match &cell.control {
        UiControl::Text if cell.piece_id.is_some() => Some(measure_control(cell.text.as_str(), 0.0)),
        UiControl::Text if cell.text.is_empty() && image_width > 0.0 => Some(("", TEXT_PADDING)),
        UiControl::Text => None,
        UiControl::Input { value, .. } if !value.is_empty() => Some(measure_control(value.as_str(), MIN_INPUT_WIDTH)),
        UiControl::Input { .. } => Some(measure_control(cell.text.as_str(), MIN_INPUT_WIDTH)),
        _ => Some(measure_control(cell.text.as_str(), MIN_BUTTON_WIDTH)),
    };
    let paragraph = if control.is_none() { cell.text.as_str() } else { "" };
    wrap_text(paragraph, TEXT_HEIGHT, max_width - TEXT_PADDING)
        .map(|line| (line, measure_text_width(line, TEXT_HEIGHT) + TEXT_PADDING))
        .chain(control)
}

/// Calls `visit_item` for each item of `panel`, on all pages. Cells flow from the left, and each row starts a new line.
pub(crate) fn lay_out_panel(panel: &ScriptPanel, mut visit_item: impl FnMut(LayoutItem)) -> PanelLayout {
    let mut content_size = Vec2::ZERO;
    let mut page_index = 0;
    let mut top = 0.0;
    for row in &panel.rows {
        let is_text_only = row.cells.iter().all(|cell| cell.control == UiControl::Text);
        let height = if row.cells.iter().any(|cell| cell.piece_id.is_some()) {
            PICTURE_SIZE.y
        } else if is_text_only {
            LINE_HEIGHT
        } else {
            BUTTON_HEIGHT
        };
        let mut left = 0.0;
        for cell in &row.cells {
            let cell_image = CellImage::from_cell(cell);
            for (line_index, (text, width)) in measure_cell(cell, cell_image.map_or(0.0, CellImage::width)).enumerate()
            {
                let image = cell_image.filter(|_| line_index == 0);
                let width = width + image.map_or(0.0, CellImage::width);
                if left > 0.0 && (left + width > MAX_PANEL_WIDTH || line_index > 0) {
                    left = 0.0;
                    top += height;
                }
                if top + height > MAX_PAGE_HEIGHT {
                    page_index += 1;
                    top = 0.0;
                }
                visit_item(LayoutItem {
                    cell,
                    image,
                    text,
                    top_left: vec2(left, top),
                    size: vec2(width, height),
                    page_index,
                });
                left += width;
                content_size = content_size.max(vec2(left, top + height));
            }
        }
        // A row whose texts are all empty has no height.
        if left > 0.0 {
            top += height;
        }
    }
    PanelLayout { content_size, page_count: page_index + 1 }
}
