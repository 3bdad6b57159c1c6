//! Compares the automatic colliders with their models, without simulating them.

use super::models::{
    HOLE_SPACING, Triangles, create_bowl, create_cup, create_dimpled_board, create_lathe, create_ring, create_scan,
    create_tray, reverse_winding,
};
use super::{MAX_PENETRATION, count_hulls, load_definition};
use baize::table::{CustomCollider, PieceDefinition};
use glam::{Vec2, Vec3, Vec3Swizzles, vec2};
use parry3d::query::{Ray, RayCast};
use parry3d::shape::TriMesh;
use parry3d::transformation::convex_hull;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

fn create_mesh(triangles: &Triangles) -> TriMesh {
    let indices = (0..triangles.len() as u32).map(|index| [index * 3, index * 3 + 1, index * 3 + 2]).collect();
    TriMesh::new(triangles.as_flattened().to_vec(), indices).unwrap()
}

/// Returns the surface of the hulls of `definition`, in the coordinates of `model`.
fn create_collider_mesh(definition: &PieceDefinition, model: &TriMesh) -> TriMesh {
    let Some(CustomCollider::Hulls(hulls)) = &definition.physics.collider else { panic!("expected convex parts") };
    let bounds = model.local_aabb();
    let triangulate_hull = |points: &Vec<Vec3>| {
        let points: Vec<Vec3> = points.iter().map(|point| bounds.center() + point * bounds.extents()).collect();
        let (vertices, faces) = convex_hull(&points);
        faces.into_iter().map(move |face| face.map(|index| vertices[index as usize]))
    };
    create_mesh(&hulls.iter().flat_map(triangulate_hull).collect())
}

/// Asserts that a vertical ray at each of `points` meets the collider within `tolerance` of the model's surface, and
/// that no vertex of the model is more than `MAX_PENETRATION` beyond the collider in any direction.
fn assert_collider_matches(name: &str, model: &Triangles, points: &[Vec2], tolerance: f32) {
    let definition = load_definition(model, json!({}), json!({}));
    let model = create_mesh(model);
    let collider = create_collider_mesh(&definition, &model);
    let compute_error = |point: &Vec2| {
        let ray = Ray::new(point.extend(200.0).xzy(), Vec3::NEG_Y);
        let [expected, actual] = [&model, &collider].map(|mesh| mesh.cast_local_ray_and_get_normal(&ray, 300.0, false));
        match (expected, actual) {
            (Some(expected), Some(actual)) => (expected.time_of_impact - actual.time_of_impact) * expected.normal.y,
            (None, None) => 0.0,
            (None, Some(_)) => f32::INFINITY,
            (Some(_), None) => f32::NEG_INFINITY,
        }
    };
    // One ray can fall into the seam between two hulls, so the highest of three counts, as it would for a piece.
    let compute_probe_error = |point: &Vec2| {
        let errors = [Vec2::ZERO, vec2(0.3, 0.1), vec2(-0.1, 0.3)].map(|offset| compute_error(&(point + offset)));
        Vec3::from(errors).max_element()
    };
    let errors = points.iter().map(compute_probe_error);
    let max_error = errors.max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap();
    println!("{name}: {} hulls, greatest error {max_error} mm", count_hulls(&definition));
    assert!(max_error.abs() <= tolerance, "{name}: the collider is {max_error} mm from the surface");

    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for _ in 0..100 {
        let direction = (Vec3::from_array(rng.random()) - 0.5).normalize();
        let [expected, actual] = [&model, &collider]
            .map(|mesh| mesh.vertices().iter().map(|vertex| vertex.dot(direction)).fold(f32::MIN, f32::max));
        assert!((expected - actual).abs() <= MAX_PENETRATION, "{name}: {actual} for {expected} along {direction}");
    }
}

/// Returns 100 points that cover a disc evenly.
fn sample_disc(center: Vec2, radius: f32) -> Vec<Vec2> {
    let get_point = |index: f32| center + Vec2::from_angle(index * 2.4) * radius * (index / 100.0).sqrt();
    (1..=100).map(|index| get_point(index as f32)).collect()
}

#[test]
fn a_cup_has_its_floor_whatever_its_winding() {
    let sheet = create_lathe(&[[0.0, 0.0], [25.0, 0.0], [35.0, 50.0]].map(Vec2::from), 24);
    for (name, model) in [("cup", create_cup()), ("single-sheet cup", sheet)] {
        let floor = sample_disc(Vec2::ZERO, 23.0);
        assert_collider_matches(name, &model, &floor, 0.3);
        assert_collider_matches(&format!("inside-out {name}"), &reverse_winding(model), &floor, 0.3);
    }
}

#[test]
fn a_ring_and_a_tray_are_open() {
    assert_collider_matches("ring", &create_ring(), &sample_disc(Vec2::ZERO, 19.0), 0.0);
    assert_collider_matches("tray", &create_tray(), &sample_disc(Vec2::ZERO, 44.0), 0.05);
}

#[test]
fn a_bowl_is_within_a_millimetre() {
    assert_collider_matches("bowl", &create_bowl(12), &sample_disc(Vec2::ZERO, 42.0), 1.0);
}

#[test]
fn every_hole_of_a_board_is_within_a_millimetre() {
    let holes = (0..9).map(|index| (vec2((index % 3) as f32, (index / 3) as f32) - 1.0) * HOLE_SPACING);
    let points: Vec<Vec2> = holes.flat_map(|hole| sample_disc(hole, 9.0)).collect();
    assert_collider_matches("board", &create_dimpled_board(3), &points, 1.0);
}

#[test]
#[ignore = "decomposes 100,000 triangles"]
fn a_noisy_scan_of_a_bowl_keeps_its_hollow() {
    let scan = create_scan();
    assert!(scan.len() > 100_000);
    assert_collider_matches("scan", &scan, &sample_disc(Vec2::ZERO, 42.0), 1.0);
}
