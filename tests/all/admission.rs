//! Tests of admission, guest permissions, moderation and malformed packets, over a [`SimulatedNetwork`].

use crate::properties::{RandomStep, create_intent, create_proptest_config};
use crate::support::host_harness::HostHarness;
use crate::support::simulated_network::{HOST_KEY, SECOND_PROCESS_OFFSET, SimulatedNetwork, create_moving_avatar};
use crate::support::xyz;
use baize::client::Client;
use baize::input::Input;
use baize::net::Invite;
use baize::pack::Pack;
use baize::protocol::{
    AdminCommand, AdmissionPolicy, CloseReason, ConnectionId, GuestDatagram, HistoryDirection, HostMessage, Intent,
    PROTOCOL_VERSION, Packet, Passcode, Quantization, QuantizedHold, Request, VoicePacket, encode_message,
};
use baize::session::{GuestEvent, GuestSession};
use baize::table::{
    Action, Card, Game, InvalidValue, Permission, PlayerRole, Pose, ReleaseParameters, RuleError, Seat,
};
use glam::{Vec3, vec3};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::json;
use std::sync::OnceLock;

fn get_close_message(network: &SimulatedNetwork, guest: usize) -> &str {
    network.guests[guest].close_reason.as_ref().map_or("", |reason| &reason.message)
}

fn get_seat(network: &SimulatedNetwork, guest: usize) -> Option<Seat> {
    network.guests[guest].replica.seat()
}

fn list_visible_cards(network: &SimulatedNetwork, guest: usize) -> Vec<Card> {
    network.guests[guest].replica.pieces().filter_map(|piece| piece.view.card.as_deref().cloned()).collect()
}

/// Creates a sandbox with guests North (index 0) and South (index 1), each dealt two cards.
fn create_dealt_network() -> SimulatedNetwork {
    let mut network = SimulatedNetwork::from_bundled_game("sandbox");
    let deck = network.table().find_by_name("deck").unwrap();
    network.join_guest(0, "North");
    network.join_guest(1, "South");
    for _ in 0..2 {
        assert_eq!(network.send_unchecked_intent(0, Intent::from_action(deck, Action::Deal)), None);
    }
    network
}

#[test]
fn passcode_parsing_ignores_case_and_spaces_and_describes_errors() {
    let code = Passcode::new(u128::MAX / 7);
    let text = String::from(code);
    assert_eq!(text.len(), 12);
    for input in [
        text.to_lowercase(),
        code.display_grouped().to_string(),
        format!(" {}\u{a0}\r\n", code.display_grouped().to_string().replace(' ', "-")),
        format!("code: {text}"),
    ] {
        assert_eq!(input.parse::<Invite>().unwrap().code, Some(code));
    }
    assert!(text[1..].parse::<Invite>().unwrap_err().to_string().contains("has 11"));
    assert!(format!("O{}", &text[1..]).parse::<Invite>().unwrap_err().to_string().contains("character O"));
    assert!(format!("{text}@12ab@127.0.0.1:1").parse::<Invite>().unwrap_err().to_string().contains("cut short"));
}

#[test]
fn passcode_admits_a_guest_and_no_passcode_requires_approval() {
    let mut network = SimulatedNetwork::from_bundled_game("empty");
    let valid_guest = network.join_guest(0, "host");
    let invalid_guest = network.connect_guest(1, "Player", Some(Passcode::new(1)));
    assert_eq!(
        (get_seat(&network, valid_guest), get_close_message(&network, invalid_guest)),
        (Some(Seat::Red), "That is not this table's code.")
    );
    assert_eq!(&*network.guests[valid_guest].replica.local_player().unwrap().name, "host 2");

    let [approved, denied] = [2, 3].map(|device| network.connect_guest(device, " Near\n:by ", None));
    assert_eq!(network.host_session.build_lobby().unwrap().awaiting_approval, ["Nearby".into(), "Nearby 2".into()]);
    assert_eq!(network.guests[approved].received_bytes, encode_message(&HostMessage::AwaitingApproval));
    network.host_session.handle_admin_command(AdminCommand::Admit("Nearby".into())).unwrap();
    network.host_session.handle_admin_command(AdminCommand::Kick("Nearby 2".into())).unwrap();
    network.host_session.handle_admin_command(AdminCommand::SetPolicy(AdmissionPolicy::Locked)).unwrap();
    let late = network.join_guest(4, "Late");
    let reconnected = network.connect_guest(2, "Another name", None);
    assert_eq!(
        [get_close_message(&network, denied), get_close_message(&network, late)],
        ["The host did not let you in.", "The table is locked."]
    );
    assert_eq!((get_seat(&network, reconnected), network.table().players().len()), (Some(Seat::Blue), 2));
}

#[test]
fn table_admits_ten_players_and_six_spectators() {
    let mut network = SimulatedNetwork::from_bundled_game("empty");
    for device in 0..17 {
        network.join_guest(device, "Player");
    }
    assert_eq!((0..16).filter(|guest| get_seat(&network, *guest).is_some()).count(), 10);
    assert_eq!(network.guests[15].replica.local_player().unwrap().role, PlayerRole::Spectator);
    assert!(get_close_message(&network, 16).contains("at most 16 people"));
}

#[test]
fn protocol_version_mismatch_closes_with_an_explanation() {
    let mut network = SimulatedNetwork::from_bundled_game("empty");
    for (connection_id, version, expected_prefix) in [
        (7, PROTOCOL_VERSION + 1, "The host has an older Baize"),
        (8, PROTOCOL_VERSION - 1, "The host has a newer Baize"),
    ] {
        network.host_session.handle_connect(connection_id, [1; 32]);
        network.host_session.handle_packet(
            connection_id,
            Packet::Frame(encode_message(&(version, "whatever that version says next", 3.5f32))),
        );
        let last_packet = network.host_session.outgoing_packets.pop();
        let Some((_, Packet::Close(reason))) = last_packet else { panic!("the host accepted version {version}") };
        assert!(reason.permanent && reason.message.starts_with(expected_prefix));
    }
}

#[test]
fn seat_and_hand_are_reserved_for_a_disconnected_player() {
    let mut network = create_dealt_network();
    let hand = list_visible_cards(&network, 0);
    let original_seat = get_seat(&network, 0);
    let held = network.guests[0].replica.local_hand_cards().next().unwrap();
    assert_eq!(network.send_unchecked_intent(0, Intent::Grab { hand: 0, ids: [held].into() }), None);
    network.drop_connection(0);
    let impostor = network.join_guest(9, "North");
    assert_eq!(
        network.send_unchecked_intent(impostor, Intent::SetSeat { seat: original_seat }),
        original_seat.map(RuleError::SeatReserved)
    );
    assert_eq!(
        network.send_unchecked_intent(impostor, Intent::Grab { hand: 0, ids: [held].into() }),
        original_seat.map(RuleError::OwnedBySeat)
    );
    assert_eq!((list_visible_cards(&network, impostor), network.table()[held].held), (vec![], None));
    let reconnected = network.join_guest(0, "North");
    assert_eq!(
        (get_seat(&network, reconnected), list_visible_cards(&network, reconnected), hand.len()),
        (original_seat, hand, 2)
    );

    network.drop_connection(reconnected);
    network.host_session.handle_admin_command(AdminCommand::VacateSeat(original_seat.unwrap())).unwrap();
    assert_eq!(network.send_unchecked_intent(impostor, Intent::SetSeat { seat: original_seat }), None);
}

#[test]
fn resumed_table_restores_passcode_seats_bans_and_permissions() {
    let mut before = create_dealt_network();
    before.join_guest(2, "Pest");
    for command in [
        AdminCommand::Ban("Pest".into()),
        AdminCommand::SetPermission(Permission::AddPieces, false),
        AdminCommand::SetFrozen("North".into(), true),
    ] {
        before.host_session.handle_admin_command(command).unwrap();
    }
    let admission =
        serde_json::from_str(&serde_json::to_string(&before.host_session.snapshot_admission()).unwrap()).unwrap();
    let mut network = SimulatedNetwork::new(before.table().to_game(), admission, 2);
    assert_eq!(network.passcode(), before.passcode());
    let banned = network.join_guest(2, "Nice");
    let new_device = network.join_guest(3, "Nice");
    let south = network.join_guest(1, "South");
    let north = network.join_guest(0, "North");
    assert_eq!(
        (get_close_message(&network, banned), &network.guests[new_device].received_messages[..]),
        ("You are banned from this table.", &[HostMessage::AwaitingApproval][..])
    );
    assert_eq!(
        [list_visible_cards(&network, north), list_visible_cards(&network, south)],
        [list_visible_cards(&before, 0), list_visible_cards(&before, 1)]
    );
    let spawn = Intent::Spawn { preset: "die-d6".into(), position: Vec3::Y };
    assert_eq!(
        [north, south].map(|guest| network.send_unchecked_intent(guest, spawn.clone())),
        [Some(RuleError::PlayerFrozen), Some(RuleError::HostOnly)]
    );
}

#[test]
fn guest_cannot_affect_other_seats_pieces_or_use_host_commands() {
    let mut harness = HostHarness::without_viewers(Pack::open_bundled("empty").unwrap().game, 1);
    let mut spawn_owned = |kind, x| {
        harness.spawn_object(
            json!({ "kind": kind, "ownerSeat": "red", "faceDown": kind == "card", "position": xyz(x, 0.05, 0.0) }),
        )
    };
    let card = spawn_owned("card", 2.0);
    let token = spawn_owned("token", 0.0);
    let die = harness.spawn_preset("die-d6", Pose::from_position(vec3(-0.5, 0.02, 0.0)));
    harness.run_until_asleep();
    let mut network = SimulatedNetwork::new(harness.host.table().to_game(), None, 1);
    network.join_guest(0, "Owner");
    let blue = network.join_guest(1, "Other");
    let mut forbidden_intents = [Action::Flip, Action::RevealAll, Action::RevealTeamA, Action::Flick, Action::Delete]
        .map(|action| Intent::from_action(card, action))
        .to_vec();
    forbidden_intents.push(Intent::Grab { hand: 0, ids: [token].into() });
    for intent in forbidden_intents {
        assert_eq!(network.send_unchecked_intent(blue, intent), Some(RuleError::OwnedBySeat(Seat::Red)));
    }
    for intent in [
        Intent::StepHistory { direction: HistoryDirection::Undo },
        Intent::RestartScripts,
        Intent::Admin(AdminCommand::Kick("Owner".into())),
    ] {
        assert_eq!(network.send_unchecked_intent(blue, intent), Some(RuleError::HostOnly));
    }
    // Throws the die at the token, and returns the distance that the token moves.
    let throw_at_token = |network: &mut SimulatedNetwork| {
        let start = network.table()[token].pose.position;
        let release = ReleaseParameters { velocity: Vec3::X * 4.0, ..ReleaseParameters::default() };
        network.send_intent(blue, Intent::Grab { hand: 0, ids: [die].into() });
        network.send_intent(
            blue,
            Intent::MoveHand { hand: 0, pose: Pose::from_position(start.with_y(0.009) - Vec3::X * 0.05) },
        );
        network.send_intent(blue, Intent::Release { hand: 0, parameters: release });
        network.advance_time(4.0);
        network.table()[token].pose.position.distance(start)
    };
    assert!(throw_at_token(&mut network) < 0.001);
    network.host_session.handle_admin_command(AdminCommand::SetPermission(Permission::MoveOthersPieces, true)).unwrap();
    assert!(throw_at_token(&mut network) > 0.01);
    assert_eq!(network.send_unchecked_intent(blue, Intent::from_action(card, Action::Delete)), None);
}

#[test]
fn host_receives_reports_and_can_freeze_and_kick() {
    let mut network = create_dealt_network();
    let die = network.table().find_by_name("d6").unwrap();
    let voice_packet = VoicePacket(1, vec![1, 2, 3]);
    network.conditions.loss_probability = 0.0;
    network.guests[1].session.send_voice(voice_packet.clone());
    assert_eq!(network.send_unchecked_intent(1, Intent::Grab { hand: 0, ids: [die].into() }), None);
    assert_eq!(network.send_unchecked_intent(0, Intent::ReportPlayer("South".into())), None);
    assert!(network.host_session.build_lobby().unwrap().player_reports.contains(&("South".into(), "North".into())));
    assert!(
        network.guests[1].frame_events.toasts.is_empty()
            && !network.guests[1].replica.log.iter().any(|entry| entry.contains("report"))
    );

    network.host_session.handle_admin_command(AdminCommand::SetFrozen("South".into(), true)).unwrap();
    network.guests[1].session.send_voice(voice_packet.clone());
    assert_eq!(
        (network.send_unchecked_intent(1, Intent::from_action(die, Action::Roll)), network.table()[die].held),
        (Some(RuleError::PlayerFrozen), None)
    );
    assert_eq!(network.guests[0].received_voice_packets, [(network.guests[1].replica.actor().unwrap(), voice_packet)]);

    network.host_session.handle_admin_command(AdminCommand::Kick("South".into())).unwrap();
    let reconnected = network.join_guest(1, "South");
    assert_eq!(
        (get_close_message(&network, 1), &network.guests[reconnected].received_messages[..]),
        ("The host has sent you from the table.", &[HostMessage::AwaitingApproval][..])
    );
}

#[test]
fn a_kick_or_a_freeze_applies_to_every_process_on_the_device() {
    let mut network = create_dealt_network();
    let chat = Intent::Chat { text: "hello".into() };
    network.drop_connection(0);
    network.host_session.handle_admin_command(AdminCommand::SetFrozen("North".into(), true)).unwrap();
    let second_process = network.join_guest(SECOND_PROCESS_OFFSET, "Other");
    assert_eq!(network.send_unchecked_intent(second_process, chat.clone()), Some(RuleError::PlayerFrozen));
    network.host_session.handle_admin_command(AdminCommand::SetFrozen("North".into(), false)).unwrap();
    assert_eq!(network.send_unchecked_intent(second_process, chat), None);

    network.host_session.handle_admin_command(AdminCommand::Kick("North".into())).unwrap();
    network.host_session.handle_admin_command(AdminCommand::Kick("South".into())).unwrap();
    let kicked = network.join_guest(SECOND_PROCESS_OFFSET + 1, "Fresh");
    let newcomer = network.join_guest(2, "Newcomer");
    assert_eq!(get_close_message(&network, second_process), "The host has sent you from the table.");
    assert_eq!(network.guests[kicked].received_messages, [HostMessage::AwaitingApproval]);
    assert!(get_seat(&network, newcomer).is_some());
}

#[test]
fn invalid_requests_are_rejected_and_flooding_disconnects_the_guest() {
    let mut network = create_dealt_network();
    let die = network.table().find_by_name("d6").unwrap();
    assert_eq!(network.send_unchecked_intent(0, Intent::Grab { hand: 0, ids: [die].into() }), None);
    let before = network.table()[die].pose;
    let pose = Pose::from_position(Vec3::Y);
    network.host_session.handle_packet(
        1,
        Packet::Datagram(encode_message(&GuestDatagram::InputSample {
            time_milliseconds: 0,
            avatar: None,
            holds: [Some(QuantizedHold { grab_sequence: 0, pose: Quantization::FINE.quantize_pose(pose) }); 2],
        })),
    );
    assert_eq!(network.send_unchecked_intent(1, Intent::MoveHand { hand: 0, pose }), Some(RuleError::NotHolding));
    assert_eq!(
        network.send_unchecked_intent(1, Intent::Grab { hand: 2, ids: [die].into() }),
        Some(RuleError::InvalidNumber(InvalidValue::Unspecified))
    );
    assert_eq!(
        network.send_unchecked_intent(1, Intent::Ping(Vec3::NAN)),
        Some(RuleError::InvalidNumber(InvalidValue::Unspecified))
    );
    assert_eq!(network.table()[die].pose, before);

    for _ in 0..1000 {
        network.send_intent(1, Intent::Chat { text: "spam".into() });
    }
    network.advance_time(3.0);
    assert!(network.guests[0].replica.log.iter().filter(|entry| entry.contains("spam")).count() < 25);
    assert_eq!(
        (get_close_message(&network, 1), get_close_message(&network, 0)),
        ("You sent the host too much at once.", "")
    );
}

/// The packets of one recorded connection, in order.
struct SamplePackets {
    to_host: Vec<Packet>,
    to_guest: Vec<Packet>,
}

/// Returns the valid packets of 240 ticks of play, recorded on first use.
fn get_sample_packets() -> &'static SamplePackets {
    const CONNECTION_ID: ConnectionId = 9;
    static SAMPLES: OnceLock<SamplePackets> = OnceLock::new();
    SAMPLES.get_or_init(|| {
        let mut network = SimulatedNetwork::from_bundled_game("sandbox");
        let mut to_host = Vec::new();
        let mut to_guest = Vec::new();
        let deck = network.table().find_by_name("deck").unwrap();
        network.join_guest(1, "Other");
        let mut session = GuestSession::new("Player", Some(network.passcode()), &HOST_KEY, &[0; 32], None, 0.0);
        network.host_session.handle_connect(CONNECTION_ID, [0; 32]);
        for tick in 0..240u8 {
            let step = RandomStep {
                player_index: 0,
                operation: tick % 45,
                piece_index: usize::from(tick),
                option_selector: tick.wrapping_mul(37),
                target_selector: tick.wrapping_mul(11),
            };
            let extra_intents = [
                Intent::UpdateAvatar(create_moving_avatar(0, network.now)),
                Intent::from_action(deck, [Action::Deal, Action::Search][usize::from(tick % 2)]),
            ];
            let intents = create_intent(network.table(), step)
                .into_iter()
                .chain(extra_intents.into_iter().take(1 + usize::from(tick % 49 == 9)));
            for intent in intents {
                session.send_request(Request { sequence: tick.into(), intent }, network.now);
            }
            network.send_intent(0, Intent::UpdateAvatar(create_moving_avatar(1, network.now)));
            for packet in session.poll_transmit() {
                to_host.push(packet.clone());
                network.host_session.handle_packet(CONNECTION_ID, packet);
            }
            network.deliver_to_host();
            network.host_session.tick(drop);
            let host_packets = network
                .host_session
                .outgoing_packets
                .iter()
                .filter(|(connection_id, _)| *connection_id == CONNECTION_ID)
                .map(|(_, packet)| packet.clone());
            for packet in host_packets {
                to_guest.push(packet.clone());
                session.handle_packet(packet);
            }
            network.deliver_to_guests();
        }
        SamplePackets { to_host, to_guest }
    })
}

/// Overwrites part of one packet with `bytes`, truncated at the end of the packet.
#[derive(Debug)]
struct Corruption {
    packet_index: Index,
    byte_offset: Index,
    bytes: Vec<u8>,
}

fn generate_corruptions() -> impl Strategy<Value = Vec<Corruption>> {
    let bytes = prop::collection::vec(prop_oneof![any::<u8>(), Just(0), Just(0x7f), Just(0xff), Just(1)], 1..5);
    let corruption = (any::<Index>(), any::<Index>(), bytes)
        .prop_map(|(packet_index, byte_offset, bytes)| Corruption { packet_index, byte_offset, bytes });
    prop::collection::vec(corruption, 1..120)
}

/// Returns a copy of `packets` with `corruptions` applied. The first packet, the handshake, is left intact.
fn corrupt_packets(packets: &[Packet], corruptions: Vec<Corruption>) -> Vec<Packet> {
    let mut packets = packets.to_vec();
    for Corruption { packet_index, byte_offset, bytes } in corruptions {
        if let Packet::Frame(payload) | Packet::Datagram(payload) = packet_index.get_mut(&mut packets[1..]) {
            let offset = byte_offset.index(payload.len());
            for (byte, replacement) in payload[offset..].iter_mut().zip(bytes) {
                *byte = replacement;
            }
        }
    }
    packets
}

proptest! {
    #![proptest_config(create_proptest_config(60))]

    #[test]
    fn corrupt_guest_packets_do_not_affect_other_guests(corruptions in generate_corruptions()) {
        let mut network = SimulatedNetwork::from_bundled_game("sandbox");
        let packets = corrupt_packets(&get_sample_packets().to_host, corruptions);
        let other_guest = network.join_guest(1, "Other");
        let mut connection_id = 8;
        for packet in packets.iter().skip(1) {
            if network.table().players().len() == 1 {
                connection_id += 1;
                network.host_session.handle_connect(connection_id, [0; 32]);
                network.host_session.handle_packet(connection_id, packets[0].clone());
            }
            network.host_session.handle_packet(connection_id, packet.clone());
            network.tick();
        }
        network.host_session.handle_packet(connection_id, Packet::Close(CloseReason::new_permanent("")));
        network.advance_time(6.0);
        prop_assert!(
            network.is_replica_in_sync(other_guest) && network.guests[other_guest].close_reason.is_none(),
            "{}", get_close_message(&network, other_guest)
        );
        prop_assert!(serde_json::from_str::<Game>(&serde_json::to_string(&network.table().to_game())?).is_ok());
    }

    #[test]
    fn corrupt_host_packets_cause_no_panic_or_non_finite_position(corruptions in generate_corruptions()) {
        let mut session = GuestSession::new("Player", None, &HOST_KEY, &[0; 32], None, 0.0);
        let mut client = Client::default();
        let packets = corrupt_packets(&get_sample_packets().to_guest, corruptions);
        for (frame, packet) in packets.into_iter().enumerate() {
            let Some(GuestEvent::Message(HostMessage::Updates(updates))) = session.handle_packet(packet) else {
                continue;
            };
            let head = Pose::from_position(Vec3::Y * 1.5);
            let input = Input { time: frame as f64 / 60.0, head, focused: true, ..Input::default() };
            client.run_frame(&input, updates.into_iter());
            prop_assert!(client.replica.pieces().all(|piece| piece.render_pose.position.is_finite()));
        }
    }
}
