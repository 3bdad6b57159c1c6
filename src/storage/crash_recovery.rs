//! Finds the runs that crashed, and chooses the one that a start resumes.
//!
//! Finding a [`CrashedRun`] changes nothing. A [`RunClaim`] keeps other processes from resuming the same run, and
//! leaves it crashed when it is dropped. Only `Autosaver` ends a claimed run, once it has saved the resumed game.

use super::files::remove_file_or_log;
use super::save_directory::{RunMarker, RunState, SaveDirectory, StoredRun, format_title};
use super::save_file::Save;
use crate::protocol::{AdmissionState, DevicePublicKey, Passcode};
use std::cmp::Reverse;
use std::path::Path;

/// A run, with its last autosave that loads.
pub struct CrashedRun {
    pub name: String,
    pub save: Save,
    number: u32,
}

/// The exclusive right to resume a crashed run.
pub struct RunClaim {
    /// The run's marker, and those of earlier crashed runs of the same table.
    markers: Vec<RunMarker>,
    /// `Some` if the run was hosting.
    passcode: Option<Passcode>,
}

impl RunClaim {
    pub(super) fn was_hosting(&self) -> bool {
        self.passcode.is_some()
    }

    /// Returns whether `save`, of the resumed game, replaces the crashed run. A table that was hosted is replaced only
    /// by a save with its code, which either is hosted again or `has_moves`.
    pub(super) fn is_replaced_by(&self, save: &Save, has_moves: bool) -> bool {
        let is_same_table = |admission: &AdmissionState| {
            Some(admission.passcode) == self.passcode && (admission.is_hosting || has_moves)
        };
        !self.was_hosting() || save.admission.as_ref().is_some_and(is_same_table)
    }

    pub(super) fn end_runs(self) {
        // The newest is last, so that a crash here never leaves only an older one.
        for marker in self.markers.into_iter().rev() {
            marker.remove();
        }
    }
}

/// What `baize host` was asked to host.
pub struct HostRequest<'a> {
    /// The initial state of the requested pack.
    pub save: &'a Save,
    /// If false, `save` is the default game.
    pub is_game_named: bool,
    /// The port of `--bind`, unless that is absent or 0.
    pub port: Option<u16>,
    pub received_packs_directory: &'a Path,
}

impl HostRequest<'_> {
    fn is_same_game(&self, save: &Save) -> bool {
        let has_same_name = save.game.scene().name == self.save.game.scene().name;
        // A table that was handed to this device has a copy of its pack, or none.
        if save.pack.as_ref().is_none_or(|path| path.starts_with(self.received_packs_directory)) {
            return has_same_name || !self.is_game_named;
        }
        let requested_variant = &self.save.game.script_set.variant;
        has_same_name
            && save.pack == self.save.pack
            && (requested_variant.is_none() || *requested_variant == save.game.script_set.variant)
    }
}

fn get_hosted_passcode(save: &Save) -> Option<Passcode> {
    save.hosted_admission().map(|admission| admission.passcode)
}

impl SaveDirectory {
    /// Loads the last readable autosave of each run that `is_match` accepts, newest run first.
    fn load_runs(&self, is_match: impl Fn(&StoredRun) -> bool) -> impl Iterator<Item = CrashedRun> {
        let mut runs = self.list_runs();
        runs.retain(is_match);
        runs.sort_by_key(|run| Reverse(run.files.last().map(|file| file.saved_at)));
        runs.into_iter().filter_map(|run| {
            run.files.into_iter().rev().find_map(|file| {
                Some(CrashedRun { save: self.load_save(&file.name).ok()?, name: file.name, number: run.number })
            })
        })
    }

    /// Returns the crashed runs, newest first.
    pub fn load_crashed_runs(&self) -> impl Iterator<Item = CrashedRun> {
        self.load_runs(|run| run.state == RunState::Crashed)
    }

    /// Returns the keys that crashed tables need, for their guests to find them again.
    pub fn list_reserved_host_keys(&self) -> Vec<DevicePublicKey> {
        self.load_crashed_runs().filter_map(|run| Some(run.save.hosted_admission()?.host_key)).collect()
    }

    /// Claims `run`, and the runs of the same table among `older_runs`.
    fn claim_run(&self, run: &CrashedRun, older_runs: &[CrashedRun]) -> Option<RunClaim> {
        let passcode = get_hosted_passcode(&run.save);
        let mut markers = vec![self.lock_marker(run.number)?];
        let duplicates =
            older_runs.iter().filter(|other| passcode.is_some() && get_hosted_passcode(&other.save) == passcode);
        markers.extend(duplicates.filter_map(|other| self.lock_marker(other.number)));
        Some(RunClaim { markers, passcode })
    }

    /// Claims the crashed run whose last autosave is `save`, if there is one.
    pub fn claim_run_of_save(&self, save: &Save) -> Option<RunClaim> {
        let title = format_title(save);
        let runs: Vec<_> = self.load_runs(|run| run.state == RunState::Crashed && run.title == title).collect();
        let index = runs.iter().position(|run| run.save == *save)?;
        self.claim_run(&runs[index], &runs[index + 1..])
    }

    /// Claims the crashed table that `request` resumes: the newest of its game, preferring one with its port. A table
    /// with another port is left alone if a different table has used the requested port.
    pub fn claim_hosted_run(&self, request: &HostRequest) -> Option<(CrashedRun, RunClaim)> {
        let mut runs: Vec<_> = self.load_crashed_runs().collect();
        runs.retain(|run| run.save.hosted_admission().is_some() && request.is_same_game(&run.save));
        if runs.is_empty() {
            return None;
        }
        let live_runs = self.load_runs(|run| run.state == RunState::Running);
        let live_passcodes: Vec<_> = live_runs.filter_map(|run| get_hosted_passcode(&run.save)).collect();
        let has_port =
            |save: &Save| save.admission.as_ref().is_some_and(|admission| Some(admission.port) == request.port);
        let is_port_of_other_table = |save: &Save| {
            let title = format_title(save);
            let get_passcode = |save: &Save| save.admission.as_ref().map(|admission| admission.passcode);
            let mut ended_runs = self.load_runs(|run| run.state == RunState::Ended && run.title == title);
            ended_runs.any(|run| has_port(&run.save) && get_passcode(&run.save) != get_passcode(save))
        };
        let mut indices = Vec::from_iter(0..runs.len());
        indices.sort_by_key(|index| !has_port(&runs[*index].save));
        for index in indices {
            let save = &runs[index].save;
            let passcode = get_hosted_passcode(save);
            let is_superseded = passcode.is_some_and(|passcode| live_passcodes.contains(&passcode))
                || runs[..index].iter().any(|newer| get_hosted_passcode(&newer.save) == passcode);
            if is_superseded || (request.port.is_some() && !has_port(save) && is_port_of_other_table(save)) {
                continue;
            }
            if let Some(claim) = self.claim_run(&runs[index], &runs[index + 1..]) {
                return Some((runs.swap_remove(index), claim));
            }
        }
        None
    }

    /// Ends each crashed run that is an unfinished hand-over of the table with `passcode`, as that table has a host.
    pub fn dismiss_unfinished_transfers(&self, passcode: Passcode) {
        for run in self.load_crashed_runs() {
            if run.save.previous_host.is_some() && get_hosted_passcode(&run.save) == Some(passcode) {
                remove_file_or_log(&self.marker_path(run.number));
            }
        }
    }

    /// Ends the crashed run that has the autosave called `name`, so that it is not offered again. Its autosaves stay.
    pub fn dismiss_crashed_run(&self, name: &str) {
        for run in self.list_runs() {
            if run.state == RunState::Crashed && run.files.iter().any(|file| file.name == name) {
                remove_file_or_log(&self.marker_path(run.number));
            }
        }
    }
}
