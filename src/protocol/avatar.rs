//! [`Avatar`]: the head and hands of a player, as the other players see them.

use super::interpolation::Interpolate;
use crate::table::{Pose, is_valid_vector};
use glam::Vec3;
use serde::{Deserialize, Serialize};

/// One tracked hand of an [`Avatar`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AvatarHand {
    pub wrist: Pose,
    /// Thumb first, from 0 (extended) to 1 (fully curled).
    pub finger_curls: [f32; 5],
    /// The point that the hand's pointer ray hits, if it is pointing.
    pub pointer_target: Option<Vec3>,
}

/// A player's head and hands, in table space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Avatar {
    pub head: Pose,
    pub hands: [Option<AvatarHand>; 2],
    /// The player's size relative to the table. It exceeds 1 if they have scaled their table down.
    pub scale: f32,
}

impl Avatar {
    /// Whether every pose is valid, and the scale and the finger curls are in range.
    pub fn is_valid(&self) -> bool {
        self.head.is_valid()
            && (0.1..=8.0).contains(&self.scale)
            && self.hands.iter().flatten().all(AvatarHand::is_valid)
    }
}

impl AvatarHand {
    fn is_valid(&self) -> bool {
        self.wrist.is_valid()
            && self.pointer_target.is_none_or(is_valid_vector)
            && self.finger_curls.iter().all(|curl| (0.0..=1.0).contains(curl))
    }
}

impl Interpolate for AvatarHand {
    fn interpolate(self, to: Self, fraction: f32) -> Self {
        Self {
            wrist: self.wrist.lerp(to.wrist, fraction),
            finger_curls: std::array::from_fn(|index| {
                (self.finger_curls[index] + (to.finger_curls[index] - self.finger_curls[index]) * fraction)
                    .clamp(0.0, 1.0)
            }),
            pointer_target: self.pointer_target.interpolate(to.pointer_target, fraction),
        }
    }
}

impl Interpolate for Avatar {
    fn interpolate(self, to: Self, fraction: f32) -> Self {
        Self {
            head: self.head.lerp(to.head, fraction),
            hands: [0, 1].map(|index| self.hands[index].interpolate(to.hands[index], fraction)),
            ..to
        }
    }
}
