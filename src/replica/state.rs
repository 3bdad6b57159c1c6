//! The state of a [`Replica`], its accessors, the request queue and the per-frame pose update. Sibling modules add
//! methods for applying updates, prediction, picking and sounds.

use super::frame_events::FrameEvents;
use super::hand_layout::HandLayout;
use super::hold_prediction::HoldPrediction;
use super::interpolation::PoseSource;
use super::piece::Piece;
use super::piece_map::PieceMap;
use crate::protocol::{Avatar, Intent, InterpolationBuffer, InterpolationClock, PublicState, Request, TICK_SECONDS};
use crate::table::{
    Action, ActorId, EntityId, Permission, PieceKind, Player, PlayerRole, Pose, RuleError, RuleResult, Scene, ScriptUi,
    Seat, SoundAction, SoundEvent,
};
use glam::Vec3;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// On the host's own device, motion is drawn this late, so that there are two samples to interpolate between.
pub(super) const LOCAL_INTERPOLATION_DELAY_SECONDS: f64 = 2.0 * TICK_SECONDS as f64;

/// A piece that is jointed to another, and so is posed after its parent.
pub(super) struct AttachedPiece {
    id: EntityId,
    parent_id: EntityId,
    /// The piece's pose in its parent's space.
    offset: Pose,
    /// The pose to use if the viewer does not have the parent.
    fallback_pose: Pose,
}

pub(super) struct Ping {
    pub position: Vec3,
    /// The local time at which it arrived.
    pub start_time: f64,
}

/// A sound that waits until the motion that caused it is drawn.
pub(super) struct PendingSound {
    pub host_time: f64,
    pub sound: SoundEvent,
}

/// A sound that was played before the host acknowledged its request, so that the host's copy must be dropped.
pub(super) struct PredictedSound {
    pub request_serial: u32,
    pub entity_id: EntityId,
    pub action: SoundAction,
}

/// What one viewer knows of the table. The default value is empty until it receives a snapshot.
#[derive(Default)]
pub struct Replica {
    pub(super) actor_and_scene: Option<(ActorId, Arc<Scene>)>,
    pub public_state: PublicState,
    /// The UI that scripts show to this viewer.
    pub script_ui: ScriptUi,
    /// The most recent lines of the table's log, oldest first.
    pub log: VecDeque<String>,
    pub(super) pieces: PieceMap,
    /// Scratch space for `update_render_poses`.
    pub(super) attached_pieces: Vec<AttachedPiece>,
    /// Keyed by hand index.
    pub(super) hold_predictions: BTreeMap<u8, HoldPrediction>,
    /// The highest hand index that has had a provisional card.
    pub(super) max_provisional_hand: u8,
    pub(super) hand_layout: HandLayout,
    pub(super) pending_requests: Vec<Request>,
    pub(super) last_sent_serial: u32,
    pub(super) last_acked_serial: u32,
    pub(super) avatars: BTreeMap<ActorId, InterpolationBuffer<Avatar>>,
    pub(super) pings: BTreeMap<ActorId, Ping>,
    pub(super) pending_sounds: Vec<PendingSound>,
    pub(super) predicted_sounds: Vec<PredictedSound>,
    pub(super) clock: InterpolationClock,
    /// Seconds between pose samples, or `None` on the host's own device.
    pub(super) send_interval: Option<f64>,
    /// The host time that this frame shows.
    pub(super) render_time: f64,
    /// The local time of the last `update_render_poses`.
    pub(super) now: f64,
}

impl Replica {
    /// `None` until the first update.
    pub fn scene(&self) -> Option<&Arc<Scene>> {
        self.actor_and_scene.as_ref().map(|(_, scene)| scene)
    }

    pub fn actor(&self) -> Option<ActorId> {
        self.actor_and_scene.as_ref().map(|(actor, _)| *actor)
    }

    pub fn local_player(&self) -> Option<&Player> {
        self.public_state.players.get(&self.actor()?)
    }

    pub fn seat(&self) -> Option<Seat> {
        self.local_player()?.seat
    }

    pub fn pieces(&self) -> impl Iterator<Item = &Piece> + Clone {
        self.pieces.values()
    }

    pub fn piece(&self, id: EntityId) -> Option<&Piece> {
        self.pieces.get(&id)
    }

    /// Returns the name of the piece `id`, even if the updates in `frame_events` have removed it.
    pub fn resolve_piece_name(&self, id: EntityId, frame_events: &FrameEvents) -> Arc<str> {
        if let Some(piece) = self.piece(id) {
            return piece.name();
        }
        match frame_events.removed_pieces.get(&id) {
            Some(removed) => removed.name.clone().unwrap_or_else(|| id.to_default_name(removed.kind)),
            None => id.to_default_name(PieceKind::Card),
        }
    }

    /// Applies the host's checks for `action` on the piece `id` locally. The player who hosts skips the check that the
    /// action applies to the piece's kind.
    pub fn check_action(&self, id: EntityId, action: Action) -> RuleResult {
        let Piece { appearance, view, .. } = self.piece(id).ok_or(RuleError::NoSuchPiece)?;
        match self.local_player() {
            Some(player) if player.frozen => Err(RuleError::PlayerFrozen),
            Some(player)
                if player.role == PlayerRole::Spectator
                    && !self.public_state.permissions.contains(&Permission::PlayWithoutSeat) =>
            {
                Err(RuleError::SpectatorNotAllowed)
            }
            Some(player) if player.is_host => action.check_lock(view.locked),
            _ => action.check_applicable(appearance.kind, view.locked, view.item_count),
        }
    }

    /// Queues `intent` for the host and predicts its effect. Fails only for an `Intent::Action` that
    /// [`Self::check_action`] rejects.
    pub fn send_intent(&mut self, intent: Intent) -> RuleResult {
        if let Intent::Action { id, action, .. } = intent {
            self.check_action(id, action)?;
        }
        self.last_sent_serial += 1;
        self.predict_intent(&intent);
        self.pending_requests.push(Request { sequence: self.last_sent_serial, intent });
        Ok(())
    }

    /// Drains the queued requests, oldest first.
    pub fn take_requests(&mut self) -> impl Iterator<Item = Request> {
        self.pending_requests.drain(..)
    }

    /// Sets every piece's `render_pose` for the frame at `now`. With `fan_pose`, the viewer's cards fan out there
    /// instead of at their seat.
    pub fn update_render_poses(&mut self, now: f64, fan_pose: Option<Pose>) {
        self.now = now;
        let Some(scene) = self.scene().cloned() else { return };
        self.render_time = match self.send_interval {
            // A delay of two intervals tolerates one lost sample.
            Some(interval) => self.clock.advance_playback_time(now, 2.0 * interval),
            None => self.clock.latest_remote_time(now) - LOCAL_INTERPOLATION_DELAY_SECONDS,
        };
        self.expire_finished_throws();
        let seat = self.seat();
        for (hand, prediction) in self.hold_predictions.iter().rev() {
            prediction.apply_poses(*hand, &mut self.pieces, &scene, now);
        }
        self.hand_layout.arrange_cards(&scene, &mut self.pieces, seat, fan_pose);
        self.pieces.update_active(|piece| {
            let (source, target) = piece
                .pose_override
                .take()
                .unwrap_or_else(|| (PoseSource::Host, piece.interpolator.sample_at(self.render_time)));
            if source == PoseSource::Host
                && let Some((parent_id, offset)) = piece.view.joint
            {
                self.attached_pieces.push(AttachedPiece { id: piece.id, parent_id, offset, fallback_pose: target });
                true
            } else {
                piece.move_render_pose(source, target, now);
                !piece.interpolator.is_settled(self.render_time)
            }
        });
        for AttachedPiece { id, parent_id, offset, fallback_pose } in self.attached_pieces.drain(..) {
            let target = self.pieces.get(&parent_id).map_or(fallback_pose, |parent| parent.render_pose * offset);
            if let Some(piece) = self.pieces.get_mut(&id) {
                piece.move_render_pose(PoseSource::Attached, target, now);
            }
        }
    }
}
