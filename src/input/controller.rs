//! [`ControllerInput`], and the indices of the two hands.

use crate::table::Pose;
use glam::{Vec2, Vec3};

/// Indices into every per-hand array.
pub const LEFT: usize = 0;
pub const RIGHT: usize = 1;

/// One sample of a tracked controller, in stage space.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ControllerInput {
    /// -Z is the pointing direction. Without `palm`, its origin is used as the fingertip.
    pub aim: Pose,
    /// The `grip_surface` pose of `XR_EXT_palm_pose`, in the same space as `aim`, if the runtime reports it.
    pub palm: Option<Pose>,
    /// Linear in m/s and angular in rad/s, if the device measures them.
    pub velocity: Option<(Vec3, Vec3)>,
    /// From 0, released, to 1, as is `grip`.
    pub trigger: f32,
    pub grip: f32,
    /// A or X.
    pub primary: bool,
    /// B, Y or the menu button.
    pub secondary: bool,
    pub stick: Vec2,
}
