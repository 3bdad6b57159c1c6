//! `cargo bench [-- SECTION]` prints the figures of docs/performance.md.

mod colliders;
mod frames;
mod inference;
mod latency;
mod launch;
mod loopback;
mod packs;
mod physics;
mod physics_scenes;
mod published_packs;
mod scaling;
mod scripts;
mod soak;
mod table;

#[allow(dead_code)]
#[path = "../../tests/all/support"]
mod support {
    pub(crate) mod client_harness;
    pub(crate) mod files;
    pub(crate) mod hand_traces;
    pub(crate) mod host_harness;
    pub(crate) mod load_scenario;
    pub(crate) mod simulated_network;
    pub(crate) mod throw_baselines;
}

use baize::host::{Host, Presets};
use baize::pack::Pack;
use baize::protocol::encode_message;
use baize::table::{Player, Seat};
use std::process::{Command, ExitCode};
use std::time::Instant;
use support::host_harness::HostExt;
use support::throw_baselines;

/// The fewest samples from which a 99th percentile is reported. Twenty of them then lie above it.
const MIN_TAIL_SAMPLE_COUNT: usize = 2000;

/// Returns the section's name, followed by the names of its requested parts. Cargo's own flags are omitted.
fn read_arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect()
}

/// Returns true if the command line names `part`, or names no part.
fn is_part_requested(part: &str) -> bool {
    let arguments = read_arguments();
    arguments.len() < 2 || arguments[1..].iter().any(|argument| argument == part)
}

/// Reads `PIECES`, a comma-separated list that replaces `default_counts`.
fn read_piece_counts(default_counts: &[usize]) -> Vec<usize> {
    let Ok(list) = std::env::var("PIECES") else { return default_counts.into() };
    list.split(',').map(|count| count.parse().expect("PIECES is a list of numbers, such as 200,2000")).collect()
}

/// Reads `SEED`, which selects the generated tables.
fn read_seed() -> u8 {
    std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is from 0 to 255"))
}

fn measure_milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

/// Returns the CPU time that the threads of this process have used, in nanoseconds.
fn read_cpu_nanoseconds() -> u64 {
    // The kernel updates a running thread's total only when its scheduler runs.
    std::thread::yield_now();
    let read_thread = |thread: std::io::Result<std::fs::DirEntry>| {
        let statistics = std::fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap();
        statistics.split(' ').next().unwrap().parse::<u64>().unwrap()
    };
    std::fs::read_dir("/proc/self/task").expect("CPU time is read from Linux's /proc").map(read_thread).sum()
}

fn measure_cpu_milliseconds(work: impl FnOnce()) -> f64 {
    let start = read_cpu_nanoseconds();
    work();
    (read_cpu_nanoseconds() - start) as f64 / 1e6
}

fn compute_percentile(percent: usize, samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples: Vec<f64> = samples.into_iter().collect();
    let count = samples.len();
    assert!(percent != 99 || count >= MIN_TAIL_SAMPLE_COUNT, "{count} samples are too few for a 99th percentile");
    samples.sort_by(f64::total_cmp);
    samples[(count * percent / 100).min(count - 1)]
}

fn compute_median(samples: impl IntoIterator<Item = f64>) -> f64 {
    compute_percentile(50, samples)
}

fn measure_median(runs: usize, run: impl FnMut(usize) -> f64) -> f64 {
    compute_median((0..runs).map(run))
}

/// Creates a host of the empty table, with one seated viewer who has received it.
fn create_host_with_viewer() -> Host {
    let mut host = Host::new(Pack::open_bundled("empty").unwrap().game, Presets::default(), [0; 32]);
    host.join(Player::new("viewer", Some(Seat::Red))).unwrap();
    host.flush_updates(|_, _| {});
    host
}

/// Runs `tick_count` ticks, and encodes the viewers' updates after each.
fn tick_and_encode(host: &mut Host, tick_count: usize) {
    for _ in 0..tick_count {
        host.tick();
        host.flush_updates(|_, update| drop(std::hint::black_box(encode_message(&update))));
    }
}

/// Reads `field` of `/proc/PROCESS/status`, in MB.
fn read_memory_megabytes(process: &str, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
    line.unwrap().trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

fn measure_throws() {
    println!("median error of the release velocity, m/s: {:?}", throw_baselines::ESTIMATOR_NAMES);
    for (name, bare) in [("both", None), ("controllers", Some(false)), ("bare hands", Some(true))] {
        println!("{name}: {:.3?}", throw_baselines::compute_median_errors(3_000_000..3_004_000, bare));
    }
}

fn main() -> ExitCode {
    let sections: [(&str, fn()); _] = [
        ("latency", latency::measure_latencies),
        ("frames", frames::measure_submitted_frames),
        ("chess", packs::measure_chess_pack),
        ("games", published_packs::measure_published_games),
        ("colliders", colliders::measure_colliders),
        ("gpu", frames::measure_gpu_passes),
        ("physics", physics::compare_with_jolt),
        ("inference", inference::compare_with_onnxruntime),
        ("scaling", scaling::measure_scaling),
        ("throws", measure_throws),
        ("bandwidth", loopback::measure_bandwidth),
        ("soak", soak::run_soak),
    ];
    let names = sections.map(|(name, _)| name);
    let arguments = read_arguments();
    match arguments.first().map(String::as_str) {
        Some(launch::RIG_CHILD_ARGUMENT) => launch::run_in_rig(&arguments[1..]),
        Some(requested) => {
            let Some((_, run_section)) = sections.iter().find(|(name, _)| *name == requested) else {
                eprintln!("There is no section {requested:?}. The sections are: {}", names.join(", "));
                return ExitCode::FAILURE;
            };
            run_section();
        }
        // Each has a process of its own, so that none is charged for another's memory.
        None => {
            let run_in_child = |name: &str| {
                println!("\n== {name}");
                Command::new(std::env::current_exe().unwrap()).arg(name).status().unwrap().success()
            };
            let failed_names: Vec<_> = names.into_iter().filter(|name| !run_in_child(name)).collect();
            if !failed_names.is_empty() {
                eprintln!("These sections failed: {}", failed_names.join(", "));
                return ExitCode::FAILURE;
            }
        }
    }
    ExitCode::SUCCESS
}
