//! [`Autosaver`] writes the autosaves of one process, and keeps its runs' markers.
//!
//! Call [`Autosaver::begin_run`] for each game, [`Autosaver::submit`] with its snapshots, and [`Autosaver::flush`] to
//! write them. A snapshot that fails stays pending. Nothing is deleted before what replaces it is on disk, so the
//! process may stop between any two file operations.

use super::crash_recovery::RunClaim;
use super::files::remove_file_or_log;
use super::retention::{select_obsolete_checkpoints, select_obsolete_run_files};
use super::save_directory::{AutosaveFile, AutosaveNumber, RunMarker, RunState, SaveDirectory, format_title};
use super::save_file::{Save, SaveError};
use std::cmp::Reverse;
use std::path::PathBuf;
use std::time::SystemTime;

/// An autosave that the host can return to.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub name: String,
    pub saved_at: SystemTime,
    /// It is the game before the first move of its run.
    pub is_run_start: bool,
    /// It is from before the last start, load or restore.
    pub is_earlier_run: bool,
}

impl Checkpoint {
    /// Returns its age at `now` and its origin, such as `3 min 20 s ago, at the start`.
    pub fn describe(&self, now: SystemTime) -> String {
        let age = match now.duration_since(self.saved_at).unwrap_or_default().as_secs() {
            seconds @ ..60 => format!("{seconds} s"),
            seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
            seconds @ 3600..172_800 => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
            seconds => format!("{} days", seconds / 86_400),
        };
        let origin = match (self.is_run_start, self.is_earlier_run) {
            (false, false) => "",
            (true, false) => ", at the start",
            (false, true) => ", in an earlier game",
            (true, true) => ", at the start of an earlier game",
        };
        format!("{age} ago{origin}")
    }
}

struct Snapshot {
    save: Save,
    taken_at: SystemTime,
}

#[derive(Default)]
struct Run {
    title: String,
    /// `None` until the first write.
    marker: Option<RunMarker>,
    /// The crashed run that this one resumes.
    claim: Option<RunClaim>,
    /// The unwritten state before the first move.
    pending_start: Option<Snapshot>,
    /// The unwritten state since the first move.
    pending_latest: Option<Snapshot>,
    /// If false, nothing is written yet, so that an idle solo start leaves no file.
    is_persistent: bool,
    has_moves: bool,
    is_hosting: bool,
    /// Oldest first.
    files: Vec<AutosaveFile>,
}

impl Run {
    fn submit(&mut self, save: Save, has_moves: bool, taken_at: SystemTime) {
        self.title = format_title(&save);
        self.has_moves |= has_moves;
        self.is_hosting = save.hosted_admission().is_some();
        self.is_persistent |= self.has_moves || self.is_hosting;
        let slot = if self.has_moves { &mut self.pending_latest } else { &mut self.pending_start };
        *slot = Some(Snapshot { save, taken_at });
    }

    fn write_pending(&mut self, directory: &SaveDirectory, pinned_names: &[String]) -> Result<(), SaveError> {
        let latest = self.pending_latest.as_ref().or(self.pending_start.as_ref());
        let Some(latest) = latest.filter(|_| self.is_persistent) else { return Ok(()) };
        let replaces_claim =
            self.claim.as_ref().is_some_and(|claim| claim.is_replaced_by(&latest.save, self.has_moves));
        let is_first_write = self.files.is_empty();
        let run = match &self.marker {
            Some(marker) => marker.run,
            None => self.marker.insert(directory.create_marker()?).run,
        };
        // The latest state comes first, so that a crash in between does not leave the start as the run's last autosave.
        if let Some(Snapshot { save, taken_at }) = &self.pending_latest {
            let sequence = self.files.last().map_or(0, |file| file.sequence) + 1;
            self.files.push(directory.write_autosave(save, AutosaveNumber { run, sequence }, *taken_at)?);
            self.pending_latest = None;
        }
        if let Some(Snapshot { save, taken_at }) = &self.pending_start {
            match directory.write_autosave(save, AutosaveNumber { run, sequence: 0 }, *taken_at) {
                Ok(file) => {
                    let previous = self.files.extract_if(.., |previous| previous.sequence == 0);
                    remove_saves(directory, previous.map(|previous| previous.name).filter(|name| *name != file.name));
                    self.files.insert(0, file);
                    self.pending_start = None;
                }
                Err(error) if self.has_moves => {
                    tracing::info!(error = error.describe_kind(), "could not write the start of a run");
                    self.pending_start.take_if(|_| !matches!(error, SaveError::Io(_)));
                }
                Err(error) => return Err(error),
            }
        }
        if let Some(claim) = self.claim.take_if(|_| replaces_claim) {
            claim.end_runs();
        }
        let mut obsolete_names = select_obsolete_checkpoints(&self.files);
        if is_first_write {
            obsolete_names.extend(select_obsolete_run_files(&directory.list_runs()));
            directory.remove_stale_temporary_files();
        }
        obsolete_names.retain(|name| !pinned_names.contains(name));
        self.files.retain(|file| !obsolete_names.contains(&file.name));
        remove_saves(directory, obsolete_names);
        Ok(())
    }

    fn is_saved(&self) -> bool {
        !self.is_persistent || (self.pending_latest.is_none() && (self.has_moves || self.pending_start.is_none()))
    }

    fn remove_marker(&mut self) {
        if let Some(marker) = self.marker.take() {
            marker.remove();
        }
    }
}

fn remove_saves(directory: &SaveDirectory, names: impl IntoIterator<Item = String>) {
    for name in names {
        remove_file_or_log(&directory.save_path(&name));
    }
}

/// How the hand-over of a stored game to this device has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TransferOutcome {
    /// This device hosts the game, which becomes the current run.
    Committed,
    /// The old host keeps the game, so the copy is deleted.
    Cancelled,
    /// The old host can't be reached, so the copy stays resumable.
    Unknown,
}

/// The runs of this process. Dropping it leaves them as crashed.
pub struct Autosaver {
    directory: SaveDirectory,
    current: Run,
    /// Each ends once it is saved, and a hosted one only once `current` is saved as hosted too.
    previous_runs: Vec<Run>,
    /// A game that another host is handing to this device.
    transfer: Option<Run>,
    /// The checkpoints that were last listed. They are not deleted while the host may be choosing among them.
    pinned_names: Vec<String>,
}

impl Autosaver {
    pub fn new(directory: SaveDirectory) -> Self {
        Self { directory, current: Run::default(), previous_runs: Vec::new(), transfer: None, pinned_names: Vec::new() }
    }

    fn replace_run(&mut self, run: Run) {
        self.previous_runs.push(std::mem::replace(&mut self.current, run));
    }

    /// Begins a run at `start`. Without `claim`, it claims the crashed run that `start` is from, if there is one.
    pub fn begin_run(&mut self, start: Save, claim: Option<RunClaim>, now: SystemTime) {
        let claim = claim.or_else(|| self.directory.claim_run_of_save(&start));
        let is_persistent = claim.as_ref().is_some_and(|claim| !claim.was_hosting());
        // Whatever `start` says, the table is not hosted until a later snapshot says so.
        let title = format_title(&start);
        let mut save = start;
        if let Some(admission) = &mut save.admission {
            admission.is_hosting = false;
        }
        let pending_start = Some(Snapshot { save, taken_at: now });
        self.replace_run(Run { title, claim, is_persistent, pending_start, ..Run::default() });
    }

    /// Makes the current run be written even if it has no moves and is not hosted.
    pub fn persist_run(&mut self) {
        self.current.is_persistent = true;
    }

    /// Queues `save` as the current run's latest state. `has_moves` is whether a player has acted in the run.
    pub fn submit(&mut self, save: Save, has_moves: bool, now: SystemTime) {
        self.current.submit(save, has_moves, now);
    }

    /// Writes what is pending, and then deletes what that makes obsolete.
    pub fn flush(&mut self) -> Result<(), SaveError> {
        let mut result = Ok(());
        for run in &mut self.previous_runs {
            if let Err(error) = run.write_pending(&self.directory, &self.pinned_names) {
                // No retry mends a snapshot that does not load.
                run.is_persistent = matches!(error, SaveError::Io(_));
                result = Err(error);
            }
        }
        self.current.write_pending(&self.directory, &self.pinned_names)?;
        let is_replaced = self.current.is_hosting;
        for mut run in self.previous_runs.extract_if(.., |run| run.is_saved() && (is_replaced || !run.is_hosting)) {
            run.remove_marker();
        }
        result
    }

    /// Returns the path of the current run's last autosave.
    pub fn last_autosave_path(&self) -> Option<PathBuf> {
        self.current.files.last().map(|file| self.directory.save_path(&file.name))
    }

    /// Marks every run as ended, whether saved or not. A later snapshot starts another run.
    pub fn end_runs(&mut self) {
        let title = self.current.title.clone();
        self.replace_run(Run { title, ..Run::default() });
        for mut run in self.previous_runs.drain(..) {
            run.remove_marker();
        }
    }

    /// Ends the crashed run that the current one has claimed, as another device hosts its table.
    pub fn dismiss_claim(&mut self) {
        if let Some(claim) = self.current.claim.take() {
            claim.end_runs();
        }
    }

    /// Writes `save`, which another host is handing over, as a run of its own. It replaces an earlier version.
    pub fn store_transfer(&mut self, save: Save, now: SystemTime) -> Result<(), SaveError> {
        let run = self.transfer.get_or_insert_default();
        run.submit(save, false, now);
        run.write_pending(&self.directory, &self.pinned_names)
    }

    pub fn resolve_transfer(&mut self, outcome: TransferOutcome) {
        let Some(mut run) = self.transfer.take() else { return };
        match outcome {
            TransferOutcome::Committed => self.replace_run(run),
            TransferOutcome::Cancelled => {
                run.remove_marker();
                remove_saves(&self.directory, run.files.into_iter().map(|file| file.name));
            }
            TransferOutcome::Unknown => {}
        }
    }

    /// Returns the autosaves of the current game, newest first, without those of tables that other processes run.
    pub fn list_checkpoints(&mut self) -> Vec<Checkpoint> {
        let get_number = |run: &Run| run.marker.as_ref().map(|marker| marker.run);
        let current_number = get_number(&self.current);
        let mut checkpoints = Vec::new();
        for run in self.directory.list_runs() {
            let is_earlier_run = Some(run.number) != current_number;
            let is_available = run.state != RunState::Running
                || self.previous_runs.iter().any(|previous| get_number(previous) == Some(run.number));
            if is_earlier_run && !(is_available && run.title == self.current.title) {
                continue;
            }
            for AutosaveFile { name, sequence, saved_at, .. } in run.files.into_iter().rev() {
                checkpoints.push(Checkpoint { name, saved_at, is_run_start: sequence == 0, is_earlier_run });
            }
        }
        checkpoints.sort_by_key(|checkpoint| (checkpoint.is_earlier_run, Reverse(checkpoint.saved_at)));
        self.pinned_names = checkpoints.iter().map(|checkpoint| checkpoint.name.clone()).collect();
        checkpoints
    }
}
