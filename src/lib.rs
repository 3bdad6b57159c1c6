//! Baize, a VR tabletop. `docs/architecture.md` describes the layers of modules and the threads that drive them.
#![deny(unsafe_code)]

#[cfg(target_os = "android")]
mod android;
pub mod app;
pub mod audio;
pub mod cli;
pub mod client;
pub mod desktop;
pub mod diagnostics;
pub mod draw;
pub mod gesture;
pub mod host;
pub mod import;
pub mod inference;
pub mod input;
mod installer;
pub mod json_lines;
pub mod net;
pub mod pack;
pub mod physics;
mod platform;
pub mod procedural;
pub mod protocol;
pub mod render;
pub mod replica;
pub mod script;
pub mod session;
pub mod sim;
pub mod storage;
pub mod table;
pub mod texture;
pub mod ui;
pub mod view;
pub mod xr;
