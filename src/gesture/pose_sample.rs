//! [`PoseSample`] and [`Velocity`], which the pose history and the throw estimator share. Both are in stage space.

use crate::table::Pose;
use glam::{Quat, Vec3};

#[derive(Clone, Copy, Default)]
pub(super) struct Velocity {
    /// In m/s.
    pub linear: Vec3,
    /// In rad/s.
    pub angular: Vec3,
}

impl Velocity {
    /// The linear velocity of a point of the same rigid body at `offset` from its origin.
    pub(super) fn at_offset(self, offset: Vec3) -> Vec3 {
        self.linear + self.angular.cross(offset)
    }
}

#[derive(Clone, Copy)]
pub(super) struct PoseSample {
    /// In seconds.
    pub time: f64,
    pub pose: Pose,
    /// As the device reported it, if it did.
    pub measured_velocity: Option<Velocity>,
}

/// The shortest rotation from `from` to `to`, as an axis scaled by its angle in radians.
pub(super) fn compute_rotation_vector(from: Quat, to: Quat) -> Vec3 {
    let rotation = to * from.inverse();
    if rotation.w < 0.0 { -rotation } else { rotation }.to_scaled_axis()
}

#[cfg(test)]
mod tests {
    use super::{Quat, Vec3, compute_rotation_vector};

    #[test]
    fn rotation_vector_ignores_the_sign_of_a_quaternion() {
        let rotation = Quat::from_rotation_y(0.5);
        for to in [rotation, -rotation] {
            assert!(compute_rotation_vector(Quat::IDENTITY, to).distance(Vec3::Y * 0.5) < 1e-3);
        }
    }
}
