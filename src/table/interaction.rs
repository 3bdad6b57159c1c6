//! The state of interactions that last for more than one request: a [`Hold`], a [`PileInspection`] and a
//! [`PendingRoll`]. The table stores them, and `rules` drives them.

use super::{EntityId, Pose, SoundAction, string_enum};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The pieces that one hand holds.
#[derive(Default)]
pub(super) struct Hold {
    /// In the order of pickup. Never empty between rules.
    pub pieces: Vec<EntityId>,
    /// The hand's pose, to which each piece's offset is relative.
    pub pose: Pose,
    /// How far `pose` has been raised, so that the pieces rest on what the hand presses them into.
    pub lift: f32,
    /// The height of `pose` as the holder was last told it, while `lift` is positive.
    pub reported_height: Option<f32>,
    pub shaken: bool,
    /// The holder has turned a face-down card up to look at it, and that has been logged.
    pub face_view_logged: bool,
    pub looping_sound: Option<LoopingSound>,
}

/// A sound that plays until its hold stops it.
#[derive(Clone, Copy)]
pub(super) struct LoopingSound {
    pub action: SoundAction,
    pub entity_id: EntityId,
}

string_enum!(
    /// Whether a player sees the top items of a pile, or all of them and may take any.
    InspectionMode { Peek = "peek", Search = "search" }
);

/// One player's private view into one pile.
pub(super) struct PileInspection {
    pub pile: EntityId,
    pub mode: InspectionMode,
    /// The number of items that the player sees, from the top.
    pub visible_count: usize,
}

/// Dice that were thrown together. One result is reported when all of them are at rest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PendingRoll {
    #[serde(rename = "actor")]
    pub actor_name: Arc<str>,
    pub dice: Vec<EntityId>,
    #[serde(default, skip_serializing_if = "RollKind::is_throw")]
    pub kind: RollKind,
    /// Those of `dice` that have not tumbled. They are not part of the result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untumbled: Vec<EntityId>,
}

/// How the dice of a [`PendingRoll`] were set in motion.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum RollKind {
    #[default]
    Throw,
    /// They were released or knocked. The log names the actor, and the events name `Host`.
    Drop,
    /// The dice of another roll knocked them. They are not logged.
    Collision,
}

impl RollKind {
    fn is_throw(&self) -> bool {
        *self == Self::Throw
    }
}
