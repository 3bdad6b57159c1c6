//! [`Input`] is everything that the devices report for one frame. [`HapticPulse`] is the only output to them.

use super::controller::ControllerInput;
use super::skeleton::Joints;
use crate::table::Pose;
use glam::vec3;
use serde::{Deserialize, Serialize};

/// The stage-space head pose that the table is aligned to in a window, regardless of the camera.
pub const SEATED_HEAD_POSE: Pose = Pose::from_position(vec3(0.0, 1.25, 0.0));

/// One sample of the mouse and its keyboard shortcuts, which stand in for a hand.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MouseInput {
    /// At the eye, with -Z through the pointer.
    pub aim: Pose,
    pub grab_single: bool,
    pub grab_group: bool,
    pub flick: bool,
    pub object_menu: bool,
    pub main_menu: bool,
    /// Wheel notches since the last sample.
    pub wheel_delta: f32,
    pub shortcut: Option<Shortcut>,
}

/// A keyboard shortcut.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Shortcut {
    Flip,
    /// Roll or shuffle.
    Randomise,
    Inspect,
    Undo,
    Redo,
}

/// The device that tracks one hand, and its sample.
#[derive(Clone, Debug, Default, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "a box would be an allocation in every frame")]
pub enum HandInput {
    #[default]
    Untracked,
    Controller(ControllerInput),
    Skeleton(Joints),
    Mouse(MouseInput),
}

impl HandInput {
    /// False if a pose or an analogue value is NaN or out of range. Such a sample counts as not tracked.
    pub fn is_valid(&self) -> bool {
        match self {
            Self::Untracked => true,
            Self::Controller(controller) => {
                let ControllerInput { aim, trigger, grip, stick, .. } = controller;
                aim.is_valid() && trigger.is_finite() && grip.is_finite() && stick.is_finite()
            }
            Self::Skeleton(joints) => joints.iter().all(|joint| joint.is_valid()),
            Self::Mouse(mouse) => mouse.aim.is_valid() && mouse.wheel_delta.is_finite(),
        }
    }
}

/// The state of the runtime's reserved gestures for one tracked hand, from `XR_FB_hand_tracking_aim`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SystemGesture {
    /// The palm faces the head, so the hand's input belongs to the runtime.
    pub active: bool,
    /// The user has completed the gesture that stands for the menu button.
    pub menu_pressed: bool,
}

/// The input for one frame. Poses are in stage space.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Input {
    /// The predicted display time of the frame, in seconds.
    pub time: f64,
    pub head: Pose,
    pub hands: [HandInput; 2],
    /// `None` for a hand whose runtime does not report system gestures.
    pub system_gestures: [Option<SystemGesture>; 2],
    /// Without focus, input is ignored and the hands are hidden.
    pub focused: bool,
    /// Text from a physical keyboard, with backspace and return as control characters.
    pub typed_text: String,
}

/// A vibration for the controller with the index `hand`. `amplitude` is from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HapticPulse {
    pub hand: usize,
    pub amplitude: f32,
    pub duration_seconds: f32,
}
