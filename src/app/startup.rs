//! Starts a game from its [`LaunchOptions`], and runs it on the calling thread until it stops.

use super::backend::BackendConfig;
use super::error_context::DescribeError;
use super::frame_loop::run_frame_loop;
use super::frontend::StartupState;
use super::game_loader::{LoadedGame, create_seed};
use super::headless::run_headless;
use super::input_recorder::InputRecorder;
use super::messages::BackendCommand;
use super::options::{LaunchMode, LaunchOptions};
use super::output::print_error_line;
use super::platform_context::PlatformContext;
use super::stop_signals::register_stop_signals;
use super::trace::TraceWriter;
use super::worker::WorkerGroup;
use crate::client::Settings;
use crate::storage::{HostRequest, SaveDirectory, Storage};
use anyhow::Result;
use std::path::Path;
use std::sync::atomic::Ordering;

/// Runs `loaded_game` until the player or a signal stops it. A panic in one of its threads is returned as an error.
pub(crate) fn launch_game(
    platform: &mut PlatformContext,
    mut loaded_game: LoadedGame,
    options: LaunchOptions,
) -> Result<()> {
    let LaunchOptions { mode, is_game_named, seed, device, multiplayer } = options;
    let storage = Storage::from_default_directories();
    let stop_requested = register_stop_signals()?;
    let workers = WorkerGroup::default();
    let trace = device.trace_path.as_deref().map(|path| create_trace(path, &workers)).transpose()?;
    let input_recorder = device.input_recording_path.as_deref().map(create_input_recorder).transpose()?;
    let settings = load_settings(&storage);
    let mut claim = None;
    let initial_command = match mode {
        LaunchMode::Play => None,
        LaunchMode::Join(invite) => Some(BackendCommand::Join(invite, multiplayer.resolve_with(&settings)?)),
        LaunchMode::Host { fresh } => {
            let request = HostRequest {
                save: &loaded_game.save,
                is_game_named,
                port: multiplayer.routes.bind.map(|address| address.port()).filter(|port| *port != 0),
                received_packs_directory: &storage.received_packs_directory,
            };
            let saves = SaveDirectory::new(storage.saves_directory.clone());
            if loaded_game.is_from_save() {
                claim = saves.claim_run_of_save(&loaded_game.save);
            } else if !fresh && let Some((run, run_claim)) = saves.claim_hosted_run(&request) {
                let name = run.name;
                print_error_line(format_args!(
                    "Resuming {name}, as hosting did not end properly. --fresh starts anew instead."
                ));
                loaded_game = LoadedGame::from(run.save);
                claim = Some(run_claim);
            }
            let mut network = multiplayer.resolve_with(&settings)?;
            if multiplayer.headless {
                network.player_name = None;
            }
            Some(BackendCommand::StartHosting(network))
        }
    };
    let backend_config = BackendConfig {
        save: loaded_game.save.clone(),
        claim,
        seed: create_seed(seed)?,
        initial_command,
        voice_commands: None,
        workers: workers.clone(),
    };
    let should_stop = || stop_requested.load(Ordering::Relaxed) || workers.fatal_event().is_some();
    if multiplayer.headless {
        run_headless(backend_config, storage, trace, multiplayer.console, should_stop)?;
    } else {
        let show_welcome = !is_game_named && backend_config.initial_command.is_none();
        let state =
            StartupState { backend_config, loaded_game, storage, settings, trace, input_recorder, show_welcome };
        run_frame_loop(platform, state, &device, &multiplayer, &should_stop)?;
    }
    Ok(workers.check_health()?)
}

fn create_trace(path: &Path, workers: &WorkerGroup) -> Result<TraceWriter> {
    TraceWriter::create(path, workers)
        .describe_error(|error| format!("The trace {} can't be written: {error}.", path.display()))
}

fn create_input_recorder(path: &Path) -> Result<InputRecorder> {
    InputRecorder::create(path)
        .describe_error(|error| format!("The input recording {} can't be written: {error}.", path.display()))
}

/// Returns the stored settings, or the defaults with a warning if they can't be read.
fn load_settings(storage: &Storage) -> Settings {
    let settings = storage.read_settings().unwrap_or_else(|error| {
        tracing::warn!("ignoring {}: {error}", storage.settings_path.display());
        Settings::default()
    });
    settings.clamped()
}
