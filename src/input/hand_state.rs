//! [`HandState`] describes a controller, a tracked hand or a mouse in the same terms, for gestures and the UI.

use crate::table::Pose;
use glam::{Vec2, Vec3};

/// A button, or a hand pose that acts as one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ButtonState {
    pub is_down: bool,
    /// It went down in this sample.
    pub just_pressed: bool,
}

/// The kind of device behind a [`HandState`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum InputSource {
    #[default]
    Controller,
    HandTracking,
    Mouse,
}

/// One hand in one frame. Poses are in table space unless stated otherwise.
#[derive(Clone, Copy, Debug, Default)]
pub struct HandState {
    pub source: InputSource,
    /// The pose at which pieces are held.
    pub grasp: Pose,
    /// The point that pokes and flicks.
    pub fingertip: Vec3,
    /// Points along -Z.
    pub aim: Pose,
    pub wrist: Pose,
    /// The palm, or the aim pose of any other device, in stage space, where moving the table does not affect it.
    pub stage_pose: Pose,
    /// `fingertip` in stage space.
    pub stage_fingertip: Vec3,
    /// Linear in m/s and angular in rad/s, in stage space, if the device measures them.
    pub velocity: Option<(Vec3, Vec3)>,
    /// Trigger or pinch.
    pub grab_single: ButtonState,
    /// Grip or fist.
    pub grab_group: ButtonState,
    pub object_menu: ButtonState,
    pub main_menu: ButtonState,
    /// `fingertip` may flick pieces: the index finger is extended, or the device has no fingers to curl.
    pub can_flick: bool,
    /// A tracked hand has only its index finger extended.
    pub is_pointing: bool,
    /// A tracked hand is flat.
    pub is_open: bool,
    /// Since the last sample: X is the radians to rotate what is held, and Y the metres to push it away.
    pub hold_adjustment: Vec2,
    /// The hand was not tracked in the previous sample.
    pub was_untracked: bool,
    /// Tracking has resumed after more than a brief dropout, or with another device, so earlier samples are unrelated.
    pub is_reacquired: bool,
    /// The hand is making a system gesture, so it must not start a gesture of ours.
    pub is_system_gesture_active: bool,
}
