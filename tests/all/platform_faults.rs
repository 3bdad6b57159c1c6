//! Storage, audio, network and pack downloads under platform faults. Every socket here is on the loopback interface.

mod audio_devices;
mod connections;
mod file_locks;
pub(crate) mod harness;
mod pack_sources;
mod publishing;
