//! Tests every action on every kind of piece, from a player and from the host, against an explicit table of expected
//! results. Most tests drive `baize sim` through [`SimHarness`].

use crate::support::host_harness::HostExt;
use crate::support::sim::{
    SimHarness, create_action_request, create_card_entries, list_created_ids, list_event_names, parse_position,
    with_field,
};
use crate::support::xyz;
use baize::host::Host;
use baize::pack::Pack;
use baize::protocol::Intent;
use baize::table::{Action, ActorId, InvalidValue, PieceKind, Player, Pose, RuleError, Seat};
use serde_json::{Value, json};
use std::collections::BTreeSet;

const KINDS: [&str; 10] = ["card", "deck", "die", "token", "board", "bag", "button", "card-holder", "custom", "coin"];

/// One column for each of `KINDS`. `P`: players and the host. `h`: the host alone. `.`: nobody.
const ACTION_MATRIX: [(&str, &str); 23] = [
    ("lift", "PPPPPPPPPP"),
    ("flip", "PPhhhhhhhP"),
    ("rotate", "PPPPPPPPPP"),
    ("lock", "PPPPPPPPPP"),
    ("unlock", "PPPPPPPPPP"),
    ("tap", "Phhhhhhhhh"),
    ("untap", "Phhhhhhhhh"),
    ("shuffle", ".P........"),
    ("draw", ".P...P...."),
    ("deal", ".P...P...."),
    ("split", ".P........"),
    ("combine", "PPhhhhhhhh"),
    ("roll", "hhPhhhhhhP"),
    ("press", "......P..."),
    ("flick", "PPPPhPPPPP"),
    ("reveal-all", "PPhhhhhhhh"),
    ("reveal-team-a", "PPhhhhhhhh"),
    ("reveal-team-b", "PPhhhhhhhh"),
    ("peek", ".P...P...."),
    ("search", ".P...P...."),
    ("search-pull", ".P...P...."),
    ("search-close", ".P...P...."),
    ("delete", "PPPPPPPPPP"),
];

/// Returns a table with a piece of `kind` named `it`, and a request from `actor` to apply the action `name` to it.
fn set_up_action(kind: &str, name: &str, actor: &str, locked: bool) -> (SimHarness, Value) {
    let mut table = SimHarness::new();
    let metadata =
        if matches!(kind, "deck" | "bag") { json!({ "cards": create_card_entries("a b c d e f") }) } else { json!({}) };
    table.spawn_object(
        "it",
        kind,
        0.0,
        json!({ "faceDown": matches!(kind, "card" | "deck"), "tapped": name == "untap", "metadata": metadata }),
    );
    table.spawn_pile("other", if matches!(kind, "card" | "deck") { "deck" } else { "bag" }, 2.0, "x y");
    table.advance_time(1.0);
    if name.starts_with("search-") {
        table.send_request(create_action_request(actor, "it", "search"));
    }
    if locked {
        table.apply_action("host", "it", "lock");
    }
    let request = with_field(create_action_request(actor, "it", name), "target", "other");
    let request = with_field(request, "cardId", "c");
    (table, with_field(request, "count", 2))
}

#[test]
fn each_action_is_applied_or_rejected_according_to_the_matrix() {
    for (name, row) in ACTION_MATRIX {
        for (kind, cell) in KINDS.into_iter().zip(row.chars()) {
            for actor in ["p1", "host"] {
                let (mut table, request) = set_up_action(kind, name, actor, name == "unlock");
                if cell == '.' || (cell == 'h' && actor == "p1") {
                    table.expect_error(request);
                    continue;
                }
                let before = table.query_object("host", "it");
                let reply = table.expect_ok(request);
                let expected_event = json!({ "name": "onObjectAction", "id": "it", "action": name, "actor": if actor == "p1" { "p1" } else { "Host" } });
                assert!(
                    reply["events"].as_array().unwrap().contains(&expected_event),
                    "{actor} {name} {kind}: {reply}"
                );
                table.advance_time(if matches!(name, "flick" | "roll") { 0.05 } else { 0.0 });
                let after = table.query_object("host", "it");
                let took_effect = match name {
                    "lift" => (parse_position(&after).y - parse_position(&before).y - 0.75).abs() < 1e-3,
                    "flip" => after["faceDown"] != before["faceDown"] && after["rotation"] != before["rotation"],
                    "rotate" => (after["rotation"]["y"].as_f64().unwrap().abs() - 90.0).abs() < 0.5,
                    "lock" | "unlock" => after["locked"] == (name == "lock"),
                    "tap" | "untap" => after["tapped"] == (name == "tap") && after["rotation"] != before["rotation"],
                    "shuffle" => after["cards"] != before["cards"],
                    "draw" | "search-pull" => after["stackCount"] == 5,
                    "deal" => after["stackCount"] == 4,
                    "split" => after["stackCount"] == 3,
                    "combine" | "delete" => after.is_null(),
                    "roll" => parse_position(&after).y > parse_position(&before).y + 0.05,
                    "press" => list_event_names(&reply) == ["onObjectAction", "onPressed"],
                    "flick" => parse_position(&after).z < parse_position(&before).z - 0.05,
                    "reveal-all" => after["faceDown"] == false,
                    "peek" if actor == "p1" => table.query_cards("p1", "it") == "a b",
                    "search" => table.query_cards(actor, "it") == "a b c d e f",
                    _ => reply["log"] != json!([]),
                };
                assert!(took_effect, "{actor} {name} {kind}: {before} became {after}");
            }
        }
    }
}

#[test]
fn locked_pieces_reject_every_action_except_unlock_and_press() {
    for (name, _) in ACTION_MATRIX {
        for kind in KINDS {
            for actor in ["p1", "host"] {
                let (mut table, request) = set_up_action(kind, name, actor, true);
                if name == "unlock" || (name, kind) == ("press", "button") {
                    table.expect_ok(request);
                } else {
                    table.expect_error(request);
                }
            }
        }
    }
}

#[test]
fn the_host_validates_intents_that_bypass_the_client() {
    let mut host = Host::new(Pack::open_bundled("sandbox").unwrap().game, Default::default(), [0; 32]);
    let guest = host.join(Player::new("guest", Some(Seat::Blue))).unwrap();
    let die = host.table().find_by_name("d6").unwrap();
    assert_eq!(
        host.apply_intent(guest, Intent::from_action(die, Action::Flip)),
        Err(RuleError::WrongKind(Action::Flip, PieceKind::Die))
    );
    assert_eq!(host.apply_intent(guest, Intent::from_action(die, Action::Unlock)), Err(RuleError::NotLocked));
    assert_eq!(host.apply_intent(ActorId(99), Intent::from_action(die, Action::Roll)), Err(RuleError::NoSuchPlayer));
    host.apply_intent(guest, Intent::Grab { hand: 0, ids: [die].into() }).unwrap();
    assert_eq!(
        host.apply_intent(guest, Intent::MoveHand { hand: 0, pose: Pose::from_position(glam::Vec3::NAN) }),
        Err(RuleError::InvalidNumber(InvalidValue::Pose))
    );
    let owner = host.join(Player { is_host: true, ..Player::new("owner", Some(Seat::Red)) }).unwrap();
    assert_eq!(
        host.apply_intent(owner, Intent::from_action(host.table().find_by_name("pawn").unwrap(), Action::Flip)),
        Ok(())
    );
}

#[test]
fn actions_emit_their_events_in_order() {
    let mut table = SimHarness::new();
    table.spawn_pile("d", "deck", 0.0, "a b c");
    assert_eq!(list_event_names(&table.apply_action("p1", "d", "shuffle")), ["onObjectAction", "onContainerShuffled"]);
    let drawn = table.apply_action("p1", "d", "draw");
    assert_eq!(list_event_names(&drawn), ["onObjectCreated", "onCardDrawn", "onObjectAction"]);
    assert_eq!(drawn["events"][1]["containerId"], "d");
    let last = table.apply_action("p1", "d", "draw");
    assert_eq!(
        list_event_names(&last),
        ["onObjectCreated", "onCardDrawn", "onObjectCreated", "onObjectDestroyed converted", "onObjectAction"]
    );

    let [first, second] = <[_; 2]>::try_from(list_created_ids(&last)).unwrap();
    let merged = table.expect_ok(with_field(create_action_request("p1", &first, "combine"), "target", second));
    assert_eq!(
        list_event_names(&merged),
        ["onObjectDestroyed absorbed", "onObjectDestroyed absorbed", "onObjectCreated", "onObjectAction"]
    );
    let stack = &list_created_ids(&merged)[0];
    assert_eq!(merged["events"][0]["containerId"], **stack);
    assert_eq!(
        list_event_names(&table.apply_action("p1", &list_created_ids(&drawn)[0], "combine")),
        ["onObjectDestroyed absorbed", "onObjectAction"]
    );
    assert_eq!(list_event_names(&table.apply_action("p1", stack, "split")), ["onObjectCreated", "onObjectAction"]);
    assert_eq!(
        list_event_names(&table.apply_action("p1", stack, "split")),
        ["onObjectCreated", "onObjectCreated", "onObjectDestroyed converted", "onObjectAction"]
    );

    table.spawn_pile("one", "deck", 3.0, "z");
    table.expect_error(create_action_request("host", "one", "split"));
    assert_eq!(
        list_event_names(&table.apply_action("p1", "one", "draw")),
        ["onObjectCreated", "onCardDrawn", "onObjectDestroyed depleted", "onObjectAction"]
    );
    table.spawn_object("die", "die", 5.0, json!({}));
    assert_eq!(list_event_names(&table.apply_action("p1", "die", "roll")), ["onObjectAction"]);
    assert_eq!(list_event_names(&table.advance_time(3.0)), ["onDiceRolled"]);
    assert_eq!(
        list_event_names(&table.apply_action("p1", "die", "delete")),
        ["onObjectAction", "onObjectDestroyed deleted"]
    );
}

#[test]
fn decks_keep_their_order_through_flip_split_and_combine() {
    let mut table = SimHarness::new();
    table.spawn_pile("d", "deck", 0.0, "a b c d e f");
    table.apply_action("p1", "d", "flip");
    assert_eq!((table.query_cards("host", "d"), table.query_cards("p2", "d")), ("f e d c b a".into(), "f".into()));
    table.apply_action("p1", "d", "flip");
    let half = &list_created_ids(&table.apply_action("p1", "d", "split"))[0];
    assert_eq!((table.query_cards("host", half), table.query_cards("host", "d")), ("a b c".into(), "d e f".into()));
    table.apply_action("p1", half, "combine");
    assert_eq!(table.query_cards("host", "d"), "a b c d e f");
}

#[test]
fn an_aligned_drop_combines_and_an_offset_drop_overlaps() {
    let mut table = SimHarness::new();
    table.spawn_pile("d", "deck", 0.0, "a b");
    for (name, x) in ["top", "under", "aside"].into_iter().zip(1..) {
        table.spawn_card(name, name, x.into(), true);
    }
    table.advance_time(1.0);
    assert_eq!(
        list_event_names(&table.move_piece("p1", "top", xyz(0.02, 0.1, 0.02))),
        ["onObjectDropped", "onObjectDestroyed absorbed", "onObjectAction"]
    );
    table.expect_ok(json!({ "op": "grab", "as": "p1", "id": "under" }));
    table.expect_ok(json!({ "op": "move", "as": "p1", "id": "under", "position": xyz(0.0, 0.1, 0.0) }));
    table.expect_ok(json!({ "op": "release", "as": "p1", "id": "under", "under": true }));
    table.move_piece("p1", "aside", xyz(0.1, 0.1, 0.0));
    table.advance_time(1.0);
    assert_eq!(table.query_cards("host", "d"), "top a b under");
    assert!(table.query_position("aside").y > table.query_position("d").y);
}

#[test]
fn bags_draw_at_random_accept_any_piece_and_can_be_infinite() {
    let first_cards: BTreeSet<String> = (0..24)
        .map(|seed| {
            let mut table = SimHarness::open("empty", seed);
            table.spawn_pile("bag", "bag", 0.0, "a b c");
            let card = &list_created_ids(&table.apply_action("host", "bag", "draw"))[0];
            table.query_object("host", card)["cardId"].to_string()
        })
        .collect();
    assert_eq!(first_cards.len(), 3);

    let mut table = SimHarness::new();
    table.spawn_pile("bag", "bag", 0.0, "");
    table.expect_error(create_action_request("p1", "bag", "draw"));
    table.spawn_object("die", "die", 1.0, json!({ "metadata": { "dieSides": 20 } }));
    table.move_piece("p1", "die", xyz(0.0, 0.5, 0.0));
    assert!(table.query_object("host", "die").is_null());
    let drawn_id = &list_created_ids(&table.apply_action("p1", "bag", "draw"))[0];
    assert_eq!(
        (&table.query_object("p2", drawn_id)["kind"], &table.query_object("p2", "bag")["stackCount"]),
        (&json!("die"), &json!(0))
    );

    let source = json!({ "ref": { "type": "preset", "id": "go-piece-black" }, "definition": { "kind": "token" } });
    table.spawn_object("bowl", "bag", 3.0, json!({ "container": { "infinite": true, "source": source } }));
    for _ in 0..30 {
        table.apply_action("p1", "bowl", "draw");
    }
    assert_eq!(table.query_objects("p2").iter().filter(|object| object["kind"] == "token").count(), 30);
}

#[test]
fn invalid_requests_are_rejected_with_a_reason() {
    let mut table = SimHarness::new();
    table.spawn_pile("d", "deck", 0.0, "a b c");
    table.expect_ok(json!({ "op": "join", "peer": "watcher", "role": "spectator" }));
    let spawn = |object| json!({ "op": "spawn", "object": object });
    let too_many = json!({ "cards": create_card_entries(&"a ".repeat(20_001)) });
    for (request, reason) in [
        (create_action_request("p1", "nothing", "flip"), "no object"),
        (create_action_request("p1", "d", "explode"), "unknown variant"),
        (create_action_request("nobody", "d", "flip"), "no peer"),
        (create_action_request("watcher", "d", "flip"), "spectators"),
        (with_field(create_action_request("p1", "d", "flick"), "velocity", xyz(1e39, 0.0, 0.0)), "not finite"),
        (with_field(create_action_request("p1", "d", "peek"), "count", -1), "-1"),
        (with_field(create_action_request("p1", "d", "search-pull"), "cardId", "a"), "not searching"),
        (json!({ "op": "move", "as": "p1", "id": "d", "position": xyz(0.0, 1.0, 0.0) }), "not holding"),
        (json!({ "op": "join", "peer": "host" }), "in use"),
        (json!({ "op": "join", "peer": "p3", "seat": "red" }), "taken"),
        (json!({ "op": "step", "seconds": -1 }), "seconds"),
        (spawn(json!({ "id": "d", "kind": "die", "position": xyz(0.0, 0.0, 0.0) })), "in use"),
        (spawn(json!({ "id": "e", "kind": "die" })), "position"),
        (
            spawn(json!({ "id": "e", "kind": "die", "position": xyz(0.0, 0.0, 0.0), "scale": xyz(0.0, 0.0, 0.0) })),
            "scale",
        ),
        (
            spawn(json!({ "id": "e", "kind": "deck", "position": xyz(0.0, 0.0, 0.0), "metadata": too_many })),
            "at most 20000",
        ),
    ] {
        let error = table.expect_error(request);
        assert!(error.contains(reason), "{error}");
    }
    for line in ["{", "[]", "NaN", r#"{"op":"step","seconds":NaN}"#] {
        assert_eq!(table.send_line(line)["ok"], false);
    }
    assert_eq!(table.send_line("\u{feff}{\"op\":\"step\",\"seconds\":0}\r\n")["ok"], true);
}

#[test]
fn eight_players_drag_concurrently_and_a_held_piece_cannot_be_grabbed() {
    let mut table = SimHarness::open("empty", 1);
    let names = (0..8).map(|index| (format!("p{index}"), f64::from(index)));
    for (name, x) in names.clone() {
        table.expect_ok(json!({ "op": "join", "peer": name }));
        table.spawn_object(&name, "token", x - 4.0, json!({}));
        table.expect_ok(json!({ "op": "grab", "as": name, "id": name }));
    }
    assert!(table.expect_error(json!({ "op": "grab", "as": "p1", "id": "p0" })).contains("someone else"));
    for (name, x) in names.clone() {
        table.expect_ok(json!({ "op": "move", "as": name, "id": name, "position": xyz(x - 4.0, 0.1, 2.0) }));
        table.advance_time(0.05);
    }
    for (name, _) in names.clone() {
        table.expect_ok(json!({ "op": "release", "as": name, "id": name }));
    }
    table.advance_time(1.0);
    assert!(names.into_iter().all(|(name, _)| (parse_position(&table.query_object("p3", &name)).z - 2.0).abs() < 0.01));
}
