//! The states of a host migration on the old host. `migration` has the transitions.

use crate::protocol::{ConnectionId, DevicePublicKey};
use std::sync::Arc;

/// The guest who has agreed to become the host.
#[derive(Clone, Debug, PartialEq)]
pub struct NewHost {
    pub connection: ConnectionId,
    pub key: DevicePublicKey,
    pub name: Arc<str>,
    /// Where the other guests are to connect.
    pub address: String,
}

/// The reason why a migration was cancelled. The old host keeps the table.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum MigrationError {
    #[error("the new host has disconnected")]
    Disconnected,
    #[error("the new host did not confirm in time that it has saved the game")]
    TimedOut,
    #[error("the new host can't save the game: {0}")]
    NotStored(String),
    #[error("the game has {actual} bytes, and the limit is {limit}")]
    TooLarge { actual: usize, limit: usize },
}

#[derive(Debug, PartialEq)]
pub(super) enum TransferPhase {
    /// The game is sent once scripts and physics are idle, or at `deadline_tick`.
    Preparing,
    /// The game as of the host's `revision` has been sent.
    Sent {
        revision: u64,
    },
    /// The new host has the game as of `revision` on disk.
    Stored {
        revision: u64,
    },
    Failed(MigrationError),
    /// The application is recording on disk that this device no longer hosts the table.
    Relinquishing,
}

pub(super) struct Transfer {
    pub new_host: NewHost,
    pub phase: TransferPhase,
    pub deadline_tick: u64,
    /// Players' moves are refused, as the new host would not get them.
    pub is_paused: bool,
}

#[derive(Default)]
pub(super) enum MigrationPhase {
    #[default]
    Idle,
    Offered(ConnectionId),
    Transferring(Transfer),
    Committed(NewHost),
}

#[derive(Default)]
pub(super) struct MigrationState {
    pub phase: MigrationPhase,
    /// Numbers each transmission of the game, so that a late answer to an earlier one is ignored.
    pub last_attempt: u32,
}
