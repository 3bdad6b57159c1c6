//! Generates models as lists of triangles, in millimetres.

use crate::support::files::encode_glb;
use glam::{Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use std::f32::consts::{PI, TAU};

pub(crate) type Triangles = Vec<[Vec3; 3]>;

/// Returns a GLB file whose unit is the foot.
pub(crate) fn encode_model(triangles: &[[Vec3; 3]]) -> Vec<u8> {
    let positions: Vec<Vec3> = triangles.as_flattened().iter().map(|corner| corner / 304.8).collect();
    encode_glb(&positions, &vec![[0.0; 2]; positions.len()])
}

/// Triangulates a grid of `column_count` by `row_count` quads. `get_point` takes a column and a row.
fn create_grid(column_count: usize, row_count: usize, get_point: impl Fn(usize, usize) -> Vec3) -> Triangles {
    let mut triangles = Vec::new();
    for column in 0..column_count {
        for row in 0..row_count {
            let [a, b, c, d] = [(0, 0), (0, 1), (1, 1), (1, 0)].map(|(x, y)| get_point(column + x, row + y));
            triangles.extend([[a, b, c], [a, c, d]]);
        }
    }
    triangles
}

pub(crate) fn create_box(min: [f32; 3], max: [f32; 3]) -> Triangles {
    let [min, max] = [min, max].map(Vec3::from);
    let faces = Vec3::AXES.into_iter().flat_map(|axis| [(axis, 1.0), (axis, -1.0)]);
    let create_face = |(axis, sign): (Vec3, f32)| {
        create_grid(1, 1, |x, y| {
            let corner = axis * sign * 0.5 + axis.zxy() * sign * (y as f32 - 0.5) + axis.yzx() * (x as f32 - 0.5);
            Vec3::select(corner.cmpgt(Vec3::ZERO), max, min)
        })
    };
    faces.flat_map(create_face).collect()
}

/// Revolves `profile`, a list of radii and heights, about the Y axis. The outside is on the profile's right.
pub(crate) fn create_lathe(profile: &[Vec2], segment_count: usize) -> Triangles {
    create_grid(segment_count, profile.len() - 1, |segment, row| {
        let point = Vec2::from_angle(TAU * (segment % segment_count) as f32 / segment_count as f32) * profile[row].x;
        vec3(point.x, profile[row].y, point.y)
    })
}

/// Returns points on a circle around `center`, from `start` to `end`, which are in half turns from the bottom.
pub(crate) fn create_arc(center: Vec2, radius: f32, [start, end]: [f32; 2], step_count: usize) -> Vec<Vec2> {
    let get_angle = |step: usize| PI * (start + (end - start) * step as f32 / step_count as f32);
    (0..=step_count).map(|step| center + vec2(get_angle(step).sin(), -get_angle(step).cos()) * radius).collect()
}

pub(crate) fn create_sphere(radius: f32) -> Triangles {
    create_lathe(&create_arc(vec2(0.0, radius), radius, [0.0, 1.0], 16), 16)
}

/// A cup 70 mm wide and 80 mm tall, with a floor 4 mm thick.
pub(crate) fn create_cup() -> Triangles {
    let profile = [[0.0, 0.0], [30.0, 0.0], [35.0, 80.0], [32.0, 80.0], [27.0, 4.0], [0.0, 4.0]];
    create_lathe(&profile.map(Vec2::from), 32)
}

/// A bowl with a flat foot. Its inside is a hemisphere of radius 45 mm whose lowest point is 5 mm high.
pub(crate) fn create_bowl(step_count: usize) -> Triangles {
    let outside = [[0.0, 0.0], [25.0, 0.0], [42.0, 18.0], [49.0, 50.0]].map(Vec2::from);
    create_lathe(&[&outside[..], &create_arc(vec2(0.0, 50.0), 45.0, [0.5, 0.0], step_count)].concat(), step_count * 3)
}

/// The bowl with over 100,000 triangles, and with 0.15 mm of noise on each axis.
pub(crate) fn create_scan() -> Triangles {
    transform_model(create_bowl(128), |corner| corner + (corner.yzx() * 3.1 + corner.zxy() * 1.7).map(f32::sin) * 0.15)
}

/// A torus that lies flat, with a hole 40 mm wide.
pub(crate) fn create_ring() -> Triangles {
    create_lathe(&create_arc(vec2(25.0, 5.0), 5.0, [0.0, 2.0], 10), 24)
}

/// A tray of five overlapping boxes, with a floor 4 mm thick.
pub(crate) fn create_tray() -> Triangles {
    let walls = [-50.0, 45.0].into_iter().flat_map(|side| {
        [
            create_box([side, 0.0, -50.0], [side + 5.0, 30.0, 50.0]),
            create_box([-50.0, 0.0, side], [50.0, 30.0, side + 5.0]),
        ]
    });
    walls.chain([create_box([-50.0, 0.0, -50.0], [50.0, 4.0, 50.0])]).flatten().collect()
}

pub(crate) const HOLE_SPACING: f32 = 40.0;

/// A board 15 mm thick with `side_count` squared holes. Each is 5 mm deep and has a radius of curvature of 12 mm.
pub(crate) fn create_dimpled_board(side_count: usize) -> Triangles {
    let half_width = HOLE_SPACING * side_count as f32 / 2.0;
    let mut triangles = create_grid(side_count * 20, side_count * 20, |column, row| {
        let point = vec2(column as f32, row as f32) * HOLE_SPACING / 20.0;
        let distance = (point % HOLE_SPACING - HOLE_SPACING / 2.0).length().min(12.0);
        let height = (22.0 - (144.0 - distance * distance).sqrt()).min(15.0);
        vec3(point.x - half_width, height, point.y - half_width)
    });
    let slab = create_box([-half_width, 0.0, -half_width], [half_width, 15.0, half_width]);
    triangles.extend(slab.into_iter().filter(|triangle| triangle.iter().any(|corner| corner.y == 0.0)));
    triangles
}

pub(crate) fn reverse_winding(triangles: Triangles) -> Triangles {
    triangles.into_iter().map(|[a, b, c]| [a, c, b]).collect()
}

pub(crate) fn transform_model(triangles: Triangles, transform: impl Fn(Vec3) -> Vec3) -> Triangles {
    triangles.into_iter().map(|triangle| triangle.map(&transform)).collect()
}
