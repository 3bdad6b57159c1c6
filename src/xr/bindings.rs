//! Which input of each kind of controller does what. Paths are for the left and right hand.

use openxr::ExtensionSet;

/// The fallback profile, which some runtimes also emulate for a tracked hand.
pub(crate) const SIMPLE_CONTROLLER: &str = "khr/simple_controller";

pub(crate) struct InteractionProfile {
    pub path: &'static str,
    pub is_supported: fn(&ExtensionSet) -> bool,
    pub trigger: &'static str,
    pub grip: Option<&'static str>,
    /// A force sensor, for a controller whose `grip` is only capacitive.
    pub grip_force: Option<&'static str>,
    pub stick: Option<&'static str>,
    pub primary: [&'static str; 2],
    pub secondary: [&'static [&'static str]; 2],
}

const TOUCH: InteractionProfile = InteractionProfile {
    path: "oculus/touch_controller",
    is_supported: |_| true,
    trigger: "trigger/value",
    grip: Some("squeeze/value"),
    grip_force: None,
    stick: Some("thumbstick"),
    primary: ["x/click", "a/click"],
    secondary: [&["y/click", "menu/click"], &["b/click"]],
};

const VIVE: InteractionProfile = InteractionProfile {
    path: "htc/vive_controller",
    grip: Some("squeeze/click"),
    stick: None,
    primary: ["trackpad/click"; 2],
    secondary: [&["menu/click"]; 2],
    ..TOUCH
};

pub(crate) const INTERACTION_PROFILES: [InteractionProfile; 7] = [
    TOUCH,
    InteractionProfile {
        path: "meta/touch_controller_plus",
        is_supported: |extensions| extensions.meta_touch_controller_plus,
        ..TOUCH
    },
    InteractionProfile {
        path: "facebook/touch_controller_pro",
        is_supported: |extensions| extensions.fb_touch_controller_pro,
        ..TOUCH
    },
    InteractionProfile {
        path: "valve/index_controller",
        grip_force: Some("squeeze/force"),
        primary: ["a/click"; 2],
        secondary: [&["b/click"]; 2],
        ..TOUCH
    },
    VIVE,
    InteractionProfile { path: "microsoft/motion_controller", stick: Some("thumbstick"), ..VIVE },
    // With no grip, the menu's Take lifts a pile, and the wrist button opens the main menu.
    InteractionProfile {
        path: SIMPLE_CONTROLLER,
        trigger: "select/click",
        grip: None,
        primary: ["menu/click"; 2],
        secondary: [&[]; 2],
        ..VIVE
    },
];
