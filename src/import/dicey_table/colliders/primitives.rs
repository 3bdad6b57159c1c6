//! Converts an authored box, cylinder, sphere or capsule to the points of a convex hull.

use crate::import::dicey_table::schema::ColliderEntry;
use glam::{IVec3, Vec2, Vec3, Vec3Swizzles, vec3};
use std::f32::consts::{FRAC_PI_2, TAU};

/// The greatest distance from a cylinder's side to its hull. A sphere's two curvatures get half of it each.
const MAX_CHORD_ERROR_METERS: f32 = 0.00045;
/// The limits on the segments in a quarter of a circle.
const MIN_QUADRANT_SEGMENTS: usize = 3;
const MAX_QUADRANT_SEGMENTS: usize = 12;

/// A circle around a collider's axis.
#[derive(Clone, Copy)]
struct Ring {
    radius: f32,
    /// The position along the axis.
    offset: f32,
}

fn compute_box_corners(size: Vec3) -> Vec<Vec3> {
    (0..8).map(|corner| (IVec3::new(corner & 1, corner >> 1 & 1, corner >> 2).as_vec3() - 0.5) * size).collect()
}

/// Returns the number of chords that follow a quarter of a circle of `radius` to within `max_error`.
fn count_quadrant_segments(radius: f32, max_error: f32) -> usize {
    let segment_angle = (8.0 * max_error / radius).sqrt();
    ((FRAC_PI_2 / segment_angle).ceil() as usize).clamp(MIN_QUADRANT_SEGMENTS, MAX_QUADRANT_SEGMENTS)
}

/// `axis` is 0, 1 or 2 for X, Y or Z. A ring of radius 0 gives one point.
fn compute_ring_points(rings: &[Ring], axis: usize, quadrant_segments: usize) -> Vec<Vec3> {
    let mut points = Vec::new();
    for step in 0..quadrant_segments * 4 {
        let direction = Vec2::from_angle(TAU * step as f32 / (quadrant_segments * 4) as f32);
        for ring in rings.iter().filter(|ring| step == 0 || ring.radius != 0.0) {
            let point = vec3(direction.x * ring.radius, ring.offset, direction.y * ring.radius);
            points.push([point.yxz(), point, point.xzy()][axis]);
        }
    }
    points
}

/// Approximates a capsule, or a sphere if `half_height` is at most `radius`.
fn compute_capsule_rings(radius: f32, half_height: f32, quadrant_segments: usize) -> Vec<Ring> {
    let cap_offset = (half_height - radius).max(0.0);
    let upper_rings = (0..=quadrant_segments).map(|step| {
        let (sine, cosine) = (FRAC_PI_2 * step as f32 / quadrant_segments as f32).sin_cos();
        Ring { radius: radius * sine, offset: cap_offset + radius * cosine }
    });
    let lower_ring_count = quadrant_segments + usize::from(cap_offset > 0.0);
    let lower_rings = upper_rings.clone().take(lower_ring_count).map(|ring| Ring { offset: -ring.offset, ..ring });
    upper_rings.chain(lower_rings).collect()
}

/// Returns the points of `entry` before its scale, rotation and offset, in the model's units, or `None` if it is not
/// a complete primitive.
pub(super) fn compute_primitive_points(entry: &ColliderEntry, meters_per_unit: f32) -> Option<Vec<Vec3>> {
    let radius = entry.radius.unwrap_or(0.5);
    let half_height = entry.height.unwrap_or(1.0) / 2.0;
    let axis = entry.axis.unwrap_or(1).min(2);
    // The entry's scale along a cylinder's axis does not change its radius.
    let mut scale = entry.scale.map_or(Vec3::ONE, |scale| scale.to_vec3().abs());
    if entry.shape == "cylinder" {
        scale[axis] = 0.0;
    }
    let radius_meters = radius * scale.max_element() * meters_per_unit;
    match &*entry.shape {
        "box" => Some(compute_box_corners(entry.size?.to_vec3())),
        "cylinder" => {
            let rings = [-half_height, half_height].map(|offset| Ring { radius, offset });
            Some(compute_ring_points(&rings, axis, count_quadrant_segments(radius_meters, MAX_CHORD_ERROR_METERS)))
        }
        "sphere" | "capsule" => {
            let segments = count_quadrant_segments(radius_meters, MAX_CHORD_ERROR_METERS / 2.0);
            let half_height = if entry.shape == "sphere" { radius } else { half_height };
            Some(compute_ring_points(&compute_capsule_rings(radius, half_height, segments), axis, segments))
        }
        _ => None,
    }
}
