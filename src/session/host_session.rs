//! [`HostSession`], the host's end of every connection. It validates and rate-limits the guests' packets, passes
//! their requests to the [`Host`], and encodes the host's updates as packets.
//!
//! Pass it each new connection and received packet, call [`HostSession::tick`] once per tick, and then drain
//! `outgoing_packets` and `events`.

use super::downlink::Downlink;
use super::input_playback::InputPlayback;
use super::migration_state::MigrationState;
use super::token_bucket::TokenBucket;
use crate::host::{Host, HostInput};
use crate::protocol::{
    AdmissionState, CloseReason, ConnectionId, DevicePublicKey, GuestDatagram, GuestMessage, HostDatagram, HostMessage,
    Intent, MAX_VOICE_PACKET_BYTES, Packet, Request, TICK_SECONDS, Update, VoicePacket, decode_message, encode_message,
};
use crate::table::{ActorId, AssetDescriptor, InvalidValue, Journal, MAX_HELD_PIECES, MAX_PLAYERS, RuleError};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// Includes the connections that have not been admitted.
const MAX_CONNECTIONS: usize = 3 * MAX_PLAYERS;
const REQUEST_TOKENS_PER_SECOND: f32 = 40.0;
const MAX_REQUEST_TOKENS: f32 = 120.0;
/// A guest whose request bucket is overdrawn by this many tokens is disconnected.
const MAX_REQUEST_DEBT: f32 = 1000.0;
/// A request costs one additional token for this many bytes.
const REQUEST_BYTES_PER_TOKEN: f32 = 256.0;
/// The tokens that an ignored migration message costs.
const IGNORED_MIGRATION_COST: f32 = 40.0;
const DATAGRAMS_PER_SECOND: f32 = 120.0;
const MAX_DATAGRAM_BURST: f32 = 60.0;

/// An event that the application must handle.
#[derive(Debug, PartialEq)]
pub enum HostEvent {
    /// This connection may now download the pack's assets.
    GuestAdmitted(ConnectionId),
    /// Voice to play to the local player.
    Voice(ActorId, VoicePacket),
}

pub(super) struct JoinedGuest {
    pub actor: ActorId,
    downlink: Downlink,
    input_playback: InputPlayback,
}

impl JoinedGuest {
    pub(super) fn new(actor: ActorId) -> Self {
        Self { actor, downlink: Downlink::default(), input_playback: InputPlayback::default() }
    }
}

pub(super) enum GuestState {
    AwaitingHello { connected_tick: u64 },
    AwaitingApproval { name: Arc<str> },
    Joined(Box<JoinedGuest>),
}

/// One connection, admitted or not.
pub(super) struct Guest {
    pub key: DevicePublicKey,
    /// `None` until the guest has sent its `Hello`.
    pub device_id: Option<u64>,
    pub state: GuestState,
    request_bucket: TokenBucket,
    datagram_bucket: TokenBucket,
}

impl Guest {
    /// `None` until the guest is admitted.
    pub(super) fn actor(&self) -> Option<ActorId> {
        if let GuestState::Joined(joined) = &self.state { Some(joined.actor) } else { None }
    }
}

/// A [`Host`] with its guests' connections and its admission state.
pub struct HostSession {
    pub host: Host,
    /// The viewer on this device, if there is one.
    pub local_actor: Option<ActorId>,
    pub(super) admission: Option<AdmissionState>,
    pub(super) guests: BTreeMap<ConnectionId, Guest>,
    pub(super) shared_assets: Vec<AssetDescriptor>,
    /// Pairs of the reported player's name and the reporter's name.
    pub(super) player_reports: BTreeSet<(Arc<str>, Arc<str>)>,
    pub(super) migration: MigrationState,
    pub outgoing_packets: Vec<(ConnectionId, Packet)>,
    pub events: Vec<HostEvent>,
}

/// Returns the tokens that `intent` takes from a guest's request bucket.
fn compute_request_cost(intent: &Intent) -> f32 {
    match intent {
        Intent::RollDice { dice } => 10.0 + dice.len().min(MAX_HELD_PIECES) as f32 / 5.0,
        Intent::ReportPlayer(_)
        | Intent::StepHistory { .. }
        | Intent::Chat { .. }
        | Intent::Match(_)
        | Intent::OpenDeckList => 15.0,
        Intent::SetSeat { .. }
        | Intent::SetTeam { .. }
        | Intent::SetScreenRaised { .. }
        | Intent::Spawn { .. }
        | Intent::Ping(_) => 10.0,
        _ => 1.0,
    }
}

impl HostSession {
    /// `admission` comes from the same save as the game. Connections are refused until [`Self::start_hosting`].
    pub fn new(host: Host, admission: Option<AdmissionState>) -> Self {
        let mut session = Self {
            host,
            local_actor: None,
            admission: admission.map(|admission| AdmissionState { is_hosting: false, ..admission }),
            guests: BTreeMap::new(),
            shared_assets: Vec::new(),
            player_reports: BTreeSet::new(),
            migration: MigrationState::default(),
            outgoing_packets: Vec::new(),
            events: Vec::new(),
        };
        session.adopt_seat_holders();
        session
    }

    /// Registers a connection from the device `key`, which the transport has authenticated.
    pub fn handle_connect(&mut self, connection: ConnectionId, key: DevicePublicKey) {
        let guest = Guest {
            key,
            device_id: None,
            state: GuestState::AwaitingHello { connected_tick: self.host.tick_count() },
            request_bucket: TokenBucket::new(REQUEST_TOKENS_PER_SECOND, MAX_REQUEST_TOKENS),
            datagram_bucket: TokenBucket::new(DATAGRAMS_PER_SECOND, MAX_DATAGRAM_BURST),
        };
        self.guests.insert(connection, guest);
        if !self.is_open() || self.guests.len() > MAX_CONNECTIONS {
            self.close_connection(connection, CloseReason::new_transient("The table is not taking anyone now."));
        }
    }

    /// Processes a received packet. An invalid frame closes `connection`, and an invalid datagram is ignored.
    pub fn handle_packet(&mut self, connection: ConnectionId, packet: Packet) {
        let Some(guest) = self.guests.get(&connection) else { return };
        match (packet, &guest.state) {
            (Packet::Close(reason), _) => self.remove_guest(connection, !reason.permanent),
            (Packet::Frame(bytes), GuestState::AwaitingHello { .. }) => self.handle_hello(connection, &bytes),
            (Packet::Frame(_), GuestState::AwaitingApproval { .. }) => {
                self.close_connection(connection, CloseReason::new_permanent("Wait to be admitted."));
            }
            (Packet::Frame(bytes), GuestState::Joined(_)) => self.handle_frame(connection, &bytes),
            (Packet::Datagram(bytes), _) => self.handle_datagram(connection, &bytes),
        }
    }

    fn handle_frame(&mut self, connection: ConnectionId, bytes: &[u8]) {
        match decode_message(bytes) {
            Ok(GuestMessage::Request(request)) => return self.handle_guest_request(connection, request, bytes.len()),
            Ok(GuestMessage::OversizedRequest { sequence, error }) => {
                let Some(guest) = self.guests.get_mut(&connection) else { return };
                if guest.request_bucket.consume(1.0 + bytes.len() as f32 / REQUEST_BYTES_PER_TOKEN)
                    && let Some(actor) = guest.actor()
                {
                    self.host.handle(HostInput::RejectRequest { actor, sequence, error });
                }
                return;
            }
            Ok(message) => {
                if self.handle_migration_message(connection, message) {
                    return;
                }
                let Some(guest) = self.guests.get_mut(&connection) else { return };
                if guest.request_bucket.consume(IGNORED_MIGRATION_COST) {
                    return;
                }
            }
            Err(error) => tracing::info!(connection, %error, "a guest sent a frame that can't be decoded"),
        }
        let reason = CloseReason::new_permanent("You sent the host something that makes no sense.");
        self.close_connection(connection, reason);
    }

    fn handle_guest_request(&mut self, connection: ConnectionId, request: Request, byte_count: usize) {
        let Some(Guest { state: GuestState::Joined(joined), request_bucket, .. }) = self.guests.get_mut(&connection)
        else {
            return;
        };
        let actor = joined.actor;
        let sequence = request.sequence;
        if let Some(hand) = request.intent.grab_or_release_hand() {
            let Some(grab_sequence) = joined.input_playback.grab_sequences.get_mut(usize::from(hand)) else {
                self.host.handle(HostInput::RejectRequest {
                    actor,
                    sequence,
                    error: RuleError::InvalidNumber(InvalidValue::Hand),
                });
                return;
            };
            *grab_sequence = sequence;
        }
        let cost = compute_request_cost(&request.intent) + byte_count as f32 / REQUEST_BYTES_PER_TOKEN;
        if request_bucket.consume(cost) {
            self.submit_request(actor, request);
        } else if request_bucket.tokens() > -MAX_REQUEST_DEBT {
            self.host.handle(HostInput::RejectRequest { actor, sequence, error: RuleError::RateLimited });
        } else {
            self.close_connection(connection, CloseReason::new_permanent("You sent the host too much at once."));
        }
    }

    fn handle_datagram(&mut self, connection: ConnectionId, bytes: &[u8]) {
        let now = self.elapsed_seconds();
        let Some(Guest { state: GuestState::Joined(joined), datagram_bucket, .. }) = self.guests.get_mut(&connection)
        else {
            return;
        };
        if datagram_bucket.tokens() < 1.0 {
            return;
        }
        datagram_bucket.consume(1.0);
        match decode_message(bytes) {
            Ok(GuestDatagram::InputSample { time_milliseconds, avatar, holds }) => {
                joined.input_playback.record_sample(now, time_milliseconds, avatar, holds);
            }
            Ok(GuestDatagram::Voice(packet)) if packet.1.len() <= MAX_VOICE_PACKET_BYTES => {
                let actor = joined.actor;
                self.relay_voice(actor, packet);
            }
            Ok(GuestDatagram::Voice(_)) => {
                tracing::debug!(connection, "a guest's voice packet exceeds {MAX_VOICE_PACKET_BYTES} bytes");
            }
            Err(error) => tracing::debug!(connection, %error, "a guest sent a datagram that can't be decoded"),
        }
    }

    /// Cancels the holds of the guest on a stalled `connection`, so that the others can play on. The guest stays seated.
    pub fn handle_stall(&mut self, connection: ConnectionId) {
        let Some(actor) = self.guests.get(&connection).and_then(Guest::actor) else { return };
        for hand in 0..2 {
            // For an empty hand this is rejected with `NotHolding`.
            self.host.handle(HostInput::Intent { actor, intent: Intent::CancelHold { hand } });
        }
    }

    /// Forwards `packet` to every player but `speaker`, unless `speaker` is frozen.
    pub fn relay_voice(&mut self, speaker: ActorId, packet: VoicePacket) {
        if self.host.table().players().get(&speaker).is_none_or(|player| player.frozen) {
            return;
        }
        let datagram = Packet::Datagram(encode_message(&HostDatagram::Voice(speaker, packet.clone())));
        for (connection, guest) in &self.guests {
            if guest.actor().is_some_and(|listener| listener != speaker) {
                self.outgoing_packets.push((*connection, datagram.clone()));
            }
        }
        if self.local_actor.is_some_and(|listener| listener != speaker) {
            self.events.push(HostEvent::Voice(speaker, packet));
        }
    }

    pub(super) fn send_message(&mut self, connection: ConnectionId, message: &HostMessage) {
        self.outgoing_packets.push((connection, Packet::Frame(encode_message(message))));
    }

    /// Sends the manifest `assets` to the admitted guests, and keeps it for later ones.
    pub fn set_shared_assets(&mut self, assets: Vec<AssetDescriptor>) {
        let frame = Packet::Frame(encode_message(&HostMessage::AssetManifest(assets.clone())));
        for (connection, guest) in &self.guests {
            if guest.actor().is_some() {
                self.outgoing_packets.push((*connection, frame.clone()));
            }
        }
        self.shared_assets = assets;
    }

    /// Runs one tick, and returns its unfiltered journal. `on_local_update` receives the update of `local_actor`.
    pub fn tick(&mut self, mut on_local_update: impl FnMut(Update)) -> Journal {
        self.apply_guest_input();
        self.update_admission();
        self.host.handle(HostInput::Tick);
        let journal = self.host.flush_updates(|actor, update| {
            match self.guests.values_mut().find(|guest| guest.actor() == Some(actor)).map(|guest| &mut guest.state) {
                Some(GuestState::Joined(joined)) => joined.downlink.push_update(update),
                _ if self.local_actor == Some(actor) => on_local_update(update),
                _ => {}
            }
        });
        let tick = self.host.tick_count();
        for (connection, guest) in &mut self.guests {
            if let GuestState::Joined(joined) = &mut guest.state {
                joined.downlink.poll_transmit(tick, |packet| self.outgoing_packets.push((*connection, packet)));
            }
        }
        journal
    }

    /// Refills each guest's rate limits, and plays back their input unless one of their requests awaits a veto.
    fn apply_guest_input(&mut self) {
        let now = self.elapsed_seconds();
        for guest in self.guests.values_mut() {
            guest.request_bucket.refill();
            guest.datagram_bucket.refill();
            if let GuestState::Joined(joined) = &mut guest.state
                && !self.host.has_pending_requests(joined.actor)
            {
                let actor = joined.actor;
                for intent in joined.input_playback.poll_intents(now) {
                    self.host.handle(HostInput::Intent { actor, intent });
                }
            }
        }
    }

    fn elapsed_seconds(&self) -> f64 {
        self.host.tick_count() as f64 * f64::from(TICK_SECONDS)
    }
}
