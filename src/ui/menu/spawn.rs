//! The main menu's pages that spawn built-in pieces and roll dice.

use super::page::{CONTENT_TOP, FOOTER_CENTER, MENU_SIZE, PageContext};
use crate::draw::{Icon, format_inline};
use crate::pack::presets;
use crate::protocol::Intent;
use crate::replica::Replica;
use crate::table::{Appearance, Die, Footprint, PieceDefinition, PieceKind, PieceShape};
use crate::ui::panel::{MUTED_COLOR, compute_cell_center};
use glam::{Vec2, Vec3, Vec3Swizzles, vec2, vec3};

const PRESETS_PER_PAGE: usize = 12;
const MAX_DICE_PER_KIND: u32 = 50;
/// The grid of candidate spawn positions in front of the seat.
const CANDIDATE_COLUMNS: i32 = 15;
const CANDIDATE_ROWS: i32 = 7;

struct SpawnPreset {
    name: String,
    definition: PieceDefinition,
}

/// Every built-in preset, built once so that showing the page does not allocate.
pub(crate) struct SpawnPresets(Vec<SpawnPreset>);

impl Default for SpawnPresets {
    fn default() -> Self {
        let presets = presets::list_preset_names()
            .filter_map(|name| presets::find_preset(&name).map(|definition| SpawnPreset { name, definition }));
        Self(presets.collect())
    }
}

fn select_icon(appearance: &Appearance) -> Icon {
    match appearance.kind {
        PieceKind::Card => Icon::Card,
        PieceKind::Deck | PieceKind::CardHolder => Icon::Fan,
        PieceKind::Die => Icon::Die,
        PieceKind::Bag => Icon::Bag,
        PieceKind::Board => Icon::Board,
        PieceKind::Button => Icon::Press,
        _ if appearance.shape == PieceShape::Cylinder => Icon::Chip,
        _ => Icon::Piece,
    }
}

pub(crate) fn show_pieces_page(page: &mut PageContext, SpawnPresets(presets): &SpawnPresets) {
    let size = vec2(134.0, 60.0);
    let first_index = page.paginate(presets.len(), PRESETS_PER_PAGE);
    for (index, SpawnPreset { name, definition }) in presets.iter().skip(first_index).take(PRESETS_PER_PAGE).enumerate()
    {
        let center = compute_cell_center(index, 4, size, CONTENT_TOP);
        if page.panel.show_button(center, size, Some(select_icon(&definition.appearance)), &definition.label, false) {
            page.intent = find_spawn_position(page.replica, definition.appearance.size)
                .map(|position| Intent::Spawn { preset: name.clone(), position });
        }
    }
}

/// `counts` has the number of dice to roll for each kind in [`Die::ALL`].
pub(crate) fn show_dice_page(page: &mut PageContext, counts: &mut [u32; Die::ALL.len()]) {
    for (index, (die, count)) in Die::ALL.iter().zip(&mut *counts).enumerate() {
        let center = compute_cell_center(index, 3, vec2(154.0, 52.0), CONTENT_TOP);
        let step = page.panel.show_stepper(center, die.name(), &format_inline!("{count}{die}"));
        *count = count.saturating_add_signed(step).min(MAX_DICE_PER_KIND);
    }
    let button_center = FOOTER_CENTER + Vec2::Y * 8.0;
    if counts.iter().all(|count| *count == 0) {
        page.panel.draw_centered_text(button_center, MENU_SIZE.x, "Choose how many of each", MUTED_COLOR);
    } else if page.panel.show_button(button_center, vec2(160.0, 44.0), None, "Roll", true) {
        let dice = Die::ALL.iter().zip(*counts).flat_map(|(die, count)| std::iter::repeat_n(*die, count as usize));
        page.intent = Some(Intent::RollDice { dice: dice.collect() });
    }
}

/// Returns a position above the free spot nearest to the player's seat that fits a piece of `size` metres.
///
/// If no spot is free, the position is straight ahead of the seat. Returns `None` for a spectator.
fn find_spawn_position(replica: &Replica, size: Vec3) -> Option<Vec3> {
    let scene = replica.scene()?;
    let seat = scene.find_seat(replica.seat()?)?;
    let radius = size.xz().max_element() / 2.0 + 0.012;
    let candidates = (0..CANDIDATE_COLUMNS * CANDIDATE_ROWS).map(|index| {
        let row = index / CANDIDATE_COLUMNS;
        let column = index % CANDIDATE_COLUMNS;
        // Columns alternate around the middle: 0, -1, 1, -2, 2 and so on.
        let lateral_offset = ((column + 1) / 2 * if column % 2 == 0 { 1 } else { -1 }) as f32;
        seat.footprint_ahead(0.17 + radius + row as f32 * 0.06, Vec2::ZERO)
            .transform_point(vec2(lateral_offset * 0.055, 0.0))
    });
    let search_center = seat.edge_position.extend(scene.surface.height).xzy();
    let search_radius = 0.8 + radius * 3.0;
    let occupied: Vec<_> = replica
        .pieces()
        .filter(|piece| piece.is_near(search_center, search_radius))
        .map(|piece| Footprint::from_pose(piece.host_pose, piece.size()))
        .collect();
    let is_free = |candidate: &Vec2| {
        let footprint = Footprint::new(*candidate, Vec2::splat(radius * 2.0), 0.0);
        scene.surface.signed_distance(*candidate) < -radius && !occupied.iter().any(|other| other.overlaps(&footprint))
    };
    let position = candidates
        .filter(is_free)
        .min_by(|a, b| a.distance(seat.edge_position).total_cmp(&b.distance(seat.edge_position)))
        .unwrap_or(scene.surface.clamp_point(seat.edge_position + seat.forward * (0.25 + radius), radius));
    Some(vec3(position.x, scene.surface.height + 0.2 + size.y, position.y))
}
