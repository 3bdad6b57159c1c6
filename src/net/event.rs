//! [`NetworkEvent`], which the network thread sends to the endpoint's owner.

use super::invite::Invite;
use crate::protocol::{ConnectionId, DevicePublicKey, Packet};

/// A connection's events begin with `Connected`, and end with a `Packet::Close`.
pub enum NetworkEvent {
    /// The invite to this device's table, once it is known.
    Listening(Invite),
    /// Whether its code can be looked up from beyond the local network.
    Discoverable(bool),
    Connected(ConnectionId, DevicePublicKey),
    Packet(ConnectionId, Packet),
    /// Nothing has arrived on this connection for a few seconds. It stays open, and may recover.
    Stalled(ConnectionId),
    Recovered(ConnectionId),
    ConnectFailed(ConnectError),
}

/// The reason why a connection attempt failed. Each variant holds the underlying cause.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ConnectError {
    #[error("No table was found with that code: check it, and that you are online ({0}).")]
    AddressNotFound(String),
    #[error("The table does not answer: check that you and its host are online ({0}).")]
    NoAnswer(String),
}
