//! Custom colliders: hulls that form a hollow, triangle meshes, and flat models.

use super::inspection::{describe_moving_pieces, find_resting_fault, get_preset, place_piece, spawn_definition};
use crate::support::hand_traces::TraceRng;
use crate::support::host_harness::{HostExt, HostHarness};
use baize::table::{CustomCollider, PieceDefinition, PieceShape, Pose};
use glam::{Quat, Vec3, Vec3Swizzles, vec3};
use std::f32::consts::TAU;
use std::sync::Arc;

const BOWL_SIZE: Vec3 = vec3(0.16, 0.05, 0.16);
const BOWL_FLOOR_METERS: f32 = 0.005;

fn define_block(size: Vec3, shape: PieceShape) -> PieceDefinition {
    let mut definition = get_preset("block");
    let appearance = Arc::make_mut(&mut definition.appearance);
    appearance.size = size;
    appearance.shape = shape;
    definition
}

/// Returns the inner surface of a bowl with a flat floor, in the unit box.
fn list_bowl_triangles() -> Vec<[Vec3; 3]> {
    let create_point =
        |step: u32, radius: f32, y: f32| Quat::from_rotation_y(step as f32 * TAU / 16.0) * vec3(radius, y, 0.0);
    let create_sector = |step: u32| {
        let [a, b] = [step, step + 1].map(|step| create_point(step, 0.25, -0.4));
        let [c, d] = [step, step + 1].map(|step| create_point(step, 0.5, 0.5));
        [[Vec3::Y * -0.4, a, b], [a, c, b], [b, c, d]]
    };
    (0..16).flat_map(create_sector).collect()
}

#[test]
fn marbles_and_dice_rest_on_the_floor_of_a_bowl() {
    let extrude = |triangle: [Vec3; 3]| triangle.into_iter().flat_map(|point| [point, point - Vec3::Y * 0.1]).collect();
    let hulls = CustomCollider::Hulls(list_bowl_triangles().into_iter().map(extrude).collect());
    for (collider, fixed) in [(hulls, false), (CustomCollider::Mesh(list_bowl_triangles()), true)] {
        let rng = &mut TraceRng::new(1);
        let contents = [define_block(Vec3::splat(0.016), PieceShape::Sphere), get_preset("die-d6")];
        for content in contents.iter().cycle().take(8) {
            let mut harness = HostHarness::from_bundled_game("empty");
            let mut bowl = define_block(BOWL_SIZE, PieceShape::Box);
            bowl.physics.collider = Some(collider.clone());
            bowl.physics.fixed = fixed;
            let bowl = spawn_definition(&mut harness, bowl, Pose::from_position(Vec3::Y * BOWL_SIZE.y / 2.0));
            let start = rng.sample_horizontal_direction() * 0.05 + Vec3::Y * 0.07;
            let id = spawn_definition(
                &mut harness,
                content.clone(),
                Pose::new(start, Quat::from_scaled_axis(rng.sample_gaussian(1.0))),
            );
            assert!(harness.run_until_asleep().0 < 5.0);
            let position = harness.piece(id).pose.position;
            // A die may stop with a corner on the wall.
            let max_height = if content.appearance.die().is_some() { 0.002 } else { 0.0005 };
            assert!(
                (-0.0005..max_height).contains(&(position.y - BOWL_FLOOR_METERS - 0.008)),
                "fixed {fixed}: {position}"
            );
            assert!(position.xz().length() < 0.04 && harness.piece(bowl).pose.position.xz().length() < 0.003);
            assert!(fixed || find_resting_fault(&harness).is_none());
        }
    }
}

#[test]
fn a_flat_model_falls_to_the_table() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let corners = [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)].map(|(x, z)| vec3(x, 0.0, z));
    let quad = define_block(vec3(0.1, 0.0003, 0.1), PieceShape::Hull(corners.into()));
    let id = spawn_definition(&mut harness, quad, Pose::IDENTITY);
    place_piece(&mut harness, id, Pose::new(Vec3::Y * 0.15, Quat::from_rotation_x(0.9)));
    harness.run_until_asleep();
    let pose = harness.piece(id).pose;
    assert!(pose.position.y.abs() < 0.0003 && pose.up().y.abs() > 0.9999, "{pose:?}");
}

#[test]
fn pieces_with_no_volume_fall_and_sleep() {
    let line = PieceShape::Hull([-0.5, 0.0, 0.5].map(Vec3::splat).into());
    let point = PieceShape::Hull(vec![Vec3::ZERO; 3]);
    let sizes =
        [Vec3::splat(1e-5), Vec3::splat(0.001), Vec3::splat(0.02), vec3(0.1, 1e-5, 1e-5), vec3(1e-5, 0.05, 1e-5)];
    for shape in [line, point, PieceShape::Box, PieceShape::Sphere, PieceShape::Cylinder] {
        for (seed, size) in (0..).zip(sizes.repeat(3)) {
            let mut harness = HostHarness::from_bundled_game("empty");
            let rotation = Quat::from_scaled_axis(TraceRng::new(seed).sample_gaussian((seed / 5) as f32));
            let id =
                spawn_definition(&mut harness, define_block(size, shape.clone()), Pose::new(Vec3::Y * 0.1, rotation));
            for _ in 0..5 * 90 {
                harness.host.tick();
            }
            let height = harness.piece(id).pose.position.y;
            assert!(harness.host.is_at_rest(), "{shape:?} of {size}: {}", describe_moving_pieces(&harness));
            assert!((-0.0005..size.length() / 2.0 + 0.0005).contains(&height), "{shape:?} of {size}: {height}");
        }
    }
}
