//! Brings the game within reach of each seat, and gives the seat its authored name plate. See [`fit_seats_to_game`].
//!
//! Dicey Table is played with a mouse, so its tables are often too large for an arm. A seat first moves inwards over
//! empty table. If the game is still too far away, that seat's player sees the table at a smaller scale.

use super::schema::{SceneFile, SeatZones};
use super::values::parse_color_value;
use crate::table::{
    Footprint, METERS_PER_FOOT, PieceSpawn, Scene, SeatPosition, SeatStyle, TableSurface, Zone, ZoneKind,
    is_valid_vector,
};
use glam::{Vec2, Vec3Swizzles, vec2};

/// A seat moves inwards until the game's center is this far in front of it.
const PREFERRED_CENTER_DISTANCE_METERS: f32 = 0.45;
/// The view is scaled until the game's center and its farthest snap point are this near to the seat's edge.
const MAX_CENTER_DISTANCE_METERS: f32 = 0.6;
const MAX_SNAP_POINT_DISTANCE_METERS: f32 = 0.75;
/// The seats of a scene with its own `table` are kept, unless every one is farther than this from the game's center.
const MAX_AUTHORED_DISTANCE_METERS: f32 = 1.1;
/// The space that stays clear in front of a seat, for its default hand zone.
const CLEARANCE_METERS: Vec2 = vec2(0.6, 0.15);
/// The distance from a seat's edge to the center of its hand zone: the least, the preferred and the greatest.
const MIN_HAND_DEPTH_METERS: f32 = 0.03;
const PREFERRED_HAND_DEPTH_METERS: f32 = 0.075;
const MAX_HAND_DEPTH_METERS: f32 = 0.25;
/// A name plate whose center is farther behind the seat's edge than this would be out of its player's view.
const MAX_PLATE_SETBACK_METERS: f32 = 0.05;

fn is_default_hand(zone: &Zone) -> bool {
    matches!(zone.kind, ZoneKind::Hand { cards_only: true, .. })
}

fn find_authored_hand<'a>(scene: &'a Scene, seat: &SeatPosition) -> Option<&'a Zone> {
    scene.find_hand_zone(seat.seat).map(|(_, zone)| zone).filter(|zone| !is_default_hand(zone))
}

/// Returns the distance of `point` in front of `seat`.
fn measure_depth(seat: &SeatPosition, point: Vec2) -> f32 {
    (point - seat.edge_position).dot(seat.forward)
}

/// The parts of the table that the game uses, except the hand zones.
struct PlayArea {
    footprints: Vec<Footprint>,
    center: Vec2,
}

impl PlayArea {
    /// Returns `None` if the table is empty.
    fn from_scene(scene: &Scene, spawns: &[PieceSpawn]) -> Option<Self> {
        let pieces = spawns.iter().map(|spawn| spawn.entity.footprint());
        let areas = scene.zones.iter().filter(|zone| !zone.is_hand()).map(|zone| zone.footprint);
        let snap_points = scene.snap_points.iter().map(|point| Footprint::new(point.position, Vec2::ZERO, 0.0));
        let footprints: Vec<Footprint> = pieces.chain(areas).chain(snap_points).collect();
        let centers = footprints.iter().map(|footprint| footprint.center);
        let center = centers.clone().reduce(Vec2::min)?.midpoint(centers.reduce(Vec2::max)?);
        Some(Self { footprints, center })
    }

    /// Returns how far `seat` can move inwards, with nothing directly in front of it and nothing behind it.
    fn measure_free_depth(&self, seat: &SeatPosition) -> f32 {
        let right = seat.forward.perp();
        let measure_limit = |footprint: &Footprint| {
            let side_gap =
                (footprint.center - seat.edge_position).dot(right).abs() - footprint.half_extent_along(right);
            let is_in_front = side_gap < CLEARANCE_METERS.x / 2.0;
            let margin = if is_in_front { footprint.half_extent_along(seat.forward) + CLEARANCE_METERS.y } else { 0.0 };
            measure_depth(seat, footprint.center) - margin
        };
        self.footprints.iter().map(measure_limit).fold(f32::MAX, f32::min).max(0.0)
    }
}

/// Returns the distance that `seat` moves inwards, which is negative if its hand zone lies beyond the table's edge.
fn compute_seat_advance(scene: &Scene, seat: &SeatPosition, play_area: Option<&PlayArea>) -> f32 {
    let free_depth = play_area.map_or(f32::MAX, |area| area.measure_free_depth(seat));
    let Some(hand) = find_authored_hand(scene, seat) else {
        let excess = play_area.map_or(0.0, |area| measure_depth(seat, area.center) - PREFERRED_CENTER_DISTANCE_METERS);
        return excess.min(free_depth).max(0.0);
    };
    let hand_depth = measure_depth(seat, hand.footprint.center);
    if (MIN_HAND_DEPTH_METERS..=MAX_HAND_DEPTH_METERS).contains(&hand_depth) {
        0.0
    } else {
        (hand_depth - PREFERRED_HAND_DEPTH_METERS).min(free_depth)
    }
}

fn compute_view_scale(scene: &Scene, seat: &SeatPosition, play_area: &PlayArea) -> f32 {
    let usable_points = scene.snap_points.iter().filter(|point| point.owner.is_none_or(|owner| owner == seat.seat));
    // A snap point in another seat's zone is not this player's to use.
    let foreign_zones: Vec<&Zone> =
        scene.zones.iter().filter(|zone| zone.owner.is_some_and(|owner| owner != seat.seat)).collect();
    let mut farthest_depth = MAX_SNAP_POINT_DISTANCE_METERS;
    for point in usable_points {
        let depth = measure_depth(seat, point.position);
        if depth > farthest_depth && !foreign_zones.iter().any(|zone| zone.footprint.contains(point.position)) {
            farthest_depth = depth;
        }
    }
    let center_scale = MAX_CENTER_DISTANCE_METERS / seat.edge_position.distance(play_area.center);
    center_scale.min(MAX_SNAP_POINT_DISTANCE_METERS / farthest_depth).max(SeatStyle::MIN_VIEW_SCALE)
}

/// Returns the area of the seat's label, if that lies on the table, uncovered, where the seat's player can see it.
fn find_name_plate(
    entry: &SeatZones,
    seat: &SeatPosition,
    surface: &TableSurface,
    spawns: &[PieceSpawn],
) -> Option<Footprint> {
    let label = entry.label.as_ref()?;
    let size = vec2(label.size["width"].as_f64()? as f32, label.size["height"].as_f64()? as f32) * METERS_PER_FOOT;
    let plate = Footprint::new(label.position.to_meters().xz(), size, seat.pose(0.0).yaw());
    let is_usable = size.min_element() > 0.0
        && is_valid_vector(size.extend(0.0))
        && surface.signed_distance(plate.center) < -plate.half_extents.y
        && measure_depth(seat, plate.center) > -MAX_PLATE_SETBACK_METERS
        && !spawns.iter().any(|spawn| spawn.entity.locked && spawn.entity.footprint().contains(plate.center));
    is_usable.then_some(plate)
}

/// Moves the seats of `scene` with their default hand zones, and sets their styles. `entries` are the authored seats.
pub(super) fn fit_seats_to_game(
    scene: &mut Scene,
    scene_file: &SceneFile,
    entries: &[SeatZones],
    spawns: &[PieceSpawn],
) {
    let play_area = PlayArea::from_scene(scene, spawns);
    let has_table_pack =
        scene_file.table_pack.is_some() || scene_file.pack_refs.iter().any(|pack| pack.role == "table");
    let is_sized_for_mouse = scene_file.table.is_none() && (has_table_pack || !entries.is_empty());
    let is_out_of_reach = play_area.as_ref().is_some_and(|area| {
        scene.seats.iter().all(|seat| seat.edge_position.distance(area.center) > MAX_AUTHORED_DISTANCE_METERS)
    });
    for index in 0..scene.seats.len() {
        let mut seat = scene.seats[index];
        let mut style = SeatStyle::default();
        let has_authored_hand = find_authored_hand(scene, &seat).is_some();
        if is_out_of_reach || (is_sized_for_mouse && (has_table_pack || has_authored_hand)) {
            let offset = seat.forward * compute_seat_advance(scene, &seat, play_area.as_ref());
            seat.edge_position += offset;
            scene.seats[index] = seat;
            for zone in scene.zones.iter_mut().filter(|zone| zone.owner == Some(seat.seat) && is_default_hand(zone)) {
                zone.footprint.center += offset;
            }
        }
        if let Some(play_area) = play_area.as_ref().filter(|_| is_out_of_reach || is_sized_for_mouse) {
            style.view_scale = compute_view_scale(scene, &seat, play_area);
        }
        if let Some(entry) = entries.iter().find(|entry| entry.seat == seat.seat) {
            style.color = parse_color_value(&entry.color);
            style.name_plate = find_name_plate(entry, &seat, &scene.surface, spawns);
        }
        if style != SeatStyle::default() {
            scene.environment.seat_styles.insert(seat.seat, style);
        }
    }
}
