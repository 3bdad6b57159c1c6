//! [`SimulationContext`]: the channels, network endpoint and LAN discovery that the host loop and the guest loop share.

use super::game_loader::create_seed;
use super::messages::{BackendCommand, BackendEvent, PackCommand, StorageCommand};
use super::options::NetworkOptions;
use super::worker::{WorkerGroup, describe_thread_failure};
use crate::audio::VoiceCommand;
use crate::net::{Invite, LanBrowser, LanTable, LocalChannel, NetworkEndpoint, derive_public_key};
use crate::protocol::{AdmissionState, DevicePublicKey, Request, Update, VoicePacket};
use crate::storage::{DeviceKey, Save, SaveDirectory, Storage, load_device_id};
use crate::table::ActorId;
use crate::ui::ConnectionState;
use anyhow::Result;
use std::sync::mpsc::{Receiver, Sender};

/// What the simulation thread does after the current loop returns.
pub(crate) enum LoopTransition {
    RunHost,
    /// If `is_migrating`, the table is moving to a new host, so connection attempts go on until it answers.
    RunGuest {
        invite: Invite,
        is_migrating: bool,
    },
    /// The host has handed this game over.
    TakeOverHost(Box<Save>),
    Stop,
}

/// Exists while this device hosts or joins.
pub(crate) struct OnlineState {
    pub endpoint: NetworkEndpoint,
    pub public_key: DevicePublicKey,
    pub device_id: u64,
    /// `None` for a dedicated host.
    pub player_name: Option<String>,
    /// Keeps the key's file locked.
    _device_key: DeviceKey,
}

/// The simulation thread's ends of its channels.
pub(crate) struct SimulationChannels {
    pub client: LocalChannel<Update, Request>,
    pub commands: Receiver<BackendCommand>,
    pub events: Sender<BackendEvent>,
    pub storage_commands: Sender<StorageCommand>,
    pub pack_commands: Sender<PackCommand>,
    /// `None` on a headless device.
    pub voice_commands: Option<Sender<VoiceCommand>>,
}

struct LanDiscovery {
    browser: LanBrowser,
    /// The list that the frame thread was last sent.
    reported_tables: Vec<LanTable>,
}

pub(crate) struct SimulationContext {
    pub channels: SimulationChannels,
    pub storage: Storage,
    pub workers: WorkerGroup,
    pub online: Option<OnlineState>,
    discovery: Option<LanDiscovery>,
    connection_state: ConnectionState,
}

impl SimulationContext {
    pub(crate) fn new(channels: SimulationChannels, storage: Storage, workers: WorkerGroup) -> Self {
        Self { channels, storage, workers, online: None, discovery: None, connection_state: ConnectionState::Offline }
    }

    /// Returns false on a headless device, which needs no models, images or sounds.
    pub(crate) fn loads_assets(&self) -> bool {
        self.channels.voice_commands.is_some()
    }

    pub(crate) fn send_event(&self, event: BackendEvent) {
        self.channels.events.send(event).ok();
    }

    pub(crate) fn send_storage_command(&self, command: StorageCommand) {
        self.channels.storage_commands.send(command).ok();
    }

    pub(crate) fn send_pack_command(&self, command: PackCommand) {
        self.channels.pack_commands.send(command).ok();
    }

    /// Reports `state` to the frame thread if it has changed.
    pub(crate) fn set_connection_state(&mut self, state: ConnectionState) {
        if self.connection_state != state {
            self.connection_state = state.clone();
            self.send_event(BackendEvent::ConnectionStateChanged(state));
        }
    }

    /// Opens an endpoint to host, or to follow `invite`. It reuses the key and port in `admission` if this device has
    /// that key, so that earlier invites still work. Returns false, having reported the error, if it can't.
    pub(crate) fn open_endpoint(
        &mut self,
        options: NetworkOptions,
        admission: Option<&AdmissionState>,
        invite: Option<&Invite>,
    ) -> bool {
        self.online = None;
        match self.create_online_state(options, admission, invite) {
            Ok(online) => self.online = Some(online),
            Err(error) => {
                tracing::info!(%error, "could not go online");
                self.send_event(BackendEvent::SessionFailed(format!("Baize can't go online: {error}.")));
            }
        }
        self.online.is_some()
    }

    fn create_online_state(
        &self,
        options: NetworkOptions,
        admission: Option<&AdmissionState>,
        invite: Option<&Invite>,
    ) -> Result<OnlineState> {
        let is_host_key =
            |secret: &_| admission.is_some_and(|admission| admission.host_key == derive_public_key(secret));
        // A player keeps one key, by which tables know them. A dedicated host leaves crashed tables theirs.
        let reserved_keys = match options.player_name {
            Some(_) => Vec::new(),
            None => SaveDirectory::new(self.storage.saves_directory.clone()).list_reserved_host_keys(),
        };
        let is_reserved = |secret: &_| reserved_keys.contains(&derive_public_key(secret));
        let device_key =
            DeviceKey::acquire_unreserved(&self.storage.keys_directory, create_seed(None)?, is_host_key, is_reserved)?;
        let port = admission.filter(|_| is_host_key(&device_key.secret)).map_or(0, |admission| admission.port);
        Ok(OnlineState {
            endpoint: NetworkEndpoint::open(&device_key.secret, &options.routes, port, invite)?,
            public_key: derive_public_key(&device_key.secret),
            device_id: load_device_id(
                &self.storage.keys_directory,
                u64::from_le_bytes(create_seed(None)?.as_chunks().0[0]),
            )?,
            player_name: options.player_name,
            _device_key: device_key,
        })
    }

    /// Reports a panic on a thread that `workers` did not spawn. The game goes on without any but the network's.
    pub(crate) fn poll_thread_failures(&self) {
        match crate::diagnostics::take_panicked_thread() {
            Some(thread_name @ "network") => self.workers.record_failure(thread_name),
            Some(thread_name) => self.send_event(BackendEvent::Notification(describe_thread_failure(thread_name))),
            None => {}
        }
    }

    pub(crate) fn notify_network_change(&self) {
        if let Some(online) = &self.online {
            online.endpoint.notify_network_change();
        }
    }

    pub(crate) fn set_discovery_enabled(&mut self, enabled: bool) {
        let browser = if enabled { LanBrowser::start() } else { None };
        self.discovery = browser.map(|browser| LanDiscovery { browser, reported_tables: Vec::new() });
        self.send_event(BackendEvent::NearbyTablesChanged(Vec::new()));
    }

    pub(crate) fn poll_nearby_tables(&mut self) {
        let Some(LanDiscovery { browser, reported_tables }) = &mut self.discovery else { return };
        if !browser.poll_tables().eq(reported_tables.iter()) {
            *reported_tables = browser.poll_tables().cloned().collect();
            self.channels.events.send(BackendEvent::NearbyTablesChanged(reported_tables.clone())).ok();
        }
    }

    pub(crate) fn play_voice_packet(&self, actor: ActorId, packet: VoicePacket) {
        if let Some(voice_commands) = &self.channels.voice_commands {
            voice_commands.send(VoiceCommand::PlayPacket(actor, packet)).ok();
        }
        self.send_event(BackendEvent::VoiceActivity(actor));
    }
}
