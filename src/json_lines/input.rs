//! The frames of the `input` request, and their conversion to and from [`Input`].
//!
//! The JSON is in feet and in the table's space. `Input` is in metres and in the stage.

use crate::import::Xyz;
use crate::input::skeleton::{Joints, PALM, WRIST};
use crate::input::{ControllerInput, HandInput, Input, MouseInput, Shortcut, SystemGesture, TableTransform};
use crate::table::{MAX_COORDINATE, METERS_PER_FOOT, Pose, is_valid_vector};
use glam::{Quat, Vec2, Vec3};
use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
pub(crate) enum FieldError {
    #[error("{field} must be within {:.0} ft of the origin on each axis, but is {value}", MAX_COORDINATE / METERS_PER_FOOT)]
    Position { field: String, value: Vec3 },
    #[error("{field} must be a quaternion [x,y,z,w] of about unit length, but is {value:?}")]
    Rotation { field: String, value: [f32; 4] },
    #[error("{field} must be from {minimum} to {maximum}, but is {value}")]
    OutOfRange { field: String, value: f32, minimum: f32, maximum: f32 },
    #[error("{field} must have 26 joints, but has {count}")]
    JointCount { field: String, count: usize },
    #[error("{field} has both joints and mouse")]
    AmbiguousDevice { field: String },
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn check_range(field: &str, name: &str, value: f32, minimum: f32, maximum: f32) -> Result<f32, FieldError> {
    if (minimum..=maximum).contains(&value) {
        return Ok(value);
    }
    Err(FieldError::OutOfRange { field: format!("{field}.{name}"), value, minimum, maximum })
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct PoseJson {
    position: Xyz,
    #[serde(skip_serializing_if = "Option::is_none")]
    rotation: Option<[f32; 4]>,
}

impl PoseJson {
    fn encode(pose: Pose) -> Self {
        Self { position: Xyz::from_meters(pose.position), rotation: Some(pose.rotation.to_array()) }
    }

    /// `field` names this pose in an error.
    pub(crate) fn decode(self, field: &str) -> Result<Pose, FieldError> {
        if !is_valid_vector(self.position.to_meters()) {
            return Err(FieldError::Position { field: format!("{field}.position"), value: self.position.to_vec3() });
        }
        let rotation = self.rotation.map_or(Quat::IDENTITY, Quat::from_array);
        if !(0.5..2.0).contains(&rotation.length()) {
            return Err(FieldError::Rotation { field: format!("{field}.rotation"), value: rotation.to_array() });
        }
        Ok(Pose::new(self.position.to_meters(), rotation.normalize()))
    }
}

/// The table's pose and scale in the player's room.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct TableTransformJson {
    #[serde(flatten)]
    pose: PoseJson,
    scale: f32,
}

impl TableTransformJson {
    pub(crate) fn encode(stance: TableTransform) -> Self {
        Self { pose: PoseJson::encode(stance.pose), scale: stance.scale }
    }

    pub(crate) fn decode(self) -> Result<TableTransform, FieldError> {
        let scale = check_range(
            "stance",
            "scale",
            self.scale,
            *TableTransform::SCALE_RANGE.start(),
            *TableTransform::SCALE_RANGE.end(),
        )?;
        Ok(TableTransform { pose: self.pose.decode("stance")?, scale })
    }
}

/// The buttons of a mouse. Its ray is the pose of the hand.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MouseJson {
    take_one: bool,
    take_all: bool,
    flick: bool,
    menu: bool,
    main_menu: bool,
    wheel: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    shortcut: Option<Shortcut>,
}

/// A bare hand if it has `joints`, a mouse if it has `mouse`, and else a controller.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct HandJson {
    #[serde(flatten)]
    pose: PoseJson,
    #[serde(default)]
    trigger: f32,
    #[serde(default)]
    grip: f32,
    #[serde(alias = "linearVelocity", skip_serializing_if = "Option::is_none")]
    velocity: Option<Xyz>,
    #[serde(skip_serializing_if = "Option::is_none")]
    angular_velocity: Option<Xyz>,
    #[serde(default, skip_serializing_if = "is_default")]
    primary: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    secondary: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    stick: [f32; 2],
    #[serde(skip_serializing_if = "Option::is_none")]
    palm: Option<PoseJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    joints: Option<Vec<PoseJson>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mouse: Option<MouseJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_gesture: Option<SystemGesture>,
}

/// `None` if the `input` request would reject the pose.
fn encode_stage_pose(pose: Pose, stance: TableTransform) -> Option<PoseJson> {
    let table_pose = stance.pose_to_table(pose);
    (pose.is_valid() && table_pose.is_valid()).then(|| PoseJson::encode(table_pose))
}

impl HandJson {
    /// `None` for a hand that is not tracked, or whose sample is invalid.
    fn encode(hand: &HandInput, system_gesture: Option<SystemGesture>, stance: TableTransform) -> Option<Self> {
        if !hand.is_valid() {
            return None;
        }
        let mut json = Self { system_gesture, ..Self::default() };
        match hand {
            HandInput::Untracked => return None,
            HandInput::Controller(controller) => {
                json.pose = encode_stage_pose(controller.aim, stance)?;
                json.palm = controller.palm.and_then(|palm| encode_stage_pose(palm, stance));
                json.trigger = controller.trigger.clamp(0.0, 1.0);
                json.grip = controller.grip.clamp(0.0, 1.0);
                json.primary = controller.primary;
                json.secondary = controller.secondary;
                json.stick = controller.stick.clamp(Vec2::NEG_ONE, Vec2::ONE).to_array();
                if let Some((linear, angular)) = controller.velocity
                    && is_valid_vector(linear)
                    && is_valid_vector(angular)
                {
                    let Vec3 { x, y, z } = stance.pose.rotation.inverse() * angular;
                    json.velocity = Some(Xyz::from_meters(stance.vector_to_table(linear)));
                    json.angular_velocity = Some(Xyz { x, y, z });
                }
            }
            HandInput::Skeleton(joints) => {
                json.pose = encode_stage_pose(joints[WRIST], stance)?;
                let mut poses: Vec<PoseJson> =
                    joints.iter().map(|joint| encode_stage_pose(*joint, stance)).collect::<Option<_>>()?;
                // No gesture reads another joint's rotation.
                for pose in &mut poses[PALM + 1..] {
                    pose.rotation = None;
                }
                json.joints = Some(poses);
            }
            &HandInput::Mouse(MouseInput {
                aim,
                grab_single: take_one,
                grab_group: take_all,
                flick,
                object_menu: menu,
                main_menu,
                wheel_delta: wheel,
                shortcut,
            }) => {
                json.pose = encode_stage_pose(aim, stance)?;
                let wheel = wheel.clamp(-MAX_WHEEL_NOTCHES, MAX_WHEEL_NOTCHES);
                json.mouse = Some(MouseJson { take_one, take_all, flick, menu, main_menu, wheel, shortcut });
            }
        }
        Some(json)
    }

    fn decode(&self, field: &str, stance: TableTransform) -> Result<HandInput, FieldError> {
        let aim = stance.pose_to_stage(self.pose.decode(field)?);
        let trigger = check_range(field, "trigger", self.trigger, 0.0, 1.0)?;
        let grip = check_range(field, "grip", self.grip, 0.0, 1.0)?;
        match (&self.joints, &self.mouse) {
            (Some(_), Some(_)) => Err(FieldError::AmbiguousDevice { field: field.into() }),
            (Some(joints), None) => {
                self.decode_joints(joints, &format!("{field}.joints"), stance).map(HandInput::Skeleton)
            }
            (None, Some(MouseJson { take_one, take_all, flick, menu, main_menu, wheel, shortcut })) => {
                Ok(HandInput::Mouse(MouseInput {
                    aim,
                    grab_single: *take_one,
                    grab_group: *take_all,
                    flick: *flick,
                    object_menu: *menu,
                    main_menu: *main_menu,
                    wheel_delta: check_range(field, "mouse.wheel", *wheel, -MAX_WHEEL_NOTCHES, MAX_WHEEL_NOTCHES)?,
                    shortcut: *shortcut,
                }))
            }
            (None, None) => {
                let palm = self.palm.map(|palm| palm.decode(&format!("{field}.palm"))).transpose()?;
                let angular = stance.pose.rotation * self.angular_velocity.unwrap_or_default().to_vec3();
                let [x, y] = self.stick.map(|tilt| check_range(field, "stick", tilt, -1.0, 1.0));
                Ok(HandInput::Controller(ControllerInput {
                    aim,
                    palm: palm.map(|palm| stance.pose_to_stage(palm)),
                    velocity: self.velocity.map(|linear| (stance.vector_to_stage(linear.to_meters()), angular)),
                    trigger,
                    grip,
                    primary: self.primary,
                    secondary: self.secondary,
                    stick: Vec2::new(x?, y?),
                }))
            }
        }
    }

    fn decode_joints(&self, poses: &[PoseJson], field: &str, stance: TableTransform) -> Result<Joints, FieldError> {
        let mut joints = Joints::default();
        if poses.len() != joints.len() {
            return Err(FieldError::JointCount { field: field.into(), count: poses.len() });
        }
        for (index, pose) in poses.iter().enumerate() {
            let pose = PoseJson { rotation: pose.rotation.or(self.pose.rotation), ..*pose };
            joints[index] = stance.pose_to_stage(pose.decode(&format!("{field}[{index}]"))?);
        }
        Ok(joints)
    }
}

/// In one frame.
const MAX_WHEEL_NOTCHES: f32 = 1000.0;

#[derive(Serialize, Deserialize)]
pub(crate) struct FrameJson {
    /// Seconds from the start of the request.
    pub time: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stance: Option<TableTransformJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub head: Option<PoseJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    focused: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    left: Option<HandJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    right: Option<HandJson>,
}

impl FrameJson {
    /// Leaves out `stance`, which the caller adds where it changes, and whatever the request would reject.
    pub(crate) fn encode(time: f64, input: &Input, stance: TableTransform) -> Self {
        let [left, right] =
            [0, 1].map(|hand| HandJson::encode(&input.hands[hand], input.system_gestures[hand], stance));
        let head = encode_stage_pose(input.head, stance);
        Self { time, stance: None, head, focused: (!input.focused).then_some(false), left, right }
    }

    /// `head` is in the table's space. The result's `time` is from the start of the request.
    pub(crate) fn decode(&self, head: Pose, stance: TableTransform) -> Result<Input, FieldError> {
        let mut input = Input {
            time: self.time,
            head: stance.pose_to_stage(head),
            focused: self.focused.unwrap_or(true),
            ..Input::default()
        };
        for (index, (field, hand)) in [("left", &self.left), ("right", &self.right)].into_iter().enumerate() {
            if let Some(hand) = hand {
                input.hands[index] = hand.decode(field, stance)?;
                input.system_gestures[index] = hand.system_gesture;
            }
        }
        Ok(input)
    }
}

/// The settings of the player that change what their hands do.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct InputSettings {
    pub left_handed: bool,
    pub cards_in_hand: bool,
    /// The game is in a window, so panels are fixed in the picture.
    pub window: bool,
}
