//! [`GameConfig`]: what a pack declares for its scripts and for the menu, apart from code. Only the host has it.

use super::SetupOption;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One strength at which a bot can play.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BotDifficulty {
    pub id: String,
    pub label: String,
    pub description: String,
}

/// A bot that the menu offers once a script has registered `handler`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BotDefinition {
    pub id: String,
    /// The id that the script passes to `bots.register`.
    pub handler: String,
    pub label: String,
    pub description: String,
    pub difficulties: Vec<BotDifficulty>,
    pub default_difficulty: Option<String>,
    /// The menu offers the bot only while it has fewer seats than this.
    pub max_seats: Option<usize>,
}

/// A kind of counter that scripts put on pieces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CounterDefinition {
    pub id: String,
    pub label: String,
    pub is_visible_face_down: bool,
}

/// The fields of a snap point that only scripts read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SnapPointInfo {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group_id: Option<String>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
}

/// The declarations of one variant of a game.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GameConfig {
    pub bots: Vec<BotDefinition>,
    pub setup_options: Vec<SetupOption>,
    /// The widgets that are shown when the scripts start, in the notation of the script API.
    pub ui_layouts: Vec<Value>,
    pub forbids_draws: bool,
    pub forbids_takebacks: bool,
    pub counters: Vec<CounterDefinition>,
    pub deck_list: Option<DeckList>,
    /// How long the dice of a requested roll stay on the table, unless the request says.
    pub dice_clear_seconds: Option<f64>,
    /// By index into the scene's snap points. It may be shorter than they are.
    pub snap_points: Vec<SnapPointInfo>,
    /// By index into the scene's zones. It may be shorter than they are.
    pub zone_ids: Vec<String>,
}

/// The file of decks from which a player can choose theirs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeckList {
    pub path: String,
    /// The id of the pack, which a chosen deck names as the source of its cards.
    pub pack_id: String,
}

impl GameConfig {
    pub(super) fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn find_bot(&self, id: &str) -> Option<&BotDefinition> {
        self.bots.iter().find(|bot| bot.id == id)
    }
}
