//! Parses the JSON commands that the API in `assets/scripts` sends, and converts feet and degrees to metres and
//! rotations. [`parse_command`] is the entry point.

use super::pack_queries::{read_data_file, resolve_cards};
use super::serialize::get_event_name;
use super::strings::replace_lone_surrogates;
use crate::import::{SceneObject, Xyz, parse_sound_override};
use crate::pack::presets::find_preset;
use crate::pack::{self, AssetLoader, SoundSet};
use crate::script::budget::MAX_COMMAND_BYTES;
use crate::script::messages::{ScriptCommand, ScriptEventKind};
use crate::table::{
    Action, Bot, Color, DealDestination, MAX_HELD_PIECES, METERS_PER_FOOT, MatchCommand, PhysicalMaterial, PieceData,
    PieceDefinition, PieceKind, Pose, Seat, SoundAction, TableLabel, Tooltip, UiCommand, ViewerFilter,
};
use glam::Quat;
use serde::Deserialize;
use serde::de::DeserializeOwned;

const DEFAULT_LABEL_HEIGHT_FEET: f32 = 0.08;
const DEFAULT_LABEL_COLOR: Color = [246, 238, 222];

/// Why a command is invalid. The message is printed on the script console.
#[derive(Debug, thiserror::Error)]
pub(super) enum CommandError {
    #[error("a command may be at most {} MiB", MAX_COMMAND_BYTES >> 20)]
    TooLarge,
    /// The JSON does not have the shape of a command. The text starts with the path of the field.
    #[error("{0}")]
    Schema(String),
    #[error("spawn: {0}")]
    Spawn(String),
    #[error("roll: there is no die with {0} sides")]
    UnknownDie(u32),
    #[error("roll: a roll has 1 to {MAX_HELD_PIECES} dice, but this has {0}")]
    DiceCount(usize),
}

/// A command as the API spells it. Variant and field names are JSON keys, `id` is the name of a piece unless stated
/// otherwise, and each [`Xyz`] is in feet or degrees.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Command {
    Act {
        id: String,
        action: Action,
        target: Option<String>,
    },
    Place {
        id: String,
        position: Option<Xyz>,
        rotation: Option<Xyz>,
    },
    Take {
        id: String,
        position: Option<Xyz>,
    },
    Deal {
        id: String,
        to: DealDestination,
    },
    Objects {
        id: Option<String>,
        kind: Option<String>,
        tag: Option<String>,
    },
    Zones {
        seat: Option<Seat>,
    },
    Snaps {},
    SnapAt {
        position: Xyz,
    },
    Match(MatchCommand),
    Tooltip {
        id: String,
        tooltip: Option<Tooltip>,
    },
    Counter {
        id: String,
        counter_id: String,
        count: i32,
    },
    Recall {
        key: String,
    },
    Keep {
        key: String,
        text: String,
    },
    Wait {
        seconds: f64,
    },
    Say {
        text: String,
    },
    Toast {
        text: String,
        seconds: Option<f32>,
        viewers: Option<ViewerFilter>,
    },
    Stage(UiCommand),
    Listen {
        names: Vec<String>,
    },
    /// `id` is that of a registered bot.
    Bot {
        seat: Option<Seat>,
        id: Option<String>,
        difficulty: Option<String>,
    },
    Pass {
        seat: Seat,
    },
    Sound {
        action: SoundAction,
        material: Option<PhysicalMaterial>,
        name: Option<String>,
        object_id: Option<String>,
        position: Option<Xyz>,
        volume: Option<f32>,
    },
    SetSound {
        id: String,
        action: SoundAction,
        #[serde(default)]
        sound: serde_json::Value,
    },
    Message {},
}

impl From<Command> for ScriptCommand {
    fn from(command: Command) -> Self {
        match command {
            Command::Act { id, action, target } => Self::ApplyAction { piece_name: id, action, target_name: target },
            Command::Place { id, position, rotation } => Self::SetPose {
                piece_name: id,
                position: position.map(Xyz::to_meters),
                rotation: rotation.map(Xyz::to_rotation),
            },
            Command::Take { id, position } => {
                Self::TakeFromContainer { container_name: id, position: position.map(Xyz::to_meters) }
            }
            Command::Deal { id, to } => Self::Deal { container_name: id, destination: to },
            Command::Objects { id: Some(piece_name), .. } => Self::FindPiece { piece_name },
            Command::Objects { id: None, kind, tag } => Self::QueryPieces { kind, tag },
            Command::Zones { seat } => Self::QueryZones { seat },
            Command::Snaps {} => Self::QuerySnapPoints,
            Command::SnapAt { position } => Self::FindSnapPoint { position: position.to_meters() },
            Command::Match(command) => Self::UpdateMatch(command),
            Command::Tooltip { id, tooltip } => Self::SetTooltip {
                piece_name: id,
                tooltip: tooltip.map(|tooltip| Tooltip::new(&tooltip.title, &tooltip.description)),
            },
            Command::Counter { id, counter_id, count } => Self::SetCounter { piece_name: id, counter_id, count },
            Command::Recall { key } => Self::LoadData { key },
            Command::Keep { key, text } => Self::StoreData { key, text },
            Command::Wait { seconds } => Self::Wait { seconds },
            Command::Say { text } => Self::SendChat { text },
            Command::Toast { text, seconds, viewers } => Self::ShowToast { text, seconds, viewers },
            Command::Stage(command) => Self::UpdateUi(command),
            Command::Listen { names } => {
                let is_listed = |kind: &ScriptEventKind| names.iter().any(|name| name == get_event_name(*kind));
                Self::Subscribe { events: ScriptEventKind::OPT_IN.into_iter().filter(is_listed).collect() }
            }
            Command::Bot { seat, id, difficulty } => Self::SetBot { seat, bot: id.map(|id| Bot { id, difficulty }) },
            Command::Pass { seat } => Self::EndTurn { seat },
            Command::Sound { action, material, name, object_id, position, volume } => Self::PlaySound {
                action,
                material,
                sound_set: name.map(|name| SoundSet::id_from_name(&name)),
                piece_name: object_id,
                position: position.map(Xyz::to_meters),
                volume,
            },
            Command::SetSound { id, action, sound } => {
                Self::SetSound { piece_name: id, action, sound: parse_sound_override(&sound) }
            }
            Command::Message {} => Self::ModMessage,
        }
    }
}

/// The commands that use the pack's files, its presets or its notation.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum BuildCommand {
    Spawn(Box<SceneObject>),
    /// `size` is the height of the text in feet, and the colours are hexadecimal.
    Label {
        id: String,
        text: String,
        position: Xyz,
        rotation_y: Option<f32>,
        size: Option<f32>,
        color: Option<String>,
        background: Option<String>,
    },
    ReadData {
        path: String,
    },
    ResolveCards {
        ids: Vec<String>,
    },
    /// `sides` has an element for each die, and every die gets `tag`.
    Roll {
        seat: Seat,
        sides: Vec<u32>,
        tag: String,
    },
}

/// The keys of the variants of [`BuildCommand`].
const BUILD_COMMAND_KEYS: [&str; 5] = ["spawn", "label", "readData", "resolveCards", "roll"];

/// The `kind` of a spawn command. A scene's unknown kind gets a stand-in, but a script's is an error.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum SpawnKind {
    Spawn {
        #[serde(rename = "kind")]
        _kind: Option<PieceKind>,
    },
}

fn create_dice(sides: &[u32], tag: &str) -> Result<Vec<PieceData>, CommandError> {
    (1..=MAX_HELD_PIECES).contains(&sides.len()).ok_or(CommandError::DiceCount(sides.len()))?;
    let mut dice = Vec::new();
    for run in sides.chunk_by(u32::eq) {
        let preset = find_preset(&format!("die-d{}", run[0])).ok_or(CommandError::UnknownDie(run[0]))?;
        let die = PieceData::new(PieceDefinition { tags: vec![tag.into()], ..preset });
        dice.extend(std::iter::repeat_n(die, run.len()));
    }
    Ok(dice)
}

impl BuildCommand {
    fn into_script_command(self, asset_loader: &mut AssetLoader) -> Result<ScriptCommand, CommandError> {
        match self {
            Self::Spawn(object) => {
                let spawn = object.to_spawn(asset_loader).map_err(|error| CommandError::Spawn(error.to_string()))?;
                Ok(ScriptCommand::Spawn(Box::new(spawn)))
            }
            Self::Label { id, text, position, rotation_y, size, color, background } => {
                let rotation = Quat::from_rotation_y(rotation_y.unwrap_or(0.0).to_radians());
                let label = TableLabel {
                    text,
                    pose: Pose::new(position.to_meters(), rotation),
                    height: size.unwrap_or(DEFAULT_LABEL_HEIGHT_FEET) * METERS_PER_FOOT,
                    color: color.as_deref().and_then(pack::parse_hex_color).unwrap_or(DEFAULT_LABEL_COLOR),
                    background: background.as_deref().and_then(pack::parse_hex_color),
                };
                Ok(ScriptCommand::UpdateUi(UiCommand::SetLabel(id, label)))
            }
            Self::ReadData { path } => {
                Ok(ScriptCommand::ReturnPackData { data: read_data_file(&path, asset_loader), is_card_query: false })
            }
            Self::ResolveCards { ids } => {
                Ok(ScriptCommand::ReturnPackData { data: resolve_cards(&ids, asset_loader), is_card_query: true })
            }
            Self::Roll { seat, sides, tag } => Ok(ScriptCommand::RollDice { seat, dice: create_dice(&sides, &tag)? }),
        }
    }
}

/// Parses `json`, an object whose one key names the command. A spawned piece's files are read with `asset_loader`.
pub(super) fn parse_command(json: &str, asset_loader: &mut AssetLoader) -> Result<ScriptCommand, CommandError> {
    if json.len() > MAX_COMMAND_BYTES {
        return Err(CommandError::TooLarge);
    }
    let key = json.split('"').nth(1).unwrap_or_default();
    if key == "spawn" {
        deserialize_json::<SpawnKind>(json)?;
    }
    if BUILD_COMMAND_KEYS.contains(&key) {
        deserialize_json::<BuildCommand>(json)?.into_script_command(asset_loader)
    } else {
        deserialize_json::<Command>(json).map(ScriptCommand::from)
    }
}

fn deserialize_json<T: DeserializeOwned>(json: &str) -> Result<T, CommandError> {
    let json = replace_lone_surrogates(json);
    pack::parse_json(json.as_bytes()).map_err(|error| CommandError::Schema(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::{CommandError, parse_command};
    use crate::pack::AssetLoader;
    use crate::script::messages::{ScriptCommand, ScriptEventKind};

    fn parse_without_pack(json: &str) -> Result<ScriptCommand, CommandError> {
        parse_command(json, &mut AssetLoader::from_pack_path(None))
    }

    #[test]
    fn positions_are_converted_from_feet() {
        let command = parse_without_pack(r#"{"place":{"id":"a","position":{"x":10,"y":0,"z":0}}}"#).unwrap();
        let ScriptCommand::SetPose { position: Some(position), rotation: None, .. } = command else {
            panic!("expected a position and no rotation: {command:?}");
        };
        assert!((position.x - 3.048).abs() < 1e-5);
    }

    #[test]
    fn subscriptions_keep_only_opt_in_events() {
        let command = parse_without_pack(r#"{"listen":{"names":["tryDrop","onPressed","unknown"]}}"#).unwrap();
        assert!(matches!(command, ScriptCommand::Subscribe { events } if events == [ScriptEventKind::TryDrop]));
    }
}
