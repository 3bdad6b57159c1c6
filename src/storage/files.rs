//! File operations that the rest of `storage` shares.

use std::io::{self, Write};
use std::path::Path;

/// Replaces the file at `path` with `bytes`. If the write is interrupted, the file keeps its old contents.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not an ordinary file"));
    }
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    // USB and adb reach an app's files through their group.
    #[cfg(target_os = "android")]
    if let Err(error) = file.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o660)) {
        tracing::debug!(%error, "could not make a file accessible to its group");
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path).map_err(|error| error.error)?;
    // The new name survives a loss of power only once the directory is synced. Some file systems can't do that.
    #[cfg(unix)]
    if let Err(error) = std::fs::File::open(directory).and_then(|directory| directory.sync_all()) {
        tracing::debug!(%error, "could not sync a directory");
    }
    Ok(())
}

/// Creates the directory that is to contain `path`, and its ancestors.
pub(super) fn create_parent_directory(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)
}

/// Deletes a file that is no longer needed. A failure only wastes space, so it is logged and not returned.
pub(super) fn remove_file_or_log(path: &Path) {
    if let Err(error) = std::fs::remove_file(path)
        && error.kind() != io::ErrorKind::NotFound
    {
        tracing::info!(%error, path = %path.display(), "could not delete a file");
    }
}
