//! What held pieces do to loose ones, and the guard against disturbing another seat's pieces.

use super::inspection::{collect_poses, find_resting_fault, get_preset, spawn_resting};
use crate::support::host_harness::{HostExt, HostHarness};
use baize::protocol::Intent;
use baize::table::{Action, Entity, EntityId, PieceData, Pose, Seat};
use glam::{Quat, Vec3, vec3};

/// Picks up `id` as `viewer`, and moves it to `pose` in one tick.
fn hold_at(harness: &mut HostHarness, viewer: usize, id: EntityId, pose: Pose) {
    harness.send_intent(viewer, Intent::Grab { hand: 1, ids: [id].into() }).unwrap();
    move_hand(harness, viewer, pose);
}

fn move_hand(harness: &mut HostHarness, viewer: usize, pose: Pose) {
    harness.send_intent(viewer, Intent::MoveHand { hand: 1, pose }).unwrap();
    harness.host.tick();
}

/// Moves the held piece `id` by `displacement` at `speed`, in m/s.
fn carry_piece(harness: &mut HostHarness, viewer: usize, id: EntityId, displacement: Vec3, speed: f32) {
    let start = harness.piece(id).pose;
    let tick_count = (displacement.length() / speed * 90.0).ceil();
    for tick in 1..=tick_count as u32 {
        move_hand(harness, viewer, Pose::new(start.position + displacement * tick as f32 / tick_count, start.rotation));
    }
}

fn spawn_red_piece(harness: &mut HostHarness, preset: &str, position: Vec3) -> EntityId {
    let entity = Entity::new(PieceData::new(get_preset(preset)), Pose::from_position(position));
    let id = harness.host.spawn_piece(Entity { owner: Some(Seat::Red), ..entity }.into()).unwrap();
    harness.run_until_asleep();
    id
}

#[test]
fn a_held_piece_pushes_a_row_aside_without_toppling_or_flinging_it() {
    for preset in ["die-d6", "chess-king", "chip-5", "deck-standard", "cup"] {
        for speed in [0.1, 0.6, 2.5] {
            let mut harness = HostHarness::from_bundled_game("empty");
            let row = [0.0, 0.09].map(|x| spawn_resting(&mut harness, preset, x, 0.0));
            let pusher = spawn_resting(&mut harness, "button-rect", -0.12, 0.0);
            let start = harness.piece(pusher).pose;
            hold_at(&mut harness, 0, pusher, start);
            carry_piece(&mut harness, 0, pusher, Vec3::X * 0.15, speed);
            harness.run_until_asleep();
            let width = harness.piece(row[0]).size().x;
            for (index, id) in row.into_iter().enumerate() {
                let pose = harness.piece(id).pose;
                let expected = (0.078 + width * (index as f32 + 0.5)).max(0.09 * index as f32);
                // Round pieces also slip sideways, and then advance less.
                let min_offset = if index == 0 { -0.0005 } else { -width };
                assert!(
                    (min_offset..0.002).contains(&(pose.position.x - expected)) && pose.up().y.abs() > 0.999,
                    "{preset} at {speed}: {pose:?}"
                );
            }
        }
    }
}

#[test]
fn a_jump_a_lift_and_a_press_from_above_disturb_nothing() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let pawns = [-0.031, 0.0, 0.031].map(|x| spawn_resting(&mut harness, "chess-pawn", x, 0.0));
    spawn_resting(&mut harness, "tray-square-deep", 0.5, 0.0);
    let dice = [0.567, 0.583].map(|x| harness.spawn_preset("die-d6", Pose::from_position(vec3(x, 0.016, 0.0))));
    harness.run_until_asleep();
    let before = collect_poses(&harness);
    for (viewer, id) in [pawns[1], dice[1]].into_iter().enumerate() {
        let start = harness.piece(id).pose;
        hold_at(&mut harness, viewer, id, start);
        carry_piece(&mut harness, viewer, id, vec3(0.02, 0.1, 0.0), 0.3);
    }
    move_hand(&mut harness, 0, Pose::from_position(vec3(-0.2, -0.2, 0.0)));
    assert!(harness.piece(pawns[1]).pose.position.y >= 0.026 - 1e-5, "a hand cannot push a piece into the table");
    move_hand(&mut harness, 0, Pose::from_position(vec3(0.2, 0.0, 0.0)));
    move_hand(&mut harness, 1, Pose::from_position(vec3(0.567, 0.06, 0.0)));
    carry_piece(&mut harness, 1, dice[1], Vec3::NEG_Y * 0.036, 0.2);
    harness.run_until_asleep();
    for (entity, expected) in harness.host.table().entities().zip(before).filter(|(entity, _)| entity.held.is_none()) {
        assert_eq!(entity.pose, expected, "{}", entity.name);
    }
}

fn measure_bottom(harness: &HostHarness, id: EntityId) -> f32 {
    harness.piece(id).pose.position.y - harness.piece(id).size().y / 2.0
}

#[test]
fn a_held_piece_rests_on_what_it_presses_until_the_hand_rises() {
    let supports = ["cube", "die-d6", "chess-king", "chip-5", "card-standard", "deck-standard", "board-chess", "cup"];
    for (preset, is_locked) in supports.into_iter().flat_map(|preset| [(preset, false), (preset, true)]) {
        for tick_count in [1, 5, 60] {
            let context = format!("{preset}, locked {is_locked}, {tick_count} ticks");
            let mut harness = HostHarness::from_bundled_game("empty");
            let support = spawn_resting(&mut harness, preset, 0.0, 0.0);
            if is_locked {
                harness.send_intent(0, Intent::from_action(support, Action::Lock)).unwrap();
            }
            let before = harness.piece(support).pose;
            let top = harness.piece(support).size().y;
            let id = spawn_resting(&mut harness, "button-rect", 1.0, 0.0);
            let start = Vec3::Y * (top + 0.02);
            hold_at(&mut harness, 0, id, Pose::from_position(start));
            for tick in 1..=tick_count {
                move_hand(&mut harness, 0, Pose::from_position(start * (1.0 - tick as f32 / tick_count as f32)));
                assert!(measure_bottom(&harness, id) > top - 0.0004, "{context}: {}", measure_bottom(&harness, id));
            }
            harness.run_until_asleep();
            assert!((measure_bottom(&harness, id) - top).abs() < 0.0004, "{context}: {}", measure_bottom(&harness, id));
            move_hand(&mut harness, 0, Pose::from_position(start));
            assert_eq!(harness.piece(id).pose.position, start, "{context}");
            assert_eq!(harness.piece(support).pose, before, "{context}");
        }
    }
}

#[test]
fn a_piece_that_is_pressed_on_a_tower_is_drawn_and_released_on_top() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let spawn_level =
        |level: u8| harness.spawn_preset("cube", Pose::from_position(Vec3::Y * 0.012 * (f32::from(level) + 0.5)));
    let ids: Vec<_> = (0..4).map(spawn_level).collect();
    harness.run_until_asleep();
    let start = harness.piece(ids[3]).pose;
    let get_drawn_height = |harness: &mut HostHarness, pose: Pose| {
        let replica = &mut harness.viewers[0].replica;
        replica.send_intent(Intent::MoveHand { hand: 1, pose }).unwrap();
        replica.update_render_poses(0.0, None);
        replica.piece(ids[3]).unwrap().render_pose.position.y
    };
    harness.viewers[0].replica.send_intent(Intent::Grab { hand: 1, ids: [ids[3]].into() }).unwrap();
    hold_at(&mut harness, 0, ids[3], start);
    let pressed = Pose::from_position(vec3(0.002, 0.015, 0.0));
    move_hand(&mut harness, 0, pressed);
    harness.flush();
    assert!((get_drawn_height(&mut harness, pressed) - 0.042).abs() < 0.0004);
    assert_eq!(harness.viewers[1].replica.piece(ids[3]).unwrap().view.min_hand_height, None);

    let beside = Pose::from_position(vec3(0.02, 0.015, 0.0));
    move_hand(&mut harness, 0, beside);
    harness.flush();
    assert!((harness.piece(ids[3]).pose.position.y - 0.015).abs() < 1e-5);
    assert!((get_drawn_height(&mut harness, beside) - 0.015).abs() < 1e-5);

    for pose in [Pose::from_position(vec3(0.02, 0.05, 0.0)), start, pressed] {
        move_hand(&mut harness, 0, pose);
    }
    harness.send_intent(0, Intent::MoveHand { hand: 1, pose: pressed }).unwrap();
    harness.send_intent(0, Intent::Release { hand: 1, parameters: Default::default() }).unwrap();
    harness.run_until_asleep();
    assert!(harness.piece(ids[3]).pose.position.distance(vec3(0.002, 0.042, 0.0)) < 0.0005);
}

#[test]
fn a_held_piece_goes_over_what_it_cannot_push() {
    for obstacle in ["locked", "another seat's", "board"] {
        let mut harness = HostHarness::from_bundled_game("empty");
        let target = match obstacle {
            "another seat's" => spawn_red_piece(&mut harness, "die-d6", Vec3::ZERO),
            _ => spawn_resting(&mut harness, if obstacle == "board" { "board-chess" } else { "die-d6" }, 0.0, 0.0),
        };
        if obstacle == "locked" {
            harness.send_intent(0, Intent::from_action(target, Action::Lock)).unwrap();
        }
        let (before, size) = (harness.piece(target).pose, harness.piece(target).size());
        let id = spawn_resting(&mut harness, "cube", -0.3, 0.0);
        let start = harness.piece(id).pose;
        hold_at(&mut harness, 1, id, start);
        for tick in 1..=200 {
            let x = -0.3 + tick as f32 * 0.003;
            move_hand(&mut harness, 1, Pose::from_position(start.position.with_x(x)));
            let gap = x.abs() - size.x / 2.0 - 0.006;
            let expected = if gap < 0.0 { size.y } else { 0.0 };
            let actual = measure_bottom(&harness, id);
            assert!(gap.abs() < 0.001 || (actual - expected).abs() < 0.0004, "{obstacle} at {x}: {actual}");
        }
        assert_eq!(harness.piece(target).pose, before, "{obstacle}");
    }
}

#[test]
fn taking_a_piece_from_the_middle_of_a_stack_leaves_the_rest_standing() {
    for (preset, height) in [("chip-5", 0.0033), ("cube", 0.012)] {
        let mut harness = HostHarness::from_bundled_game("empty");
        let spawn_level =
            |level: u8| harness.spawn_preset(preset, Pose::from_position(Vec3::Y * height * (f32::from(level) + 0.5)));
        let ids: Vec<_> = (0..6).map(spawn_level).collect();
        harness.run_until_asleep();
        let start = harness.piece(ids[2]).pose;
        hold_at(&mut harness, 0, ids[2], start);
        carry_piece(&mut harness, 0, ids[2], vec3(0.05, 0.1, 0.0), 0.3);
        harness.run_until_asleep();
        let top = harness.piece(ids[5]).pose.position;
        assert!(top.distance(Vec3::Y * height * 4.5) < 0.002, "{preset}: {top}");
    }
}

#[test]
fn pieces_dropped_on_a_held_board_travel_with_it_and_slide_off_when_it_tips() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let board = spawn_resting(&mut harness, "board-chess", 0.0, 0.0);
    hold_at(&mut harness, 0, board, Pose::from_position(Vec3::Y * 0.3));
    let pieces = [("die-d6", -0.1), ("chess-pawn", 0.0), ("card-standard", 0.1)]
        .map(|(preset, z)| harness.spawn_preset(preset, Pose::from_position(vec3(0.0, 0.335, z))));
    harness.run_until_asleep();
    carry_piece(&mut harness, 0, board, vec3(0.3, 0.1, 0.0), 1.0);
    harness.run_until_asleep();
    for id in pieces {
        assert!(
            harness.piece(id).pose.position.with_z(0.0).distance(vec3(0.3, 0.42, 0.0)) < 0.02,
            "{:?}",
            harness.piece(id).pose
        );
    }
    for tick in 1..=90 {
        move_hand(&mut harness, 0, Pose::new(vec3(0.3, 0.4, 0.0), Quat::from_rotation_z(tick as f32 * 0.01)));
    }
    harness.run_until_asleep();
    assert!(pieces.iter().all(|id| harness.piece(*id).pose.position.y < 0.03));
}

#[test]
fn another_seats_piece_is_immovable_even_while_its_owner_acts() {
    for (viewer, is_moved) in [(1, false), (0, true)] {
        for attack in ["throw", "throw through a neighbor", "push", "push through a neighbor"] {
            let mut harness = HostHarness::from_bundled_game("empty");
            let target = spawn_red_piece(&mut harness, "pawn-tall", Vec3::ZERO);
            if attack.ends_with("neighbor") {
                spawn_resting(&mut harness, "die-d6", -0.0192, 0.0);
            }
            let [die, owners_die] = [1.0, 2.0].map(|z| spawn_resting(&mut harness, "die-d6", 0.0, z));
            let before = harness.piece(target).pose;
            let start = Pose::from_position(vec3(-0.06, 0.009, 0.0));
            if attack.starts_with("throw") {
                harness.throw_pieces(viewer, &[die], start, Vec3::X * 4.0);
                harness.send_intent(0, Intent::from_action(owners_die, Action::Roll)).unwrap();
            } else {
                harness.send_intent(0, Intent::from_action(owners_die, Action::Roll)).unwrap();
                hold_at(&mut harness, viewer, die, start);
                carry_piece(&mut harness, viewer, die, Vec3::X * 0.1, 0.5);
            }
            harness.run_until_asleep();
            assert_eq!(harness.piece(target).pose != before, is_moved, "{attack} by viewer {viewer}");
        }
    }
}

#[test]
fn another_seats_piece_is_only_lowered_when_its_support_is_knocked_away() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let support = spawn_resting(&mut harness, "cube", 0.0, 0.0);
    let target = spawn_red_piece(&mut harness, "chess-king", Vec3::Y * 0.0595);
    let before = harness.piece(target).pose;
    harness.send_intent(1, Intent::from_action(support, Action::Flick)).unwrap();
    harness.run_until_asleep();
    let after = harness.piece(target).pose;
    assert!(after.position.distance(before.position - Vec3::Y * 0.012) < 0.0003, "{after:?}");
    assert!(after.rotation.abs_diff_eq(before.rotation, 1e-5));
    assert_eq!(find_resting_fault(&harness), None);
}
