//! The operations on [`crate::pack`]'s types that depend on a pack's format. Each forwards to an importer.

use super::dicey_table;
use crate::pack::{AssetLoader, AssetSource, MissingPack, Pack, PackError, PackSummary, Problem, make_bundled_path};
use crate::table::{Card, Game};
use glam::Vec3;
use std::path::Path;

impl AssetSource {
    /// Opens a directory, a zip, or a path from [`make_bundled_path`].
    pub fn open(path: &Path) -> Result<Self, PackError> {
        Self::open_with_manifest(path, dicey_table::MANIFEST_FILE_NAME)
    }

    /// Opens the pack in `subdirectory` of a repository's zip, whose entries are all in one top directory.
    pub fn open_zip_subdirectory(zip_path: &Path, subdirectory: &str) -> Result<Self, PackError> {
        Self::open_zip_with_manifest(zip_path, subdirectory, dicey_table::MANIFEST_FILE_NAME)
    }

    /// Lists the table and the room that this game names and the directory `library` lacks. `origin` is the absolute path
    /// or the `github:owner/repo` that the game was added from.
    pub fn list_missing_packs(&self, origin: &str, library: &Path) -> Result<Vec<MissingPack>, PackError> {
        dicey_table::list_missing_packs(self, origin, library)
    }

    /// Returns true if these are the files of `missing_pack`.
    pub fn provides_pack(&self, missing_pack: &MissingPack) -> Result<bool, PackError> {
        dicey_table::is_referenced_pack(self, &missing_pack.id, missing_pack.role)
    }

    /// Returns the path of the manifest, and its text with the pack's name changed to `name`.
    pub fn serialize_renamed_manifest(&self, name: &str) -> Result<(&'static str, String), PackError> {
        Ok((dicey_table::MANIFEST_FILE_NAME, dicey_table::serialize_renamed_manifest(self, name)?))
    }
}

impl Pack {
    /// Imports the default variant of a directory, a zip, or a path from [`make_bundled_path`].
    pub fn open(path: &Path) -> Result<Self, PackError> {
        Self::open_with(path, None, None)
    }

    /// Returns `None` if there is no bundled game called `name`.
    pub fn open_bundled(name: &str) -> Option<Self> {
        Self::open(&make_bundled_path(name)).inspect_err(|error| tracing::debug!("cannot open a game: {error}")).ok()
    }

    /// Imports `variant` of the pack at `path`. The table and room packs that it refers to are searched for in its
    /// parent directory, and then in the directory `library`.
    pub fn open_with(path: &Path, variant: Option<&str>, library: Option<&Path>) -> Result<Self, PackError> {
        Self::import(AssetSource::open(path)?, path, variant, library)
    }

    /// As [`Self::open_with`], for `files` that have been opened from `path`.
    pub fn import(
        files: AssetSource,
        path: &Path,
        variant: Option<&str>,
        library: Option<&Path>,
    ) -> Result<Self, PackError> {
        dicey_table::import_pack(files, path, variant, library)
    }

    /// Returns the paths of the manifest and the scene file, if the pack has them.
    pub fn list_structural_paths(&self) -> Vec<String> {
        let paths = [dicey_table::MANIFEST_FILE_NAME, &self.scene_path].into_iter();
        paths.filter(|path| self.files().is_some_and(|files| files.has_file(path))).map(String::from).collect()
    }

    /// Lists what the import of this variant ignored, replaced or could not resolve. `check_card` returns the problems
    /// of drawing a card of the given size that has no image.
    pub fn list_problems(&mut self, check_card: fn(&Card, Vec3) -> Vec<String>) -> Result<Vec<Problem>, PackError> {
        dicey_table::list_problems(self, check_card)
    }

    /// Also loads the assets of the pieces in `game`, a saved game that started from this pack.
    pub fn with_saved_game_assets(mut self, game: &Game) -> Self {
        dicey_table::load_saved_game_assets(game, &mut self.asset_loader);
        self
    }

    /// Returns the path of the pack's scene file, and its new text, which has the pieces of `game`.
    pub fn serialize_scene(self, game: &Game) -> Result<(String, String), PackError> {
        let original = self.game.clone();
        self.serialize_scene_changes(&original, game)
    }

    /// As [`Self::serialize_scene`], for a game that was `edited` from the version `original` of this pack. Objects
    /// that the scene file has gained since then are kept.
    pub fn serialize_scene_changes(mut self, original: &Game, edited: &Game) -> Result<(String, String), PackError> {
        let text = dicey_table::serialize_scene(&mut self, original, edited)?;
        Ok((self.scene_path, text))
    }
}

impl PackSummary {
    /// Describes the pack at `path` without building its scene.
    pub fn read(path: &Path) -> Result<Self, PackError> {
        dicey_table::read_summary(&AssetSource::open(path)?, path)
    }
}

impl AssetLoader {
    /// Creates a loader for the pieces that are spawned during a game of the pack at `path`. If `path` is `None` or
    /// cannot be opened, the loader has no files.
    pub fn from_pack_path(path: Option<&Path>) -> Self {
        match path.map(AssetSource::open) {
            Some(Ok(files)) => dicey_table::create_spawn_loader(files),
            Some(Err(error)) => {
                tracing::info!("spawned pieces cannot use the pack's files: {error}");
                Self::default()
            }
            None => Self::default(),
        }
    }
}
