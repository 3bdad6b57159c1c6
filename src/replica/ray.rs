//! [`Ray`] and its intersections with boxes and horizontal planes.

use crate::table::{MAX_COORDINATE, Pose};
use glam::Vec3;

/// A half-line. Distances along it are in the units of `origin`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ray {
    pub origin: Vec3,
    /// Of unit length.
    pub direction: Vec3,
}

impl Ray {
    /// The ray from the position of `pose` along its -Z axis.
    pub fn from_pose(pose: Pose) -> Self {
        Self { origin: pose.position, direction: pose.rotation * Vec3::NEG_Z }
    }

    pub fn point_at(self, distance: f32) -> Vec3 {
        self.origin + self.direction * distance
    }

    /// The distance to a box of `size` centered at `pose`, or zero from inside it.
    pub fn intersect_box(self, pose: Pose, size: Vec3) -> Option<f32> {
        let origin = pose.inverse_transform_point(self.origin);
        let inverse_direction = (pose.rotation.inverse() * self.direction).recip();
        let min_distances = (-size / 2.0 - origin) * inverse_direction;
        let max_distances = (size / 2.0 - origin) * inverse_direction;
        let entry_distance = min_distances.min(max_distances).max_element().max(0.0);
        let exit_distance = min_distances.max(max_distances).min_element();
        (entry_distance <= exit_distance).then_some(entry_distance)
    }

    /// The distance to the plane at `height`, if that is ahead and nearer than `MAX_COORDINATE`.
    pub fn intersect_horizontal_plane(self, height: f32) -> Option<f32> {
        Some((height - self.origin.y) / self.direction.y).filter(|distance| (0.0..MAX_COORDINATE).contains(distance))
    }
}

#[cfg(test)]
mod tests {
    use super::{Pose, Ray, Vec3};

    #[test]
    fn horizontal_plane_is_hit_only_in_front_of_the_origin() {
        let ray = Ray { origin: Vec3::Y * 2.0, direction: Vec3::NEG_Y };
        assert_eq!(ray.intersect_horizontal_plane(0.5), Some(1.5));
        assert_eq!(ray.intersect_horizontal_plane(3.0), None);
    }

    #[test]
    fn box_distance_is_zero_from_inside() {
        let ray = Ray { origin: Vec3::ZERO, direction: Vec3::ONE.normalize() };
        assert_eq!(ray.intersect_box(Pose::IDENTITY, Vec3::ONE), Some(0.0));
    }
}
