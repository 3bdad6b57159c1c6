//! Draws what is marked on the table: zone outlines, script labels, seat name plates and privacy screens.

use crate::draw::{Canvas, DrawList, Icon, Instance, Layer, measure_text_width, truncate_text, with_alpha};
use crate::pack::presets::builtin_asset_id;
use crate::replica::Replica;
use crate::table::{AccessPolicy, Color, Footprint, Pose, Prop, Scene, SeatPosition, TableLabel, TableSurface};
use glam::{Quat, Vec2, Vec3, vec2, vec3};

/// The sRGB colour of outlines, pointers and turn indicators.
pub const HIGHLIGHT_COLOR: Color = [255, 206, 104];
const SMALL_PLATE_SIZE_METERS: Vec2 = vec2(0.09, 0.014);
/// A table model that rises farther than this above its playing surface has a rail.
const MAX_MARKING_LIFT_METERS: f32 = 0.003;

/// Returns a horizontal decal canvas in metres, 0.1 mm above `height`, with the centre and axes of `area`.
pub fn create_table_canvas(list: &mut DrawList, area: Footprint, height: f32) -> Canvas<'_> {
    Canvas::new_horizontal(&mut list.decals, vec3(area.center.x, height + 0.0001, area.center.y), area.x_axis)
}

pub(super) fn draw_table_markings(replica: &Replica, scene: &Scene, list: &mut DrawList) {
    let height = get_marking_height(scene);
    for zone in &scene.zones {
        let is_own_zone = zone.owner.is_some() && zone.owner == replica.seat();
        if zone.outline_visibility == AccessPolicy::Anyone
            || (zone.outline_visibility == AccessPolicy::Owner && is_own_zone)
        {
            let mut canvas = create_table_canvas(list, zone.footprint, height);
            canvas.stroke_rect(
                Vec2::ZERO,
                zone.footprint.half_extents * 2.0,
                0.02,
                0.0016,
                with_alpha(HIGHLIGHT_COLOR, 60),
            );
            if zone.is_hand() {
                canvas.draw_icon(Vec2::ZERO, 0.04, Icon::Fan, with_alpha(HIGHLIGHT_COLOR, 36));
            }
        }
    }
    for label in replica.script_ui.labels.values() {
        draw_script_label(label, height, list);
    }
    for seat_position in &scene.seats {
        draw_name_plate(replica, scene, seat_position, list);
        if replica.public_state.raised_screens.contains(&seat_position.seat) {
            draw_privacy_screen(seat_position, height, list);
        }
    }
}

/// Draws the plate where the pack places it, or else a small one at the seat's edge of the table.
fn draw_name_plate(replica: &Replica, scene: &Scene, seat_position: &SeatPosition, list: &mut DrawList) {
    let Scene { surface, environment, .. } = scene;
    let seat = seat_position.seat;
    let style = environment.get_seat_style(seat);
    let is_on_rail = style.name_plate.is_none()
        && environment.table_prop.is_none()
        && surface.signed_distance(seat_position.edge_position) > -0.01;
    let area = style.name_plate.unwrap_or_else(|| {
        let area = seat_position.footprint_ahead(if is_on_rail { -0.03 } else { 0.018 }, SMALL_PLATE_SIZE_METERS);
        if is_on_rail { area } else { Footprint { center: surface.clamp_point(area.center, 0.018), ..area } }
    });
    let size = area.half_extents * 2.0;
    let rail_height = if is_on_rail { TableSurface::RAIL_HEIGHT } else { 0.0 };
    let mut canvas = create_table_canvas(list, area, get_marking_height(scene) + rail_height + 0.0003);
    let color = style.color.unwrap_or(seat.color());
    let is_occupied = replica.public_state.occupant_name(seat).is_some();
    let plate_color = with_alpha(color, if is_occupied { 255 } else { 110 });
    let radius = (size.y / 2.0).min(0.03);
    let is_small = style.name_plate.is_none();
    if is_small {
        canvas.fill_rect(Vec2::ZERO, size, radius, plate_color);
    } else {
        canvas.fill_rect(Vec2::ZERO, size, radius, [20, 16, 14, 130]);
        canvas.stroke_rect(Vec2::ZERO, size, radius, size.y * 0.06, plate_color);
    }
    let title = environment.seat_titles.get(&seat).map_or(seat.name(), String::as_str);
    let text_color = if is_small && is_occupied && color[1] > 150 { [24, 22, 26] } else { [255; 3] };
    let text_height = size.y * if is_small { 0.57 } else { 0.36 };
    let text = truncate_text(title, text_height, size.x * 0.93);
    canvas.draw_text(Vec2::ZERO, text_height, &text, with_alpha(text_color, 255));
    if replica.public_state.current_turn == Some(seat) || replica.script_ui.active_seats.contains(&seat) {
        canvas.stroke_rect(
            Vec2::ZERO,
            size + vec2(0.014, 0.012),
            radius + 0.006,
            0.003,
            with_alpha(HIGHLIGHT_COLOR, 255),
        );
    }
}

/// Returns the height of the surface, or of the table's model if that is slightly higher and would hide the markings.
fn get_marking_height(scene: &Scene) -> f32 {
    let height = scene.surface.height;
    let model_top = scene.environment.table_prop.as_ref().map(Prop::compute_top_height);
    model_top.filter(|top| (height..height + MAX_MARKING_LIFT_METERS).contains(top)).unwrap_or(height)
}

/// Draws `label` at its own height, or at `surface_height` if that is greater.
fn draw_script_label(label: &TableLabel, surface_height: f32, list: &mut DrawList) {
    let mut canvas = create_table_canvas(
        list,
        Footprint::from_pose(label.pose, Vec3::ZERO),
        label.pose.position.y.max(surface_height) + 0.0002,
    );
    let height = label.height * 0.7;
    let line_count = label.text.lines().count() as f32;
    if let Some(background) = label.background {
        let width = label.text.lines().map(|line| measure_text_width(line, height)).fold(0.0, f32::max);
        canvas.fill_rect(
            Vec2::ZERO,
            vec2(width, label.height * 1.2 * line_count) + label.height * vec2(0.9, 0.3),
            height / 2.0,
            with_alpha(background, 235),
        );
    }
    for (row, line) in label.text.lines().enumerate() {
        canvas.draw_text(
            Vec2::Y * label.height * 1.2 * ((line_count - 1.0) / 2.0 - row as f32),
            height,
            line,
            with_alpha(label.color, 255),
        );
    }
}

fn draw_privacy_screen(seat_position: &SeatPosition, height: f32, list: &mut DrawList) {
    let area = seat_position.screen_footprint();
    let screen_height = 0.11;
    let base =
        Pose::new(vec3(area.center.x, height + screen_height / 2.0, area.center.y), Quat::from_rotation_y(area.yaw()));
    let side_wall =
        |sign: f32| (vec3(sign * area.half_extents.x, 0.0, 0.0), vec3(0.004, screen_height, area.half_extents.y * 2.0));
    for (offset, size) in [
        (vec3(0.0, 0.0, -area.half_extents.y), vec3(area.half_extents.x * 2.0, screen_height, 0.004)),
        side_wall(1.0),
        side_wall(-1.0),
    ] {
        let wall = Instance::new(builtin_asset_id("box"), Layer::Pieces, base * Pose::from_position(offset), size);
        list.instances.push(Instance { color: seat_position.seat.color().map(|channel| channel / 2 + 20), ..wall });
    }
}
