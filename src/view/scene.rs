//! [`draw_scene`] adds a replica's environment, table, markings and pieces to a draw list.

use super::contact_shadow::has_known_base;
use super::markings::{create_table_canvas, draw_table_markings};
use super::piece::DrawablePiece;
use crate::draw::{DrawList, Instance, Layer};
use crate::input::TableTransform;
use crate::pack::presets::builtin_asset_id;
use crate::replica::{Piece, Replica};
use crate::table::{
    Die, DieResult, EntityId, Footprint, PieceKind, PieceShape, Pose, Scene, SceneEnvironment, TableSurface,
};
use glam::{Vec2, Vec3, Vec3Swizzles, vec3};

/// The placement of the table and the room in stage space.
#[derive(Clone, Copy, Debug, Default)]
pub struct WorldPlacement {
    pub table_transform: TableTransform,
    /// The centre of the room's floor.
    pub room_pose: Pose,
}

impl Piece {
    /// Returns the piece as it is drawn on the table at time `now`, in seconds.
    pub fn to_drawable(&self, now: f64) -> DrawablePiece<'_> {
        DrawablePiece {
            face_down: self.view.face_down,
            counter: self.view.counter,
            animation_seconds: (now - self.animation_start_time).clamp(0.0, 1e3) as f32,
            ..DrawablePiece::new(&self.appearance, self.face_card(), self.render_pose, self.size(), Layer::Pieces)
        }
    }
}

/// Draws `replica` for a viewer at `head`, in table space. `now` is in seconds. Does nothing until it has a scene.
pub fn draw_scene(
    replica: &Replica,
    placement: WorldPlacement,
    head: Vec3,
    highlighted_ids: &[EntityId],
    now: f64,
    list: &mut DrawList,
) {
    let Some(scene) = replica.scene() else { return };
    list.eye_position = head;
    draw_environment(scene, placement, list);
    // The shadow map covers the table, or its part near the viewer. It moves in 0.25 m steps to avoid shimmering.
    let shadow_half_width = (scene.surface.half_extents.max_element() + 0.1).min(1.3);
    let max_offset = (scene.surface.half_extents + 0.1 - shadow_half_width).max(Vec2::ZERO);
    let center = ((head.xz() * 4.0).round() / 4.0).clamp(-max_offset, max_offset);
    list.shadow_region = (vec3(center.x, scene.surface.height, center.y), shadow_half_width);
    draw_table_markings(replica, scene, list);
    for piece in replica.pieces() {
        let highlight = if highlighted_ids.contains(&piece.id) {
            1.0
        } else if replica.script_ui.highlights.binary_search(&piece.id).is_ok() {
            0.6 + 0.2 * (now * 4.0).sin() as f32
        } else {
            0.0
        };
        DrawablePiece { highlight, ..piece.to_drawable(now) }.draw(list);
        draw_contact_shadow(piece, &scene.surface, list);
    }
}

/// A pack's table has a fixed height, so the floor is drawn relative to it. The built-in table extends to the real floor.
fn draw_environment(scene: &Scene, placement: WorldPlacement, list: &mut DrawList) {
    let Scene { surface, environment, .. } = scene;
    let WorldPlacement { table_transform, room_pose } = placement;
    let floor = if environment.table_prop.is_some() {
        Pose::from_position(Vec3::Y * SceneEnvironment::FLOOR_HEIGHT_METERS)
    } else {
        table_transform.pose_to_table(room_pose)
    };
    let room_scale = (surface.half_extents.max_element() / 1.6).max(1.0)
        / if environment.table_prop.is_some() { 1.0 } else { table_transform.scale };
    let floor_offset = Pose::from_position(Vec3::Y * (floor.position.y - SceneEnvironment::FLOOR_HEIGHT_METERS));
    set_lighting(environment, floor_offset.position, list);
    for (prop, layer) in environment
        .room_props
        .iter()
        .map(|prop| (prop, Layer::Environment))
        .chain(environment.table_prop.iter().map(|prop| (prop, Layer::Furniture)))
    {
        let material_set = list.intern_material_set(&prop.material_slots);
        list.instances
            .push(Instance { material_set, ..Instance::new(prop.model, layer, floor_offset * prop.pose, prop.size) });
    }
    if environment.room_props.is_empty() {
        list.instances.push(Instance::new(
            builtin_asset_id("room"),
            Layer::Environment,
            floor,
            Vec3::splat(room_scale),
        ));
    }
    if environment.table_prop.is_none() {
        draw_builtin_table(surface, floor, room_scale, list);
    } else {
        draw_table_shadow(surface, floor.position.y + 0.008 * room_scale, 0.6, 150, list);
    }
}

/// The local lights belong to the room, so they move with it by `room_offset`.
fn set_lighting(environment: &SceneEnvironment, room_offset: Vec3, list: &mut DrawList) {
    list.lighting = environment.lighting;
    list.room_lighting = environment.room_lighting;
    let room_lights = list.room_lighting.iter_mut().flat_map(|lighting| &mut lighting.local_lights);
    for light in room_lights.map(|room_light| &mut room_light.light).chain(&mut list.lighting.local_lights) {
        light.position += room_offset;
    }
}

/// Draws a blurred decal at `floor_height`, which is `margin` metres wider than `surface`. The table casts no shadow.
fn draw_table_shadow(surface: &TableSurface, floor_height: f32, margin: f32, alpha: u8, list: &mut DrawList) {
    create_table_canvas(list, Footprint::new(Vec2::ZERO, Vec2::ZERO, 0.0), floor_height).fill_blurred_rect(
        Vec2::ZERO,
        surface.half_extents * 2.0 + margin,
        surface.corner_radius + margin / 2.0,
        margin * 0.8,
        [8, 4, 2, alpha],
    );
}

fn draw_builtin_table(surface: &TableSurface, floor: Pose, room_scale: f32, list: &mut DrawList) {
    let table = Instance::new(builtin_asset_id("table"), Layer::Furniture, Pose::IDENTITY, Vec3::ONE);
    list.instances.push(Instance { color: surface.color, ..table });
    let underside_height = surface.height - 0.08;
    let leg_offset = (surface.half_extents - surface.half_extents.min_element()) * 0.9;
    let height = underside_height - floor.position.y;
    let width = surface.half_extents.min_element().min(0.7) * 1.1;
    if height > 0.0 {
        for position in [leg_offset, -leg_offset].into_iter().take(if leg_offset == Vec2::ZERO { 1 } else { 2 }) {
            let pose = Pose::from_position(vec3(position.x, underside_height - height / 2.0, position.y));
            list.instances.push(Instance::new(
                builtin_asset_id("leg"),
                Layer::Environment,
                pose,
                vec3(width, height, width),
            ));
        }
        draw_table_shadow(surface, floor.position.y + 0.008 * room_scale, 1.0, 200, list);
    }
}

/// Draws a blurred decal under a resting piece, for the contact shadow that the shadow map is too coarse to resolve.
fn draw_contact_shadow(piece: &Piece, surface: &TableSurface, list: &mut DrawList) {
    let size = piece.size();
    let pose = piece.render_pose;
    let blur = (size.y * 0.5).clamp(0.0016, 0.009);
    if list.estimate_pixel_size(blur, pose.position) < 1.5 {
        return;
    }
    let half_extents = pose.aabb_half_extents(size);
    let bottom = pose.position.y - piece.appearance.die().map_or(half_extents.y, |die| die.inradius() * size.y);
    let is_settled = piece.view.held.is_none() && pose.position.distance(piece.host_pose.position) < 0.001;
    let is_stacked = piece.appearance.is_disc() && bottom > surface.height + size.y / 2.0 && size.y < 0.005;
    if !is_settled
        || !has_known_base(&piece.appearance.visual)
        || is_stacked
        || piece.view.joint.is_some()
        || (piece.kind() == PieceKind::Die && piece.view.die_result == DieResult::None)
    {
        return;
    }
    if pose.up().y.abs() < 0.98 && piece.kind() != PieceKind::Die {
        return;
    }
    let footprint_size = size.xz();
    let is_rectangular =
        matches!(piece.appearance.shape, PieceShape::Box | PieceShape::Tray | PieceShape::Die(Die::D6));
    let radius = if is_rectangular { blur + 0.002 } else { footprint_size.min_element() / 2.0 + blur };
    let color = [0, 0, 0, if piece.kind() == PieceKind::Card { 110 } else { 170 }];
    let mut canvas = create_table_canvas(list, Footprint::from_pose(pose, size), bottom.max(surface.height));
    canvas.fill_blurred_rect(Vec2::ZERO, footprint_size + blur * 2.0, radius, blur * 1.7, color);
}
