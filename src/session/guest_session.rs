//! [`GuestSession`], a guest's end of one connection. Pass it the replica's requests and the received packets, and
//! send whatever [`GuestSession::poll_transmit`] returns. Times are seconds on the guest's clock.

use crate::protocol::{
    Avatar, CloseReason, DevicePublicKey, GuestDatagram, GuestMessage, Hello, HostDatagram, HostMessage, Intent,
    MAX_GUEST_MESSAGE_BYTES, MotionSnapshot, PROTOCOL_VERSION, Packet, Passcode, Quantization, QuantizedHold, Request,
    Update, VoicePacket, decode_message, encode_message,
};
use crate::table::{ActorId, EntityId, MAX_TEXT_CHARS, Pose, RuleError, sanitize_line};

/// The interval between input samples, reduced to allow for the jitter of frame times.
const INPUT_SEND_INTERVAL_SECONDS: f64 = 0.027;

/// A decoded and validated packet from the host.
pub enum GuestEvent {
    Message(HostMessage),
    Voice(ActorId, VoicePacket),
    Closed(CloseReason),
}

#[derive(Clone, Copy)]
struct HandMove {
    sequence: u32,
    pose: Pose,
}

#[derive(Clone, Copy, Default)]
struct HoldState {
    /// The sequence number of the last request that started or ended a hold.
    grab_sequence: u32,
    /// The latest `MoveHand` request since that request.
    last_move: Option<HandMove>,
}

impl HoldState {
    fn quantize(self) -> Option<QuantizedHold> {
        let pose = Quantization::FINE.quantize_pose(self.last_move?.pose);
        Some(QuantizedHold { grab_sequence: self.grab_sequence, pose })
    }
}

/// Encodes a guest's requests as frames and rate-limited input samples, and decodes the host's packets.
pub struct GuestSession {
    outgoing_packets: Vec<Packet>,
    opened_at: f64,
    /// Requests are discarded until the first update arrives, because they refer to another table.
    admitted: bool,
    avatar: Option<Avatar>,
    /// By hand index.
    holds: [HoldState; 2],
    /// When `avatar` or a held pose last changed.
    input_changed_at: f64,
    /// The value of `input_changed_at` in the last sample that was sent.
    input_sent_at: f64,
}

impl GuestSession {
    /// Creates a session and queues its [`Hello`]. Without `passcode`, a new guest needs the host's approval.
    pub fn new(
        name: &str,
        passcode: Option<Passcode>,
        host_key: &DevicePublicKey,
        guest_key: &DevicePublicKey,
        device_id: Option<u64>,
        now: f64,
    ) -> Self {
        let hello = Hello {
            version: PROTOCOL_VERSION,
            name: name.chars().take(MAX_TEXT_CHARS).collect(),
            proof: passcode.map(|passcode| passcode.compute_proof(host_key, guest_key).into()),
            device_id,
        };
        Self {
            outgoing_packets: vec![Packet::Frame(encode_message(&hello))],
            opened_at: now,
            admitted: false,
            avatar: None,
            holds: [HoldState::default(); 2],
            input_changed_at: f64::MIN,
            input_sent_at: f64::MIN,
        }
    }

    /// Queues `message` as a frame, even before admission.
    pub fn send_message(&mut self, message: &GuestMessage) {
        self.outgoing_packets.push(Packet::Frame(encode_message(message)));
    }

    /// Queues `packet` as a datagram, or discards it before admission.
    pub fn send_voice(&mut self, packet: VoicePacket) {
        if self.admitted {
            self.outgoing_packets.push(Packet::Datagram(encode_message(&GuestDatagram::Voice(packet))));
        }
    }

    /// Queues `request` as a frame. Avatar updates and hand moves go into the next input sample instead.
    pub fn send_request(&mut self, request: Request, now: f64) {
        if !self.admitted {
            return;
        }
        match request.intent {
            Intent::UpdateAvatar(avatar) => {
                self.avatar = Some(avatar);
                self.input_changed_at = now;
            }
            Intent::MoveHand { hand: hand @ 0..2, pose } => {
                self.holds[usize::from(hand)].last_move = Some(HandMove { sequence: request.sequence, pose });
                self.input_changed_at = now;
            }
            _ => self.send_reliable_request(request),
        }
    }

    fn send_reliable_request(&mut self, request: Request) {
        if let Some(hand @ 0..2) = request.intent.grab_or_release_hand() {
            let hold = &mut self.holds[usize::from(hand)];
            hold.grab_sequence = request.sequence;
            // The pose of a release must be neither lost nor quantized, so it is sent again in a frame.
            if let Some(HandMove { sequence, pose }) = hold.last_move.take()
                && matches!(request.intent, Intent::Release { .. })
            {
                self.send_message(&GuestMessage::Request(Request {
                    sequence,
                    intent: Intent::MoveHand { hand, pose },
                }));
            }
        }
        let sequence = request.sequence;
        let chat_length = if let Intent::Chat { text } = &request.intent { text.chars().count() } else { 0 };
        let frame = encode_message(&GuestMessage::Request(request));
        // The host would close the connection on a frame above the limit, and charge a long line to the rate limit.
        let error = if chat_length > MAX_TEXT_CHARS {
            RuleError::TextTooLong { actual: chat_length, limit: MAX_TEXT_CHARS }
        } else if frame.len() > MAX_GUEST_MESSAGE_BYTES {
            RuleError::RequestTooLarge { actual: frame.len(), limit: MAX_GUEST_MESSAGE_BYTES }
        } else {
            self.outgoing_packets.push(Packet::Frame(frame));
            return;
        };
        self.send_message(&GuestMessage::OversizedRequest { sequence, error });
    }

    /// Drains the queued packets, with an input sample if one is due.
    pub fn poll_transmit(&mut self) -> Vec<Packet> {
        if self.input_changed_at > self.input_sent_at + INPUT_SEND_INTERVAL_SECONDS {
            let sample = GuestDatagram::InputSample {
                time_milliseconds: ((self.input_changed_at - self.opened_at) * 1000.0) as u32,
                avatar: self.avatar.map(Into::into),
                holds: self.holds.map(HoldState::quantize),
            };
            self.outgoing_packets.push(Packet::Datagram(encode_message(&sample)));
            self.input_sent_at = self.input_changed_at;
        }
        std::mem::take(&mut self.outgoing_packets)
    }

    /// Decodes `packet`. An invalid datagram is ignored, and an invalid frame yields [`GuestEvent::Closed`].
    pub fn handle_packet(&mut self, packet: Packet) -> Option<GuestEvent> {
        match packet {
            Packet::Close(reason) => {
                Some(GuestEvent::Closed(CloseReason { message: sanitize_line(&reason.message), ..reason }))
            }
            Packet::Datagram(bytes) if self.admitted => decode_datagram(&bytes),
            Packet::Datagram(_) => None,
            Packet::Frame(bytes) => Some(self.handle_frame(&bytes)),
        }
    }

    fn handle_frame(&mut self, bytes: &[u8]) -> GuestEvent {
        match decode_message(bytes) {
            Ok(HostMessage::Updates(updates)) if !updates.iter().all(Update::is_valid) => {
                tracing::info!("the host sent an update with an invalid number");
            }
            Ok(message) => {
                self.admitted |= matches!(message, HostMessage::Updates(_));
                return GuestEvent::Message(message);
            }
            Err(error) => tracing::info!(%error, "the host sent a frame that can't be decoded"),
        }
        GuestEvent::Closed(CloseReason::new_permanent("The host sent something that makes no sense."))
    }
}

fn decode_datagram(bytes: &[u8]) -> Option<GuestEvent> {
    match decode_message(bytes) {
        Ok(HostDatagram::Voice(actor, packet)) => Some(GuestEvent::Voice(actor, packet)),
        Ok(HostDatagram::Motion(motion)) => {
            let update = decode_motion(motion);
            update.is_valid().then(|| GuestEvent::Message(HostMessage::Updates(vec![update])))
        }
        Err(error) => {
            tracing::debug!(%error, "the host sent a datagram that can't be decoded");
            None
        }
    }
}

fn decode_motion(motion: MotionSnapshot) -> Update {
    let mut poses = Vec::with_capacity(motion.poses.len());
    let mut id = 0u32;
    for (key, pose) in motion.poses {
        id = id.wrapping_add(key / 2);
        let quantization = if key % 2 == 1 { Quantization::COARSE } else { Quantization::FINE };
        poses.push((EntityId(id), quantization.dequantize_pose(pose)));
    }
    Update {
        tick: motion.tick,
        send_interval: Some(motion.send_interval),
        poses,
        avatars: motion.avatars.into_iter().map(|(actor, avatar)| (actor, avatar.into())).collect(),
        impact_sounds: motion.impact_sounds,
        ..Update::default()
    }
}
