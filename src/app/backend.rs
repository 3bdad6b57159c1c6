//! Starts and stops the simulation thread, the storage worker and the pack worker. They are separate threads so that
//! neither a frame nor a tick waits for the disk. [`Backend`] holds the frame thread's ends of their channels.

use super::messages::{BackendCommand, BackendEvent, PackCommand, StorageCommand};
use super::output::print_data_line;
use super::pack_worker::PackWorker;
use super::simulation_context::{SimulationChannels, SimulationContext};
use super::simulation_thread::run_simulation;
use super::storage_worker::StorageWorker;
use super::worker::WorkerGroup;
use crate::audio::VoiceCommand;
use crate::net::{self, LocalChannel};
use crate::protocol::{Request, Update};
use crate::storage::{RunClaim, Save, SaveError, Storage};
use crate::table::RandomSeed;
use anyhow::{Result, bail};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

pub(crate) struct BackendConfig {
    /// The game for playing alone or hosting.
    pub save: Save,
    /// The crashed run that `save` is from, if `baize host` has chosen one.
    pub claim: Option<RunClaim>,
    pub seed: RandomSeed,
    pub initial_command: Option<BackendCommand>,
    /// Absent on a device that neither draws nor plays sound.
    pub voice_commands: Option<Sender<VoiceCommand>>,
    pub workers: WorkerGroup,
}

pub(crate) struct Backend {
    pub channel: LocalChannel<Request, Update>,
    pub commands: Sender<BackendCommand>,
    storage_commands: Sender<StorageCommand>,
    pack_commands: Sender<PackCommand>,
    pub events: Receiver<BackendEvent>,
    /// The player did not choose to stop, so the game is offered at the next start.
    pub was_interrupted: bool,
    workers: WorkerGroup,
    /// A headless device prints the path of its last autosave when it stops.
    is_headless: bool,
    /// Both are `Some` until the backend is stopped.
    simulation_thread: Option<JoinHandle<bool>>,
    storage_thread: Option<JoinHandle<Result<Option<PathBuf>, SaveError>>>,
}

impl Backend {
    pub(crate) fn start(config: BackendConfig, storage: Storage) -> Self {
        let BackendConfig { save, claim, seed, initial_command, voice_commands, workers } = config;
        let is_headless = voice_commands.is_none();
        let (client_channel, host_channel) = net::create_channel_pair();
        let (commands, command_receiver) = channel();
        let (storage_commands, storage_receiver) = channel();
        let (pack_commands, pack_receiver) = channel();
        let (event_sender, events) = channel();
        let is_resumed = claim.is_some() && save.hosted_admission().is_some();
        storage_commands.send(StorageCommand::BeginRun { start: save.clone().into(), claim }).ok();
        if initial_command.is_none() {
            storage_commands.send(StorageCommand::FindCrashedSave).ok();
        }
        let channels = SimulationChannels {
            client: host_channel,
            commands: command_receiver,
            events: event_sender.clone(),
            storage_commands: storage_commands.clone(),
            pack_commands: pack_commands.clone(),
            voice_commands,
        };
        let context = SimulationContext::new(channels, storage.clone(), workers.clone());
        let pack_worker = PackWorker::new(storage.clone(), commands.clone(), event_sender.clone(), !is_headless);
        let storage_worker = StorageWorker::new(storage, commands.clone(), pack_commands.clone(), event_sender);
        // This thread is never joined, as a download may take minutes.
        workers.spawn("packs", move || pack_worker.run(&pack_receiver));
        let simulation_thread =
            workers.spawn("simulation", move || run_simulation(context, save, seed, is_resumed, initial_command));
        let storage_group = workers.clone();
        let storage_thread = workers.spawn("storage", move || storage_worker.run(&storage_receiver, &storage_group));
        Self {
            channel: client_channel,
            commands,
            storage_commands,
            pack_commands,
            events,
            was_interrupted: false,
            workers,
            is_headless,
            simulation_thread: Some(simulation_thread),
            storage_thread: Some(storage_thread),
        }
    }

    pub(crate) fn send_command(&self, command: BackendCommand) {
        self.commands.send(command).ok();
    }

    pub(crate) fn send_storage_command(&self, command: StorageCommand) {
        self.storage_commands.send(command).ok();
    }

    pub(crate) fn send_pack_command(&self, command: PackCommand) {
        self.pack_commands.send(command).ok();
    }

    /// Returns whether the game is to be offered again at the next start.
    fn is_interrupted(&self) -> bool {
        self.was_interrupted || self.workers.fatal_event().is_some()
    }

    /// Stops the threads, and waits for the final save. Fails if that does, or if a thread has panicked. The run's
    /// marker then stays, so that the game can be resumed.
    pub(crate) fn stop(&mut self) -> Result<()> {
        let Some((simulation_thread, storage_thread)) = self.simulation_thread.take().zip(self.storage_thread.take())
        else {
            return Ok(());
        };
        self.send_command(BackendCommand::Stop { is_interrupted: self.is_interrupted() || std::thread::panicking() });
        // A failed join is a panic, which `workers` has recorded.
        let has_last_state = simulation_thread.join().unwrap_or(false);
        let is_clean_exit = !self.is_interrupted() && !std::thread::panicking();
        self.send_storage_command(StorageCommand::Stop { is_clean_exit });
        let save_result = storage_thread.join().ok().filter(|_| has_last_state);
        if let Some(Ok(Some(path))) = &save_result
            && self.is_headless
        {
            print_data_line(format_args!("saved: {}", path.display()));
        }
        let outcome = match &save_result {
            Some(Ok(None)) => String::new(),
            Some(Ok(Some(_))) => "The game was saved, and the next start can resume it.".into(),
            Some(Err(error)) => {
                format!("The game could not be saved: {}. Its earlier autosaves are kept.", error.describe_kind())
            }
            None => "The game could not be saved. Its earlier autosaves are kept.".into(),
        };
        match self.workers.fatal_event() {
            Some(panic) => bail!("{panic} {outcome}"),
            None if matches!(save_result, Some(Ok(_))) => Ok(()),
            None => bail!(outcome),
        }
    }
}

/// Saves the game if the frame thread unwinds before it has called [`Backend::stop`].
impl Drop for Backend {
    fn drop(&mut self) {
        if let Err(error) = self.stop() {
            tracing::warn!("{error}");
        }
    }
}
