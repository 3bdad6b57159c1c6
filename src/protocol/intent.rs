//! What a viewer sends to the host: an [`Intent`], numbered as a [`Request`].

use super::admission::AdminCommand;
use super::avatar::Avatar;
use crate::table::{
    Action, ActionArguments, Bot, Die, EntityId, MatchRequest, OptionChange, PanelInput, Pose, ReleaseParameters, Seat,
    Team, TurnChange,
};
use glam::Vec3;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Pieces that are grabbed together. Up to 32 are stored inline.
pub type EntityIdList = smallvec::SmallVec<EntityId, 32>;

/// An operation that a player requests. It has no sender field: the host takes the actor from the connection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Intent {
    Action {
        id: EntityId,
        action: Action,
        arguments: ActionArguments,
    },
    Grab {
        hand: u8,
        ids: EntityIdList,
    },
    AddToHold {
        hand: u8,
        id: EntityId,
    },
    PullFromPile {
        hand: u8,
        pile: EntityId,
        count: u32,
        card_id: Option<String>,
    },
    MoveHand {
        hand: u8,
        pose: Pose,
    },
    Shake {
        hand: u8,
        shaking: bool,
    },
    Release {
        hand: u8,
        parameters: ReleaseParameters,
    },
    CancelHold {
        hand: u8,
    },
    AdjustCounter {
        id: EntityId,
        delta: i32,
    },
    SetShownToAll {
        id: EntityId,
        shown: bool,
    },
    ClearBoard {
        board: EntityId,
    },
    UntapAll,
    SetScreenRaised {
        raised: bool,
    },
    Spawn {
        preset: String,
        position: Vec3,
    },
    RollDice {
        dice: Vec<Die>,
    },
    SetSeat {
        seat: Option<Seat>,
    },
    SetTeam {
        team: Option<Team>,
    },
    ChangeTurn {
        change: TurnChange,
    },
    StepHistory {
        direction: HistoryDirection,
    },
    VoteOnUndo {
        approved: bool,
    },
    Chat {
        text: String,
    },
    /// Clicks a piece, or selects the script's menu item `item` on it.
    Click {
        id: EntityId,
        item: Option<String>,
    },
    PanelInput(PanelInput),
    SetSeatBot {
        seat: Seat,
        bot: Option<Bot>,
    },
    SetModsAllowed {
        allowed: bool,
    },
    RestartScripts,
    /// Reports the poses of the sender's head and hands.
    UpdateAvatar(Avatar),
    /// Highlights a point, in table space, for every player.
    Ping(Vec3),
    /// Reports the player of this name to the hosting player.
    ReportPlayer(Arc<str>),
    Admin(AdminCommand),
    Edit(EditCommand),
    Match(MatchRequest),
    ChangeSetupOption {
        key: String,
        change: OptionChange,
    },
    /// Restarts the scripts without their saved data and their match.
    StartNewGame,
    /// Asks for the pack's list of decks, to choose one for the sender's seat.
    OpenDeckList,
}

impl Intent {
    /// Creates an `Action` intent with default arguments.
    pub fn from_action(id: EntityId, action: Action) -> Self {
        Self::Action { id, action, arguments: ActionArguments::default() }
    }

    /// The index of the hand whose hold this intent starts or ends.
    pub fn grab_or_release_hand(&self) -> Option<u8> {
        match *self {
            Self::Grab { hand, .. }
            | Self::PullFromPile { hand, .. }
            | Self::Release { hand, .. }
            | Self::CancelHold { hand } => Some(hand),
            _ => None,
        }
    }
}

/// The direction of a step through the undo history.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum HistoryDirection {
    Undo,
    Redo,
}

/// An intent with the number by which the host acknowledges it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Increases from 1. [`Update::acked_sequence`](super::Update::acked_sequence) refers to it.
    pub sequence: u32,
    pub intent: Intent,
}

/// Controls edit mode. Only the hosting player may send one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum EditCommand {
    Enter,
    Leave,
    /// While physics is frozen, pieces stay where they are released.
    SetPhysicsFrozen(bool),
    /// Starts a playtest: unfreezes physics, and starts the scripts with no saved data.
    Play,
    /// Ends the playtest, and restores the scene from before it.
    Stop,
    /// Restarts the scripts without restoring the scene.
    Restart,
    /// Evaluates an expression from the script console during a playtest.
    Evaluate(String),
}
