//! Non-interactive overlays on the table: piece titles, item counts, roll results, name plates, drop markers and rays.
//!
//! [`Labels`] remembers recent rolls, which it learns from table events. Everything else is derived from the replica in
//! each frame. Positions, `head` included, are in table space.

use super::panel::{ACCENT_COLOR, Anchor, BACKGROUND_COLOR, DANGER_COLOR, TEXT_COLOR, TEXT_HEIGHT};
use crate::draw::{
    Canvas, DrawList, InlineString, Rgba, format_inline, measure_text_width, truncate_text, with_alpha, wrap_text,
};
use crate::protocol::EntityIdList;
use crate::replica::{Piece, Ray, Replica};
use crate::table::{
    Annotations, Color, DieResult, EntityId, EventPayload, Footprint, PieceKind, Pose, Scene, Seat, SeatPosition,
    TableEvent, TableSurface, Tooltip,
};
use crate::view::{HIGHLIGHT_COLOR, create_table_canvas};
use arrayvec::ArrayVec;
use glam::{Mat3, Quat, Vec2, Vec3, Vec3Swizzles, vec2, vec3};

/// How long the result of a roll is shown.
const ROLL_LABEL_SECONDS: f64 = 4.0;
const MAX_ROLL_LABELS: usize = 16;
const MAX_LABEL_WIDTH: f32 = 520.0;
const TOOLTIP_WIDTH: f32 = 300.0;
const TOOLTIP_LINE_HEIGHT: f32 = 17.0;
const MAX_TOOLTIP_LINES: usize = 24;
const LABEL_BACKGROUND_COLOR: Rgba = [BACKGROUND_COLOR[0], BACKGROUND_COLOR[1], BACKGROUND_COLOR[2], 248];
/// Lifts a decal off its surface to prevent z-fighting.
const DECAL_OFFSET_METERS: f32 = 0.0003;

/// Returns the piece's name, followed by its die result, item count or locked state.
pub(crate) fn format_piece_title(piece: &Piece) -> InlineString {
    let label = piece.view.label.as_deref().filter(|label| !label.is_empty());
    let name = label.unwrap_or(if piece.kind() == PieceKind::Card { "Hidden card" } else { piece.kind().name() });
    match piece.view.die_result {
        DieResult::Face(value) => format_inline!("{name} · {value}"),
        _ if piece.kind().is_container() => format_inline!("{name} · {}", format_item_count(piece)),
        _ if piece.view.locked => format_inline!("{name} · locked"),
        _ => format_inline!("{name}"),
    }
}

fn format_item_count(pile: &Piece) -> InlineString {
    if pile.view.infinite { format_inline!("∞") } else { format_inline!("{}", pile.view.item_count) }
}

/// Draws `text` with a cap height of `height` on a rounded background, centered on the origin of `canvas`.
pub(crate) fn draw_label(mut canvas: Canvas, text: &str, height: f32, color: Rgba) {
    let text = truncate_text(text, height, MAX_LABEL_WIDTH);
    let size = vec2((measure_text_width(&text, height) + height * 1.6).max(height * 2.2), height * 2.2);
    canvas.fill_rect(Vec2::ZERO, size, size.y / 2.0, LABEL_BACKGROUND_COLOR);
    canvas.draw_text(Vec2::ZERO, height, &text, color);
}

/// Draws a depth-tested label above `point`.
fn draw_label_above(list: &mut DrawList, point: Vec3, head: Vec3, text: &str, height: f32, color: Rgba) {
    let anchor = Anchor::facing(point, head, 0.0).translate(Vec2::Y * height * 1.9);
    draw_label(anchor.decal_canvas(list), text, height, color);
}

/// Returns the point of `piece` that appears highest from `head`: towards the far edge of its top face.
pub(crate) fn compute_label_position(piece: &Piece, head: Vec3) -> Vec3 {
    let direction = (piece.render_pose.position - head).xz().normalize_or_zero();
    let distance = Footprint::from_pose(piece.render_pose, piece.size()).half_extent_along(direction).min(0.05)
        * piece.render_pose.up().y.abs();
    piece.top_center() + vec3(direction.x, 0.0, direction.y) * distance
}

/// Returns each counter's label and count, or nothing if there are no counters.
fn format_counters(annotations: &Annotations) -> InlineString {
    let counters = annotations.counters.iter().map(|counter| format_inline!("{} {}", counter.label, counter.count));
    InlineString::join(counters, " · ")
}

/// Draws `tooltip` above `piece`, followed by `counters_text`. It is drawn over the pieces around it.
fn draw_tooltip(piece: &Piece, tooltip: &Tooltip, counters_text: &str, head: Vec3, list: &mut DrawList) {
    let piece_title = format_piece_title(piece);
    let title = if tooltip.title.is_empty() { &*piece_title } else { &tooltip.title };
    let paragraphs = [(title, ACCENT_COLOR), (counters_text, ACCENT_COLOR), (&tooltip.description, TEXT_COLOR)];
    let lines = paragraphs
        .into_iter()
        .flat_map(|(text, color)| wrap_text(text, TEXT_HEIGHT, TOOLTIP_WIDTH).map(move |line| (line, color)))
        .take(MAX_TOOLTIP_LINES);
    let width = lines.clone().map(|(line, _)| measure_text_width(line, TEXT_HEIGHT)).fold(0.0, f32::max);
    let size = vec2(width, lines.clone().count() as f32 * TOOLTIP_LINE_HEIGHT) + vec2(18.0, 10.0);
    let anchor =
        Anchor::facing(compute_label_position(piece, head), head, 0.0).translate(Vec2::Y * (size.y / 2.0 + 8.0));
    let mut canvas = anchor.panel_canvas(list);
    canvas.fill_rect(Vec2::ZERO, size, 8.0, LABEL_BACKGROUND_COLOR);
    for (index, (line, color)) in lines.enumerate() {
        let y = size.y / 2.0 - 5.0 - (index as f32 + 0.5) * TOOLTIP_LINE_HEIGHT;
        canvas.draw_text(Vec2::Y * y, TEXT_HEIGHT, line, color);
    }
}

/// Draws the counters of `piece` at its centre, or its tooltip if `is_titled`. Returns whether it drew a tooltip.
fn draw_annotations(piece: &Piece, is_titled: bool, head: Vec3, list: &mut DrawList) -> bool {
    let Some(annotations) = &piece.view.annotations else { return false };
    let counters_text = format_counters(annotations);
    let tooltip = annotations.tooltip.as_ref().filter(|_| is_titled);
    if let Some(tooltip) = tooltip {
        draw_tooltip(piece, tooltip, &counters_text, head, list);
    } else if !counters_text.is_empty() {
        let anchor = Anchor::facing(piece.top_center(), head, 0.0).translate(Vec2::Y * TEXT_HEIGHT);
        draw_label(anchor.decal_canvas(list), &counters_text, TEXT_HEIGHT * 0.8, ACCENT_COLOR);
    }
    tooltip.is_some()
}

struct RollLabel {
    dice: EntityIdList,
    text: InlineString,
    /// In seconds of frame time.
    expires_at: f64,
}

#[derive(Default)]
pub(crate) struct Labels {
    /// Oldest first. A die is in at most one label.
    roll_labels: ArrayVec<RollLabel, MAX_ROLL_LABELS>,
}

impl Labels {
    /// Adds a label if `event` is the result of a roll, replacing any earlier label of the same dice.
    pub(crate) fn handle_event(&mut self, event: &TableEvent, now: f64) {
        let expires_at = now + ROLL_LABEL_SECONDS;
        let label = match (&event.payload, event.entity_id) {
            (EventPayload::Value(Some(value)), Some(id)) => {
                RollLabel { dice: EntityIdList::from([id]), text: format_inline!("{value}"), expires_at }
            }
            (EventPayload::Roll(roll), _) => {
                let text = format_inline!("{} = {}", roll.notation, roll.total);
                RollLabel { dice: roll.dice[..].into(), text, expires_at }
            }
            _ => return,
        };
        self.roll_labels.retain(|earlier| !earlier.dice.iter().any(|die| label.dice.contains(die)));
        if self.roll_labels.is_full() {
            self.roll_labels.remove(0);
        }
        self.roll_labels.push(label);
    }

    /// Draws the labels of pieces, seats and rolls. The pieces in `titled_ids` show their full title.
    pub(crate) fn draw(
        &mut self,
        replica: &Replica,
        head: Vec3,
        titled_ids: &[Option<EntityId>],
        now: f64,
        list: &mut DrawList,
    ) {
        let Some(scene) = replica.scene() else { return };
        let has_result = |id: &EntityId| replica.piece(*id).is_some_and(|die| die.view.die_result != DieResult::None);
        self.roll_labels.retain(|label| now < label.expires_at && label.dice.iter().all(has_result));
        let mut hand_sizes = [0; Seat::ALL.len()];
        for piece in replica.pieces() {
            if let Some(seat) = piece.view.hand_zone.and_then(|zone| scene.zones.get(zone)?.owner) {
                hand_sizes[seat as usize] += 1;
            }
            let is_titled = titled_ids.contains(&Some(piece.id));
            if piece.view.held.is_none() && !draw_annotations(piece, is_titled, head, list) {
                self.draw_piece_label(replica, piece, is_titled, head, list);
            }
        }
        for seat_position in &scene.seats {
            draw_name_plate(replica, scene, seat_position, hand_sizes[seat_position.seat as usize], head, list);
        }
        for RollLabel { dice, text, .. } in &self.roll_labels {
            let positions =
                dice.iter().filter_map(|id| replica.piece(*id)).map(|die| compute_label_position(die, head));
            let center = positions.sum::<Vec3>() / dice.len() as f32 + Vec3::Y * 0.02;
            draw_label_above(list, center, head, text, TEXT_HEIGHT * 1.7, ACCENT_COLOR);
        }
    }

    /// Draws a warning for a cocked die, the title if `is_titled`, or the item count of a finite pile.
    fn draw_piece_label(&self, replica: &Replica, piece: &Piece, is_titled: bool, head: Vec3, list: &mut DrawList) {
        let mut draw_above = |piece: &Piece, text: &str, color| {
            draw_label_above(list, compute_label_position(piece, head), head, text, TEXT_HEIGHT, color);
        };
        if piece.view.die_result == DieResult::Cocked {
            draw_above(piece, "Cocked", DANGER_COLOR);
        } else if is_titled {
            if self.roll_labels.iter().any(|label| label.dice.contains(&piece.id)) {
                return;
            }
            let stack = replica.find_disc_stack(piece);
            let title = format_piece_title(piece);
            match stack[..] {
                [_, .., top] => draw_above(top, &format_inline!("{} × {title}", stack.len()), TEXT_COLOR),
                _ => draw_above(piece, &title, TEXT_COLOR),
            }
        } else if piece.kind().is_container() && !piece.view.infinite && piece.view.item_count > 0 {
            draw_above(piece, &format_item_count(piece), TEXT_COLOR);
        }
    }
}

/// Draws a seat's turn marker, occupant, score and `hand_size`.
///
/// The local player's plate lies flat on the rail, where it does not obstruct their view.
fn draw_name_plate(
    replica: &Replica,
    scene: &Scene,
    seat_position: &SeatPosition,
    hand_size: usize,
    head: Vec3,
    list: &mut DrawList,
) {
    let seat = seat_position.seat;
    let public_state = &replica.public_state;
    let is_local = replica.seat() == Some(seat);
    let is_active = replica.script_ui.active_seats.contains(&seat);
    let hand_text = (!is_local && hand_size > 0).then(|| format_inline!("{hand_size} in hand"));
    let score = replica.script_ui.scores.get(&seat).map(|score| format_inline!("{score}"));
    // A player who has an avatar already has their name above its head.
    let name = if is_local || replica.remote_players().any(|(_, player, _)| player.seat == Some(seat)) {
        None
    } else if let Some(name) = public_state.occupant_name(seat) {
        Some(format_inline!("{name}"))
    } else if let Some(name) = public_state.reserved_seats.get(&seat) {
        Some(format_inline!("{name} is away"))
    } else {
        (hand_text.is_some() || is_active || score.is_some()).then(|| format_inline!("{seat}"))
    };
    let first_line = InlineString::join([is_active.then(|| format_inline!("▶")), name].into_iter().flatten(), " ");
    let second_line = InlineString::join([score, hand_text].into_iter().flatten(), " · ");
    let color = if is_active { ACCENT_COLOR } else { TEXT_COLOR };
    if is_local {
        let rail_height = scene.surface.height + TableSurface::RAIL_HEIGHT + DECAL_OFFSET_METERS;
        let mut canvas = create_table_canvas(list, seat_position.footprint_ahead(-0.03, Vec2::ZERO), rail_height);
        canvas.draw_text(Vec2::X * 0.12, 0.016, &format_inline!("{first_line} {second_line}"), color);
        return;
    }
    let base = seat_position.pose(scene.surface.height + 0.07).position;
    for (row, text) in [second_line, first_line].iter().filter(|text| !text.is_empty()).enumerate() {
        let position = base + Vec3::Y * row as f32 * base.distance(head) * 0.042;
        draw_label_above(list, position, head, text, TEXT_HEIGHT, color);
    }
}

/// Draws a ring where the held `piece` would land: a large one at a snap point, or a small one directly below.
pub(crate) fn draw_drop_marker(replica: &Replica, piece: &Piece, list: &mut DrawList) {
    let Some(scene) = replica.scene() else { return };
    let ray = Ray { origin: piece.render_pose.position, direction: Vec3::NEG_Y };
    let snap_point = scene.find_snap_point(piece.render_pose.position, replica.seat());
    let hit = replica.cast_ray(ray, 0.0, |other| other.id != piece.id && other.view.held.is_none());
    let height = hit.map_or(scene.surface.height, |(_, distance)| ray.point_at(distance).y) + DECAL_OFFSET_METERS;
    let footprint = Footprint::new(snap_point.map_or(ray.origin.xz(), |point| point.position), Vec2::ZERO, 0.0);
    let diameter = if snap_point.is_some() { piece.size().x * 1.25 } else { 0.012 };
    let color = with_alpha(HIGHLIGHT_COLOR, if snap_point.is_some() { 240 } else { 130 });
    let mut canvas = create_table_canvas(list, footprint, height);
    canvas.stroke_rect(Vec2::ZERO, Vec2::splat(diameter), diameter / 2.0, 0.002, color);
}

/// Draws a thin billboard line from `start` to `end`, with a dot at `end`.
pub(crate) fn draw_pointer_ray(start: Vec3, end: Vec3, head: Vec3, color: Color, list: &mut DrawList) {
    if let Some(y_axis) = (end - start).try_normalize()
        && let Some(x_axis) = y_axis.cross(head - end).try_normalize()
    {
        let rotation = Quat::from_mat3(&Mat3::from_cols(x_axis, y_axis, x_axis.cross(y_axis)));
        let mut canvas = Canvas::new(&mut list.decals, Pose::new(start.midpoint(end), rotation), 1.0);
        canvas.fill_blurred_rect(Vec2::ZERO, vec2(0.003, start.distance(end)), 0.0, 0.0015, with_alpha(color, 150));
    }
    let mut canvas = Anchor::facing(end, head, 0.0).panel_canvas(list);
    canvas.fill_rect(Vec2::ZERO, Vec2::splat(7.0), 3.5, BACKGROUND_COLOR);
    canvas.fill_rect(Vec2::ZERO, Vec2::splat(5.0), 2.5, TEXT_COLOR);
}
