//! [`ConvexHull`] approximates the convex hull of a point set from inside, with as few vertices as a tolerance allows.
//!
//! This is Quickhull with an early exit, which parry's exact hull lacks. Points are rounded to an integer grid on which
//! `f64` evaluates every orientation test exactly, so coplanar and duplicate points need no epsilon.

use glam::{DVec3, Vec2, Vec3};
use std::f32::consts::TAU;

/// Cells along half of the longest side. A triple product of differences stays below 2^53.
const GRID_HALF_CELL_COUNT: f32 = 16_384.0;
/// A point set that is thinner than this is extruded by `EXTRUSION_METERS` to each side.
const MIN_THICKNESS_METERS: f32 = 0.0001;
const EXTRUSION_METERS: f32 = 0.00025;
const BASE_DIRECTION_COUNT: usize = 12;

pub(super) struct ConvexHull {
    /// Wound counter-clockwise, seen from outside.
    pub triangles: Vec<[Vec3; 3]>,
}

/// A point that is not yet in the hull.
#[derive(Clone, Copy)]
struct OutsidePoint {
    position: DVec3,
    /// An upper bound on the distance to the hull.
    distance: f64,
}

struct Face {
    corners: [DVec3; 3],
    /// Not normalized, so that it is exact.
    normal: DVec3,
    /// The farthest point is last.
    outside_points: Vec<OutsidePoint>,
}

impl Face {
    fn new(corners: [DVec3; 3]) -> Self {
        let [a, b, c] = corners;
        Self { corners, normal: (b - a).cross(c - a), outside_points: Vec::new() }
    }

    fn list_edges(&self) -> [[DVec3; 2]; 3] {
        let [a, b, c] = self.corners;
        [[a, b], [b, c], [c, a]]
    }

    fn is_visible_from(&self, point: DVec3) -> bool {
        self.normal.dot(point - self.corners[0]) > 0.0
    }

    /// Returns the distance to the triangle. The distance to its plane would underestimate it beside a thin hull.
    fn compute_distance(&self, point: DVec3) -> f64 {
        let edges = self.list_edges();
        if edges.iter().all(|&[start, end]| (end - start).cross(point - start).dot(self.normal) >= 0.0) {
            return self.normal.dot(point - self.corners[0]).abs() / self.normal.length();
        }
        let squared_distances = edges.map(|[start, end]| {
            let fraction = (point - start).dot(end - start) / start.distance_squared(end);
            point.distance_squared(start.lerp(end, fraction.clamp(0.0, 1.0)))
        });
        DVec3::from(squared_distances).min_element().sqrt()
    }

    fn push_outside_point(&mut self, point: OutsidePoint) {
        let is_farthest = self.outside_points.last().is_none_or(|farthest| point.distance > farthest.distance);
        self.outside_points.insert(self.outside_points.len() - usize::from(!is_farthest), point);
    }
}

/// Returns the index of the nearest face that is visible from `point`, and the distance to it.
fn find_nearest_face(faces: &[Face], point: DVec3) -> Option<(usize, f64)> {
    let visible_faces = faces.iter().enumerate().filter(|(_, face)| face.is_visible_from(point));
    visible_faces.map(|(index, face)| (index, face.compute_distance(point))).min_by(|a, b| a.1.total_cmp(&b.1))
}

/// Adds each of `points` to its nearest face, unless it is within `tolerance` of the hull.
fn assign_points(faces: &mut [Face], points: impl IntoIterator<Item = DVec3>, tolerance: f64) {
    for position in points {
        if let Some((index, distance)) = find_nearest_face(faces, position)
            && distance > tolerance
        {
            faces[index].push_outside_point(OutsidePoint { position, distance });
        }
    }
}

/// Replaces the faces that are visible from `vertex` with a cone from their boundary to `vertex`.
fn insert_vertex(faces: &mut Vec<Face>, vertex: DVec3, tolerance: f64) {
    let removed_faces: Vec<Face> = faces.extract_if(.., |face| face.is_visible_from(vertex)).collect();
    let edges: Vec<[DVec3; 2]> = removed_faces.iter().flat_map(Face::list_edges).collect();
    let first_new_index = faces.len();
    let boundary = edges.iter().filter(|&&[start, end]| !edges.contains(&[end, start]));
    faces.extend(boundary.map(|&[start, end]| Face::new([start, end, vertex])));
    let points = removed_faces.iter().flat_map(|face| &face.outside_points).map(|point| point.position);
    assign_points(&mut faces[first_new_index..], points, tolerance);
}

/// Removes and returns the outside point with the greatest distance.
fn pop_farthest_point(faces: &mut [Face]) -> Option<DVec3> {
    let get_distance = |face: &Face| face.outside_points.last().map_or(0.0, |point| point.distance);
    let points = &mut faces.iter_mut().max_by(|a, b| get_distance(a).total_cmp(&get_distance(b)))?.outside_points;
    let farthest = points.pop()?;
    if let Some(index) = (0..points.len()).max_by(|a, b| points[*a].distance.total_cmp(&points[*b].distance)) {
        let last_index = points.len() - 1;
        points.swap(index, last_index);
    }
    Some(farthest.position)
}

fn find_max_point(points: &[DVec3], score: impl Fn(DVec3) -> f64) -> DVec3 {
    let scored_points = points.iter().map(|point| (score(*point), *point));
    scored_points.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(DVec3::ZERO, |(_, point)| point)
}

/// Returns a large tetrahedron of `points`, or the unit normal of their plane if they are within `min_thickness` of it.
fn build_tetrahedron(points: &[DVec3], min_thickness: f64) -> Result<Vec<Face>, DVec3> {
    let a = find_max_point(points, |point| point.distance_squared(points[0]));
    let b = find_max_point(points, |point| point.distance_squared(a));
    let c = find_max_point(points, |point| (b - a).cross(point - a).length_squared());
    let Some(normal) = (b - a).cross(c - a).try_normalize() else {
        return Err((b - a).normalize_or(DVec3::X).any_orthonormal_vector());
    };
    let d = find_max_point(points, |point| normal.dot(point - a).abs());
    let height = normal.dot(d - a);
    if height.abs() < min_thickness {
        return Err(normal);
    }
    let [b, c] = if height > 0.0 { [c, b] } else { [b, c] };
    Ok([[a, b, c], [a, d, b], [b, d, c], [c, d, a]].map(Face::new).into())
}

/// Returns the outline of the lowest layer of `points`, without points that are closer together than `min_distance`.
fn find_base_outline(points: &[DVec3], min_distance: f64) -> Vec<DVec3> {
    let bottom = find_max_point(points, |point| -point.y).y;
    let base: Vec<DVec3> = points.iter().copied().filter(|point| point.y == bottom).collect();
    let mut outline: Vec<DVec3> = Vec::new();
    for step in 0..BASE_DIRECTION_COUNT {
        // The phase avoids ties along the edges of axis-aligned models.
        let direction = Vec2::from_angle(TAU * (step as f32 + 0.03) / BASE_DIRECTION_COUNT as f32).as_dvec2();
        let point = find_max_point(&base, |point| point.x * direction.x + point.z * direction.y);
        if outline.iter().all(|other| other.distance(point) > min_distance) {
            outline.push(point);
        }
    }
    outline
}

impl ConvexHull {
    /// `points` are in metres, within a box of `size` that is centered on the origin. Every point is within
    /// `tolerance` of the result, unless that needs more than `max_vertex_count` vertices. The outline of the base is
    /// always included, so that the hull stands level. Returns `None` if the points cannot be given a volume.
    pub(super) fn compute(points: &[Vec3], size: Vec3, tolerance: f32, max_vertex_count: usize) -> Option<Self> {
        if points.is_empty() {
            return None;
        }
        let cells_per_meter = 2.0 * GRID_HALF_CELL_COUNT / size.max_element();
        // The box's faces lie exactly on the grid.
        let half_cell_counts = (size / 2.0 * cells_per_meter).ceil().as_dvec3();
        let cell_size = size.as_dvec3() / 2.0 / half_cell_counts;
        let round_to_grid = |point: DVec3| point.round().min(half_cell_counts).max(-half_cell_counts);
        let to_cells = |meters: f32| f64::from(meters * cells_per_meter).max(1.0);
        let tolerance = to_cells(tolerance);
        let mut points: Vec<DVec3> = points.iter().map(|point| round_to_grid(point.as_dvec3() / cell_size)).collect();

        // A single point needs three extrusions.
        let mut faces = (0..4).find_map(|_| match build_tetrahedron(&points, to_cells(MIN_THICKNESS_METERS)) {
            Ok(faces) => Some(faces),
            Err(normal) => {
                let offset = normal * to_cells(EXTRUSION_METERS);
                points = points.iter().flat_map(|point| [point - offset, point + offset]).map(round_to_grid).collect();
                None
            }
        })?;
        for vertex in find_base_outline(&points, tolerance * 4.0) {
            insert_vertex(&mut faces, vertex, tolerance);
        }
        assign_points(&mut faces, points, tolerance);
        while faces.len() / 2 + 2 < max_vertex_count
            && let Some(point) = pop_farthest_point(&mut faces)
        {
            if find_nearest_face(&faces, point).is_some_and(|(_, distance)| distance > tolerance) {
                insert_vertex(&mut faces, point, tolerance);
            }
        }
        let triangles = faces.iter().map(|face| face.corners.map(|corner| (corner * cell_size).as_vec3())).collect();
        Some(Self { triangles })
    }

    /// Returns the distinct vertices, from the lowest to the highest.
    pub(super) fn list_vertices(&self) -> Vec<Vec3> {
        let mut vertices = self.triangles.as_flattened().to_vec();
        let get_key = |vertex: &Vec3| [vertex.y, -vertex.x, vertex.z];
        vertices.sort_by(|a, b| get_key(a).partial_cmp(&get_key(b)).unwrap_or(std::cmp::Ordering::Equal));
        vertices.dedup();
        vertices
    }

    pub(super) fn compute_volume(&self) -> f32 {
        let Some(&[origin, ..]) = self.triangles.first() else { return 0.0 };
        self.triangles.iter().map(|&[a, b, c]| (a - origin).dot((b - a).cross(c - a))).sum::<f32>() / 6.0
    }
}
