//! [`Dependencies`], the files that an import looked for, whether or not it found them.

use super::paths::{is_image_path, lowercase_extension, normalize_path};
use crate::table::ScriptSet;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Decides whether a change to a file could change a pack's game. All of its paths are normalized.
#[derive(Clone, Default)]
pub struct Dependencies {
    paths: BTreeSet<String>,
    /// The directories in which any card list, image or model is used. Each ends with a slash.
    directories: BTreeSet<String>,
    /// The scripts' code in lower case, which may name the files of the pieces that they spawn.
    script_texts: Vec<Arc<str>>,
}

fn is_media_path(path: &str) -> bool {
    is_image_path(path) || ["csv", "glb"].contains(&&*lowercase_extension(path))
}

impl Dependencies {
    pub(super) fn add_path(&mut self, path: &str) {
        self.paths.insert(normalize_path(path));
    }

    pub(super) fn add_directory(&mut self, path: &str) {
        self.directories.insert(normalize_path(path) + "/");
    }

    pub(super) fn add_scripts(&mut self, script_set: &ScriptSet) {
        for script in script_set.scripts.iter().chain(script_set.mods.iter().map(|entry| &entry.script)) {
            for text in script.code.list_texts() {
                self.script_texts.push(text.to_lowercase().into());
            }
        }
    }

    /// Adds the paths and directories of `other`.
    pub fn extend(&mut self, other: Self) {
        self.paths.extend(other.paths);
        self.directories.extend(other.directories);
    }

    /// Returns whether the import asked for `path`, or a script names that media file or its directory.
    pub fn is_requested(&self, path: &str) -> bool {
        let path = normalize_path(path);
        let name = path.rfind('/').map_or(&*path, |index| &path[..=index]);
        self.paths.contains(&path) || (is_media_path(&path) && self.script_texts.iter().any(|text| text.contains(name)))
    }

    /// Returns whether `path` is requested, or would be found by listing a directory.
    pub fn includes(&self, path: &str) -> bool {
        let normalized = normalize_path(path);
        let mut directories = normalized.match_indices('/').map(|(index, _)| &normalized[..=index]);
        (is_media_path(path) && directories.any(|directory| self.directories.contains(directory)))
            || self.is_requested(path)
    }
}
