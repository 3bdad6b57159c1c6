//! [`ClientHarness`]: a complete client connected to an in-process host under virtual time.
//!
//! A test sets the hands' input, with poses in table space, and advances frames.

use super::hand_traces::{SimulatedTracker, TrackingSample};
use super::host_harness::{HostExt, HostHarness};
use baize::app::InputRecorder;
use baize::app::ScriptBridge;
use baize::client::Client;
use baize::input::skeleton::{self, INDEX_TIP, THUMB_TIP};
use baize::input::{ControllerInput, HandInput, Input, RIGHT};
use baize::pack::Pack;
use baize::protocol::{Intent, Update};
use baize::table::{ActorId, Player, Pose, ReleaseParameters, Seat};
use glam::{Quat, Vec3, vec3};
use std::f32::consts::PI;

const HOST_TICKS_PER_SECOND: f64 = 90.0;

// Finger curls from 0 (straight) to 1, thumb first.
pub(crate) const OPEN_CURLS: [f32; 5] = [0.1; 5];
pub(crate) const POINT_CURLS: [f32; 5] = [0.1, 0.1, 0.8, 0.8, 0.8];
pub(crate) const PINCH_CURLS: [f32; 5] = [1.0, 0.5, 0.3, 0.3, 0.3];
pub(crate) const FIST_CURLS: [f32; 5] = [1.0; 5];

pub(crate) struct ClientHarness {
    pub host_harness: HostHarness,
    pub client: Client,
    pub input: Input,
    /// Every intent that the client has sent, except `MoveHand`.
    pub sent_intents: Vec<Intent>,
    pub frame_rate: f32,
    /// The hand that [`Self::move_hand`] and [`Self::press_button`] use.
    pub active_hand: usize,
    /// Added to the time that the client receives, but not to the host's.
    pub clock_offset_seconds: f64,
    /// Records every frame, as with `--record-input`.
    pub recorder: Option<InputRecorder>,
    actor: ActorId,
    updates: Vec<Update>,
    script_bridge: ScriptBridge,
}

impl ClientHarness {
    /// Opens the bundled `game`, runs `set_up` on the host, and joins in the red seat. `frame_rate` is in hertz.
    pub(crate) fn new(game: &str, frame_rate: f32, set_up: impl FnOnce(&mut HostHarness)) -> Self {
        let mut host_harness = HostHarness::without_viewers(Pack::open_bundled(game).unwrap().game, 1);
        set_up(&mut host_harness);
        let actor = host_harness.host.join(Player { is_host: true, ..Player::new("You", Some(Seat::Red)) }).unwrap();
        let input =
            Input { head: Pose::new(Vec3::Y * 1.6, Quat::from_rotation_x(-0.6)), focused: true, ..Input::default() };
        let mut harness = Self {
            host_harness,
            client: Client::default(),
            input,
            sent_intents: Vec::new(),
            frame_rate,
            active_hand: RIGHT,
            clock_offset_seconds: 0.0,
            recorder: None,
            actor,
            updates: Vec::new(),
            script_bridge: ScriptBridge::new(None, false),
        };
        harness.client.ui.set_button_recording(true);
        harness.run_frame();
        harness.run_frame();
        harness
    }

    /// Runs one client frame, then the host ticks and the scripts that are due.
    pub(crate) fn run_frame(&mut self) {
        let count_ticks = |time: f64| (time * HOST_TICKS_PER_SECOND) as u64;
        let first_tick = count_ticks(self.input.time);
        self.input.time += 1.0 / f64::from(self.frame_rate);
        let input = Input { time: self.input.time + self.clock_offset_seconds, ..self.input.clone() };
        self.client.run_frame(&input, self.updates.drain(..));
        if let Some(recorder) = &mut self.recorder {
            recorder.record(&input, &self.client);
        }
        for request in self.client.replica.take_requests() {
            if !matches!(request.intent, Intent::MoveHand { .. }) {
                self.sent_intents.push(request.intent.clone());
            }
            self.host_harness.host.handle_request(self.actor, request);
        }
        for _ in first_tick..count_ticks(self.input.time) {
            self.host_harness.host.tick();
        }
        self.script_bridge.run_until_idle(&mut self.host_harness.host, None);
        self.host_harness.host.flush_updates(|_, update| self.updates.push(update));
    }

    pub(crate) fn advance_time(&mut self, seconds: f32) {
        for _ in 0..(seconds * self.frame_rate).ceil() as usize {
            self.run_frame();
        }
    }

    pub(crate) fn pose_to_stage(&self, pose: Pose) -> Pose {
        self.client.placement.table_transform.pose_to_stage(pose)
    }

    pub(crate) fn create_controller(&self, pose: Pose, trigger: f32, grip: f32) -> HandInput {
        HandInput::Controller(ControllerInput {
            aim: self.pose_to_stage(pose),
            trigger,
            grip,
            ..ControllerInput::default()
        })
    }

    /// Returns a tracked right hand with its pinch point at `pose`, or its index fingertip for [`POINT_CURLS`].
    pub(crate) fn create_bare_hand(&self, pose: Pose, curls: [f32; 5]) -> HandInput {
        let mut joints = skeleton::build_right_hand(curls);
        let pinch_point = skeleton::build_right_hand(PINCH_CURLS)[INDEX_TIP].position;
        if curls == PINCH_CURLS {
            joints[THUMB_TIP].position = pinch_point;
        }
        let wrist = self.pose_to_stage(pose)
            * Pose::from_position(-if curls == POINT_CURLS { joints[INDEX_TIP].position } else { pinch_point });
        HandInput::Skeleton(joints.map(|joint| wrist * joint))
    }

    /// Sets `hand` to the result of `create_input`, and advances 0.3 seconds.
    pub(crate) fn hold_hand_state(&mut self, hand: usize, create_input: impl Fn(&Self) -> HandInput) {
        self.input.hands[hand] = create_input(self);
        self.advance_time(0.3);
    }

    /// Moves the active hand in a straight line over `seconds`, easing in and out.
    pub(crate) fn move_hand(
        &mut self,
        from: Vec3,
        to: Vec3,
        seconds: f32,
        create_input: impl Fn(&Self, Pose) -> HandInput,
    ) {
        let step_count = (seconds * self.frame_rate).ceil();
        for step in 0..=step_count as usize {
            let fraction = 0.5 - 0.5 * (step as f32 / step_count * PI).cos();
            self.input.hands[self.active_hand] = create_input(self, Pose::from_position(from.lerp(to, fraction)));
            self.run_frame();
        }
    }

    /// Presses the button with `label`: with a fingertip if `by_finger`, or else with a controller's ray and trigger.
    #[track_caller]
    pub(crate) fn press_button(&mut self, label: &str, by_finger: bool) {
        let buttons = self.client.ui.recorded_buttons();
        let Some(&(_, position)) = buttons.iter().find(|(text, _)| text == label) else {
            panic!("no button {label:?} in {buttons:?}")
        };
        let normal =
            (self.client.placement.table_transform.pose_to_table(self.input.head).position - position).normalize();
        if by_finger {
            self.hold_hand_state(self.active_hand, |harness| {
                harness.create_bare_hand(Pose::from_position(position + normal * 0.04), POINT_CURLS)
            });
            self.move_hand(position + normal * 0.04, position - normal * 0.02, 0.3, |harness, pose| {
                harness.create_bare_hand(pose, POINT_CURLS)
            });
        } else {
            let aim = Pose::new(position + normal * 0.25, Quat::from_rotation_arc(Vec3::Z, normal));
            for trigger in [0.0, 1.0, 0.0] {
                self.hold_hand_state(self.active_hand, |harness| harness.create_controller(aim, trigger, 0.0));
            }
        }
        self.hold_hand_state(self.active_hand, |_| HandInput::Untracked);
    }

    /// Plays `samples` as the right hand, one a frame. A bare hand has `idle_curls` while it is not pinching.
    pub(crate) fn replay_samples(
        &mut self,
        tracker: SimulatedTracker,
        samples: &[TrackingSample],
        idle_curls: [f32; 5],
    ) {
        for sample in samples {
            self.input.hands[RIGHT] = match sample.pose {
                None => HandInput::Untracked,
                Some(pose) if tracker.is_bare_hand => {
                    self.create_bare_hand(pose, if sample.is_closed { PINCH_CURLS } else { idle_curls })
                }
                Some(pose) => {
                    let aim = self.pose_to_stage(pose);
                    let rotation = self.client.placement.table_transform.pose.rotation;
                    let velocity = sample.velocity.map(|(linear, angular)| (rotation * linear, rotation * angular));
                    HandInput::Controller(ControllerInput {
                        aim,
                        velocity,
                        grip: sample.is_closed.into(),
                        ..ControllerInput::default()
                    })
                }
            };
            self.run_frame();
        }
    }

    /// Returns a harness with one `preset` piece at rest on the empty table, and the piece's position.
    pub(crate) fn with_piece(preset: &str, frame_rate: f32) -> (Self, Vec3) {
        let mut position = vec3(0.0, 0.06, 2.5);
        let harness = Self::new("empty", frame_rate, |host_harness| {
            let id = host_harness.spawn_preset(preset, Pose::from_position(position));
            host_harness.run_until_asleep();
            position = host_harness.piece(id).pose.position;
        });
        (harness, position)
    }

    pub(crate) fn piece_position(&self, name: &str) -> Vec3 {
        self.host_harness.piece(self.host_harness.find_piece(name)).pose.position
    }

    pub(crate) fn find_release(&self) -> Option<ReleaseParameters> {
        self.sent_intents.iter().find_map(|intent| match intent {
            Intent::Release { parameters, .. } => Some(*parameters),
            _ => None,
        })
    }

    pub(crate) fn find_flick_velocity(&self) -> Option<Vec3> {
        self.sent_intents.iter().find_map(|intent| match intent {
            Intent::Action { arguments, .. } => arguments.velocity,
            _ => None,
        })
    }

    pub(crate) fn has_sent_shake(&self) -> bool {
        self.sent_intents.iter().any(|intent| matches!(intent, Intent::Shake { shaking: true, .. }))
    }
}
