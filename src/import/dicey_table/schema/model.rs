//! A model's sidecar file, with its colliders, triggers and material slots, and a scene's materials.

use super::MaterialSlotMap;
use super::values::{Xyz, deserialize_or_default};
use serde::Deserialize;
use serde_json::Value;

/// `X.meta.json`, beside `X.glb`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ModelMeta {
    #[serde(deserialize_with = "deserialize_or_default")]
    pub origin_authored: bool,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub triggers: Vec<TriggerEntry>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub material_slots: MaterialSlotMap,
    pub collision_shape: Option<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub collider: ColliderList,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ColliderList {
    pub entries: Vec<ColliderEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ColliderEntry {
    pub shape: String,
    pub size: Option<Xyz>,
    pub radius: Option<f32>,
    pub height: Option<f32>,
    pub axis: Option<usize>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub offset: Xyz,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub rotation: Xyz,
    pub scale: Option<Xyz>,
    pub baked_path: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct TriggerEntry {
    pub name: String,
    pub position: Xyz,
    pub rotation: Xyz,
    pub size: Xyz,
}

#[derive(Deserialize)]
pub(crate) struct NamedMaterial {
    pub id: String,
    #[serde(default)]
    pub props: Value,
}
