//! [`TableTransform`] converts between table space and stage space.

use crate::table::Pose;
use glam::{Quat, Vec3};
use std::ops::RangeInclusive;

/// The table's pose and scale in the player's real room. The viewpoint never moves: the table does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TableTransform {
    /// The pose of the table's origin in stage space.
    pub pose: Pose,
    /// Stage metres for each table metre.
    pub scale: f32,
}

impl Default for TableTransform {
    fn default() -> Self {
        Self { pose: Pose::IDENTITY, scale: 1.0 }
    }
}

impl TableTransform {
    pub const SCALE_RANGE: RangeInclusive<f32> = 0.2..=4.0;

    /// Returns the transform that maps `table_point` to `stage_point`, rotated by `yaw` radians about +Y. `scale` is
    /// clamped to [`Self::SCALE_RANGE`].
    pub fn from_anchor(table_point: Vec3, stage_point: Vec3, yaw: f32, scale: f32) -> Self {
        let rotation = Quat::from_rotation_y(yaw);
        let scale = scale.clamp(*Self::SCALE_RANGE.start(), *Self::SCALE_RANGE.end());
        Self { pose: Pose::new(stage_point - rotation * table_point * scale, rotation), scale }
    }

    pub fn point_to_stage(self, point: Vec3) -> Vec3 {
        self.pose.transform_point(point * self.scale)
    }

    pub fn pose_to_stage(self, pose: Pose) -> Pose {
        Pose::new(self.point_to_stage(pose.position), self.pose.rotation * pose.rotation)
    }

    pub fn vector_to_stage(self, vector: Vec3) -> Vec3 {
        self.pose.rotation * vector * self.scale
    }

    pub fn pose_to_table(self, pose: Pose) -> Pose {
        let local = self.pose.inverse() * pose;
        Pose::new(local.position / self.scale, local.rotation)
    }

    pub fn vector_to_table(self, vector: Vec3) -> Vec3 {
        self.pose.rotation.inverse() * vector / self.scale
    }
}
