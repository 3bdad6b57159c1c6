//! The policy that decides which autosaves are deleted. It reads no file and no clock.
//!
//! Within a run, time decides and the number of moves does not. Among runs, each competes only with runs of the same
//! game and class, so that starting games without playing them deletes no game that was played.

use super::save_directory::{AutosaveFile, RunState, StoredRun};
use std::collections::{BTreeMap, BTreeSet};
use std::time::UNIX_EPOCH;

const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;

/// Pairs of an age and an interval, in seconds: up to that age, the last autosave of each such interval is kept. Each
/// interval is a multiple of the one before it, so a shorter one never deletes what a longer one is to keep.
const CHECKPOINT_INTERVALS: [(u64, u64); 6] =
    [(MINUTE, 10), (10 * MINUTE, MINUTE), (HOUR, 10 * MINUTE), (6 * HOUR, HOUR), (7 * DAY, DAY), (u64::MAX, 30 * DAY)];
/// This many of a run's last autosaves are kept, whatever their times.
const LATEST_AUTOSAVE_COUNT: usize = 3;
/// The size limit of a run's checkpoints, besides its first and latest autosaves.
const MAX_CHECKPOINT_BYTES: u64 = 256 << 20;
/// This many runs of each game and class keep all their checkpoints. Older ones keep their first and last.
const COMPLETE_RUN_COUNT: usize = 10;
const MAX_ENDED_RUN_COUNT: usize = 30;
const MAX_CRASHED_RUN_COUNT: usize = 100;

/// Returns the names to delete among `files`, which are the autosaves of one run, oldest first.
pub(super) fn select_obsolete_checkpoints(files: &[AutosaveFile]) -> Vec<String> {
    let get_seconds = |file: &AutosaveFile| file.saved_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let latest_seconds = files.last().map_or(0, get_seconds);
    let mut filled_intervals = BTreeSet::new();
    let mut checkpoints = Vec::new();
    let mut obsolete_names = Vec::new();
    for (index, file) in files.iter().skip(1).rev().enumerate() {
        let seconds = get_seconds(file);
        // The difference is negative if the clock was set back.
        let age = latest_seconds.abs_diff(seconds);
        let tier = CHECKPOINT_INTERVALS.iter().find(|(max_age, _)| age <= *max_age);
        let interval = tier.map_or(1, |(_, interval)| *interval);
        let is_last_in_interval = filled_intervals.insert((interval, seconds / interval));
        match (index < LATEST_AUTOSAVE_COUNT, is_last_in_interval) {
            (true, _) => {}
            (false, true) => checkpoints.push(file),
            (false, false) => obsolete_names.push(file.name.clone()),
        }
    }
    // The oldest checkpoints get the size limit first, as a flood of moves can't have affected them.
    let mut total_bytes = 0;
    for file in checkpoints.iter().rev() {
        total_bytes += file.size_bytes;
        if total_bytes > MAX_CHECKPOINT_BYTES {
            obsolete_names.push(file.name.clone());
        }
    }
    obsolete_names
}

/// Returns the names to delete among the autosaves of `runs`, which are ordered newest first.
pub(super) fn select_obsolete_run_files(runs: &[StoredRun]) -> Vec<String> {
    let mut run_counts = BTreeMap::<_, usize>::new();
    let mut obsolete_names = Vec::new();
    for run in runs {
        let max_run_count = match run.state {
            RunState::Running => continue,
            RunState::Crashed => MAX_CRASHED_RUN_COUNT,
            RunState::Ended => MAX_ENDED_RUN_COUNT,
        };
        let has_moves = run.files.iter().any(|file| file.sequence > 0);
        let run_count = run_counts.entry((&run.title, run.state, has_moves)).or_default();
        *run_count += 1;
        let obsolete_files = match &run.files[..] {
            files if *run_count > max_run_count => files,
            [_, intermediate_files @ .., _] if *run_count > COMPLETE_RUN_COUNT => intermediate_files,
            _ => &[],
        };
        obsolete_names.extend(obsolete_files.iter().map(|file| file.name.clone()));
    }
    obsolete_names
}

#[cfg(test)]
mod tests {
    use super::{AutosaveFile, HOUR, MINUTE, select_obsolete_checkpoints};
    use std::time::{Duration, UNIX_EPOCH};

    #[test]
    fn a_day_of_autosaves_leaves_few_checkpoints_with_gaps_proportional_to_age() {
        let mut files = Vec::new();
        let end_seconds = 24 * HOUR as u32;
        for sequence in (0..=end_seconds).step_by(5) {
            let saved_at = UNIX_EPOCH + Duration::from_secs(1_800_000_123 + u64::from(sequence));
            files.push(AutosaveFile { name: sequence.to_string(), sequence, saved_at, size_bytes: 100_000 });
            let obsolete_names = select_obsolete_checkpoints(&files);
            files.retain(|file| !obsolete_names.contains(&file.name));
            assert!(files.len() <= 40, "{} files at {sequence} s", files.len());
        }
        assert_eq!(files[0].sequence, 0);
        let ages: Vec<_> = files.iter().map(|file| u64::from(end_seconds - file.sequence)).collect();
        for (interval, count) in [(10, 6), (MINUTE, 10), (10 * MINUTE, 6), (HOUR, 6)] {
            for index in 0..count {
                let range = index * interval..=(index + 1) * interval;
                assert!(ages.iter().any(|age| range.contains(age)), "no age in {range:?}: {ages:?}");
            }
        }
    }
}
