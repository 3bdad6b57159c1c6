//! Compares the complete host, including encoding for one viewer, with native Jolt's physics alone.
//!
//! The engines take turns on identical scenes, and are charged CPU time. `jolt/setup` installs Jolt on first use.
//! `cargo bench -- physics dice` runs one scene.

use crate::physics_scenes::{Body, BodyKind, generate_scene};
use crate::support::host_harness::HostExt;
use crate::{
    compute_median, create_host_with_viewer, is_part_requested, measure_cpu_milliseconds, read_piece_counts, read_seed,
    tick_and_encode,
};
use baize::import::build_spawn_presets;
use baize::table::{Entity, PieceData, Pose};
use serde::Deserialize;
use std::io::{Seek, Write};
use std::process::{Command, Stdio};

const JOLT_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/jolt");
const SEED_COUNT: u64 = 5;
/// Five seconds, as in `jolt/simulate.py`.
const TICK_COUNT: usize = 450;

struct Scene {
    name: &'static str,
    kind: BodyKind,
    /// A seed's figure is the median of this many runs of each engine. Jolt is too slow to repeat the other scenes.
    run_count: usize,
}

const SCENES: [Scene; 3] = [
    Scene { name: "dice", kind: BodyKind::Die, run_count: 3 },
    Scene { name: "cards", kind: BodyKind::Card, run_count: 1 },
    Scene { name: "chips", kind: BodyKind::Chip, run_count: 1 },
];

/// One engine's run. The final state shows whether both engines did the same work.
#[derive(Deserialize)]
struct Measurement {
    cpu_milliseconds: f64,
    awake_count: usize,
    /// The height of the highest body's center, in metres.
    max_height: f32,
}

/// Returns the path of the Python interpreter that has Jolt. Exits if it cannot be installed.
fn install_jolt() -> String {
    match Command::new(format!("{JOLT_DIRECTORY}/setup")).stderr(Stdio::inherit()).output() {
        Ok(output) if output.status.success() => return String::from_utf8_lossy(&output.stdout).trim().into(),
        Ok(output) => {
            eprintln!("The physics section needs Jolt, but {JOLT_DIRECTORY}/setup failed ({}).", output.status)
        }
        Err(error) => eprintln!("The physics section needs Jolt, but {JOLT_DIRECTORY}/setup cannot start: {error}"),
    }
    std::process::exit(1)
}

fn measure_jolt(python_path: &str, bodies: &[Body]) -> Measurement {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(&serde_json::to_vec(bodies).unwrap()).unwrap();
    input.rewind().unwrap();
    let mut command = Command::new(python_path);
    let output = command.arg(format!("{JOLT_DIRECTORY}/simulate.py")).stdin(input).output().unwrap();
    assert!(output.status.success(), "Jolt failed: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn measure_host(piece: &PieceData, bodies: &[Body]) -> Measurement {
    let mut host = create_host_with_viewer();
    for &Body { position, rotation, velocity, angular_velocity, .. } in bodies {
        let entity = Entity::new(piece.clone(), Pose::new(position, rotation));
        host.spawn_piece(Entity { velocity, angular_velocity, ..entity }.into()).unwrap();
    }
    host.flush_updates(|_, _| {});
    let cpu_milliseconds = measure_cpu_milliseconds(|| tick_and_encode(&mut host, TICK_COUNT));
    Measurement {
        cpu_milliseconds,
        awake_count: host.table().entities().filter(|entity| !entity.asleep).count(),
        max_height: host.table().entities().map(|entity| entity.pose.position.y).fold(0.0, f32::max),
    }
}

/// Formats the median of `values`, and their range in parentheses.
fn format_median_and_range(values: impl Iterator<Item = f64> + Clone) -> String {
    let median = compute_median(values.clone());
    let min = values.clone().fold(f64::MAX, f64::min);
    let max = values.fold(f64::MIN, f64::max);
    let decimals = usize::from(median < 100.0) + usize::from(median < 10.0);
    format!("{median:.decimals$} ({min:.decimals$} to {max:.decimals$})")
}

/// Formats the greatest awake count and the greatest height of any of `runs`.
fn format_final_state(runs: &[Measurement]) -> String {
    let awake_count = runs.iter().map(|run| run.awake_count).max().unwrap_or(0);
    format!("{awake_count}; {:.0} mm", runs.iter().map(|run| run.max_height * 1e3).fold(0.0, f32::max))
}

fn print_comparison(scene: &Scene, body_count: usize, seeds: std::ops::Range<u64>, python_path: &str) {
    let piece = build_spawn_presets()[scene.kind.get_preset_name()][0].clone();
    let mut host_runs = Vec::new();
    let mut jolt_runs = Vec::new();
    for seed in seeds {
        let bodies = generate_scene(scene.kind, piece.definition.appearance.size, body_count, seed);
        for _ in 0..scene.run_count {
            host_runs.push(measure_host(&piece, &bodies));
            jolt_runs.push(measure_jolt(python_path, &bodies));
        }
    }
    let [host_times, jolt_times] = [&host_runs, &jolt_runs].map(|runs| {
        runs.chunks(scene.run_count).map(|runs| compute_median(runs.iter().map(|run| run.cpu_milliseconds)))
    });
    let ratios = jolt_times.clone().zip(host_times.clone()).map(|(jolt_time, host_time)| jolt_time / host_time);
    println!(
        "| {body_count} {} | {} | {} | {}{} | {} | {} |",
        scene.name,
        format_median_and_range(host_times),
        format_median_and_range(jolt_times),
        format_median_and_range(ratios),
        if scene.kind == BodyKind::Die { "" } else { " *" },
        format_final_state(&host_runs),
        format_final_state(&jolt_runs),
    );
}

pub(crate) fn compare_with_jolt() {
    let python_path = install_jolt();
    let first_seed = u64::from(read_seed()) * SEED_COUNT;
    println!("CPU milliseconds for 5 s at 90 Hz: the median and the range over {SEED_COUNT} seeds from {first_seed}.");
    println!("| Scene | Baize | Jolt | Ratio | Baize's end: awake; top | Jolt's end |\n|---|--:|--:|--:|--:|--:|");
    for scene in SCENES.iter().filter(|scene| is_part_requested(scene.name)) {
        for body_count in read_piece_counts(&[200, 2000]) {
            print_comparison(scene, body_count, first_seed..first_seed + SEED_COUNT, &python_path);
        }
    }
    println!(
        "* These ratios come from modelling a stack as one body, not from a faster solver: Baize merges stacked chips \
         and layers cards, while Jolt solves the contacts of every piece."
    );
}
