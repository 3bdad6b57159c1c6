//! Tests that ownership, search policies, freezing and vetoes apply to every piece that an intent affects.

use crate::support::host_harness::{HostExt, HostHarness};
use crate::support::sim::{SimHarness, create_action_request, create_card_entries, list_created_ids, with_field};
use crate::support::xyz;
use baize::app::ScriptBridge;
use baize::host::{AdminChange, HostInput};
use baize::pack::Pack;
use baize::protocol::{Avatar, HistoryDirection, Intent, Request};
use baize::table::{
    Action, ActorId, EventName, Footprint, MAX_TEXT_CHARS, Pose, RuleError, Seat, Table, Zone, ZoneKind, ZoneLayout,
};
use glam::{Vec2, Vec3, vec3};
use serde_json::{Value, json};

fn spawn_deck(table: &mut SimHarness, id: &str, x: f64, owner: Option<&str>, search: Value) {
    let metadata = json!({ "cards": create_card_entries("a b c d e f g h"), "search": search });
    table.spawn_object(id, "deck", x, json!({ "faceDown": true, "ownerSeat": owner, "metadata": metadata }));
}

fn create_combine_request(actor: &str, id: &str, target: &str) -> Value {
    with_field(create_action_request(actor, id, "combine"), "target", target)
}

#[test]
fn no_action_reads_or_changes_another_seats_pieces() {
    let mut table = SimHarness::new();
    spawn_deck(&mut table, "deck", 0.0, Some("red"), json!({}));
    table.spawn_object("card", "card", 1.0, json!({ "ownerSeat": "red" }));
    table.spawn_object("die", "die", 2.0, json!({ "ownerSeat": "red" }));
    table.spawn_card("own", "own", 3.0, true);
    for id in ["deck", "card", "die"] {
        for action in Action::ALL {
            table.expect_error(create_action_request("p2", id, action.name()));
        }
    }
    assert_eq!(table.expect_error(create_combine_request("p2", "own", "deck")), "it belongs to red");
    table.move_piece("p2", "own", xyz(0.0, 0.2, 0.0));
    assert_eq!(table.query_object("host", "deck")["stackCount"], 8);
    for action in ["search", "draw", "deal", "shuffle", "split"] {
        table.apply_action("p1", "deck", action);
    }
}

#[test]
fn a_search_policy_covers_peeks_team_reveals_and_merges_into_another_deck() {
    let mut table = SimHarness::new();
    spawn_deck(&mut table, "closed", 0.0, None, json!({ "audience": "nobody" }));
    spawn_deck(&mut table, "open", 1.0, None, json!({}));
    for action in ["search", "peek", "reveal-team-b"] {
        assert_eq!(table.expect_error(create_action_request("p2", "closed", action)), "you may not search it");
    }
    assert_eq!(table.expect_error(create_combine_request("p2", "closed", "open")), "you may not search it");
    table.move_piece("p2", "closed", xyz(1.0, 0.2, 0.0));
    assert_eq!(table.query_object("host", "open")["stackCount"], 8);
    table.expect_ok(create_combine_request("p2", "open", "closed"));
    table.expect_error(create_action_request("p2", "closed", "search"));
}

#[test]
fn an_inspection_ends_when_someone_else_takes_or_changes_its_pile() {
    let scenarios: [fn(&mut SimHarness); 6] = [
        |table| _ = table.expect_ok(json!({ "op": "grab", "as": "p1", "id": "deck" })),
        |table| _ = table.move_piece("p1", "deck", xyz(0.0, 0.1, 1.6)),
        |table| _ = table.apply_action("p1", "deck", "draw"),
        |table| _ = table.apply_action("p2", "deck", "deal"),
        |table| _ = table.expect_ok(create_combine_request("p1", "card", "deck")),
        |table| _ = table.add_table_script("(await world.getObjectById('deck')).dealTo({ seat: 'red' })"),
    ];
    for action in ["search", "peek"] {
        for (index, scenario) in scenarios.iter().enumerate() {
            let mut table = SimHarness::open("sandbox", 1).with_two_players();
            table.spawn_card("card", "secret", 1.0, true);
            table.apply_action("p2", "deck", action);
            assert_ne!(table.query_cards("p2", "deck"), "");
            scenario(&mut table);
            assert_eq!(table.query_cards("p2", "deck"), "", "{action}, scenario {index}");
        }
    }
}

#[test]
fn a_searcher_does_not_keep_the_order_by_merging_or_splitting_the_deck() {
    for action in ["combine", "split"] {
        let mut table = SimHarness::new();
        spawn_deck(&mut table, "deck", 0.0, None, json!({}));
        table.spawn_pile("other", "deck", 1.0, "x y");
        table.apply_action("p2", "deck", "search");
        let reply = table.apply_action("p2", "deck", action);
        assert_eq!(reply["log"][0], "p2 finished searching and shuffled Deck");
    }
}

#[test]
fn a_veto_is_asked_about_a_combine_target_whether_named_or_nearest() {
    let mut table = SimHarness::new();
    table.spawn_pile("deck", "deck", 0.0, "a b c");
    table.spawn_card("folded", "secret", 1.0, true);
    table.add_table_script("globalEvents.tryObjectAction.add((piece, action) => piece.id !== 'folded' || action)");
    assert_eq!(table.expect_error(create_action_request("p2", "deck", "combine")), "combine");
    assert_eq!(table.expect_error(create_combine_request("p2", "deck", "folded")), "combine");
}

#[test]
fn a_veto_is_asked_again_if_the_target_changes_while_the_script_answers() {
    let mut harness = HostHarness::from_bundled_game("empty");
    let mut spawn_card =
        |id, x| harness.spawn_object(json!({ "id": id, "kind": "card", "position": xyz(x, 0.0, 0.0) }));
    let [card, allowed, guarded] = [spawn_card("card", 0.0), spawn_card("allowed", 1.0), spawn_card("guarded", 2.0)];
    let mut scripts = ScriptBridge::new(None, false);
    harness.host.add_script("globalEvents.tryObjectAction.add((piece) => piece.id !== 'guarded')", None);
    scripts.run_until_idle(&mut harness.host, None);
    let request = Request { sequence: 1, intent: Intent::from_action(card, Action::Combine) };
    harness.host.handle_request(harness.viewers[0].actor, request);
    harness.host.apply_intent(ActorId::HOST, Intent::from_action(allowed, Action::Delete)).unwrap();
    scripts.run_until_idle(&mut harness.host, None);
    harness.flush();
    assert_eq!(harness.viewers[0].frame_events.rule_errors, [RuleError::Vetoed(String::new())]);
    assert!(harness.host.table().get(guarded).is_some());
}

#[test]
fn a_frozen_player_is_refused_on_every_channel_and_blocks_no_vote() {
    let mut harness = HostHarness::from_bundled_game("sandbox");
    let deck = harness.find_piece("deck");
    let actor = harness.viewers[1].actor;
    harness.send_intent(0, Intent::from_action(deck, Action::Deal)).unwrap();
    harness.host.handle(HostInput::Admin(AdminChange::SetPlayerFrozen { actor, frozen: true }));
    for intent in [
        Intent::Chat { text: "hello".into() },
        Intent::Ping(Vec3::ZERO),
        Intent::ReportPlayer("red".into()),
        Intent::SetSeat { seat: None },
        Intent::SetSeat { seat: Some(Seat::Green) },
        Intent::UpdateAvatar(Avatar {
            head: Pose::from_position(vec3(0.0, 1.0, 0.0)),
            hands: [None, None],
            scale: 1.0,
        }),
        Intent::VoteOnUndo { approved: false },
        Intent::from_action(deck, Action::Draw),
    ] {
        assert_eq!(harness.send_intent(1, intent).err(), Some(RuleError::PlayerFrozen));
    }
    harness.host.apply_intent(ActorId::HOST, Intent::StepHistory { direction: HistoryDirection::Undo }).unwrap();
    harness.send_intent(0, Intent::VoteOnUndo { approved: true }).unwrap();
    assert_eq!(harness.piece(deck).data.item_count(), 52);
}

#[test]
fn another_players_activity_does_not_let_a_guest_knock_over_a_seats_piece() {
    let mut table = SimHarness::new();
    table.spawn_object(
        "pawn",
        "token",
        0.0,
        json!({ "ownerSeat": "red", "metadata": { "standardPresetId": "pawn-tall" } }),
    );
    table.spawn_object("thrown", "die", -1.0, json!({}));
    table.spawn_object("rolled", "die", 4.0, json!({}));
    table.advance_time(2.0);
    let before = table.query_position("pawn");
    table.apply_action("p1", "rolled", "roll");
    table.expect_ok(json!({ "op": "grab", "as": "p2", "id": "thrown" }));
    table.expect_ok(json!({ "op": "move", "as": "p2", "id": "thrown", "position": xyz(-0.3, 0.07, 0.0) }));
    table.expect_ok(json!({ "op": "release", "as": "p2", "id": "thrown", "velocity": xyz(12.0, 0.0, 0.0) }));
    table.apply_action("p1", "rolled", "roll");
    table.advance_time(4.0);
    assert!(table.query_position("pawn").distance(before) < 0.002);
}

#[test]
fn a_new_team_member_does_not_see_a_hand_that_was_revealed_to_the_team() {
    let mut table = SimHarness::new();
    table.expect_ok(json!({ "op": "join", "peer": "partner", "seat": "green", "team": "a" }));
    table.spawn_pile("deck", "deck", 0.0, "a b c d e");
    let card = list_created_ids(&table.apply_action("p1", "deck", "deal")).remove(0);
    table.apply_action("p1", &card, "reveal-team-a");
    table.expect_ok(json!({ "op": "join", "peer": "late", "seat": "yellow", "team": "a" }));
    assert_eq!(table.query_object("partner", &card)["cardId"], "a");
    assert_eq!(table.query_object("late", &card)["cardId"], Value::Null);
}

#[test]
fn a_label_reaches_the_log_as_one_short_line() {
    let mut table = SimHarness::new();
    table.spawn_object(
        "a",
        "token",
        0.0,
        json!({ "label": format!("a\nHost rolled d20: 20\x1b[2J{}", "z".repeat(100_000)) }),
    );
    let reply = table.apply_action("p1", "a", "rotate");
    assert_eq!(reply["log"], json!([format!("p1 rotated a Host rolled d20: 20 [2J{}…", "z".repeat(55))]));
}

#[test]
fn chat_cannot_pass_for_a_roll_and_an_overlong_line_is_refused() {
    let mut table = SimHarness::new();
    table.expect_ok(json!({ "op": "join", "peer": "p1 rolled d20" }));
    let create_request = |actor: &str, text: &str| json!({ "op": "chat", "as": actor, "text": text });
    assert_eq!(table.expect_ok(create_request("p1 rolled d20", "20"))["log"], json!(["\"p1 rolled d20\": 20"]));
    assert_eq!(table.expect_ok(create_request("p2", "a\np1 rolled d6: 6"))["log"], json!(["p2: a p1 rolled d6: 6"]));
    let longest = "𝓐".repeat(MAX_TEXT_CHARS);
    assert_eq!(table.expect_ok(create_request("p2", &longest))["log"], json!([format!("p2: {longest}")]));
    assert_eq!(
        table.expect_error(create_request("p2", &(longest + "x"))),
        "the text has 501 characters, and the limit is 500"
    );
}

#[test]
fn a_mod_cannot_deal_from_a_pile_in_a_hand() {
    let mut table = SimHarness::open("sandbox", 1).with_two_players();
    table.move_piece("p1", "deck", xyz(0.0, 0.1, 1.6));
    let source = "const decks = await api.listObjects({ kind: 'deck' }); api.objectAction(decks[0].id, 'deal');";
    let capabilities = ["read-world", "object-action"];
    let reply = table.expect_ok(json!({ "op": "mod", "source": source, "capabilities": capabilities }));
    assert_eq!(reply["console"], json!(["[host] mod 1: the action deal is not open to this kind of script"]));
}

#[test]
fn a_tagged_zone_does_not_tell_viewers_the_tag_of_a_face_down_card() {
    let mut scene = (**Pack::open_bundled("empty").unwrap().game.scene()).clone();
    let footprint = Footprint::new(Vec2::ZERO, Vec2::ONE, 0.0);
    scene.zones.push(Zone {
        tags: vec!["trump".into()],
        ..Zone::new("trumps", None, footprint, ZoneKind::Area(ZoneLayout::Free))
    });
    for (face_down, expected) in [(true, false), (false, true)] {
        let mut harness = HostHarness::new(Table::new(scene.clone().into(), [0; 32]).to_game(), 1);
        harness.spawn_object(
            json!({ "kind": "card", "faceDown": face_down, "tags": ["trump"], "position": xyz(0.0, 0.0, 0.0) }),
        );
        let events = &harness.viewers[1].frame_events.events;
        assert_eq!(events.iter().any(|event| event.name == EventName::ZoneEnter), expected);
    }
}
