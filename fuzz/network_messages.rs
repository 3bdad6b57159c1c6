//! Feeds arbitrary packets to an admitted connection of a host, and to a guest and its client.
#![no_main]

#[allow(dead_code)]
#[path = "../tests/all/support"]
mod support {
    pub(crate) mod host_harness;
    pub(crate) mod simulated_network;
}

use baize::client::Client;
use baize::input::Input;
use baize::protocol::{HostMessage, Packet};
use baize::session::{GuestEvent, GuestSession};
use support::simulated_network::{HOST_KEY, SimulatedNetwork};

const CONNECTION_ID: u64 = 9;

/// Splits `bytes` into packets. Each starts with a byte whose low bit selects a frame and whose other bits are its length.
fn split_packets(mut bytes: &[u8]) -> Vec<Packet> {
    let mut packets = Vec::new();
    while let Some((header, rest)) = bytes.split_first() {
        let (payload, rest) = rest.split_at(rest.len().min(usize::from(header >> 1)));
        packets.push(if header & 1 == 1 { Packet::Frame(payload.into()) } else { Packet::Datagram(payload.into()) });
        bytes = rest;
    }
    packets
}

fn deliver_to_client(packet: Packet, guest: &mut GuestSession, client: &mut Client) {
    if let Some(GuestEvent::Message(HostMessage::Updates(updates))) = guest.handle_packet(packet) {
        client.run_frame(&Input { focused: true, ..Input::default() }, updates.into_iter());
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut network = SimulatedNetwork::from_bundled_game("sandbox");
    let mut guest = GuestSession::new("Player", Some(network.passcode()), &HOST_KEY, &[0; 32], None, 0.0);
    let mut client = Client::default();
    network.host_session.handle_connect(CONNECTION_ID, [0; 32]);
    for packet in guest.poll_transmit() {
        network.host_session.handle_packet(CONNECTION_ID, packet);
    }
    network.host_session.tick(drop);
    for (_, packet) in std::mem::take(&mut network.host_session.outgoing_packets) {
        deliver_to_client(packet, &mut guest, &mut client);
    }
    for packet in split_packets(bytes) {
        network.host_session.handle_packet(CONNECTION_ID, packet.clone());
        deliver_to_client(packet, &mut guest, &mut client);
    }
    network.host_session.tick(drop);
    assert!(client.replica.pieces().all(|piece| piece.render_pose.position.is_finite()));
});
