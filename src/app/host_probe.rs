//! Asks whether another device still hosts a table. A device that crashed while it was being handed a game does so
//! before it resumes that game, so that one code never has two hosts.

use super::simulation_context::OnlineState;
use crate::net::{Invite, NetworkEvent};
use crate::protocol::{CloseReason, HostMessage, Packet};
use crate::session::{GuestEvent, GuestSession};
use std::time::{Duration, Instant};

const PROBE_TIMEOUT: Duration = Duration::from_secs(4);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// Joins the table of `invite` and leaves it again. Returns whether its host answered within [`PROBE_TIMEOUT`].
pub(crate) fn is_table_hosted(online: &mut OnlineState, invite: &Invite) -> bool {
    let OnlineState { endpoint, public_key, .. } = online;
    endpoint.connect(invite, false);
    let start = Instant::now();
    let mut session = None;
    while start.elapsed() < PROBE_TIMEOUT {
        match (endpoint.poll_event(), &mut session) {
            (Some(NetworkEvent::Connected(connection, host_key)), _) => {
                let session =
                    session.insert(GuestSession::new("Player", invite.code, &host_key, public_key, None, 0.0));
                for packet in session.poll_transmit() {
                    endpoint.send_packet(connection, packet);
                }
            }
            (Some(NetworkEvent::Packet(connection, packet)), Some(session)) => {
                let is_hosted = match session.handle_packet(packet) {
                    Some(GuestEvent::Message(HostMessage::MigrationCommitted) | GuestEvent::Closed(_)) => false,
                    Some(_) => true,
                    None => continue,
                };
                // A transient close keeps this device's seat reserved, and a permanent one confirms a commit.
                endpoint.send_packet(
                    connection,
                    Packet::Close(CloseReason { message: String::new(), permanent: !is_hosted }),
                );
                return is_hosted;
            }
            (Some(NetworkEvent::ConnectFailed(_)), _) => return false,
            (Some(_), _) => {}
            (None, _) => std::thread::sleep(POLL_INTERVAL),
        }
    }
    false
}
