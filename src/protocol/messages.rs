//! The messages between machines, and their encoding. A guest sends a [`Hello`], then [`GuestMessage`] frames and
//! [`GuestDatagram`]s. The host sends [`HostMessage`] frames and [`HostDatagram`]s. Each travels as a [`Packet`].

use super::admission::DevicePublicKey;
use super::intent::Request;
use super::quantization::{QuantizedAvatar, QuantizedPose};
use super::update::{ImpactSound, Update};
use crate::table::{ActorId, AssetDescriptor, ContentHash, RuleError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Increment this with any change to the encoding of a message.
pub const PROTOCOL_VERSION: u32 = 2;
/// The size limit of a guest's frame.
pub const MAX_GUEST_MESSAGE_BYTES: usize = 64 << 10;
/// The size limit of the host's frame.
pub const MAX_HOST_MESSAGE_BYTES: usize = 256 << 20;
/// The size limit of 20 ms of encoded voice.
pub const MAX_VOICE_PACKET_BYTES: usize = 200;

/// Identifies a connection within one endpoint.
pub type ConnectionId = u64;

/// One unit of traffic on a connection, in either direction.
#[derive(Clone, Debug, PartialEq)]
pub enum Packet {
    /// Delivered exactly once, and in order.
    Frame(Vec<u8>),
    /// May be lost or reordered.
    Datagram(Vec<u8>),
    Close(CloseReason),
}

/// Why a connection was closed.
#[derive(Clone, Debug, PartialEq)]
pub struct CloseReason {
    /// A sentence to show to the player.
    pub message: String,
    /// Whether the guest should not reconnect.
    pub permanent: bool,
}

impl CloseReason {
    pub fn new_permanent(message: &str) -> Self {
        Self { message: message.into(), permanent: true }
    }

    pub fn new_transient(message: &str) -> Self {
        Self { message: message.into(), permanent: false }
    }
}

/// A guest's first frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hello {
    /// The first field in every version, so that any two versions can detect a mismatch.
    pub version: u32,
    pub name: String,
    /// From [`super::Passcode::compute_proof`].
    pub proof: Option<[u8; 32]>,
    /// The same for every key of one device. It grants nothing, and only extends a kick, a ban or a freeze.
    pub device_id: Option<u64>,
}

/// A reliable message from an admitted guest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum GuestMessage {
    Request(Request),
    /// Accepts a [`HostMessage::MigrationOffer`]. The other guests will connect to `address`.
    AcceptMigration {
        address: String,
    },
    /// Answers the [`HostMessage::MigrationData`] numbered `attempt`. Without `error`, the game is on the guest's disk.
    MigrationStored {
        attempt: u32,
        error: Option<String>,
    },
    /// Replaces the request numbered `sequence`, which is too large to send. The host rejects it with `error`.
    OversizedRequest {
        sequence: u32,
        error: RuleError,
    },
}

/// A reliable message from the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum HostMessage {
    Updates(Vec<Update>),
    /// The hosting player has been asked to admit this guest.
    AwaitingApproval,
    AssetManifest(Vec<AssetDescriptor>),
    /// Asks this guest to become the host.
    MigrationOffer,
    /// The game, for the guest to write to its disk. A higher `attempt` replaces it.
    MigrationData {
        attempt: u32,
        data: HostMigrationData,
    },
    /// The new host's key and address.
    HostMigrated(DevicePublicKey, String),
    /// The host has stopped hosting, and this guest is to host the game that it has stored.
    MigrationCommitted,
    /// The host keeps the table, and this guest is to delete the game that it has stored.
    MigrationCancelled,
}

/// What a guest needs to become the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostMigrationData {
    /// The body of a save.
    pub save: Vec<u8>,
    /// The pack's description files, by path.
    pub documents: Vec<(String, Vec<u8>)>,
    /// The path and hash of each asset, which the new host has already downloaded.
    pub asset_hashes: Vec<(String, ContentHash)>,
}

/// A sequence number and one Opus packet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VoicePacket(pub u32, pub Vec<u8>);

/// An unreliable message from an admitted guest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum GuestDatagram {
    InputSample {
        /// Milliseconds since the guest opened the connection.
        time_milliseconds: u32,
        avatar: Option<QuantizedAvatar>,
        /// By hand index.
        holds: [Option<QuantizedHold>; 2],
    },
    Voice(VoicePacket),
}

/// The pose of a hand that holds pieces.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct QuantizedHold {
    /// The sequence number of the request that started the hold.
    pub grab_sequence: u32,
    pub pose: QuantizedPose,
}

/// The poses of moving pieces and avatars at `tick`. It can be decoded without any earlier snapshot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MotionSnapshot {
    pub tick: u64,
    /// Ticks until the same pieces are sent again.
    pub send_interval: u8,
    /// Sorted by entity id. Each key is twice the difference from the previous id, plus 1 if the pose is coarse.
    pub poses: Vec<(u32, QuantizedPose)>,
    pub avatars: Vec<(ActorId, QuantizedAvatar)>,
    pub impact_sounds: Vec<ImpactSound>,
}

/// An unreliable message from the host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum HostDatagram {
    Motion(MotionSnapshot),
    Voice(ActorId, VoicePacket),
}

/// The error of [`decode_message`].
pub type DecodeError = postcard::DeserializerError<postcard::UnexpectedEnd, std::convert::Infallible>;

/// Encodes `message` with postcard.
pub fn encode_message(message: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(message).expect("every message type is serializable by postcard")
}

/// Decodes a `T` from the start of `bytes`, and ignores any bytes after it.
pub fn decode_message<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    postcard::from_bytes(bytes)
}
