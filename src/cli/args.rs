//! The commands and flags, their parsing, and their conversion to `app`'s options.
//!
//! Clap prints the doc comments of commands and fields as help, and derives each flag from its field's name.

use super::options_file::read_options_file;
use crate::app::{DescribeError, DeviceOptions, LoadedGame, MultiplayerOptions};
use crate::diagnostics;
use crate::net::{RelayUrl, RouteConfig};
use crate::render::Quality;
use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use tracing_subscriber::filter::Targets;

/// A VR tabletop. With no command, it plays.
#[derive(Parser)]
#[command(name = "baize", version, args_conflicts_with_subcommands = true, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    play: PlayArgs,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Play: in the headset if an OpenXR runtime answers, else in a window
    Play(PlayArgs),
    /// Play, open to other players, and print the invite
    Host {
        #[command(flatten)]
        play: PlayArgs,
        #[command(flatten)]
        multiplayer: MultiplayerArgs,
        /// Start anew even if hosting this game was cut short
        #[arg(long)]
        fresh: bool,
    },
    /// Join a table
    Join {
        /// Its short code, or the text that its host printed
        #[arg(required = true)]
        invite: Vec<String>,
        /// Fix every shuffle and roll of the sandbox that you are left in afterwards
        #[arg(long)]
        seed: Option<u64>,
        #[command(flatten)]
        device: DeviceArgs,
        #[command(flatten)]
        multiplayer: MultiplayerArgs,
    },
    /// Run the host without a display, driven by JSON lines on standard input
    Sim(TableArgs),
    /// Draw the table as its first seat sees it
    Screenshot(ScreenshotArgs),
    /// Load a game and list its problems
    Check {
        /// A game's name, a pack's folder or zip, or a save
        game: String,
        /// One of the variants that the pack lists
        #[arg(long)]
        variant: Option<String>,
    },
    /// Start a pack
    New {
        /// The folder to make
        #[arg(value_name = "FOLDER")]
        directory: PathBuf,
        /// CSVs and folders of images to become decks, images to become boards, and GLBs to become pieces
        sources: Vec<PathBuf>,
    },
    /// Add a pack to the library
    Add {
        /// A folder, a zip or github:owner/repo
        source: String,
        /// Also add the table and the room that the game names, without asking
        #[arg(long, short)]
        yes: bool,
    },
    /// List the bundled games and the library
    List,
    /// Say what was found of runtime, GPU and audio, and how to mend what is missing
    Doctor,
}

#[derive(Args)]
pub(super) struct TableArgs {
    /// A game's name, a pack's folder or zip, or a save [default: sandbox]
    pub game: Option<String>,
    /// One of the variants that the pack lists
    #[arg(long)]
    pub variant: Option<String>,
    /// Fix every shuffle and roll
    #[arg(long)]
    pub seed: Option<u64>,
}

impl TableArgs {
    pub(super) fn open_game(&self) -> Result<LoadedGame> {
        LoadedGame::open_variant(self.game.as_deref().unwrap_or("sandbox"), self.variant.as_deref())
    }
}

#[derive(Args)]
pub(super) struct PlayArgs {
    #[command(flatten)]
    pub table: TableArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
}

#[derive(Args)]
pub(super) struct MultiplayerArgs {
    /// With no display or sound
    #[arg(long, conflicts_with_all = ["xr", "desktop", "mirror", "self_test", "record_input"])]
    pub headless: bool,
    /// Take commands on standard input
    #[arg(long, requires = "headless")]
    pub console: bool,
    /// What the others call you, in place of the name in your settings
    #[arg(long)]
    pub name: Option<String>,
    #[command(flatten)]
    routes: RouteArgs,
}

#[derive(Args)]
struct RouteArgs {
    /// Use this address only, with no relay or look-up unless they are given too
    #[arg(long, value_name = "ADDRESS:PORT")]
    bind: Option<SocketAddr>,
    /// An iroh relay, in place of the public ones
    #[arg(long, value_name = "URL")]
    relay: Option<RelayUrl>,
    /// A pkarr service that turns codes into tables, in place of the public one
    #[arg(long, value_name = "URL")]
    lookup: Option<RelayUrl>,
    /// Send everything through the relay, so that no other player learns your address
    #[arg(long, conflicts_with = "bind")]
    relay_only: bool,
}

#[derive(Args)]
pub(super) struct DeviceArgs {
    /// Play in the headset, or fail
    #[arg(long, conflicts_with = "desktop")]
    pub xr: bool,
    /// Play in a window
    #[arg(long)]
    pub desktop: bool,
    /// Show what the headset sees in a window too
    #[arg(long, conflicts_with = "desktop")]
    pub mirror: bool,
    /// Test the runtime, frame times, input and audio for 20 seconds, print a report and stop
    #[arg(long)]
    pub self_test: bool,
    /// `low` has no MSAA, shadows or room, for software drivers
    #[arg(long, default_value = "high", value_parser = parse_quality)]
    pub quality: Quality,
    /// Write events, sounds and frame statistics to this file as JSON lines
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Write your head and hands to this file, as requests that `baize sim` replays
    #[arg(long, value_name = "FILE")]
    pub record_input: Option<PathBuf>,
    /// Which events go to baize.log, such as `info,wgpu_core=debug`
    #[arg(long, value_name = "FILTER", default_value = diagnostics::DEFAULT_FILTER)]
    pub log: Targets,
    /// Leave these OpenXR extensions or interaction profiles unused, such as XR_KHR_visibility_mask
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub xr_without: Vec<String>,
}

#[derive(Args)]
pub(super) struct ScreenshotArgs {
    #[command(flatten)]
    pub table: TableArgs,
    /// The PNG to write
    #[arg(long = "out", value_name = "FILE")]
    pub output_path: PathBuf,
    /// `low` has no MSAA, shadows or room
    #[arg(long, default_value = "high", value_parser = parse_quality)]
    pub quality: Quality,
    /// Leave out the panels and the tags over the pieces
    #[arg(long = "bare")]
    pub hide_ui: bool,
    /// Look at the table and its room from behind the first seat
    #[arg(long)]
    pub overview: bool,
    /// In pixels
    #[arg(long, default_value_t = 1600, value_parser = 16..=8192)]
    pub width: i64,
    /// In pixels
    #[arg(long, default_value_t = 900, value_parser = 16..=8192)]
    pub height: i64,
}

fn parse_quality(name: &str) -> Result<Quality, &'static str> {
    Quality::from_name(name).ok_or("use low or high")
}

impl Command {
    /// Returns the device flags of a command that plays, and whether it is headless.
    pub(super) fn device_args(&self) -> Option<(&DeviceArgs, bool)> {
        match self {
            Self::Play(play) => Some((&play.device, false)),
            Self::Host { play, multiplayer, .. } => Some((&play.device, multiplayer.headless)),
            Self::Join { device, multiplayer, .. } => Some((device, multiplayer.headless)),
            _ => None,
        }
    }
}

impl From<DeviceArgs> for DeviceOptions {
    fn from(args: DeviceArgs) -> Self {
        let DeviceArgs { xr, desktop, mirror, self_test, quality, trace, record_input, log: _, xr_without } = args;
        Self {
            xr,
            desktop,
            mirror,
            self_test,
            quality,
            trace_path: trace,
            input_recording_path: record_input,
            xr_exclusions: xr_without,
        }
    }
}

impl From<MultiplayerArgs> for MultiplayerOptions {
    fn from(args: MultiplayerArgs) -> Self {
        let MultiplayerArgs { headless, console, name, routes: RouteArgs { bind, relay, lookup, relay_only } } = args;
        Self { headless, console, player_name: name, routes: RouteConfig { bind, relay, lookup, relay_only } }
    }
}

/// Parses the arguments in `options_file` and then `arguments`, whose first is the program's name. Without a file,
/// a usage error ends the process.
pub(super) fn parse_command(mut arguments: Vec<OsString>, options_file: Option<&Path>) -> Result<Command> {
    let Cli { command, play } = match options_file {
        None => Cli::parse_from(arguments),
        Some(path) => {
            let describe = |cause: &str| format!("The options in {} can't be used: {cause}.", path.display());
            let options = read_options_file(path).describe_error(|error| describe(&error.to_string()))?;
            arguments.splice(1..1, options);
            Cli::try_parse_from(arguments).describe_error(|error| {
                let text = error.to_string();
                let first_paragraph = text.split("\n\n").next().unwrap_or_default();
                describe(first_paragraph.trim_start_matches("error: "))
            })?
        }
    };
    Ok(command.unwrap_or(Command::Play(play)))
}
