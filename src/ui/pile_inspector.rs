//! Panels that preview pieces for the local player only: [`PileInspector`] for a peek or a search, and one enlarged
//! piece.

use super::intent::send_intent;
use super::labels::format_piece_title;
use super::panel::{ACCENT_COLOR, Anchor, MUTED_COLOR, Panel, PointerState, TEXT_COLOR, compute_cell_center};
use crate::draw::{DrawList, Layer};
use crate::protocol::Intent;
use crate::replica::{Piece, Replica};
use crate::table::{Action, EntityId, InspectionMode, PileItem, Pose};
use crate::view::DrawablePiece;
use glam::{Quat, Vec2, Vec3, vec2};
use std::f32::consts::FRAC_PI_2;
use std::f64::consts::TAU;

const SLOT_SIZE: Vec2 = vec2(84.0, 128.0);
const MAX_COLUMNS: usize = 6;
const ITEMS_PER_PAGE: usize = 12;
const PREVIEW_RADIANS_PER_SECOND: f64 = 0.7;

fn has_flat_proportions(size: Vec3) -> bool {
    size.y < size.x * 0.45
}

/// Draws `piece` on the panel at `zoom` units per metre. A flat piece faces the player; any other stands and rotates.
pub(super) fn draw_piece_preview(panel: &mut Panel, center: Vec2, zoom: f32, piece: DrawablePiece, now: f64) {
    let size = piece.size * zoom * panel.anchor.meters_per_unit;
    let is_flat = has_flat_proportions(size) || piece.appearance.kind.is_card_or_deck();
    let rotation = if is_flat {
        Quat::from_rotation_x(FRAC_PI_2)
    } else {
        Quat::from_rotation_x(0.3) * Quat::from_rotation_y((now * PREVIEW_RADIANS_PER_SECOND % TAU) as f32)
    };
    let depth = if is_flat { size.y } else { size.length() };
    let local_pose = Pose::new(Vec3::Z * (depth / 2.0 + 0.0005), rotation);
    let pose = panel.compute_surface_pose(center, piece.size.x * zoom) * local_pose;
    DrawablePiece { pose, size, layer: Layer::Overlay, ..piece }.draw(panel.draw_list);
}

/// A paged grid of the items that the host has revealed from one pile. It is open for as long as the inspection lasts.
pub(crate) struct PileInspector {
    pub pile_id: EntityId,
    /// The stored anchor.
    pub anchor: Anchor,
    page_index: usize,
}

impl PileInspector {
    pub(crate) fn new(pile_id: EntityId, anchor: Anchor) -> Self {
        Self { pile_id, anchor, page_index: 0 }
    }

    /// Shows the panel at the table-space `anchor`. During a search, a click takes the item into the clicking hand.
    pub(crate) fn show(
        &mut self,
        replica: &mut Replica,
        list: &mut DrawList,
        pointers: &mut PointerState,
        anchor: Anchor,
        now: f64,
    ) {
        let Some(pile) = replica.piece(self.pile_id) else { return };
        let items = &pile.view.items;
        let is_search = pile.view.inspection == Some(InspectionMode::Search);
        let column_count = items.len().clamp(3, MAX_COLUMNS);
        let row_count = items.len().clamp(1, ITEMS_PER_PAGE).div_ceil(MAX_COLUMNS);
        let size = SLOT_SIZE * vec2(column_count as f32, row_count as f32) + vec2(16.0, 88.0);
        let mut panel = Panel::open(list, pointers, anchor, size);
        let mut intent = None;
        if panel.show_header(size, if is_search { "Pick one to take it" } else { "From the top" }) {
            intent = Some(Intent::from_action(self.pile_id, Action::SearchClose));
        }
        let footer_center = vec2(0.0, 24.0 - size.y / 2.0);
        if !panel.show_pager(footer_center, items.len().div_ceil(ITEMS_PER_PAGE), &mut self.page_index) {
            panel.draw_centered_text(footer_center, size.x, "Only you can see these", MUTED_COLOR);
        }
        for (index, item) in items.iter().skip(self.page_index * ITEMS_PER_PAGE).take(ITEMS_PER_PAGE).enumerate() {
            let center = compute_cell_center(index, column_count, SLOT_SIZE, size.y / 2.0 - 44.0);
            if let Some(hand) = show_item(&mut panel, center, item, now)
                && is_search
            {
                let card_id = Some(item.card.id.to_string());
                intent = Some(Intent::PullFromPile { hand: hand as u8, pile: self.pile_id, count: 1, card_id });
            }
        }
        if let Some(intent) = intent {
            send_intent(replica, intent);
        }
    }
}

/// Shows one slot of the grid. Returns the hand that clicked it.
fn show_item(panel: &mut Panel, center: Vec2, item: &PileItem, now: f64) -> Option<usize> {
    let PileItem { appearance, card } = item;
    let interaction = panel.interact(center, SLOT_SIZE, &card.label);
    if interaction.is_hovered {
        panel.canvas().stroke_rect(center, SLOT_SIZE, 7.0, 1.6, ACCENT_COLOR);
    }
    let zoom = if appearance.kind.is_card_or_deck() {
        (74.0 / appearance.size.x).min(104.0 / appearance.size.z)
    } else {
        56.0 / appearance.size.max_element()
    };
    let piece = DrawablePiece::new(appearance, Some(card), Pose::IDENTITY, appearance.size, Layer::Overlay);
    draw_piece_preview(panel, center + Vec2::Y * 8.0, zoom, piece, now);
    panel.draw_centered_text(center - Vec2::Y * 54.0, SLOT_SIZE.x - 6.0, &card.label, TEXT_COLOR);
    interaction.clicking_hand
}

/// Shows `piece` at three times life size or more, if that fits. Returns whether the panel stays open.
pub(crate) fn show_enlarged_piece(
    piece: &Piece,
    list: &mut DrawList,
    pointers: &mut PointerState,
    anchor: Anchor,
    now: f64,
) -> bool {
    let piece_size = piece.size();
    let zoom = 3200f32.max(140.0 / piece_size.max_element()).min(480.0 / piece_size.max_element());
    let extent = if has_flat_proportions(piece_size) {
        vec2(piece_size.x, piece_size.z)
    } else {
        Vec2::splat(piece_size.length())
    };
    let size = (extent * zoom).max(vec2(180.0, 0.0)) + vec2(28.0, 62.0);
    let mut panel = Panel::open(list, pointers, anchor, size);
    draw_piece_preview(&mut panel, Vec2::NEG_Y * 17.0, zoom, piece.to_drawable(now), now);
    !panel.show_header(size, &format_piece_title(piece))
}
