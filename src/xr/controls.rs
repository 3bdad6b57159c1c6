//! Reads each hand as a controller or as a tracked hand, and drives the controllers' haptics.

use super::bindings::{INTERACTION_PROFILES, InteractionProfile, SIMPLE_CONTROLLER};
use super::error::{ResultCode, log_failure};
use super::hand_tracker::{HandSample, HandTracker, JointSource};
use super::locate::locate_space;
use super::runtime::Runtime;
use crate::input::{ControllerInput, HandInput, HapticPulse, Input, skeleton};
use glam::Vec2;
use openxr as xr;

const USER_PATHS: [&str; 2] = ["/user/hand/left", "/user/hand/right"];
const PROFILE_PREFIX: &str = "/interaction_profiles/";
/// The reading of a grip's force sensor that starts a grip. A resting hand gives about 0.1.
const GRIP_START_FORCE: f32 = 0.25;
/// The reading of its capacitive sensor below which the grip ends. The lightest touch gives 1.
const GRIP_END_CONTACT: f32 = 0.6;
/// The grip that is reported for fingers that only touch: enough to curl the drawn hand, too little to grab.
const RESTING_GRIP: f32 = 0.25;
/// Joints that a runtime infers from a controller have their palm within this many metres of its aim pose.
const MAX_INFERRED_PALM_DISTANCE: f32 = 0.2;

struct Actions {
    set: xr::ActionSet,
    aim: xr::Action<xr::Posef>,
    palm: xr::Action<xr::Posef>,
    trigger: xr::Action<f32>,
    grip: xr::Action<f32>,
    grip_force: xr::Action<f32>,
    primary: xr::Action<bool>,
    secondary: xr::Action<bool>,
    stick: xr::Action<xr::Vector2f>,
    haptic: xr::Action<xr::Haptic>,
}

/// The input devices of one hand, and the state that is kept between samples.
struct HandDevice {
    user_path: xr::Path,
    aim_space: xr::Space,
    palm_space: xr::Space,
    tracker: Option<HandTracker>,
    /// The current interaction profile, without its prefix.
    profile: Option<String>,
    /// A force-sensing grip has started and not yet ended.
    gripping: bool,
    /// The last device that was in use was the tracked hand.
    was_bare: bool,
    /// The last error in locating the joints, kept so that it is logged once.
    joint_error: Option<xr::sys::Result>,
}

pub(crate) struct InputDevices {
    hands: Vec<HandDevice>,
    actions: Actions,
}

impl Actions {
    fn create(instance: &xr::Instance, user_paths: &[xr::Path]) -> xr::Result<Self> {
        let set = instance.create_action_set("play", "Play", 0)?;
        Ok(Self {
            aim: set.create_action("aim", "Point", user_paths)?,
            palm: set.create_action("palm", "Palm", user_paths)?,
            trigger: set.create_action("take_one", "Take one", user_paths)?,
            grip: set.create_action("take_all", "Take the pile", user_paths)?,
            grip_force: set.create_action("take_all_force", "Squeeze to take the pile", user_paths)?,
            primary: set.create_action("object_menu", "Object menu", user_paths)?,
            secondary: set.create_action("main_menu", "Main menu", user_paths)?,
            stick: set.create_action("nudge", "Turn or push what is held", user_paths)?,
            haptic: set.create_action("haptic", "Vibration", user_paths)?,
            set,
        })
    }

    fn suggest_bindings(
        &self,
        instance: &xr::Instance,
        profile: &InteractionProfile,
        bind_palm: bool,
    ) -> xr::Result<()> {
        let mut bindings = Vec::new();
        for (hand_index, user_path) in USER_PATHS.into_iter().enumerate() {
            let input = |name: &str| instance.string_to_path(&format!("{user_path}/input/{name}"));
            bindings.extend([
                xr::Binding::new(&self.aim, input("aim/pose")?),
                xr::Binding::new(&self.trigger, input(profile.trigger)?),
                xr::Binding::new(&self.primary, input(profile.primary[hand_index])?),
                xr::Binding::new(&self.haptic, instance.string_to_path(&format!("{user_path}/output/haptic"))?),
            ]);
            if bind_palm {
                bindings.push(xr::Binding::new(&self.palm, input("palm_ext/pose")?));
            }
            for (action, name) in [(&self.grip, profile.grip), (&self.grip_force, profile.grip_force)] {
                if let Some(name) = name {
                    bindings.push(xr::Binding::new(action, input(name)?));
                }
            }
            if let Some(name) = profile.stick {
                bindings.push(xr::Binding::new(&self.stick, input(name)?));
            }
            for name in profile.secondary[hand_index] {
                bindings.push(xr::Binding::new(&self.secondary, input(name)?));
            }
        }
        let path = instance.string_to_path(&format!("{PROFILE_PREFIX}{}", profile.path))?;
        instance.suggest_interaction_profile_bindings(path, &bindings)
    }

    fn suggest_profiles(&self, runtime: &Runtime) {
        for profile in &INTERACTION_PROFILES {
            // Meta's runtime emulates this profile for a tracked hand, with a pose that stays valid out of view.
            let is_emulated = profile.path == SIMPLE_CONTROLLER && runtime.is_meta();
            if is_emulated
                || !(profile.is_supported)(&runtime.extensions)
                || !runtime.exclusions.is_allowed(profile.path)
            {
                continue;
            }
            // One unsupported path refuses the whole profile, which must then work without the palm.
            let suggest = |bind_palm| self.suggest_bindings(&runtime.instance, profile, bind_palm);
            if let Err(code) = suggest(runtime.extensions.ext_palm_pose).or_else(|_| suggest(false)) {
                tracing::warn!("the runtime refused the bindings for {} ({})", profile.path, ResultCode(code));
            }
        }
    }
}

impl HandDevice {
    fn read_controller(
        &mut self,
        actions: &Actions,
        session: &xr::Session<xr::Vulkan>,
        base: &xr::Space,
        time: xr::Time,
    ) -> xr::Result<Option<ControllerInput>> {
        let mut grip = actions.grip.state(session, self.user_path)?.current_state;
        let force = actions.grip_force.state(session, self.user_path)?;
        if force.is_active {
            self.gripping = force.current_state > GRIP_START_FORCE || (self.gripping && grip > GRIP_END_CONTACT);
            grip = if self.gripping { 1.0 } else { grip * RESTING_GRIP };
        }
        let Some(aim) = locate_space(&self.aim_space, base, time)? else { return Ok(None) };
        let stick = actions.stick.state(session, self.user_path)?.current_state;
        Ok(Some(ControllerInput {
            aim: aim.pose,
            palm: locate_space(&self.palm_space, base, time)?.map(|palm| palm.pose),
            velocity: aim.velocity,
            trigger: actions.trigger.state(session, self.user_path)?.current_state,
            grip,
            primary: actions.primary.state(session, self.user_path)?.current_state,
            secondary: actions.secondary.state(session, self.user_path)?.current_state,
            stick: Vec2::new(stick.x, stick.y),
        }))
    }

    /// An error counts as no joints, so that the controllers go on working.
    fn read_joints(&mut self, base: &xr::Space, time: xr::Time) -> Option<HandSample> {
        let result = self.tracker.as_ref()?.locate(base, time);
        let error = result.as_ref().err().copied();
        if std::mem::replace(&mut self.joint_error, error) == error {
            return result.ok().flatten();
        }
        log_failure("xrLocateHandJointsEXT", result).flatten()
    }

    /// Decides which device is in use, as a runtime may infer joints from a controller or a controller from joints.
    fn select_device(&mut self, sample: Option<&HandSample>, controller: Option<ControllerInput>) -> HandInput {
        let may_be_emulated = self.profile.as_deref() == Some(SIMPLE_CONTROLLER);
        let is_bare = |sample: &&HandSample| match sample.source {
            JointSource::Tracked => true,
            JointSource::Controller => false,
            JointSource::Unknown => controller.is_none_or(|controller| {
                let palm_distance = sample.joints[skeleton::PALM].position.distance(controller.aim.position);
                may_be_emulated || palm_distance > MAX_INFERRED_PALM_DISTANCE
            }),
        };
        if let Some(sample) = sample.filter(is_bare) {
            self.was_bare = true;
            return HandInput::Skeleton(sample.joints);
        }
        // An emulated controller outlives the hand that has left the cameras' view. Only a real one has input then.
        let is_real = |controller: &ControllerInput| {
            !(may_be_emulated && self.was_bare) || controller.trigger > 0.5 || controller.primary
        };
        let Some(controller) = controller.filter(is_real) else { return HandInput::Untracked };
        self.was_bare = false;
        HandInput::Controller(controller)
    }
}

impl InputDevices {
    pub(crate) fn new(runtime: &Runtime, session: &xr::Session<xr::Vulkan>, system: xr::SystemId) -> xr::Result<Self> {
        let instance = &runtime.instance;
        let user_paths = [instance.string_to_path(USER_PATHS[0])?, instance.string_to_path(USER_PATHS[1])?];
        let actions = Actions::create(instance, &user_paths)?;
        actions.suggest_profiles(runtime);
        session.attach_action_sets(&[&actions.set])?;
        let tracks_hands = runtime.supports_hand_tracking(system)?;
        let mut hands = Vec::new();
        for (user_path, side) in user_paths.into_iter().zip([xr::Hand::LEFT, xr::Hand::RIGHT]) {
            let create_tracker = || log_failure("xrCreateHandTrackerEXT", HandTracker::create(session, side));
            hands.push(HandDevice {
                user_path,
                aim_space: actions.aim.create_space(session, user_path, xr::Posef::IDENTITY)?,
                palm_space: actions.palm.create_space(session, user_path, xr::Posef::IDENTITY)?,
                tracker: tracks_hands.then(create_tracker).flatten(),
                profile: None,
                gripping: false,
                was_bare: false,
                joint_error: None,
            });
        }
        Ok(Self { hands, actions })
    }

    /// Rereads both hands' interaction profiles. Call when the runtime reports a change.
    pub(crate) fn update_profiles(&mut self, session: &xr::Session<xr::Vulkan>) -> xr::Result<()> {
        for (hand, user_path) in self.hands.iter_mut().zip(USER_PATHS) {
            let path =
                Some(session.current_interaction_profile(hand.user_path)?).filter(|path| *path != xr::Path::NULL);
            let name = path.map(|path| session.instance().path_to_string(path)).transpose()?;
            hand.profile = name.map(|name| name.trim_start_matches(PROFILE_PREFIX).into());
            tracing::info!("The interaction profile of {user_path} is {}", hand.profile.as_deref().unwrap_or("none"));
        }
        Ok(())
    }

    /// The interaction profile of either hand.
    pub(crate) fn interaction_profile(&self) -> Option<&str> {
        self.hands.iter().find_map(|hand| hand.profile.as_deref())
    }

    /// Fills in the hands and system gestures of `input`, located in `base` at `time`.
    pub(crate) fn read_input(
        &mut self,
        session: &xr::Session<xr::Vulkan>,
        base: &xr::Space,
        time: xr::Time,
        input: &mut Input,
    ) -> xr::Result<()> {
        session.sync_actions(&[(&self.actions.set).into()])?;
        for (index, device) in self.hands.iter_mut().enumerate() {
            let controller = device.read_controller(&self.actions, session, base, time)?;
            let sample = device.read_joints(base, time);
            input.hands[index] = device.select_device(sample.as_ref(), controller);
            input.system_gestures[index] = sample.filter(|_| device.was_bare).and_then(|sample| sample.system_gesture);
        }
        Ok(())
    }

    pub(crate) fn vibrate(&self, session: &xr::Session<xr::Vulkan>, pulse: HapticPulse) -> xr::Result<()> {
        let duration = xr::Duration::from_nanos((pulse.duration_seconds * 1e9) as i64);
        let vibration = xr::HapticVibration::new().amplitude(pulse.amplitude).duration(duration);
        self.actions.haptic.apply_feedback(session, self.hands[pulse.hand].user_path, &vibration)
    }
}
