//! Gesture recognition at every sample rate. The constants were tuned on seeds below 3,000,000, so the tests use
//! other seeds.

mod devices;
mod tracking_faults;

use crate::support::client_harness::{ClientHarness, FIST_CURLS, OPEN_CURLS, PINCH_CURLS, POINT_CURLS};
use crate::support::hand_traces::{HandMotion, SimulatedTracker, TraceRng};
use crate::support::throw_baselines;
use baize::input::{ControllerInput, HandInput, LEFT, RIGHT};
use baize::protocol::Intent;
use baize::table::{Action, EntityId, PieceKind, PlaybackMode, Pose, SoundAction};
use glam::{Quat, Vec3, Vec3Swizzles, vec3};
use std::cell::Cell;
use std::ops::Range;

const SAMPLE_RATES: [f32; 4] = [15.0, 30.0, 72.0, 120.0];

fn get_test_seeds(count: u64) -> Range<u64> {
    let first = std::env::var("FIRST_SEED").map_or(4_000_000, |seed| seed.parse().unwrap());
    first..first + count
}

/// Replays one random `motion` on a table with one piece, chosen from `presets`.
fn run_trial(
    seed: u64,
    presets: &[&str],
    idle_curls: [f32; 5],
    motion: impl FnOnce(&mut TraceRng, Vec3) -> HandMotion,
) -> ClientHarness {
    let rng = &mut TraceRng::new(seed);
    let tracker = SimulatedTracker::random(rng);
    let (mut harness, piece) = ClientHarness::with_piece(rng.choose_item(presets), tracker.sample_rate);
    let motion = motion(rng, piece);
    harness.replay_samples(tracker, &tracker.record_motion(rng, &motion), idle_curls);
    harness
}

/// Asserts that 99% of `count` shakes and flicks are recognized, and none of `other_count` other motions.
fn assert_recognition_rates(count: u64, other_count: u64) {
    let pieces = ["die-d6", "chip-5", "pawn-tall", "card-standard", "deck-standard"];
    let shakes = get_test_seeds(count).filter(|seed| {
        run_trial(*seed, &["die-d6", "deck-standard"], OPEN_CURLS, HandMotion::generate_shake).has_sent_shake()
    });
    let flicks = get_test_seeds(count).filter(|seed| {
        let mut expected = Vec3::ZERO;
        let harness = run_trial(*seed, &pieces, POINT_CURLS, |rng, piece| {
            let (motion, velocity) = HandMotion::generate_flick(rng, piece);
            expected = velocity;
            motion
        });
        harness.find_flick_velocity().is_some_and(|actual| actual.distance(expected) < expected.length() * 0.4)
    });
    let false_positives = get_test_seeds(other_count).filter(|seed| {
        let harness = run_trial(*seed, &pieces, [OPEN_CURLS, POINT_CURLS][(seed / 4 % 2) as usize], |rng, piece| {
            match seed % 4 {
                0 => HandMotion::generate_reach(rng, piece),
                1 => HandMotion::generate_drag(rng, piece, 0.0),
                2 => HandMotion::generate_drag(rng, piece, 0.15),
                _ => HandMotion::generate_throw(rng, piece).0,
            }
        });

        harness.has_sent_shake() || harness.find_flick_velocity().is_some()
    });
    let shakes = shakes.count() as u64;
    let flicks = flicks.count() as u64;
    let false_positives: Vec<u64> = false_positives.collect();
    println!(
        "of {count}: {shakes} shakes, {flicks} flicks; of {other_count} other motions, false positives: {false_positives:?}"
    );
    assert!(shakes.min(flicks) * 100 >= count * 99 && false_positives.is_empty());
}

#[test]
fn shakes_and_flicks_are_recognized_without_false_positives() {
    assert_recognition_rates(300, 400);
}

#[test]
#[ignore = "long"]
fn long_shakes_and_flicks() {
    assert_recognition_rates(5000, 10_000);
}

#[test]
fn throws_have_half_the_error_of_the_best_published_estimator() {
    let [baize_error, baseline_errors @ ..] = throw_baselines::compute_median_errors(get_test_seeds(300), None);
    println!("{:?}: {baize_error} {baseline_errors:?}", throw_baselines::ESTIMATOR_NAMES);
    assert!(baseline_errors.iter().all(|baseline_error| baize_error <= baseline_error / 2.0));
}

#[test]
fn throws_shakes_and_flicks_work_down_to_15_samples_a_second() {
    for (rate, is_bare_hand) in SAMPLE_RATES.into_iter().flat_map(|rate| [(rate, false), (rate, true)]) {
        let replay_motion = |idle_curls, motion: &dyn Fn(&mut TraceRng, Vec3) -> HandMotion| {
            let rng = &mut TraceRng::new(2);
            let tracker = SimulatedTracker { sample_rate: rate, is_bare_hand, faults_per_second: 0.0 };
            let (mut harness, die) = ClientHarness::with_piece("die-d6", rate);
            let motion = motion(rng, die);
            harness.replay_samples(tracker, &tracker.record_motion(rng, &motion), idle_curls);
            harness
        };
        let thrown =
            replay_motion(OPEN_CURLS, &|rng, die| HandMotion::generate_throw(rng, die).0).find_release().unwrap();
        assert!(thrown.velocity.length() > 1.5 && thrown.velocity.z < 0.0, "{rate} {is_bare_hand}: {thrown:?}");
        let set_down =
            replay_motion(OPEN_CURLS, &|rng, die| HandMotion::generate_drag(rng, die, 0.0)).find_release().unwrap();
        assert!(set_down.velocity.length() < 0.25, "{rate} {is_bare_hand}: {set_down:?}");
        assert!(replay_motion(OPEN_CURLS, &HandMotion::generate_shake).has_sent_shake(), "{rate} {is_bare_hand}");

        let (mut harness, die) = ClientHarness::with_piece("die-d6", rate);
        harness.move_hand(die - Vec3::X * 0.25, die + Vec3::X * 0.25, 0.4, |harness, pose| {
            if is_bare_hand {
                harness.create_bare_hand(pose, POINT_CURLS)
            } else {
                harness.create_controller(pose, 0.0, 0.0)
            }
        });
        assert!(
            harness.find_flick_velocity().is_some_and(|actual| actual.x > 1.3 && actual.z.abs() < 0.1),
            "{rate} {is_bare_hand}"
        );
    }
}

fn create_sandbox_harness(rate: f32) -> ClientHarness {
    ClientHarness::new("sandbox", rate, |host_harness| {
        host_harness.run_until_asleep();
    })
}

fn get_held_kinds(harness: &ClientHarness, hand: u8) -> Vec<PieceKind> {
    harness.client.replica.held_pieces(hand).map(|piece| piece.kind()).collect()
}

#[test]
fn grip_or_fist_takes_the_pile_and_trigger_or_pinch_takes_one() {
    let cases = [
        ("deck", PieceKind::Card, vec![PieceKind::Deck]),
        ("bag", PieceKind::Token, vec![PieceKind::Bag]),
        ("chip-25-12", PieceKind::Token, vec![PieceKind::Token; 12]),
    ];
    for (rate, (name, single_kind, group_kinds)) in SAMPLE_RATES.into_iter().zip(cases.iter().cycle()) {
        for (is_bare_hand, is_group) in [(false, false), (false, true), (true, false), (true, true)] {
            let mut harness = create_sandbox_harness(rate);
            let pose = Pose::from_position(harness.piece_position(name) + Vec3::Y * 0.012);
            harness.hold_hand_state(RIGHT, |harness| {
                if is_bare_hand {
                    harness.create_bare_hand(pose, OPEN_CURLS)
                } else {
                    harness.create_controller(pose, 0.0, 0.0)
                }
            });
            assert!(
                harness.client.draw_list.instances.iter().any(|instance| instance.highlight > 0.0),
                "the piece must be highlighted before the grab"
            );
            harness.hold_hand_state(RIGHT, |harness| {
                if is_bare_hand {
                    harness.create_bare_hand(pose, if is_group { FIST_CURLS } else { PINCH_CURLS })
                } else {
                    harness.create_controller(pose, (!is_group).into(), is_group.into())
                }
            });
            assert_eq!(
                get_held_kinds(&harness, 1),
                if is_group { group_kinds.clone() } else { vec![*single_kind] },
                "{name} {is_bare_hand} {is_group}"
            );
        }
    }
}

#[test]
fn a_held_piece_follows_within_the_frame_and_passes_from_hand_to_hand() {
    let mut harness = create_sandbox_harness(90.0);
    let pawn = Pose::from_position(harness.piece_position("pawn"));
    let id = harness.host_harness.find_piece("pawn");
    for grip in [0.0, 1.0] {
        harness.hold_hand_state(RIGHT, |harness| harness.create_controller(pawn, 0.0, grip));
    }
    let raised = Pose::from_position(pawn.position + Vec3::Y * 0.25);
    harness.input.hands[RIGHT] = harness.create_controller(raised, 0.0, 1.0);
    harness.run_frame();
    assert!(harness.client.replica.piece(id).unwrap().render_pose.position.distance(raised.position) < 1e-4);
    for grip in [0.0, 1.0] {
        harness.hold_hand_state(LEFT, |harness| harness.create_controller(raised, 0.0, grip));
    }
    harness.hold_hand_state(RIGHT, |harness| harness.create_controller(raised, 0.0, 0.0));
    assert_eq!((get_held_kinds(&harness, 0), get_held_kinds(&harness, 1)), (vec![PieceKind::Token], vec![]));
    assert!(harness.piece_position("pawn").distance(raised.position) < 1e-3);
}

#[test]
fn a_ray_grabs_a_distant_piece() {
    let mut harness = create_sandbox_harness(72.0);
    let from = harness.piece_position("pawn") + vec3(0.0, 0.4, 0.3);
    let aim = Pose::new(from, Quat::from_rotation_arc(Vec3::NEG_Z, vec3(0.0, -0.8, -0.6)));
    for grip in [0.0, 1.0] {
        harness.hold_hand_state(RIGHT, |harness| harness.create_controller(aim, 0.0, grip));
    }
    assert!(harness.piece_position("pawn").distance(from) < 0.03);
}

#[test]
fn a_shaken_bag_loops_its_sound_and_is_not_shuffled() {
    let mut harness = create_sandbox_harness(90.0);
    let rng = &mut TraceRng::new(2);
    let tracker = SimulatedTracker { sample_rate: 90.0, is_bare_hand: false, faults_per_second: 0.0 };
    let motion = HandMotion::generate_shake(rng, harness.piece_position("bag"));
    let bag = harness.host_harness.find_piece("bag");
    let before = harness.host_harness.piece(bag).data.clone();
    let mut playback_modes = Vec::new();
    let frames = tracker.record_motion(rng, &motion);
    for frame in frames.iter().chain([&frames[frames.len() - 1]; 90]) {
        harness.replay_samples(tracker, &[*frame], OPEN_CURLS);
        let sounds = harness.client.frame_events.sounds.iter().filter(|sound| sound.action == SoundAction::BagRummage);
        playback_modes.extend(sounds.map(|sound| sound.playback));
    }
    assert_eq!(
        (playback_modes, &harness.host_harness.piece(bag).data),
        (vec![PlaybackMode::StartLoop, PlaybackMode::StopLoop], &before)
    );
}

#[test]
fn gripping_air_moves_the_table_and_two_hands_turn_and_scale_it() {
    let mut harness = create_sandbox_harness(72.0);
    let set_hands = |harness: &mut ClientHarness, hands: [Option<Vec3>; 2], grip: f32| {
        let create_hand = |position| {
            HandInput::Controller(ControllerInput {
                aim: Pose::from_position(position),
                grip,
                ..ControllerInput::default()
            })
        };
        harness.input.hands = hands.map(|position| position.map_or(HandInput::Untracked, create_hand));
        harness.advance_time(0.1);
        harness.client.placement.table_transform
    };
    let left = vec3(-0.2, 1.7, -0.3);
    let right = vec3(0.2, 1.7, -0.3);
    let start = set_hands(&mut harness, [None, Some(right)], 0.0);
    set_hands(&mut harness, [None, Some(right)], 1.0);
    let moved = set_hands(&mut harness, [None, Some(right + Vec3::Y * 0.1)], 1.0);
    assert!(moved.pose.position.distance(start.pose.position + Vec3::Y * 0.1) < 1e-4);
    for level in [0.0, 1.0] {
        set_hands(&mut harness, [Some(left), Some(right)], level);
    }
    let turned = set_hands(&mut harness, [Some(vec3(0.0, 1.7, 0.1)), Some(vec3(0.0, 1.7, -0.7))], 1.0);
    assert!((turned.scale - 2.0).abs() < 1e-3 && (turned.pose.yaw() - start.pose.yaw() - 1.571).abs() < 0.01);
}

#[test]
fn a_palm_up_pinch_and_a_missed_pinch_do_nothing() {
    let mut harness = create_sandbox_harness(72.0);
    let transform = harness.client.placement.table_transform;
    let palm_up = Pose::new(harness.piece_position("deck"), Quat::from_rotation_x(0.5) * Quat::from_rotation_z(3.1));
    for curls in [OPEN_CURLS, PINCH_CURLS, OPEN_CURLS] {
        harness.hold_hand_state(RIGHT, |harness| harness.create_bare_hand(palm_up, curls));
    }
    harness.hold_hand_state(RIGHT, |harness| harness.create_bare_hand(Pose::from_position(Vec3::Y * 0.7), OPEN_CURLS));
    harness.move_hand(Vec3::Y * 0.7, vec3(0.3, 0.8, 0.0), 0.5, |harness, pose| {
        harness.create_bare_hand(pose, PINCH_CURLS)
    });
    assert_eq!((&harness.sent_intents[..], harness.client.placement.table_transform), (&[][..], transform));
}

#[test]
fn a_card_released_while_untracked_returns_face_down() {
    for dropout_seconds in [0.03, 2.0] {
        let mut harness = create_sandbox_harness(72.0);
        let deck = Pose::from_position(harness.piece_position("deck"));
        for curls in [OPEN_CURLS, PINCH_CURLS] {
            harness.hold_hand_state(RIGHT, |harness| harness.create_bare_hand(deck, curls));
        }
        let turned_up = Pose::new(deck.position + vec3(0.0, 0.2, -0.1), Quat::from_rotation_z(3.0));
        harness.hold_hand_state(RIGHT, |harness| harness.create_bare_hand(turned_up, PINCH_CURLS));
        harness.input.hands[RIGHT] = HandInput::Untracked;
        harness.advance_time(dropout_seconds);
        assert_eq!(get_held_kinds(&harness, 1), [PieceKind::Card]);
        harness.hold_hand_state(RIGHT, |harness| harness.create_bare_hand(turned_up, OPEN_CURLS));
        let card =
            harness.host_harness.host.table().entities().find(|entity| entity.kind() == PieceKind::Card).unwrap();
        assert!(card.data.face_down && card.held.is_none());
    }
}

#[test]
fn a_resting_finger_opens_the_menu_and_a_poke_uses_it() {
    for rate in SAMPLE_RATES {
        let mut harness = create_sandbox_harness(rate);
        let die = harness.piece_position("d6") + Vec3::Y * 0.015;
        for _ in 0..3 {
            harness.hold_hand_state(RIGHT, |harness| harness.create_bare_hand(Pose::from_position(die), POINT_CURLS));
        }
        let labels: Vec<&str> = harness.client.ui.recorded_buttons().iter().map(|(label, _)| &**label).collect();
        assert_eq!(labels, ["Close menu", "Roll", "Rotate", "Lift", "Inspect", "Lock", "Delete", "Main menu"]);
        harness.press_button("Roll", true);
        assert_eq!(
            harness.sent_intents,
            [Intent::from_action(harness.host_harness.find_piece("d6"), Action::Roll)],
            "{rate}"
        );
    }
}

#[test]
fn an_open_palm_sweeps_a_board_and_a_passing_hand_does_not() {
    for (roll, expected_sweep) in [(0.0, false), (-1.5, true)] {
        let mut pawn = EntityId::default();
        let mut harness = ClientHarness::new("empty", 72.0, |host_harness| {
            host_harness.spawn_preset("board-chess", Pose::from_position(vec3(0.0, 0.008, 2.5)));
            pawn = host_harness.spawn_preset("chess-pawn", Pose::from_position(vec3(0.0, 0.045, 2.35)));
            host_harness.run_until_asleep();
        });
        let hand = |harness: &ClientHarness, pose: Pose| {
            harness.create_bare_hand(Pose::new(pose.position, Quat::from_rotation_z(roll)), OPEN_CURLS)
        };
        harness.move_hand(vec3(0.3, 0.05, 2.5), vec3(-0.3, 0.05, 2.5), 0.8, hand);
        assert_eq!(harness.host_harness.piece(pawn).pose.position.xz().x.abs() > 0.264, expected_sweep);
    }
}

#[test]
fn a_hand_scoops_up_several_dice_and_throws_them_as_one_roll() {
    let mut harness = create_sandbox_harness(72.0);
    for (name, trigger, grip) in [("d6", 0.0, 0.0), ("d6", 0.0, 1.0), ("d8", 0.0, 1.0), ("d8", 1.0, 1.0)] {
        let pose = Pose::from_position(harness.piece_position(name));
        harness.hold_hand_state(RIGHT, |harness| harness.create_controller(pose, trigger, grip));
    }
    assert_eq!(get_held_kinds(&harness, 1), [PieceKind::Die; 2]);
    harness.hold_hand_state(RIGHT, |harness| {
        harness.create_controller(Pose::from_position(vec3(0.6, 0.2, 0.4)), 0.0, 1.0)
    });
    let frame_count = Cell::new(0);
    harness.move_hand(vec3(0.6, 0.2, 0.4), vec3(0.6, 0.2, 0.0), 0.3, |harness, pose| {
        let frame_index = frame_count.replace(frame_count.get() + 1);
        harness.create_controller(pose, 0.0, (frame_index < 12).into())
    });
    harness.advance_time(3.0);
    assert!(harness.client.replica.log.iter().any(|line| line.starts_with("You rolled 1d6+1d8")));
}

#[test]
#[ignore = "long"]
fn long_throws_have_half_the_error_of_the_best_published_estimator() {
    for is_bare_hand in [false, true] {
        let [baize_error, baseline_errors @ ..] =
            throw_baselines::compute_median_errors(3_000_000..3_004_000, Some(is_bare_hand));
        println!(
            "bare: {is_bare_hand}, {:?}: {baize_error:.4} {baseline_errors:.3?}",
            throw_baselines::ESTIMATOR_NAMES
        );
        assert!(baseline_errors.iter().all(|baseline_error| baize_error <= baseline_error / 2.0));
    }
}
