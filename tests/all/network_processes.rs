//! Real processes, in a network namespace of their own.

use crate::support::peers::{get_device_directory, start_lookup_service, start_relay};
use crate::support::rig::{self, AppProcess, HeadsetDriver, save_screenshot};
use crate::support::{write_pack, xyz};
use baize::net::{NetworkEndpoint, NetworkEvent, RouteConfig, derive_public_key};
use baize::protocol::HostMessage;
use baize::session::{GuestEvent, GuestSession};
use baize::table::{AssetDescriptor, Pose};
use glam::{Quat, Vec3, vec3};
use serde_json::json;

const SCREEN: &str = "320x180";
const HOST_ARGUMENTS: [&str; 4] = ["host", "sandbox", "--bind", "127.0.0.1:0"];

fn start_guest(device: &str, arguments: &[&str]) -> AppProcess {
    let mut guest = AppProcess::start_headless(device, &[&["join"], arguments].concat());
    guest.wait_for_line("joined. The host's device holds every secret");
    guest
}

fn deal_cards(dealer: &mut AppProcess, card_count: usize) {
    for _ in 0..card_count {
        dealer.send_console_line("deal deck");
        dealer.expect_event(json!({ "name": "onObjectAction", "action": "deal" }));
    }
}

#[test]
fn guests_join_by_short_code_directly_and_through_a_relay() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let relay = start_relay();
    let lookup = start_lookup_service();
    let mut host = AppProcess::start_headless("Table", &["host", "sandbox", "--relay", &relay, "--lookup", &lookup]);
    let code = host.wait_for_line("code: ").to_lowercase();
    let mut direct = start_guest("North", &[&code[..4], &code[4..], "--lookup", &lookup]);
    let mut relayed = start_guest("South", &[&code, "--lookup", &lookup, "--relay-only"]);
    assert_eq!((direct.count_udp_sockets() > 0, relayed.count_udp_sockets()), (true, 0));
    deal_cards(&mut relayed, 2);
    relayed.send_console_line("say hello through the relay");
    direct.wait_for_line("log: South: hello through the relay");
    assert_eq!((direct.query_hand_cards().len(), relayed.query_hand_cards().len()), (2, 2));

    let mut unknown_code_guest = AppProcess::start_headless("Lost", &["join", "2222-3333-4444", "--lookup", &lookup]);
    assert!(
        !unknown_code_guest.wait_for_exit().success()
            && unknown_code_guest.read_output().contains("No table was found with that code"),
        "{}",
        unknown_code_guest.read_output()
    );
    host.send_console_line("ban South");
    assert!(!relayed.wait_for_exit().success() && relayed.read_output().contains("banned"));
    for process in [direct, host] {
        process.stop();
    }
}

#[test]
fn a_killed_host_resumes_under_its_code_and_a_killed_guest_gets_their_hand_back() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut host = AppProcess::start_headless("Table", &HOST_ARGUMENTS);
    let invite = host.wait_for_line("invite: ");
    let [mut north, mut south] = ["North", "South"].map(|name| start_guest(name, &[&invite]));
    deal_cards(&mut north, 3);
    let north_hand = north.query_hand_cards();
    south.wait_for_frame();
    let hands = [north_hand, south.query_hand_cards()];
    for _ in 0..2 {
        host.wait_for_frame();
    }
    for process in [&mut host, &mut south] {
        process.child.kill().unwrap();
    }
    north.wait_for_line("The host is not answering. Reconnecting");

    let mut host = AppProcess::start_headless("Table", &HOST_ARGUMENTS);
    assert_eq!(host.wait_for_line("invite: "), invite);
    north.wait_for_line("joined");
    let mut stranger = start_guest("Stranger", &[&invite]);
    stranger.send_console_line("sit blue");
    stranger.wait_for_line("refused: the blue seat is kept");
    assert_eq!([north.query_hand_cards(), start_guest("South", &[&invite]).query_hand_cards()], hands);

    rig::send_signal("INT", host.child.id());
    let save = host.wait_for_line("saved: ");
    assert!(host.wait_for_exit().success());
    north.wait_for_line("The host has stopped. Reconnecting");
    let mut host = AppProcess::start_headless("Table", &["host", &save, "--bind", "127.0.0.1:0"]);
    assert_eq!(host.wait_for_line("invite: "), invite);
    north.wait_for_line("joined");
    assert_eq!(north.query_hand_cards(), hands[0]);
}

/// A pack with a picture, a script and files that guests may not fetch.
fn create_pack() -> tempfile::TempDir {
    let pack_directory = tempfile::tempdir().unwrap();
    let objects = json!([
        { "id": "deck", "kind": "deck", "faceDown": true, "position": xyz(0.6, 0.03, 0.6) },
        { "id": "board", "kind": "board", "position": xyz(-0.4, 0.03, 0.0), "metadata": { "boardImageUrl": "board.png" } },
        { "id": "trap", "kind": "board", "position": xyz(0.0, 0.03, -1.0), "metadata": { "boardImageUrl": "rules.js" } },
    ]);
    write_pack(
        pack_directory.path(),
        &json!({ "objects": objects, "scripts": [{ "id": "rules", "path": "rules.js" }], "sceneScriptIds": ["rules"] }),
    );
    std::fs::write(
        pack_directory.path().join("rules.js"),
        "globalEvents.onChatMessage.add(() => world.broadcast('the script runs'))",
    )
    .unwrap();
    image::RgbImage::from_pixel(64, 64, [250, 0, 250].into()).save(pack_directory.path().join("board.png")).unwrap();
    pack_directory
}

#[test]
fn a_guest_can_fetch_the_media_and_nothing_else() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let pack_directory = create_pack();
    let mut host = AppProcess::start_headless(
        "Table",
        &["host", pack_directory.path().to_str().unwrap(), "--bind", "127.0.0.1:0"],
    );
    let invite: baize::net::Invite = host.wait_for_line("invite: ").parse().unwrap();
    let digest = |name: &str| blake3::hash(&std::fs::read(pack_directory.path().join(name)).unwrap()).into();
    let connect = |device: u8, code| {
        let mut endpoint = NetworkEndpoint::open(&[device; 32], &RouteConfig::default(), 0, Some(&invite)).unwrap();
        let key = derive_public_key(&[device; 32]);
        let mut session = GuestSession::new("Player", code, &invite.host_key().unwrap(), &key, None, 0.0);
        endpoint.connect(&invite, false);
        loop {
            match endpoint.poll_event() {
                Some(NetworkEvent::Connected(connection, _)) => {
                    for packet in session.poll_transmit() {
                        endpoint.send_packet(connection, packet);
                    }
                }
                Some(NetworkEvent::Packet(connection, packet)) => match session.handle_packet(packet) {
                    Some(GuestEvent::Message(HostMessage::AssetManifest(descriptors))) if !descriptors.is_empty() => {
                        return (endpoint.create_fetcher(connection).unwrap(), descriptors, endpoint);
                    }
                    Some(GuestEvent::Message(HostMessage::AwaitingApproval)) => {
                        return (endpoint.create_fetcher(connection).unwrap(), Vec::new(), endpoint);
                    }
                    _ => {}
                },
                _ => std::thread::sleep(std::time::Duration::from_millis(5)),
            }
        }
    };
    let ((admitted, descriptors, _endpoint), (pending, _, _other_endpoint)) =
        (connect(1, invite.code), connect(2, None));
    assert_eq!(
        descriptors.iter().map(|descriptor| descriptor.content_hash).collect::<Vec<[u8; 32]>>(),
        [digest("board.png")]
    );
    assert!(
        admitted.fetch_asset(&descriptors[0], drop).is_some() && pending.fetch_asset(&descriptors[0], drop).is_none()
    );
    for name in ["setup.json", "rules.js", "diceytable.mod.json"] {
        assert_eq!(
            admitted.fetch_asset(
                &AssetDescriptor { content_hash: digest(name), size_bytes: 1 << 20, ..descriptors[0] },
                drop
            ),
            None
        );
    }
}

#[test]
fn a_table_is_handed_over_with_its_hands_scripts_and_pictures() {
    if !rig::enter_rig("1280x720") {
        return;
    }
    let pack_directory = create_pack();
    let mut host = AppProcess::start_headless(
        "Table",
        &["host", pack_directory.path().to_str().unwrap(), "--bind", "127.0.0.1:0"],
    );
    let invite = host.wait_for_line("invite: ");
    let [mut north, mut south] = ["North", "South"].map(|name| start_guest(name, &[&invite]));
    deal_cards(&mut north, 2);
    let north_hand = north.query_hand_cards();
    south.wait_for_frame();
    let hands = [north_hand, south.query_hand_cards()];
    host.send_console_line("handover South");
    south.wait_for_line("The host offers you the table");
    assert!(!std::fs::exists(get_device_directory("South") + "/baize/received").unwrap());
    south.send_console_line("accept");
    assert!(host.wait_for_exit().success() && host.read_output().contains("South hosts the table now"));
    drop(pack_directory);

    let new_invite = south.wait_for_line("invite: ");
    assert_eq!(new_invite[..12], invite[..12]);
    north.wait_for_line("joined");
    assert_eq!([north.query_hand_cards(), south.query_hand_cards()], hands);
    north.send_console_line("say anyone there?");
    north.wait_for_line("log: the script runs");

    let mut window = AppProcess::start_with_environment(&["join", &new_invite, "--desktop"], &[]);
    let shows_board = || rig::capture_screen().pixels().any(|pixel| pixel[0] > 120 && pixel[2] > 120 && pixel[1] < 60);
    window.wait_until(|frame| frame.find_button("Stay silent").is_some());
    assert_eq!(std::fs::read_dir(get_device_directory("baize/media")).unwrap().count(), 1);
    crate::window::click_button(&mut window, "Stay silent");
    crate::window::run_xdotool("click --repeat 8 5");
    window.wait_until(|_| shows_board());
}

#[test]
fn a_host_who_plays_hands_over_from_the_menu_and_stays_in_their_seat() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut north = HeadsetDriver::start_with_environment(&[&HOST_ARGUMENTS[..], &["--name", "North"]].concat(), &[]);
    let mut south = start_guest("South", &[&north.process.wait_for_line("invite: ")]);
    deal_cards(&mut south, 2);
    let south_hand = south.query_hand_cards();
    let object_count = north.process.wait_for_frame().object_count();
    north.press_menu_button();
    for label in ["Friends", "South", "Make host"] {
        north.click_button(label);
    }
    south.wait_for_line("The host offers you the table");
    south.send_console_line("accept");
    south.wait_for_line("invite: ");
    south.wait_for_line("log: North joined");
    assert_eq!(south.query_hand_cards(), south_hand);
    // A card is dealt only to a seat that is occupied.
    deal_cards(&mut south, 1);
    north.process.wait_until(|frame| frame.object_count() == object_count + 2);
    north.process.stop();
    south.stop();
}

#[test]
fn after_a_crash_the_menu_ends_the_offer_frees_a_seat_and_returns_to_a_checkpoint() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut player = HeadsetDriver::start_with_environment(&HOST_ARGUMENTS, &[]);
    let mut south = start_guest("South", &[&player.process.wait_for_line("invite: ")]);
    let initial_count = player.process.wait_for_frame().object_count();
    deal_cards(&mut south, 1);
    for _ in 0..3 {
        player.process.wait_for_frame();
    }
    player.process.child.kill().unwrap();
    player.process.wait_for_exit();
    drop(south);

    player.process = AppProcess::start(&["sandbox", "--xr"]);
    player.click_button("Stop asking");
    player.press_menu_button();
    for label in ["Game", "Load"] {
        player.click_button(label);
    }
    player.click_list_row("autosave");
    player.process.wait_until(|frame| frame.object_count() == initial_count + 2);
    for label in ["Friends", "Free South's seat"] {
        player.click_button(label);
    }
    player.process.wait_until(|frame| frame.find_button("Free South's seat").is_none());
    for label in ["Game", "Load", "Checkpoints"] {
        player.click_button(label);
    }
    player.click_list_row("at the start of an earlier game");
    player.process.wait_until(|frame| frame.object_count() == initial_count);

    rig::send_signal("TERM", player.process.child.id());
    assert!(player.process.wait_for_exit().success());
    player.process = AppProcess::start(&["sandbox", "--xr"]);
    player.process.wait_for_focus();
    player.process.wait_for_frame();
    assert_eq!(player.process.wait_for_frame().find_button("Stop asking"), None);
    player.process.stop();
}

#[test]
fn two_headsets_and_a_headless_guest_play_a_hand_of_cards() {
    if !rig::enter_rig(SCREEN) {
        return;
    }
    let mut host =
        HeadsetDriver::start_with_environment(&["host", "sandbox", "--bind", "127.0.0.1:0", "--name", "North"], &[]);
    let invite = host.process.wait_for_line("invite: ");
    let mut second = HeadsetDriver::start_on_second_runtime(&["join", &invite, "--name", "South"]);
    second.click_button("Stay silent");
    let mut third = start_guest("East", &[&invite]);
    let start = second.process.wait_for_frame().object_count();
    let deck = host.process.wait_for_frame().object_position("deck");
    host.open_object_menu(deck);
    host.click_button("Deal");
    host.click_button("Close menu");
    second.process.wait_until(|frame| frame.object_count() == start + 3);

    let count_known_cards = |view: &serde_json::Value| {
        view["objects"].as_array().unwrap().iter().filter(|object| object["cardId"].is_string()).count()
    };
    assert_eq!(count_known_cards(&third.query_view()), 1);
    for (player, name) in [(&mut host, "North"), (&mut second, "South")] {
        let frame = player.process.wait_until(|frame| frame.0["people"].as_array().unwrap().len() == 1);
        let cards = frame.0["objects"].as_array().unwrap().iter().filter(|object| object["kind"] == "card");
        let own_card = cards
            .map(|object| frame.object_position(object["id"].as_str().unwrap()))
            .max_by(|a, b| a.z.total_cmp(&b.z))
            .unwrap();
        player.right.rotation = Quat::IDENTITY;
        player.move_hand(own_card);
        player.update_state(|player| player.right.trigger = 1.0);
        third.expect_event(json!({ "name": "onObjectPickedUp", "actor": name }));
        player.move_hand(own_card + vec3(0.0, 0.0, -0.55));

        player.update_state(|player| player.right.trigger = 0.0);
        third.expect_event(json!({ "name": "onObjectDropped", "actor": name }));
    }
    let (card, _) = third.query_hand_cards().remove(0);
    third.send_console_line(&format!("play {card} 0.5 0"));
    for player in [&mut host, &mut second] {
        player.process.expect_event(json!({ "name": "onObjectDropped", "actor": "East" }));
    }
    let view = third.query_view();
    let cards: Vec<_> = view["objects"].as_array().unwrap().iter().filter(|object| object["kind"] == "card").collect();
    assert!(count_known_cards(&view) == 3 && cards.iter().all(|object| object["hand"].is_null()), "{cards:?}");

    let get_head_position =
        |frame: &rig::TraceFrame| serde_json::from_value::<Vec3>(frame.0["people"][0]["stage"].clone()).unwrap();
    let before = get_head_position(&second.process.wait_for_frame());
    second.update_state(|player| {
        player.head.1 = Pose::from_position_facing(before - Vec3::Y * 0.25, player.head.0).rotation
    });
    save_screenshot("together");
    host.update_state(|player| player.head.0.y -= 0.3);
    second.process.wait_until(|frame| (before.y - get_head_position(frame).y - 0.3).abs() < 0.01);
    for process in [second.process, third, host.process] {
        process.stop();
    }
}

#[test]
fn the_menu_hosts_rules_lists_nearby_tables_and_takes_a_code() {
    if !rig::enter_rig("1280x720") {
        return;
    }
    // The public services would not answer here, but they are not even to be tried.
    let settings = json!({ "relay": start_relay(), "lookup": "http://127.0.0.1:9/pkarr" });
    std::fs::create_dir(get_device_directory("baize")).unwrap();
    std::fs::write(get_device_directory("baize/settings.json"), settings.to_string()).unwrap();
    let mut host = AppProcess::start(&["sandbox", "--desktop"]);
    host.wait_for_frame();
    assert_eq!(host.count_udp_sockets(), 0);
    for label in ["Menu", "Friends", "Host"] {
        crate::window::click_button(&mut host, label);
    }
    let code = host.wait_for_line("code: ");
    let mut by_code = start_guest("South", &[&code, "--lookup", "http://127.0.0.1:9/pkarr"]);
    for label in ["South", "Freeze"] {
        crate::window::click_button(&mut host, label);
    }
    by_code.wait_for_line("log: South was frozen");
    for label in ["Back", "House rules", "undo and redo"] {
        crate::window::click_button(&mut host, label);
    }
    by_code.wait_for_line("log: Guests may now undo");
    host.stop();

    let mut table = AppProcess::start_headless(
        "Table",
        &["host", "empty", "--relay", settings["relay"].as_str().unwrap(), "--lookup", &start_lookup_service()],
    );
    let code = table.wait_for_line("code: ");
    let mut window = AppProcess::start(&["sandbox", "--desktop"]);
    for label in ["Menu", "Friends", "Join", "Empty table"] {
        crate::window::click_button(&mut window, label);
    }
    table.wait_for_line("knocking: Player");
    table.send_console_line("admit Player");
    for label in ["Stay silent", "Leave", "Join", "Type a code"] {
        crate::window::click_button(&mut window, label);
    }
    table.wait_for_line("log: Player left");
    assert!(window.wait_for_frame().object_count() > 0, "the sandbox is back");

    crate::window::run_xdotool(&format!("type {}", code[..11].to_lowercase()));
    for label in [&code[11..], "Done"] {
        crate::window::click_button(&mut window, label);
    }
    table.wait_for_line("log: Player joined");
}
