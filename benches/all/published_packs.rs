//! `cargo bench -- games DIRECTORY` measures the time to open each game among the packs in a directory.

use crate::packs::measure_pack_open;
use crate::{compute_median, read_arguments};
use baize::pack::PackSummary;
use std::path::PathBuf;

const RUN_COUNT: usize = 5;

/// Formats the median and the range of `samples`, which are in milliseconds.
fn format_samples(samples: impl Iterator<Item = f64> + Clone) -> String {
    let min = samples.clone().fold(f64::MAX, f64::min);
    let max = samples.clone().fold(f64::MIN, f64::max);
    format!("{:.0} ms ({min:.0} to {max:.0})", compute_median(samples))
}

/// A game finds its table and its room in the same directory.
pub(crate) fn measure_published_games() {
    let Some(directory) = read_arguments().into_iter().nth(1) else {
        println!("Skipped: name a directory of packs, as in `cargo bench -- games DIRECTORY`");
        return;
    };
    let entries = std::fs::read_dir(&directory).unwrap_or_else(|error| panic!("cannot list {directory}: {error}"));
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| PackSummary::read(path).is_ok_and(|summary| summary.is_game));
    paths.sort();
    assert!(!paths.is_empty(), "{directory} contains no game");
    for path in paths {
        let cache = tempfile::tempdir().unwrap();
        let uncached = measure_pack_open(&path, cache.path());
        let runs: Vec<_> = (0..RUN_COUNT).map(|_| measure_pack_open(&path, cache.path())).collect();
        println!(
            "{}: playable {}, textured from the cache {}, textured the first time {:.0} ms, {:.0} MB",
            path.file_name().unwrap_or_default().display(),
            format_samples(runs.iter().map(|run| run.playable_ms)),
            format_samples(runs.iter().map(|run| run.textured_ms)),
            uncached.textured_ms,
            uncached.texture_megabytes,
        );
    }
}
