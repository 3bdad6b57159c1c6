//! Loads a glTF model together with the sidecar files that Dicey Table stores beside it.

use super::schema::ModelMeta;
use crate::pack::{AssetLoader, CollisionGeometry, ModelInfo};
use crate::table::PieceDefinition;
use glam::Vec3;
use std::sync::{Arc, Mutex, PoisonError, Weak};

/// Pieces share collision geometry if the natural logarithms of their sizes differ by less than this on every axis.
const MAX_LOG_SIZE_DIFFERENCE: f32 = 0.15;
/// Once a model has collision geometry for this many sizes, a piece of any other size uses the nearest.
const MAX_GEOMETRIES_PER_MODEL: usize = 6;

pub(super) struct Model {
    pub path: String,
    pub info: ModelInfo,
    /// The point that an object's `position` refers to, relative to the model's center, in the file's units.
    pub origin: Vec3,
    pub meta: ModelMeta,
    collision_geometries: Mutex<Vec<Arc<CollisionGeometry>>>,
}

impl Model {
    /// Returns the geometry for a piece whose size in metres is `size`, or `None` if the model has no usable vertices.
    pub(super) fn get_collision_geometry(&self, size: Vec3) -> Option<Arc<CollisionGeometry>> {
        let mut geometries = self.collision_geometries.lock().unwrap_or_else(PoisonError::into_inner);
        let get_difference = |geometry: &CollisionGeometry| (geometry.size / size).map(f32::ln).abs().max_element();
        if let Some(nearest) = geometries.iter().min_by(|a, b| get_difference(a).total_cmp(&get_difference(b)))
            && (get_difference(nearest) < MAX_LOG_SIZE_DIFFERENCE || geometries.len() >= MAX_GEOMETRIES_PER_MODEL)
        {
            return Some(nearest.clone());
        }
        let geometry = Arc::new(CollisionGeometry::new(&self.info.collision_mesh, size)?);
        geometries.push(geometry.clone());
        Some(geometry)
    }
}

/// Returns an existing definition that equals `definition` if it has a model, so that copies of a piece store and build
/// their collider once.
pub(super) fn intern_definition(definition: PieceDefinition, loader: &mut AssetLoader) -> Arc<PieceDefinition> {
    let Some(path) = definition.metadata.get("customModelAssetId") else { return definition.into() };
    let key = format!("{path} {:?} {}", definition.appearance.color, definition.label);
    let cached = loader.get_cached::<Weak<PieceDefinition>>(&key).and_then(|cached| cached.upgrade());
    cached.filter(|cached| **cached == definition).unwrap_or_else(|| {
        let definition = Arc::new(definition);
        loader.insert_cached(&key, Arc::downgrade(&definition));
        definition
    })
}

/// Returns the path of a sidecar file, such as `X.meta.json` for `X.glb` and the `kind` `meta`.
pub(super) fn make_sidecar_path(model_path: &str, kind: &str) -> String {
    format!("{}.{kind}.json", model_path.rsplit_once('.').map_or(model_path, |(stem, _)| stem))
}

/// Returns `None` if the model is missing or invalid. Failures are cached too, so each is reported once.
pub(super) fn get_or_load_model(path: &str, loader: &mut AssetLoader) -> Option<Arc<Model>> {
    if let Some(cached) = loader.get_cached::<Option<Arc<Model>>>(path) {
        return cached;
    }
    let model = load_model(path, loader).map(Arc::new);
    loader.insert_cached(path, model.clone());
    model
}

fn load_model(path: &str, loader: &mut AssetLoader) -> Option<Model> {
    let info = loader.load_model(path)?;
    let meta: ModelMeta = loader.read_optional_json(&make_sidecar_path(path, "meta")).unwrap_or_default();
    // By default, Dicey Table moves a model's origin to the center of its base.
    let origin = if meta.origin_authored { -info.center } else { Vec3::NEG_Y * info.size.y / 2.0 };
    Some(Model { path: path.into(), info, origin, meta, collision_geometries: Mutex::default() })
}
