//! One player's side of a table, independent of the device and of the host.
//!
//! [`Client`] runs a frame: it applies the host's updates to the replica, runs the UI and the gestures, and builds the
//! draw list. [`Settings`] holds the player's stored preferences.

mod avatar;
mod player_client;
mod settings;

pub use player_client::Client;
pub use settings::{PeerSettings, Settings};
