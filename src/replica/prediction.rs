//! Client-side prediction for the viewer's own hands, which hides the round trip to the host.
//!
//! [`Replica::send_intent`] updates the hand's [`HoldPrediction`] immediately. Once the host has acknowledged the
//! request, its account of what is held replaces the prediction.

use super::hold_prediction::{HeldPiece, HoldPrediction, PredictedThrow};
use super::piece::Piece;
use super::ray::Ray;
use super::state::Replica;
use crate::protocol::Intent;
use crate::table::{
    EntityId, GRAVITY, HandId, MIN_THROW_SPEED, PieceKind, PieceView, Pose, ReleaseParameters, SoundAction,
    compute_hold_offset,
};
use glam::Vec3;

const MAX_AIRBORNE_SECONDS: f32 = 1.5;

/// Returns the id that stands for a card drawn by `hand` until the host sends the real one.
fn make_provisional_id(hand: u8) -> EntityId {
    EntityId(u32::MAX - u32::from(hand))
}

fn is_provisional(id: EntityId) -> bool {
    id >= make_provisional_id(u8::MAX)
}

impl Replica {
    /// Yields the pieces in the viewer's `hand`, lead piece first.
    pub fn held_pieces(&self, hand: u8) -> impl Iterator<Item = &Piece> {
        let prediction = self.hold_predictions.get(&hand).filter(|prediction| prediction.throw.is_none());
        prediction.into_iter().flat_map(|prediction| &prediction.pieces).filter_map(|held| self.piece(held.id))
    }

    /// Returns true if `hand` holds something, or has requested to.
    pub fn is_holding(&self, hand: u8) -> bool {
        self.hold_predictions
            .get(&hand)
            .is_some_and(|prediction| prediction.throw.is_none() && !prediction.pieces.is_empty())
    }

    /// Returns true if what `hand` holds is pressed against the table.
    pub fn is_hold_touching_table(&self, hand: u8) -> bool {
        self.hold_predictions.get(&hand).is_some_and(|prediction| prediction.surface_lift > 0.0)
    }

    /// Predicts `intent`, whose serial must already be in `last_sent_serial`.
    pub(super) fn predict_intent(&mut self, intent: &Intent) {
        match *intent {
            Intent::Grab { hand, ref ids } => self.predict_grab(hand, ids),
            Intent::PullFromPile { hand, pile, count, .. } => self.predict_pull(hand, pile, count),
            Intent::AddToHold { hand, id } => self.predict_add_to_hold(hand, id),
            Intent::MoveHand { hand, pose } => self.predict_move(hand, pose),
            Intent::Release { hand, parameters } => self.predict_release(hand, parameters),
            Intent::CancelHold { hand } => {
                self.hold_predictions.remove(&hand);
            }
            _ => {}
        }
    }

    fn predict_grab(&mut self, hand: u8, ids: &[EntityId]) {
        let Some(lead) = ids.first().and_then(|id| self.piece(*id)) else { return };
        let to_lead_space = lead.host_pose.inverse();
        let pieces =
            ids.iter().filter_map(|&id| Some(HeldPiece { id, offset: to_lead_space * self.piece(id)?.host_pose }));
        let prediction = HoldPrediction::new(lead.render_pose, pieces.collect(), self.last_sent_serial);
        for other in self.hold_predictions.values_mut() {
            other.pieces.retain(|held| !ids.contains(&held.id));
        }
        self.hold_predictions.insert(hand, prediction);
        self.predict_sound(ids[0], SoundAction::Pickup);
    }

    /// Only a deck gets a provisional piece: the viewer can't know the appearance of what comes out of a bag.
    fn predict_pull(&mut self, hand: u8, pile_id: EntityId, count: u32) {
        self.predict_sound(pile_id, SoundAction::Withdraw);
        let Some(pile) = self.piece(pile_id) else { return };
        let id = make_provisional_id(hand);
        let pose = Pose::new(pile.top_center(), pile.render_pose.rotation);
        if pile.kind() == PieceKind::Deck {
            let view = PieceView { item_count: count, face_down: pile.view.face_down, ..PieceView::default() };
            let mut provisional = Piece::new(id, pile.appearance.clone(), view, pose);
            provisional.kind = if count > 1 { PieceKind::Deck } else { PieceKind::Card };
            self.pieces.insert(provisional);
            self.max_provisional_hand = self.max_provisional_hand.max(hand);
        }
        let pieces = [HeldPiece { id, offset: Pose::IDENTITY }].into();
        self.hold_predictions.insert(hand, HoldPrediction::new(pose, pieces, self.last_sent_serial));
    }

    fn predict_add_to_hold(&mut self, hand: u8, id: EntityId) {
        let Some(prediction) = self.hold_predictions.get_mut(&hand) else { return };
        let Some(piece) = self.pieces.get(&id) else { return };
        let offset = compute_hold_offset(prediction.pieces.len(), piece.size());
        prediction.pieces.push(HeldPiece { id, offset });
        prediction.request_serial = self.last_sent_serial;
    }

    fn predict_move(&mut self, hand: u8, pose: Pose) {
        let Some(prediction) = self.hold_predictions.get_mut(&hand) else { return };
        let Some((_, scene)) = &self.actor_and_scene else { return };
        let measure_depth = |held: &HeldPiece| {
            let piece = self.pieces.get(&held.id)?;
            let depth_in_support = piece.view.min_hand_height.map_or(0.0, |height| height - pose.position.y);
            Some(scene.penetration_depth(pose * held.offset, piece.size()).max(depth_in_support))
        };
        prediction.pose = pose;
        prediction.surface_lift = prediction.pieces.iter().filter_map(measure_depth).fold(0.0, f32::max);
    }

    fn predict_release(&mut self, hand: u8, release: ReleaseParameters) {
        let airborne_seconds = self.estimate_time_to_contact(hand, release.velocity).unwrap_or(0.0);
        let Some(prediction) = self.hold_predictions.get_mut(&hand) else { return };
        prediction.request_serial = self.last_sent_serial;
        prediction.throw = Some(PredictedThrow { start_time: self.now, release, airborne_seconds, end_time: None });
        if let Some(lead) = prediction.pieces.first() {
            self.hand_layout.record_drop(lead.id, prediction.pose.position);
        }
    }

    /// Estimates the seconds until the lead piece of `hand`, released at `velocity`, hits the table or the piece that
    /// lies at its landing point.
    fn estimate_time_to_contact(&self, hand: u8, velocity: Vec3) -> Option<f32> {
        let prediction = self.hold_predictions.get(&hand)?;
        let lead = self.held_pieces(hand).next()?;
        let start = prediction.pose.position
            + Vec3::Y * (prediction.surface_lift - prediction.pose.aabb_half_extents(lead.size()).y);
        let compute_fall_seconds = |height: f32| {
            let landing_speed = (velocity.y.powi(2) + 2.0 * GRAVITY * (start.y - height)).max(0.0).sqrt();
            ((velocity.y + landing_speed) / GRAVITY).clamp(0.0, MAX_AIRBORNE_SECONDS)
        };
        let table_height = self.scene()?.surface.height;
        let ray =
            Ray { origin: start + velocity.with_y(0.0) * compute_fall_seconds(table_height), direction: Vec3::NEG_Y };
        let hit = self.cast_ray(ray, 0.0, |piece| piece.view.held.is_none() && !prediction.contains(piece.id));
        Some(compute_fall_seconds(hit.map_or(table_height, |(_, distance)| ray.point_at(distance).y)))
    }

    /// Removes the throws whose `end_time` has passed, so that their pieces follow the host's motion.
    pub(super) fn expire_finished_throws(&mut self) {
        self.hold_predictions.retain(|_, prediction| {
            prediction.throw.and_then(|throw| throw.end_time).is_none_or(|end_time| self.render_time < end_time)
        });
    }

    /// Replaces each acknowledged prediction with what the host reports as held, after the update for `host_time`.
    /// `has_errors` means that the update rejected a request.
    pub(super) fn reconcile_predictions(&mut self, host_time: f64, has_errors: bool) {
        let Some(actor) = self.actor() else { return };
        for (&hand, prediction) in &mut self.hold_predictions {
            if prediction.request_serial > self.last_acked_serial {
                continue;
            }
            // The host starts a guest's throw only when the request arrives, so its piece is far behind the predicted
            // one. The prediction continues until the host's piece has landed too.
            if let Some(throw) = &mut prediction.throw
                && self.send_interval.is_some()
                && throw.release.velocity.length() >= MIN_THROW_SPEED
                && !prediction.pieces.iter().any(|held| is_provisional(held.id))
                && !has_errors
            {
                throw.end_time.get_or_insert(host_time + f64::from(throw.airborne_seconds));
                continue;
            }
            let lead_id = prediction.pieces.first().map(|held| held.id);
            prediction.pieces.clear();
            prediction.pieces.extend(self.pieces.values().filter_map(|piece| {
                let held = piece.view.held.filter(|held| held.hand_id == HandId { actor, hand })?;
                Some(HeldPiece { id: piece.id, offset: held.offset })
            }));
            prediction.pieces.sort_unstable_by_key(|held| (Some(held.id) != lead_id, held.id));
        }
        self.hold_predictions.retain(|_, prediction| !prediction.pieces.is_empty());
        for id in (0..=self.max_provisional_hand).map(make_provisional_id) {
            if !self.hold_predictions.values().any(|prediction| prediction.contains(id)) {
                self.pieces.swap_remove(&id);
            }
        }
    }
}
