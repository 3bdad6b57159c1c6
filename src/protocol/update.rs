//! What the host sends to a viewer: an [`Update`], with the [`PieceUpdate`]s and the [`PublicState`] that changed.

use super::avatar::Avatar;
use crate::table::{
    ActorId, Appearance, AssetId, Bot, EntityId, Permission, PhysicalMaterial, PieceView, Player, Pose, RuleError,
    Scene, ScriptUi, Seat, SoundAction, SoundEvent, TableEvent, Toast, is_valid_vector,
};
use glam::Vec3;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The sound of a moving piece, sent with its motion so that it plays when the impact is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ImpactSound {
    /// Ticks between the impact and the datagram that carries it.
    pub age_ticks: u8,
    pub entity_id: EntityId,
    pub action: SoundAction,
    pub material: PhysicalMaterial,
    pub sound_set: Option<AssetId>,
    /// From 0 to 255, for a strength from 0 to 1.
    pub strength: u8,
}

/// The state of edit mode, as viewers see it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EditModeState {
    pub physics_frozen: bool,
    /// Whether a playtest is running.
    pub playing: bool,
}

/// An undo request that awaits the other seated players' approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UndoVote {
    pub requester: ActorId,
    pub pending_voters: BTreeSet<ActorId>,
}

/// The state, other than pieces, that every viewer receives unfiltered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PublicState {
    pub players: BTreeMap<ActorId, Player>,
    /// The name of the disconnected player for whom each seat is reserved.
    pub reserved_seats: BTreeMap<Seat, Arc<str>>,
    pub permissions: BTreeSet<Permission>,
    pub current_turn: Option<Seat>,
    pub raised_screens: BTreeSet<Seat>,
    pub undo_vote: Option<UndoVote>,
    pub can_undo: bool,
    pub can_redo: bool,
    pub bot_seats: BTreeSet<Seat>,
    /// The name and the formatted capabilities of each mod that awaits the hosting player's consent.
    pub pending_mods: Vec<(String, String)>,
    pub edit_mode: Option<EditModeState>,
}

impl PublicState {
    /// The name of the player or bot in `seat`.
    pub fn occupant_name(&self, seat: Seat) -> Option<Arc<str>> {
        let player_name =
            self.players.values().find(|player| player.seat == Some(seat)).map(|player| player.name.clone());
        player_name.or_else(|| self.bot_seats.contains(&seat).then(|| Bot::name_for_seat(seat)))
    }
}

/// A piece that is new to this viewer, or that the rules changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PieceUpdate {
    pub id: EntityId,
    /// `None` if unchanged.
    pub appearance: Option<Arc<Appearance>>,
    /// `None` if unchanged.
    pub view: Option<Box<PieceView>>,
    pub pose: Pose,
}

/// The changes since one viewer's previous update, filtered for that viewer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub tick: u64,
    /// Whether this is a connection's first update, which replaces the viewer's whole state.
    pub is_snapshot: bool,
    /// Ticks between motion samples. Set only for remote viewers.
    pub send_interval: Option<u8>,
    /// The sequence number of the viewer's latest processed request, if any was processed since the last update.
    pub acked_sequence: Option<u32>,
    /// The viewer's own actor id and the scene. Sent on joining and after a load.
    pub scene: Option<(ActorId, Arc<Scene>)>,
    pub public_state: Option<PublicState>,
    pub script_ui: Option<ScriptUi>,
    pub piece_updates: Vec<PieceUpdate>,
    pub poses: Vec<(EntityId, Pose)>,
    pub removed: Vec<EntityId>,
    pub events: Vec<TableEvent>,
    pub sounds: Vec<SoundEvent>,
    pub impact_sounds: Vec<ImpactSound>,
    pub log: Vec<String>,
    pub toasts: Vec<Toast>,
    pub errors: Vec<RuleError>,
    pub avatars: Vec<(ActorId, Avatar)>,
    pub pings: Vec<(ActorId, Vec3)>,
}

impl Update {
    /// Whether every field but `tick` has its default value.
    pub fn is_empty(&self) -> bool {
        *self == Self { tick: self.tick, ..Self::default() }
    }

    /// Whether every number is safe to render. A guest checks nothing else in what its host sends.
    pub fn is_valid(&self) -> bool {
        let mut labels = self.script_ui.iter().flat_map(|script_ui| script_ui.labels.values());
        self.scene.as_ref().is_none_or(|(_, scene)| scene.is_valid())
            && self.piece_updates.iter().all(is_valid_piece_update)
            && self.poses.iter().all(|(_, pose)| pose.is_valid())
            && self.avatars.iter().all(|(_, avatar)| avatar.is_valid())
            && self.sounds.iter().all(|sound| sound.strength.is_finite() && is_valid_vector(sound.position))
            && self.pings.iter().all(|(_, point)| is_valid_vector(*point))
            && labels.all(|label| label.pose.is_valid() && label.height.is_finite())
    }
}

fn is_valid_piece_update(update: &PieceUpdate) -> bool {
    update.pose.is_valid()
        && update.appearance.as_deref().is_none_or(Appearance::is_valid)
        && update.view.as_deref().is_none_or(is_valid_piece_view)
}

fn is_valid_piece_view(view: &PieceView) -> bool {
    view.held.is_none_or(|held| held.offset.is_valid())
        && view.joint.is_none_or(|(_, joint)| joint.is_valid())
        && view.items.iter().all(|item| item.appearance.is_valid())
}
