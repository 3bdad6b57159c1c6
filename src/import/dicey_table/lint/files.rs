//! Reports the files in `decks`, `boards` and `pieces`, and in a deck's directory, that do not reach the table.

use super::linter::{Linter, quote_value};
use crate::import::dicey_table::auto_place::{PlaceableSource, SourceType, list_placeable_sources};
use crate::import::dicey_table::schema::{Manifest, SceneFile, SceneObject};
use crate::pack::{Dependencies, Problem, normalize_path};
use std::collections::BTreeSet;

/// Returns whether `path` or one of its directories is in `paths`.
fn is_within(path: &str, paths: &BTreeSet<String>) -> bool {
    paths.contains(path) || path.match_indices('/').any(|(index, _)| paths.contains(&path[..index]))
}

impl Linter {
    /// Returns whether automatic placement could make an object with this `id`.
    pub(super) fn has_placeable_source(&self, id: &str) -> bool {
        list_placeable_sources(&self.files).iter().any(|source| source.name() == id || source.path == id)
    }

    pub(super) fn check_skipped_files(
        &mut self,
        manifest: &Manifest,
        scene_file: &SceneFile,
        dependencies: &Dependencies,
    ) {
        let paths = self.files.list_paths();
        let normalized_paths: BTreeSet<String> = paths.iter().map(|path| normalize_path(path)).collect();
        for (index, path) in scene_file.unplaced.iter().enumerate() {
            let normalized = normalize_path(path);
            let prefix = format!("{normalized}/");
            let is_directory =
                normalized_paths.range(prefix.clone()..).next().is_some_and(|next| next.starts_with(&prefix));
            if !normalized_paths.contains(&normalized) && !is_directory {
                let message = format!("the pack has no file {}", quote_value(path));
                self.problems.push(Problem::new(&manifest.make_scene_path(""), &format!("unplaced[{index}]"), message));
            }
        }

        let list_sources = |objects: &[SceneObject], source_types: &[SourceType]| -> BTreeSet<String> {
            let values = source_types
                .iter()
                .flat_map(|source_type| objects.iter().map(|object| object.metadata_value(source_type.metadata_key())));
            values.filter_map(|path| path.as_str()).map(normalize_path).collect()
        };
        let deck_paths = list_sources(&scene_file.objects, &[SourceType::Deck]);
        let mut omitted_paths = list_sources(&scene_file.removed_objects, &SourceType::ALL);
        omitted_paths.extend(scene_file.unplaced.iter().map(|path| normalize_path(path)));
        let links = self.files.list_symbolic_links();
        for path in paths.iter().chain(&links) {
            let normalized = normalize_path(path);
            let is_placed = SourceType::is_in_placed_directory(&normalized);
            if dependencies.is_requested(path) || is_within(&normalized, &omitted_paths) {
                continue;
            }
            let source = PlaceableSource::from_path(path.clone());
            let reason = match &source {
                _ if !is_placed && !is_within(&normalized, &deck_paths) => continue,
                _ if links.contains(path) => "it is a symbolic link",
                Some(source) if scene_file.removed_ids.contains(source.name()) => continue,
                Some(_) if manifest.auto_place => "no card has it as its image",
                Some(_) => "no object uses it, and the manifest's autoPlace is not true",
                None if is_placed && !manifest.auto_place && !is_within(&normalized, &deck_paths) => continue,
                None if normalized.starts_with("boards/") => "a board is a PNG, JPEG or WebP file directly in boards",
                None if normalized.starts_with("pieces/") => "a piece is a GLB or glTF file directly in pieces",
                None => "a deck is a CSV file, or a directory of PNG, JPEG or WebP files",
            };
            self.problems.push(Problem::new(path, "", format!("the file is skipped: {reason}")));
        }
    }
}
