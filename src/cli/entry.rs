//! The entry points. They install the log, run the parsed command, and report its failure as one sentence.

use super::args::{Command, PlayArgs, TableArgs, parse_command};
use super::{check, doctor, pack_commands, screenshot};
use crate::app::{
    FailureOutputs, LaunchMode, LaunchOptions, Lifecycle, MultiplayerOptions, PlatformContext, create_seed,
    launch_game, report_failure,
};
use crate::diagnostics;
use crate::sim::Sim;
use crate::storage::Storage;
use crate::xr::{self, Runtime};
use anyhow::{Result, anyhow, bail};
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

/// Runs the command in the process's arguments, on a desktop.
pub fn main() -> ExitCode {
    xr::disable_loader_logging();
    crate::platform::initialize_process();
    let connect_runtime = &|exclusions: &_| Runtime::connect(&(), exclusions);
    let platform = PlatformContext { connect_runtime, lifecycle: Lifecycle::default(), options_file: None };
    run_on_platform(platform, std::env::args_os())
}

/// Runs the command in `arguments`, whose first is the program's name.
pub fn run_on_platform(mut platform: PlatformContext, arguments: impl IntoIterator<Item: Into<OsString>>) -> ExitCode {
    let log_path = Storage::from_default_directories().self_test_report_path.with_file_name("baize.log");
    let parsed = parse_command(arguments.into_iter().map(Into::into).collect(), platform.options_file.as_deref());
    // Only a device without a terminal gets an error here.
    let (log_filter, mut outputs) = match parsed.as_ref().map(Command::device_args) {
        Err(_) => (diagnostics::DEFAULT_FILTER.parse().ok(), FailureOutputs { headset: true, dialog: false }),
        Ok(None) => (None, FailureOutputs::default()),
        Ok(Some((device, headless))) => {
            let headset = device.xr && !io::stderr().is_terminal();
            (Some(device.log.clone()), FailureOutputs { headset, dialog: !headless })
        }
    };
    let has_log = log_filter.is_some();
    diagnostics::install(log_filter);
    if has_log {
        diagnostics::open_log(log_path.clone());
    }
    let result = catch_unwind(AssertUnwindSafe(|| run_command(&mut platform, parsed?)))
        .unwrap_or_else(|_| Err(anyhow!("Baize met an internal error, and stopped.")));
    if let Err(failure) = &result {
        outputs.headset |= matches!(failure.downcast_ref(), Some(xr::Error::Runtime { .. }));
        report_failure(failure, &log_path, outputs, &mut platform);
    }
    diagnostics::flush_log();
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run_command(platform: &mut PlatformContext, command: Command) -> Result<()> {
    match command {
        Command::Play(play) => start_game(platform, LaunchMode::Play, play, MultiplayerOptions::default())?,
        Command::Host { play, multiplayer, fresh } => {
            start_game(platform, LaunchMode::Host { fresh }, play, multiplayer.into())?
        }
        Command::Join { invite, seed, device, multiplayer } => {
            let play = PlayArgs { table: TableArgs { game: None, variant: None, seed }, device };
            start_game(platform, LaunchMode::Join(invite.concat().parse()?), play, multiplayer.into())?;
        }
        Command::Screenshot(args) => screenshot::save_screenshot(&args)?,
        Command::Check { game, variant } => check::check_game(&game, variant.as_deref())?,
        Command::New { directory, sources } => pack_commands::create_pack(&directory, &sources)?,
        Command::Add { source, yes } => pack_commands::add_pack(&source, yes)?,
        Command::List => pack_commands::list_games(),
        Command::Doctor => doctor::run_doctor(),
        Command::Sim(table) => run_sim(&table)?,
    }
    Ok(())
}

fn start_game(
    platform: &mut PlatformContext,
    mode: LaunchMode,
    play: PlayArgs,
    multiplayer: MultiplayerOptions,
) -> Result<()> {
    let PlayArgs { table, device } = play;
    let loaded_game = table.open_game()?;
    let options = LaunchOptions {
        mode,
        is_game_named: table.game.is_some(),
        seed: table.seed,
        device: device.into(),
        multiplayer,
    };
    launch_game(platform, loaded_game, options)
}

fn run_sim(table: &TableArgs) -> Result<()> {
    let mut sim = Sim::new(table.open_game()?.save, create_seed(table.seed)?);
    sim.serve_requests(io::stdin().lock(), io::stdout().lock())?;
    if let Some(expectation) = &sim.failed_expectation {
        bail!("An expectation was not met: {expectation}.");
    }
    Ok(())
}
