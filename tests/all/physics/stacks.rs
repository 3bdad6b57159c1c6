//! Stacks of chips, towers and figures.

use super::inspection::{
    collect_poses, describe_moving_pieces, find_resting_fault, get_preset, place_piece, spawn_definition,
};
use crate::support::hand_traces::TraceRng;
use crate::support::host_harness::{HostExt, HostHarness};
use baize::protocol::Intent;
use baize::table::{Action, EntityId, Pose};
use glam::{Quat, Vec3, vec3};
use std::sync::Arc;

const CHIP_THICKNESS_METERS: f32 = 0.0033;

fn spawn_chip_stack(harness: &mut HostHarness, rng: &mut TraceRng, x: f32, z: f32) -> Vec<EntityId> {
    let spawn_chip = |level: usize| {
        let position = vec3(
            x + rng.sample_range(-0.001..0.001),
            CHIP_THICKNESS_METERS * (level as f32 + 0.5),
            z + rng.sample_range(-0.001..0.001),
        );
        harness.spawn_preset("chip-5", Pose::from_position(position))
    };
    (0..20).map(spawn_chip).collect()
}

fn measure_stack_height(harness: &HostHarness, chips: &[EntityId]) -> f32 {
    chips.iter().map(|id| harness.piece(*id).pose.position.y + CHIP_THICKNESS_METERS / 2.0).fold(0.0, f32::max)
}

#[test]
fn stacks_of_chips_stand_sleep_and_never_drift() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let rng = &mut TraceRng::new(1);
    let stacks: Vec<_> = (0..25)
        .map(|index| spawn_chip_stack(&mut harness, rng, (index % 5) as f32 * 0.061, (index / 5) as f32 * 0.061))
        .collect();
    assert!(harness.run_until_asleep().0 < 1.0);
    assert!(
        stacks
            .iter()
            .all(|chips| (measure_stack_height(&harness, chips) / (20.0 * CHIP_THICKNESS_METERS) - 1.0).abs() < 0.02)
    );
    let before = collect_poses(&harness);
    for _ in 0..600 * 90 {
        harness.host.tick();
    }
    assert_eq!((collect_poses(&harness), before.len()), (before, 500));
}

#[test]
fn a_stack_can_be_split_moved_merged_and_toppled() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let chips = spawn_chip_stack(&mut harness, &mut TraceRng::new(1), 0.0, 0.0);
    harness.run_until_asleep();
    harness.throw_pieces(0, &chips[12..], Pose::new(vec3(0.3, 0.03, 0.0), Quat::from_rotation_z(0.15)), Vec3::ZERO);
    harness.run_until_asleep();
    for (part, count) in [(&chips[..12], 12.0), (&chips[12..], 8.0)] {
        assert!(
            (measure_stack_height(&harness, part) / CHIP_THICKNESS_METERS - count).abs() < 0.3,
            "{}",
            measure_stack_height(&harness, part) / CHIP_THICKNESS_METERS
        );
    }
    harness.throw_pieces(0, &chips[12..], Pose::from_position(vec3(0.003, 0.06, 0.0)), Vec3::ZERO);
    harness.run_until_asleep();
    assert!((measure_stack_height(&harness, &chips) / CHIP_THICKNESS_METERS - 20.0).abs() < 0.4);

    let king = harness.spawn_preset("chess-king", Pose::from_position(vec3(-0.5, 0.05, 0.0)));
    harness.throw_pieces(0, &[king], Pose::from_position(vec3(-0.06, 0.05, 0.0)), Vec3::X * 0.3);
    harness.run_until_asleep();
    assert!(
        (measure_stack_height(&harness, &chips) / CHIP_THICKNESS_METERS - 20.0).abs() < 0.4,
        "a slow impact must not topple the stack"
    );
    harness.throw_pieces(0, &[king], Pose::from_position(vec3(-0.15, 0.075, 0.0)), Vec3::X * 7.0);
    assert!(harness.run_until_asleep().0 < 3.0);
    let fallen = chips.iter().filter(|id| harness.piece(**id).pose.position.y < 5.0 * CHIP_THICKNESS_METERS).count();
    assert!(fallen > 10, "{fallen}");
}

#[test]
fn chips_tipped_into_a_heap_come_to_rest_above_the_felt() {
    for seed in 0..8 {
        let mut harness = HostHarness::from_bundled_game("empty");
        let rng = &mut TraceRng::new(seed);
        for level in 0..40 {
            let position = rng.sample_gaussian(0.02).with_y(0.03 + level as f32 * 0.04);
            harness.spawn_preset("chip-5", Pose::new(position, Quat::from_scaled_axis(rng.sample_gaussian(1.0))));
        }
        for _ in 0..4 * 90 {
            harness.host.tick();
        }
        assert!(harness.host.is_at_rest(), "{seed}: {}", describe_moving_pieces(&harness));
        assert_eq!(find_resting_fault(&harness), None, "{seed}");
    }
}

#[test]
fn figures_do_not_drift_far_from_the_origin() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let figures = ["pawn-tall", "chess-pawn", "chess-king", "go-piece-white"].iter().cycle().take(120).enumerate();
    let compute_position =
        |index: usize| vec3(2.0 + (index % 15) as f32 * 0.05, 0.05, 2.4 + (index / 15) as f32 * 0.05);
    let compute_half_height = |preset| baize::pack::presets::find_preset(preset).unwrap().appearance.size.y / 2.0;
    let ids: Vec<EntityId> = figures
        .map(|(index, preset)| {
            harness
                .spawn_preset(preset, Pose::from_position(compute_position(index).with_y(compute_half_height(preset))))
        })
        .collect();
    assert!(harness.run_until_asleep().0 < 1.5);
    for (index, pose) in ids.iter().map(|id| harness.piece(*id).pose).enumerate() {
        assert!(
            (pose.position - compute_position(index)).with_y(0.0).length() < 0.001 && pose.up().y > 0.999,
            "{index}: {pose:?}"
        );
    }
}

#[test]
fn towers_built_with_errors_stand_for_ten_minutes() {
    let towers = [
        ("cube", Some(0.01), 10),
        ("cube", Some(0.008), 8),
        ("die-d6", Some(0.008), 8),
        ("die-d6", None, 10),
        ("domino-3-5", None, 10),
        ("counter", None, 10),
    ];
    for (seed, (preset, width, count)) in (0..).zip(towers.repeat(3)) {
        let mut harness = HostHarness::from_bundled_game("empty");
        let rng = &mut TraceRng::new(seed);
        let mut definition = get_preset(preset);
        if let Some(width) = width {
            Arc::make_mut(&mut definition.appearance).size = Vec3::splat(width);
        }
        let height = definition.appearance.size.y;
        let mut ids = Vec::new();
        for level in 0..count {
            let id = spawn_definition(&mut harness, definition.clone(), Pose::from_position(Vec3::X));
            let position =
                rng.sample_horizontal_direction() * 0.001 + Vec3::Y * (height * (level as f32 + 0.5) + 0.001);
            let rotation = Quat::from_axis_angle(rng.sample_gaussian(1.0).normalize(), 3f32.to_radians());
            place_piece(&mut harness, id, Pose::new(position, rotation));
            assert!(harness.run_until_asleep().0 < 1.5, "{preset}, seed {seed}, level {level}");
            ids.push(id);
        }
        for _ in 0..600 * 90 {
            harness.host.tick();
        }
        for (level, id) in ids.into_iter().enumerate() {
            let position = harness.piece(id).pose.position;
            assert!((position.y - height * (level as f32 + 0.5)).abs() < 0.0003, "{preset}, seed {seed}: {position}");
        }
    }
}

#[test]
fn a_tower_falls_when_it_leans_too_far_or_is_hit() {
    for (lean, speed) in [(0.004, 0.0), (0.0, 2.0)] {
        let mut harness = HostHarness::from_bundled_game("empty");
        let mut top = EntityId::default();
        for level in 0..6 {
            top = harness.spawn_preset(
                "cube",
                Pose::from_position(vec3(lean * level as f32, 0.006 + 0.012 * level as f32, 0.0)),
            );
            harness.run_until_asleep();
        }
        let die = harness.spawn_preset("die-d6", Pose::from_position(Vec3::X));
        harness.throw_pieces(0, &[die], Pose::from_position(vec3(-0.06, 0.03, 0.0)), Vec3::X * speed);
        harness.run_until_asleep();
        assert!(harness.piece(top).pose.position.y < 0.045, "lean {lean}, speed {speed}");
    }
}

#[test]
fn a_tower_that_is_released_against_an_obstacle_moves_aside_as_one() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let die = harness.spawn_preset("die-d6", Pose::from_position(Vec3::Y * 0.008));
    harness.send_intent(0, Intent::from_action(die, Action::Lock)).unwrap();
    let spawn_level =
        |level: u8| harness.spawn_preset("cube", Pose::from_position(vec3(0.5, 0.006 + 0.012 * f32::from(level), 0.0)));
    let ids: Vec<_> = (0..4).map(spawn_level).collect();
    harness.run_until_asleep();
    harness.throw_pieces(0, &ids, Pose::from_position(vec3(0.01, 0.006, 0.0)), Vec3::ZERO);
    harness.run_until_asleep();
    for id in ids {
        assert!((harness.piece(id).pose.position.x - 0.014).abs() < 0.0005, "{:?}", harness.piece(id).pose);
    }
}
