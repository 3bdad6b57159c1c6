//! [`HandStateTracker`] converts one hand's device samples to [`HandState`]s. Call its `update` once a frame. It
//! applies hysteresis to analogue buttons, recognizes pinches and fists, bridges brief dropouts and masks system
//! gestures.

use super::controller::{ControllerInput, LEFT};
use super::frame::{HandInput, Input, MouseInput};
use super::hand_state::{ButtonState, HandState, InputSource};
use super::skeleton::{self, INDEX_KNUCKLE, INDEX_TIP, Joints, PALM, THUMB_TIP, WRIST};
use super::table_transform::TableTransform;
use crate::table::Pose;
use glam::{Vec2, Vec3, vec3};

/// A hand that is tracked again within this time continues its gesture.
const MAX_DROPOUT_SECONDS: f64 = 0.12;
/// For the trigger and the grip.
const ANALOG_BUTTON: Hysteresis = Hysteresis { on: 0.55, off: 0.35 };
/// For the lesser of the index finger's curl and the other fingers' mean curl.
const FIST: Hysteresis = Hysteresis { on: 0.6, off: 0.42 };
/// For the negated distance between the thumb and index tips, in metres.
const PINCH: Hysteresis = Hysteresis { on: -0.026, off: -0.042 };
/// Fingers whose curl increases by more than this each second are closing into a fist.
const MIN_FIST_CURL_RATE: f32 = 1.5;
const STICK_DEAD_ZONE: f32 = 0.3;
/// `HandState::hold_adjustment` for each second at full stick deflection.
const STICK_ADJUSTMENT_RATE: Vec2 = Vec2::new(-3.0, 0.8);
const DEGREES_PER_WHEEL_NOTCH: f32 = 15.0;

/// A condition that becomes true above `on`, and stays true while above `off`.
struct Hysteresis {
    on: f32,
    off: f32,
}

impl Hysteresis {
    fn apply(&self, was_on: bool, value: f32) -> bool {
        value > if was_on { self.off } else { self.on }
    }
}

/// Which buttons are down.
#[derive(Clone, Copy, Default)]
struct ButtonLevels {
    grab_single: bool,
    grab_group: bool,
    object_menu: bool,
    main_menu: bool,
}

/// The state that one hand needs between frames.
#[derive(Default)]
pub struct HandStateTracker {
    /// The last result, or `None` if the next sample does not continue it.
    last_state: Option<HandState>,
    last_tracked_time: f64,
    is_untracked: bool,
    /// The mean curl of the middle, ring and little fingers in the last sample.
    last_curl: f32,
    /// The last sample's buttons, before a system gesture masks them.
    raw_levels: ButtonLevels,
    /// A grab button went down during a system gesture, and is still down.
    closed_by_system: bool,
    /// The controller's fingertip was located from its palm pose.
    had_palm: bool,
    /// The last valid head pose.
    head: Pose,
}

/// Approximates the system gesture, for a runtime that does not report it.
fn is_facing_head(palm: Pose, head: Pose) -> bool {
    let alignment = -palm.up().dot((head.position - palm.position).normalize_or_zero());
    // A hand that reaches for a piece thumb up also faces the head a little, but its fingers are level.
    let is_raised = palm.up().y < 0.0 || (palm.rotation * Vec3::NEG_Z).y > 0.5;
    alignment > if is_raised { 0.6 } else { 0.85 }
}

impl HandStateTracker {
    /// Returns the state of the hand with the index `hand`. Returns `None` while it is not tracked or its sample is
    /// invalid, and for one sample when its device changes, so that the jump between devices is not taken for motion.
    pub fn update(&mut self, input: &Input, hand: usize, table_transform: TableTransform) -> Option<HandState> {
        let was_untracked = std::mem::replace(&mut self.is_untracked, true);
        let elapsed = input.time - self.last_tracked_time;
        if !input.focused || (was_untracked && elapsed.abs() > MAX_DROPOUT_SECONDS) {
            self.last_state = None;
        }
        let device = &input.hands[hand];
        if !input.focused || !input.time.is_finite() || !device.is_valid() {
            return None;
        }
        let (source, has_palm) = match device {
            HandInput::Untracked => return None,
            HandInput::Controller(controller) => {
                (InputSource::Controller, skeleton::find_usable_palm(controller).is_some())
            }
            HandInput::Skeleton(_) => (InputSource::HandTracking, false),
            HandInput::Mouse(_) => (InputSource::Mouse, false),
        };
        if input.head.is_valid() {
            self.head = input.head;
        }
        let palm_changed = std::mem::replace(&mut self.had_palm, has_palm) != has_palm;
        if self.last_state.is_some_and(|last| last.source != source || palm_changed) {
            self.last_state = None;
            return None;
        }
        let is_reacquired = self.last_state.is_none();
        if is_reacquired {
            self.raw_levels = ButtonLevels::default();
        }
        let dt = elapsed.clamp(1e-3, 0.1) as f32;
        let (mut state, levels) = match device {
            HandInput::Untracked => return None,
            HandInput::Controller(controller) => self.read_controller(controller, hand, dt),
            HandInput::Skeleton(joints) => self.read_skeleton(joints, hand, dt),
            HandInput::Mouse(mouse) => read_mouse(mouse),
        };
        self.last_tracked_time = input.time;
        self.is_untracked = false;
        self.raw_levels = levels;
        state.was_untracked = was_untracked;
        state.is_reacquired = is_reacquired;
        self.update_buttons(&mut state, input, hand);

        state.stage_pose = if let HandInput::Skeleton(joints) = device { joints[PALM] } else { state.aim };
        state.stage_fingertip = state.fingertip;
        state.fingertip = table_transform.pose_to_table(Pose::from_position(state.fingertip)).position;
        state.grasp = table_transform.pose_to_table(state.grasp);
        state.aim = table_transform.pose_to_table(state.aim);
        state.wrist = table_transform.pose_to_table(state.wrist);
        self.last_state = Some(state);
        self.last_state
    }

    /// Sets the buttons of `state` from `raw_levels`, masking those that belong to a system gesture.
    fn update_buttons(&mut self, state: &mut HandState, input: &Input, hand: usize) {
        let previous = self.last_state.unwrap_or_default();
        // A button that is already down when a hand is reacquired does not count as pressed.
        let is_reacquired = state.is_reacquired;
        let read_button = |is_down: bool, previous: ButtonState| ButtonState {
            is_down,
            just_pressed: is_down && !previous.is_down && !is_reacquired,
        };
        let system_gesture = input.system_gestures[hand];
        let is_menu_gesture = system_gesture.is_some_and(|gesture| gesture.menu_pressed);
        state.grab_single = read_button(self.raw_levels.grab_single, previous.grab_single);
        state.grab_group = read_button(self.raw_levels.grab_group, previous.grab_group);
        state.object_menu = read_button(self.raw_levels.object_menu, previous.object_menu);
        state.main_menu = read_button(self.raw_levels.main_menu || is_menu_gesture, previous.main_menu);

        let is_gesture_active = match (system_gesture, &input.hands[hand]) {
            (Some(gesture), _) => gesture.active,
            (None, HandInput::Skeleton(joints)) => is_facing_head(joints[PALM], self.head),
            (None, _) => false,
        };
        // A grab that began before the gesture continues. One that begins during it stays masked until it is released.
        let has_new_grab = state.grab_single.just_pressed || state.grab_group.just_pressed;
        self.closed_by_system = (is_gesture_active || self.closed_by_system) && has_new_grab;
        state.is_system_gesture_active = is_gesture_active || self.closed_by_system;
        if state.is_system_gesture_active {
            for button in [&mut state.grab_single, &mut state.grab_group] {
                if button.just_pressed {
                    *button = ButtonState::default();
                }
            }
        }
    }

    /// Returns a state in stage space, without its buttons, and the button levels.
    fn read_controller(&self, controller: &ControllerInput, hand: usize, dt: f32) -> (HandState, ButtonLevels) {
        let stick = controller.stick.map(|axis| if axis.abs() > STICK_DEAD_ZONE { axis.clamp(-1.0, 1.0) } else { 0.0 });
        let fingertip = skeleton::locate_fingertip(controller, hand);
        let state = HandState {
            grasp: Pose::new(fingertip, controller.aim.rotation),
            fingertip,
            aim: controller.aim,
            wrist: skeleton::locate_wrist(controller, hand),
            velocity: controller.velocity,
            can_flick: true,
            hold_adjustment: stick * STICK_ADJUSTMENT_RATE * dt,
            ..HandState::default()
        };
        let levels = ButtonLevels {
            grab_single: ANALOG_BUTTON.apply(self.raw_levels.grab_single, controller.trigger),
            grab_group: ANALOG_BUTTON.apply(self.raw_levels.grab_group, controller.grip),
            object_menu: controller.primary,
            main_menu: controller.secondary,
        };
        (state, levels)
    }

    /// As [`Self::read_controller`], for a tracked hand. A pinch is `grab_single` and a fist is `grab_group`.
    fn read_skeleton(&mut self, joints: &Joints, hand: usize, dt: f32) -> (HandState, ButtonLevels) {
        let was_pinch = self.raw_levels.grab_single;
        let thumb_tip = joints[THUMB_TIP].position;
        let fingertip = joints[INDEX_TIP].position;
        let index_curl = skeleton::measure_curl(joints, 1);
        let other_curl = (2..5).map(|finger| skeleton::measure_curl(joints, finger)).sum::<f32>() / 3.0;
        let curl_rate = (other_curl - std::mem::replace(&mut self.last_curl, other_curl)) / dt;
        // Without a previous sample, `last_curl` is stale.
        let is_closing = self.last_state.is_some() && curl_rate > MIN_FIST_CURL_RATE;
        let is_fist = FIST.apply(self.raw_levels.grab_group, index_curl.min(other_curl));
        // A closing fist passes through a pinch.
        let can_pinch = was_pinch || !(is_closing || is_fist);
        let is_pinch = can_pinch && PINCH.apply(was_pinch, -thumb_tip.distance(fingertip));
        let side = if hand == LEFT { -1.0 } else { 1.0 };
        let shoulder = self.head.to_flat(false).transform_point(vec3(0.15 * side, -0.13, 0.05));
        let state = HandState {
            source: InputSource::HandTracking,
            grasp: Pose::new(thumb_tip.midpoint(fingertip), joints[PALM].rotation),
            fingertip,
            // The ray passes through the knuckle, which a pinch does not move.
            aim: Pose::from_position_facing(joints[INDEX_KNUCKLE].position, shoulder),
            wrist: joints[WRIST],
            can_flick: index_curl < 0.45,
            is_pointing: index_curl < 0.3 && other_curl > 0.4,
            is_open: index_curl.max(other_curl) < 0.3,
            ..HandState::default()
        };
        (state, ButtonLevels { grab_single: is_pinch, grab_group: is_fist, ..ButtonLevels::default() })
    }
}

fn read_mouse(mouse: &MouseInput) -> (HandState, ButtonLevels) {
    let MouseInput { aim, grab_single, grab_group, object_menu, main_menu, flick, wheel_delta, .. } = *mouse;
    let state = HandState {
        source: InputSource::Mouse,
        aim,
        grasp: aim,
        can_flick: flick,
        hold_adjustment: Vec2::new(wheel_delta * DEGREES_PER_WHEEL_NOTCH.to_radians(), 0.0),
        ..HandState::default()
    };
    (state, ButtonLevels { grab_single, grab_group, object_menu, main_menu })
}

#[cfg(test)]
mod tests {
    use super::ANALOG_BUTTON;

    #[test]
    fn analog_button_keeps_its_state_between_the_thresholds() {
        assert!(!ANALOG_BUTTON.apply(false, 0.45));
        assert!(ANALOG_BUTTON.apply(true, 0.45));
        assert!(ANALOG_BUTTON.apply(false, 0.6));
        assert!(!ANALOG_BUTTON.apply(true, 0.3));
    }
}
