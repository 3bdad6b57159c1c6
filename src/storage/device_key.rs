//! This device's secret key. Each copy of the program that runs at once holds a key of its own, by locking its file.

use super::lock::FileLock;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

/// Returns the id that all of the keys in `directory` share. If there is none, or it is damaged, stores `new_id`.
pub fn load_device_id(directory: &Path, new_id: u64) -> io::Result<u64> {
    let mut file =
        File::options().read(true).write(true).create(true).truncate(false).open(directory.join("device.id"))?;
    let mut bytes = [0; 8];
    if file.metadata()?.len() < 8 {
        bytes = new_id.to_le_bytes();
        file.write_all(&bytes)?;
    } else {
        file.read_exact(&mut bytes)?;
    }
    Ok(u64::from_le_bytes(bytes))
}

/// A secret key whose file stays locked until this is dropped.
pub struct DeviceKey {
    pub secret: [u8; 32],
    _lock: FileLock,
}

impl DeviceKey {
    /// Locks the free key in `directory` that `is_preferred` accepts, or else the first free one. If none is free, it
    /// stores and uses `new_secret`.
    pub fn acquire(
        directory: &Path,
        new_secret: [u8; 32],
        is_preferred: impl Fn(&[u8; 32]) -> bool,
    ) -> io::Result<Self> {
        Self::acquire_unreserved(directory, new_secret, is_preferred, |_| false)
    }

    /// As [`Self::acquire`], but a key that `is_reserved` accepts is used only if it is preferred.
    pub fn acquire_unreserved(
        directory: &Path,
        new_secret: [u8; 32],
        is_preferred: impl Fn(&[u8; 32]) -> bool,
        is_reserved: impl Fn(&[u8; 32]) -> bool,
    ) -> io::Result<Self> {
        fs::create_dir_all(directory)?;
        let mut first_free = None;
        let mut options = File::options();
        options.read(true).write(true).create(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        for path in (1..).map(|slot| directory.join(format!("{slot}.key"))) {
            if first_free.is_some() && !path.exists() {
                break;
            }
            let Some(mut lock) = FileLock::try_acquire(&path, &options)? else { continue };
            let mut bytes = Vec::new();
            if lock.file.read_to_end(&mut bytes)? == 0 {
                lock.file.write_all(&new_secret)?;
                lock.file.sync_all()?;
                bytes = new_secret.into();
            }
            let Ok(secret) = bytes.try_into() else { continue };
            if is_preferred(&secret) {
                return Ok(Self { secret, _lock: lock });
            }
            if !is_reserved(&secret) {
                first_free.get_or_insert(Self { secret, _lock: lock });
            }
        }
        first_free.ok_or(io::Error::other("there is no free key"))
    }
}
