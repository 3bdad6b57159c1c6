//! Builds the [`Shape`] and the [`Material`] of a piece, and the boxes of the table's rail. [`ShapeCache`] shares one
//! shape among all pieces with the same geometry.

use super::collision::{Geometry, Polytope, Shape};
use crate::table::{CustomCollider, Die, Entity, PhysicalMaterial, PieceKind, PieceShape, Pose, TableSurface};
use glam::{Quat, Vec3, Vec3A, vec3};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::Arc;

const MAX_RESTITUTION: f32 = 0.9;
/// A die's corners grip felt or wood, but polished dice slide on each other.
const DIE_ON_DIE: ContactCoefficients = ContactCoefficients { friction: 0.3, restitution: 0.6 };
/// A piece collides as if it were at least this large along each axis.
const MIN_SIZE_METERS: f32 = 0.0002;

#[derive(Clone, Copy)]
pub(super) struct Material {
    /// In kg/m³.
    pub density: f32,
    friction: f32,
    restitution: f32,
    /// The piece is a plastic die whose coefficients are not authored.
    is_plain_die: bool,
}

#[derive(Clone, Copy)]
pub(super) struct ContactCoefficients {
    pub friction: f32,
    pub restitution: f32,
}

impl Material {
    pub(super) const TABLE: Self = Self { density: 700.0, friction: 0.7, restitution: 0.15, is_plain_die: false };

    pub(super) fn from_entity(entity: &Entity) -> Self {
        let is_plastic_die =
            entity.kind() == PieceKind::Die && entity.appearance().material == PhysicalMaterial::Plastic;
        let (density, friction, restitution) = match entity.appearance().material {
            PhysicalMaterial::Wood => (700.0, 0.55, 0.25),
            PhysicalMaterial::Tile => (2200.0, 0.5, 0.2),
            PhysicalMaterial::Metal => (7800.0, 0.4, 0.25),
            PhysicalMaterial::Plastic if is_plastic_die => (1200.0, 0.55, 0.85),
            PhysicalMaterial::Plastic => (1400.0, 0.45, 0.2),
            PhysicalMaterial::Cardboard | PhysicalMaterial::Card => (700.0, 0.5, 0.1),
            PhysicalMaterial::Felt => (300.0, 0.8, 0.05),
        };
        let overrides = &entity.data.definition.physics;
        Self {
            density,
            friction: overrides.friction.unwrap_or(friction),
            restitution: overrides.restitution.unwrap_or(restitution).min(MAX_RESTITUTION),
            is_plain_die: is_plastic_die && overrides.friction.is_none() && overrides.restitution.is_none(),
        }
    }

    /// Returns the coefficients of a contact with `other`.
    #[inline]
    pub(super) fn combine_with(&self, other: &Self) -> ContactCoefficients {
        if self.is_plain_die && other.is_plain_die {
            return DIE_ON_DIE;
        }
        ContactCoefficients {
            friction: (self.friction + other.friction) / 2.0,
            restitution: (self.restitution + other.restitution) / 2.0,
        }
    }
}

/// The collider that replaces a piece's shape.
enum CustomParts<'a> {
    Hulls(&'a [Vec<Vec3>]),
    Triangles(&'a [[Vec3; 3]]),
}

/// Only a fixed piece uses a triangle mesh. Without a custom collider there are no hulls.
fn find_custom_parts(entity: &Entity) -> CustomParts<'_> {
    let properties = &entity.data.definition.physics;
    match &properties.collider {
        Some(CustomCollider::Hulls(hulls)) => CustomParts::Hulls(hulls),
        Some(CustomCollider::Mesh(triangles)) if entity.is_fixed() => CustomParts::Triangles(triangles),
        _ => CustomParts::Hulls(&properties.unlocked_hulls),
    }
}

/// Returns true if `entity` collides as a triangle mesh.
pub(super) fn has_mesh_collider(entity: &Entity) -> bool {
    matches!(find_custom_parts(entity), CustomParts::Triangles(_))
}

/// Everything that a shape depends on: the variant of its [`PieceShape`], and the bits of its size and its points.
#[derive(PartialEq, Eq, Hash)]
struct ShapeKey {
    variant: std::mem::Discriminant<PieceShape>,
    die: Option<usize>,
    has_mesh: bool,
    words: SmallVec<u32, 4>,
}

impl ShapeKey {
    fn from_entity(entity: &Entity) -> Self {
        let mut words = SmallVec::new();
        let mut add_points = |points: &[Vec3]| {
            words.push(points.len() as u32);
            words.extend(points.iter().flat_map(|point| point.to_array().map(f32::to_bits)));
        };
        add_points(&[entity.size()]);
        let appearance = entity.appearance();
        if let PieceShape::Hull(points) = &appearance.shape {
            add_points(points);
        }
        match find_custom_parts(entity) {
            CustomParts::Hulls(hulls) => {
                for points in hulls {
                    add_points(points);
                }
            }
            CustomParts::Triangles(triangles) => add_points(triangles.as_flattened()),
        }
        if let Some(center) = entity.data.definition.physics.center_of_mass {
            add_points(&[center]);
        }
        let die = appearance.die().map(|die| die as usize);
        Self { variant: std::mem::discriminant(&appearance.shape), die, has_mesh: has_mesh_collider(entity), words }
    }
}

#[derive(Default)]
pub(super) struct ShapeCache {
    shapes: FxHashMap<ShapeKey, Arc<Shape>>,
}

impl ShapeCache {
    pub(super) fn get_or_build(&mut self, entity: &Entity) -> Arc<Shape> {
        const MIN_CAPACITY: usize = 128;
        if self.shapes.len() == self.shapes.capacity() {
            self.shapes.retain(|_, shape| Arc::strong_count(shape) > 1);
            self.shapes.reserve(self.shapes.len().max(MIN_CAPACITY));
        }
        self.shapes.entry(ShapeKey::from_entity(entity)).or_insert_with(|| Arc::new(build_shape(entity))).clone()
    }
}

fn build_shape(entity: &Entity) -> Shape {
    let size = Vec3A::from(entity.size()).max(Vec3A::splat(MIN_SIZE_METERS));
    let half_extents = size / 2.0;
    let scale_point = |point: &Vec3| Vec3A::from(*point) * size;
    let build_hull =
        |points: &[Vec3]| Polytope::from_points(&points.iter().map(scale_point).collect::<Vec<_>>()).into();
    let custom_parts: Vec<Geometry> = match find_custom_parts(entity) {
        CustomParts::Hulls(hulls) => {
            hulls.iter().filter(|points| !points.is_empty()).map(|points| build_hull(points)).collect()
        }
        CustomParts::Triangles(triangles) => {
            let prisms =
                triangles.iter().filter_map(|corners| Polytope::from_triangle(corners.each_ref().map(scale_point)));
            prisms.map(Geometry::from).collect()
        }
    };
    let parts = match &entity.appearance().shape {
        _ if !custom_parts.is_empty() => custom_parts,
        PieceShape::Hull(points) if points.len() >= 3 => vec![build_hull(points)],
        PieceShape::Box | PieceShape::Die(Die::D6) | PieceShape::Hull(_) => {
            vec![Polytope::from_box(Vec3A::ZERO, half_extents).into()]
        }
        PieceShape::Cylinder => vec![Polytope::from_cylinder(half_extents).into()],
        PieceShape::Sphere => vec![Geometry::Sphere { radius: half_extents.max_element() }],
        PieceShape::Die(die) => vec![build_hull(&die.polyhedron().vertices)],
        PieceShape::Tray => {
            let half_thickness = (size.x * PieceShape::TRAY_WALL_FRACTION / 2.0).min(half_extents.min_element() / 2.0);
            let build_wall = |side: Vec3A| {
                let wall_half_extents =
                    Vec3A::select(side.cmpeq(Vec3A::ZERO), half_extents, Vec3A::splat(half_thickness));
                Polytope::from_box(side * (half_extents - half_thickness), wall_half_extents).into()
            };
            [Vec3A::X, Vec3A::NEG_X, Vec3A::Z, Vec3A::NEG_Z, Vec3A::NEG_Y].map(build_wall).into()
        }
    };
    Shape::with_center_of_mass(parts, entity.data.definition.physics.center_of_mass.as_ref().map(scale_point))
}

/// Builds one box for each segment of the rail around `surface`.
pub(super) fn build_rail_segments(surface: &TableSurface) -> impl Iterator<Item = (Pose, Shape)> {
    let centerline = surface
        .outline_points(if surface.corner_radius > 0.3 { 8 } else { 2 })
        .map(|(point, normal)| point + normal * TableSurface::RAIL_WIDTH / 2.0);
    let segments =
        centerline.clone().zip(centerline.cycle().skip(1)).filter(|(start, end)| start.distance(*end) > 1e-3);
    let height = surface.height;
    segments.map(move |(start, end)| {
        let center = (start + end) / 2.0;
        let direction = end - start;
        let pose = Pose::new(vec3(center.x, height, center.y), Quat::from_rotation_y(-direction.to_angle()));
        let half_extents =
            Vec3A::new(direction.length() / 2.0 + 0.005, TableSurface::RAIL_HEIGHT, TableSurface::RAIL_WIDTH / 2.0);
        (pose, Shape::new(vec![Polytope::from_box(Vec3A::ZERO, half_extents).into()]))
    })
}
