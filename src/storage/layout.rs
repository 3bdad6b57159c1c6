//! [`Storage`]: where each kind of file is kept on this platform, and the reading and writing of settings.

use super::cache::DiskCache;
use super::files::{create_parent_directory, write_atomically};
use super::pack_library::PackLibrary;
use crate::import::MANIFEST_FILE_NAME;
use crate::pack::{AssetSource, parse_json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

pub const SETTINGS_VERSION: u32 = 1;

/// The most entries of the Downloads directory that are examined.
const MAX_DOWNLOAD_ENTRY_COUNT: usize = 2000;

/// The reason why the settings file can't be read.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The parser's message, with the position.
    #[error("{0}")]
    InvalidJson(String),
    #[error("it is from a newer Baize")]
    UnsupportedVersion(u32),
}

#[derive(Serialize, Deserialize)]
struct VersionedSettings<T> {
    #[serde(default)]
    version: u32,
    #[serde(flatten)]
    settings: T,
}

/// The platform's base directories.
#[derive(Clone, Default)]
pub struct Directories {
    /// Files that the player may copy to another device.
    pub data: PathBuf,
    /// Files that stay on this device.
    pub local_data: PathBuf,
    pub config: PathBuf,
    pub cache: PathBuf,
}

static DIRECTORY_OVERRIDE: OnceLock<Directories> = OnceLock::new();

impl Directories {
    /// For a user with no home, every path is the working directory.
    fn from_system() -> Self {
        directories::ProjectDirs::from("", "", "Baize").map_or_else(Self::default, |project| Self {
            data: project.data_dir().into(),
            local_data: project.data_local_dir().into(),
            config: project.config_dir().into(),
            cache: project.cache_dir().into(),
        })
    }
}

/// The paths of all that Baize keeps on disk. Creating one touches no file.
#[derive(Clone)]
pub struct Storage {
    pub saves_directory: PathBuf,
    pub settings_path: PathBuf,
    pub self_test_report_path: PathBuf,
    pub keys_directory: PathBuf,
    /// The packs of tables that were handed to this device.
    pub received_packs_directory: PathBuf,
    pub library: PackLibrary,
    pub asset_cache: DiskCache,
    pub texture_cache: DiskCache,
}

impl Storage {
    /// Overrides the base directories for the rest of the process, as Android assigns them. Later calls keep the first
    /// value. Creates the library's directory, so that packs can be copied to it.
    pub fn set_directories(directories: Directories) {
        DIRECTORY_OVERRIDE.set(directories).ok();
        if let Err(error) = std::fs::create_dir_all(Self::from_default_directories().library.0) {
            tracing::info!(%error, "could not create the packs directory");
        }
    }

    pub fn from_default_directories() -> Self {
        let Directories { data, local_data, config, cache } =
            DIRECTORY_OVERRIDE.get().cloned().unwrap_or_else(Directories::from_system);
        Self {
            saves_directory: data.join("saves"),
            settings_path: config.join("settings.json"),
            self_test_report_path: data.join("self-test.txt"),
            keys_directory: local_data.join("keys"),
            received_packs_directory: local_data.join("received"),
            library: PackLibrary(data.join("packs")),
            asset_cache: DiskCache { directory: cache.join("media"), max_bytes: 2 << 30 },
            texture_cache: DiskCache { directory: cache.join("textures"), max_bytes: 1 << 30 },
        }
    }

    /// Returns the user's Downloads directory, if one exists and can be listed. A Quest has none.
    pub fn find_downloads_directory() -> Option<PathBuf> {
        let user = directories::UserDirs::new()?;
        let directory = user.download_dir().map_or(user.home_dir().join("Downloads"), PathBuf::from);
        directory.read_dir().is_ok().then_some(directory)
    }

    /// Returns the packs in the Downloads directory, as directories or zips.
    pub fn list_downloaded_packs(&self) -> Vec<PathBuf> {
        let directory = Self::find_downloads_directory();
        let is_pack = |path: &PathBuf| {
            if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip")) {
                AssetSource::open(path).is_ok()
            } else {
                path.join(MANIFEST_FILE_NAME).is_file()
            }
        };
        directory
            .map(PackLibrary)
            .iter()
            .flat_map(PackLibrary::list_pack_paths)
            .take(MAX_DOWNLOAD_ENTRY_COUNT)
            .filter(is_pack)
            .collect()
    }

    pub fn write_self_test_report(&self, text: &str) -> io::Result<()> {
        create_parent_directory(&self.self_test_report_path)?;
        write_atomically(&self.self_test_report_path, text.as_bytes())
    }

    /// Returns the stored settings, or the defaults if there is no file.
    pub fn read_settings<T: DeserializeOwned + Default>(&self) -> Result<T, SettingsError> {
        let stored: VersionedSettings<T> = match std::fs::read(&self.settings_path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(T::default()),
            bytes => parse_json(&bytes?).map_err(|error| SettingsError::InvalidJson(error.to_string()))?,
        };
        if stored.version > SETTINGS_VERSION {
            Err(SettingsError::UnsupportedVersion(stored.version))
        } else {
            Ok(stored.settings)
        }
    }

    /// Fails if the existing file is unreadable, so that it is never overwritten.
    pub fn write_settings<T: Serialize + DeserializeOwned + Default>(&self, settings: T) -> io::Result<()> {
        self.read_settings::<T>().map_err(io::Error::other)?;
        create_parent_directory(&self.settings_path)?;
        write_atomically(
            &self.settings_path,
            &serde_json::to_vec_pretty(&VersionedSettings { version: SETTINGS_VERSION, settings })?,
        )
    }
}
