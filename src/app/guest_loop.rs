//! Runs on the simulation thread while this device is a guest. [`run_guest_loop`] connects to a table, relays requests
//! and updates, reconnects when the connection drops, and follows the table to a new host.

use super::asset_download::AssetDownloader;
use super::messages::{BackendCommand, BackendEvent, IncomingTransfer, StorageCommand};
use super::simulation_context::{LoopTransition, SimulationContext};
use crate::net::{ConnectError, Invite, NetworkEvent};
use crate::protocol::{
    CloseReason, ConnectionId, DevicePublicKey, GuestMessage, HostMessage, HostMigrationData, Packet,
};
use crate::session::{GuestEvent, GuestSession};
use crate::storage::{Save, TransferOutcome};
use crate::table::{ActorId, sanitize_line};
use crate::ui::ConnectionState;
use anyhow::Result;
use std::time::{Duration, Instant};

const REDIAL_DELAY: Duration = Duration::from_millis(500);
/// A first join is attempted at most this many times, and no attempt starts after [`JOIN_RETRY_TIMEOUT`].
const MAX_JOIN_ATTEMPTS: u32 = 3;
const JOIN_RETRY_TIMEOUT: Duration = Duration::from_secs(30);
const STEP_INTERVAL: Duration = Duration::from_millis(3);
const MAX_NETWORK_EVENTS_PER_STEP: usize = 1024;

struct HostConnection {
    id: ConnectionId,
    session: GuestSession,
}

/// A scheduled connection attempt.
struct Redial {
    time: Instant,
    /// Try the address that last answered, instead of the invite's.
    use_last_address: bool,
}

struct GuestLoop<'a> {
    context: &'a mut SimulationContext,
    invite: Invite,
    connection: Option<HostConnection>,
    redial: Option<Redial>,
    /// An attempt is under way, so no other is started.
    is_dialing: bool,
    dial_count: u32,
    /// `connection` receives nothing. It is kept while a new connection is attempted, and whichever works first is used.
    is_stalled: bool,
    /// The status to show again when a stall ends.
    connection_state: ConnectionState,
    /// The host has admitted this device before, so connection attempts go on without limit.
    was_admitted: bool,
    actor: Option<ActorId>,
    migration_accepted: bool,
    /// The storage worker has been sent a game that the host is handing over, and not yet the outcome.
    has_transfer: bool,
    /// That game, once it is on disk. It outlives the connection, as the commit may arrive on the next one.
    stored_game: Option<Box<Save>>,
    downloader: AssetDownloader,
    start: Instant,
}

/// Plays at the table of `invite` until the player leaves or the session fails. If `is_migrating`, the table is moving
/// to a new host, and this device has already been admitted.
pub(crate) fn run_guest_loop(context: &mut SimulationContext, invite: Invite, is_migrating: bool) -> LoopTransition {
    let state = ConnectionState::Connecting(
        if is_migrating { "Moving to the new host" } else { "Looking for the table" }.into(),
    );
    context.set_connection_state(state.clone());
    if !is_migrating {
        context.send_event(BackendEvent::SoundsLoaded(Vec::new()));
    }
    let start = Instant::now();
    let mut guest_loop = GuestLoop {
        context,
        invite,
        connection: None,
        redial: Some(Redial { time: start, use_last_address: false }),
        is_dialing: false,
        dial_count: 0,
        is_stalled: false,
        connection_state: state,
        was_admitted: is_migrating,
        actor: None,
        migration_accepted: false,
        has_transfer: false,
        stored_game: None,
        downloader: AssetDownloader::default(),
        start,
    };
    loop {
        if let Some(transition) = guest_loop.step() {
            guest_loop.close_connection();
            guest_loop.resolve_transfer(TransferOutcome::Unknown);
            guest_loop.context.send_event(BackendEvent::DownloadProgress(None));
            return transition;
        }
        std::thread::sleep(STEP_INTERVAL);
    }
}

impl GuestLoop<'_> {
    fn close_connection(&mut self) {
        if let Some(connection) = self.connection.take()
            && let Some(online) = &self.context.online
        {
            online.endpoint.send_packet(connection.id, Packet::Close(CloseReason::new_permanent("")));
        }
    }

    fn set_connection_state(&mut self, state: ConnectionState) {
        self.connection_state = state.clone();
        self.context.set_connection_state(state);
    }

    fn schedule_redial(&mut self) {
        self.redial = Some(Redial { time: Instant::now() + REDIAL_DELAY, use_last_address: self.actor.is_some() });
    }

    /// Returns true if there is no connection, or only a stalled one.
    fn needs_connection(&self) -> bool {
        self.connection.is_none() || self.is_stalled
    }

    fn handle_connected(&mut self, connection_id: ConnectionId, host: DevicePublicKey, now: f64) {
        self.is_dialing = false;
        let Some(online) = &self.context.online else { return };
        if !self.needs_connection() {
            online.endpoint.send_packet(
                connection_id,
                Packet::Close(CloseReason::new_transient("The earlier connection has recovered.")),
            );
            return;
        }
        let Some(player_name) = &online.player_name else { return };
        let session =
            GuestSession::new(player_name, self.invite.code, &host, &online.public_key, Some(online.device_id), now);
        if let Some(stalled) = self.connection.replace(HostConnection { id: connection_id, session }) {
            online.endpoint.send_packet(
                stalled.id,
                Packet::Close(CloseReason::new_transient("A new connection replaces this one.")),
            );
        }
        self.is_stalled = false;
        self.migration_accepted = false;
        self.redial = None;
    }

    fn handle_connect_failure(&mut self, error: &ConnectError) -> Option<LoopTransition> {
        self.is_dialing = false;
        if self.stored_game.is_some() && self.connection.is_none() {
            let text = "The hand-over was interrupted. If its host does not return, restart Baize to resume the game.";
            self.context.send_event(BackendEvent::Notification(text.into()));
        }
        if self.was_admitted || self.connection.is_some() {
            self.schedule_redial();
            return None;
        }
        if self.dial_count < MAX_JOIN_ATTEMPTS && self.start.elapsed() < JOIN_RETRY_TIMEOUT {
            self.set_connection_state(ConnectionState::Connecting("Still looking for the table".into()));
            self.schedule_redial();
            return None;
        }
        tracing::info!(attempts = self.dial_count, %error, "could not join the table");
        self.end_session(error.to_string())
    }

    fn end_session(&self, message: String) -> Option<LoopTransition> {
        self.context.send_event(BackendEvent::SessionFailed(message));
        Some(LoopTransition::RunHost)
    }

    /// Returns the transition to make, if this loop is to end.
    fn step(&mut self) -> Option<LoopTransition> {
        let now = self.start.elapsed().as_secs_f64();
        for request in self.context.channels.client.receive() {
            if let Some(connection) = &mut self.connection {
                connection.session.send_request(request, now);
            }
        }
        while let Ok(command) = self.context.channels.commands.try_recv() {
            if let Some(transition) = self.handle_command(command) {
                return Some(transition);
            }
        }
        self.dial_and_transmit();
        self.context.poll_thread_failures();
        for _ in 0..MAX_NETWORK_EVENTS_PER_STEP {
            let Some(event) = self.context.online.as_mut().and_then(|online| online.endpoint.poll_event()) else {
                break;
            };
            if let Some(transition) = self.handle_network_event(event, now) {
                return Some(transition);
            }
        }
        None
    }

    fn handle_command(&mut self, command: BackendCommand) -> Option<LoopTransition> {
        match (command, &mut self.connection) {
            (BackendCommand::Leave, _) => return Some(LoopTransition::RunHost),
            (BackendCommand::Stop { .. }, _) => return Some(LoopTransition::Stop),
            (BackendCommand::SetDiscoveryEnabled(_), _) => self.context.set_discovery_enabled(false),
            (BackendCommand::AcceptHostMigration, Some(connection)) => {
                let address = self.context.online.as_ref()?.endpoint.create_invite(None).to_string();
                connection.session.send_message(&GuestMessage::AcceptMigration { address });
                self.migration_accepted = true;
            }
            (BackendCommand::TransferStored { attempt, result }, _) => self.handle_transfer_stored(attempt, result),
            (BackendCommand::SendVoice(packet), Some(connection)) => {
                connection.session.send_voice(packet);
                if let Some(actor) = self.actor {
                    self.context.send_event(BackendEvent::VoiceActivity(actor));
                }
            }
            (BackendCommand::NetworkChanged, _) => self.context.notify_network_change(),
            _ => {}
        }
        None
    }

    /// Starts a connection attempt if one is due, and sends the session's queued packets.
    fn dial_and_transmit(&mut self) {
        let Some(online) = &self.context.online else { return };
        if let Some(redial) = self.redial.take_if(|redial| !self.is_dialing && Instant::now() >= redial.time)
            && self.needs_connection()
        {
            if self.dial_count > 0 {
                online.endpoint.notify_network_change();
            }
            online.endpoint.connect(&self.invite, redial.use_last_address);
            self.is_dialing = true;
            self.dial_count += 1;
        }
        if let Some(connection) = &mut self.connection {
            for packet in connection.session.poll_transmit() {
                online.endpoint.send_packet(connection.id, packet);
            }
        }
    }

    fn handle_network_event(&mut self, event: NetworkEvent, now: f64) -> Option<LoopTransition> {
        match (event, &mut self.connection) {
            (NetworkEvent::Connected(connection_id, host), _) => self.handle_connected(connection_id, host, now),
            (NetworkEvent::Packet(id, packet), Some(connection)) if id == connection.id => {
                let guest_event = connection.session.handle_packet(packet)?;
                return self.handle_guest_event(id, guest_event);
            }
            (NetworkEvent::Stalled(id), Some(connection)) if id == connection.id => {
                self.is_stalled = true;
                self.context.set_connection_state(ConnectionState::Connecting(
                    "The host is not answering. Reconnecting".into(),
                ));
                self.schedule_redial();
            }
            (NetworkEvent::Recovered(id), Some(connection)) if id == connection.id => {
                self.is_stalled = false;
                self.context.set_connection_state(self.connection_state.clone());
            }
            (NetworkEvent::ConnectFailed(error), _) => return self.handle_connect_failure(&error),
            _ => {}
        }
        None
    }

    fn handle_guest_event(&mut self, connection_id: ConnectionId, event: GuestEvent) -> Option<LoopTransition> {
        match event {
            GuestEvent::Voice(actor, packet) => self.context.play_voice_packet(actor, packet),
            GuestEvent::Closed(CloseReason { message, permanent }) if permanent || !self.was_admitted => {
                self.resolve_transfer(TransferOutcome::Cancelled);
                return self.end_session(message);
            }
            GuestEvent::Closed(CloseReason { message, .. }) => {
                self.set_connection_state(ConnectionState::Connecting(format!("{message} Reconnecting")));
                self.connection = None;
                self.migration_accepted = false;
                self.schedule_redial();
            }
            GuestEvent::Message(HostMessage::AwaitingApproval) => {
                self.set_connection_state(ConnectionState::Connecting("Waiting for the host to let you in".into()))
            }
            GuestEvent::Message(HostMessage::Updates(updates)) => {
                for update in updates {
                    if let Some((actor, scene)) = &update.scene {
                        // A host that admits this device again has kept the table.
                        if !self.migration_accepted {
                            self.resolve_transfer(TransferOutcome::Cancelled);
                        }
                        if let Some(code) = self.invite.code.filter(|_| self.actor.is_none()) {
                            self.context.send_storage_command(StorageCommand::DismissUnfinishedTransfers(code));
                        }
                        self.actor = Some(*actor);
                        self.was_admitted = true;
                        self.set_connection_state(ConnectionState::Joined(self.invite.code));
                        if self.context.loads_assets() {
                            self.context
                                .send_event(BackendEvent::AssetsLoaded(crate::procedural::build_table_assets(scene)));
                        }
                    }
                    self.context.channels.client.send(update);
                }
            }
            GuestEvent::Message(HostMessage::AssetManifest(manifest)) => self.downloader.start_download(
                self.context,
                self.context.online.as_ref()?.endpoint.create_fetcher(connection_id)?,
                manifest,
            ),
            GuestEvent::Message(HostMessage::MigrationOffer) => {
                self.context.send_event(BackendEvent::HostMigrationOffered)
            }
            GuestEvent::Message(HostMessage::MigrationData { attempt, data }) => self.store_transfer(attempt, data),
            GuestEvent::Message(HostMessage::MigrationCommitted) => {
                let save = self.stored_game.take()?;
                self.resolve_transfer(TransferOutcome::Committed);
                return Some(LoopTransition::TakeOverHost(save));
            }
            GuestEvent::Message(HostMessage::MigrationCancelled) => {
                self.migration_accepted = false;
                self.resolve_transfer(TransferOutcome::Cancelled);
                self.context.send_event(BackendEvent::Notification("The host keeps the table".into()));
            }
            GuestEvent::Message(HostMessage::HostMigrated(key, address)) => {
                let Some(invite) = address.parse::<Invite>().ok().filter(|invite| invite.host_key() == Some(key))
                else {
                    tracing::info!("ignoring a migration whose address is invalid or has another key");
                    return None;
                };
                self.resolve_transfer(TransferOutcome::Cancelled);
                self.close_connection();
                self.set_connection_state(ConnectionState::Connecting("Moving to the new host".into()));
                self.invite = invite.with_code(self.invite.code);
                self.actor = None;
                self.redial = Some(Redial { time: Instant::now() + REDIAL_DELAY, use_last_address: false });
            }
        }
        None
    }

    /// Passes the host's game to the storage worker, if the player has agreed to take it.
    fn store_transfer(&mut self, attempt: u32, data: HostMigrationData) {
        let Some(online) = self.context.online.as_ref().filter(|_| self.migration_accepted) else { return };
        let transfer = IncomingTransfer {
            attempt,
            data,
            host_key: online.public_key,
            port: online.endpoint.port(),
            previous_host: self.invite.clone(),
        };
        self.context.send_storage_command(StorageCommand::StoreTransfer(transfer.into()));
        self.has_transfer = true;
    }

    /// Tells the host whether its game is on this device's disk.
    fn handle_transfer_stored(&mut self, attempt: u32, result: Result<Box<Save>>) {
        let Some(connection) = self.connection.as_mut().filter(|_| self.has_transfer && self.migration_accepted) else {
            return;
        };
        let error = result.as_ref().err().map(|error| sanitize_line(&error.to_string()));
        if let Some(error) = &error {
            self.context.send_event(BackendEvent::Notification(format!("The table can't be taken over: {error}")));
        }
        connection.session.send_message(&GuestMessage::MigrationStored { attempt, error });
        self.stored_game = result.ok();
    }

    fn resolve_transfer(&mut self, outcome: TransferOutcome) {
        self.stored_game = None;
        if std::mem::take(&mut self.has_transfer) {
            self.context.send_storage_command(StorageCommand::ResolveTransfer(outcome));
        }
    }
}
