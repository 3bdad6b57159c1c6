//! What Baize keeps on disk: saves, settings, device keys, the pack library and caches.
//!
//! [`Storage`] holds the paths of all of them. Every call blocks, so a running game makes them from worker threads.

mod autosaver;
mod cache;
mod crash_recovery;
mod device_key;
mod files;
mod layout;
mod lock;
mod pack_library;
mod retention;
mod save_directory;
mod save_file;

pub use autosaver::{Autosaver, Checkpoint, TransferOutcome};
pub use cache::DiskCache;
pub use crash_recovery::{CrashedRun, HostRequest, RunClaim};
pub use device_key::{DeviceKey, load_device_id};
pub use files::write_atomically;
pub use layout::{Directories, SETTINGS_VERSION, SettingsError, Storage};
pub use pack_library::PackLibrary;
pub use save_directory::SaveDirectory;
pub use save_file::{SAVE_VERSION, Save, SaveError};
