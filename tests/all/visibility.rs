//! Tests which viewers can identify a card: in hands, while held, after reveals, and during peeks and searches.

use crate::support::sim::{SimHarness, create_action_request, create_card_entries, list_created_ids, with_field};
use crate::support::xyz;
use serde_json::{Value, json};

/// Returns the players who can see the identity of the card `id`.
fn list_informed_players(table: &mut SimHarness, id: &str) -> Vec<&'static str> {
    ["p1", "p2"].into_iter().filter(|viewer| table.query_object(viewer, id)["cardId"] != Value::Null).collect()
}

#[test]
fn a_dealt_card_stays_private_while_held_and_after_rejoining() {
    let mut table = SimHarness::new();
    table.spawn_pile("d", "deck", 0.0, "a b c d e");
    let dealt = list_created_ids(&table.apply_action("p1", "d", "deal"));
    assert_eq!(
        (list_informed_players(&mut table, &dealt[0]), list_informed_players(&mut table, &dealt[1])),
        (vec!["p1"], vec!["p2"])
    );
    assert_eq!(table.query_object("p2", &dealt[0])["ownerSeat"], "red");
    assert!(table.query_position(&dealt[0]).length() > 8.0);
    table.expect_error(json!({ "op": "grab", "as": "p2", "id": dealt[0] }));
    table.expect_error(create_action_request("p2", &dealt[0], "reveal-team-b"));

    table.apply_action("p1", &dealt[0], "flip");
    table.expect_ok(json!({ "op": "grab", "as": "p1", "id": dealt[0] }));
    let other_hand = table.query_position(&dealt[1]);
    for fraction in [0.0, 0.5, 1.0] {
        table.expect_ok(json!({ "op": "move", "as": "p1", "id": dealt[0], "position": xyz(other_hand.x * fraction, 0.3, other_hand.z * fraction) }));
        table.advance_time(0.1);
        assert_eq!(list_informed_players(&mut table, &dealt[0]), ["p1"]);
    }
    table.expect_ok(json!({ "op": "leave", "peer": "p1" }));
    table.advance_time(1.0);
    assert_eq!(table.query_object("p2", &dealt[0])["cardId"], Value::Null);
    table.expect_ok(json!({ "op": "join", "peer": "p1" }));
    assert_eq!(list_informed_players(&mut table, &dealt[0]), ["p1"]);

    table.move_piece("p1", &dealt[0], xyz(2.0, 0.2, 2.0));
    assert_eq!(list_informed_players(&mut table, &dealt[0]), ["p1", "p2"]);
}

#[test]
fn the_holder_of_a_face_down_card_knows_it_and_looking_is_logged() {
    let mut table = SimHarness::new();
    table.spawn_card("c", "secret", 0.0, true);
    assert!(list_informed_players(&mut table, "c").is_empty());
    table.expect_ok(json!({ "op": "grab", "as": "p1", "id": "c" }));
    let create_tilt_request = |x| json!({ "op": "move", "as": "p1", "id": "c", "position": xyz(0.0, 0.5, 0.0), "rotation": xyz(x, 0.0, 0.0) });
    assert_eq!(table.expect_ok(create_tilt_request(20.0))["log"], json!(["p1 looked at a card"]));
    assert_eq!(list_informed_players(&mut table, "c"), ["p1"]);
    table.expect_ok(create_tilt_request(170.0));
    table.expect_ok(json!({ "op": "release", "as": "p1", "id": "c" }));
    table.advance_time(1.0);
    assert!(list_informed_players(&mut table, "c").is_empty());
    assert_eq!(table.query_object("p2", "c")["faceDown"], true);
}

#[test]
fn reveals_reach_their_team_or_everyone_but_not_an_owned_card() {
    let mut table = SimHarness::new();
    table.spawn_card("c", "secret", 0.0, true);
    for (reveal, expected) in
        [("reveal-team-a", &["p1"][..]), ("reveal-team-b", &["p2"]), ("reveal-all", &["p1", "p2"])]
    {
        table.apply_action("p1", "c", reveal);
        assert_eq!(list_informed_players(&mut table, "c"), expected);
    }
    table.spawn_pile("d", "deck", 2.0, "a b c d");
    let card = &list_created_ids(&table.apply_action("p1", "d", "deal"))[0];
    table.apply_action("p1", card, "reveal-all");
    assert_eq!(list_informed_players(&mut table, card), ["p1"]);
}

#[test]
fn peek_and_search_are_private_and_logged_without_names() {
    let mut table = SimHarness::new();
    table.spawn_pile("d", "deck", 0.0, "a b c d e f g h");
    assert_eq!(
        table.expect_ok(with_field(create_action_request("p1", "d", "peek"), "count", 2))["log"],
        json!(["p1 peeked at the top 2 of Deck"])
    );
    assert_eq!((table.query_cards("p1", "d"), table.query_cards("p2", "d")), ("a b".into(), "".into()));
    table.expect_error(with_field(create_action_request("p1", "d", "search-pull"), "cardId", "a"));
    table.apply_action("p2", "d", "shuffle");
    assert_eq!(table.query_cards("p1", "d"), "");

    assert_eq!(table.apply_action("p1", "d", "search")["log"], json!(["p1 is searching the 8 items of Deck"]));
    assert_eq!(table.query_cards("p1", "d"), table.query_cards("host", "d"));
    table.expect_error(with_field(create_action_request("p2", "d", "search-pull"), "cardId", "c"));
    table.expect_error(with_field(create_action_request("p1", "d", "search-pull"), "cardId", "z"));
    let pulled = table.expect_ok(with_field(create_action_request("p1", "d", "search-pull"), "cardId", "c"));
    assert_eq!(
        (&pulled["log"], &table.query_object("host", &list_created_ids(&pulled)[0])["cardId"]),
        (&json!(["p1 took one item from Deck"]), &json!("c"))
    );
    let searched_order = table.query_cards("p1", "d");
    table.apply_action("p1", "d", "search-close");
    assert!(table.query_cards("p1", "d").is_empty() && table.query_cards("host", "d") != searched_order);
}

#[test]
fn a_search_follows_its_access_and_order_policies() {
    let mut table = SimHarness::new();
    let deck = |search| json!({ "faceDown": true, "ownerSeat": "red", "metadata": { "cards": create_card_entries("a b c d e f"), "search": search } });
    table.spawn_object("closed", "deck", 0.0, deck(json!({ "audience": "nobody" })));
    table.spawn_object("mine", "deck", 1.0, deck(json!({ "audience": "owner", "order": "keep" })));
    table.expect_error(create_action_request("p1", "closed", "search"));
    table.expect_error(create_action_request("p2", "mine", "search"));
    table.apply_action("p1", "mine", "search");
    table.apply_action("p1", "mine", "search-close");
    assert_eq!(table.query_cards("host", "mine"), "a b c d e f");
}

#[test]
fn unseeded_shuffles_differ() {
    let shuffle_and_view = || {
        let save = baize::app::LoadedGame::open("sandbox").unwrap().save;
        let mut sim = baize::sim::Sim::new(save, baize::app::create_seed(None).unwrap());
        sim.handle_request(create_action_request("host", "deck", "shuffle").to_string().as_bytes());
        sim.handle_request(br#"{"op":"view","as":"host"}"#)
    };
    assert_ne!(shuffle_and_view(), shuffle_and_view());
}
