//! [`HoldPrediction`] is the predicted state of the pieces in one of the viewer's hands. They are drawn at the hand's
//! current pose, and after a release follow a ballistic [`PredictedThrow`] until the host's motion replaces it.

use super::interpolation::PoseSource;
use super::piece_map::PieceMap;
use crate::table::{EntityId, GRAVITY, Pose, ReleaseParameters, Scene};
use glam::{Quat, Vec3};
use smallvec::SmallVec;

/// After its first contact, a piece is drawn sliding on by as far as it would slide in this time.
const SKID_SECONDS: f32 = 0.07;
/// The friction of felt. The first contact takes this fraction of the landing speed from the horizontal speed.
const LANDING_FRICTION: f32 = 0.7;

#[derive(Clone, Copy)]
pub(super) struct PredictedThrow {
    /// The local time of the release.
    pub start_time: f64,
    pub release: ReleaseParameters,
    /// The estimated time from the release to the first contact.
    pub airborne_seconds: f32,
    /// The host time at which the host's motion takes over. `None` until the host acknowledges the release.
    pub end_time: Option<f64>,
}

pub(super) struct HeldPiece {
    pub id: EntityId,
    /// Relative to `HoldPrediction::pose`.
    pub offset: Pose,
}

pub(super) type HeldPieceList = SmallVec<HeldPiece, 32>;

pub(super) struct HoldPrediction {
    pub pose: Pose,
    /// The lead piece comes first.
    pub pieces: HeldPieceList,
    /// The serial of the last request that changed what is held.
    pub request_serial: u32,
    pub throw: Option<PredictedThrow>,
    /// How far the pieces are raised so that they do not penetrate the table, in metres.
    pub surface_lift: f32,
}

impl HoldPrediction {
    pub(super) fn new(pose: Pose, pieces: HeldPieceList, request_serial: u32) -> Self {
        Self { pose, pieces, request_serial, throw: None, surface_lift: 0.0 }
    }

    pub(super) fn contains(&self, id: EntityId) -> bool {
        self.pieces.iter().any(|held| held.id == id)
    }

    /// Sets the pose override of each held piece for the frame at `now`.
    pub(super) fn apply_poses(&self, hand: u8, pieces: &mut PieceMap, scene: &Scene, now: f64) {
        let source = if self.throw.is_some() { PoseSource::Thrown } else { PoseSource::Held(hand) };
        for held in &self.pieces {
            if let Some(piece) = pieces.get_mut(&held.id) {
                piece.set_pose_override(source, self.predict_pose(held.offset, piece.size(), scene, now));
            }
        }
    }

    fn predict_pose(&self, offset: Pose, size: Vec3, scene: &Scene, now: f64) -> Pose {
        let mut pose = self.pose * offset;
        pose.position.y += self.surface_lift;
        let Some(throw) = self.throw else { return pose };
        let ReleaseParameters { velocity, angular_velocity, .. } = throw.release;
        let elapsed = (now - throw.start_time) as f32;
        let flight_seconds = elapsed.min(throw.airborne_seconds);
        let skid_seconds = SKID_SECONDS * (1.0 - ((flight_seconds - elapsed) / SKID_SECONDS).exp());
        let landing_speed = (GRAVITY * throw.airborne_seconds - velocity.y).max(0.0);
        let skid_velocity = velocity.with_y(0.0).move_towards(Vec3::ZERO, landing_speed * LANDING_FRICTION);
        pose.position += velocity * flight_seconds
            + Vec3::NEG_Y * GRAVITY * flight_seconds * flight_seconds / 2.0
            + skid_velocity * skid_seconds;
        pose.rotation = Quat::from_scaled_axis(angular_velocity * (flight_seconds + skid_seconds)) * pose.rotation;
        pose.position.y += scene.penetration_depth(pose, size);
        pose
    }
}
