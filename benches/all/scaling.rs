//! Shows how the host's cost grows with the size of a job. `cargo bench -- scaling PART` runs one part.

use crate::support::host_harness::HostExt;
use crate::support::load_scenario::{LoadScenario, create_mixed_game};
use crate::table::{WARM_UP_TICKS, measure_tick};
use crate::{
    compute_median, create_host_with_viewer, is_part_requested, measure_cpu_milliseconds, measure_median,
    read_piece_counts, read_seed, tick_and_encode,
};
use baize::host::Host;
use baize::import::{SceneObject, build_spawn_presets};
use baize::pack::AssetLoader;
use baize::protocol::Intent;
use baize::table::{Action, ActorId, Entity, Pose};
use glam::{Quat, Vec3};
use serde_json::json;

/// Each job includes the two seconds that follow it.
const SETTLING_TICKS: usize = 180;
/// Once a job takes longer than this, its larger sizes are skipped.
const MAX_JOB_MILLISECONDS: f64 = 1500.0;
const MOVING_PIECE_COUNT: usize = 100;
/// The tables take turns in blocks of ticks, so that a change in the machine's load affects both.
const TICKS_PER_BLOCK: usize = 100;
const BLOCK_COUNT: usize = 10;

/// Draws `count` cards from one deck onto the table, one in each tick.
fn run_draws(host: &mut Host, count: usize) {
    let cards: Vec<_> = (0..count + 2).map(|index| json!({ "cardId": index.to_string() })).collect();
    let deck = json!({ "kind": "deck", "faceDown": true, "position": { "y": 0.2 }, "metadata": { "cards": cards } });
    let deck: SceneObject = serde_json::from_value(deck).unwrap();
    let deck_id = host.spawn_piece(deck.to_spawn(&mut AssetLoader::default()).unwrap()).unwrap();
    for _ in 0..count {
        host.apply_intent(ActorId::HOST, Intent::from_action(deck_id, Action::Draw)).unwrap();
        tick_and_encode(host, 1);
    }
}

/// Spawns `count` copies of `preset` at one position, each turned by a further `yaw_step` radians.
fn spawn_at_one_position(host: &mut Host, preset: &str, count: usize, yaw_step: f32) {
    let piece = &build_spawn_presets()[preset][0];
    for index in 0..count {
        let pose = Pose::new(Vec3::Y * 0.03, Quat::from_rotation_y(index as f32 * yaw_step));
        host.spawn_piece(Entity::new(piece.clone(), pose).into()).unwrap();
    }
}

fn print_job_costs(name: &str, default_counts: &[usize], run_job: impl Fn(&mut Host, usize)) {
    let mut milliseconds = 0.0;
    for count in read_piece_counts(default_counts) {
        if milliseconds > MAX_JOB_MILLISECONDS {
            println!("| {name} | {count} | Skipped: a smaller size took over {MAX_JOB_MILLISECONDS} ms | |");
            continue;
        }
        milliseconds = measure_median(3, |_| {
            let mut host = create_host_with_viewer();
            measure_cpu_milliseconds(|| {
                run_job(&mut host, count);
                tick_and_encode(&mut host, SETTLING_TICKS);
            })
        });
        println!("| {name} | {count} | {milliseconds:.1} | {:.1} |", milliseconds * 1e3 / count as f64);
    }
}

struct TickSamples {
    piece_count: usize,
    scenario: LoadScenario,
    milliseconds: Vec<f64>,
    moving_counts: Vec<f64>,
}

fn print_tick_costs() {
    let create_samples = |piece_count: usize| {
        let game = create_mixed_game(piece_count, read_seed().into());
        let mut scenario = LoadScenario::new(game, MOVING_PIECE_COUNT.min(piece_count / 10), read_seed());
        for _ in 0..WARM_UP_TICKS {
            measure_tick(&mut scenario);
        }
        TickSamples { piece_count, scenario, milliseconds: Vec::new(), moving_counts: Vec::new() }
    };
    let mut tables: Vec<_> = read_piece_counts(&[1000, 10_000]).into_iter().map(create_samples).collect();
    for _ in 0..BLOCK_COUNT {
        for table in &mut tables {
            for _ in 0..TICKS_PER_BLOCK {
                table.milliseconds.push(measure_tick(&mut table.scenario));
                table.moving_counts.push(table.scenario.moving_count as f64);
            }
        }
    }
    println!("\n| Pieces | Moving, median | Host tick in ms, median | Relative to the first |\n|--:|--:|--:|--:|");
    let first_median = compute_median(tables[0].milliseconds.clone());
    for TickSamples { piece_count, milliseconds, moving_counts, .. } in tables {
        let median = compute_median(milliseconds);
        println!("| {piece_count} | {} | {median:.3} | {:.2} |", compute_median(moving_counts), median / first_median);
    }
}

pub(crate) fn measure_scaling() {
    println!("| Job | Pieces | CPU ms, median of 3 | Microseconds a piece |\n|---|--:|--:|--:|");
    if is_part_requested("draws") {
        print_job_costs("Repeated draws", &[250, 1000, 4000], run_draws);
    }
    if is_part_requested("cards") {
        print_job_costs("Overlapping cards", &[250, 1000, 4000], |host, count| {
            spawn_at_one_position(host, "card-standard", count, 2.4);
        });
    }
    if is_part_requested("dice") {
        print_job_costs("Coincident dice", &[100, 300, 900], |host, count| {
            spawn_at_one_position(host, "die-d6", count, 0.0);
        });
    }
    if is_part_requested("ticks") {
        print_tick_costs();
    }
}
