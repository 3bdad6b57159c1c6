//! What a test asks of the device layer. The test writes a [`LayerConfig`] as JSON to the file that
//! [`CONFIG_VARIABLE`] names, and may replace it at any time.

use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub(crate) const CONFIG_VARIABLE: &str = "BAIZE_DEVICE_LAYER_CONFIG";

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum DeviceProfile {
    #[default]
    Quest3,
    QuestLink,
    /// With Index controllers.
    SteamVr,
}

impl DeviceProfile {
    /// The right palm's pose relative to the aim pose.
    pub(crate) fn palm_offset(self) -> (Vec3, Quat) {
        match self {
            // An estimate from the controller's grip pose.
            Self::SteamVr => (Vec3::new(0.028, -0.071, 0.082), Quat::IDENTITY),
            _ => (Vec3::new(0.01, -0.03, 0.11), Quat::from_rotation_x(-10f32.to_radians())),
        }
    }

    /// The extensions that Baize uses, that Khronos's inventory lists for this runtime, and that Monado lacks.
    pub(crate) fn added_extensions(self) -> &'static [&'static str] {
        match self {
            Self::Quest3 => &[
                "XR_EXT_hand_tracking_data_source",
                "XR_EXT_palm_pose",
                "XR_EXT_performance_settings",
                "XR_EXT_user_presence",
                "XR_FB_color_space",
                "XR_FB_hand_tracking_aim",
                "XR_FB_passthrough",
            ],
            Self::QuestLink => &["XR_EXT_palm_pose", "XR_FB_color_space", "XR_OCULUS_audio_device_guid"],
            Self::SteamVr => &["XR_EXT_hand_tracking_data_source", "XR_EXT_palm_pose", "XR_EXT_user_presence"],
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LayerConfig {
    pub profile: DeviceProfile,
    /// Replaces the profile's runtime name.
    pub runtime_name: Option<String>,
    /// The result code that each named function returns without doing anything.
    pub failing_functions: BTreeMap<String, i32>,

    /// There is no system, and an existing session is lost.
    pub headset_unavailable: bool,
    /// No instance can be created, and an existing one is lost.
    pub runtime_unavailable: bool,
    /// The session is stopped, and is ready again once this is false.
    pub asleep: bool,
    pub user_absent: bool,
    /// The user has chosen Quit in the runtime's menu.
    pub quit_requested: bool,
    /// Each increment is one recentring by the user.
    pub recentre_count: u32,
    pub overheating: bool,

    /// Reference spaces, named as `STAGE` is, that are not enumerated.
    pub missing_spaces: Vec<String>,
    /// Reference spaces that are enumerated, but in which the views can't be located.
    pub unlocatable_spaces: Vec<String>,
    pub head_position_untracked: bool,
    /// Reprojection halves the frame rate and doubles the predicted display period.
    pub half_rate: bool,
    pub rendering_suspended: bool,
    /// The visibility mask hides the upper half of the left eye's image, and not only the corners.
    pub large_visibility_mask: bool,
    pub depth_formats_missing: bool,
    pub depth_refused: bool,
    pub passthrough_refused: bool,
    /// Passthrough is offered as the alpha blend mode.
    pub alpha_blend: bool,

    /// The user has put the controllers down, so Monado's joints are those of a tracked hand.
    pub bare_hands: bool,
    pub hands_out_of_view: bool,
    pub system_gesture: bool,
    pub menu_gesture: bool,
    /// The controllers lie still, tracked, at this position, wherever the hands are.
    pub controller_position: Option<[f32; 3]>,
    pub data_sources_refused: bool,
    pub palm_bindings_refused: bool,
}
