//! [`Shape`], the solid of one body: convex [`Part`]s around a centre of mass, with their volume and inertia.

use super::bounds::Bounds;
use super::polytope::Polytope;
use glam::{Mat3A, Vec3A};
use parry3d::bounding_volume::Aabb;
use parry3d::partitioning::{Bvh, BvhBuildStrategy};
use std::f32::consts::PI;
use std::sync::Arc;

/// A shape with more parts than this indexes them in a tree.
const MAX_UNINDEXED_PARTS: usize = 24;
/// This fraction of the mean inertia is added about every axis, which limits the spin of a thin rod.
const ISOTROPIC_INERTIA_FRACTION: f32 = 0.02;

/// A convex solid.
#[derive(Clone)]
pub(crate) enum Geometry {
    Polytope(Arc<Polytope>),
    Sphere { radius: f32 },
}

impl From<Polytope> for Geometry {
    fn from(polytope: Polytope) -> Self {
        Self::Polytope(Arc::new(polytope))
    }
}

/// The integrals of 1, of the position and of its outer product over a solid.
#[derive(Clone, Copy)]
struct Moments {
    volume: f32,
    first: Vec3A,
    second: Mat3A,
}

fn compute_outer_product(a: Vec3A, b: Vec3A) -> Mat3A {
    Mat3A::from_cols(a * b.x, a * b.y, a * b.z)
}

impl Moments {
    const ZERO: Self = Self { volume: 0.0, first: Vec3A::ZERO, second: Mat3A::ZERO };

    /// Adds the moments of `solid` after it has moved by `offset`.
    fn add_solid(&mut self, solid: &Self, offset: Vec3A) {
        let first = solid.first + offset * solid.volume;
        self.volume += solid.volume;
        self.first += first;
        self.second += solid.second + compute_outer_product(first, offset) + compute_outer_product(offset, solid.first);
    }

    fn from_geometry(geometry: &Geometry) -> Self {
        let mut moments = Self::ZERO;
        match geometry {
            Geometry::Sphere { radius } => {
                moments.volume = 4.0 / 3.0 * PI * radius.powi(3);
                moments.second = Mat3A::IDENTITY * (moments.volume * radius * radius / 5.0);
            }
            // Each triangle of each face forms a tetrahedron with the origin.
            Geometry::Polytope(polytope) => {
                for face in &polytope.faces {
                    for pair in face.corners[1..].windows(2) {
                        let [a, b, c] = [face.corners[0].point, pair[0].point, pair[1].point];
                        let volume = a.dot((b - a).cross(c - a)) / 6.0;
                        moments.volume += volume;
                        moments.first += (a + b + c) * (volume / 4.0);
                        for point in [a, b, c, a + b + c] {
                            moments.second += compute_outer_product(point, point * (volume / 20.0));
                        }
                    }
                }
            }
        }
        moments
    }
}

#[derive(Clone)]
pub(super) struct Part {
    pub geometry: Geometry,
    /// The origin of `geometry`, relative to the centre of mass.
    pub offset: Vec3A,
    /// Relative to the centre of mass.
    pub bounds: Bounds,
    /// The part fills `bounds`.
    pub is_box: bool,
}

pub(crate) struct Shape {
    pub(super) parts: Vec<Part>,
    part_tree: Option<Bvh>,
    /// About the origin that the parts were given in.
    moments: Moments,
    /// Relative to the origin that the parts were given in.
    pub center_of_mass: Vec3A,
    /// Relative to the centre of mass.
    pub bounds: Bounds,
    /// The distance from the centre of mass to the farthest point.
    pub radius: f32,
    /// The inverse inertia tensor for a mass of 1 kg.
    pub inverse_inertia: Mat3A,
    /// The inertia is the same about every axis, so it does not change as the shape rotates.
    pub is_isotropic: bool,
}

impl Shape {
    /// Creates a shape of uniform density. `geometries` must not be empty.
    pub(crate) fn new(geometries: Vec<Geometry>) -> Self {
        Self::with_center_of_mass(geometries, None)
    }

    /// Like [`Self::new`], but with the mass moved to `center_of_mass` if that is given.
    pub(crate) fn with_center_of_mass(geometries: Vec<Geometry>, center_of_mass: Option<Vec3A>) -> Self {
        let mut moments = Moments::ZERO;
        for geometry in &geometries {
            moments.add_solid(&Moments::from_geometry(geometry), Vec3A::ZERO);
        }
        if let Some(center) = center_of_mass {
            let uniform = std::mem::replace(&mut moments, Moments::ZERO);
            moments.add_solid(&uniform, center - uniform.first / uniform.volume);
        }
        Self::from_parts(geometries.into_iter().map(|geometry| (geometry, Vec3A::ZERO)).collect(), moments)
    }

    /// Returns the union of `shapes`, each with its origin at the given position. `shapes` must not be empty.
    pub(crate) fn from_shapes(shapes: &[(Arc<Self>, Vec3A)]) -> Self {
        let mut moments = Moments::ZERO;
        let mut parts = Vec::new();
        for (shape, position) in shapes {
            moments.add_solid(&shape.moments, *position);
            let origin = position + shape.center_of_mass;
            parts.extend(shape.parts.iter().map(|part| (part.geometry.clone(), origin + part.offset)));
        }
        Self::from_parts(parts, moments)
    }

    fn from_parts(geometries: Vec<(Geometry, Vec3A)>, moments: Moments) -> Self {
        let center_of_mass = moments.first / moments.volume;
        let mut parts = Vec::with_capacity(geometries.len());
        let mut radius = 0f32;
        for (geometry, position) in geometries {
            let offset = position - center_of_mass;
            let (bounds, part_radius) = match &geometry {
                Geometry::Sphere { radius } => (Bounds::default().expand(*radius), offset.length() + radius),
                Geometry::Polytope(polytope) => {
                    let distances = polytope.vertices.iter().map(|vertex| (vertex + offset).length_squared());
                    (polytope.bounds, distances.fold(0.0, f32::max).sqrt())
                }
            };
            radius = radius.max(part_radius);
            let is_box = matches!(&geometry, Geometry::Polytope(polytope) if polytope.is_box);
            parts.push(Part { geometry, offset, bounds: bounds.translate(offset), is_box });
        }
        let part_tree = (parts.len() > MAX_UNINDEXED_PARTS).then(|| {
            Bvh::from_iter(BvhBuildStrategy::Binned, parts.iter().map(|part| to_aabb(part.bounds)).enumerate())
        });

        let covariance = moments.second / moments.volume - compute_outer_product(center_of_mass, center_of_mass);
        let trace = covariance.x_axis.x + covariance.y_axis.y + covariance.z_axis.z;
        let deviation = covariance - Mat3A::IDENTITY * (trace / 3.0);
        let is_isotropic = deviation.abs_diff_eq(Mat3A::ZERO, trace * 1e-3);
        let inertia = if is_isotropic {
            Mat3A::IDENTITY * (trace * 2.0 / 3.0)
        } else {
            Mat3A::IDENTITY * (trace * (1.0 + ISOTROPIC_INERTIA_FRACTION)) - covariance
        };
        Self {
            bounds: parts.iter().fold(Bounds::EMPTY, |bounds, part| bounds.union(part.bounds)),
            inverse_inertia: (inertia / trace).inverse() / trace,
            parts,
            part_tree,
            moments,
            center_of_mass,
            radius,
            is_isotropic,
        }
    }

    pub(crate) fn is_convex(&self) -> bool {
        self.parts.len() == 1
    }

    /// In m³.
    pub(crate) fn volume(&self) -> f32 {
        self.moments.volume
    }

    /// Calls `visit` with each part that overlaps `bounds`, which are in the shape's frame.
    pub(super) fn visit_parts(&self, bounds: Bounds, mut visit: impl FnMut(&Part)) {
        if let Some(tree) = &self.part_tree {
            for index in tree.intersect_aabb(&to_aabb(bounds)) {
                visit(&self.parts[index as usize]);
            }
        } else {
            for part in self.parts.iter().filter(|part| part.bounds.overlaps(bounds)) {
                visit(part);
            }
        }
    }
}

fn to_aabb(bounds: Bounds) -> Aabb {
    Aabb::new(bounds.min.into(), bounds.max.into())
}
