//! Reduces a model to geometry that is accurate to half a millimetre, and cheap enough for physics.
//!
//! An importer creates a [`CollisionGeometry`] from a model's [`TriangleMesh`] and the size of a piece, and asks it for
//! a convex shape, convex parts or a simplified mesh. Each is computed once, on first use, and is in the unit box.

mod components;
mod convex_hull;
mod decomposition;
mod hollows;
mod surface;
mod triangle_mesh;

pub(crate) use triangle_mesh::TriangleMesh;

use crate::table::PieceShape;
use components::MeshComponents;
use convex_hull::ConvexHull;
use decomposition::decompose_mesh;
use glam::{Vec3, Vec3Swizzles};
use std::f32::consts::{FRAC_PI_4, FRAC_PI_6};
use std::sync::OnceLock;

/// The hull's tolerance is the smaller of these two.
const HULL_TOLERANCE_METERS: f32 = 0.0003;
const HULL_TOLERANCE_FRACTION: f32 = 0.01;
const MAX_HULL_VERTICES: usize = 1024;
const MAX_COARSE_HULL_VERTICES: usize = 24;
/// Vertices within both of these distances of the bottom are projected onto it, so that the piece does not rock.
const BASE_SNAP_METERS: f32 = 0.00025;
const BASE_SNAP_FRACTION: f32 = 0.05;
/// The simplifier bounds a mean error, so the greatest error is a few times this.
const MESH_TOLERANCE_METERS: f32 = 0.00006;
/// A model may have one convex part for each square of this side in a square of its longest side, within the limits.
const PART_SPACING_METERS: f32 = 0.006;
const MIN_PART_LIMIT: usize = 96;
const MAX_PART_LIMIT: usize = 1536;
const TRIANGLES_PER_PART: usize = 8;
const MIN_TRIANGLE_LIMIT: usize = 4000;
/// A sphere or a cylinder replaces a hull whose vertices are within this distance of it.
const PRIMITIVE_TOLERANCE_METERS: f32 = 0.0004;
/// The fractions of a primitive's volume that a hull must fill. An icosphere of 80 faces fills 0.87.
const MIN_CYLINDER_FILL: f32 = 0.96;
const MIN_SPHERE_FILL: f32 = 0.85;
/// A cube or a cylinder also has all its vertices on a sphere, but fills more of its box than this.
const MAX_SPHERE_BOX_FILL: f32 = 0.55;
/// The fraction by which the facets of a sphere can make one side of its box shorter than another.
const MAX_SPHERE_ECCENTRICITY: f32 = 0.05;

/// Convex hulls whose union approximates a model.
pub(crate) struct ConvexParts {
    pub hulls: Vec<Vec<Vec3>>,
    /// False if the model has more detail than the limit on hulls can represent.
    pub is_accurate: bool,
}

/// The collision geometry of one model at one size. Tolerances are in metres, so they hold only near that size.
pub(crate) struct CollisionGeometry {
    pub size: Vec3,
    pub center_of_mass: Vec3,
    /// The vertices of the convex hull.
    pub hull_points: Vec<Vec3>,
    /// The fraction of the bounding box that the convex hull fills.
    pub box_fill: f32,
    /// In metres, as are `hull` and `simplified_triangles`.
    mesh: TriangleMesh,
    hull: ConvexHull,
    is_open_below: bool,
    has_hollow: OnceLock<bool>,
    simplified_triangles: OnceLock<Vec<[Vec3; 3]>>,
    convex_parts: OnceLock<Option<ConvexParts>>,
}

/// Converts `point` to the unit box. Rounding to four decimals halves its length in a save.
fn convert_to_unit_box(point: Vec3, size: Vec3) -> Vec3 {
    (point / size * 1e4).round() / 1e4
}

fn list_unit_vertices(hull: &ConvexHull, size: Vec3) -> Vec<Vec3> {
    hull.list_vertices().into_iter().map(|vertex| convert_to_unit_box(vertex, size)).collect()
}

impl CollisionGeometry {
    /// `unit_mesh` fills the unit box, and `size` is in metres. Returns `None` if the mesh has no usable vertices.
    pub(crate) fn new(unit_mesh: &TriangleMesh, size: Vec3) -> Option<Self> {
        let mut mesh = unit_mesh.weld_vertices();
        let base_height = BASE_SNAP_METERS.min(size.y * BASE_SNAP_FRACTION) - size.y / 2.0;
        for position in &mut mesh.positions {
            *position *= size;
            if position.y < base_height {
                position.y = -size.y / 2.0;
            }
        }
        let components = MeshComponents::new(&mesh);
        components.orient_outward(&mut mesh);
        let tolerance = HULL_TOLERANCE_METERS.min(size.max_element() * HULL_TOLERANCE_FRACTION);
        let hull = ConvexHull::compute(&mesh.positions, size, tolerance, MAX_HULL_VERTICES)?;
        Some(Self {
            size,
            center_of_mass: convert_to_unit_box(components.compute_center_of_mass(size), size),
            hull_points: list_unit_vertices(&hull, size),
            box_fill: hull.compute_volume() / size.element_product(),
            mesh,
            hull,
            is_open_below: components.min_boundary_height < base_height,
            has_hollow: OnceLock::new(),
            simplified_triangles: OnceLock::new(),
            convex_parts: OnceLock::new(),
        })
    }

    /// Returns the sphere or cylinder that the convex hull matches at `size`, or else the hull.
    pub(crate) fn select_convex_shape(&self, size: Vec3) -> PieceShape {
        let tolerance = PRIMITIVE_TOLERANCE_METERS.min(size.max_element() * 0.02);
        let points = || self.hull_points.iter().map(|point| point * size);
        let sphere_radius = size.max_element() / 2.0;
        let cylinder_radius = size.xz().max_element() / 2.0;
        if (FRAC_PI_6 * MIN_SPHERE_FILL..MAX_SPHERE_BOX_FILL).contains(&self.box_fill)
            && size.min_element() > size.max_element() * (1.0 - MAX_SPHERE_ECCENTRICITY)
            && points().all(|point| (point.length() - sphere_radius).abs() < tolerance)
        {
            PieceShape::Sphere
        } else if self.box_fill > FRAC_PI_4 * MIN_CYLINDER_FILL
            && (size.x - size.z).abs() < tolerance
            && points().all(|point| point.xz().length() < cylinder_radius + tolerance)
        {
            PieceShape::Cylinder
        } else {
            PieceShape::Hull(self.hull_points.clone())
        }
    }

    /// Returns a shape with few vertices, which viewers receive when the host has a collider of its own.
    pub(crate) fn compute_coarse_shape(&self) -> PieceShape {
        let points = self.hull.list_vertices();
        let hull = ConvexHull::compute(&points, self.size, HULL_TOLERANCE_METERS, MAX_COARSE_HULL_VERTICES);
        hull.map_or(PieceShape::Box, |hull| PieceShape::Hull(list_unit_vertices(&hull, self.size)))
    }

    /// Returns true if the convex hull would fill a space that another piece could enter.
    pub(crate) fn has_hollow(&self) -> bool {
        *self.has_hollow.get_or_init(|| hollows::has_hollow(&self.mesh, &self.hull, self.size, self.is_open_below))
    }

    fn compute_part_limit(&self) -> usize {
        ((self.size.max_element() / PART_SPACING_METERS).powi(2) as usize).clamp(MIN_PART_LIMIT, MAX_PART_LIMIT)
    }

    fn get_simplified_triangles(&self) -> &[[Vec3; 3]] {
        let triangle_limit = (self.compute_part_limit() * TRIANGLES_PER_PART).max(MIN_TRIANGLE_LIMIT);
        self.simplified_triangles.get_or_init(|| self.mesh.simplify_triangles(MESH_TOLERANCE_METERS, triangle_limit))
    }

    /// Returns the simplified mesh, for a fixed body.
    pub(crate) fn list_triangles(&self) -> Vec<[Vec3; 3]> {
        let triangles = self.get_simplified_triangles().iter();
        triangles.map(|triangle| triangle.map(|corner| convert_to_unit_box(corner, self.size))).collect()
    }

    /// Returns `None` if the model is convex.
    pub(crate) fn get_convex_parts(&self) -> Option<&ConvexParts> {
        let decompose = || {
            let result = decompose_mesh(self.get_simplified_triangles(), self.size, self.compute_part_limit())?;
            let hulls: Vec<_> = result.hulls.iter().map(|hull| list_unit_vertices(hull, self.size)).collect();
            (hulls.len() > 1).then_some(ConvexParts { hulls, is_accurate: result.is_accurate })
        };
        self.convex_parts.get_or_init(decompose).as_ref()
    }
}
