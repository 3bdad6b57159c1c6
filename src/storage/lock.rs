//! Exclusive file locks that also work where `flock` fails, as it does in Android's external files directory.
//!
//! A lock is recorded twice: with `flock`, if the file system has it, and with an empty owner file,
//! `.NAME.PID-START.owner`, if the system has `/proc`. A file is locked while either record is in force. An owner file
//! is in force while the process with that id and start time runs, so a crash releases the lock as it does with `flock`.

use super::files::remove_file_or_log;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

const OWNER_SUFFIX: &str = ".owner";

/// An open file that no other `FileLock` holds, in this process or another. Dropping it releases the lock.
pub(crate) struct FileLock {
    pub file: File,
    _owner_file: Option<OwnerFile>,
}

impl FileLock {
    /// Opens `path` with `options` and locks it. Returns `None` if it is already locked.
    pub(crate) fn try_acquire(path: &Path, options: &OpenOptions) -> io::Result<Option<Self>> {
        // The owner file comes first. Of two processes that race, at least one then sees the other's, and a file that
        // `options` creates is never seen unlocked.
        let owner_file = match OwnerFile::create(path) {
            Ok(owner_file) => owner_file,
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(None),
            Err(error) => {
                tracing::info!(%error, path = %path.display(), "could not create the owner file of a lock");
                None
            }
        };
        let own_path = owner_file.as_ref().map(|owner_file| &owner_file.path);
        if list_live_owner_files(path).iter().any(|other_path| Some(other_path) != own_path) {
            return Ok(None);
        }
        let file = options.open(path)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => {
                tracing::info!(%error, path = %path.display(), "flock failed; relying on the owner file");
            }
        }
        Ok(Some(Self { file, _owner_file: owner_file }))
    }

    /// Returns true if a running process, this one included, holds the lock on `path`.
    pub(crate) fn is_held(path: &Path) -> bool {
        !list_live_owner_files(path).is_empty()
            || File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

/// Deleted when dropped.
struct OwnerFile {
    path: PathBuf,
}

impl OwnerFile {
    /// Returns `None` on a system without `/proc`, and `AlreadyExists` if this process holds the lock on `locked_path`.
    fn create(locked_path: &Path) -> io::Result<Option<Self>> {
        let Some(owner) = identify_process("self") else { return Ok(None) };
        let locked_name = locked_path.file_name().unwrap_or_default().to_string_lossy();
        let path = locked_path.with_file_name(format!(".{locked_name}.{owner}{OWNER_SUFFIX}"));
        File::create_new(&path)?;
        Ok(Some(Self { path }))
    }
}

impl Drop for OwnerFile {
    fn drop(&mut self) {
        remove_file_or_log(&self.path);
    }
}

/// Returns `PID-START` for the process at `/proc/{pid}`, unless it has exited. The start time tells it from a later
/// process with the same id.
fn identify_process(pid: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&bytes);
    let (pid, _) = stat.split_once(' ')?;
    // The second field is the command name in parentheses, which may contain any character.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    let is_zombie = matches!(fields.next()?, "Z" | "X");
    let start_ticks = fields.nth(18)?;
    (!is_zombie).then(|| format!("{pid}-{start_ticks}"))
}

/// Returns the owner files of `locked_path`, and deletes all in its directory whose process has exited.
fn list_live_owner_files(locked_path: &Path) -> Vec<PathBuf> {
    let mut live_paths = Vec::new();
    let Some(Ok(entries)) = locked_path.parent().map(fs::read_dir) else { return live_paths };
    for entry in entries.flatten() {
        let file_name = entry.file_name();
        let stem = file_name.to_str().and_then(|name| name.strip_prefix('.')?.strip_suffix(OWNER_SUFFIX));
        let Some((locked_name, owner)) = stem.and_then(|stem| stem.rsplit_once('.')) else { continue };
        let Some((pid, _)) = owner.split_once('-') else { continue };
        if identify_process(pid).as_deref() != Some(owner) {
            remove_file_or_log(&entry.path());
        } else if locked_path.ends_with(locked_name) {
            live_paths.push(entry.path());
        }
    }
    live_paths
}
