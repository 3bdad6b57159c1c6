//! [`DiskCache`], a directory of files that can be fetched or built again: hosts' assets, named by their content hashes,
//! or encoded textures, named by a hash of their inputs. The least recently used are evicted first.

use super::files::{create_parent_directory, remove_file_or_log, write_atomically};
use crate::pack::MAX_PACK_BYTES;
use crate::protocol::HostMigrationData;
use crate::table::ContentHash;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

/// Each file of a migrated pack counts this much more than its size, which bounds their number.
const FILE_OVERHEAD_BYTES: u64 = 4096;

/// Ordered by `last_used`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CacheEntry {
    last_used: SystemTime,
    size_bytes: u64,
    path: PathBuf,
}

/// A cache directory. Any entry may be missing or corrupt, which reads as a miss.
#[derive(Clone)]
pub struct DiskCache {
    pub directory: PathBuf,
    /// The size that [`Self::evict_to_limit`] reduces the directory to.
    pub max_bytes: u64,
}

impl DiskCache {
    pub fn entry_path(&self, digest: &ContentHash) -> PathBuf {
        self.directory.join(blake3::Hash::from(*digest).to_hex().as_str())
    }

    /// Reads an entry, and sets its modification time, which eviction takes as its last use.
    fn read_and_touch(&self, key: &ContentHash) -> Option<Vec<u8>> {
        let path = self.entry_path(key);
        if let Err(error) =
            File::options().append(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()))
            && error.kind() != io::ErrorKind::NotFound
        {
            tracing::debug!(%error, "could not access a cache entry");
        }
        fs::read(path).ok()
    }

    /// Returns the entry whose contents hash to `digest`.
    pub fn read_by_digest(&self, digest: &ContentHash) -> Option<Vec<u8>> {
        self.read_and_touch(digest).filter(|bytes| blake3::hash(bytes) == *digest)
    }

    /// Stores `bytes`, whose hash is `digest`, and returns the entry's path.
    pub fn write_by_digest(&self, digest: &ContentHash, bytes: &[u8]) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.directory)?;
        write_atomically(&self.entry_path(digest), bytes).map(|()| self.entry_path(digest))
    }

    /// Returns what [`Self::write_by_key`] stored under `key`, if its checksum matches.
    pub fn read_by_key(&self, key: &ContentHash) -> Option<Vec<u8>> {
        let mut bytes = self.read_and_touch(key)?;
        let digest = bytes.split_off(bytes.len().checked_sub(size_of::<ContentHash>())?);
        (blake3::hash(&bytes) == *digest).then_some(bytes)
    }

    /// Stores `bytes` followed by their hash. A partial write is detected on reading, so the file is not synced.
    pub fn write_by_key(&self, key: &ContentHash, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.directory)?;
        let mut file = File::create(self.entry_path(key))?;
        file.write_all(bytes).and_then(|()| file.write_all(blake3::hash(bytes).as_bytes()))
    }

    /// Deletes the least recently used entries until the rest fit in `max_bytes`.
    pub fn evict_to_limit(&self) {
        let read_entry = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some(CacheEntry { last_used: metadata.modified().ok()?, size_bytes: metadata.len(), path: entry.path() })
        };
        let mut entries: Vec<_> =
            fs::read_dir(&self.directory).into_iter().flatten().flatten().filter_map(read_entry).collect();
        entries.sort();
        let mut total_bytes = 0;
        for entry in entries.iter().rev() {
            total_bytes += entry.size_bytes;
            if total_bytes > self.max_bytes {
                remove_file_or_log(&entry.path);
            }
        }
    }

    /// Rebuilds the pack of a transferred table in `packs_directory`, from `data` and the cached assets, and returns its
    /// path. Fails on a path that would leave the pack, and beyond [`MAX_PACK_BYTES`].
    pub fn write_migrated_pack(&self, data: &HostMigrationData, packs_directory: &Path) -> io::Result<PathBuf> {
        let name = blake3::hash(&crate::protocol::encode_message(&(&data.documents, &data.asset_hashes))).to_hex();
        let directory = packs_directory.join(&name[..16]);
        let mut remaining_bytes = MAX_PACK_BYTES;
        let assets =
            data.asset_hashes.iter().filter_map(|(path, digest)| Some((path.clone(), self.read_by_digest(digest)?)));
        for (path, bytes) in data.documents.iter().cloned().chain(assets) {
            let is_contained = Path::new(&path)
                .components()
                .all(|component| matches!(component, Component::Normal(_) | Component::CurDir));
            let after_file = remaining_bytes
                .checked_sub(bytes.len() as u64 + FILE_OVERHEAD_BYTES)
                .filter(|_| is_contained && !path.contains(':'));
            remaining_bytes = after_file.ok_or_else(|| io::Error::other(format!("{path:?} does not fit in a pack")))?;
            create_parent_directory(&directory.join(&path))?;
            fs::write(directory.join(path), bytes)?;
        }
        Ok(directory)
    }
}
