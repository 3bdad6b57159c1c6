//! [`AppState`]: the state that the UI shares with the application, as opposed to the table state in the replica.
//!
//! Between frames the application writes its workers' results into [`LibraryState`], [`NetworkState`] and
//! [`NotificationState`], and drains the queue of [`UiRequest`]s that the panels have filled.

use crate::client::Settings;
use crate::draw::{InlineString, format_inline};
use crate::pack::PackSummary;
use crate::protocol::{Intent, Lobby, Passcode};
use crate::table::ActorId;
use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;

/// Shown to every player who joins a table.
pub const HOST_TRUST_NOTICE: &str = "The host's device holds every secret of this game.";

const MAX_CONSOLE_LINES: usize = 51;

/// An operation that the UI asks the application to perform.
#[derive(Clone, Debug, PartialEq)]
pub enum UiRequest {
    Save,
    ListSaves,
    ListCheckpoints,
    /// Returns to the checkpoint at this index of [`LibraryState::checkpoints`].
    RestoreCheckpoint(usize),
    /// Stops offering the crashed game whose autosave has this name.
    DismissCrashedSave(String),
    ListGames,
    /// Starts the pack at `path`, and also starts hosting if `host` is set.
    StartGame {
        path: PathBuf,
        variant: Option<String>,
        host: bool,
    },
    /// Adds a pack to the library, from a path or `github:owner/repo`.
    AddPack(String),
    /// The player has agreed to add these from their sources.
    AddMissingPacks(Vec<crate::pack::MissingPack>),
    /// Writes the current arrangement of pieces as the pack's scene.
    SaveScene,
    /// Loads the save with this name.
    LoadSave(String),
    /// Loads the save with this name and hosts it.
    LoadAndHost(String),
    Recenter,
    RunSelfTest,
    StartHosting,
    JoinByCode(Passcode),
    /// Joins the table at this index of [`NetworkState::nearby_tables`].
    JoinNearby(usize),
    Leave,
    /// Accepts the host's offer to become the new host.
    AcceptHostTransfer,
}

/// The local player's role in a multiplayer session.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ConnectionState {
    #[default]
    Offline,
    Hosting(Lobby),
    /// Connecting or reconnecting to a host, with a progress message.
    Connecting(String),
    /// A guest at a table, with its passcode if that is known.
    Joined(Option<Passcode>),
}

impl ConnectionState {
    /// Whether the table is simulated on this device: offline or hosting.
    pub(crate) fn is_local_host(&self) -> bool {
        matches!(self, Self::Offline | Self::Hosting(_))
    }
}

/// The actual state of the microphone's stream, independent of [`NetworkState::is_microphone_enabled`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum MicrophoneState {
    #[default]
    Closed,
    Running,
    Failed,
}

/// A save that can be loaded.
pub struct SaveEntry {
    pub name: String,
    /// The pack that the saved game was started from, if known.
    pub pack_path: Option<PathBuf>,
}

/// The autosave of a run that did not exit normally.
pub struct ResumableSave {
    pub name: String,
    pub was_hosted: bool,
}

/// An intent that is sent only if the player answers `question` with yes.
pub(crate) struct Confirmation {
    pub question: String,
    pub intent: Intent,
}

/// Everything outside the table that the panels show or change.
#[derive(Default)]
pub struct AppState {
    pub settings: Settings,
    pub library: LibraryState,
    pub network: NetworkState,
    pub notifications: NotificationState,
    /// Requests that the application has yet to handle.
    pub requests: Vec<UiRequest>,
    /// A yaw in radians that the client applies to the table at the end of the frame.
    pub pending_table_rotation: Option<f32>,
    /// The headset can show the real room.
    pub supports_passthrough: bool,
    /// The text of the last self-test's report.
    pub self_test_report: String,
    pub(crate) confirmation: Option<Confirmation>,
}

impl AppState {
    /// Returns the progress message of the most important operation in progress.
    pub fn format_status(&self) -> Option<InlineString> {
        let notifications = &self.notifications;
        if let ConnectionState::Connecting(progress) = &self.network.connection {
            Some(format_inline!("{progress}…"))
        } else if let Some(message) = &notifications.busy_message {
            Some(format_inline!("{message}"))
        } else if let Some(percent) = notifications.download_progress_percent {
            Some(format_inline!("Getting the game's pictures and models: {percent}%"))
        } else {
            notifications.texture_progress_percent.map(|percent| format_inline!("Preparing the pictures: {percent}%"))
        }
    }
}

/// The games and saves that the player can choose from.
#[derive(Default)]
pub struct LibraryState {
    /// Newest first.
    pub saves: Vec<SaveEntry>,
    /// A description of each checkpoint of the current game, newest first.
    pub checkpoints: Vec<String>,
    pub games: Vec<Arc<PackSummary>>,
    /// Packs on the device that are not in the library yet.
    pub downloaded_packs: Vec<PathBuf>,
    /// The library's directory, on a device that has no Downloads directory.
    pub packs_directory: Option<PathBuf>,
    /// The player has not chosen a game yet, so the welcome panel is shown.
    pub is_welcome_visible: bool,
    /// While this is set, a dialog offers to resume the save.
    pub resumable_save: Option<ResumableSave>,
}

impl LibraryState {
    /// Returns the sentence that tells the player which directory is searched for packs.
    pub fn describe_pack_location(&self) -> Cow<'static, str> {
        match &self.packs_directory {
            Some(directory) => format!("Or copy a pack's folder or zip into\n{}", directory.display()).into(),
            None if self.downloaded_packs.is_empty() => "Packs in your Downloads folder show here".into(),
            None => "Or choose from your Downloads folder".into(),
        }
    }
}

/// The connection, table discovery and voice chat.
#[derive(Default)]
pub struct NetworkState {
    /// Change it with [`Self::set_connection`].
    pub connection: ConnectionState,
    /// Whether the lookup service has the table's passcode. `None` until that is known.
    pub is_code_published: Option<bool>,
    /// The titles of the tables on the local network.
    pub nearby_tables: Vec<String>,
    /// Set in each frame that shows `nearby_tables`. Discovery runs only while it is set.
    pub is_discovery_requested: bool,
    /// The player has agreed to transmit their voice at this table.
    pub is_microphone_enabled: bool,
    pub microphone_state: MicrophoneState,
    /// The frame time, in seconds, of each player's last voice activity.
    pub last_voice_times: BTreeMap<ActorId, f64>,
    /// The dialog that asks whether to open the microphone at a new table is unanswered.
    pub is_join_prompt_pending: bool,
    /// The dialog that asks whether to become the host is unanswered.
    pub is_host_offer_pending: bool,
    /// The player has already been at this table, so a reconnection does not repeat the join prompt.
    has_joined_before: bool,
}

impl NetworkState {
    /// Sets `connection`, and updates the prompts and the microphone consent that depend on it.
    pub fn set_connection(&mut self, connection: ConnectionState) {
        match connection {
            ConnectionState::Offline => {
                self.is_microphone_enabled = false;
                self.is_join_prompt_pending = false;
                self.has_joined_before = false;
                self.is_code_published = None;
            }
            ConnectionState::Joined(_) => {
                self.is_join_prompt_pending |= !self.has_joined_before;
                self.has_joined_before = true;
            }
            ConnectionState::Hosting(_) => self.has_joined_before = true,
            ConnectionState::Connecting(_) => {}
        }
        self.is_host_offer_pending &= matches!(connection, ConnectionState::Joined(_));
        self.connection = connection;
    }

    /// Returns the label of the menu's microphone button.
    pub fn microphone_label(&self) -> &'static str {
        match self.microphone_state {
            _ if !self.is_microphone_enabled => "Microphone off",
            MicrophoneState::Closed => "Opening…",
            MicrophoneState::Running => "Microphone on",
            MicrophoneState::Failed => "No microphone",
        }
    }
}

/// Progress, errors and warnings to show to the player.
#[derive(Default)]
pub struct NotificationState {
    /// Describes the game or pack that is being opened or added.
    pub busy_message: Option<String>,
    /// The percentage of the game's textures that is ready.
    pub texture_progress_percent: Option<u64>,
    /// The percentage of the host's files that has been downloaded.
    pub download_progress_percent: Option<u64>,
    /// The most recent script output, oldest first. It is shown in edit mode.
    pub console_lines: VecDeque<String>,
    /// An error that stays visible until its cause is resolved.
    pub persistent_error: Option<String>,
    /// The battery level, while the host's low battery dialog is unanswered.
    pub low_battery_percent: Option<i32>,
}

impl NotificationState {
    /// Appends `line` to the console, discarding the oldest line if the console is full.
    pub fn push_console_line(&mut self, line: String) {
        self.console_lines.push_back(line);
        while self.console_lines.len() > MAX_CONSOLE_LINES {
            self.console_lines.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{ConnectionState, NetworkState};

    #[test]
    fn join_prompt_is_repeated_after_leaving_but_not_after_reconnecting() {
        let mut network = NetworkState::default();
        network.set_connection(ConnectionState::Joined(None));
        assert!(std::mem::take(&mut network.is_join_prompt_pending));

        network.set_connection(ConnectionState::Connecting(String::new()));
        network.set_connection(ConnectionState::Joined(None));
        assert!(!network.is_join_prompt_pending);

        network.set_connection(ConnectionState::Offline);
        network.set_connection(ConnectionState::Joined(None));
        assert!(network.is_join_prompt_pending);
    }
}
