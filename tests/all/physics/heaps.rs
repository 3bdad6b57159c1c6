//! Drops random pairs and heaps of every built-in kind, and checks penetration, support and sleep.

use super::inspection::{
    collect_poses, describe_moving_pieces, find_resting_fault, get_preset, place_piece, spawn_definition, spawn_resting,
};
use crate::support::hand_traces::TraceRng;
use crate::support::host_harness::{HostExt, HostHarness};
use baize::table::{Entity, EntityId, PieceData, Pose};
use glam::{Quat, Vec3, vec3};
use std::ops::Range;

const MAX_SETTLING_SECONDS: f32 = 8.0;

/// One preset of each shape and size.
const PRESETS: [&str; 28] = [
    "deck-standard",
    "card-standard",
    "counter",
    "bag",
    "card-holder",
    "die-d4",
    "die-d6",
    "die-d8",
    "die-d10",
    "die-d12",
    "die-d20",
    "chip-5",
    "checker-white",
    "go-piece-white",
    "pawn-tall",
    "quarter",
    "cube",
    "cup",
    "board-chess",
    "board-go",
    "tray-square-deep",
    "button-round",
    "button-rect",
    "chess-pawn",
    "chess-king",
    "domino-3-5",
    "block",
    "bowl",
];

fn spawn_kind(harness: &mut HostHarness, preset: &str, pose: Pose) -> EntityId {
    match preset {
        "deck-standard" => harness.spawn_preset(preset, pose),
        _ => spawn_definition(harness, get_preset(preset), pose),
    }
}

fn sample_rotation(rng: &mut TraceRng) -> Quat {
    let deviation = rng.choose_item(&[0.0, 0.1, 2.0]);
    Quat::from_scaled_axis(rng.sample_gaussian(deviation))
}

/// Runs until the table sleeps, and returns what is wrong with it.
fn settle_and_inspect(harness: &mut HostHarness) -> Option<String> {
    for _ in 0..(MAX_SETTLING_SECONDS * 90.0) as u32 {
        harness.host.tick();
        if harness.host.is_at_rest() {
            return find_resting_fault(harness);
        }
    }
    Some(format!("not at rest: {}", describe_moving_pieces(harness)))
}

/// For each of `seeds`, drops one kind on another from up to 2 m. Every 784 seeds cover all ordered pairs.
fn assert_pairs_rest(seeds: impl Iterator<Item = u64>) {
    let faults = seeds.filter_map(|seed| {
        let rng = &mut TraceRng::new(seed);
        let [lower, upper] = [seed as usize, seed as usize / PRESETS.len()].map(|index| PRESETS[index % PRESETS.len()]);
        let mut harness = HostHarness::from_bundled_game("empty");
        let lower_id = spawn_kind(&mut harness, lower, Pose::IDENTITY);
        let upper_id = spawn_kind(&mut harness, upper, Pose::from_position(Vec3::X));
        harness.run_until_asleep();
        let offset = harness.piece(lower_id).size().max(harness.piece(upper_id).size()) * rng.sample_gaussian(0.25);
        let height = rng.choose_item(&[0.01, 0.1, 0.5, 2.0]) * rng.sample_range(0.0..1.0);
        place_piece(&mut harness, upper_id, Pose::new(offset.with_y(height), sample_rotation(rng)));
        settle_and_inspect(&mut harness).map(|fault| format!("seed {seed}, {upper} on {lower}: {fault}"))
    });
    let faults: Vec<String> = faults.collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

fn drop_heap(seed: u64) -> HostHarness {
    let rng = &mut TraceRng::new(seed);
    let mut harness = HostHarness::from_bundled_game("empty");
    let mut height = 0.0;
    for _ in 0..20 {
        let preset = rng.choose_item(&PRESETS);
        let spacing = get_preset(preset).appearance.size.length().min(0.1);
        let position = rng.sample_gaussian(0.03).with_y(height + spacing / 2.0);
        spawn_kind(&mut harness, preset, Pose::new(position, sample_rotation(rng)));
        height += spacing;
    }
    harness
}

fn assert_heaps_rest(seeds: Range<u64>) {
    let faults =
        seeds.filter_map(|seed| settle_and_inspect(&mut drop_heap(seed)).map(|fault| format!("seed {seed}: {fault}")));
    let faults: Vec<String> = faults.collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn pairs_of_every_kind_rest_without_penetration() {
    assert_pairs_rest((0..784).step_by(3));
}

#[test]
fn heaps_of_every_kind_rest_without_penetration() {
    assert_heaps_rest(0..6);
}

#[test]
#[ignore = "long"]
fn long_pair_drops() {
    assert_pairs_rest(0..784 * 8);
}

#[test]
#[ignore = "long"]
fn long_heap_drops() {
    assert_heaps_rest(0..200);
}

#[test]
fn a_heap_is_reproducible_and_loads_exactly_as_it_was_saved() {
    let [mut harness, mut other] = [drop_heap(7), drop_heap(7)];
    harness.run_until_asleep();
    other.run_until_asleep();
    let poses = collect_poses(&harness);
    assert_eq!(collect_poses(&other), poses);
    other.host.load_game(harness.host.table().to_game());
    other.run_until_asleep();
    assert_eq!(collect_poses(&other), poses);
}

#[test]
fn a_tray_that_falls_with_its_contents_keeps_them() {
    let mut harness = HostHarness::from_bundled_game("empty");
    harness.spawn_preset("tray-square-deep", Pose::from_position(Vec3::Y * 0.25));
    let presets = ["die-d6", "die-d6", "chip-5", "chess-pawn", "card-standard"];
    let positions = [
        vec3(0.083, 0.0, 0.083),
        vec3(0.06, 0.0, 0.0),
        vec3(0.06, 0.0, -0.06),
        vec3(-0.06, 0.0, 0.07),
        Vec3::X * -0.03,
    ];
    let spawn_content = |(preset, position): (&str, Vec3)| {
        let pose = Pose::from_position(position.with_y(0.238 + get_preset(preset).appearance.size.y / 2.0));
        (harness.spawn_preset(preset, pose), pose.position - Vec3::Y * 0.23)
    };
    let contents: Vec<_> = presets.into_iter().zip(positions).map(spawn_content).collect();
    harness.run_until_asleep();
    for (id, expected) in contents {
        let actual = harness.piece(id).pose.position;
        assert!(actual.distance(expected) < 0.003, "{actual} is not at {expected}");
    }
}

#[test]
fn a_locked_board_keeps_its_tilt_and_pieces_slide_off_it() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let pose = Pose::new(Vec3::Y * 0.25, Quat::from_rotation_z(0.8));
    let board = Entity::new(PieceData::new(get_preset("board")), pose);
    let board = harness.host.spawn_piece(Entity { locked: true, ..board }.into()).unwrap();
    for preset in ["cube", "chip-5", "card-standard"] {
        let id = spawn_resting(&mut harness, preset, 1.0, 0.0);
        place_piece(&mut harness, id, Pose::from_position(Vec3::Y * 0.32));
        harness.run_until_asleep();
        assert!(harness.piece(id).pose.position.y < 0.03, "{preset}");
    }
    assert_eq!(harness.piece(board).pose, pose);
}
