//! A pack's manifest: its description, entry points, sound sets and variants.

use super::values::deserialize_or_default;
use crate::table::{PhysicalMaterial, SoundAction};
use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Manifest {
    pub id: Option<String>,
    pub name: Option<String>,
    pub r#type: Option<String>,
    pub summary: Option<String>,
    pub description: Option<String>,
    pub license: Option<String>,
    pub cover_image: Option<String>,
    pub players: Option<PlayerRange>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub rules: Vec<RulesDocument>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub credits: Vec<Credit>,
    /// If true, the files in `decks`, `boards` and `pieces` are placed on the table.
    pub auto_place: bool,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub entry: EntryPoints,
    pub sound_sets: Vec<SoundSetEntry>,
    pub capabilities: Option<Capabilities>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub variants: Vec<VariantInfo>,
    // `game_config` reads these, and skips what is malformed.
    pub bots: Value,
    pub setup_options: Value,
    pub lobby_requirements: Value,
    pub game_decks: Value,
    pub dice_clear_after_seconds: Value,
}

#[derive(Clone, Copy, Deserialize)]
pub(crate) struct PlayerRange {
    pub min: Option<u32>,
    pub max: Option<u32>,
}

#[derive(Deserialize)]
pub(crate) struct RulesDocument {
    pub path: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Credit {
    pub title: Option<String>,
    pub creator: Option<String>,
    pub license_name: Option<String>,
    pub source_url: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Capabilities {
    pub allowed: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct VariantInfo {
    pub id: String,
    pub name: Option<String>,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub rules_enforced: bool,
    pub ranking: Value,
}

/// A set of sound files. If it has both `material` and `action`, it replaces the built-in set for that pair.
#[derive(Deserialize)]
pub(crate) struct SoundSetEntry {
    pub name: String,
    pub material: Option<PhysicalMaterial>,
    pub action: Option<SoundAction>,
    /// The paths of the clips.
    pub variants: Vec<String>,
}

/// The paths of the scene file (`setup`) and of the mod's script.
#[derive(Default, Deserialize)]
pub(crate) struct EntryPoints {
    pub setup: Option<String>,
    pub script: Option<String>,
}
