//! The enums that the threads send to each other, one for each channel.
//!
//! | Message | From | To |
//! |---|---|---|
//! | [`BackendCommand`] | Frame thread, pack and storage workers, voice capture | Simulation thread |
//! | [`BackendEvent`] | Simulation thread and its workers | Frame thread |
//! | [`StorageCommand`] | Frame and simulation threads | Storage worker |
//! | [`PackCommand`] | Frame and simulation threads, storage worker | Pack worker |
//! | [`TextureCommand`] | Frame thread | Texture worker |
//! | [`TextureEvent`] | Texture worker | Frame thread |
//! | [`TraceRecord`] | Frame thread | Trace writer |
//! | [`LifecycleEvent`] | Android's activity thread | Frame thread |
//! | [`PlatformRequest`] | Frame thread | Android's activity thread |
//!
//! A send fails only if the receiving thread has stopped. Senders ignore that, as `worker` reports a panic.

use super::options::NetworkOptions;
use crate::client::Settings;
use crate::net::{Invite, LanTable};
use crate::pack::{Assets, PackSummary, SharedFiles, SoundSet};
use crate::protocol::{DevicePublicKey, HostMigrationData, Passcode, VoicePacket};
use crate::render::GpuAssets;
use crate::storage::{RunClaim, Save, TransferOutcome};
use crate::table::{ActorId, AssetId, Game, PieceKind};
use crate::ui::{ConnectionState, SaveEntry};
use glam::Vec3;
use serde_json::Value;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) enum BackendCommand {
    Save,
    /// Autosaves now, if the game has changed since the last autosave.
    Autosave,
    LoadGame(Box<Save>),
    StartHosting(NetworkOptions),
    Join(Invite, NetworkOptions),
    /// Stops hosting or leaves the host, and returns to the local game.
    Leave,
    /// Accepts the host's offer to take the table over.
    AcceptHostMigration,
    /// Answers [`StorageCommand::StoreTransfer`] with the game, once it is on disk.
    TransferStored {
        attempt: u32,
        result: anyhow::Result<Box<Save>>,
    },
    /// Answers [`StorageCommand::RelinquishRun`].
    RunRelinquished,
    /// Prints the invite, now that a crash would not lose its code.
    PrintInvite(Invite),
    SetDiscoveryEnabled(bool),
    /// The device has woken or may be on another network. The endpoint can't detect that on Android.
    NetworkChanged,
    SendVoice(VoicePacket),
    SetSharedFiles(SharedFiles),
    /// Gives the initial state that the pack at `pack_path` defines.
    SetAuthoredGame {
        pack_path: PathBuf,
        game: Box<Game>,
    },
    /// The pack at `pack_path` was edited, which changed its initial state from `previous` to `current`.
    HotReload {
        pack_path: PathBuf,
        previous: Box<Game>,
        current: Box<Game>,
    },
    /// Saves the edited arrangement as the pack's scene.
    SaveScene,
    /// The scene was saved. `pack_path` is new if the pack had to be copied.
    SceneSaved {
        pack_path: PathBuf,
        game: Box<Game>,
    },
    /// If `is_interrupted`, the last autosave keeps the table open, with its code and seats.
    Stop {
        is_interrupted: bool,
    },
}

pub(crate) enum BackendEvent {
    Notification(String),
    /// The reason why saving fails, or `None` once it works.
    SaveErrorChanged(Option<String>),
    SavesListed(Vec<SaveEntry>),
    /// A description of each checkpoint, newest first.
    CheckpointsListed(Vec<String>),
    GamesListed {
        /// The bundled games and the library.
        games: Vec<PackSummary>,
        /// The packs in the Downloads directory.
        downloads: Vec<PathBuf>,
        /// The library's directory, if there is no Downloads directory.
        packs_directory: Option<PathBuf>,
    },
    /// The pack worker's progress message, or `None` when it has finished.
    BusyStatus(Option<String>),
    /// The reason why a pack command or a hot reload failed.
    PackError(String),
    ConsoleLine(String),
    /// The last autosave of a run that crashed.
    CrashedSaveFound {
        name: String,
        was_hosting: bool,
    },
    AssetsLoaded(Assets),
    SoundsLoaded(Vec<SoundSet>),
    ConnectionStateChanged(ConnectionState),
    DiscoverabilityChanged(bool),
    NearbyTablesChanged(Vec<LanTable>),
    /// The images that are still to be downloaded.
    PendingImages(Vec<AssetId>),
    /// The percentage of the host's files that has arrived, or `None` when the download has ended.
    DownloadProgress(Option<u64>),
    VoiceActivity(ActorId),
    HostMigrationOffered,
    /// A dedicated host has handed the table over, and stops. The message is for the user.
    HostTransferred(String),
    /// Hosting or joining has failed, or the host has closed the connection. The message is for the user.
    SessionFailed(String),
}

/// A game that its host is handing to this device.
pub(crate) struct IncomingTransfer {
    pub attempt: u32,
    pub data: HostMigrationData,
    /// The key and the port of this device's endpoint.
    pub host_key: DevicePublicKey,
    pub port: u16,
    pub previous_host: Invite,
}

pub(crate) enum StorageCommand {
    /// A game has begun at `start`. `claim` is the crashed run that it resumes, if that has been claimed already.
    BeginRun {
        start: Box<Save>,
        claim: Option<RunClaim>,
    },
    /// `has_moves` is whether a player has acted since the run began.
    Autosave {
        save: Box<Save>,
        has_moves: bool,
    },
    /// Attempts the pending autosaves, and then sends `reply` to the simulation thread.
    Flush {
        reply: BackendCommand,
    },
    /// Attempts the pending autosaves and ends the run, so that a crash does not resume a table that was handed over.
    RelinquishRun,
    StoreTransfer(Box<IncomingTransfer>),
    ResolveTransfer(TransferOutcome),
    /// This device has joined the table with this code, so it must not resume an unfinished hand-over of it.
    DismissUnfinishedTransfers(Passcode),
    Save(Box<Save>),
    ListSaves,
    ListCheckpoints,
    /// Loads the checkpoint at this index of the last list.
    RestoreCheckpoint(usize),
    FindCrashedSave,
    /// Stops offering the crashed run that has the autosave of this name.
    DismissCrashedSave(String),
    /// Stops offering the crashed run that the current game was resumed from.
    DismissClaim,
    /// Loads the save called `name`, and then hosts it if `hosting` is given.
    Load {
        name: String,
        hosting: Option<NetworkOptions>,
    },
    WriteSettings(Settings),
    WriteSelfTestReport(String),
    /// Unless `is_clean_exit`, the last autosave is offered at the next start.
    Stop {
        is_clean_exit: bool,
    },
}

pub(crate) enum PackCommand {
    /// Starts the game of the pack at `path`, and then hosts it if `hosting` is given.
    StartGame {
        path: PathBuf,
        variant: Option<String>,
        hosting: Option<NetworkOptions>,
    },
    /// Starts `save`, which is called `name`, and then hosts it if `hosting` is given.
    ResumeSave {
        name: String,
        save: Box<Save>,
        hosting: Option<NetworkOptions>,
    },
    /// Watches this game's pack for edits, in place of the last one.
    WatchPack(Box<Save>),
    /// Loads the game's models, images and sounds.
    LoadAssets(Box<Save>),
    /// Lists the files that the game's guests may download.
    CollectSharedFiles(Box<Save>),
    ListGames,
    /// Adds the pack at a path or a GitHub address to the library.
    AddPack(String),
    AddMissingPacks(Vec<crate::pack::MissingPack>),
    /// Writes the game's pieces as its pack's scene. `initial_game` is the version of the pack that was edited.
    SaveScene {
        game: Game,
        initial_game: Option<Box<Game>>,
    },
}

pub(crate) enum TextureCommand {
    AddAssets(Assets),
    EvictCloseUps,
}

pub(crate) enum TextureEvent {
    /// Images that the streamer has yet to encode.
    PendingImages(Vec<AssetId>),
    /// `assets` are on the GPU. `progress_percent` is `None` once the streamer is idle.
    Uploaded { assets: GpuAssets, progress_percent: Option<u64> },
}

pub(crate) enum TraceRecord {
    Plain(Value),
    /// There are many `pieces`, so the writer's thread serializes them, as the `objects` of `line`.
    Frame {
        line: Value,
        pieces: Vec<TracedPiece>,
    },
}

pub(crate) struct TracedPiece {
    pub name: Arc<str>,
    pub kind: PieceKind,
    /// In metres, in stage space.
    pub position: Vec3,
}

/// A notification from the operating system.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LifecycleEvent {
    /// The program may be frozen or killed at any moment from now on.
    Paused,
    Resumed,
    LowMemory,
    /// The game must end, and is offered again at the next start.
    Destroyed,
    Battery {
        percent: i32,
        charging: bool,
    },
    /// The answer to [`PlatformRequest::MicrophonePermission`].
    MicrophonePermission(bool),
}

/// A request to the operating system.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PlatformRequest {
    MicrophonePermission,
    /// Acquires or releases the lock without which Wi-Fi drops multicast DNS packets.
    MulticastLock(bool),
}
