//! Builds the table surface, the seats and the zones of a [`Scene`] from a scene file. See [`build_scene`].

use super::error::SceneError;
use super::schema::{SceneFile, SeatZones, SurfaceSettings, ZoneEntry};
use super::seat_layout::fit_seats_to_game;
use super::snap_points::build_snap_points;
use super::values::parse_access_policy;
use crate::pack::parse_hex_color;
use crate::table::{
    AccessPolicy, Color, Footprint, METERS_PER_FOOT, PieceSpawn, Scene, SceneEnvironment, Seat, SeatPosition,
    TableSurface, Zone, ZoneKind, ZoneLayout,
};
use glam::{Vec2, Vec3Swizzles, vec2};

pub(super) const DEFAULT_FELT_COLOR: Color = [30, 96, 66];
/// The color that Dicey Table's editor gives every table, which is therefore not treated as the author's choice.
const EDITOR_DEFAULT_SURFACE_COLOR: &str = "#8b5e34";
/// The height at which Dicey Table's editor places zones above the surface of a table pack.
const EDITOR_ZONE_HEIGHT_FEET: f32 = 0.07;
const DEFAULT_TABLE_HALF_EXTENTS_FEET: Vec2 = vec2(2.73, 1.44);
const DEFAULT_CORNER_RADIUS_METERS: f32 = 0.07;
const HAND_ZONE_SIZE_METERS: Vec2 = vec2(0.42, 0.13);
const MAX_ZONES: usize = 1000;

/// A table's dimensions, before it is enlarged to fit the game.
struct TableShape {
    surface: SurfaceSettings,
    is_round: bool,
}

impl TableShape {
    /// The parameters are in feet.
    fn new(surface_y: f32, half_extents: Vec2, is_round: bool) -> Self {
        let Vec2 { x: half_x, y: half_z } = half_extents;
        Self { surface: SurfaceSettings { surface_y, half_x, half_z, ..SurfaceSettings::default() }, is_round }
    }
}

/// Returns the dimensions of a published table pack, for a game that refers to one that is not installed.
fn find_known_table(pack_id: &str) -> Option<TableShape> {
    Some(match pack_id {
        "square-table" => TableShape::new(2.0723, Vec2::splat(2.303), false),
        "modern-table-round" => TableShape::new(1.776, Vec2::splat(2.7917), true),
        "go-table" => TableShape::new(2.065, Vec2::splat(1.44), false),
        "poker-table" => TableShape::new(1.554, DEFAULT_TABLE_HALF_EXTENTS_FEET, false),
        "modern-table" => TableShape::new(0.8458, DEFAULT_TABLE_HALF_EXTENTS_FEET, false),
        "diceytable.dining-table" => TableShape::new(1.5, DEFAULT_TABLE_HALF_EXTENTS_FEET, false),
        _ => return None,
    })
}

/// Returns the scene's own table, its table pack's, a known one, or a default at a height inferred from the scene.
fn select_table_shape(scene_file: &SceneFile, table_scene: Option<&SceneFile>, spawns: &[PieceSpawn]) -> TableShape {
    if let Some(surface) = scene_file.table {
        return TableShape { surface, is_round: false };
    }
    if let Some(pack) = &table_scene.unwrap_or(scene_file).table_pack {
        return TableShape { surface: pack.surface, is_round: pack.collider["shape"] == "cylinder" };
    }
    let reference = scene_file.pack_refs.iter().find(|pack| pack.role == "table");
    if let Some(shape) = reference.and_then(|pack| find_known_table(&pack.pack_id)) {
        return shape;
    }
    let compute_bottom_feet = |PieceSpawn { entity, .. }: &PieceSpawn| {
        (entity.pose.position.y - entity.pose.aabb_half_extents(entity.size()).y) / METERS_PER_FOOT
    };
    let lowest_bottom = spawns.iter().map(compute_bottom_feet).reduce(f32::min);
    let height = if reference.is_some() {
        let first_zone = scene_file.seat_zones.iter().flat_map(|seat| &seat.zones).next();
        first_zone.map(|zone| zone.position.y - EDITOR_ZONE_HEIGHT_FEET).or(lowest_bottom)
    } else {
        // The surface of Dicey Table's default table is very close to zero.
        lowest_bottom.filter(|bottom| (-0.05..0.0).contains(bottom))
    };
    TableShape::new(height.unwrap_or(0.0), DEFAULT_TABLE_HALF_EXTENTS_FEET, false)
}

/// Enlarges the table to contain the unlocked pieces and `zones`. A table whose size the scene specifies is enlarged
/// only for those whose centers are outside it.
fn build_table_surface(
    scene_file: &SceneFile,
    table_scene: Option<&SceneFile>,
    spawns: &[PieceSpawn],
    zones: &[Zone],
) -> TableSurface {
    let TableShape { surface, is_round } = select_table_shape(scene_file, table_scene, spawns);
    let initial_half_extents = (vec2(surface.half_x, surface.half_z) * METERS_PER_FOOT).max(Vec2::splat(0.1));
    let mut half_extents = initial_half_extents;
    let piece_footprints = spawns.iter().filter(|spawn| !spawn.entity.locked).map(|spawn| spawn.entity.footprint());
    for footprint in piece_footprints.chain(zones.iter().map(|zone| zone.footprint)) {
        if scene_file.table.is_none() || footprint.center.abs().cmpgt(initial_half_extents).any() {
            let distance = if is_round { Vec2::splat(footprint.center.length()) } else { footprint.center.abs() };
            half_extents = half_extents.max(distance + footprint.half_extents.min_element());
        }
    }
    let corner_radius = if is_round {
        half_extents = Vec2::splat(half_extents.max_element());
        half_extents.x
    } else {
        let radius = surface.corner.map_or(DEFAULT_CORNER_RADIUS_METERS, |feet| feet * METERS_PER_FOOT);
        radius.clamp(0.01, half_extents.min_element())
    };
    let custom_color =
        scene_file.environment.table_surface_color.as_deref().filter(|color| *color != EDITOR_DEFAULT_SURFACE_COLOR);
    TableSurface {
        height: surface.surface_y * METERS_PER_FOOT,
        half_extents,
        corner_radius,
        color: surface.color.or(custom_color.and_then(parse_hex_color)).unwrap_or(DEFAULT_FELT_COLOR),
    }
}

/// `radians_per_yaw_unit` converts the zone's `rotation_y` to radians.
fn convert_zone(zone: &ZoneEntry, owner: Option<Seat>, radians_per_yaw_unit: f32) -> Zone {
    let gutter = zone.arrange_gutter.unwrap_or(0.02) * METERS_PER_FOOT;
    let is_hand = owner.is_some() && zone.r#type.as_deref() != Some("area");
    let kind = match zone.arrange.as_deref() {
        _ if is_hand => ZoneKind::Hand {
            is_private: zone.hide_from_others.unwrap_or(true),
            max_pieces: zone.max_items.filter(|limit| *limit > 0),
            cards_only: false,
        },
        Some("stack") => ZoneKind::Area(ZoneLayout::Stack),
        Some("row") => ZoneKind::Area(ZoneLayout::Row { gutter }),
        Some("grid") => ZoneKind::Area(ZoneLayout::Grid { columns: zone.arrange_columns.unwrap_or(3), gutter }),
        Some("tray") => ZoneKind::Area(ZoneLayout::Tray { gutter }),
        _ => ZoneKind::Area(ZoneLayout::Free),
    };
    let yaw = zone.rotation_y * radians_per_yaw_unit;
    let footprint = Footprint::new(zone.position.to_meters().xz(), zone.size.to_meters().xz().abs(), yaw);
    let enter_face_down = match zone.enter_face.as_deref() {
        Some(face) if face.starts_with("face-") => Some(face == "face-down"),
        _ => zone.face_up_on_enter.then_some(false),
    };
    let outline_visibility = match zone.show_boundary.as_deref() {
        None if is_hand => AccessPolicy::Owner,
        audience => parse_access_policy(audience),
    };
    Zone {
        tags: zone.tag_filter.clone().unwrap_or_default(),
        enter_face_down,
        interaction_policy: parse_access_policy(zone.interaction.as_deref()),
        search_policy: parse_access_policy(zone.search["audience"].as_str()),
        outline_visibility,
        ..Zone::new(zone.name.as_ref().unwrap_or(&zone.id), owner, footprint, kind)
    }
}

/// Returns the seats of the game, or those of its table pack if it has none.
fn select_seat_zones<'a>(scene_file: &'a SceneFile, table_scene: Option<&'a SceneFile>) -> &'a [SeatZones] {
    &table_scene.filter(|_| scene_file.seat_zones.is_empty()).unwrap_or(scene_file).seat_zones
}

/// Lists the seats' primary zones, and then their other zones.
fn list_owned_zones(seat_zones: &[SeatZones]) -> Vec<(&ZoneEntry, Seat)> {
    let mut owned_zones: Vec<_> =
        seat_zones.iter().flat_map(|seat| seat.zones.iter().map(|zone| (zone, seat.seat))).collect();
    owned_zones.sort_by_key(|(zone, _)| !zone.primary);
    owned_zones
}

/// Lists the ids of the zones of [`build_zones`], in the same order.
pub(super) fn list_zone_ids(scene_file: &SceneFile, table_scene: Option<&SceneFile>) -> Vec<String> {
    let owned_zones = list_owned_zones(select_seat_zones(scene_file, table_scene)).into_iter().map(|(zone, _)| zone);
    owned_zones.chain(&scene_file.table_zones).map(|zone| zone.id.clone()).collect()
}

/// Returns the seats' zones, and then the table's.
fn build_zones(scene_file: &SceneFile, seat_zones: &[SeatZones]) -> Result<Vec<Zone>, SceneError> {
    let owned_zones = list_owned_zones(seat_zones);
    // Early scenes store the yaw of seat zones in radians.
    let uses_radians =
        scene_file.schema_version == 1 && owned_zones.iter().all(|(zone, _)| zone.rotation_y.abs() < 6.3);
    let radians_per_degree = 1f32.to_radians();
    let radians_per_yaw_unit = if uses_radians { 1.0 } else { radians_per_degree };
    let zones: Vec<Zone> = owned_zones
        .into_iter()
        .map(|(zone, seat)| convert_zone(zone, Some(seat), radians_per_yaw_unit))
        .chain(scene_file.table_zones.iter().map(|zone| convert_zone(zone, None, radians_per_degree)))
        .collect();
    if zones.len() > MAX_ZONES { Err(SceneError::TooManyZones { max: MAX_ZONES }) } else { Ok(zones) }
}

/// Places `seat` at the point of the table's edge that is nearest to `point`, facing inwards.
fn find_nearest_seat_position(surface: &TableSurface, seat: Seat, point: Vec2) -> SeatPosition {
    let compute_slope =
        |axis: Vec2| surface.signed_distance(point + axis * 0.001) - surface.signed_distance(point - axis * 0.001);
    let outward = vec2(compute_slope(Vec2::X), compute_slope(Vec2::Y)).normalize_or(Vec2::Y);
    SeatPosition { seat, edge_position: point - outward * surface.signed_distance(point), forward: -outward }
}

/// Returns the point at `distance` along `polyline`, or `None` if the polyline is shorter.
fn find_point_along(polyline: &[Vec2], mut distance: f32) -> Option<Vec2> {
    for segment in polyline.windows(2) {
        let segment_length = segment[0].distance(segment[1]);
        if distance <= segment_length {
            return Some(segment[0].move_towards(segment[1], distance));
        }
        distance -= segment_length;
    }
    None
}

/// Spaces every seat evenly around the table's edge, clockwise from the middle of the +Z side.
pub(super) fn distribute_seats(surface: &TableSurface) -> Vec<SeatPosition> {
    let start = vec2(0.0, surface.half_extents.y);
    let outline: Vec<Vec2> = surface.outline_points(32).map(|(point, _)| point).collect();
    // The outline's first 33 points are the corner that precedes `start`.
    let edge: Vec<Vec2> = [&[start], &outline[33..], &outline[..33], &[start]].concat();
    let perimeter: f32 = edge.windows(2).map(|segment| segment[0].distance(segment[1])).sum();
    let place_seat = |(index, seat): (usize, &Seat)| {
        let point = find_point_along(&edge, perimeter * index as f32 / Seat::ALL.len() as f32);
        find_nearest_seat_position(surface, *seat, point.unwrap_or(start))
    };
    Seat::ALL.iter().enumerate().map(place_seat).collect()
}

/// Returns a private hand zone in front of `position`, for a seat to which the scene gives none.
pub(super) fn create_default_hand_zone(position: &SeatPosition, cards_only: bool) -> Zone {
    let kind = ZoneKind::Hand { is_private: true, max_pieces: None, cards_only };
    Zone {
        outline_visibility: if cards_only { AccessPolicy::Nobody } else { AccessPolicy::Owner },
        ..Zone::new("Hand", Some(position.seat), position.footprint_ahead(0.075, HAND_ZONE_SIZE_METERS), kind)
    }
}

/// Returns the seats of `seat_zones`, or all seats if it is empty, each next to its hand zone or its label. Adds a
/// default hand zone to `zones` for each seat that has none.
fn build_seats(surface: &TableSurface, seat_zones: &[SeatZones], zones: &mut Vec<Zone>) -> Vec<SeatPosition> {
    let find_entry = |seat: Seat| seat_zones.iter().find(|entry| entry.seat == seat);
    let mut positions = distribute_seats(surface);
    positions.retain(|position| seat_zones.is_empty() || find_entry(position.seat).is_some());
    for position in &mut positions {
        let seat = position.seat;
        let hand_center =
            zones.iter().find(|zone| zone.is_hand() && zone.owner == Some(seat)).map(|zone| zone.footprint.center);
        let label = find_entry(seat).and_then(|entry| entry.label.as_ref());
        let area_center = zones.iter().find(|zone| zone.owner == Some(seat)).map(|zone| zone.footprint.center);
        if let Some(point) = hand_center.or(label.map(|label| label.position.to_meters().xz())).or(area_center) {
            *position = find_nearest_seat_position(surface, seat, point);
        }
        if hand_center.is_none() {
            zones.push(create_default_hand_zone(position, true));
        }
    }
    positions
}

/// Raises the pieces that are stored between height zero and the underside of `surface` by the table's height.
fn lift_pieces_onto_table(surface: &TableSurface, spawns: &mut [PieceSpawn]) {
    for PieceSpawn { entity, .. } in spawns {
        let position = entity.pose.position;
        if surface.height > 0.1
            && position.y + entity.size().y / 2.0 < surface.height - 0.05
            && position.y > -0.05
            && surface.signed_distance(position.xz()) < 0.0
        {
            entity.pose.position.y += surface.height;
        }
    }
}

/// Returns a scene with an empty name and rules, and moves those of `spawns` that are under the table onto it.
/// `table_scene` is the scene file of the table pack that the game refers to.
pub(super) fn build_scene(
    scene_file: &SceneFile,
    table_scene: Option<&SceneFile>,
    environment: SceneEnvironment,
    spawns: &mut [PieceSpawn],
) -> Result<Scene, SceneError> {
    let seat_zones = select_seat_zones(scene_file, table_scene);
    let mut zones = build_zones(scene_file, seat_zones)?;
    let enclosed_zones: &[Zone] = if environment.table_prop.is_some() { &[] } else { &zones };
    let surface = build_table_surface(scene_file, table_scene, spawns, enclosed_zones);
    lift_pieces_onto_table(&surface, spawns);
    let seats = build_seats(&surface, seat_zones, &mut zones);
    let snap_points = build_snap_points(scene_file)?;
    let mut scene =
        Scene { name: String::new(), rules_text: String::new(), surface, seats, zones, snap_points, environment };
    fit_seats_to_game(&mut scene, scene_file, seat_zones, spawns);
    if scene.is_valid() { Ok(scene) } else { Err(SceneError::InvalidGeometry) }
}
