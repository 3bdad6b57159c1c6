//! [`Pose`], a rigid transform, and [`Footprint`], a rectangle on the table's plane. Lengths are in metres, angles are
//! in radians, and +Y is up. A `Vec2` holds world X and Z.

use glam::{Mat3, Quat, Vec2, Vec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};
use std::f32::consts::PI;

/// Metres in the foot that packs, scripts and `baize sim` measure in.
pub const METERS_PER_FOOT: f32 = 0.3048;
/// In metres per second squared.
pub const GRAVITY: f32 = 9.81;
/// The maximum magnitude of a coordinate in metres, and of a velocity component in metres per second.
pub const MAX_COORDINATE: f32 = 1000.0;

/// A position and a rotation. `parent * local` composes two poses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    pub position: Vec3,
    pub rotation: Quat,
}

impl Pose {
    pub const IDENTITY: Self = Self::from_position(Vec3::ZERO);

    pub const fn new(position: Vec3, rotation: Quat) -> Self {
        Self { position, rotation }
    }

    pub const fn from_position(position: Vec3) -> Self {
        Self { position, rotation: Quat::IDENTITY }
    }

    /// Returns a pose at `position`, with no roll, whose local +Z points at `target`.
    pub fn from_position_facing(position: Vec3, target: Vec3) -> Self {
        let direction = target - position;
        let pitch = direction.y.atan2(direction.xz().length());
        Self::new(position, Quat::from_rotation_y(direction.x.atan2(direction.z)) * Quat::from_rotation_x(-pitch))
    }

    pub fn transform_point(self, local: Vec3) -> Vec3 {
        self.position + self.rotation * local
    }

    pub fn inverse_transform_point(self, point: Vec3) -> Vec3 {
        self.rotation.inverse() * (point - self.position)
    }

    pub fn inverse(self) -> Self {
        Self::new(self.inverse_transform_point(Vec3::ZERO), self.rotation.inverse())
    }

    pub fn lerp(self, to: Self, t: f32) -> Self {
        Self::new(self.position.lerp(to.position, t), self.rotation.lerp(to.rotation, t))
    }

    pub fn up(self) -> Vec3 {
        self.rotation * Vec3::Y
    }

    /// Returns whether the position is in range and the rotation is approximately of unit length.
    pub fn is_valid(self) -> bool {
        is_valid_vector(self.position)
            && self.rotation.is_finite()
            && (self.rotation.length_squared() - 1.0).abs() < 0.01
    }

    /// Returns the half extents of the axis-aligned bounds of a box of `size` at this pose.
    pub fn aabb_half_extents(self, size: Vec3) -> Vec3 {
        Mat3::from_quat(self.rotation).abs() * size * 0.5
    }

    /// Returns local X projected onto the table's plane, which flipping a card leaves unchanged.
    fn planar_x_axis(self) -> Vec2 {
        let x = self.rotation * Vec3::X;
        if x.y.abs() < 0.95 { x.xz() } else { -(self.rotation * Vec3::Z).xz().perp() }
    }

    /// Returns the rotation about world Y.
    pub fn yaw(self) -> f32 {
        -self.planar_x_axis().to_angle()
    }

    /// Returns a level pose with the same position and yaw. Local +Y points down if `face_down`.
    pub fn to_flat(self, face_down: bool) -> Self {
        Self::new(self.position, flat_rotation(self.yaw(), face_down))
    }
}

impl std::ops::Mul for Pose {
    type Output = Self;
    fn mul(self, local: Self) -> Self {
        Self::new(self.transform_point(local.position), (self.rotation * local.rotation).normalize())
    }
}

/// Returns a level rotation of `yaw` about world Y, turned over if `face_down`.
pub fn flat_rotation(yaw: f32, face_down: bool) -> Quat {
    Quat::from_rotation_y(yaw) * Quat::from_rotation_x(if face_down { PI } else { 0.0 })
}

/// False for NaN, infinity and anything beyond [`MAX_COORDINATE`].
pub fn is_valid_vector(vector: Vec3) -> bool {
    vector.abs().cmple(Vec3::splat(MAX_COORDINATE)).all()
}

/// An oriented rectangle on the table's plane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Footprint {
    #[serde(rename = "centre")]
    pub center: Vec2,
    #[serde(rename = "half")]
    pub half_extents: Vec2,
    /// Local X, of unit length.
    #[serde(rename = "across")]
    pub x_axis: Vec2,
}

impl Footprint {
    pub fn new(center: Vec2, size: Vec2, yaw: f32) -> Self {
        Self { center, half_extents: size / 2.0, x_axis: Vec2::from_angle(-yaw) }
    }

    pub fn from_pose(pose: Pose, size: Vec3) -> Self {
        Self {
            center: pose.position.xz(),
            half_extents: size.xz() / 2.0,
            x_axis: pose.planar_x_axis().normalize_or(Vec2::X),
        }
    }

    pub fn yaw(&self) -> f32 {
        -self.x_axis.to_angle()
    }

    pub fn inverse_transform_point(&self, point: Vec2) -> Vec2 {
        let offset = point - self.center;
        Vec2::new(offset.dot(self.x_axis), offset.dot(self.x_axis.perp()))
    }

    pub fn transform_point(&self, local: Vec2) -> Vec2 {
        self.center + self.x_axis.rotate(local)
    }

    pub fn contains(&self, point: Vec2) -> bool {
        self.inverse_transform_point(point).abs().cmple(self.half_extents).all()
    }

    /// Returns the distance that the rectangle extends from its centre along the unit vector `axis`.
    pub fn half_extent_along(&self, axis: Vec2) -> f32 {
        self.half_extents.x * self.x_axis.dot(axis).abs() + self.half_extents.y * self.x_axis.perp().dot(axis).abs()
    }

    /// Returns whether the rectangles overlap, by the separating axis test. Touching edges do not count.
    pub fn overlaps(&self, other: &Self) -> bool {
        let offset = other.center - self.center;
        [self.x_axis, self.x_axis.perp(), other.x_axis, other.x_axis.perp()]
            .into_iter()
            .all(|axis| offset.dot(axis).abs() < self.half_extent_along(axis) + other.half_extent_along(axis) - 1e-4)
    }
}
