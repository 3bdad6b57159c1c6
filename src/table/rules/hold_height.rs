//! Keeps held pieces on top of what the hand presses them into.
//!
//! Physics finds how far a hold must be raised above the pose that its hand reports, and calls [`Table::raise_hold`] in
//! each tick. The holder's device is told the resulting height, so that it draws the pieces there too.

use crate::table::interaction::Hold;
use crate::table::{ActorId, Entity, HandId, Pose, Table};
use glam::Vec3Swizzles;

/// A hand that moves farther than this in one tick has jumped, and touches nothing on the way.
pub const MAX_HAND_STEP_METERS: f32 = 0.04;
/// The holder is told of a change of height only if it exceeds this.
const HEIGHT_TOLERANCE_METERS: f32 = 0.0002;

impl Hold {
    /// Moves the hold to `pose`, but no lower than it rests, until physics has checked what is beneath it. Returns its
    /// new pose.
    pub(super) fn move_to(&mut self, mut pose: Pose) -> Pose {
        let is_near = pose.position.xz().distance(self.pose.position.xz()) < MAX_HAND_STEP_METERS;
        self.lift = if self.lift > 0.0 && is_near { (self.pose.position.y - pose.position.y).max(0.0) } else { 0.0 };
        pose.position.y += self.lift;
        self.pose = pose;
        pose
    }
}

impl Table {
    /// Returns how far the pieces of `hand_id` are above where the hand would have them, in metres.
    pub fn get_hold_lift(&self, hand_id: HandId) -> f32 {
        self.holds.get(&hand_id).map_or(0.0, |hold| hold.lift)
    }

    /// Puts the pieces of `hand_id` `lift` metres above where the hand would have them.
    pub fn raise_hold(&mut self, hand_id: HandId, lift: f32) {
        let Some(hold) = self.holds.get_mut(&hand_id) else { return };
        let rise = lift - hold.lift;
        hold.lift = lift;
        hold.pose.position.y += rise;
        let pose = hold.pose;
        let height = (lift > 0.0).then_some(pose.position.y);
        let is_reported = match (hold.reported_height, height) {
            (Some(reported), Some(height)) => (reported - height).abs() < HEIGHT_TOLERANCE_METERS,
            (reported, height) => reported == height,
        };
        if !is_reported {
            hold.reported_height = height;
            self.journal.changed.extend(&hold.pieces);
        }
        if rise != 0.0 {
            for id in hold.pieces.clone() {
                self.propagate_pose(id, self[id].held.map_or(pose, |(held, _)| pose * held.offset));
            }
        }
    }

    /// Returns the height below which the hand of `viewer` cannot take `entity`, if they hold it on top of something.
    pub(in crate::table) fn find_min_hand_height(&self, viewer: ActorId, entity: &Entity) -> Option<f32> {
        let (held, _) = entity.held.filter(|(held, _)| held.hand_id.actor == viewer)?;
        self.holds.get(&held.hand_id)?.reported_height
    }
}
