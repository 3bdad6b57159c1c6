//! The real program on Monado, from its launch until the GPU has drawn, and its memory some seconds later.

use crate::latency::{Measurements, Workload};
use crate::{compute_percentile, read_memory_megabytes};
use baize::storage::Save;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

pub(crate) const RIG_CHILD_ARGUMENT: &str = "inside-the-rig";

pub(crate) fn measure_launch(workload: &Workload, measurements: &mut Measurements) {
    let file = tempfile::NamedTempFile::with_suffix(".json").unwrap();
    Save::new(None, workload.game.clone()).write(file.path()).unwrap();
    let mut rig = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/rig"));
    let output = rig.arg(std::env::current_exe().unwrap()).arg(RIG_CHILD_ARGUMENT).arg(file.path()).output().unwrap();
    let runs: Vec<[f64; 4]> = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    measurements.record("Launch to first frame, the first time", runs[0][0]);
    for (index, row) in ["Launch to first frame", "Launch to the table", "Memory in play, MB", "Memory at its peak, MB"]
        .iter()
        .enumerate()
    {
        measurements.record(row, compute_percentile(50, runs[1..].iter().map(|run| run[index])));
    }
}

pub(crate) fn run_in_rig(game: &[String]) {
    let run = |_| {
        let start = Instant::now();
        let mut command = Command::new(env!("CARGO_BIN_EXE_baize"));
        command.arg("play").args(game).args(["--xr", "--trace", "/dev/stdout"]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let mut wait_for_line = |predicate: &dyn Fn(&str) -> bool| {
            let line = lines.find(|line| predicate(line)).expect("the program stopped");
            (start.elapsed().as_secs_f64() * 1e3, line.contains(r#""table":true"#))
        };
        let (first, with_table) = wait_for_line(&|line| line.contains(r#""shown""#));
        let table = if with_table { first } else { wait_for_line(&|line| line.contains(r#""shown""#)).0 };
        for _ in 0..3 {
            wait_for_line(&|line| line.contains(r#""fps""#));
        }
        let [memory, peak] = ["VmRSS:", "VmHWM:"].map(|field| read_memory_megabytes(&child.id().to_string(), field));
        child.kill().and_then(|()| child.wait()).unwrap();
        [first, table, memory, peak]
    };
    println!("{}", serde_json::json!((0..4).map(run).collect::<Vec<_>>()));
}
