//! The parts of a scene file that describe the table, the room and the lights.

use super::MaterialSlotMap;
use super::values::{Xyz, deserialize_or_default};
use crate::pack::parse_hex_color;
use crate::table::Color;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[derive(Deserialize)]
pub(crate) struct TablePack {
    pub surface: SurfaceSettings,
    #[serde(default)]
    pub collider: Value,
    pub model: Option<ModelPlacement>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SurfaceSettings {
    #[serde(default)]
    pub surface_y: f32,
    pub half_x: f32,
    pub half_z: f32,
    pub corner: Option<f32>,
    #[serde(default, deserialize_with = "deserialize_hex_color")]
    pub color: Option<Color>,
}

fn deserialize_hex_color<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Color>, D::Error> {
    let text = String::deserialize(deserializer)?;
    parse_hex_color(&text).map(Some).ok_or_else(|| D::Error::custom("a colour is written as \"#rrggbb\""))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct EnvironmentSettings {
    pub table_surface_color: Option<String>,
    pub table_surface_texture_asset_id: Option<String>,
    pub ambient_color: Option<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub fog_enabled: bool,
    pub fog_color: Option<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub fog_density: f32,
    pub skybox_asset_id: Option<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub skybox_rotation: Xyz,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct RoomSettings {
    #[serde(deserialize_with = "deserialize_or_default")]
    pub floor: WallMaterial,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub ceiling: WallMaterial,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub walls: Vec<NamedWall>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub lights: Vec<LightEntry>,
    pub exterior: Option<Exterior>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct WallMaterial {
    pub color: Option<String>,
    pub texture_asset_id: Option<String>,
    pub texture_tiling: Option<f32>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub hidden: bool,
}

impl WallMaterial {
    pub(crate) fn is_default(&self) -> bool {
        self.color.is_none() && self.texture_asset_id.is_none() && !self.hidden
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct NamedWall {
    pub id: String,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub material: WallMaterial,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Exterior {
    pub ground: String,
    pub color: Option<String>,
    pub extent: Option<f32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LightEntry {
    pub r#type: String,
    pub color: Option<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub intensity: f32,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub position: Xyz,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub rotation: Xyz,
    pub range: Option<f32>,
    pub inner_cone_angle: Option<f32>,
    pub outer_cone_angle: Option<f32>,
    pub falloff_mode: Option<String>,
    /// What the light shines on: `scene`, `table` or `game`. The default is all three.
    pub layers: Option<Vec<String>>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub cast_shadows: bool,
    /// The fraction of the light that a shadow removes.
    pub shadow_intensity: Option<f32>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub follow_sky_rotation: bool,
}

impl LightEntry {
    pub(crate) fn is_directional(&self) -> bool {
        self.r#type == "directional"
    }

    pub(crate) fn affects_layer(&self, layer: &str) -> bool {
        self.layers.as_ref().is_none_or(|layers| layers.iter().any(|name| name == layer))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct RoomPack {
    #[serde(deserialize_with = "deserialize_or_default")]
    pub decor: Vec<ModelPlacement>,
}

/// The path and the transform of a table's model, an item of a room's decor, or a part of an assembly.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ModelPlacement {
    #[serde(alias = "model")]
    #[serde(deserialize_with = "deserialize_or_default")]
    pub model_path: String,
    #[serde(alias = "offset")]
    #[serde(deserialize_with = "deserialize_or_default")]
    pub position: Xyz,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub rotation: Xyz,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub yaw: f32,
    pub scale: Option<Xyz>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub material_slots: MaterialSlotMap,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct ModelAssembly {
    pub parts: Vec<ModelPlacement>,
}
