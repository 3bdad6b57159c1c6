//! [`ScriptSet`], the source code and settings of a game's scripts and mods. Only the host has it.

use super::string_enum;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

string_enum!(
    /// A group of API functions that a mod must declare before it can call them.
    Capability {
        Log = "log",
        SubscribeEvents = "subscribe-events",
        ReadContext = "read-context",
        ReadWorld = "read-world",
        SpawnObject = "spawn-object",
        ObjectAction = "object-action",
        PlaySound = "play-sound",
        Ui = "ui",
        HostMessage = "host-message",
        ReadCards = "read-cards",
        ReadDecks = "read-decks",
        PluginCall = "plugin-call",
    }
);

impl Capability {
    /// Returns the members of the `api` object that require this capability.
    pub fn api_members(self) -> &'static [&'static str] {
        match self {
            Self::Log => &["log"],
            Self::SubscribeEvents => &["on"],
            Self::ReadContext => &["getMySeat"],
            Self::ReadWorld => &["listObjects", "listSeatZones"],
            Self::SpawnObject => &["createObject"],
            Self::ObjectAction => &["objectAction"],
            Self::PlaySound => &["playSound", "setObjectSound"],
            Self::Ui => &["setUiElement", "deleteUiElement"],
            Self::HostMessage => &["sendToHost"],
            Self::ReadCards => &["resolveCards"],
            Self::ReadDecks => &["listDecks", "getDeck"],
            Self::PluginCall => &["callPlugin"],
        }
    }
}

/// The code of a [`Script`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ScriptCode {
    /// JavaScript, which runs as it is.
    Compiled(Arc<str>),
    /// TypeScript or JavaScript, whose types are stripped first.
    Source(Arc<str>),
    /// The reason that the code could not be loaded.
    Missing(String),
    /// A file that imports or exports, followed by every file that it imports. The id of each is its path.
    Modules(Arc<[Script]>),
}

impl ScriptCode {
    /// Returns the text of each file.
    pub fn list_texts(&self) -> Vec<&str> {
        match self {
            Self::Compiled(text) | Self::Source(text) => vec![text],
            Self::Missing(_) => Vec::new(),
            Self::Modules(files) => files.iter().flat_map(|file| file.code.list_texts()).collect(),
        }
    }
}

/// A script, which attachments refer to by `id`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub id: String,
    pub name: String,
    pub code: ScriptCode,
}

/// One instance of a script. The `script` of a piece's definition also creates an instance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptAttachment {
    #[serde(rename = "script")]
    pub script_id: String,
    /// The name of the piece that it is attached to, or `None` for a scene script.
    #[serde(rename = "object")]
    pub object_name: Option<Arc<str>>,
    pub variables: serde_json::Value,
}

/// A script that runs in a sandbox of its own, restricted to `capabilities`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mod {
    pub script: Script,
    pub capabilities: Vec<Capability>,
}

impl Mod {
    /// Returns the names of the capabilities, separated by commas.
    pub fn format_capabilities(&self) -> String {
        self.capabilities.iter().map(|capability| capability.name()).collect::<Vec<_>>().join(", ")
    }
}

/// All the scripts and mods of a game.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ScriptSet {
    pub scripts: Vec<Script>,
    pub attachments: Vec<ScriptAttachment>,
    pub mods: Vec<Mod>,
    pub variant: Option<String>,
    pub rules_enforced: bool,
}

impl ScriptSet {
    pub fn is_empty(&self) -> bool {
        self.scripts.is_empty() && self.attachments.is_empty() && self.mods.is_empty()
    }
}
