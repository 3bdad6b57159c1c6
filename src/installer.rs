//! Adds a pack to the library from a directory, a zip or GitHub. `baize add` and the menu both call [`add_pack`],
//! and then [`add_missing_pack`] for each table or room of that game that the user agrees to add.

use crate::net::{GithubError, GithubSource};
use crate::pack::{AssetSource, LFS_POINTER_MESSAGE, MAX_PACK_BYTES, MissingPack, Pack, PackError, PackSummary};
use crate::storage::Storage;
use crate::table::ScriptCode;
use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Debug, thiserror::Error)]
#[error("{location} can't be added: {cause}.")]
pub(crate) struct AddPackError {
    location: String,
    #[source]
    cause: InstallError,
}

#[derive(Debug, thiserror::Error)]
enum InstallError {
    #[error("there is no such folder or zip")]
    NotFound(#[source] io::Error),
    /// The message names a file that the opening scene needs, and that is a Git LFS pointer.
    #[error("{0}")]
    LfsPointer(String),
    #[error("it is not the {} pack {}", .0.role, .0.id)]
    UnexpectedPack(MissingPack),
    #[error(transparent)]
    Pack(#[from] PackError),
    #[error(transparent)]
    Github(#[from] GithubError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub(crate) struct AddedPack {
    /// The pack's directory in the library.
    pub path: PathBuf,
    /// For the user.
    pub message: String,
}

/// Copies the pack at `source` into the library if it opens. `progress` is called with the bytes downloaded so far.
pub(crate) fn add_pack(source: &str, storage: &Storage, progress: impl FnMut(u64)) -> Result<AddedPack, AddPackError> {
    add_from_source(source.trim(), None, storage, progress)
        .map_err(|cause| AddPackError { location: source.into(), cause })
}

/// As [`add_pack`], for the source of `missing_pack`, which is refused if it holds another pack. Returns `None` if
/// `missing_pack` has no source.
pub(crate) fn add_missing_pack(
    missing_pack: &MissingPack,
    storage: &Storage,
    progress: impl FnMut(u64),
) -> Option<Result<AddedPack, AddPackError>> {
    let source = missing_pack.source.as_deref()?;
    let result = add_from_source(source, Some(missing_pack), storage, progress);
    Some(result.map_err(|cause| AddPackError { location: source.into(), cause }))
}

fn add_from_source(
    source: &str,
    expected: Option<&MissingPack>,
    storage: &Storage,
    progress: impl FnMut(u64),
) -> Result<AddedPack, InstallError> {
    if let Some(github) = GithubSource::parse(source)? {
        return add_from_github(&github, expected, storage, progress);
    }
    let path = Path::new(source).canonicalize().map_err(InstallError::NotFound)?;
    install_pack(&path, &path.display().to_string(), expected, storage)
}

fn add_from_github(
    github: &GithubSource,
    expected: Option<&MissingPack>,
    storage: &Storage,
    progress: impl FnMut(u64),
) -> Result<AddedPack, InstallError> {
    fs::create_dir_all(&storage.library.0)?;
    let mut zip = tempfile::NamedTempFile::with_prefix_in(".", &storage.library.0)?;
    let subdirectory = github.download_zip(&mut zip, MAX_PACK_BYTES, progress)?;
    let origin = format!("github:{}", github.repository.to_lowercase());
    if subdirectory.is_empty() {
        return install_pack(zip.path(), &origin, expected, storage);
    }
    let files = AssetSource::open_zip_subdirectory(zip.path(), subdirectory)?;
    let unpacked = storage.library.extract_to_temp_directory(&files)?;
    install_pack(unpacked.path(), &format!("{origin}/{subdirectory}"), expected, storage)
}

/// Copies the pack at `path` into the library, replacing an entry of the same `origin`.
fn install_pack(
    path: &Path,
    origin: &str,
    expected: Option<&MissingPack>,
    storage: &Storage,
) -> Result<AddedPack, InstallError> {
    let files = AssetSource::open(path)?;
    if let Some(expected) = expected
        && !files.provides_pack(expected)?
    {
        return Err(InstallError::UnexpectedPack(expected.clone()));
    }
    if let Some(problem) = find_lfs_problem(Pack::open_with(path, None, Some(&storage.library.0))?) {
        return Err(InstallError::LfsPointer(problem));
    }
    let PackSummary { name, is_game, .. } = PackSummary::read(path)?;
    let directory = storage.library.add_pack(&files, &name, origin)?;
    let entry = directory.file_name().unwrap_or_default().to_string_lossy();
    let message =
        if is_game { format!("Added {name}, as {entry}") } else { format!("Added {name}, for the games that name it") };
    // The opening scene does not use these, but a script, a variant or another pack may.
    let message = match &files.list_lfs_pointers()[..] {
        [] => message,
        [only] => format!("{message}, without {only}: {LFS_POINTER_MESSAGE}"),
        [first, others @ ..] => format!("{message}, without {first} and {} more: {LFS_POINTER_MESSAGE}", others.len()),
    };
    Ok(AddedPack { path: directory, message })
}

/// Returns the error for the first of the pack's models, sounds, images and scripts that is a Git LFS pointer.
fn find_lfs_problem(pack: Pack) -> Option<String> {
    let script_set = pack.game.script_set.clone();
    let (assets, mut problems) = pack.into_assets();
    problems.extend(
        assets
            .image_sources
            .values()
            .filter_map(|image| image.read_digest_and_size().err())
            .map(|error| error.to_string()),
    );
    for script in script_set.scripts.iter().chain(script_set.mods.iter().map(|entry| &entry.script)) {
        if let ScriptCode::Missing(cause) = &script.code {
            problems.push(cause.clone());
        }
    }
    problems.into_iter().find(|problem| problem.contains(LFS_POINTER_MESSAGE))
}
