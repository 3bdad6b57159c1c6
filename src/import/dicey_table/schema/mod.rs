//! The parts of Dicey Table's JSON files that Baize reads, in the files' units: feet and degrees.
//!
//! The JSON keys are derived from the field names, so a renamed field needs `#[serde(rename)]`.

mod deck;
mod environment;
mod manifest;
mod model;
mod object;
mod scene;
mod values;
mod zones;

pub(super) use deck::{CardDefinition, CardEntry, CardSheet, CustomDeck};
pub(super) use environment::{
    EnvironmentSettings, LightEntry, ModelAssembly, ModelPlacement, RoomPack, RoomSettings, SurfaceSettings, TablePack,
    WallMaterial,
};
pub(super) use manifest::{Credit, Manifest, SoundSetEntry, VariantInfo};
pub(super) use model::{ColliderEntry, ModelMeta, NamedMaterial, TriggerEntry};
pub(super) use object::MaterialSlotMap;
pub use object::SceneObject;
pub(super) use scene::{REMOVAL_KEYS, SceneFile, SceneVariants, ScriptEntry};
pub use values::Xyz;
pub(super) use zones::{SeatZones, SnapGrid, SnapPointEntry, ZoneEntry};
