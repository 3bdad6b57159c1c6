//! Stalled connections, first joins, port mapping and the network's log.

use super::harness::{
    LookupService, enter_subprocess, read_log, start_headless, start_http_server, start_log, wait_for, wait_until,
};
use crate::support::rig::send_signal;
use crate::support::simulated_network::SimulatedNetwork;
use baize::net::{Invite, NetworkEndpoint, NetworkEvent, RouteConfig, derive_public_key};
use baize::protocol::{ConnectionId, Intent, MAX_GUEST_MESSAGE_BYTES, Packet, Passcode};
use baize::session::GuestSession;
use baize::table::PieceKind;

#[test]
fn a_stalled_connection_is_reported_stays_open_and_recovers() {
    let home = tempfile::tempdir().unwrap();
    let mut host = start_headless(&home.path().join("host"), &["host", "sandbox"]);
    let invite_text = host.wait_for_line("invite: ");
    let mut guest = start_headless(&home.path().join("guest"), &["join", &invite_text, "--name", "North"]);
    guest.wait_for_line("joined");

    let invite: Invite = invite_text.parse().unwrap();
    let mut node = NetworkEndpoint::open(&[1; 32], &RouteConfig::default(), 0, Some(&invite)).unwrap();
    node.connect(&invite, false);
    let NetworkEvent::Connected(line, host_key) = wait_for(|| node.poll_event()) else {
        panic!("the host did not answer")
    };
    for packet in
        GuestSession::new("South", invite.code, &host_key, &derive_public_key(&[1; 32]), None, 0.0).poll_transmit()
    {
        node.send_packet(line, packet);
    }
    host.wait_for_line("log: South joined");
    let mut next_state_change = || {
        wait_for(|| {
            node.poll_event()
                .filter(|event| !matches!(event, NetworkEvent::Packet(_, Packet::Frame(_) | Packet::Datagram(_))))
        })
    };

    send_signal("STOP", host.child.id());
    assert!(matches!(next_state_change(), NetworkEvent::Stalled(_)));
    guest.wait_for_line("The host is not answering. Reconnecting");
    send_signal("CONT", host.child.id());
    assert!(matches!(next_state_change(), NetworkEvent::Recovered(_)));
    guest.wait_for_line("joined");
    guest.send_console_line("say still here");
    host.wait_for_line("log: North: still here");
    assert!(!host.read_output().contains("South left"), "{}", host.read_output());
}

#[test]
fn a_connection_is_closed_past_the_frame_limit_and_past_the_backlog_limit() {
    const BACKLOG_FRAME_COUNT: usize = (48 << 20) / MAX_GUEST_MESSAGE_BYTES;
    let home = tempfile::tempdir().unwrap();
    let mut host = start_headless(home.path(), &["host", "sandbox"]);
    let invite: Invite = host.wait_for_line("invite: ").parse().unwrap();
    let mut endpoint = NetworkEndpoint::open(&[1; 32], &RouteConfig::default(), 0, Some(&invite)).unwrap();
    let mut send_frames = |byte_count: usize, frame_count: usize, stops_host: bool| {
        endpoint.connect(&invite, false);
        let NetworkEvent::Connected(connection, _) = wait_for(|| endpoint.poll_event()) else {
            panic!("the host did not answer")
        };
        if stops_host {
            send_signal("STOP", host.child.id());
        }
        for _ in 0..frame_count {
            endpoint.send_packet(connection, Packet::Frame(vec![0; byte_count]));
        }
        // A connection that merely goes silent is first reported as stalled.
        match wait_for(|| endpoint.poll_event()) {
            NetworkEvent::Packet(_, Packet::Close(reason)) => reason.message,
            _ => panic!("the connection is still open after {frame_count} frames of {byte_count} bytes"),
        }
    };
    assert!(send_frames(MAX_GUEST_MESSAGE_BYTES, 1, false).starts_with("The host has a newer Baize"));
    assert_eq!(send_frames(MAX_GUEST_MESSAGE_BYTES + 1, 1, false), "The connection was lost.");
    assert_eq!(send_frames(MAX_GUEST_MESSAGE_BYTES, BACKLOG_FRAME_COUNT, true), "The host is not answering.");
    send_signal("CONT", host.child.id());
}

#[test]
fn a_stalled_guest_keeps_the_seat_and_what_they_held_goes_back() {
    let mut wan = SimulatedNetwork::from_bundled_game("sandbox");
    let stalled = wan.join_guest(0, "North");
    let other = wan.join_guest(1, "South");
    let die =
        wan.table().entities().find(|entity| entity.data.definition.appearance.kind == PieceKind::Die).unwrap().id;
    let grab = Intent::Grab { hand: 1, ids: [die].into() };
    assert_eq!(wan.send_unchecked_intent(stalled, grab.clone()), None);
    assert_ne!(wan.send_unchecked_intent(other, grab.clone()), None);

    wan.guests[stalled].downlink.is_blocked = true;
    wan.host_session.handle_stall(stalled as ConnectionId);
    assert_eq!(wan.send_unchecked_intent(other, grab), None);
    wan.guests[stalled].downlink.is_blocked = false;
    wan.advance_time(1.0);
    assert!(wan.is_replica_in_sync(stalled) && wan.guests[stalled].replica.seat().is_some());
}

#[test]
fn a_killed_guest_rejoins_before_the_old_connection_has_timed_out() {
    let home = tempfile::tempdir().unwrap();
    let mut host = start_headless(&home.path().join("host"), &["host", "sandbox"]);
    let invite = host.wait_for_line("invite: ");
    let start_guest = || {
        let mut guest = start_headless(&home.path().join("guest"), &["join", &invite, "--name", "North"]);
        guest.wait_for_line("joined");
        guest
    };
    let mut guest = start_guest();
    guest.send_console_line("deal deck");
    let hand = wait_for(|| Some(guest.query_hand_cards()).filter(|hand| !hand.is_empty()));
    // Dropping it sends SIGKILL, so the host is not told.
    drop(guest);
    let mut guest = start_guest();
    assert_eq!(guest.query_hand_cards(), hand);
    assert!(!guest.read_output().contains("Still looking"), "{}", guest.read_output());
}

#[test]
fn a_first_join_is_retried_after_a_failed_lookup() {
    let home = tempfile::tempdir().unwrap();
    let lookup = LookupService::start("GET", 503);
    let mut host = start_headless(&home.path().join("host"), &["host", "empty", "--lookup", &lookup.url]);
    let code = host.wait_for_line("code: ");
    let mut guest = start_headless(&home.path().join("guest"), &["join", &code, "--lookup", &lookup.url]);
    guest.wait_for_line("Still looking for the table");
    guest.wait_for_line("joined");
    assert_eq!(*lookup.methods.lock().unwrap(), ["PUT", "GET", "GET"]);
}

#[test]
fn ports_are_mapped_only_for_a_table_on_the_internet() {
    let parse_url = |url: &str| Some(url.parse().unwrap());
    let key = iroh::SecretKey::from_bytes(&[1; 32]).public();
    let parse_invite = |address: &str| format!("@{key}@{address}").parse::<Invite>().unwrap();
    let public_relay = iroh::RelayMode::Default.relay_map().urls::<Vec<_>>()[0].to_string();
    let default = RouteConfig::default;

    assert!(default().can_map_ports(None));
    assert!(default().can_map_ports(Some(&Passcode::new(1).into())));
    assert!(default().can_map_ports(Some(&parse_invite(&public_relay))));
    assert!(RouteConfig { relay: parse_url("https://relay.example.org"), ..default() }.can_map_ports(None));
    for routes in [
        RouteConfig { bind: Some(([0, 0, 0, 0], 4000).into()), ..default() },
        RouteConfig { relay_only: true, ..default() },
        RouteConfig { relay: parse_url("http://127.0.0.1:3340"), ..default() },
        RouteConfig { relay: parse_url("http://[::1]:3340"), ..default() },
        RouteConfig { lookup: parse_url("http://localhost:8080/pkarr"), ..default() },
    ] {
        assert!(!routes.can_map_ports(None), "{routes:?}");
    }
    for address in ["127.0.0.1:4000", "192.168.1.2:4000"] {
        assert!(!default().can_map_ports(Some(&parse_invite(address))), "{address}");
    }
}

#[test]
fn failures_and_connections_are_logged_without_codes_keys_or_urls() {
    if !enter_subprocess(|_, _| {}) {
        return;
    }
    start_log();
    let (path_sender, paths) = std::sync::mpsc::channel();
    let lookup_url = start_http_server(move |request| {
        path_sender.send(request.path).unwrap();
        None
    });
    let routes = RouteConfig {
        bind: Some(([127, 0, 0, 1], 0).into()),
        lookup: lookup_url.parse().ok(),
        ..RouteConfig::default()
    };
    let code = Passcode::new(u128::MAX / 7);
    let mut host = NetworkEndpoint::open(&[1; 32], &routes, 0, None).unwrap();
    let mut guest = NetworkEndpoint::open(&[2; 32], &routes, 0, Some(&code.into())).unwrap();
    host.listen(code, "Table");
    guest.connect(&code.into(), false);
    assert!(
        matches!(wait_for(|| guest.poll_event()), NetworkEvent::ConnectFailed(baize::net::ConnectError::AddressNotFound(cause)) if cause.starts_with("look-up: "))
    );
    guest.notify_network_change();
    guest.connect(&host.create_invite(Some(code)), false);
    assert!(matches!(wait_for(|| guest.poll_event()), NetworkEvent::Connected(..)));
    drop(host);
    wait_until(|| matches!(guest.poll_event(), Some(NetworkEvent::Packet(_, Packet::Close(_)))));

    let log = read_log();
    for expected in ["could not publish", "could not look up", "network change", "connection opened", "closed by peer"]
    {
        assert!(log.contains(expected), "no {expected:?} in\n{log}");
    }
    let lookup_key = paths.recv().unwrap().trim_start_matches('/').to_owned();
    let host_key = iroh::SecretKey::from_bytes(&[1; 32]).public().fmt_short().to_string();
    for secret in [code.into(), lookup_key, host_key, lookup_url] {
        assert!(!log.contains(&secret), "{secret:?} is in\n{log}");
    }
}
