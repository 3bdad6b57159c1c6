//! [`PackLibrary`], the directory of the packs that a player has added. Entries whose names start with a dot are hidden.

use super::files::create_parent_directory;
use crate::pack::{
    AssetSource, BUNDLED_GAME_NAMES, MAX_PACK_BYTES, MAX_PACK_FILES, MissingPack, PackError, PackSummary,
    format_pack_limit_message, normalize_path,
};
use std::fs;
use std::io::{Error, Result};
use std::path::{Path, PathBuf};

/// The file in each pack that records the path or repository that it was added from.
const ORIGIN_FILE_NAME: &str = ".origin";
const MAX_SLUG_CHARACTERS: usize = 48;

/// The library at this path, which need not exist yet.
#[derive(Clone)]
pub struct PackLibrary(pub PathBuf);

fn slugify(name: &str) -> String {
    let lower = name.to_lowercase();
    let segments: Vec<&str> =
        lower.split(|character: char| !character.is_alphanumeric()).filter(|segment| !segment.is_empty()).collect();
    if segments.is_empty() { "game".into() } else { segments.join("-").chars().take(MAX_SLUG_CHARACTERS).collect() }
}

fn generate_candidate_paths(directory: &Path, slug: &str) -> impl Iterator<Item = PathBuf> {
    (1..).map(move |number| directory.join(if number == 1 { slug.into() } else { format!("{slug}-{number}") }))
}

impl PackLibrary {
    /// Returns the paths of the directories and zips, sorted.
    pub fn list_pack_paths(&self) -> Vec<PathBuf> {
        let entries = self.0.read_dir().into_iter().flatten().flatten();
        let mut paths: Vec<PathBuf> = entries
            .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
            .map(|entry| entry.path())
            .collect();
        paths.sort();
        paths
    }

    /// Finds a pack by its file name, or else by the name or id in its manifest.
    pub fn find_pack(&self, name: &str) -> Option<PathBuf> {
        let requested = normalize_path(name);
        if requested.is_empty() || name.contains(['/', '\\']) {
            return None;
        }
        let is_match = |candidate: &str| normalize_path(candidate) == requested;
        let matches_file_name =
            |path: &&PathBuf| path.file_name().is_some_and(|name| is_match(&name.to_string_lossy()));
        let matches_manifest = |path: &&PathBuf| {
            PackSummary::read(path)
                .is_ok_and(|summary| summary.id.iter().chain([&summary.name]).any(|name| is_match(name)))
        };
        let paths = self.list_pack_paths();
        paths.iter().find(matches_file_name).or_else(|| paths.iter().find(matches_manifest)).cloned()
    }

    /// Lists the table and the room that the library's game at `path` names, and that the library lacks.
    pub fn list_missing_packs(&self, path: &Path) -> std::result::Result<Vec<MissingPack>, PackError> {
        // A pack that was copied into the library by hand has no origin.
        let origin = fs::read_to_string(path.join(ORIGIN_FILE_NAME)).unwrap_or_default();
        AssetSource::open(path)?.list_missing_packs(&origin, &self.0)
    }

    /// Copies `files` to a hidden directory of the library, which can be renamed once it is complete.
    pub fn extract_to_temp_directory(&self, files: &AssetSource) -> Result<tempfile::TempDir> {
        fs::create_dir_all(&self.0)?;
        let directory = tempfile::TempDir::with_prefix_in(".", &self.0)?;
        let paths = files.list_paths();
        let mut total_bytes = 0;
        for path in &paths {
            let bytes = files.read_verbatim(path).map_err(Error::other)?;
            let target = directory.path().join(path);
            total_bytes += bytes.len() as u64;
            if paths.len() > MAX_PACK_FILES || total_bytes > MAX_PACK_BYTES {
                return Err(Error::other(format_pack_limit_message()));
            }
            create_parent_directory(&target)?;
            fs::write(target, bytes)?;
        }
        Ok(directory)
    }

    /// Returns a path for `name` that collides with no pack and no bundled game.
    fn find_unused_path(&self, name: &str) -> PathBuf {
        let is_bundled = |path: &PathBuf| BUNDLED_GAME_NAMES.iter().any(|game| path.ends_with(game));
        generate_candidate_paths(&self.0, &slugify(name))
            .find(|path| !path.exists() && !is_bundled(path))
            .unwrap_or_default()
    }

    /// Copies `files` into the library, and returns the pack's path. A pack of the same `origin` is moved to `.replaced`.
    pub fn add_pack(&self, files: &AssetSource, name: &str, origin: &str) -> Result<PathBuf> {
        let new = self.extract_to_temp_directory(files)?;
        fs::write(new.path().join(ORIGIN_FILE_NAME), origin)?;
        let old = self.list_pack_paths().into_iter().find(|path| {
            fs::read(path.join(ORIGIN_FILE_NAME)).is_ok_and(|recorded| recorded == origin.as_bytes())
                || path == Path::new(origin)
        });
        if let Some(old) = &old {
            let backup_directory = self.0.join(".replaced");
            let entry = old.file_name().unwrap_or_default().to_string_lossy();
            fs::create_dir_all(&backup_directory)?;
            fs::rename(
                old,
                generate_candidate_paths(&backup_directory, &entry).find(|path| !path.exists()).unwrap_or_default(),
            )?;
        }
        let directory = old.filter(|old| old.extension().is_none()).unwrap_or_else(|| self.find_unused_path(name));
        fs::rename(new.path(), &directory).map(|()| directory)
    }

    /// Copies `files` into the library as a new pack called `name`, and returns its path.
    pub fn copy_pack(&self, files: &AssetSource, name: &str) -> Result<PathBuf> {
        let new = self.extract_to_temp_directory(files)?;
        let (manifest_path, text) = files.serialize_renamed_manifest(name).map_err(Error::other)?;
        fs::write(new.path().join(manifest_path), text)?;
        let directory = self.find_unused_path(name);
        fs::rename(new.path(), &directory).map(|()| directory)
    }
}

#[cfg(test)]
mod tests {
    use super::slugify;

    #[test]
    fn slug_is_lowercase_and_never_empty() {
        assert_eq!(slugify("Five Dice (mine)"), "five-dice-mine");
        assert_eq!(slugify("../"), "game");
    }
}
