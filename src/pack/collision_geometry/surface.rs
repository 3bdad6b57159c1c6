//! [`Surface`] is a model's triangles as [`Polygon`]s that planes can cut, each of which knows which sides face air.
//!
//! Exposure is found by casting rays, so the mesh need not be closed, and its parts may overlap.

use super::triangle_mesh::compute_area_vector;
use glam::Vec3;
use parry3d::query::{Ray, RayCast};
use parry3d::shape::TriMesh;

/// A vertex that is this near to a plane lies on it.
pub(super) const PLANE_EPSILON_METERS: f32 = 0.00005;
/// A ray starts this far from its own polygon.
const RAY_OFFSET_METERS: f32 = 0.00002;
/// Added to each ray's direction, because on a symmetric model an exact ray can pass between two triangles.
const RAY_SKEW: Vec3 = Vec3::new(0.0013, 0.0007, 0.0019);
/// The walls of a narrower gap are not exposed.
const MIN_GAP_METERS: f32 = 0.001;

#[derive(Clone, Copy)]
pub(super) struct Plane {
    pub normal: Vec3,
    pub offset: f32,
}

impl Plane {
    pub(super) fn new(point: Vec3, normal: Vec3) -> Self {
        Self { normal, offset: normal.dot(point) }
    }

    /// The result is positive in front of the plane.
    pub(super) fn compute_distance(self, point: Vec3) -> f32 {
        self.normal.dot(point) - self.offset
    }
}

/// A convex part of one triangle.
#[derive(Clone)]
pub(super) struct Polygon {
    pub vertices: Vec<Vec3>,
    pub area: f32,
    pub center: Vec3,
    normal: Vec3,
    is_front_exposed: bool,
    is_back_exposed: bool,
}

impl Polygon {
    /// Returns the normal of each side that faces air: none inside another part, and two on a sheet.
    pub(super) fn iter_exposed_normals(&self) -> impl Iterator<Item = Vec3> {
        self.is_front_exposed.then_some(self.normal).into_iter().chain(self.is_back_exposed.then_some(-self.normal))
    }

    /// Returns whether a vertex is behind `plane`, and whether one is in front of it.
    pub(super) fn find_sides(&self, plane: Plane) -> [bool; 2] {
        let distances = || self.vertices.iter().map(|vertex| plane.compute_distance(*vertex));
        [-1.0, 1.0].map(|sign| distances().any(|distance| distance * sign > PLANE_EPSILON_METERS))
    }

    /// Returns the vertices of the part that is behind `plane`.
    fn clip_vertices(&self, plane: Plane) -> Vec<Vec3> {
        let mut clipped = Vec::new();
        for (&start, &end) in self.vertices.iter().zip(self.vertices.iter().cycle().skip(1)) {
            let [start_distance, end_distance] = [start, end].map(|vertex| plane.compute_distance(vertex));
            if start_distance <= PLANE_EPSILON_METERS {
                clipped.push(start);
            }
            if start_distance.min(end_distance) < -PLANE_EPSILON_METERS
                && start_distance.max(end_distance) > PLANE_EPSILON_METERS
            {
                clipped.push(start.lerp(end, start_distance / (start_distance - end_distance)));
            }
        }
        clipped
    }
}

pub(super) struct RayHit {
    pub distance: f32,
    pub is_front_face: bool,
}

pub(super) struct Surface {
    mesh: TriMesh,
}

impl Surface {
    /// Returns `None` if `triangles` is empty.
    pub(super) fn new(triangles: &[[Vec3; 3]]) -> Option<Self> {
        let indices = (0..triangles.len() as u32).map(|index| [index * 3, index * 3 + 1, index * 3 + 2]).collect();
        TriMesh::new(triangles.as_flattened().to_vec(), indices).ok().map(|mesh| Self { mesh })
    }

    pub(super) fn list_polygons(&self) -> Vec<Polygon> {
        let triangles = self.mesh.vertices().as_chunks::<3>().0.iter();
        triangles
            .filter_map(|triangle| {
                Some(self.create_polygon(triangle.to_vec(), compute_area_vector(*triangle).try_normalize()?))
            })
            .collect()
    }

    /// Casts a ray from `point`, which is on the surface, along the unit vector `direction`.
    pub(super) fn cast_ray(&self, point: Vec3, direction: Vec3) -> Option<RayHit> {
        let ray = Ray::new(point + direction * RAY_OFFSET_METERS, direction + RAY_SKEW);
        let hit = self.mesh.cast_local_ray_and_get_normal(&ray, f32::MAX, false)?;
        Some(RayHit { distance: hit.time_of_impact, is_front_face: !self.mesh.is_backface(hit.feature) })
    }

    /// Returns true if the side of a polygon that has the unit `normal` faces air at `point`.
    fn is_exposed(&self, point: Vec3, normal: Vec3, is_front: bool) -> bool {
        match self.cast_ray(point, normal) {
            // A back face that is seen only from below belongs to a solid whose bottom face was omitted.
            None => is_front || normal.y > -0.5,
            Some(hit) if is_front && hit.is_front_face => hit.distance > MIN_GAP_METERS,
            // The inside of a cup that is a single sheet is exposed through its opening, whatever its winding.
            Some(_) => normal.y > -0.2 && self.cast_ray(point, (Vec3::Y + normal * 0.25).normalize()).is_none(),
        }
    }

    fn create_polygon(&self, vertices: Vec<Vec3>, normal: Vec3) -> Polygon {
        let center = vertices.iter().sum::<Vec3>() / vertices.len() as f32;
        let area = vertices.windows(2).map(|edge| compute_area_vector([vertices[0], edge[0], edge[1]]).length()).sum();
        let is_front_exposed = self.is_exposed(center, normal, true);
        let is_back_exposed = self.is_exposed(center, -normal, false);
        Polygon { vertices, area, center, normal, is_front_exposed, is_back_exposed }
    }

    /// Returns the parts of `polygons` that are behind `plane`, and those in front of it. A polygon that lies on the
    /// plane goes to the side that has its material.
    pub(super) fn split_polygons(&self, polygons: &[Polygon], plane: Plane) -> [Vec<Polygon>; 2] {
        let mut sides = [Vec::new(), Vec::new()];
        for polygon in polygons {
            let [is_behind, is_in_front] = polygon.find_sides(plane);
            if is_behind && is_in_front {
                let reversed = Plane { normal: -plane.normal, offset: -plane.offset };
                for (side, plane) in sides.iter_mut().zip([plane, reversed]) {
                    side.push(self.create_polygon(polygon.clip_vertices(plane), polygon.normal));
                }
            } else if is_behind || is_in_front {
                sides[usize::from(is_in_front)].push(polygon.clone());
            } else {
                let outward =
                    polygon.iter_exposed_normals().max_by(|a, b| a.y.total_cmp(&b.y)).unwrap_or(polygon.normal);
                sides[usize::from(outward.dot(plane.normal) < 0.0)].push(polygon.clone());
            }
        }
        sides
    }
}
