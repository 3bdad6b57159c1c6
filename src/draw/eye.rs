//! [`Eye`]: a camera pose and field of view, with its projection and frustum test.

use crate::table::Pose;
use glam::{Mat4, Vec3, Vec4, vec3};

/// The distance of the near plane, in the units of [`Eye::pose`]. Depth is `NEAR_PLANE / distance` along the view
/// axis: 1 at the near plane and 0 at infinity.
pub const NEAR_PLANE: f32 = 0.01;

/// A camera that looks along its -Z axis. Its frustum may be asymmetric.
#[derive(Clone, Copy, Debug)]
pub struct Eye {
    pub pose: Pose,
    /// The tangents of the angles to the left, right, top and bottom edges.
    pub fov_tangents: [f32; 4],
}

impl Eye {
    /// Creates a symmetric frustum. `vertical_fov` is in radians, and `aspect` is width over height.
    pub fn from_vertical_fov(pose: Pose, vertical_fov: f32, aspect: f32) -> Self {
        let up = (vertical_fov / 2.0).tan();
        Self { pose, fov_tangents: [-up * aspect, up * aspect, up, -up] }
    }

    /// Depth is reversed and has no far plane, which keeps cards 0.3 mm apart distinct across a room.
    pub(crate) fn view_projection(self) -> Mat4 {
        let [left, right, up, down] = self.fov_tangents;
        let view = self.pose.inverse();
        let skew = Vec4::new((right + left) / (right - left), (up + down) / (up - down), 0.0, -1.0);
        Mat4::from_cols(Vec4::X * 2.0 / (right - left), Vec4::Y * 2.0 / (up - down), skew, Vec4::Z * NEAR_PLANE)
            * Mat4::from_rotation_translation(view.rotation, view.position)
    }

    /// The scale (xy) and offset (zw) from the view's z = -1 plane to normalised device coordinates.
    pub(crate) fn tangent_to_clip(self) -> Vec4 {
        let [left, right, up, down] = self.fov_tangents;
        let width = right - left;
        let height = up - down;
        Vec4::new(2.0 / width, 2.0 / height, -(right + left) / width, -(up + down) / height)
    }

    /// Returns a matrix whose rows are the side planes. Its product with a point is the four distances, positive inside.
    pub(crate) fn frustum_planes(self) -> Mat4 {
        let [left, right, up, down] = self.fov_tangents;
        let inward = [vec3(1.0, 0.0, left), vec3(-1.0, 0.0, -right), vec3(0.0, -1.0, -up), vec3(0.0, 1.0, down)];
        let plane = |normal: Vec3| normal.extend(-normal.dot(self.pose.position));
        let [a, b, c, d] = inward.map(|normal| plane(self.pose.rotation * normal.normalize()));
        Mat4::from_cols(a, b, c, d).transpose()
    }
}

/// Whether any of a sphere may be inside these [`Eye::frustum_planes`].
pub(crate) fn is_sphere_in_frustum(planes: &Mat4, center: Vec3, radius: f32) -> bool {
    (*planes * center.extend(1.0)).cmpge(Vec4::splat(-radius)).all()
}
