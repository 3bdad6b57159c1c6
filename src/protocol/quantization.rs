//! Converts poses and avatars to integers, which postcard encodes with a variable length. A [`Quantization`] sets the
//! precision of a [`QuantizedPose`]; a [`QuantizedAvatar`] is converted with `From`.

use super::avatar::{Avatar, AvatarHand};
use crate::table::Pose;
use glam::{IVec3, Quat, Vec3};
use serde::{Deserialize, Serialize};
use std::f32::consts::FRAC_1_SQRT_2;

/// Steps per unit of [`Avatar::scale`].
const SCALE_STEPS: f32 = 40.0;

/// The precision of a quantized pose. A rotation is stored as the three smallest components of its quaternion.
#[derive(Clone, Copy)]
pub struct Quantization {
    /// Metres per step of a position.
    position_step: f32,
    /// The number of values of each stored component. It is odd, so that a level pose is exact, and as large as fits
    /// a whole number of bytes.
    rotation_steps: u64,
}

impl Quantization {
    /// 0.125 mm and 0.1 degrees, which preserves the order of overlapping cards.
    pub const FINE: Self = Self { position_step: 0.000_125, rotation_steps: 2047 };
    /// 0.5 mm and 0.4 degrees.
    pub const AVATAR: Self = Self { position_step: 0.000_5, rotation_steps: 399 };
    /// 1 mm and 2 degrees, for pieces that move too fast for the error to be visible.
    pub const COARSE: Self = Self { position_step: 0.001, rotation_steps: 79 };

    fn quantize_point(self, point: Vec3) -> IVec3 {
        (point / self.position_step).round().as_ivec3()
    }

    fn dequantize_point(self, point: IVec3) -> Vec3 {
        point.as_vec3() * self.position_step
    }

    pub fn quantize_pose(self, Pose { position, rotation }: Pose) -> QuantizedPose {
        let components = rotation.to_array();
        let half_range = (self.rotation_steps / 2) as f32;
        let largest_index = glam::Vec4::from(components).abs().max_position();
        let digit = |index: usize| {
            ((components[index] * components[largest_index].signum() / FRAC_1_SQRT_2 + 1.0) * half_range).round() as u64
        };
        let digits = (1..4).fold(0, |sum, index| {
            sum * self.rotation_steps + digit((largest_index + index) % 4).min(self.rotation_steps - 1)
        });
        QuantizedPose { position: self.quantize_point(position), packed_rotation: digits * 4 + largest_index as u64 }
    }

    /// Returns a finite pose with a unit rotation for any input, including a corrupt one.
    pub fn dequantize_pose(self, QuantizedPose { position, packed_rotation }: QuantizedPose) -> Pose {
        let largest_index = (packed_rotation % 4) as usize;
        let mut digits = packed_rotation / 4;
        let mut components = [0.0; 4];
        for index in (1..4).rev() {
            components[(largest_index + index) % 4] =
                ((digits % self.rotation_steps) as f32 / (self.rotation_steps / 2) as f32 - 1.0) * FRAC_1_SQRT_2;
            digits /= self.rotation_steps;
        }
        components[largest_index] =
            (1.0 - components.iter().map(|component| component * component).sum::<f32>()).max(0.0).sqrt();
        Pose::new(self.dequantize_point(position), Quat::from_array(components).normalize())
    }
}

/// A pose that must be dequantized with the [`Quantization`] that produced it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuantizedPose {
    position: IVec3,
    /// Three digits in base `rotation_steps`, times 4, plus the index of the omitted component.
    packed_rotation: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct QuantizedAvatarHand {
    wrist: QuantizedPose,
    /// Three bits per finger, little-endian.
    finger_curls: [u8; 2],
    pointer_target: Option<IVec3>,
}

/// An [`Avatar`] as datagrams carry it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct QuantizedAvatar {
    head: QuantizedPose,
    hands: [Option<QuantizedAvatarHand>; 2],
    /// In units of `1 / SCALE_STEPS`.
    scale: u8,
}

impl From<Avatar> for QuantizedAvatar {
    fn from(avatar: Avatar) -> Self {
        let quantize_hand = |hand: AvatarHand| QuantizedAvatarHand {
            wrist: Quantization::AVATAR.quantize_pose(hand.wrist),
            finger_curls: hand
                .finger_curls
                .iter()
                .rfold(0u16, |bits, curl| bits << 3 | (curl * 7.0).round() as u16)
                .to_le_bytes(),
            pointer_target: hand.pointer_target.map(|point| Quantization::COARSE.quantize_point(point)),
        };
        Self {
            head: Quantization::AVATAR.quantize_pose(avatar.head),
            hands: avatar.hands.map(|hand| hand.map(quantize_hand)),
            scale: (avatar.scale * SCALE_STEPS).round() as u8,
        }
    }
}

impl From<QuantizedAvatar> for Avatar {
    fn from(avatar: QuantizedAvatar) -> Self {
        let dequantize_hand = |hand: QuantizedAvatarHand| AvatarHand {
            wrist: Quantization::AVATAR.dequantize_pose(hand.wrist),
            finger_curls: std::array::from_fn(|index| {
                f32::from(u16::from_le_bytes(hand.finger_curls) >> (3 * index) & 7) / 7.0
            }),
            pointer_target: hand.pointer_target.map(|point| Quantization::COARSE.dequantize_point(point)),
        };
        Self {
            head: Quantization::AVATAR.dequantize_pose(avatar.head),
            hands: avatar.hands.map(|hand| hand.map(dequantize_hand)),
            scale: f32::from(avatar.scale) / SCALE_STEPS,
        }
    }
}
