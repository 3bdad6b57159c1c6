//! The description of a pack that the library shows. [`PackSummary::read`] is in [`crate::import`].

use super::ImageSource;
use crate::table::AssetId;
use std::path::PathBuf;

/// The properties of a pack that can be read without building its scene.
#[derive(Clone, Debug)]
pub struct PackSummary {
    pub path: PathBuf,
    pub id: Option<String>,
    pub name: String,
    pub description: String,
    /// False for a pack that provides only a table or a room.
    pub is_game: bool,
    /// The minimum and maximum player counts.
    pub player_range: Option<(u32, u32)>,
    pub cover_image: Option<(AssetId, ImageSource)>,
    /// The id and the display name of each variant.
    pub variants: Vec<(String, String)>,
    /// In the format of [`crate::table::Scene::rules_text`].
    pub rules: String,
    /// One line for the license, and one for each credit.
    pub credits: String,
    /// Set only by the library's listing.
    pub missing_packs: Vec<MissingPack>,
    /// The game has just been added, and the player has not yet been offered its `missing_packs`.
    pub is_offer_pending: bool,
}

/// A table or a room that a game names, and that is not in the library.
#[derive(Clone, Debug, PartialEq)]
pub struct MissingPack {
    /// `table` or `room`.
    pub role: &'static str,
    pub id: String,
    /// The directory or the `github:` source that it can be added from, if one is known.
    pub source: Option<String>,
}
