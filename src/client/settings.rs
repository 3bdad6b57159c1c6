//! The player's preferences: [`Settings`], and [`PeerSettings`] for each other player.
//!
//! They are stored as JSON, keyed by field name, and a missing key takes its default. A renamed field would therefore
//! be reset without an error: pin its old key with `#[serde(rename)]`.

use crate::input::{LEFT, RIGHT};
use crate::table::Player;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The local player's settings for one other player. They apply at every table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PeerSettings {
    /// The voice volume in percent.
    pub volume: i32,
    pub muted: bool,
    /// Hides the player's avatar, chat and pings, and mutes their voice.
    pub blocked: bool,
}

impl Default for PeerSettings {
    fn default() -> Self {
        Self { volume: 100, muted: false, blocked: false }
    }
}

impl PeerSettings {
    /// In percent.
    pub(crate) const MAX_VOLUME: i32 = 200;

    /// The linear gain to apply to the player's voice.
    pub fn gain(self) -> f32 {
        if self.muted || self.blocked { 0.0 } else { self.volume.clamp(0, Self::MAX_VOLUME) as f32 / 100.0 }
    }
}

/// The settings of this device. A clone does not allocate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub left_handed: bool,
    /// Centimetres above the default height, which is derived from the player's eye height.
    pub table_height: i32,
    /// In percent of life size.
    pub table_scale: i32,
    /// The master volume in percent.
    pub volume: i32,
    /// The cards fan out in the off hand, not at the seat.
    pub cards_in_hand: bool,
    /// Shows the real room instead of the game's environment, if the headset supports it.
    pub passthrough: bool,
    /// The player has answered the welcome panel at least once.
    pub welcomed: bool,
    pub name: Arc<str>,
    /// The relay's URL, or empty for the public relays.
    pub relay: Arc<str>,
    /// The lookup service's URL, or empty for the public service.
    pub lookup: Arc<str>,
    /// The entries that differ from the default, each with its `Player::device_tag`.
    #[serde(rename = "people")]
    pub peers: Arc<Vec<(u64, PeerSettings)>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            left_handed: false,
            table_height: 0,
            table_scale: 100,
            volume: 80,
            cards_in_hand: false,
            passthrough: false,
            welcomed: false,
            name: "Player".into(),
            relay: "".into(),
            lookup: "".into(),
            peers: Arc::default(),
        }
    }
}

impl Settings {
    /// Returns the settings with each number clamped to its allowed range.
    pub fn clamped(self) -> Self {
        Self {
            table_height: self.table_height.clamp(-50, 40),
            table_scale: self.table_scale.clamp(20, 400),
            volume: self.volume.clamp(0, 100),
            ..self
        }
    }

    /// Returns the settings for `player`, or the defaults if there are none.
    pub fn peer_settings(&self, player: &Player) -> PeerSettings {
        self.peers
            .iter()
            .find(|(tag, _)| *tag == player.device_tag)
            .map_or_else(PeerSettings::default, |(_, settings)| *settings)
    }

    /// Stores `settings` for `player`. Default settings remove the entry.
    pub fn set_peer_settings(&mut self, player: &Player, settings: PeerSettings) {
        let peers = Arc::make_mut(&mut self.peers);
        peers.retain(|(tag, _)| *tag != player.device_tag);
        if settings != PeerSettings::default() {
            peers.push((player.device_tag, settings));
        }
    }

    /// The index of the non-dominant hand.
    pub fn off_hand(&self) -> usize {
        if self.left_handed { RIGHT } else { LEFT }
    }
}
