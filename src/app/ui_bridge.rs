//! Connects the UI to the backend. Once a frame, [`UiBridge`] turns the UI's requests into commands for the other
//! threads, and applies their events to the UI's state.

use super::backend::Backend;
use super::messages::{BackendCommand, BackendEvent, PackCommand, StorageCommand};
use super::options::{MultiplayerOptions, NetworkOptions};
use super::output::print_error_line;
use super::texture_worker::TextureWorker;
use super::worker::describe_thread_failure;
use crate::audio::{AudioSystem, MicrophoneStatus};
use crate::client::{Client, Settings};
use crate::net::LanTable;
use crate::ui::{MicrophoneState, Ui, UiRequest};
use std::mem::replace;

/// An error's toast stays this much longer than others.
const ERROR_TOAST_EXTRA_SECONDS: f64 = 4.0;

pub(crate) struct UiBridge {
    multiplayer_options: MultiplayerOptions,
    nearby_tables: Vec<LanTable>,
    /// This and the two flags are the values that were last sent, so that only changes are.
    settings: Settings,
    is_browsing: bool,
    is_microphone_enabled: bool,
}

impl UiBridge {
    pub(crate) fn new(settings: Settings, multiplayer_options: MultiplayerOptions) -> Self {
        Self {
            multiplayer_options,
            nearby_tables: Vec::new(),
            settings,
            is_browsing: false,
            is_microphone_enabled: false,
        }
    }

    /// Sends the UI's pending requests, and any change of settings, discovery or microphone state.
    pub(crate) fn dispatch_requests(
        &mut self,
        ui: &mut Ui,
        backend: &Backend,
        audio: &AudioSystem,
        is_microphone_open: bool,
        now: f64,
    ) {
        for request in std::mem::take(&mut ui.app_state.requests) {
            self.dispatch_request(request, ui, backend, now);
        }
        let app_state = &ui.app_state;
        if self.settings != app_state.settings {
            self.settings = app_state.settings.clone();
            backend.send_storage_command(StorageCommand::WriteSettings(app_state.settings.clone()));
        }
        if replace(&mut self.is_browsing, app_state.network.is_discovery_requested)
            != app_state.network.is_discovery_requested
        {
            backend.send_command(BackendCommand::SetDiscoveryEnabled(app_state.network.is_discovery_requested));
        }
        if replace(&mut self.is_microphone_enabled, is_microphone_open) != is_microphone_open {
            let commands = backend.commands.clone();
            let send_voice = Box::new(move |packet| {
                commands.send(BackendCommand::SendVoice(packet)).ok();
            });
            audio.set_microphone(is_microphone_open.then_some(send_voice));
        }
    }

    /// Returns `None`, and shows the error, if the settings are invalid.
    fn resolve_network_options(&self, ui: &mut Ui, now: f64) -> Option<NetworkOptions> {
        match self.multiplayer_options.resolve_with(&ui.app_state.settings) {
            Ok(options) => Some(options),
            Err(error) => {
                ui.show_toast(error.to_string(), now);
                None
            }
        }
    }

    fn dispatch_request(&self, request: UiRequest, ui: &mut Ui, backend: &Backend, now: f64) {
        match request {
            UiRequest::Save => backend.send_command(BackendCommand::Save),
            UiRequest::ListSaves => backend.send_storage_command(StorageCommand::ListSaves),
            UiRequest::ListCheckpoints => backend.send_storage_command(StorageCommand::ListCheckpoints),
            UiRequest::RestoreCheckpoint(index) => {
                backend.send_storage_command(StorageCommand::RestoreCheckpoint(index))
            }
            UiRequest::DismissCrashedSave(name) => {
                backend.send_storage_command(StorageCommand::DismissCrashedSave(name))
            }
            UiRequest::ListGames => backend.send_pack_command(PackCommand::ListGames),
            UiRequest::StartGame { path, variant, host } => {
                let hosting = if host { self.resolve_network_options(ui, now) } else { None };
                backend.send_pack_command(PackCommand::StartGame { path, variant, hosting });
                ui.app_state.notifications.busy_message = Some("Opening the game…".into());
            }
            UiRequest::AddPack(source) => {
                backend.send_pack_command(PackCommand::AddPack(source));
                ui.app_state.notifications.busy_message = Some("Adding the pack…".into());
            }
            UiRequest::AddMissingPacks(packs) => {
                backend.send_pack_command(PackCommand::AddMissingPacks(packs));
                ui.app_state.notifications.busy_message = Some("Adding the packs…".into());
            }
            UiRequest::SaveScene => backend.send_command(BackendCommand::SaveScene),
            UiRequest::LoadSave(name) => backend.send_storage_command(StorageCommand::Load { name, hosting: None }),
            UiRequest::LoadAndHost(name) => {
                let hosting = self.resolve_network_options(ui, now);
                backend.send_storage_command(StorageCommand::Load { name, hosting });
            }
            UiRequest::StartHosting => {
                if let Some(options) = self.resolve_network_options(ui, now) {
                    backend.send_command(BackendCommand::StartHosting(options));
                }
            }
            UiRequest::JoinByCode(code) => {
                if let Some(options) = self.resolve_network_options(ui, now) {
                    backend.send_command(BackendCommand::Join(code.into(), options));
                }
            }
            UiRequest::JoinNearby(index) => {
                if let Some(options) = self.resolve_network_options(ui, now)
                    && let Some(table) = self.nearby_tables.get(index)
                {
                    backend.send_command(BackendCommand::Join(table.invite.clone(), options));
                }
            }
            UiRequest::Leave => backend.send_command(BackendCommand::Leave),
            UiRequest::AcceptHostTransfer => backend.send_command(BackendCommand::AcceptHostMigration),
            // `Frontend` handles these.
            UiRequest::Recenter | UiRequest::RunSelfTest => {}
        }
    }

    /// Applies the pending microphone and backend events.
    pub(crate) fn handle_events(
        &mut self,
        client: &mut Client,
        backend: &Backend,
        texture_worker: &TextureWorker,
        audio: &mut AudioSystem,
        now: f64,
    ) {
        let Client { ui, draw_list, replica, .. } = client;
        if audio.take_voice_thread_failure() {
            ui.show_toast(describe_thread_failure("voice"), now + ERROR_TOAST_EXTRA_SECONDS);
        }
        while let Some(status) = audio.poll_microphone_status() {
            ui.app_state.network.microphone_state = match status {
                MicrophoneStatus::Closed => MicrophoneState::Closed,
                MicrophoneStatus::Running => MicrophoneState::Running,
                MicrophoneStatus::Failed(cause) => {
                    ui.show_toast(format_args!("Trying the microphone again: {cause}"), now);
                    MicrophoneState::Failed
                }
            };
        }
        for event in backend.events.try_iter() {
            match event {
                BackendEvent::Notification(text) | BackendEvent::HostTransferred(text) => ui.show_toast(text, now),
                BackendEvent::SessionFailed(reason) | BackendEvent::PackError(reason) => {
                    ui.app_state.notifications.busy_message = None;
                    ui.app_state.notifications.push_console_line(format!("[pack] {reason}"));
                    print_error_line(&reason);
                    ui.show_toast(reason, now + ERROR_TOAST_EXTRA_SECONDS);
                }
                BackendEvent::SaveErrorChanged(error) => ui.app_state.notifications.persistent_error = error,
                BackendEvent::SavesListed(saves) => ui.app_state.library.saves = saves,
                BackendEvent::CheckpointsListed(descriptions) => ui.app_state.library.checkpoints = descriptions,
                BackendEvent::CrashedSaveFound { name, was_hosting } => {
                    ui.app_state.library.resumable_save =
                        Some(crate::ui::ResumableSave { name, was_hosted: was_hosting })
                }
                BackendEvent::AssetsLoaded(assets) => texture_worker.add_assets(assets, draw_list),
                BackendEvent::GamesListed { games, downloads, packs_directory } => {
                    ui.app_state.library.games = games.into_iter().map(Into::into).collect();
                    ui.app_state.library.downloaded_packs = downloads;
                    ui.app_state.library.packs_directory = packs_directory;
                }
                BackendEvent::BusyStatus(text) => ui.app_state.notifications.busy_message = text,
                BackendEvent::ConsoleLine(line) => ui.app_state.notifications.push_console_line(line),
                BackendEvent::SoundsLoaded(sets) => audio.catalog.set_pack_sounds(&sets),
                BackendEvent::ConnectionStateChanged(state) => ui.app_state.network.set_connection(state),
                BackendEvent::DiscoverabilityChanged(is_discoverable) => {
                    ui.app_state.network.is_code_published = Some(is_discoverable)
                }
                BackendEvent::NearbyTablesChanged(tables) => {
                    ui.app_state.network.nearby_tables = tables.iter().map(|table| table.title.clone()).collect();
                    self.nearby_tables = tables;
                }
                BackendEvent::PendingImages(images) => draw_list.pending_textures = images.into_iter().collect(),
                BackendEvent::DownloadProgress(percent) => {
                    ui.app_state.notifications.download_progress_percent = percent
                }
                BackendEvent::VoiceActivity(actor) => {
                    if replica.public_state.players.contains_key(&actor) {
                        ui.app_state.network.last_voice_times.insert(actor, now);
                    }
                }
                BackendEvent::HostMigrationOffered => ui.app_state.network.is_host_offer_pending = true,
            }
        }
    }
}
