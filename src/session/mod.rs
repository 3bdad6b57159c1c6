//! Both ends of a network game, with no socket and no clock: the caller passes in packets and time, and sends the
//! packets that come out.
//!
//! [`HostSession`] wraps a [`Host`](crate::host::Host) with admission control, rate limits and a downlink for each
//! guest. [`GuestSession`] is a guest's end of one connection.

mod admission;
mod downlink;
mod guest_session;
mod host_session;
mod input_playback;
mod migration;
mod migration_state;
mod moderation;
mod token_bucket;

pub use guest_session::{GuestEvent, GuestSession};
pub use host_session::{HostEvent, HostSession};
pub use migration::MigrationStep;
pub use migration_state::{MigrationError, NewHost};
