//! The objects of a scene file.

use super::values::{Xyz, deserialize_or_default};
use crate::table::{PieceKind, Seat};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

/// A piece as a scene file, a script or `baize sim` describes it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SceneObject {
    pub id: String,
    #[serde(deserialize_with = "deserialize_kind")]
    pub kind: Option<PieceKind>,
    pub label: Option<String>,
    pub display_name: Option<String>,
    pub position: Option<Xyz>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub rotation: Xyz,
    /// The size in feet or, if the object has a model, a factor.
    pub scale: Option<Xyz>,
    pub color: Option<String>,
    pub owner_seat: Option<Seat>,
    /// The name of the seat whose piece this is in the game.
    pub seat: Value,
    pub tooltip: Value,
    pub face_down: Option<bool>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub locked: bool,
    pub tapped: bool,
    pub stack_count: Option<usize>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub velocity: Xyz,
    #[serde(deserialize_with = "deserialize_or_default")]
    /// In radians per second.
    pub angular_velocity: Xyz,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub tags: Vec<String>,
    pub parent_id: Option<String>,
    pub material: Option<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub material_slots: MaterialSlotMap,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub physics: PhysicsProperties,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub sound_set_overrides: BTreeMap<String, Value>,
    pub container: Value,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub metadata: Map<String, Value>,
}

/// Reads an unknown kind as `custom`, so that a pack of a later editor still opens.
fn deserialize_kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<PieceKind>, D::Error> {
    let name = Option::<String>::deserialize(deserializer)?;
    Ok(name.map(|name| PieceKind::from_name(&name).unwrap_or(PieceKind::Custom)))
}

impl SceneObject {
    /// Returns null if the metadata has no `key`.
    pub(crate) fn metadata_value(&self, key: &str) -> &Value {
        self.metadata.get(key).unwrap_or(&Value::Null)
    }
}

/// An object's rigid body and collider.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PhysicsProperties {
    pub body_type: Option<String>,
    pub friction: Option<f32>,
    pub restitution: Option<f32>,
    pub collision_shape: Option<String>,
    pub collision_size: Option<Xyz>,
    pub collision_offset: Option<Xyz>,
    pub collision_enabled: Option<bool>,
    pub rigidbody_enabled: Option<bool>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub weld_children: bool,
}

impl PhysicsProperties {
    pub fn is_fixed(&self) -> bool {
        self.body_type.as_deref() == Some("static") || self.rigidbody_enabled == Some(false)
    }
}

/// Maps the name of a material in a GLB file to the id of the scene's material that replaces it.
pub(crate) type MaterialSlotMap = BTreeMap<String, Option<String>>;
