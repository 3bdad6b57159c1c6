//! Builds and measures hand skeletons. [`Joints`] has the 26 joints of `XR_EXT_hand_tracking`: in each, -Z points to
//! the fingertip and +Y out of the back of the hand. A finger's *curl* is from 0, straight, to 1, in a fist.

use super::controller::{ControllerInput, LEFT};
use crate::table::Pose;
use glam::{Quat, Vec3, vec3};
use std::f32::consts::FRAC_PI_2;
use std::ops::Range;

pub type Joints = [Pose; 26];

pub const PALM: usize = 0;
pub const WRIST: usize = 1;
pub const THUMB_TIP: usize = 5;
pub const INDEX_KNUCKLE: usize = 7;
pub const INDEX_TIP: usize = 10;
/// Thumb to little finger, each from its metacarpal to its tip.
pub const FINGER_JOINTS: [Range<usize>; 5] = [2..6, 6..11, 11..16, 16..21, 21..26];

/// The sum of the bends of a finger in a fist, in radians.
const FIST_BEND_RADIANS: f32 = 3.9;

/// The rest shape of one finger of a right hand, in metres.
struct FingerModel {
    /// The metacarpal joint, relative to the wrist.
    base: Vec3,
    /// Radians about +Y.
    spread: f32,
    bone_lengths: &'static [f32],
}

/// Thumb to little finger.
const FINGER_MODELS: [FingerModel; 5] = [
    FingerModel { base: vec3(-0.022, -0.008, -0.022), spread: 0.72, bone_lengths: &[0.040, 0.032, 0.022] },
    FingerModel { base: vec3(-0.014, 0.0, -0.022), spread: 0.15, bone_lengths: &[0.068, 0.040, 0.024, 0.019] },
    FingerModel { base: vec3(-0.002, 0.002, -0.022), spread: 0.01, bone_lengths: &[0.069, 0.044, 0.028, 0.020] },
    FingerModel { base: vec3(0.009, 0.001, -0.022), spread: -0.14, bone_lengths: &[0.064, 0.041, 0.026, 0.019] },
    FingerModel { base: vec3(0.018, -0.002, -0.021), spread: -0.31, bone_lengths: &[0.059, 0.032, 0.020, 0.018] },
];

/// Builds a right hand with its wrist at the origin. `curls` is from thumb to little finger.
pub fn build_right_hand(curls: [f32; 5]) -> Joints {
    let mut joints = [Pose::IDENTITY; 26];
    joints[PALM] = Pose::from_position(vec3(0.0, 0.0, -0.055));
    for (finger, FingerModel { base, spread, bone_lengths }) in FINGER_MODELS.into_iter().enumerate() {
        let curl = curls[finger];
        let is_thumb = finger == 0;
        let mut pose = Pose::new(base, Quat::from_rotation_y(spread));
        if is_thumb {
            pose.rotation = Quat::from_rotation_y(spread - curl * 0.3)
                * Quat::from_rotation_x(-0.25 - curl * 0.5)
                * Quat::from_rotation_z(1.0);
        }
        let bends: &[f32] = if is_thumb { &[0.3, 0.35, 0.0] } else { &[1.4, 1.6, 0.9, 0.0] };
        joints[FINGER_JOINTS[finger].start] = pose;
        for (bone, length) in bone_lengths.iter().enumerate() {
            let yaw = if bone == 0 && !is_thumb { -spread * curl.sqrt() } else { 0.0 };
            let rotation = Quat::from_rotation_y(yaw) * Quat::from_rotation_x(-bends[bone] * curl);
            pose = pose * Pose::new(Vec3::NEG_Z * length, rotation);
            joints[FINGER_JOINTS[finger].start + bone + 1] = pose;
        }
    }
    joints
}

/// Reflects a pose across the YZ plane, which gives the same joint of the other hand.
pub fn mirror_pose(Pose { position, rotation }: Pose) -> Pose {
    Pose::new(position * vec3(-1.0, 1.0, 1.0), Quat::from_xyzw(rotation.x, -rotation.y, -rotation.z, rotation.w))
}

/// The curl of an index finger that is off the trigger.
const RESTING_INDEX_CURL: f32 = 0.24;
/// From the wrist to the centre of the palm's surface, in metres.
const PALM_SURFACE_OFFSET: Vec3 = vec3(0.0, -0.012, -0.055);
/// Metres from the aim pose to a real palm. A runtime with no palm data reports the aim pose again.
const PALM_DISTANCE_RANGE: Range<f32> = 0.01..0.3;

/// Converts a pose of the right hand to that of `hand`.
fn mirror_for_hand(hand: usize, pose: Pose) -> Pose {
    if hand == LEFT { mirror_pose(pose) } else { pose }
}

/// The controller's palm pose, unless it is absent or implausible.
pub fn find_usable_palm(controller: &ControllerInput) -> Option<Pose> {
    controller.palm.filter(|palm| {
        palm.is_valid() && PALM_DISTANCE_RANGE.contains(&palm.position.distance(controller.aim.position))
    })
}

/// The wrist of the hand that holds `controller`.
pub fn locate_wrist(controller: &ControllerInput, hand: usize) -> Pose {
    if let Some(palm) = find_usable_palm(controller) {
        // In `grip_surface`, -Z is the straight index finger, and +X goes into the right palm and out of the left.
        let rotation = Quat::from_rotation_z(-FRAC_PI_2);
        return palm * mirror_for_hand(hand, Pose::new(rotation * -PALM_SURFACE_OFFSET, rotation));
    }
    let rotation = Quat::from_rotation_z(-0.75) * Quat::from_rotation_x(0.3);
    let fingertip = build_right_hand([RESTING_INDEX_CURL; 5])[INDEX_TIP];
    controller.aim * mirror_for_hand(hand, Pose::new(rotation * -fingertip.position, rotation))
}

/// The tip of the drawn index finger when it is off the trigger: the point that grabs, pokes and flicks.
pub fn locate_fingertip(controller: &ControllerInput, hand: usize) -> Vec3 {
    if find_usable_palm(controller).is_none() {
        return controller.aim.position;
    }
    let fingertip = build_right_hand([RESTING_INDEX_CURL; 5])[INDEX_TIP];
    locate_wrist(controller, hand).transform_point(mirror_for_hand(hand, fingertip).position)
}

/// A hand for a controller: with its palm at the palm pose, or else with its resting index tip at the aim pose.
pub fn build_controller_hand(controller: &ControllerInput, hand: usize) -> Joints {
    let pinch = controller.trigger.max(controller.grip);
    let other_curl = 0.42 + controller.grip * 0.36;
    let index_curl = RESTING_INDEX_CURL + pinch * 0.22 + controller.grip * 0.1;
    build_hand(
        locate_wrist(controller, hand),
        [0.25 + pinch * 0.65, index_curl, other_curl, other_curl + 0.05, other_curl + 0.1],
        hand,
        1.0,
    )
}

/// Measures the curl of `finger`, which indexes [`FINGER_JOINTS`]. The result is not clamped.
pub fn measure_curl(joints: &Joints, finger: usize) -> f32 {
    let bones = joints[FINGER_JOINTS[finger].clone()].windows(2).map(|pair| pair[1].position - pair[0].position);
    let bends = bones.clone().zip(bones.skip(1)).map(|(a, b)| a.angle_between(b));
    bends.filter(|bend| bend.is_finite()).sum::<f32>() / FIST_BEND_RADIANS
}

/// Returns the curls for which [`build_right_hand`] approximates `joints`.
pub fn measure_curls(joints: &Joints) -> [f32; 5] {
    std::array::from_fn(|finger| (measure_curl(joints, finger) * if finger == 0 { 6.0 } else { 1.0 }).clamp(0.0, 1.0))
}

/// Builds the hand with the index `hand` at `wrist`, `scale` times life size.
pub fn build_hand(wrist: Pose, curls: [f32; 5], hand: usize, scale: f32) -> Joints {
    let joints = build_right_hand(curls).map(|joint| Pose::new(joint.position * scale, joint.rotation));
    joints.map(|joint| wrist * mirror_for_hand(hand, joint))
}
