//! Reads a pack's files from a directory, a zip or the executable, and never from outside the pack.
//!
//! [`AssetSource`] is a cheap handle that threads can share. Its lookups ignore letter case, the direction of slashes
//! and the Unicode form, because packs are written on one operating system and opened on another.

use super::lfs::{LFS_POINTER_MESSAGE, is_lfs_pointer};
use super::paths::{is_ignored_file, normalize_path, resolve_relative_path};
use super::{BUNDLED_PREFIX, Dependencies, PackError, find_line_number, parse_json};
use include_dir::{Dir, include_dir};
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{File, FileType};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};
use zip::ZipArchive;
use zip::result::ZipError;

pub const MAX_FILE_BYTES: u64 = 256 << 20;
pub const MAX_PACK_BYTES: u64 = 2 << 30;
pub const MAX_PACK_FILES: usize = 20_000;
pub(crate) const MAX_TEXT_BYTES: usize = 32 << 20;

static BUNDLED_GAMES: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/games");

/// Describes [`MAX_PACK_FILES`] and [`MAX_PACK_BYTES`] for an error message.
pub fn format_pack_limit_message() -> String {
    format!("a pack may have at most {MAX_PACK_FILES} files and {} GiB", MAX_PACK_BYTES >> 30)
}

/// The cause of a [`PackError`], which supplies the path.
#[derive(Debug, thiserror::Error)]
enum SourceError {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Zip(#[from] ZipError),
    #[error("it is not a whole zip file")]
    InvalidZip(#[source] ZipError),
    #[error("the zip is damaged")]
    ZipLockPoisoned,
    #[error("{}", format_pack_limit_message())]
    PackTooLarge,
    #[error("its entry {0:?} leads outside the pack")]
    EntryOutsidePack(String),
    #[error("there is no such directory")]
    MissingDirectory,
    #[error("it holds no {0}")]
    MissingManifest(String),
    #[error("it holds several packs, such as {first} and {second}: zip each on its own")]
    MultiplePacks { first: String, second: String },
    #[error("this Baize has no such game")]
    UnknownBundledGame,
    #[error("it is not a file inside the pack")]
    PathOutsidePack,
    #[error("the file is missing")]
    MissingFile,
    #[error("{LFS_POINTER_MESSAGE}")]
    LfsPointer,
    #[error("a file may be at most {} MiB", MAX_FILE_BYTES >> 20)]
    FileTooLarge,
    #[error("a text file may be at most {} MiB", MAX_TEXT_BYTES >> 20)]
    TextTooLarge,
    #[error("it is longer than it claims")]
    DeclaredSizeExceeded,
    #[error("line {line_number} is not UTF-8: save the file as UTF-8")]
    InvalidUtf8 { line_number: usize },
}

enum SourceKind {
    /// The canonical path of the pack's root.
    Directory(PathBuf),
    Zip {
        archive: Mutex<ZipArchive<File>>,
        /// Maps each path, relative to the pack's root, to the index of its entry.
        entry_indices: BTreeMap<String, usize>,
    },
    Bundled(&'static Dir<'static>),
}

/// The state that the clones of an [`AssetSource`] share.
struct SourceState {
    kind: SourceKind,
    /// Maps the result of [`normalize_path`] to the stored path. Built on the first inexact lookup.
    normalized_paths: OnceLock<HashMap<String, String>>,
    /// The paths that have been passed to [`AssetSource::read_text`].
    text_paths: Mutex<BTreeSet<String>>,
    dependencies: Mutex<Dependencies>,
}

/// Another pack, whose files appear under `prefix`.
#[derive(Clone)]
struct Mount {
    prefix: &'static str,
    source: AssetSource,
}

/// Read-only access to the files of one pack, and of the packs that are mounted in it.
#[derive(Clone)]
pub struct AssetSource {
    state: Arc<SourceState>,
    mounts: Vec<Mount>,
}

/// Maps the path of each file in `archive`, except ignored ones, to the index of its entry.
fn index_zip_entries(archive: &mut ZipArchive<File>) -> Result<BTreeMap<String, usize>, SourceError> {
    let mut entry_indices = BTreeMap::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index)?;
        // macOS writes UTF-8 names without setting the entry's UTF-8 flag.
        let name = str::from_utf8(entry.name_raw()).map(String::from).or_else(|_| entry.name().map(String::from))?;
        let Some(path) = resolve_relative_path(name.trim_end_matches(":Zone.Identifier")) else {
            return Err(SourceError::EntryOutsidePack(name));
        };
        if entry.is_file()
            && !name.ends_with('\\')
            && !is_ignored_file(name.trim_start_matches(['.', '/']))
            && !path.split('/').any(is_ignored_file)
        {
            entry_indices.insert(path, index);
        }
    }
    Ok(entry_indices)
}

/// Returns the prefix of the outermost manifest's path. Every other manifest must be below it.
fn find_zip_root<'a>(entries: &'a BTreeMap<String, usize>, manifest_name: &str) -> Result<&'a str, SourceError> {
    let mut roots: Vec<&str> = entries
        .keys()
        .filter(|path| path.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case(manifest_name)))
        .map(|path| &path[..path.len() - manifest_name.len()])
        .collect();
    roots.sort_by_key(|root| root.len());
    let root = *roots.first().ok_or_else(|| SourceError::MissingManifest(manifest_name.into()))?;
    match roots.iter().find(|other| !other.starts_with(root)) {
        Some(other) => Err(SourceError::MultiplePacks { first: root.into(), second: other.to_string() }),
        None => Ok(root),
    }
}

/// Unless `subdirectory` is empty, only the entries in that subdirectory of the zip's top directory are considered.
fn open_zip(path: &Path, subdirectory: &str, manifest_name: &str) -> Result<SourceKind, SourceError> {
    let mut archive = ZipArchive::new(File::open(path)?).map_err(SourceError::InvalidZip)?;
    if archive.len() > 2 * MAX_PACK_FILES
        || archive.decompressed_size().is_some_and(|size| size > MAX_PACK_BYTES.into())
    {
        return Err(SourceError::PackTooLarge);
    }
    let mut entries = index_zip_entries(&mut archive)?;
    if !subdirectory.is_empty() {
        let prefix = format!("{subdirectory}/");
        entries.retain(|path, _| path.split_once('/').is_some_and(|(_, rest)| rest.starts_with(&prefix)));
        if entries.is_empty() {
            return Err(SourceError::MissingDirectory);
        }
    }
    let root = find_zip_root(&entries, manifest_name)?;
    let entry_indices: BTreeMap<_, _> =
        entries.iter().filter_map(|(path, index)| Some((path.strip_prefix(root)?.into(), *index))).collect();
    if entry_indices.len() > MAX_PACK_FILES {
        return Err(SourceError::PackTooLarge);
    }
    Ok(SourceKind::Zip { archive: archive.into(), entry_indices })
}

fn open_directory(path: &Path, manifest_name: &str) -> Result<SourceKind, SourceError> {
    let root = path.canonicalize()?;
    // Extracting a zip often leaves the pack as the only entry of another directory.
    match &list_visible_entries(&root).take(2).collect::<Vec<_>>()[..] {
        [(name, file_type)] if file_type.is_dir() && root.join(name).join(manifest_name).exists() => {
            Ok(SourceKind::Directory(root.join(name)))
        }
        _ => Ok(SourceKind::Directory(root)),
    }
}

/// Lists the name and type of each readable entry of `directory` that is not ignored.
fn list_visible_entries(directory: &Path) -> impl Iterator<Item = (String, FileType)> + use<> {
    let entries = directory.read_dir().inspect_err(|error| tracing::debug!("cannot list {directory:?}: {error}"));
    entries
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?)))
        .filter(|(name, _)| !is_ignored_file(name))
}

/// Lists at most [`MAX_PACK_FILES`] + 1 entries of `is_listed` types below `root`, without following symbolic links.
fn list_directory_entries(root: &Path, is_listed: fn(&FileType) -> bool) -> Vec<String> {
    let mut paths = Vec::new();
    let mut pending_directories = vec![String::new()];
    for _ in 0..MAX_PACK_FILES {
        let Some(directory) = pending_directories.pop() else { break };
        for (name, file_type) in list_visible_entries(&root.join(&directory)).take(MAX_PACK_FILES + 1 - paths.len()) {
            if file_type.is_dir() {
                pending_directories.push(format!("{directory}{name}/"));
            } else if is_listed(&file_type) {
                paths.push(format!("{directory}{name}"));
            }
        }
    }
    paths
}

/// Reads no more than `declared_size` bytes, since a zip can declare a false size.
fn read_limited(reader: &mut dyn Read, declared_size: u64) -> Result<Vec<u8>, SourceError> {
    if declared_size > MAX_FILE_BYTES {
        return Err(SourceError::FileTooLarge);
    }
    let mut bytes = Vec::with_capacity(declared_size as usize + 1);
    reader.take(declared_size + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > declared_size { Err(SourceError::DeclaredSizeExceeded) } else { Ok(bytes) }
}

impl SourceKind {
    /// `stored_path` must come from [`AssetSource::resolve_path`].
    fn read_file(&self, stored_path: &str) -> Result<Vec<u8>, SourceError> {
        match self {
            Self::Directory(root) => {
                let mut file = File::open(root.join(stored_path))?;
                let size = file.metadata()?.len();
                read_limited(&mut file, size)
            }
            Self::Zip { archive, entry_indices } => {
                let mut archive = archive.lock().map_err(|_| SourceError::ZipLockPoisoned)?;
                let mut entry = archive.by_index(entry_indices[stored_path])?;
                let size = entry.size();
                read_limited(&mut entry, size)
            }
            Self::Bundled(directory) => {
                let file = directory.get_file(directory.path().join(stored_path)).ok_or(SourceError::MissingFile)?;
                Ok(file.contents().into())
            }
        }
    }
}

impl AssetSource {
    /// Opens a directory, a zip or a bundled game. `manifest_name` is the file that marks a pack's root in its format.
    pub(crate) fn open_with_manifest(path: &Path, manifest_name: &str) -> Result<Self, PackError> {
        let kind = if let Some(name) = path.to_str().and_then(|path| path.strip_prefix(BUNDLED_PREFIX)) {
            BUNDLED_GAMES.get_dir(name).map(SourceKind::Bundled).ok_or(SourceError::UnknownBundledGame)
        } else if path.is_file() {
            open_zip(path, "", manifest_name)
        } else {
            open_directory(path, manifest_name)
        };
        kind.map(Self::from_kind).map_err(|cause| PackError::new(path.display(), cause))
    }

    /// Opens the pack in `subdirectory` of a zip whose entries are all in one top directory.
    pub(crate) fn open_zip_with_manifest(
        zip_path: &Path,
        subdirectory: &str,
        manifest_name: &str,
    ) -> Result<Self, PackError> {
        let kind = open_zip(zip_path, subdirectory, manifest_name);
        kind.map(Self::from_kind).map_err(|cause| PackError::new(subdirectory, cause))
    }

    fn from_kind(kind: SourceKind) -> Self {
        let state = SourceState {
            kind,
            normalized_paths: OnceLock::new(),
            text_paths: Mutex::default(),
            dependencies: Mutex::default(),
        };
        Self { state: state.into(), mounts: Vec::new() }
    }

    /// Makes the files of `source` readable under `prefix`. Existing clones of `self` are not affected.
    pub fn mount(&mut self, prefix: &'static str, source: Self) {
        self.mounts.push(Mount { prefix, source });
    }

    /// The pack's root, or `None` for a zip or a bundled game.
    pub fn directory(&self) -> Option<&Path> {
        if let SourceKind::Directory(root) = &self.state.kind { Some(root) } else { None }
    }

    /// Returns the sorted paths of the pack's files, without mounts, ignored files and symbolic links.
    /// The listing of a directory stops at [`MAX_PACK_FILES`] + 1.
    pub fn list_paths(&self) -> Vec<String> {
        let mut paths: Vec<String> = match &self.state.kind {
            SourceKind::Zip { entry_indices, .. } => entry_indices.keys().cloned().collect(),
            SourceKind::Bundled(directory) => {
                directory.files().filter_map(|file| Some(file.path().file_name()?.to_str()?.into())).collect()
            }
            SourceKind::Directory(root) => list_directory_entries(root, FileType::is_file),
        };
        paths.sort();
        paths
    }

    /// Returns the paths of the symbolic links that [`Self::list_paths`] leaves out.
    pub(crate) fn list_symbolic_links(&self) -> Vec<String> {
        self.directory().map_or(Vec::new(), |root| list_directory_entries(root, FileType::is_symlink))
    }

    /// Checks a directory against [`MAX_PACK_FILES`] and [`MAX_PACK_BYTES`]. A zip is checked when it is opened.
    pub(crate) fn check_size(&self) -> Result<(), PackError> {
        let Some(root) = self.directory() else { return Ok(()) };
        let paths = self.list_paths();
        let sizes = paths.iter().filter_map(|path| root.join(path).metadata().ok()).map(|metadata| metadata.len());
        if paths.len() > MAX_PACK_FILES || sizes.fold(0, u64::saturating_add) > MAX_PACK_BYTES {
            return Err(PackError::new(root.display(), SourceError::PackTooLarge));
        }
        Ok(())
    }

    /// Records that the game depends on which card lists, images and models `directory` has.
    pub(crate) fn record_directory_dependency(&self, directory: &str) {
        if let Ok(mut dependencies) = self.state.dependencies.lock() {
            dependencies.add_directory(directory);
        }
    }

    /// Returns the files that have been looked for, through any clone of this source.
    pub fn collect_dependencies(&self) -> Dependencies {
        self.state.dependencies.lock().map(|dependencies| dependencies.clone()).unwrap_or_default()
    }

    /// Returns the source that contains `path`, and the path as it is stored there.
    fn resolve_path(&self, path: &str) -> Result<(&SourceKind, String), PackError> {
        let outside_pack = || PackError::new(path, SourceError::PathOutsidePack);
        let relative_path = resolve_relative_path(path).ok_or_else(outside_pack)?;
        for mount in &self.mounts {
            if let Some(mounted_path) = relative_path.strip_prefix(mount.prefix) {
                return mount.source.resolve_path(mounted_path).map_err(|error| error.with_file(path));
            }
        }
        let kind = &self.state.kind;
        if let Ok(mut dependencies) = self.state.dependencies.lock() {
            dependencies.add_path(&relative_path);
        }
        let is_exact_match = match kind {
            SourceKind::Zip { entry_indices, .. } => entry_indices.contains_key(&relative_path),
            SourceKind::Bundled(_) => false,
            SourceKind::Directory(root) => match root.join(&relative_path).canonicalize() {
                Ok(canonical) if !canonical.starts_with(root) || !canonical.is_file() => return Err(outside_pack()),
                canonical => canonical.is_ok(),
            },
        };
        if is_exact_match {
            return Ok((kind, relative_path));
        }
        let normalized_paths = self
            .state
            .normalized_paths
            .get_or_init(|| self.list_paths().into_iter().map(|path| (normalize_path(&path), path)).collect());
        match normalized_paths.get(&normalize_path(&relative_path)) {
            Some(stored_path) => Ok((kind, stored_path.clone())),
            None => Err(PackError::new(path, SourceError::MissingFile)),
        }
    }

    pub fn check_exists(&self, path: &str) -> Result<(), PackError> {
        self.resolve_path(path)?;
        Ok(())
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.resolve_path(path).is_ok()
    }

    /// Returns the file's path on disk, or `None` if it is missing, zipped or bundled.
    pub fn find_disk_path(&self, path: &str) -> Option<PathBuf> {
        match self.resolve_path(path) {
            Ok((SourceKind::Directory(root), stored_path)) => Some(root.join(stored_path)),
            _ => None,
        }
    }

    /// Returns the file's bytes. A Git LFS pointer is an error, as it is not the content that the pack refers to.
    pub fn read_bytes(&self, path: &str) -> Result<Vec<u8>, PackError> {
        let bytes = self.read_verbatim(path)?;
        if is_lfs_pointer(&bytes) { Err(PackError::new(path, SourceError::LfsPointer)) } else { Ok(bytes) }
    }

    /// Returns the paths of its own files that are Git LFS pointers. It reads every file.
    pub fn list_lfs_pointers(&self) -> Vec<String> {
        let mut paths = self.list_paths();
        paths.retain(|path| self.read_verbatim(path).is_ok_and(|bytes| is_lfs_pointer(&bytes)));
        paths
    }

    /// Returns the file's bytes, even if they are a Git LFS pointer.
    pub fn read_verbatim(&self, path: &str) -> Result<Vec<u8>, PackError> {
        let (kind, stored_path) = self.resolve_path(path)?;
        kind.read_file(&stored_path).map_err(|cause| PackError::new(path, cause))
    }

    /// Decodes the file as UTF-8, or in the encoding of its byte-order mark.
    pub fn read_text(&self, path: &str) -> Result<String, PackError> {
        let bytes = self.read_bytes(path)?;
        if bytes.len() > MAX_TEXT_BYTES {
            return Err(PackError::new(path, SourceError::TextTooLarge));
        }
        if let Ok(mut text_paths) = self.state.text_paths.lock() {
            text_paths.insert(path.into());
        }
        let (text, _, has_errors) = encoding_rs::UTF_8.decode(&bytes);
        if has_errors {
            let line_number = find_line_number(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
            return Err(PackError::new(path, SourceError::InvalidUtf8 { line_number }));
        }
        Ok(text.into())
    }

    /// Returns the paths that have been read as text or JSON, through any clone of this source.
    pub fn list_read_text_paths(&self) -> Vec<String> {
        self.state.text_paths.lock().map_or(Vec::new(), |paths| paths.iter().cloned().collect())
    }

    pub fn read_json<T: DeserializeOwned>(&self, path: &str) -> Result<T, PackError> {
        parse_json(self.read_text(path)?.as_bytes()).map_err(|cause| PackError::new(path, cause))
    }
}
