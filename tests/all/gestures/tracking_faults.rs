//! Whatever the tracking reports, gestures are correct again 100 ms after it recovers.

use crate::support::client_harness::{ClientHarness, OPEN_CURLS, PINCH_CURLS, POINT_CURLS};
use crate::support::hand_traces::TraceRng;
use baize::input::skeleton::INDEX_TIP;
use baize::input::{ControllerInput, HandInput, LEFT, RIGHT};
use baize::protocol::Intent;
use baize::table::{MIN_THROW_SPEED, Pose};
use glam::{Quat, Vec2, Vec3, vec3};
use std::f32::consts::TAU;

const RECOVERY_TIME: f32 = 0.1;
/// Every fault ends at this time, in seconds.
const FAULT_END: f32 = 1.2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Offset,
    /// An offset from the start that vanishes, as when tracking relocalises.
    Relocation,
    RandomPositions,
    Drift,
    RandomRotations,
    Frozen,
    Lost,
    NanPose,
    NanButtons,
    NanHead,
    WrongVelocity,
    NanVelocity,
    DuplicateTimes,
    IrregularTimes,
    ClockRestart,
    NanTime,
}

const FAULTS: [Fault; 16] = [
    Fault::Offset,
    Fault::Relocation,
    Fault::RandomPositions,
    Fault::Drift,
    Fault::RandomRotations,
    Fault::Frozen,
    Fault::Lost,
    Fault::NanPose,
    Fault::NanButtons,
    Fault::NanHead,
    Fault::WrongVelocity,
    Fault::NanVelocity,
    Fault::DuplicateTimes,
    Fault::IrregularTimes,
    Fault::ClockRestart,
    Fault::NanTime,
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Device {
    Controller,
    ControllerWithVelocity,
    Bare,
}

#[derive(Debug)]
struct Scenario {
    seed: u64,
    fault: Fault,
    fault_start: f32,
    /// In metres, from 1 cm to 2 m.
    offset: Vec3,
    device: Device,
    rate: f32,
}

impl Scenario {
    fn generate(seed: u64) -> Self {
        let rng = &mut TraceRng::new(seed);
        Self {
            seed,
            fault: FAULTS[seed as usize % FAULTS.len()],
            fault_start: FAULT_END - rng.sample_range(0.12..0.6).powi(2),
            offset: rng.sample_gaussian(1.0).normalize() * 0.01 * 200f32.powf(rng.sample_range(0.0..1.0)),
            device: rng.choose_item(&[Device::Controller, Device::ControllerWithVelocity, Device::Bare]),
            rate: rng.choose_item(&[72.0, 90.0, 120.0]),
        }
    }

    /// Moves the right hand along `path` for `duration` seconds, with the fault applied.
    fn play(
        &self,
        harness: &mut ClientHarness,
        duration: f32,
        path: impl Fn(f32) -> Vec3,
        is_closed: impl Fn(f32) -> bool,
    ) {
        let rng = &mut TraceRng::new(!self.seed);
        let head = harness.input.head;
        for index in 0..=(duration * self.rate).ceil() as usize {
            let time = index as f32 / self.rate;
            let fault = (self.fault_start..FAULT_END).contains(&time).then_some(self.fault);
            let mut pose = Pose::from_position(path(time) + rng.sample_gaussian(0.0003));
            let mut velocity = (path(time + 0.001) - path(time - 0.001)) / 0.002;
            let mut angular_velocity = Vec3::ZERO;
            harness.input.head = head;
            if self.fault != Fault::DuplicateTimes {
                harness.clock_offset_seconds = 0.0;
            }
            match fault {
                Some(Fault::Offset) => pose.position += self.offset,
                Some(Fault::RandomPositions) => pose.position += rng.sample_gaussian(self.offset.length()),
                Some(Fault::Drift) => pose.position += self.offset * (time - self.fault_start) * 10.0,
                Some(Fault::RandomRotations) => pose.rotation = Quat::from_scaled_axis(rng.sample_gaussian(1.0)),
                Some(Fault::NanPose) => pose.position.x = f32::NAN,
                Some(Fault::NanHead) => harness.input.head.position.y = f32::NAN,
                Some(Fault::WrongVelocity) => {
                    velocity += self.offset * 50.0;
                    angular_velocity = self.offset * 200.0;
                }
                Some(Fault::NanVelocity) => velocity = rng.choose_item(&[Vec3::NAN, Vec3::INFINITY]),
                Some(Fault::DuplicateTimes) => harness.clock_offset_seconds -= f64::from(self.rate).recip(),
                Some(Fault::IrregularTimes) => harness.clock_offset_seconds = rng.sample_range(-0.012..0.012).into(),
                Some(Fault::NanTime) => harness.clock_offset_seconds = f64::NAN,
                _ if self.fault == Fault::ClockRestart && time < FAULT_END => harness.clock_offset_seconds = 1000.0,
                _ if self.fault == Fault::Relocation && (0.4..FAULT_END).contains(&time) => {
                    pose.position += self.offset * (time - 0.4) / (FAULT_END - 0.4);
                }
                _ => {}
            }
            let mut hand = match self.device {
                Device::Bare => harness.create_bare_hand(pose, if is_closed(time) { PINCH_CURLS } else { OPEN_CURLS }),
                _ => harness.create_controller(pose, is_closed(time).into(), 0.0),
            };
            if let HandInput::Controller(controller) = &mut hand {
                let rotation = harness.client.placement.table_transform.pose.rotation;
                if self.device == Device::ControllerWithVelocity {
                    controller.velocity = Some((rotation * velocity, rotation * angular_velocity));
                }
                if fault == Some(Fault::NanButtons) {
                    controller.trigger = f32::NAN;
                    controller.stick = Vec2::INFINITY;
                }
            }
            match fault {
                Some(Fault::Frozen) => {}
                Some(Fault::Lost) => harness.input.hands[RIGHT] = HandInput::Untracked,
                _ => harness.input.hands[RIGHT] = hand,
            }
            harness.run_frame();
        }
    }
}

fn generate_scenarios(default_count: u64) -> impl Iterator<Item = Scenario> {
    let count = std::env::var("FAULT_COUNT").map_or(default_count, |count| count.parse().unwrap());
    (0..count).map(Scenario::generate)
}

/// From 0 to 1 as `time` goes from `start` to `start + 0.3`.
fn ease(time: f32, start: f32) -> f32 {
    let fraction = ((time - start) / 0.3).clamp(0.0, 1.0);
    fraction * fraction * (3.0 - 2.0 * fraction)
}

/// The distance covered at unit speed after a smooth start at `start`.
fn accelerate(time: f32, start: f32) -> f32 {
    let elapsed = (time - start).max(0.0);
    if elapsed < 0.2 { elapsed * elapsed / 0.4 } else { elapsed - 0.1 }
}

#[test]
fn a_release_has_the_velocity_of_the_hand_100_ms_after_any_fault() {
    let mut failures = Vec::new();
    for scenario in generate_scenarios(240) {
        let (mut harness, die) = ClientHarness::with_piece("die-d6", scenario.rate);
        let rng = &mut TraceRng::new(scenario.seed + 1_000_000);
        let speed = rng.choose_item(&[0.0, 0.4, 1.5, 2.5]);
        let expected = Quat::from_rotation_y(rng.sample_range(-0.5..0.5)) * Vec3::NEG_Z * speed;
        let path = |time| die + Vec3::Y * 0.3 * ease(time, 0.15) + expected * accelerate(time, 0.5);
        let release_time = FAULT_END + RECOVERY_TIME;
        scenario.play(&mut harness, release_time + 0.02, path, |time| (0.1..release_time).contains(&time));
        let release = harness.find_release().unwrap_or_else(|| panic!("no release in {scenario:?}"));
        // Tracking noise alone gives errors of up to 0.2 m/s.
        let is_correct = release.velocity.distance(expected) < 0.45 && release.angular_velocity.length() < 3.0;
        if !is_correct || (release.velocity.length() >= MIN_THROW_SPEED) != (speed >= MIN_THROW_SPEED) {
            failures.push(format!("{scenario:?}: expected {expected}, got {release:?}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_flick_is_recognised_100_ms_after_any_fault() {
    let mut failures = Vec::new();
    for scenario in generate_scenarios(96) {
        let (mut harness, die) = ClientHarness::with_piece("die-d6", scenario.rate);
        let expected = Vec3::X * 1.6;
        // An open bare hand has its fingertip off the path, so the die is put on the fingertip's.
        let fingertip = match harness.create_bare_hand(Pose::IDENTITY, OPEN_CURLS) {
            HandInput::Skeleton(joints) if scenario.device == Device::Bare => {
                harness.client.placement.table_transform.pose_to_table(joints[INDEX_TIP]).position
            }
            _ => Vec3::ZERO,
        };
        let contact_time = FAULT_END + RECOVERY_TIME + 0.015;
        let path = |time| die - fingertip + expected * (time - contact_time);
        scenario.play(&mut harness, contact_time + 0.05, path, |_| false);
        if !harness.find_flick_velocity().is_some_and(|velocity| velocity.distance(expected) < 0.3) {
            failures.push(format!("{scenario:?}: got {:?}", harness.find_flick_velocity()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_shake_is_recognised_after_any_fault() {
    for scenario in generate_scenarios(48) {
        let (mut harness, die) = ClientHarness::with_piece("die-d6", scenario.rate);
        let start = FAULT_END + RECOVERY_TIME;
        let sway = |time: f32| 0.04 * (1.0 - ((time - start).max(0.0) * 4.0 * TAU).cos());
        let path = |time| die + Vec3::Y * 0.3 * ease(time, 0.15) + Vec3::X * sway(time);
        scenario.play(&mut harness, start, path, |time| time > 0.1);
        harness.sent_intents.clear();
        // A drift at a hand's speed is a stroke like any other, and delays a shake until that stroke times out.
        for index in 1..scenario.rate as usize {
            let pose = Pose::from_position(path(start + index as f32 / scenario.rate));
            harness.input.hands[RIGHT] = match scenario.device {
                Device::Bare => harness.create_bare_hand(pose, PINCH_CURLS),
                _ => harness.create_controller(pose, 1.0, 0.0),
            };
            harness.run_frame();
        }
        assert!(harness.has_sent_shake(), "{scenario:?}");
    }
}

#[test]
fn a_release_after_a_swing_that_stops_at_once_is_not_a_throw() {
    for noise in [0.0, 0.0002] {
        for speed in [2.0, 4.0, 8.0] {
            let (mut harness, die) = ClientHarness::with_piece("die-d6", 90.0);
            let rng = &mut TraceRng::new(1);
            // The hand stops at frame 72, and opens 100 ms later.
            for index in 0..=81 {
                let time = (index as f32 / 90.0).min(0.8);
                let position = die + Vec3::Y * 0.3 * ease(time, 0.15) + Vec3::NEG_Z * speed * accelerate(time, 0.5);
                let trigger = (5..81).contains(&index).into();
                harness.input.hands[RIGHT] =
                    harness.create_controller(Pose::from_position(position + rng.sample_gaussian(noise)), trigger, 0.0);
                harness.run_frame();
            }
            let release = harness.find_release().unwrap();
            assert!(release.velocity.length() < 0.05, "speed {speed}, noise {noise}: {release:?}");
        }
    }
}

#[test]
fn a_gentle_release_on_a_small_table_is_not_a_throw() {
    let (mut harness, die) = ClientHarness::with_piece("die-d6", 90.0);
    harness.client.ui.app_state.settings.table_scale = 25;
    harness.advance_time(0.1);
    for index in 0..=60 {
        let position = die + Vec3::Y * 1.6 * accelerate(index as f32 / 90.0, 0.15);
        harness.input.hands[RIGHT] =
            harness.create_controller(Pose::from_position(position), (5..60).contains(&index).into(), 0.0);
        harness.run_frame();
    }
    assert_eq!(harness.client.placement.table_transform.scale, 0.25);
    assert!((0.3..0.5).contains(&harness.find_release().unwrap().velocity.length()));
}

#[test]
fn a_table_drag_survives_an_outlier_and_a_short_dropout() {
    let (mut harness, _) = ClientHarness::with_piece("die-d6", 90.0);
    let build_hand = |position, grip| {
        HandInput::Controller(ControllerInput { aim: Pose::from_position(position), grip, ..Default::default() })
    };
    let left = vec3(-0.2, 1.7, -0.3);
    let right = vec3(0.2, 1.7, -0.3);
    for grip in [0.0, 1.0] {
        harness.input.hands = [build_hand(left, grip), build_hand(right, grip)];
        harness.advance_time(0.1);
    }
    let initial = harness.client.placement.table_transform;
    // The first position asks for a scale above the limit.
    for position in [left - Vec3::X * 5.0, left] {
        harness.input.hands[LEFT] = build_hand(position, 1.0);
        harness.run_frame();
    }
    let transform = harness.client.placement.table_transform;
    assert!(
        (transform.scale - initial.scale).abs() < 1e-4
            && transform.pose.position.distance(initial.pose.position) < 1e-3
    );

    harness.input.hands = [HandInput::Untracked, HandInput::Untracked];
    harness.run_frame();
    for position in [right, right + Vec3::Y * 0.1] {
        harness.hold_hand_state(RIGHT, |_| build_hand(position, 1.0));
    }
    assert!(
        harness.client.placement.table_transform.pose.position.distance(initial.pose.position + Vec3::Y * 0.1) < 1e-3
    );
}

#[test]
fn time_without_tracking_does_not_count_as_resting_on_a_piece() {
    let (mut harness, die) = ClientHarness::with_piece("die-d6", 90.0);
    let resting = harness.create_bare_hand(Pose::from_position(die + Vec3::Y * 0.015), POINT_CURLS);
    harness.hold_hand_state(RIGHT, |_| resting.clone());
    harness.input.hands[RIGHT] = HandInput::Untracked;
    harness.advance_time(1.0);
    harness.hold_hand_state(RIGHT, |_| resting.clone());
    assert_eq!(harness.client.ui.object_menu_target(), None);
    harness.advance_time(0.5);
    assert!(harness.client.ui.object_menu_target().is_some());
}

#[test]
fn a_pinch_that_returns_from_a_loss_of_tracking_keeps_its_piece() {
    let (mut harness, die) = ClientHarness::with_piece("die-d6", 90.0);
    for curls in [OPEN_CURLS, PINCH_CURLS] {
        harness.hold_hand_state(RIGHT, |harness| harness.create_bare_hand(Pose::from_position(die), curls));
    }
    harness.hold_hand_state(RIGHT, |_| HandInput::Untracked);
    // The other fingers have curled further meanwhile, which is not a fist that is closing.
    harness.hold_hand_state(RIGHT, |harness| {
        let create_joints = |curls| match harness.create_bare_hand(Pose::from_position(die), curls) {
            HandInput::Skeleton(joints) => joints,
            _ => unreachable!("create_bare_hand returns a skeleton"),
        };
        let mut joints = create_joints(PINCH_CURLS);
        let curled = create_joints([1.0, 0.5, 0.6, 0.6, 0.6]);
        joints[11..].copy_from_slice(&curled[11..]);
        HandInput::Skeleton(joints)
    });
    assert!(matches!(harness.sent_intents[..], [Intent::Grab { .. }]), "{:?}", harness.sent_intents);
}
