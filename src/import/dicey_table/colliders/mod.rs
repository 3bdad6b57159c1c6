//! Chooses the collision shape of a piece that has a model. See [`build_collision`].
//!
//! The author's settings apply in this order: a triangle mesh, several colliders in the model's sidecar file, the
//! object's primitive, one collider in the sidecar file, the sidecar file's primitive, and a convex hull. A model
//! without settings gets a convex shape, or convex parts if it has a hollow.

mod primitives;

use super::models::{Model, get_or_load_model};
use super::schema::{ColliderEntry, SceneObject, Xyz};
use super::values::parse_primitive_shape;
use crate::pack::{AssetLoader, CollisionGeometry};
use crate::table::{BodyProperties, CARD_THICKNESS_METERS, CustomCollider, PieceKind, PieceShape, is_valid_vector};
use glam::{Affine3A, Vec3, Vec3Swizzles};
use primitives::compute_primitive_points;
use std::sync::Arc;

const MAX_COLLIDER_ENTRIES: usize = 256;
/// In the coordinates of the model's unit box, or in metres for a thin model. A collider that extends beyond both has
/// been misinterpreted.
const MAX_UNIT_COORDINATE: f32 = 1.5;
const MAX_COORDINATE_METERS: f32 = 0.02;
/// An authored primitive whose bounds are this near to the model's, in metres, has the model's bounds.
const BOUNDS_TOLERANCE_METERS: f32 = 0.0004;
/// A board's shape is a box if its hull fills this fraction of one, so that bevels cost nothing.
const MIN_BOARD_BOX_FILL: f32 = 0.85;

#[derive(Debug, thiserror::Error)]
enum ColliderError {
    #[error("it has {0} colliders, and the limit is {MAX_COLLIDER_ENTRIES}")]
    TooManyEntries(usize),
    #[error("the collider shape {0:?} is not box, cylinder, sphere, capsule, convexHull or mesh")]
    UnknownShape(String),
    #[error("a box collider has no `size`")]
    MissingSize,
    #[error("a collider's model has no usable triangles")]
    UnusableModel,
    #[error("a {0:?} collider extends beyond 3 times the model's bounds")]
    OutOfBounds(String),
}

/// A piece's shape, and the collision fields of its body.
pub(super) struct PieceCollision {
    pub shape: PieceShape,
    pub body: BodyProperties,
}

impl From<PieceShape> for PieceCollision {
    fn from(shape: PieceShape) -> Self {
        Self { shape, body: BodyProperties::default() }
    }
}

/// The geometry of the piece's model or of a baked collider model.
struct PlacedGeometry {
    geometry: Arc<CollisionGeometry>,
    /// From the geometry's unit box to the piece's. `None` is the identity.
    transform: Option<Affine3A>,
}

impl PlacedGeometry {
    fn transform_point(&self, point: Vec3) -> Vec3 {
        self.transform.map_or(point, |transform| transform.transform_point3(point))
    }

    fn transform_hull(&self, points: &[Vec3]) -> Vec<Vec3> {
        points.iter().map(|point| self.transform_point(*point)).collect()
    }

    /// Returns no hulls if the geometry is convex.
    fn list_convex_parts(&self) -> Vec<Vec<Vec3>> {
        let hulls = self.geometry.get_convex_parts().into_iter().flat_map(|parts| &parts.hulls);
        hulls.map(|points| self.transform_hull(points)).collect()
    }

    fn list_triangles(&self) -> Vec<[Vec3; 3]> {
        let triangles = self.geometry.list_triangles().into_iter();
        triangles.map(|triangle| triangle.map(|corner| self.transform_point(corner))).collect()
    }
}

struct CollisionBuilder<'a> {
    object: &'a SceneObject,
    kind: PieceKind,
    model: &'a Model,
    /// Metres per model unit.
    scale: Vec3,
    /// The piece's size in metres.
    size: Vec3,
}

fn is_hull_shape(name: &str) -> bool {
    matches!(name, "convexHull" | "hull")
}

impl CollisionBuilder<'_> {
    fn get_geometry(&self) -> Result<Arc<CollisionGeometry>, ColliderError> {
        self.model.get_collision_geometry(self.size).ok_or(ColliderError::UnusableModel)
    }

    /// Returns the transform from the coordinates of `entry` to the piece's unit box.
    fn compute_entry_transform(&self, entry: &ColliderEntry) -> Affine3A {
        let entry_scale = entry.scale.map_or(Vec3::ONE, |scale| scale.to_vec3());
        let translation = entry.offset.to_vec3() + self.model.origin;
        Affine3A::from_scale(self.scale / self.size)
            * Affine3A::from_scale_rotation_translation(entry_scale, entry.rotation.to_rotation(), translation)
    }

    /// Returns the baked model of `entry`, or else the piece's own model, at the entry's offset, rotation and scale.
    fn place_geometry(&self, entry: &ColliderEntry, loader: &mut AssetLoader) -> Result<PlacedGeometry, ColliderError> {
        let (geometry, center, size) = match &entry.baked_path {
            Some(path) => {
                let baked = get_or_load_model(path, loader).ok_or(ColliderError::UnusableModel)?;
                let size = (baked.info.size * self.scale).max(Vec3::splat(CARD_THICKNESS_METERS));
                (baked.get_collision_geometry(size).ok_or(ColliderError::UnusableModel)?, baked.info.center, size)
            }
            None => (self.get_geometry()?, -self.model.origin, self.size),
        };
        let transform = self.compute_entry_transform(entry)
            * Affine3A::from_translation(center)
            * Affine3A::from_scale(size / self.scale);
        let transform = (!transform.abs_diff_eq(Affine3A::IDENTITY, 1e-4)).then_some(transform);
        let placed = PlacedGeometry { geometry, transform };
        self.check_bounds(entry, &placed.transform_hull(&placed.geometry.hull_points))?;
        Ok(placed)
    }

    /// Checks `points`, which are those of `entry` in the piece's unit box.
    fn check_bounds(&self, entry: &ColliderEntry, points: &[Vec3]) -> Result<(), ColliderError> {
        let limits = (MAX_COORDINATE_METERS / self.size).max(Vec3::splat(MAX_UNIT_COORDINATE));
        let is_valid = points.iter().all(|point| is_valid_vector(*point) && point.abs().cmplt(limits).all());
        if is_valid { Ok(()) } else { Err(ColliderError::OutOfBounds(entry.shape.clone())) }
    }

    /// Returns the points of the convex hull of `entry`, in the piece's unit box.
    fn compute_entry_hull(&self, entry: &ColliderEntry, loader: &mut AssetLoader) -> Result<Vec<Vec3>, ColliderError> {
        if entry.baked_path.is_some() || is_hull_shape(&entry.shape) {
            let placed = self.place_geometry(entry, loader)?;
            return Ok(placed.transform_hull(&placed.geometry.hull_points));
        }
        let points = compute_primitive_points(entry, self.scale.max_element()).ok_or_else(|| match &*entry.shape {
            "box" => ColliderError::MissingSize,
            _ => ColliderError::UnknownShape(entry.shape.clone()),
        })?;
        let transform = self.compute_entry_transform(entry);
        let points: Vec<Vec3> = points.into_iter().map(|point| transform.transform_point3(point)).collect();
        self.check_bounds(entry, &points)?;
        Ok(points)
    }

    /// Returns the shape that equals the primitive `entry`, whose hull is `points`, if that has the model's bounds.
    fn match_primitive(&self, entry: &ColliderEntry, points: &[Vec3]) -> Option<PieceShape> {
        let shape = parse_primitive_shape(&entry.shape).filter(|_| entry.baked_path.is_none())?;
        let is_near = |a: Vec3, b: Vec3| a.abs_diff_eq(b, BOUNDS_TOLERANCE_METERS);
        let min = points.iter().copied().reduce(Vec3::min)? * self.size;
        let max = points.iter().copied().reduce(Vec3::max)? * self.size;
        let is_aligned = entry.rotation.to_rotation().is_near_identity();
        let has_proportions = match shape {
            PieceShape::Sphere => is_near(self.size, self.size.yzx()),
            PieceShape::Cylinder => is_aligned && entry.axis.unwrap_or(1) == 1 && is_near(self.size, self.size.zyx()),
            _ => is_aligned,
        };
        (has_proportions && is_near(min, -self.size / 2.0) && is_near(max, self.size / 2.0)).then_some(shape)
    }

    fn build_from_entries(
        &self,
        entries: &[ColliderEntry],
        loader: &mut AssetLoader,
    ) -> Result<PieceCollision, ColliderError> {
        if entries.len() > MAX_COLLIDER_ENTRIES {
            return Err(ColliderError::TooManyEntries(entries.len()));
        }
        let hulls =
            entries.iter().map(|entry| self.compute_entry_hull(entry, loader)).collect::<Result<Vec<_>, _>>()?;
        if let [entry] = entries
            && let Some(shape) = self.match_primitive(entry, &hulls[0])
        {
            return Ok(shape.into());
        }
        let geometry = self.get_geometry()?;
        // Authored primitives define the distribution of mass too. A hull only encloses it.
        let center_of_mass = entries.iter().any(|entry| is_hull_shape(&entry.shape)).then_some(geometry.center_of_mass);
        if center_of_mass.is_some() && hulls == std::slice::from_ref(&geometry.hull_points) {
            return Ok(self.build_convex(&geometry));
        }
        let collider = Some(CustomCollider::Hulls(hulls));
        let body = BodyProperties { collider, center_of_mass, ..BodyProperties::default() };
        Ok(PieceCollision { shape: self.select_coarse_shape(&geometry), body })
    }

    /// Returns the collider that the object's `collisionSize` and `collisionOffset` describe. Returns `None` if those
    /// are the model's bounds, which Dicey Table's editor writes when the author has set nothing.
    fn create_sized_entry(&self, shape_name: Option<&str>) -> Option<ColliderEntry> {
        let physics = &self.object.physics;
        let shape = Some(shape_name.unwrap_or("box")).filter(|name| parse_primitive_shape(name).is_some())?;
        let size = physics.collision_size?.to_vec3().abs();
        let offset = physics.collision_offset.map_or(-self.model.origin, |offset| offset.to_vec3());
        let deviation = (size - self.model.info.size).abs().max((offset + self.model.origin).abs());
        let to_xyz = |vector: Vec3| Xyz { x: vector.x, y: vector.y, z: vector.z };
        ((deviation * self.scale).max_element() > BOUNDS_TOLERANCE_METERS).then(|| ColliderEntry {
            shape: shape.into(),
            size: Some(to_xyz(size)),
            radius: Some(if shape == "sphere" { size.max_element() } else { size.xz().max_element() } / 2.0),
            height: Some(size.y),
            offset: to_xyz(offset),
            ..ColliderEntry::default()
        })
    }

    fn is_slab(&self, geometry: &CollisionGeometry) -> bool {
        self.kind == PieceKind::Board && geometry.box_fill > MIN_BOARD_BOX_FILL
    }

    /// Returns the shape that viewers receive for a piece that has a custom collider.
    fn select_coarse_shape(&self, geometry: &CollisionGeometry) -> PieceShape {
        if self.is_slab(geometry) { PieceShape::Box } else { geometry.compute_coarse_shape() }
    }

    fn build_convex(&self, geometry: &CollisionGeometry) -> PieceCollision {
        let shape = if self.is_slab(geometry) { PieceShape::Box } else { geometry.select_convex_shape(self.size) };
        // A die's pips must not bias it, and the error of a sphere's facets must not make it roll.
        let is_uniform = self.kind == PieceKind::Die
            || (!matches!(shape, PieceShape::Hull(_)) && geometry.center_of_mass.length() < 0.02);
        let center_of_mass = (!is_uniform).then_some(geometry.center_of_mass);
        PieceCollision { shape, body: BodyProperties { center_of_mass, ..BodyProperties::default() } }
    }

    /// Builds a collider that follows the surface of `source`. A piece that starts fixed gets the triangles if the
    /// author requested them or if the convex parts are less accurate, and keeps the parts for when it is unlocked.
    fn build_concave(&self, source: &PlacedGeometry, is_mesh_requested: bool) -> Result<PieceCollision, ColliderError> {
        let geometry = self.get_geometry()?;
        let is_static = self.object.physics.is_fixed();
        let is_fixed = is_static || self.object.locked;
        let needs_parts = !is_fixed || (!is_static && source.geometry.has_hollow());
        let hulls = if needs_parts { source.list_convex_parts() } else { Vec::new() };
        let are_parts_accurate =
            needs_parts && source.geometry.get_convex_parts().is_none_or(|parts| parts.is_accurate);

        let mut collision = self.build_convex(&geometry);
        if !hulls.is_empty() || is_static {
            collision.shape = self.select_coarse_shape(&geometry);
            collision.body.center_of_mass = Some(geometry.center_of_mass);
        }
        if is_fixed && (is_mesh_requested || !are_parts_accurate) {
            collision.body.collider = Some(CustomCollider::Mesh(source.list_triangles()));
            collision.body.unlocked_hulls = hulls;
        } else if !hulls.is_empty() {
            collision.body.collider = Some(CustomCollider::Hulls(hulls));
        }
        Ok(collision)
    }

    fn build_automatic(&self) -> Result<PieceCollision, ColliderError> {
        let geometry = self.get_geometry()?;
        if self.kind == PieceKind::Die || !geometry.has_hollow() {
            return Ok(self.build_convex(&geometry));
        }
        self.build_concave(&PlacedGeometry { geometry, transform: None }, false)
    }

    /// Returns `None` if the author has chosen no collider.
    fn build_authored(&self, loader: &mut AssetLoader) -> Result<Option<PieceCollision>, ColliderError> {
        let entries = &self.model.meta.collider.entries[..];
        let object_shape = self.object.physics.collision_shape.as_deref();
        let shape_name = object_shape.or(self.model.meta.collision_shape.as_deref());
        let mesh_entry = entries.iter().find(|entry| entry.shape == "mesh");
        let is_fixed = self.object.locked || self.object.physics.is_fixed();

        let collision = if mesh_entry.is_some() || (shape_name == Some("mesh") && (is_fixed || entries.is_empty())) {
            let source = self.place_geometry(mesh_entry.unwrap_or(&ColliderEntry::default()), loader)?;
            self.build_concave(&source, true)?
        } else if entries.len() > usize::from(object_shape.and_then(parse_primitive_shape).is_some()) {
            self.build_from_entries(entries, loader)?
        } else if let Some(entry) = self.create_sized_entry(shape_name) {
            self.build_from_entries(&[entry], loader)?
        } else if let Some(shape) = shape_name.and_then(parse_primitive_shape) {
            shape.into()
        } else {
            match shape_name {
                None | Some("auto") => return Ok(None),
                // A capsule without dimensions is fitted to the model, as a hull is.
                Some(name) if is_hull_shape(name) || name == "capsule" => self.build_convex(&*self.get_geometry()?),
                Some(name) => return Err(ColliderError::UnknownShape(name.into())),
            }
        };
        Ok(Some(collision))
    }
}

/// `scale` is metres per model unit, and `size` is the piece's size in metres. Invalid settings are reported in
/// `loader.warnings`, and the piece then gets the collider that it would have without them.
pub(super) fn build_collision(
    object: &SceneObject,
    kind: PieceKind,
    model: &Model,
    scale: Vec3,
    size: Vec3,
    loader: &mut AssetLoader,
) -> PieceCollision {
    // The caller rejects a piece whose size is out of range.
    if !is_valid_vector(size) {
        return PieceShape::Box.into();
    }
    let builder = CollisionBuilder { object, kind, model, scale: scale.max(Vec3::splat(1e-9)), size };
    let authored = builder.build_authored(loader).unwrap_or_else(|error| {
        let warning = format!("{}: its collider settings are not used, because {error}", model.path);
        if !loader.warnings.contains(&warning) {
            loader.warnings.push(warning);
        }
        None
    });
    // A model without usable triangles is invisible, and only its bounds are known.
    authored.or_else(|| builder.build_automatic().ok()).unwrap_or_else(|| PieceShape::Box.into())
}
