//! System gestures, palm poses, and changes between a controller and a bare hand.

use crate::support::client_harness::{ClientHarness, FIST_CURLS, OPEN_CURLS, PINCH_CURLS, POINT_CURLS};
use baize::input::skeleton::{self, INDEX_KNUCKLE, INDEX_TIP, PALM};
use baize::input::{ControllerInput, HandInput, LEFT, RIGHT, SystemGesture};
use baize::protocol::Intent;
use baize::table::{Action, Pose};
use glam::{Quat, Vec3, vec3};
use std::f32::consts::{FRAC_PI_2, PI};

fn set_system_gesture(harness: &mut ClientHarness, active: bool) {
    harness.input.system_gestures[RIGHT] = Some(SystemGesture { active, menu_pressed: false });
}

fn find_button(harness: &ClientHarness, label: &str) -> Option<Vec3> {
    harness.client.ui.recorded_buttons().iter().find(|(text, _)| text == label).map(|(_, position)| *position)
}

/// Opens the menu of the piece at `position`, and returns points before and behind its Roll button.
fn open_roll_button(harness: &mut ClientHarness, position: Vec3) -> [Vec3; 2] {
    for primary in [false, true, false] {
        let aim = harness.pose_to_stage(Pose::from_position(position));
        harness.hold_hand_state(RIGHT, |_| {
            HandInput::Controller(ControllerInput { aim, primary, ..ControllerInput::default() })
        });
    }
    let button = find_button(harness, "Roll").unwrap();
    let normal =
        (harness.client.placement.table_transform.pose_to_table(harness.input.head).position - button).normalize();
    [button + normal * 0.04, button - normal * 0.02]
}

#[test]
fn a_hand_that_closes_during_a_system_gesture_takes_nothing_until_it_opens() {
    for closed in [PINCH_CURLS, FIST_CURLS] {
        let (mut harness, die) = ClientHarness::with_piece("die-d6", 72.0);
        for (active, curls) in
            [(false, OPEN_CURLS), (true, OPEN_CURLS), (true, closed), (false, closed), (false, OPEN_CURLS)]
        {
            set_system_gesture(&mut harness, active);
            harness.hold_hand_state(RIGHT, |harness| harness.create_bare_hand(Pose::from_position(die), curls));
        }
        assert_eq!(harness.sent_intents, []);
        // A piece that was taken before the gesture stays in the hand.
        for active in [false, true] {
            set_system_gesture(&mut harness, active);
            harness.hold_hand_state(RIGHT, |harness| harness.create_bare_hand(Pose::from_position(die), closed));
        }
        assert!(matches!(harness.sent_intents[..], [Intent::Grab { .. }]), "{:?}", harness.sent_intents);
    }
}

#[test]
fn a_hand_flicks_and_pokes_only_outside_a_system_gesture() {
    let point = |harness: &ClientHarness, pose| harness.create_bare_hand(pose, POINT_CURLS);
    for active in [false, true] {
        let (mut harness, die) = ClientHarness::with_piece("die-d6", 72.0);
        set_system_gesture(&mut harness, active);
        harness.move_hand(die - Vec3::X * 0.25, die + Vec3::X * 0.25, 0.4, point);
        assert_eq!(harness.find_flick_velocity().is_none(), active);

        let (mut harness, button) = ClientHarness::with_piece("button-round", 72.0);
        set_system_gesture(&mut harness, active);
        harness.move_hand(button + Vec3::Y * 0.1, button, 0.3, point);
        assert_eq!(harness.sent_intents.is_empty(), active);

        let (mut harness, die) = ClientHarness::with_piece("die-d6", 72.0);
        let [before, behind] = open_roll_button(&mut harness, die);
        set_system_gesture(&mut harness, active);
        harness.hold_hand_state(RIGHT, |harness| point(harness, Pose::from_position(before)));
        harness.move_hand(before, behind, 0.3, point);
        assert_eq!(harness.sent_intents.is_empty(), active);
    }
}

#[test]
fn the_menu_gesture_toggles_the_main_menu() {
    let (mut harness, die) = ClientHarness::with_piece("die-d6", 72.0);
    set_system_gesture(&mut harness, true);
    for expected_open in [true, false] {
        harness.hold_hand_state(RIGHT, |harness| harness.create_bare_hand(Pose::from_position(die), PINCH_CURLS));
        harness.input.system_gestures[RIGHT] = Some(SystemGesture { active: true, menu_pressed: true });
        harness.run_frame();
        set_system_gesture(&mut harness, true);
        harness.advance_time(0.1);
        assert_eq!(find_button(&harness, "Settings").is_some(), expected_open);
    }
    assert_eq!(harness.sent_intents, []);
}

#[test]
fn an_upright_palm_that_faces_the_head_is_a_system_gesture_unless_the_runtime_denies_it() {
    // The fingers point up, and the palm faces the player and a little downwards.
    let upright = Quat::from_rotation_y(PI) * Quat::from_rotation_x(FRAC_PI_2 - 0.05);
    let thumb_up = Quat::from_rotation_z(-FRAC_PI_2 + 0.05);
    for (rotation, reported, expected_grab) in
        [(upright, None, false), (upright, Some(SystemGesture::default()), true), (thumb_up, None, true)]
    {
        let (mut harness, die) = ClientHarness::with_piece("die-d6", 72.0);
        let head_offset = if rotation == upright { vec3(0.0, 0.1, 0.35) } else { vec3(-0.45, 0.4, 0.2) };
        harness.input.head.position = harness.client.placement.table_transform.point_to_stage(die + head_offset);
        harness.input.system_gestures[RIGHT] = reported;
        for curls in [OPEN_CURLS, PINCH_CURLS] {
            harness.hold_hand_state(RIGHT, |harness| harness.create_bare_hand(Pose::new(die, rotation), curls));
        }
        assert_eq!(harness.client.replica.is_holding(1), expected_grab, "{rotation} {reported:?}");
    }
}

/// The palm pose of the right hand relative to the aim pose: Touch, and an estimate for Index from its grip pose.
fn get_palm_offsets(hand: usize) -> [Pose; 2] {
    let touch = Pose::new(vec3(0.01, -0.03, 0.11), Quat::from_rotation_x(-10f32.to_radians()));
    let index = Pose::from_position(vec3(0.028, -0.071, 0.082));
    [touch, index].map(|offset| if hand == LEFT { skeleton::mirror_pose(offset) } else { offset })
}

#[test]
fn the_controller_hand_has_its_palm_at_the_palm_pose_and_points_along_the_ray() {
    let aim = Pose::new(vec3(0.2, 1.1, -0.3), Quat::from_scaled_axis(vec3(0.3, -0.5, 0.2)));
    for hand in [LEFT, RIGHT] {
        for offset in get_palm_offsets(hand) {
            let palm = aim * offset;
            let joints = skeleton::build_controller_hand(
                &ControllerInput { aim, palm: Some(palm), ..ControllerInput::default() },
                hand,
            );
            let into_palm = palm.rotation * if hand == LEFT { Vec3::NEG_X } else { Vec3::X };
            assert!(joints[PALM].up().distance(into_palm) < 1e-4);
            assert!(joints[PALM].position.distance(palm.position + into_palm * 0.012) < 1e-4);
            assert!(
                palm.inverse_transform_point(joints[INDEX_KNUCKLE].position).y > 0.015,
                "the index finger is the upper one"
            );
            assert!((joints[PALM].rotation * Vec3::NEG_Z).angle_between(aim.rotation * Vec3::NEG_Z) < 0.2);
            assert!(aim.inverse_transform_point(joints[INDEX_TIP].position).truncate().length() < 0.05);
        }
        let plain = ControllerInput { aim, ..ControllerInput::default() };
        assert!(skeleton::build_controller_hand(&plain, hand)[INDEX_TIP].position.distance(aim.position) < 1e-4);
        assert_eq!(
            skeleton::build_controller_hand(&ControllerInput { palm: Some(aim), ..plain }, hand),
            skeleton::build_controller_hand(&plain, hand)
        );
    }
}

#[test]
fn a_controller_with_a_palm_pose_pokes_and_holds_with_its_drawn_fingertip() {
    for hand in [LEFT, RIGHT] {
        for offset in get_palm_offsets(hand) {
            let resting = ControllerInput { palm: Some(offset), ..ControllerInput::default() };
            let fingertip = skeleton::build_controller_hand(&resting, hand)[INDEX_TIP].position;
            let build_hand = |harness: &ClientHarness, pose: Pose, grip| {
                let aim = harness.pose_to_stage(pose) * Pose::from_position(-fingertip);
                HandInput::Controller(ControllerInput {
                    aim,
                    palm: Some(aim * offset),
                    grip,
                    ..ControllerInput::default()
                })
            };

            // The fingertip stops 1 mm inside the button, and the aim pose stays at least 1 cm above it.
            let (mut harness, _) = ClientHarness::with_piece("button-round", 72.0);
            let (id, top) = harness.client.replica.pieces().map(|piece| (piece.id, piece.top_center())).next().unwrap();
            harness.active_hand = hand;
            harness.move_hand(top + Vec3::Y * 0.1, top - Vec3::Y * 0.001, 0.3, |harness, pose| {
                build_hand(harness, pose, 0.0)
            });
            assert_eq!(harness.sent_intents, [Intent::from_action(id, Action::Press)]);

            // A piece that is taken from 6 cm away comes to the fingertip.
            let (mut harness, die) = ClientHarness::with_piece("die-d6", 72.0);
            let pose = Pose::from_position(die + Vec3::Y * 0.06);
            for grip in [0.0, 1.0] {
                harness.hold_hand_state(hand, |harness| build_hand(harness, pose, grip));
            }
            let held = harness.client.replica.held_pieces(hand as u8).next().unwrap();
            assert!(held.render_pose.position.distance(pose.position) < 0.013);
        }
    }
}

#[test]
fn the_jump_between_a_controller_and_a_bare_hand_is_not_a_gesture() {
    for (rate, starts_bare) in [(15.0, false), (15.0, true), (90.0, false), (90.0, true)] {
        let switch = |harness: &mut ClientHarness, from: Vec3, to: Vec3| {
            for (position, is_bare) in [(from, starts_bare), (to, !starts_bare)] {
                harness.hold_hand_state(RIGHT, |harness| {
                    if is_bare {
                        harness.create_bare_hand(Pose::from_position(position), POINT_CURLS)
                    } else {
                        harness.create_controller(Pose::from_position(position), 0.0, 0.0)
                    }
                });
            }
            assert_eq!(harness.sent_intents, [], "rate {rate}, starts_bare {starts_bare}");
        };
        let (mut harness, die) = ClientHarness::with_piece("die-d6", rate);
        switch(&mut harness, die - Vec3::X * 0.06, die + Vec3::X * 0.06);
        let [before, behind] = open_roll_button(&mut harness, die);
        switch(&mut harness, before, behind);
        let (mut harness, button) = ClientHarness::with_piece("button-round", rate);
        switch(&mut harness, button + Vec3::Y * 0.04, button);

        let (mut harness, die) = ClientHarness::with_piece("die-d6", rate);
        let moved = die + vec3(0.1, 0.1, 0.0);
        for (position, is_bare, is_closed, frame_count) in [
            (die, starts_bare, false, 5),
            (die, starts_bare, true, 5),
            (moved, !starts_bare, true, 2),
            (moved, !starts_bare, false, 1),
        ] {
            harness.input.hands[RIGHT] = if is_bare {
                harness
                    .create_bare_hand(Pose::from_position(position), if is_closed { PINCH_CURLS } else { OPEN_CURLS })
            } else {
                harness.create_controller(Pose::from_position(position), is_closed.into(), 0.0)
            };
            for _ in 0..frame_count {
                harness.run_frame();
            }
        }
        assert!(harness.find_release().unwrap().velocity.length() < 0.01);
    }
}
