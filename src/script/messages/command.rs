//! [`ScriptCommand`]: what a script asks the host to do, and which capability a mod needs for it.

use super::event::ScriptEventKind;
use super::pack_data::PackData;
use crate::table::{
    Action, AssetId, Bot, Capability, DealDestination, MatchCommand, PhysicalMaterial, PieceData, PieceSpawn, Seat,
    SoundAction, SoundOverride, Tooltip, UiCommand, ViewerFilter,
};
use glam::{Quat, Vec3};

/// A script's request to read or change the table. Pieces are identified by name, and positions are in metres.
///
/// The values come from untrusted code, so the host validates them.
#[derive(Debug)]
pub enum ScriptCommand {
    ApplyAction {
        piece_name: String,
        action: Action,
        target_name: Option<String>,
    },
    /// Moves a piece. A component that is `None` keeps its value.
    SetPose {
        piece_name: String,
        position: Option<Vec3>,
        rotation: Option<Quat>,
    },
    TakeFromContainer {
        container_name: String,
        position: Option<Vec3>,
    },
    Deal {
        container_name: String,
        destination: DealDestination,
    },
    Spawn(Box<PieceSpawn>),
    FindPiece {
        piece_name: String,
    },
    /// Lists the pieces that match both filters. `kind` is the name of a `PieceKind`; an unknown one matches nothing.
    QueryPieces {
        kind: Option<String>,
        tag: Option<String>,
    },
    /// Lists the active zones that `seat` owns, or all active zones.
    QueryZones {
        seat: Option<Seat>,
    },
    QuerySnapPoints,
    /// Finds the nearest snap point whose radius covers `position`.
    FindSnapPoint {
        position: Vec3,
    },
    /// Replies with `data`. A mod may ask only for the cards of the catalogue, which `is_card_query` says.
    ReturnPackData {
        data: PackData,
        is_card_query: bool,
    },
    /// Throws `dice` for `seat`, and replies with them.
    RollDice {
        seat: Seat,
        dice: Vec<PieceData>,
    },
    UpdateMatch(MatchCommand),
    SetTooltip {
        piece_name: String,
        tooltip: Option<Tooltip>,
    },
    SetCounter {
        piece_name: String,
        counter_id: String,
        count: i32,
    },
    LoadData {
        key: String,
    },
    StoreData {
        key: String,
        text: String,
    },
    /// Replies after `seconds` of table time.
    Wait {
        seconds: f64,
    },
    SendChat {
        text: String,
    },
    ShowToast {
        text: String,
        seconds: Option<f32>,
        viewers: Option<ViewerFilter>,
    },
    UpdateUi(UiCommand),
    /// Replaces the subset of [`ScriptEventKind::OPT_IN`] that has handlers.
    Subscribe {
        events: Vec<ScriptEventKind>,
    },
    /// Seats `bot` in `seat`, which defaults to the first free one. Without `bot`, removes its bot.
    SetBot {
        seat: Option<Seat>,
        bot: Option<Bot>,
    },
    /// Passes the turn on if it is still that of the bot in `seat`.
    EndTurn {
        seat: Seat,
    },
    /// `material` and `position` default to those of the piece. `volume` is from 0 to 1.
    PlaySound {
        action: SoundAction,
        material: Option<PhysicalMaterial>,
        sound_set: Option<AssetId>,
        piece_name: Option<String>,
        position: Option<Vec3>,
        volume: Option<f32>,
    },
    SetSound {
        piece_name: String,
        action: SoundAction,
        sound: Option<SoundOverride>,
    },
    /// A mod's message to itself, which makes a round trip through the host as it does in Dicey Table.
    ModMessage,
    /// A command that could not be parsed. It does nothing, but still gets its reply.
    Invalid,
}

impl ScriptCommand {
    /// Returns true if a mod with `capabilities` may send this command.
    pub fn is_allowed_by(&self, capabilities: &[Capability]) -> bool {
        let required = match self {
            Self::Wait { .. } | Self::Invalid => return true,
            Self::ApplyAction { .. } => Capability::ObjectAction,
            Self::Spawn(_) => Capability::SpawnObject,
            Self::FindPiece { .. } | Self::QueryPieces { .. } | Self::QueryZones { .. } => Capability::ReadWorld,
            Self::UpdateUi(UiCommand::ShowPanel(_) | UiCommand::HidePanel(_)) => Capability::Ui,
            Self::PlaySound { .. } | Self::SetSound { .. } => Capability::PlaySound,
            Self::ReturnPackData { is_card_query: true, .. } => Capability::ReadCards,
            Self::ModMessage => Capability::HostMessage,
            _ => return false,
        };
        capabilities.contains(&required)
    }

    /// Returns the name of the piece that a mod's command acts on, if it has one.
    pub fn piece_name(&self) -> Option<&str> {
        match self {
            Self::ApplyAction { piece_name, .. } | Self::SetSound { piece_name, .. } => Some(piece_name),
            Self::PlaySound { piece_name, .. } => piece_name.as_deref(),
            Self::Spawn(spawn) => spawn.parent_name.as_deref(),
            _ => None,
        }
    }

    /// Returns true if this command can add a piece to the table.
    pub fn can_create_piece(&self) -> bool {
        matches!(
            self,
            Self::ApplyAction { action: Action::Draw | Action::Deal | Action::Split, .. }
                | Self::TakeFromContainer { .. }
                | Self::Deal { .. }
                | Self::Spawn(_)
        )
    }

    /// Returns true if this command can raise events, and so run a handler again.
    pub fn is_table_mutation(&self) -> bool {
        matches!(
            self,
            Self::ApplyAction { .. }
                | Self::SetPose { .. }
                | Self::TakeFromContainer { .. }
                | Self::Deal { .. }
                | Self::Spawn(_)
                | Self::RollDice { .. }
                | Self::EndTurn { .. }
                | Self::SetBot { .. }
        )
    }
}
