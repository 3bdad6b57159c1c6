//! The data that viewers and the host exchange. It is plain data and codecs, with no socket and no clock.
//!
//! A viewer sends [`Request`]s and receives [`Update`]s. Between machines they travel in [`GuestMessage`]s and
//! [`HostMessage`]s, and motion, avatars and voice in [`GuestDatagram`]s and [`HostDatagram`]s. The encoding is
//! postcard, which is positional: reordering fields or variants needs a new [`PROTOCOL_VERSION`].

mod admission;
mod avatar;
mod intent;
mod interpolation;
mod messages;
mod quantization;
mod update;

pub use admission::{
    AdminCommand, AdmissionPolicy, AdmissionState, DevicePublicKey, Lobby, Member, MemberStatus, Passcode,
    PasscodeError, derive_device_tag,
};
pub use avatar::{Avatar, AvatarHand};
pub use intent::{EditCommand, EntityIdList, HistoryDirection, Intent, Request};
pub use interpolation::{Interpolate, InterpolationBuffer, InterpolationClock};
pub use messages::{
    CloseReason, ConnectionId, DecodeError, GuestDatagram, GuestMessage, Hello, HostDatagram, HostMessage,
    HostMigrationData, MAX_GUEST_MESSAGE_BYTES, MAX_HOST_MESSAGE_BYTES, MAX_VOICE_PACKET_BYTES, MotionSnapshot,
    PROTOCOL_VERSION, Packet, QuantizedHold, VoicePacket, decode_message, encode_message,
};
pub use quantization::{Quantization, QuantizedAvatar, QuantizedPose};
pub use update::{EditModeState, ImpactSound, PieceUpdate, PublicState, UndoVote, Update};

/// Seconds between the host's ticks.
pub const TICK_SECONDS: f32 = 1.0 / 90.0;
