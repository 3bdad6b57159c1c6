//! The table and room packs that a game names in `packRefs`: finding them on disk, and listing those that the library
//! lacks with the source that each can be added from. Nothing here uses the network.

use super::manifest::MANIFEST_FILE_NAME;
use super::schema::Manifest;
use crate::pack::{AssetSource, MissingPack, PackError};
use crate::table::sanitize_line;
use serde_json::Value;
use std::path::{Path, PathBuf};

/// The start of the ids of the packs that are built into Dicey Table.
pub(super) const PLATFORM_PACK_PREFIX: &str = "diceytable.";
/// The limit on the entries that are examined in each search directory.
const MAX_SCANNED_PACKS: usize = 1000;
/// A reference has no repository, so Baize knows those of the published tables and rooms.
const PUBLISHED_OWNER: &str = "MatthewLarson";
/// The published packs whose repository is named after their id.
const PUBLISHED_IDS: [&str; 10] = [
    "central-park",
    "diceytable-validation-room",
    "go-table",
    "modern-room",
    "modern-table",
    "modern-table-round",
    "poker-table",
    "space-hangar",
    "square-table",
    "traditional-chinese-courtyard",
];
/// The id and the repository of each other published pack.
const RENAMED_PACKS: [(&str, &str); 1] = [("Casino", "poker")];

/// Returns true if `files` are those of a pack with this `id` and `role`.
pub(crate) fn is_referenced_pack(files: &AssetSource, id: &str, role: &str) -> Result<bool, PackError> {
    let manifest: Manifest = files.read_json(MANIFEST_FILE_NAME)?;
    Ok(manifest.id.as_deref() == Some(id) && manifest.r#type == Some(format!("{role}-pack")))
}

/// Returns the path and the files of the first pack with this `id` and `role`. Directories that are named `id` are
/// tried first, and those that cannot be read are skipped.
pub(super) fn find_pack(id: &str, role: &str, search_directories: &[PathBuf]) -> Option<(PathBuf, AssetSource)> {
    let mut candidates: Vec<PathBuf> = search_directories
        .iter()
        .flat_map(|directory| directory.read_dir().into_iter().flatten().take(MAX_SCANNED_PACKS))
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.join(MANIFEST_FILE_NAME).is_file())
        .collect();
    candidates.sort_by_key(|path| !path.ends_with(id));
    for path in candidates {
        let opened = AssetSource::open_with_manifest(&path, MANIFEST_FILE_NAME)
            .and_then(|files| Ok(is_referenced_pack(&files, id, role)?.then_some(files)));
        match opened {
            Ok(Some(files)) => return Some((path, files)),
            Ok(None) => {}
            Err(error) => tracing::debug!("skipping the pack at {path:?}: {error}"),
        }
    }
    None
}

/// Returns the `github:` source of the pack `id`. A pack that is not a published one is expected beside the game's own
/// repository, whose owner is `game_owner`.
fn find_github_source(id: &str, commit: Option<&str>, game_owner: Option<&str>) -> Option<String> {
    let renamed = RENAMED_PACKS.iter().find(|(renamed_id, _)| *renamed_id == id).map(|(_, name)| *name);
    let is_repository_name = id.starts_with(|first: char| first.is_ascii_alphanumeric())
        && id.len() <= 100
        && id.chars().all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character));
    let repository = match renamed.or(PUBLISHED_IDS.contains(&id).then_some(id)) {
        Some(name) => format!("{PUBLISHED_OWNER}/{name}"),
        None => format!("{}/{id}", game_owner.filter(|_| is_repository_name)?),
    };
    match commit {
        None => Some(format!("github:{repository}")),
        Some(commit) => {
            let is_hash = (7..=64).contains(&commit.len()) && commit.chars().all(|digit| digit.is_ascii_hexdigit());
            is_hash.then(|| format!("github:{repository}@{commit}"))
        }
    }
}

/// The part of a scene file that [`list_missing_packs`] reads.
#[derive(serde::Deserialize)]
struct SceneReferences {
    #[serde(default, rename = "packRefs")]
    references: Option<Vec<Value>>,
}

/// Lists the table and the room that the game in `files` names and `library` lacks. `origin` is the absolute path or the
/// `github:owner/repo` that the game was added from.
pub(crate) fn list_missing_packs(
    files: &AssetSource,
    origin: &str,
    library: &Path,
) -> Result<Vec<MissingPack>, PackError> {
    let scene_path = Manifest::load(files)?.make_scene_path("");
    if !files.has_file(&scene_path) {
        return Ok(Vec::new());
    }
    let references = files.read_json::<SceneReferences>(&scene_path)?.references.unwrap_or_default();
    let game_owner = origin.strip_prefix("github:").and_then(|repository| repository.split('/').next());
    let origin_directory = Path::new(origin).parent().filter(|parent| parent.is_absolute()).map(PathBuf::from);
    let find_missing_pack = |role: &'static str| {
        let (id, reference) =
            references.iter().filter(|reference| reference["role"] == role).find_map(|reference| {
                Some((reference["packId"].as_str().filter(|id| !id.starts_with(PLATFORM_PACK_PREFIX))?, reference))
            })?;
        if find_pack(id, role, &[library.into()]).is_some() {
            return None;
        }
        let commit = reference["commitSha"].as_str().filter(|commit| !commit.is_empty());
        let sibling = find_pack(id, role, origin_directory.as_slice()).map(|(path, _)| path.display().to_string());
        let source = sibling.or_else(|| find_github_source(id, commit, game_owner));
        Some(MissingPack { role, id: sanitize_line(id), source })
    };
    Ok(["table", "room"].into_iter().filter_map(find_missing_pack).collect())
}
