//! The result of importing a pack. Its constructors, such as [`Pack::open`], are in [`crate::import`].

use super::{AssetLoader, AssetSource, Assets, Dependencies};
use crate::table::Game;
use std::sync::Arc;

/// A game in its initial state, with the source of its assets.
pub struct Pack {
    pub game: Game,
    /// Owns the pack's [`AssetSource`], and the assets that the importer requested from it.
    pub(crate) asset_loader: AssetLoader,
    /// The path, within the pack, of the file that describes the scene.
    pub(crate) scene_path: String,
    /// The names that were generated for the objects that have no id, in the order of the objects.
    pub(crate) generated_names: Vec<Arc<str>>,
}

impl Pack {
    pub fn files(&self) -> Option<&AssetSource> {
        self.asset_loader.files()
    }

    /// Returns the files that the game depends on, including those that are read later: sounds and spawned pieces.
    pub fn collect_dependencies(&self) -> Dependencies {
        let mut dependencies = self.files().map(AssetSource::collect_dependencies).unwrap_or_default();
        for path in self.asset_loader.sound_sets.iter().flat_map(|set| &set.paths) {
            dependencies.add_path(path);
        }
        dependencies.add_scripts(&self.game.script_set);
        dependencies
    }

    /// Returns the assets that only a client needs, and a warning for each file that is missing or invalid.
    pub fn into_assets(mut self) -> (Assets, Vec<String>) {
        self.asset_loader.take_assets()
    }
}
