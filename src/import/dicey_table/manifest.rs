//! Reads a pack's [`Manifest`], and the scene file and the rules that it refers to.

use super::auto_place::list_placeable_sources;
use super::schema::{Manifest, SceneFile};
use crate::pack::{AssetSource, PackError, markdown_to_text};
use serde_json::{Map, Value};

/// The file that marks the root of a Dicey Table pack.
pub const MANIFEST_FILE_NAME: &str = "diceytable.mod.json";
const DEFAULT_SCENE_FILE_NAME: &str = "setup.json";
pub(super) const MAX_RULES_DOCUMENTS: usize = 16;

/// Returns the text of the manifest of `files`, with its `name` replaced.
pub(crate) fn serialize_renamed_manifest(files: &AssetSource, name: &str) -> Result<String, PackError> {
    let mut manifest: Map<String, Value> = files.read_json(MANIFEST_FILE_NAME)?;
    manifest.insert("name".into(), name.into());
    Ok(format!("{:#}", Value::Object(manifest)))
}

impl Manifest {
    /// Reads the manifest. A directory of decks, boards or pieces without one gets a default that places them.
    pub(super) fn load(files: &AssetSource) -> Result<Self, PackError> {
        let directory_name = files.directory().and_then(|directory| directory.file_name()?.to_str()).map(String::from);
        if !files.has_file(MANIFEST_FILE_NAME) && !list_placeable_sources(files).is_empty() {
            return Ok(Self { name: directory_name, auto_place: true, ..Self::default() });
        }
        let manifest: Self = files.read_json(MANIFEST_FILE_NAME)?;
        Ok(Self { name: manifest.name.or(manifest.id.clone()).or(directory_name), ..manifest })
    }

    /// Returns the scene file's path. `mount_prefix` is that of this manifest's pack, and empty for the game's own.
    pub(super) fn make_scene_path(&self, mount_prefix: &str) -> String {
        format!("{mount_prefix}{}", self.entry.setup.as_deref().unwrap_or(DEFAULT_SCENE_FILE_NAME))
    }

    /// Reads the scene file, which is optional unless the manifest names it.
    pub(super) fn load_scene_file(&self, files: &AssetSource, mount_prefix: &str) -> Result<SceneFile, PackError> {
        let path = self.make_scene_path(mount_prefix);
        if self.entry.setup.is_some() || files.has_file(&path) {
            files.read_json(&path)
        } else {
            Ok(SceneFile::default())
        }
    }

    /// Returns the text of the Markdown rules, or of the description if no rules can be read.
    pub(super) fn read_rules_text(&self, files: &AssetSource) -> String {
        let documents = self.rules.iter().take(MAX_RULES_DOCUMENTS).filter_map(|document| {
            let text = files.read_text(document.path.as_ref()?);
            text.inspect_err(|error| tracing::debug!("cannot read the rules: {error}")).ok()
        });
        let markdown = documents.reduce(|joined, document| format!("{joined}\n\n{document}"));
        markdown_to_text(markdown.as_deref().or(self.description.as_deref()).unwrap_or_default())
    }
}
