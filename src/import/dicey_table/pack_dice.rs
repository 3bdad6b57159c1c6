//! Loads the dice that a manifest lists under `dice`, which replace the built-in ones in rolls.

use super::manifest::MANIFEST_FILE_NAME;
use super::schema::SceneObject;
use crate::pack::AssetLoader;
use crate::table::{PackDie, PieceKind, Visual};
use serde_json::Value;

/// The limit on the entries that are examined.
const MAX_ENTRIES: usize = 32;

/// Returns `None` if the faces of the model at `path` can't be identified. The width is limited to that of a die which
/// fits the grid that a roll starts in.
fn load_pack_die(path: &str, preset: &Value, loader: &mut AssetLoader) -> Option<PackDie> {
    let entries = [("customModelAssetId", path.into()), ("dieFaceLayout", preset.clone())];
    let metadata = entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
    let object = SceneObject { kind: Some(PieceKind::Die), metadata, ..SceneObject::default() };
    let appearance = object.to_piece_data(loader).ok()?.definition.appearance.clone();
    let Visual::DieModel(model) = &appearance.visual else { return None };
    Some(PackDie {
        die: appearance.die()?,
        width: appearance.size.x.clamp(*PackDie::WIDTH_RANGE.start(), *PackDie::WIDTH_RANGE.end()),
        model: (**model).clone(),
        material_slots: appearance.material_slots.clone(),
    })
}

/// Returns the first die of each type. Adds a message to `loader.warnings` for each model that is not used.
pub(super) fn load_pack_dice(loader: &mut AssetLoader) -> Vec<PackDie> {
    let manifest: Value = loader.read_optional_json(MANIFEST_FILE_NAME).unwrap_or_default();
    let mut dice: Vec<PackDie> = Vec::new();
    for entry in manifest["dice"].as_array().into_iter().flatten().take(MAX_ENTRIES) {
        let Some(path) = entry["model"].as_str() else { continue };
        match load_pack_die(path, &entry["preset"], loader) {
            Some(new) if dice.iter().all(|earlier| earlier.die != new.die) => dice.push(new),
            Some(new) => loader.warnings.push(format!("{path}: rolls use only the first {} of `dice`", new.die)),
            None => loader.warnings.push(format!("{path}: the values of its faces are unknown")),
        }
    }
    dice
}
