//! Tests that a hand, and a hold'em stack, stay with their person through seat changes, departures, undo and loads.

use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::sim::{SimHarness, create_card_entries};
use crate::support::simulated_network::SimulatedNetwork;
use crate::support::xyz;
use baize::host::{AdminChange, Host, HostInput};
use baize::import::build_spawn_presets;
use baize::protocol::{HistoryDirection, Intent};
use baize::session::HostSession;
use baize::table::{Action, ActorId, Game, PieceKind, Player, Pose, ReleaseParameters, RuleError, Seat, Table};
use glam::vec3;
use serde_json::{Value, json};

fn list_known_cards(table: &Table, viewer: ActorId) -> Vec<String> {
    let views = table.entities().filter_map(|entity| table.view_piece(viewer, entity));
    views.filter_map(|piece| Some(piece.view.card?.id.to_string())).collect()
}

fn list_viewer_cards(harness: &HostHarness, viewer: usize) -> Vec<String> {
    list_known_cards(harness.host.table(), harness.viewers[viewer].actor)
}

/// Creates a sandbox in which red has A♠ and blue has 2♠.
fn create_dealt_harness() -> HostHarness {
    let mut harness = HostHarness::from_bundled_game("sandbox");
    harness.send_intent(0, Intent::from_action(harness.find_piece("deck"), Action::Deal)).unwrap();
    assert_eq!([0, 1].map(|viewer| list_viewer_cards(&harness, viewer)), [["A♠"], ["2♠"]]);
    harness
}

fn set_seat(harness: &mut HostHarness, viewer: usize, seat: Option<Seat>) -> Option<RuleError> {
    harness.send_intent(viewer, Intent::SetSeat { seat }).err()
}

/// Deletes the hand of `viewer`, as one move.
fn delete_hand(harness: &mut HostHarness, viewer: usize) {
    let card = harness.viewers[viewer].replica.pieces().find(|piece| piece.view.card.is_some()).unwrap().id;
    harness.send_intent(viewer, Intent::from_action(card, Action::Delete)).unwrap();
}

#[test]
fn a_seat_that_is_left_with_a_hand_is_reserved_until_the_host_frees_it() {
    for new_seat in [Some(Seat::Green), None] {
        let mut harness = create_dealt_harness();
        assert_eq!(set_seat(&mut harness, 0, new_seat), None);
        assert_eq!(set_seat(&mut harness, 1, Some(Seat::Red)), Some(RuleError::SeatReserved(Seat::Red)));
        assert_eq!(&*harness.viewers[1].replica.public_state.reserved_seats[&Seat::Red], "red");
        assert_eq!(set_seat(&mut harness, 0, Some(Seat::Red)), None);
        assert_eq!(list_viewer_cards(&harness, 0), ["A♠"]);

        harness.send_intent(1, Intent::from_action(harness.find_piece("d6"), Action::Rotate)).unwrap();
        harness.host.handle(HostInput::Admin(AdminChange::VacateSeat(Seat::Red)));
        assert_eq!(set_seat(&mut harness, 1, Some(Seat::Red)), None);
        harness.host.step_history(HistoryDirection::Undo).unwrap();
        assert_eq!(list_viewer_cards(&harness, 1), ["A♠"], "undo does not take back what the host gave away");
    }
}

#[test]
fn rejoining_at_another_seat_does_not_release_the_hand() {
    let mut harness = create_dealt_harness();
    harness.host.leave(harness.viewers[0].actor).unwrap();
    harness.join_viewer(Player::new("red", Some(Seat::Green)));
    assert_eq!(set_seat(&mut harness, 1, Some(Seat::Red)), Some(RuleError::SeatReserved(Seat::Red)));
}

#[test]
fn undo_and_load_return_hands_to_the_people_who_had_them() {
    for uses_load in [false, true] {
        let mut harness = create_dealt_harness();
        let saved = harness.host.table().to_game();
        delete_hand(&mut harness, 0);
        delete_hand(&mut harness, 1);
        for (viewer, seat) in [(0, Seat::Green), (1, Seat::Red), (0, Seat::Blue)] {
            assert_eq!(set_seat(&mut harness, viewer, Some(seat)), None);
        }
        if uses_load {
            harness.host.load_game(saved);
        } else {
            harness.host.step_history(HistoryDirection::Undo).unwrap();
            assert_eq!([0, 1].map(|viewer| list_viewer_cards(&harness, viewer).concat()), ["", ""]);
            harness.host.step_history(HistoryDirection::Undo).unwrap();
            assert!(set_seat(&mut harness, 1, Some(Seat::Blue)).is_none());
            assert!(set_seat(&mut harness, 0, Some(Seat::Red)).is_none());
        }
        assert_eq!([0, 1].map(|viewer| list_viewer_cards(&harness, viewer)), [["A♠"], ["2♠"]]);
    }
}

#[test]
fn a_loaded_hand_is_recognised_by_device_and_not_by_name() {
    let mut before = SimulatedNetwork::from_bundled_game("sandbox");
    before.join_guest(0, "Ann");
    let deal = Intent::from_action(before.table().find_by_name("deck").unwrap(), Action::Deal);
    assert_eq!(before.send_unchecked_intent(0, deal), None);
    // A save from before seat holders were recorded has only its members.
    let mut old_save = serde_json::to_value(before.table().to_game()).unwrap();
    old_save["state"].as_object_mut().unwrap().remove("seat_holders").unwrap();
    for game in [before.table().to_game(), serde_json::from_value::<Game>(old_save).unwrap()] {
        let mut network = SimulatedNetwork::from_bundled_game("sandbox");
        let namesake = network.join_guest(5, "Ann");
        let owner = network.join_guest(0, "Annie");
        network.host_session.load_game(game, before.host_session.snapshot_admission());
        network.advance_time(1.0);
        let cards = [namesake, owner]
            .map(|guest| list_known_cards(network.table(), network.guests[guest].replica.actor().unwrap()));
        assert_eq!(cards.map(|cards| cards.concat()), ["", "A♠"]);
    }
}

#[test]
fn the_host_keeps_their_own_hand_between_solo_and_hosted_play_and_gets_no_guests() {
    let harness = HostHarness::without_viewers(baize::pack::Pack::open_bundled("sandbox").unwrap().game, 1);
    let mut session = HostSession::new(harness.host, None);
    session.seat_local_player(Player::SOLO_NAME, None);
    let guest = session.host.join(Player { device_tag: 7, ..Player::new("Bob", Some(Seat::Blue)) }).unwrap();
    let deck = session.host.table().find_by_name("deck").unwrap();
    session.host.apply_intent(guest, Intent::from_action(deck, Action::Deal)).unwrap();
    let list_local_cards = |session: &HostSession| list_known_cards(session.host.table(), session.local_actor.unwrap());
    session.start_hosting([9; 32], baize::protocol::Passcode::new(1), 0, Some("Ann"));
    assert_eq!(list_local_cards(&session), ["A♠"]);

    let host = Host::new(session.host.table().to_game(), build_spawn_presets(), [0; 32]);
    let mut resumed = HostSession::new(host, session.snapshot_admission());
    resumed.seat_local_player(Player::SOLO_NAME, None);
    assert_eq!(list_local_cards(&resumed), ["A♠"]);
    let result = resumed.host.apply_intent(resumed.local_actor.unwrap(), Intent::SetSeat { seat: Some(Seat::Blue) });
    assert_eq!(result, Err(RuleError::SeatReserved(Seat::Blue)));
}

#[test]
fn pieces_behind_a_screen_reserve_the_seat() {
    let mut harness = HostHarness::from_bundled_game("sandbox");
    harness.send_intent(0, Intent::SetScreenRaised { raised: true }).unwrap();
    let center = harness.host.table().scene().find_seat(Seat::Red).unwrap().screen_footprint().center;
    harness.spawn_preset("die-d6", Pose::from_position(vec3(center.x, 0.01, center.y + 0.01)));
    harness.host.leave(harness.viewers[0].actor).unwrap();
    assert_eq!(set_seat(&mut harness, 1, Some(Seat::Red)), Some(RuleError::SeatReserved(Seat::Red)));
}

#[test]
fn a_private_script_value_reserves_the_seat() {
    let mut table = SimHarness::new();
    table.add_table_script("ui.set('role', 'werewolf', 'red', { private: true })");
    table.expect_ok(json!({ "op": "leave", "peer": "p1" }));
    let reply = table.send_request(json!({ "op": "join", "peer": "p3", "seat": "red" }));
    assert_eq!(reply["error"], "the red seat is kept for someone who is away");
}

#[test]
fn an_item_drawn_from_a_bag_goes_back_into_it_when_the_hold_is_interrupted() {
    let interruptions: [fn(&mut HostHarness); 5] = [
        |harness| _ = harness.send_intent(0, Intent::CancelHold { hand: 0 }).unwrap(),
        |harness| harness.host.leave(harness.viewers[0].actor).unwrap(),
        |harness| assert_eq!(set_seat(harness, 0, None), None),
        |harness| harness.host.load_game(harness.host.table().to_game()),
        |harness| {
            harness.send_intent(1, Intent::SetScreenRaised { raised: true }).unwrap();
            harness.host.step_history(HistoryDirection::Undo).unwrap();
        },
    ];
    for (index, interrupt) in interruptions.iter().enumerate() {
        let mut harness = HostHarness::from_bundled_game("dominoes");
        let bag = harness.host.table().entities().find(|entity| entity.kind() == PieceKind::Bag).unwrap().id;
        let piece_count = harness.host.table().entities().count();
        harness.send_intent(0, Intent::PullFromPile { hand: 0, pile: bag, count: 1, card_id: None }).unwrap();
        interrupt(&mut harness);
        let counts = (harness.host.table().entities().count(), harness.piece(bag).data.item_count());
        assert_eq!(counts, (piece_count, 28), "interruption {index}");
    }
}

#[test]
fn a_card_pulled_from_a_search_stays_secret_when_the_hold_is_cancelled() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let metadata = json!({ "cards": create_card_entries("a b c d") });
    let deck = harness.spawn_object(
        json!({ "kind": "deck", "faceDown": false, "position": xyz(0.0, 0.01, 0.0), "metadata": metadata }),
    );
    harness.send_intent(0, Intent::from_action(deck, Action::Search)).unwrap();
    harness.send_intent(0, Intent::PullFromPile { hand: 0, pile: deck, count: 1, card_id: Some("c".into()) }).unwrap();
    harness.send_intent(0, Intent::CancelHold { hand: 0 }).unwrap();
    assert_eq!(list_viewer_cards(&harness, 1), [""; 0]);
    let release = Intent::Release { hand: 0, parameters: ReleaseParameters::default() };
    assert_eq!(harness.send_intent(0, release).err(), Some(RuleError::NotHolding));
}

/// Plays hold'em until blue has folded with 965 chips, and the hand is still going on.
fn fold_blue_in_holdem() -> SimHarness {
    let mut table = SimHarness::open("holdem", 1).with_two_players();
    table.expect_ok(json!({ "op": "join", "peer": "p3", "seat": "green" }));
    table.expect_ok(json!({ "op": "press", "as": "p1", "widget": "lobby", "control": "deal" }));
    for (peer, control) in [("p1", "pot"), ("p1", "raise"), ("p2", "call"), ("p3", "call"), ("p2", "fold")] {
        table.advance_time(1.0);
        table.expect_ok(json!({ "op": "press", "as": peer, "widget": "act", "control": control }));
    }
    table
}

fn query_stacks(table: &mut SimHarness, seats: [&str; 2]) -> [Option<f64>; 2] {
    let ui: Value = table.query_ui("host");
    seats.map(|seat| ui["scores"][seat].as_f64())
}

#[test]
fn a_holdem_stack_waits_for_its_owner_when_a_newcomer_takes_the_seat() {
    let mut table = fold_blue_in_holdem();
    table.expect_ok(json!({ "op": "leave", "peer": "p2" }));
    table.expect_ok(json!({ "op": "join", "peer": "p4", "seat": "blue" }));
    table.expect_ok(json!({ "op": "restart" }));
    table.expect_ok(json!({ "op": "join", "peer": "p2", "seat": "yellow" }));
    assert_eq!(query_stacks(&mut table, ["blue", "yellow"]), [Some(1000.0), Some(965.0)]);
}

#[test]
fn a_holdem_stack_follows_its_owner_to_another_seat() {
    let mut table = fold_blue_in_holdem();
    table.expect_ok(json!({ "op": "leave", "peer": "p2" }));
    table.expect_ok(json!({ "op": "join", "peer": "p2", "seat": "yellow" }));
    table.expect_ok(json!({ "op": "join", "peer": "p4", "seat": "blue" }));
    assert_eq!(query_stacks(&mut table, ["blue", "yellow"]), [Some(1000.0), Some(965.0)]);
}
