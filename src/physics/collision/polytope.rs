//! [`Polytope`], a convex solid with the faces and edges that the separating axis test needs, and its constructors.

use super::bounds::Bounds;
use super::planes::PlaneSet;
use glam::{Vec2, Vec3, Vec3A, Vec3Swizzles};
use parry3d::shape::ConvexPolyhedron;
use parry3d::transformation::try_convex_hull;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::f32::consts::{PI, TAU};

/// A cylinder becomes a prism with enough sides that its radius varies by no more than this.
const MAX_RADIUS_VARIATION_METERS: f32 = 0.0003;
const MIN_PRISM_SIDES: usize = 12;
const MAX_PRISM_SIDES: usize = 64;
/// Points that lie in one plane, and the triangles of a mesh, are extruded by this much on each side.
const FLAT_HALF_THICKNESS_METERS: f32 = 0.0001;

pub(super) struct Face {
    pub normal: Vec3A,
    /// The plane is `normal.dot(point) == offset`.
    pub offset: f32,
    /// Counter-clockwise from outside.
    pub corners: Vec<Corner>,
}

impl Face {
    pub(super) fn contains_projection(&self, point: Vec3A) -> bool {
        self.corners.iter().all(|corner| corner.side_normal.dot(point - corner.point) <= 0.0)
    }
}

pub(super) struct Corner {
    pub point: Vec3A,
    /// In the face's plane, pointing outwards from the edge that starts at `point`. It is not normalised.
    pub side_normal: Vec3A,
}

pub(super) struct Edge {
    /// In the order in which `faces[0]` lists them.
    pub vertices: [usize; 2],
    pub faces: [usize; 2],
}

pub(crate) struct Polytope {
    pub(super) vertices: Vec<Vec3A>,
    pub(super) faces: Vec<Face>,
    pub(super) edges: Vec<Edge>,
    /// `vertices` and `faces` again, for SIMD.
    pub(super) vertex_planes: PlaneSet,
    pub(super) face_planes: PlaneSet,
    /// For each vertex, the faces that meet at it.
    faces_by_vertex: Vec<SmallVec<u32, 4>>,
    pub(super) bounds: Bounds,
    /// The mean of the vertices, and its distance to the nearest face.
    pub(super) center: Vec3A,
    pub(super) inner_radius: f32,
    /// The solid fills `bounds`.
    pub(super) is_box: bool,
}

impl Polytope {
    /// `face_loops` has the indices of each face's vertices, counter-clockwise from outside.
    fn from_faces(vertices: Vec<Vec3A>, face_loops: &[Vec<usize>]) -> Self {
        let center = vertices.iter().sum::<Vec3A>() / vertices.len() as f32;
        let mut faces = Vec::with_capacity(face_loops.len());
        let mut edges = Vec::new();
        let mut faces_by_vertex = vec![SmallVec::new(); vertices.len()];
        let mut unmatched_edges = FxHashMap::default();
        for indices in face_loops {
            let segments = || indices.iter().copied().zip(indices.iter().copied().cycle().skip(1));
            let origin = vertices[indices[0]];
            let area: Vec3A = segments().map(|(a, b)| (vertices[a] - origin).cross(vertices[b] - origin)).sum();
            let normal = area.normalize_or((origin - center).normalize_or(Vec3A::Y));
            let mut corners = Vec::with_capacity(indices.len());
            for (start, end) in segments() {
                let point = vertices[start];
                faces_by_vertex[start].push(faces.len() as u32);
                corners.push(Corner { point, side_normal: (vertices[end] - point).cross(normal) });
                if let Some(other_face) = unmatched_edges.remove(&(end, start)) {
                    edges.push(Edge { vertices: [start, end], faces: [faces.len(), other_face] });
                } else {
                    unmatched_edges.insert((start, end), faces.len());
                }
            }
            let offset = vertices.iter().map(|vertex| vertex.dot(normal)).fold(f32::MIN, f32::max);
            faces.push(Face { normal, offset, corners });
        }
        Self {
            bounds: Bounds::from_points(&vertices),
            center,
            inner_radius: faces.iter().map(|face| face.offset - face.normal.dot(center)).fold(f32::MAX, f32::min),
            is_box: false,
            vertex_planes: PlaneSet::new(vertices.iter().map(|vertex| (*vertex, 0.0))),
            face_planes: PlaneSet::new(faces.iter().map(|face| (face.normal, face.offset))),
            faces_by_vertex,
            vertices,
            faces,
            edges,
        }
    }

    /// Extrudes the convex polygon `ring` by `half_axis` in both directions. `ring` is counter-clockwise about
    /// `half_axis`.
    fn from_extrusion(ring: &[Vec3A], half_axis: Vec3A) -> Self {
        let count = ring.len();
        let vertices =
            [half_axis, -half_axis].iter().flat_map(|shift| ring.iter().map(move |point| point + shift)).collect();
        let mut face_loops = vec![(0..count).collect(), (count..2 * count).rev().collect()];
        face_loops.extend((0..count).map(|index| {
            let next = (index + 1) % count;
            vec![next, index, count + index, count + next]
        }));
        Self::from_faces(vertices, &face_loops)
    }

    pub(crate) fn from_box(center: Vec3A, half_extents: Vec3A) -> Self {
        let ring = [(1.0, 1.0), (1.0, -1.0), (-1.0, -1.0), (-1.0, 1.0)]
            .map(|(x, z)| center + half_extents * Vec3A::new(x, 0.0, z));
        Self { is_box: true, ..Self::from_extrusion(&ring, Vec3A::Y * half_extents.y) }
    }

    /// Approximates the cylinder about Y that fills a box of `half_extents`.
    pub(crate) fn from_cylinder(half_extents: Vec3A) -> Self {
        let radius = half_extents.xz().max_element();
        let required_count = PI * (radius / (2.0 * MAX_RADIUS_VARIATION_METERS)).sqrt();
        let count = (required_count.ceil() as usize).next_multiple_of(4).clamp(MIN_PRISM_SIDES, MAX_PRISM_SIDES);
        // The prism is partly outside the cylinder, which divides the error between gaps and overlaps.
        let radii = half_extents.xz() * (1.0 + (1.0 - (PI / count as f32).cos()) / 2.0);
        let create_point = |index: usize| {
            let point = Vec2::from_angle(-TAU * (index as f32 + 0.5) / count as f32) * radii;
            Vec3A::new(point.x, 0.0, point.y)
        };
        Self::from_extrusion(&(0..count).map(create_point).collect::<Vec<_>>(), Vec3A::Y * half_extents.y)
    }

    /// Returns a thin prism around the triangle, or `None` if `corners` enclose no area.
    pub(crate) fn from_triangle(corners: [Vec3A; 3]) -> Option<Self> {
        let area = (corners[1] - corners[0]).cross(corners[2] - corners[0]);
        (area.length() > 1e-9).then(|| Self::from_extrusion(&corners, area.normalize() * FLAT_HALF_THICKNESS_METERS))
    }

    /// Returns the convex hull of `points`, which is thickened if it has no volume. `points` must not be empty.
    pub(crate) fn from_points(points: &[Vec3A]) -> Self {
        let thicken_points = || {
            let offsets = Vec3A::AXES.map(|axis| axis * FLAT_HALF_THICKNESS_METERS);
            let shifted = points.iter().flat_map(|point| offsets.map(|offset| [point + offset, point - offset]));
            shifted.flatten().collect::<Vec<_>>()
        };
        Self::compute_hull(points).or_else(|| Self::compute_hull(&thicken_points())).unwrap_or_else(|| {
            let bounds = Bounds::from_points(points).expand(FLAT_HALF_THICKNESS_METERS);
            Self::from_box(bounds.center(), bounds.half_extents())
        })
    }

    /// Returns `None` unless the hull is a closed surface with a volume.
    fn compute_hull(points: &[Vec3A]) -> Option<Self> {
        // parry's tolerances suit coordinates of about 1.
        let bounds = Bounds::from_points(points);
        let scale = bounds.half_extents();
        if points.len() < 4 || scale.min_element() < FLAT_HALF_THICKNESS_METERS / 2.0 {
            return None;
        }
        let normalized: Vec<Vec3> = points.iter().map(|point| ((point - bounds.center()) / scale).into()).collect();
        let (vertices, triangles) = try_convex_hull(&normalized).ok()?;
        let hull = ConvexPolyhedron::from_convex_mesh(vertices, &triangles)?;
        let mut face_loops = Vec::new();
        for face in hull.faces() {
            let indices = hull.vertices_adj_to_face().iter().skip(face.first_vertex_or_edge as usize);
            face_loops.push(indices.take(face.num_vertices_or_edges as usize).map(|index| *index as usize).collect());
        }
        let corner_count: usize = face_loops.iter().map(Vec::len).sum();
        if face_loops.len() < 4 || face_loops.iter().any(|indices| indices.len() < 3) {
            return None;
        }
        let vertices = hull.points().iter().map(|point| Vec3A::from(*point) * scale + bounds.center()).collect();
        let polytope = Self::from_faces(vertices, &face_loops);
        (polytope.edges.len() * 2 == corner_count && polytope.inner_radius > FLAT_HALF_THICKNESS_METERS / 4.0)
            .then_some(polytope)
    }

    /// Returns the greatest value of `direction.dot(point)` over the solid.
    #[inline]
    pub(super) fn measure_extent(&self, direction: Vec3A) -> f32 {
        if self.is_box {
            return direction.dot(Vec3A::select(direction.cmpgt(Vec3A::ZERO), self.bounds.max, self.bounds.min));
        }
        self.vertex_planes.measure_max_height(direction)
    }

    /// Returns the index of the vertex that is farthest along `direction`.
    pub(super) fn find_support_vertex(&self, direction: Vec3A) -> usize {
        self.vertex_planes.find_max(|block| block.measure_heights(direction)).0
    }

    /// Returns the index of the face whose normal is nearest to `direction`.
    #[inline]
    pub(super) fn find_aligned_face(&self, direction: Vec3A) -> usize {
        if self.is_box {
            const FACES_BY_AXIS: [[usize; 2]; 3] = [[2, 4], [0, 1], [5, 3]];
            let axis = find_max_axis(direction.abs());
            return FACES_BY_AXIS[axis][usize::from(direction[axis] < 0.0)];
        }
        // An unused lane gives 0, which some face of a closed surface exceeds.
        self.face_planes.find_max(|block| block.project(direction)).0
    }

    /// Returns the index of the face whose plane is farthest below `point`.
    pub(super) fn find_separating_face(&self, point: Vec3A) -> usize {
        self.face_planes.find_max(|block| block.measure_heights(point)).0
    }

    /// Returns the face whose normal is nearest to `direction`, among those at the support vertex.
    pub(super) fn find_support_face(&self, direction: Vec3A) -> &Face {
        let mut best = None;
        if !self.is_box {
            let adjacent = &self.faces_by_vertex[self.find_support_vertex(direction)];
            let slot = find_max_index(adjacent.iter().map(|face| self.faces[*face as usize].normal.dot(direction)));
            best = adjacent.get(slot).map(|face| *face as usize);
        }
        &self.faces[best.unwrap_or_else(|| self.find_aligned_face(direction))]
    }

    /// Returns the point of the surface that is nearest to `point`, which must be outside.
    pub(super) fn project_point(&self, point: Vec3A) -> Vec3A {
        let face = &self.faces[self.find_separating_face(point)];
        if face.contains_projection(point) {
            return point - face.normal * (face.normal.dot(point) - face.offset);
        }
        let projections = self.edges.iter().map(|edge| {
            let [start, end] = edge.vertices.map(|index| self.vertices[index]);
            project_onto_segment(point, start, end - start)
        });
        projections.min_by(|a, b| a.distance_squared(point).total_cmp(&b.distance_squared(point))).unwrap_or(point)
    }
}

/// Returns the first axis with the greatest of `scores`.
#[inline]
pub(super) fn find_max_axis(scores: Vec3A) -> usize {
    (scores.cmpeq(Vec3A::splat(scores.max_element())).bitmask().trailing_zeros() as usize).min(2)
}

/// Returns the point of the first of two edges that is nearest to the second. `normal` is perpendicular to both.
#[inline]
pub(super) fn find_nearest_edge_point(starts: [Vec3A; 2], directions: [Vec3A; 2], normal: Vec3A) -> Vec3A {
    let across = normal.cross(directions[1]);
    let fraction = (across.dot(starts[1] - starts[0]) / across.dot(directions[0])).clamp(0.0, 1.0);
    let on_second = project_onto_segment(starts[0] + directions[0] * fraction, starts[1], directions[1]);
    project_onto_segment(on_second, starts[0], directions[0])
}

/// Returns the point nearest to `point` on the segment from `start` to `start + direction`.
#[inline]
fn project_onto_segment(point: Vec3A, start: Vec3A, direction: Vec3A) -> Vec3A {
    start + direction * ((point - start).dot(direction) / direction.length_squared().max(1e-20)).clamp(0.0, 1.0)
}

/// Returns the index of the first greatest of `values`, or 0 if there are none.
#[inline]
pub(super) fn find_max_index(values: impl Iterator<Item = f32>) -> usize {
    let mut best_index = 0;
    let mut best_value = f32::MIN;
    for (index, value) in values.enumerate() {
        if value > best_value {
            best_index = index;
            best_value = value;
        }
    }
    best_index
}

#[cfg(test)]
mod tests {
    use super::{Polytope, Vec3A};
    use crate::table::Die;

    #[test]
    fn hull_of_a_die_has_its_faces() {
        for die in Die::ALL {
            let polyhedron = die.polyhedron();
            let points: Vec<Vec3A> = polyhedron.vertices.iter().map(|vertex| (vertex * 0.008).into()).collect();
            let hull = Polytope::from_points(&points);
            assert_eq!(hull.faces.len(), polyhedron.faces.len(), "{die}");
            assert!((hull.inner_radius - die.inradius() * 0.008).abs() < 1e-6, "{die}");
        }
    }

    #[test]
    fn degenerate_points_give_a_thin_solid() {
        let oblique_quad = [Vec3A::ZERO, Vec3A::X, Vec3A::ONE, Vec3A::new(0.0, 1.0, 1.0)].map(|point| point * 0.05);
        for point_count in 1..=4 {
            let hull = Polytope::from_points(&oblique_quad[..point_count]);
            assert!((1e-5..5e-4).contains(&hull.inner_radius), "{point_count}: {}", hull.inner_radius);
        }
    }
}
