//! Hard throws: tunnelling, and pieces that leave the table.

use crate::support::hand_traces::TraceRng;
use crate::support::host_harness::{HostExt, HostHarness};
use baize::protocol::Intent;
use baize::replica::Ray;
use baize::table::{Action, DropMode, Pose, ReleaseParameters};
use glam::{Quat, Vec3, Vec3Swizzles, vec3};

/// Makes `count` fast throws, and asserts that each piece comes to rest without passing through an obstacle.
fn assert_no_tunneling(count: u64) {
    let presets = ["card-standard", "deck-standard", "chip-5", "quarter", "chess-pawn", "die-d4", "die-d6", "die-d20"];
    let board = vec3(-0.4, 0.0079, 0.0);
    let tray = vec3(0.3, 0.02, 0.0);
    let create_harness = || {
        let mut harness = HostHarness::from_bundled_game("empty");
        harness.spawn_preset("board-chess", Pose::from_position(board));
        harness.spawn_preset("tray-square-deep", Pose::from_position(tray));
        harness
    };
    // The inner half of each obstacle, as the index of its piece, a center relative to that piece, and a size.
    let mut obstacles = vec![(0, Vec3::ZERO, vec3(0.51, 0.008, 0.51)), (1, Vec3::Y * -0.016, vec3(0.19, 0.004, 0.19))];
    obstacles.extend(
        [Vec3::X, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Z]
            .map(|side| (1, (side * 0.096).with_y(-0.006), (Vec3::splat(0.18) - side.abs() * 0.176).with_y(0.028))),
    );
    let mut harness = create_harness();
    let failed_seeds = (0..count).filter(|seed| {
        let rng = &mut TraceRng::new(*seed);
        if seed % 10 == 0 {
            harness = create_harness();
        }
        let target = rng.choose_item(&[board, tray, tray, Vec3::Z]) + rng.sample_gaussian(0.06).with_y(0.0);
        let start = target
            + rng.sample_horizontal_direction() * rng.sample_range(0.0..0.5)
            + Vec3::Y * rng.sample_range(0.1..0.4);
        let id = harness.spawn_preset(rng.choose_item(&presets), Pose::from_position(Vec3::ONE));
        let pose = Pose::new(start, Quat::from_scaled_axis(rng.sample_gaussian(2.0)));
        let velocity = (target - start).normalize() * rng.sample_range(1.0..10.0);
        let angular_velocity = rng.sample_gaussian(15.0);
        let release = ReleaseParameters { velocity, angular_velocity, drop_mode: DropMode::Table };
        for intent in [
            Intent::Grab { hand: 0, ids: [id].into() },
            Intent::MoveHand { hand: 0, pose },
            Intent::Release { hand: 0, parameters: release },
        ] {
            harness.send_intent(0, intent).unwrap();
        }
        // The board and the tray are loose, so the piece's path is taken relative to each.
        let locate_piece = |harness: &HostHarness| -> Vec<Vec3> {
            let position = harness.piece(id).pose.position;
            harness.host.table().entities().take(2).map(|piece| piece.pose.inverse_transform_point(position)).collect()
        };
        let mut has_tunneled = false;
        for _ in 0..900 {
            let before = locate_piece(&harness);
            harness.host.tick();
            let after = locate_piece(&harness);
            let crosses = |&(index, center, size): &(usize, Vec3, Vec3)| {
                let step = after[index] - before[index];
                let ray = Ray { origin: before[index], direction: step.normalize_or(Vec3::Y) };
                // A longer step is the recovery of a fallen piece.
                step.length() < 0.2
                    && ray
                        .intersect_box(Pose::from_position(center), size)
                        .is_some_and(|distance| distance <= step.length())
            };
            has_tunneled |= obstacles.iter().any(crosses) || harness.piece(id).pose.position.y < -0.001;
            if harness.host.is_at_rest() {
                break;
            }
        }
        let is_resting = harness.host.is_at_rest() && harness.piece(id).pose.position.y > 0.0;
        // A piece that cannot be deleted stays until the harness is replaced.
        harness.send_intent(0, Intent::from_action(id, Action::Delete)).ok();
        has_tunneled || !is_resting
    });
    assert_eq!(failed_seeds.collect::<Vec<_>>(), [0; 0]);
}

#[test]
fn nothing_passes_through_the_table_a_board_or_a_tray() {
    assert_no_tunneling(500);
}

#[test]
#[ignore = "long"]
fn long_hard_throws() {
    assert_no_tunneling(10_000);
}

#[test]
fn fallen_pieces_are_recovered() {
    let mut harness = HostHarness::from_bundled_game("sandbox");
    harness.run_until_asleep();
    for name in ["d6", "deck", "pawn", "chip-25-12"] {
        harness.throw_pieces(
            0,
            &[harness.find_piece(name)],
            Pose::from_position(vec3(0.6, 0.3, 0.0)),
            vec3(1.0, 1.0, -5.0),
        );
        harness.run_until_asleep();
        let position = harness.piece(harness.find_piece(name)).pose.position;
        assert!(
            harness.host.table().scene().surface.signed_distance(position.xz()) < 0.0
                && (0.0..0.1).contains(&position.y),
            "{name} {position}"
        );
    }
}
