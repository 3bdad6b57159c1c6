//! [`SimulatedNetwork`] connects a [`HostSession`] to its guests under virtual time, over links that delay, lose and
//! reorder packets.
//!
//! A test joins [`SimulatedGuest`]s, sends intents, and calls `tick` or `advance_time`. [`LinkConditions`] draws
//! every delay and loss from a seeded generator, so runs are reproducible.

use baize::host::Host;
use baize::import::build_spawn_presets;
use baize::pack::Pack;
use baize::protocol::{
    AdmissionState, Avatar, AvatarHand, CloseReason, ConnectionId, DevicePublicKey, GuestMessage, HostMessage, Intent,
    Packet, Passcode, Request, TICK_SECONDS, VoicePacket,
};
use baize::replica::{FrameEvents, Replica};
use baize::session::{GuestEvent, GuestSession, HostSession};
use baize::table::{ActorId, Entity, Game, Pose, RuleError, Table};
use glam::{Quat, vec3};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// The device `n + SECOND_PROCESS_OFFSET` is another process, with a key of its own, on the device `n`.
pub(crate) const SECOND_PROCESS_OFFSET: u8 = 100;
pub(crate) const HOST_KEY: DevicePublicKey = [255; 32];

/// Long enough for a request and its response at the default latency, including a retransmission.
const RESPONSE_WAIT_SECONDS: f32 = 0.7;

struct ScheduledPacket {
    arrival_time: f64,
    packet: Packet,
}

/// The packets in flight in one direction of one connection.
#[derive(Default)]
pub(crate) struct PacketQueue {
    packets: Vec<ScheduledPacket>,
    last_reliable_arrival: f64,
    /// While true, packets are queued but not delivered.
    pub is_blocked: bool,
}

impl PacketQueue {
    fn take_due_packets(&mut self, now: f64) -> Vec<Packet> {
        self.packets.sort_by(|left, right| left.arrival_time.total_cmp(&right.arrival_time));
        self.packets
            .extract_if(.., |scheduled| scheduled.arrival_time <= now && !self.is_blocked)
            .map(|scheduled| scheduled.packet)
            .collect()
    }
}

/// The latency and loss of every link.
pub(crate) struct LinkConditions {
    pub round_trip_seconds: f64,
    pub loss_probability: f64,
    rng: ChaCha8Rng,
}

impl LinkConditions {
    /// Adds `packet` to `queue` with a random delay. A lost frame is retransmitted, and delays the frames after it.
    fn schedule_packet(&mut self, queue: &mut PacketQueue, packet: Packet, now: f64) {
        let mut arrival_time = now + self.round_trip_seconds * self.rng.random_range(0.4..=0.6);
        if self.rng.random_bool(self.loss_probability) {
            arrival_time += self.round_trip_seconds * 1.2;
            // Of the lost datagrams, 20% arrive late instead of being dropped.
            if matches!(packet, Packet::Datagram(_)) && self.rng.random_bool(0.8) {
                return;
            }
        }
        if !matches!(packet, Packet::Datagram(_)) {
            arrival_time = arrival_time.max(queue.last_reliable_arrival);
            queue.last_reliable_arrival = arrival_time;
        }
        queue.packets.push(ScheduledPacket { arrival_time, packet });
    }
}

/// A guest's session and replica, its link, and a record of what it has received.
pub(crate) struct SimulatedGuest {
    pub session: GuestSession,
    pub replica: Replica,
    pub frame_events: FrameEvents,
    pub uplink: PacketQueue,
    pub downlink: PacketQueue,
    /// The payload of every packet that the host sent, including lost packets.
    pub received_bytes: Vec<u8>,
    /// Every message received, except `HostMessage::Updates`.
    pub received_messages: Vec<HostMessage>,
    pub received_voice_packets: Vec<(ActorId, VoicePacket)>,
    pub close_reason: Option<CloseReason>,
}

/// A host and its guests. Methods identify a guest by its index in `guests`.
pub(crate) struct SimulatedNetwork {
    pub host_session: HostSession,
    /// Indexed by connection ID.
    pub guests: Vec<SimulatedGuest>,
    pub conditions: LinkConditions,
    /// Virtual time, in seconds.
    pub now: f64,
}

impl SimulatedNetwork {
    /// Starts hosting `game` with a round-trip time of 150 ms and 5% packet loss.
    pub(crate) fn new(game: Game, admission: Option<AdmissionState>, seed: u8) -> Self {
        let mut host_session = HostSession::new(Host::new(game, build_spawn_presets(), [seed; 32]), admission);
        host_session.start_hosting(HOST_KEY, Passcode::new(u128::from(seed) << 70 | 12_345), 0, None);
        let conditions = LinkConditions {
            round_trip_seconds: 0.15,
            loss_probability: 0.05,
            rng: ChaCha8Rng::seed_from_u64(seed.into()),
        };
        Self { host_session, guests: Vec::new(), conditions, now: 0.0 }
    }

    pub(crate) fn from_bundled_game(name: &str) -> Self {
        Self::new(Pack::open_bundled(name).unwrap().game, None, 1)
    }

    pub(crate) fn table(&self) -> &Table {
        self.host_session.host.table()
    }

    pub(crate) fn passcode(&self) -> Passcode {
        self.host_session.build_lobby().unwrap().passcode
    }

    /// Connects with the public key `[device; 32]`, waits for the host's response, and returns the guest's index.
    pub(crate) fn connect_guest(&mut self, device: u8, name: &str, code: Option<Passcode>) -> usize {
        let session = GuestSession::new(
            name,
            code,
            &HOST_KEY,
            &[device; 32],
            Some(u64::from(device % SECOND_PROCESS_OFFSET)),
            self.now,
        );
        self.host_session.handle_connect(self.guests.len() as ConnectionId, [device; 32]);
        self.guests.push(SimulatedGuest {
            session,
            replica: Replica::default(),
            frame_events: FrameEvents::default(),
            uplink: PacketQueue::default(),
            downlink: PacketQueue::default(),
            received_bytes: Vec::new(),
            received_messages: Vec::new(),
            received_voice_packets: Vec::new(),
            close_reason: None,
        });
        self.advance_time(RESPONSE_WAIT_SECONDS);
        self.guests.len() - 1
    }

    /// Connects with the correct passcode, and returns the index of the new guest.
    pub(crate) fn join_guest(&mut self, device: u8, name: &str) -> usize {
        self.connect_guest(device, name, Some(self.passcode()))
    }

    /// Reports to the host that the connection of `guest` was lost. The guest is not notified.
    pub(crate) fn drop_connection(&mut self, guest: usize) {
        self.host_session.handle_packet(guest as ConnectionId, Packet::Close(CloseReason::new_transient("")));
    }

    /// Queues `intent` in the replica of `guest`. An intent that fails the replica's own validation is ignored.
    pub(crate) fn send_intent(&mut self, guest: usize, intent: Intent) {
        self.guests[guest].replica.send_intent(intent).ok();
    }

    /// Sends `intent` without client-side validation, waits, and returns the host's error, if any.
    pub(crate) fn send_unchecked_intent(&mut self, guest: usize, intent: Intent) -> Option<RuleError> {
        self.guests[guest].frame_events.rule_errors.clear();
        self.guests[guest].session.send_message(&GuestMessage::Request(Request { sequence: 0, intent }));
        self.advance_time(RESPONSE_WAIT_SECONDS);
        self.guests[guest].frame_events.rule_errors.pop()
    }

    /// Transmits the guests' pending requests, and passes the packets that are due to the host.
    pub(crate) fn deliver_to_host(&mut self) {
        for (connection_id, guest) in self.guests.iter_mut().enumerate() {
            for request in guest.replica.take_requests() {
                guest.session.send_request(request, self.now);
            }
            for packet in guest.session.poll_transmit() {
                self.conditions.schedule_packet(&mut guest.uplink, packet, self.now);
            }
            for packet in guest.uplink.take_due_packets(self.now) {
                self.host_session.handle_packet(connection_id as ConnectionId, packet);
            }
        }
    }

    /// Advances `now` by one tick, transmits the host's packets, and passes those that are due to the guests.
    pub(crate) fn deliver_to_guests(&mut self) {
        self.now += f64::from(TICK_SECONDS);
        for (connection_id, packet) in self.host_session.outgoing_packets.drain(..) {
            let Some(guest) = self.guests.get_mut(connection_id as usize) else { continue };
            if let Packet::Frame(bytes) | Packet::Datagram(bytes) = &packet {
                guest.received_bytes.extend(bytes);
            }
            self.conditions.schedule_packet(&mut guest.downlink, packet, self.now);
        }
        for guest in &mut self.guests {
            for packet in guest.downlink.take_due_packets(self.now) {
                let Some(event) = guest.session.handle_packet(packet) else { continue };
                match event {
                    GuestEvent::Message(HostMessage::Updates(updates)) => {
                        for update in updates {
                            guest.replica.apply_update(update, self.now, &mut guest.frame_events);
                        }
                    }
                    GuestEvent::Message(other) => guest.received_messages.push(other),
                    GuestEvent::Voice(actor, voice_packet) => guest.received_voice_packets.push((actor, voice_packet)),
                    GuestEvent::Closed(reason) => guest.close_reason = Some(reason),
                }
            }
            guest.replica.update_render_poses(self.now, None);
            guest.replica.collect_due_sounds(&mut guest.frame_events);
        }
    }

    pub(crate) fn tick(&mut self) {
        self.deliver_to_host();
        self.host_session.tick(drop);
        self.deliver_to_guests();
    }

    pub(crate) fn advance_time(&mut self, seconds: f32) {
        for _ in 0..(seconds / TICK_SECONDS).round() as u32 {
            self.tick();
        }
    }

    /// Returns true if the replica of `guest` has exactly the pieces, views and poses that the host has for it.
    pub(crate) fn is_replica_in_sync(&self, guest: usize) -> bool {
        let table = self.table();
        let replica = &self.guests[guest].replica;
        let view_entity = |entity: &Entity| {
            let visible = table.view_piece(replica.actor()?, entity)?;
            Some((entity.id, visible.appearance, visible.view, entity.pose))
        };
        let mut actual: Vec<_> = replica
            .pieces()
            .map(|piece| (piece.id, piece.appearance.clone(), piece.view.clone(), piece.host_pose))
            .collect();
        actual.sort_by_key(|(id, ..)| *id);
        table.entities().filter_map(view_entity).eq(actual)
    }
}

/// Returns the avatar at `time`, in seconds, of a player whose head and hands move continuously.
/// `player_index` selects the position around the table.
pub(crate) fn create_moving_avatar(player_index: usize, time: f64) -> Avatar {
    let compute_pose = |side: f32, height: f32| {
        let phase = time as f32 * 3.0 + side * 2.0;
        let yaw = Quat::from_rotation_y(player_index as f32 * 0.7);
        let position = yaw * vec3(side * 0.2 + phase.sin() * 0.1, height + phase.cos() * 0.05, 1.0 - side.abs() * 0.3);
        Pose::new(position, yaw * Quat::from_rotation_x(phase.sin() * 0.4))
    };
    let create_hand = |side| {
        Some(AvatarHand {
            wrist: compute_pose(side, 0.15),
            finger_curls: [(time as f32).sin().abs(); 5],
            pointer_target: None,
        })
    };
    Avatar { head: compute_pose(0.0, 0.5), hands: [create_hand(-1.0), create_hand(1.0)], scale: 1.0 }
}
