//! The thread that reads and writes saves, settings and the self-test report. [`StorageCommand`]s drive it.

use super::messages::{BackendCommand, BackendEvent, IncomingTransfer, PackCommand, StorageCommand};
use super::options::NetworkOptions;
use super::worker::WorkerGroup;
use crate::storage::{Autosaver, Checkpoint, RunClaim, Save, SaveDirectory, SaveError, Storage};
use crate::ui::SaveEntry;
use anyhow::{Context, Result};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, SystemTime};

/// The longest time between attempts to write an autosave that has failed.
const AUTOSAVE_RETRY_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) struct StorageWorker {
    storage: Storage,
    saves: SaveDirectory,
    autosaver: Autosaver,
    backend_commands: Sender<BackendCommand>,
    pack_commands: Sender<PackCommand>,
    events: Sender<BackendEvent>,
    /// The list that [`StorageCommand::RestoreCheckpoint`] indexes.
    listed_checkpoints: Option<Vec<Checkpoint>>,
    /// A checkpoint is being loaded, and its run is to be written even without a move.
    is_restoring: bool,
    last_autosave_path: Option<PathBuf>,
    /// The last attempt's error message, so that each cause is reported once.
    last_autosave_error: Option<String>,
}

impl StorageWorker {
    pub(crate) fn new(
        storage: Storage,
        backend_commands: Sender<BackendCommand>,
        pack_commands: Sender<PackCommand>,
        events: Sender<BackendEvent>,
    ) -> Self {
        let saves = SaveDirectory::new(storage.saves_directory.clone());
        Self {
            storage,
            autosaver: Autosaver::new(saves.clone()),
            saves,
            backend_commands,
            pack_commands,
            events,
            listed_checkpoints: None,
            is_restoring: false,
            last_autosave_path: None,
            last_autosave_error: None,
        }
    }

    /// Handles `commands` until told to stop, makes the final save, and returns the path of the last autosave.
    /// Returning unlocks the run's marker, which matters on Android, where the process outlives the game.
    pub(crate) fn run(
        mut self,
        commands: &Receiver<StorageCommand>,
        workers: &WorkerGroup,
    ) -> Result<Option<PathBuf>, SaveError> {
        let is_clean_exit = workers.catch_panic("storage", || self.handle_commands(commands)).unwrap_or_else(|| {
            // The panic stops the game, whose last snapshot is still to be written.
            for command in commands.iter().take_while(|command| !matches!(command, StorageCommand::Stop { .. })) {
                if matches!(command, StorageCommand::Autosave { .. } | StorageCommand::BeginRun { .. }) {
                    self.handle_command(command);
                }
            }
            false
        });
        self.flush_autosaves()?;
        if is_clean_exit {
            self.autosaver.end_runs();
        }
        Ok(self.last_autosave_path)
    }

    /// Returns the `is_clean_exit` of [`StorageCommand::Stop`].
    fn handle_commands(&mut self, commands: &Receiver<StorageCommand>) -> bool {
        loop {
            let first_command = match commands.recv_timeout(AUTOSAVE_RETRY_INTERVAL) {
                Ok(command) => Some(command),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return false,
            };
            // Only the last of the queued snapshots is written, so a slow disk builds no backlog.
            for command in first_command.into_iter().chain(commands.try_iter()) {
                if let StorageCommand::Stop { is_clean_exit } = command {
                    return is_clean_exit;
                }
                self.handle_command(command);
            }
            self.flush_autosaves().ok();
        }
    }

    fn send_event(&self, event: BackendEvent) {
        self.events.send(event).ok();
    }

    fn send_notification(&self, text: String) {
        self.send_event(BackendEvent::Notification(text));
    }

    fn handle_command(&mut self, command: StorageCommand) {
        match command {
            StorageCommand::BeginRun { start, claim } => self.begin_run(*start, claim),
            StorageCommand::Autosave { save, has_moves } => self.autosaver.submit(*save, has_moves, SystemTime::now()),
            StorageCommand::Flush { reply } => {
                self.flush_autosaves().ok();
                self.backend_commands.send(reply).ok();
            }
            StorageCommand::RelinquishRun => {
                self.flush_autosaves().ok();
                self.autosaver.end_runs();
                self.backend_commands.send(BackendCommand::RunRelinquished).ok();
            }
            StorageCommand::Save(save) => match self.saves.write_save(&save) {
                Ok(name) => self.send_notification(format!("Saved as {name}")),
                Err(error) => {
                    tracing::info!(error = error.describe_kind(), "could not write a save");
                    self.send_notification(format_save_error(&error));
                }
            },
            StorageCommand::ListSaves => self.send_save_list(),
            StorageCommand::ListCheckpoints => {
                let now = SystemTime::now();
                let checkpoints = self.list_checkpoints();
                let descriptions = checkpoints.iter().map(|checkpoint| checkpoint.describe(now)).collect();
                self.listed_checkpoints = Some(checkpoints);
                self.send_event(BackendEvent::CheckpointsListed(descriptions));
            }
            StorageCommand::RestoreCheckpoint(index) => self.restore_checkpoint(index),
            StorageCommand::FindCrashedSave => {
                if let Some(run) = self.saves.load_crashed_runs().next() {
                    let was_hosting = run.save.hosted_admission().is_some();
                    self.send_event(BackendEvent::CrashedSaveFound { name: run.name, was_hosting });
                }
            }
            StorageCommand::DismissCrashedSave(name) => self.saves.dismiss_crashed_run(&name),
            StorageCommand::DismissClaim => self.autosaver.dismiss_claim(),
            StorageCommand::Load { name, hosting } => {
                self.load_save(name, hosting);
            }
            StorageCommand::StoreTransfer(transfer) => {
                let attempt = transfer.attempt;
                let result = self.store_transfer(*transfer).map(Box::new);
                self.backend_commands.send(BackendCommand::TransferStored { attempt, result }).ok();
            }
            StorageCommand::ResolveTransfer(outcome) => self.autosaver.resolve_transfer(outcome),
            StorageCommand::DismissUnfinishedTransfers(passcode) => self.saves.dismiss_unfinished_transfers(passcode),
            StorageCommand::WriteSettings(settings) => {
                if let Err(error) = self.storage.write_settings(settings) {
                    tracing::info!(%error, "could not write the settings");
                    self.send_notification(format!("Can't keep the settings: {error}"));
                }
            }
            StorageCommand::WriteSelfTestReport(text) => {
                if let Err(error) = self.storage.write_self_test_report(&text) {
                    tracing::info!(%error, "could not write the self-test report");
                    self.send_notification(format!("Can't keep the report: {error}"));
                }
            }
            // `handle_commands` handles it.
            StorageCommand::Stop { .. } => {}
        }
    }

    fn begin_run(&mut self, start: Save, claim: Option<RunClaim>) {
        self.autosaver.begin_run(start, claim, SystemTime::now());
        if std::mem::take(&mut self.is_restoring) {
            self.autosaver.persist_run();
        }
    }

    /// Returns whether the save was loaded.
    fn load_save(&self, name: String, hosting: Option<NetworkOptions>) -> bool {
        match self.saves.load_save(&name) {
            Ok(save) => self.pack_commands.send(PackCommand::ResumeSave { name, save: save.into(), hosting }).is_ok(),
            Err(error) => {
                self.send_notification(format!("Can't load {name}: {error}"));
                self.send_save_list();
                false
            }
        }
    }

    fn list_checkpoints(&mut self) -> Vec<Checkpoint> {
        self.flush_autosaves().ok();
        self.autosaver.list_checkpoints()
    }

    fn restore_checkpoint(&mut self, index: usize) {
        let checkpoints = self.listed_checkpoints.clone().unwrap_or_else(|| self.list_checkpoints());
        match checkpoints.get(index) {
            Some(checkpoint) => self.is_restoring = self.load_save(checkpoint.name.clone(), None),
            None => {
                let (number, count) = (index + 1, checkpoints.len());
                self.send_notification(format!("refused: there is no checkpoint {number}, as the list has {count}"));
            }
        }
    }

    /// Writes a game that is being handed to this device, and its pack. Returns the game.
    fn store_transfer(&mut self, transfer: IncomingTransfer) -> Result<Save> {
        let IncomingTransfer { data, host_key, port, previous_host, .. } = transfer;
        let mut save: Save = crate::pack::parse_json(&data.save).map_err(anyhow::Error::msg)?;
        let admission = save.admission.as_mut().context("the game has no code")?;
        admission.transfer_host(host_key);
        admission.port = port;
        admission.is_hosting = true;
        // The sender must not choose a path on this device.
        save.pack = None;
        if !data.documents.is_empty() {
            save.pack =
                Some(self.storage.asset_cache.write_migrated_pack(&data, &self.storage.received_packs_directory)?);
        }
        let stored = Save { previous_host: Some(previous_host.to_string()), ..save.clone() };
        self.autosaver.store_transfer(stored, SystemTime::now())?;
        Ok(Save { previous_host: None, ..save })
    }

    fn send_save_list(&self) {
        let create_entry = |name: String| SaveEntry { pack_path: self.saves.read_pack_path(&name), name };
        self.send_event(BackendEvent::SavesListed(self.saves.list_saves().into_iter().map(create_entry).collect()));
    }

    /// Writes the pending autosaves. It reports a change of the result to the player, so a caller may ignore an error.
    fn flush_autosaves(&mut self) -> Result<(), SaveError> {
        let result = self.autosaver.flush();
        if let Some(path) = self.autosaver.last_autosave_path() {
            self.last_autosave_path = Some(path);
        }
        let error_message = result.as_ref().err().map(format_save_error);
        if error_message != self.last_autosave_error {
            match &result {
                Err(error) => tracing::info!("The game is not being saved: {}", error.describe_kind()),
                Ok(()) => tracing::info!("autosaves are being written again"),
            }
            self.last_autosave_error.clone_from(&error_message);
            self.send_event(BackendEvent::SaveErrorChanged(error_message));
        }
        result
    }
}

fn format_save_error(error: &SaveError) -> String {
    format!("The game is not being saved: {error}")
}
