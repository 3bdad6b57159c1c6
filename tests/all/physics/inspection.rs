//! Helpers of the physics tests, and [`find_resting_fault`], which checks a table with parry's collision detection and
//! exact shapes, independently of the engine's own.

use crate::support::host_harness::{HostExt, HostHarness};
use baize::pack::presets::find_preset;
use baize::table::{CustomCollider, Entity, EntityId, PieceData, PieceDefinition, PieceShape, Pose};
use glam::{Vec3, vec3};
use parry3d::math::Pose as ParryPose;
use parry3d::query::contact;
use parry3d::shape::SharedShape;

const MAX_DEPTH_METERS: f32 = 0.0005;
const MAX_SUPPORT_GAP_METERS: f32 = 0.0006;
/// parry's tolerances suit shapes of about one unit.
const UNITS_PER_METER: f32 = 50.0;

pub(super) fn get_preset(name: &str) -> PieceDefinition {
    find_preset(name).unwrap()
}

pub(super) fn spawn_definition(harness: &mut HostHarness, definition: PieceDefinition, pose: Pose) -> EntityId {
    harness.host.spawn_piece(Entity::new(PieceData::new(definition), pose).into()).unwrap()
}

/// Spawns `preset` on the table at `x` and `z`, and waits until it sleeps.
pub(super) fn spawn_resting(harness: &mut HostHarness, preset: &str, x: f32, z: f32) -> EntityId {
    let id = harness.spawn_preset(preset, Pose::from_position(vec3(x, 0.0, z)));
    harness.run_until_asleep();
    id
}

/// Picks up `id` as viewer 0, and releases it at rest at `pose`.
pub(super) fn place_piece(harness: &mut HostHarness, id: EntityId, pose: Pose) {
    harness.throw_pieces(0, &[id], pose, Vec3::ZERO);
}

pub(super) fn collect_poses(harness: &HostHarness) -> Vec<Pose> {
    harness.host.table().entities().map(|entity| entity.pose).collect()
}

/// Returns the convex parts of `entity`, in parry's units.
fn build_parts(entity: &Entity) -> Vec<(ParryPose, SharedShape)> {
    let size = entity.size() * UNITS_PER_METER;
    let half = size / 2.0;
    let pose = ParryPose::from_parts(entity.pose.position * UNITS_PER_METER, entity.pose.rotation);
    let build_box = |half: Vec3| SharedShape::cuboid(half.x, half.y, half.z);
    let build_hull = |points: &[Vec3]| {
        SharedShape::convex_hull(&points.iter().map(|point| point * size).collect::<Vec<_>>()).unwrap()
    };
    if let Some(CustomCollider::Hulls(hulls)) = &entity.data.definition.physics.collider {
        return hulls.iter().map(|points| (pose, build_hull(points))).collect();
    }
    let shape = match &entity.appearance().shape {
        PieceShape::Box => build_box(half),
        PieceShape::Cylinder => SharedShape::cylinder(half.y, half.x),
        PieceShape::Sphere => SharedShape::ball(half.x),
        PieceShape::Die(die) => build_hull(&die.polyhedron().vertices),
        PieceShape::Hull(points) => build_hull(points),
        PieceShape::Tray => {
            let wall = size.x * PieceShape::TRAY_WALL_FRACTION / 2.0;
            let build_wall = |side: Vec3| {
                let shape = build_box(Vec3::select(side.cmpeq(Vec3::ZERO), half, Vec3::splat(wall)));
                (pose * ParryPose::from_translation(side * (half - wall)), shape)
            };
            return [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z, Vec3::NEG_Y].map(build_wall).into();
        }
    };
    vec![(pose, shape)]
}

/// Describes the pieces that are awake.
pub(super) fn describe_moving_pieces(harness: &HostHarness) -> String {
    let moving = harness.host.table().entities().filter(|entity| !entity.asleep);
    let describe = |entity: &Entity| {
        format!(
            "{} at {:.4}, {:.3} m/s, {:.1} rad/s; ",
            entity.data.label(),
            entity.pose.position,
            entity.velocity,
            entity.angular_velocity
        )
    };
    moving.map(describe).collect()
}

/// Describes a piece that is awake, more than 0.5 mm inside another or the table, or not supported.
pub(super) fn find_resting_fault(harness: &HostHarness) -> Option<String> {
    let pieces: Vec<_> = harness
        .host
        .table()
        .entities()
        .filter(|entity| entity.is_simulated())
        .map(|entity| (entity, build_parts(entity)))
        .collect();
    for (entity, parts) in &pieces {
        let name = format!("{} {}", entity.data.label(), entity.id.0);
        let measure_bottom = |(pose, shape): &(ParryPose, SharedShape)| {
            shape.as_support_map().unwrap().support_point(pose, Vec3::NEG_Y).y / UNITS_PER_METER
        };
        let bottom = parts.iter().map(measure_bottom).fold(f32::MAX, f32::min);
        if bottom < -MAX_DEPTH_METERS {
            return Some(format!("{name} is {} m inside the table", -bottom));
        }
        let mut is_supported = bottom < MAX_SUPPORT_GAP_METERS;
        for (other, other_parts) in &pieces {
            let max_distance = (entity.size().length() + other.size().length()) / 2.0 + MAX_SUPPORT_GAP_METERS;
            if other.id == entity.id || other.pose.position.distance(entity.pose.position) > max_distance {
                continue;
            }
            for ((pose, shape), (other_pose, other_shape)) in
                parts.iter().flat_map(|a| other_parts.iter().map(move |b| (a, b)))
            {
                let lowered =
                    ParryPose::from_translation(Vec3::NEG_Y * MAX_SUPPORT_GAP_METERS * UNITS_PER_METER) * *pose;
                is_supported |= contact(other_pose, &**other_shape, &lowered, &**shape, 0.0).unwrap().is_some();
                let margin = MAX_SUPPORT_GAP_METERS * UNITS_PER_METER;
                let Some(hit) = contact(other_pose, &**other_shape, pose, &**shape, margin).unwrap() else { continue };
                is_supported |= hit.normal1.y > 0.05;
                let depth = -hit.dist / UNITS_PER_METER;
                if depth > MAX_DEPTH_METERS {
                    return Some(format!("{name} is {depth} m inside {} {}", other.data.label(), other.id.0));
                }
            }
        }
        if !entity.locked && !(is_supported && entity.asleep) {
            return Some(format!("{name} is awake or unsupported at {:?}", entity.pose));
        }
    }
    None
}
