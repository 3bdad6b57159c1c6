//! [`HandContext`] gives the gestures of one hand their inputs and outputs for one frame.

use super::effects::{GestureEffects, HoverTarget};
use crate::input::{HandState, HapticPulse, InputSource, TableTransform};
use crate::protocol::Intent;
use crate::replica::{Piece, Ray, Replica};
use crate::table::EntityId;

/// A hand targets the nearest piece within this many stage metres, and otherwise the piece that it aims at.
const NEAR_GRAB_RADIUS: f32 = 0.1;
/// A ray may miss a piece by this fraction of its distance.
const RAY_TOLERANCE: f32 = 0.012;

/// The vibration that confirms each kind of gesture.
#[derive(Clone, Copy)]
pub(super) struct HapticEffect {
    amplitude: f32,
    duration_seconds: f32,
}

impl HapticEffect {
    pub(super) const HOVER: Self = Self { amplitude: 0.12, duration_seconds: 0.008 };
    pub(super) const GRAB: Self = Self { amplitude: 0.45, duration_seconds: 0.025 };
    pub(super) const TOUCH: Self = Self { amplitude: 0.7, duration_seconds: 0.02 };
    /// A stroke of a shake, or a held piece that meets the table.
    pub(super) const CONTACT: Self = Self { amplitude: 0.35, duration_seconds: 0.015 };
    pub(super) const SCOOP: Self = Self { amplitude: 0.3, duration_seconds: 0.015 };
    pub(super) const PING: Self = Self { amplitude: 0.4, duration_seconds: 0.02 };
}

pub(super) struct HandContext<'a> {
    pub replica: &'a mut Replica,
    pub effects: &'a mut GestureEffects,
    pub hand_state: HandState,
    /// The hand's index.
    pub hand: u8,
    pub table_transform: TableTransform,
    /// The recognizer's monotonic time, in seconds.
    pub time: f64,
    /// This hand holds the fan of cards, so it cannot pick from it.
    pub is_holding_fan: bool,
}

/// Sends `intent`. A gesture has no way to show that the replica rejected it, so the reason is only logged.
pub(super) fn send_or_log(replica: &mut Replica, intent: Intent) {
    if let Err(error) = replica.send_intent(intent) {
        tracing::debug!(%error, "a gesture's intent was rejected");
    }
}

impl HandContext<'_> {
    pub(super) fn send_intent(&mut self, intent: Intent) {
        send_or_log(self.replica, intent);
    }

    /// The first piece that this hand holds.
    pub(super) fn lead_piece(&self) -> Option<&Piece> {
        self.replica.held_pieces(self.hand).next()
    }

    /// Returns true if no player holds `piece`, and this hand has not requested to.
    pub(super) fn is_unheld(&self, piece: &Piece) -> bool {
        piece.view.held.is_none() && !self.is_holding_piece(piece.id)
    }

    fn is_holding_piece(&self, id: EntityId) -> bool {
        self.replica.held_pieces(self.hand).any(|held| held.id == id)
    }

    /// Finds the piece that satisfies `predicate` and is within reach or, failing that, on the hand's ray.
    pub(super) fn find_target(&self, predicate: impl Fn(&Piece) -> bool) -> Option<HoverTarget> {
        let is_candidate = |piece: &Piece| predicate(piece) && !(self.is_holding_fan && piece.view.hand_zone.is_some());
        let radius = NEAR_GRAB_RADIUS / self.table_transform.scale;
        if self.hand_state.source != InputSource::Mouse
            && let Some(piece) = self.replica.find_nearest_piece(self.hand_state.grasp.position, radius, is_candidate)
        {
            return Some(HoverTarget { id: piece.id, ray_hit: None });
        }
        let ray = Ray::from_pose(self.hand_state.aim);
        let (piece, distance) = self.replica.cast_ray(ray, RAY_TOLERANCE, is_candidate)?;
        Some(HoverTarget { id: piece.id, ray_hit: Some(ray.point_at(distance)) })
    }

    pub(super) fn emit_haptic_pulse(&mut self, HapticEffect { amplitude, duration_seconds }: HapticEffect) {
        self.effects.haptic_pulses.push(HapticPulse { hand: self.hand.into(), amplitude, duration_seconds });
    }
}
