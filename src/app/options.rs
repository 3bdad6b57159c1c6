//! The options that a game is launched with. `cli` builds [`LaunchOptions`] from the flags of `play`, `host` and `join`.

use crate::client::Settings;
use crate::net::{Invite, RelayUrl, RouteConfig};
use crate::render::Quality;
use anyhow::{Context, Result};
use std::path::PathBuf;

pub(crate) struct LaunchOptions {
    pub mode: LaunchMode,
    /// If false, a player who plays alone is offered a choice of games.
    pub is_game_named: bool,
    /// Makes every shuffle and roll deterministic.
    pub seed: Option<u64>,
    pub device: DeviceOptions,
    pub multiplayer: MultiplayerOptions,
}

pub(crate) enum LaunchMode {
    Play,
    Host {
        /// Do not resume the autosave of an interrupted run.
        fresh: bool,
    },
    Join(Invite),
}

pub(crate) struct DeviceOptions {
    /// Fail instead of falling back to a window.
    pub xr: bool,
    /// Use a window without trying the headset.
    pub desktop: bool,
    /// Show the headset's view in a window too.
    pub mirror: bool,
    /// Run the self-test, and then stop.
    pub self_test: bool,
    pub quality: Quality,
    pub trace_path: Option<PathBuf>,
    pub input_recording_path: Option<PathBuf>,
    /// The OpenXR extensions and interaction profiles to leave unused.
    pub xr_exclusions: Vec<String>,
}

/// The network choices of the command line, which override the settings.
#[derive(Clone, Default)]
pub(crate) struct MultiplayerOptions {
    pub headless: bool,
    /// Read commands from standard input. It requires `headless`.
    pub console: bool,
    pub player_name: Option<String>,
    pub routes: RouteConfig,
}

/// The name and routes that this device hosts or joins with.
#[derive(Clone)]
pub(crate) struct NetworkOptions {
    /// `None` for a dedicated host.
    pub player_name: Option<String>,
    pub routes: RouteConfig,
}

impl MultiplayerOptions {
    /// Takes from `settings` what the command line left unset. With a bind address, the settings' URLs are ignored.
    pub(crate) fn resolve_with(&self, settings: &Settings) -> Result<NetworkOptions> {
        let resolve_url = |flag: &Option<RelayUrl>, key: &str, setting: &str| -> Result<Option<RelayUrl>> {
            let setting = setting.trim();
            if flag.is_some() || setting.is_empty() || self.routes.bind.is_some() {
                return Ok(flag.clone());
            }
            setting
                .parse()
                .map(Some)
                .with_context(|| format!("The setting \"{key}\" must be a URL, such as https://example.org."))
        };
        let routes = RouteConfig {
            relay: resolve_url(&self.routes.relay, "relay", &settings.relay)?,
            lookup: resolve_url(&self.routes.lookup, "lookup", &settings.lookup)?,
            ..self.routes.clone()
        };
        let player_name = self.player_name.clone().unwrap_or_else(|| settings.name.to_string());
        Ok(NetworkOptions { player_name: Some(player_name), routes })
    }
}
