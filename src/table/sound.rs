//! [`SoundEvent`] and the rules for which sound a piece makes. The host emits the events, and each viewer selects a
//! clip and spatialises it.

use super::{AssetId, EntityId, PieceKind, string_enum};
use glam::Vec3;
use serde::{Deserialize, Serialize};

string_enum!(
    /// What a piece is made of.
    PhysicalMaterial {
        Wood = "wood", Tile = "tile", Metal = "metal", Plastic = "plastic", Cardboard = "cardboard", Felt = "felt",
        Card = "card",
    }
);

string_enum!(
    /// The occurrence that a sound represents.
    SoundAction {
        Place = "place", Pickup = "pickup", Drop = "drop", Slide = "slide", Shuffle = "shuffle", Roll = "roll",
        Fall = "fall", Topple = "topple", Withdraw = "withdraw", Collect = "collect", ReturnToBox = "return-to-box",
        BoardClear = "board-clear", BoxPickup = "box-pickup", BoxPlace = "box-place", BagRummage = "bag-rummage",
        CounterLand = "counter-land", CounterFall = "counter-fall",
    }
);

impl SoundAction {
    /// Returns the sound that a piece of `kind` and `material` plays for this action, or `None` if it is silent.
    pub fn resolve_for_piece(self, kind: PieceKind, material: PhysicalMaterial) -> Option<Self> {
        use PieceKind::{Bag, Board, Button, CardHolder, Coin, Custom, Die, Token};
        let is_soft = matches!(material, PhysicalMaterial::Card | PhysicalMaterial::Felt);
        match (self, kind) {
            (Self::Fall | Self::Topple, _) if is_soft => Self::Place.resolve_for_piece(kind, material),
            (Self::Place, Bag) => Some(Self::BoxPlace),
            (Self::Pickup, Bag) => Some(Self::BoxPickup),
            (Self::Pickup, Board | Button | CardHolder) => None,
            (Self::Drop, Die | Token | Custom | Coin) | (Self::Roll | Self::Collect, Die) => Some(self),
            (Self::Drop | Self::Roll | Self::Collect, _) => None,
            _ => Some(self),
        }
    }
}

/// The sounds that replace those of a piece's own material.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SoundOverride {
    Builtin(PhysicalMaterial),
    /// One of the pack's sound sets.
    #[serde(rename = "Set")]
    SoundSet(AssetId),
}

/// Whether a [`SoundEvent`] plays a clip once, or starts or stops a loop.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum PlaybackMode {
    Once,
    /// Loops, following its piece, until the matching `StopLoop`.
    StartLoop,
    StopLoop,
}

/// A request to viewers to play a sound at `position`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SoundEvent {
    pub action: SoundAction,
    pub material: PhysicalMaterial,
    /// A sound set of the pack, to play if the viewer has it.
    pub sound_set: Option<AssetId>,
    pub entity_id: EntityId,
    pub position: Vec3,
    /// The intensity, from 0 to 1.
    pub strength: f32,
    pub playback: PlaybackMode,
}
