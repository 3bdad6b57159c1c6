//! Handles' tooltips, counters and scale; snap points; menu items by tag; locked bags; coins and unknown kinds.

use super::fixtures::{open_pack, reload_game, write_scripted_pack};
use crate::support::client_harness::ClientHarness;
use crate::support::sim::{SimHarness, create_action_request};
use crate::support::{create_baize_command, xyz};
use baize::input::RIGHT;
use baize::table::{PieceKind, Pose};
use serde_json::{Value, json};

fn create_locked_bag_fields() -> Value {
    let container = json!({ "form": "holder", "infinite": true, "source": { "definition": { "kind": "token" } } });
    json!({ "id": "bowl", "kind": "bag", "position": xyz(0.0, 0.1, 0.0), "locked": true, "container": container })
}

#[test]
fn a_tooltip_and_counters_are_saved_and_hidden_with_the_card() {
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "A♠", 0.0, false);
    let lines = sim.add_table_script(
        "const card = await world.getObjectById('c');
        if (!card.tooltip) { card.setTooltip({ enabled: true, title: 'Scout', description: 'Fast' }); card.setCounter('damage', 2); card.setCounter('other', 0); }
        await card.refresh(); world.log(card.getCounter('damage'), card.getCounter('other'));",
    );
    assert_eq!(lines, ["2 0"]);
    assert_eq!(reload_game(&mut sim), ["2 0"]);
    let card = sim.query_object("p2", "c");
    assert_eq!(card["tooltip"], json!({ "title": "Scout", "description": "Fast" }));
    assert_eq!(card["counters"], json!({ "damage": 2 }));
    sim.apply_action("p1", "c", "flip");
    assert!(sim.query_objects("p2")[0]["tooltip"].is_null());
    sim.add_table_script("const card = await world.getObjectById('c'); card.flip(); card.setTooltip({ enabled: false }); card.setCounter('damage', 0);");
    assert!(sim.query_object("host", "c")["counters"].is_null());
}

#[test]
fn a_script_reads_the_scale_and_finds_the_snap_point_at_a_position() {
    let scene = json!({
        "objects": [{ "id": "t", "kind": "token", "position": xyz(0.0, 0.05, 0.0), "scale": xyz(0.2, 0.05, 0.2) }],
        "snapPoints": [{ "id": "a1", "label": "A1", "position": xyz(1.0, 0.0, 0.0), "snapRadius": 0.2 }],
    });
    let directory = write_scripted_pack(json!({}), scene, "");
    let lines = open_pack(&directory).add_table_script(
        "world.log((await world.getObjectById('t')).scale, (await world.getSnapPointAt([1.1, 5, 0])).id, await world.getSnapPointAt([1.3, 0, 0]));",
    );
    assert_eq!(lines, ["[0.2,0.05,0.2] a1 null"]);
}

#[test]
fn a_second_rotation_turns_a_card_face_up_again() {
    let mut sim = SimHarness::new();
    sim.spawn_card("c", "A♠", 0.0, false);
    for (pitch, is_face_down) in [(180, true), (0, false)] {
        sim.add_table_script(&format!("(await world.getObjectById('c')).setRotation([{pitch}, 0, 0]);"));
        assert_eq!(sim.query_object("host", "c")["faceDown"], is_face_down);
    }
}

#[test]
fn a_menu_item_matches_by_tag_and_by_seat() {
    let mut sim = SimHarness::new();
    sim.spawn_object("pawn", "token", 0.0, json!({ "tags": ["pawn"] }));
    sim.spawn_object("rook", "token", 1.0, json!({}));
    sim.add_table_script(
        "world.addObjectMenuItem({ id: 'up', label: 'Promote', match: { tags: ['pawn'] }, seats: ['red'] });",
    );
    let create_click_request = |actor, id| json!({ "op": "click", "as": actor, "id": id, "item": "up" });
    sim.expect_ok(create_click_request("p1", "pawn"));
    sim.expect_error(create_click_request("p1", "rook"));
    sim.expect_error(create_click_request("p2", "pawn"));
}

#[test]
fn a_locked_bag_gives_an_item_to_a_take_but_not_to_a_draw() {
    let mut sim = SimHarness::new();
    sim.expect_ok(json!({ "op": "spawn", "object": create_locked_bag_fields() }));
    sim.expect_error(create_action_request("p1", "bowl", "draw"));
    sim.expect_ok(json!({ "op": "take", "as": "p1", "id": "bowl" }));
    sim.expect_ok(json!({ "op": "expect", "where": { "kind": "token" }, "count": 1 }));
}

#[test]
fn a_pinch_takes_an_item_from_a_locked_bag() {
    let mut harness = ClientHarness::new("empty", 72.0, |host_harness| {
        host_harness.spawn_object(create_locked_bag_fields());
    });
    let pose = Pose::from_position(harness.piece_position("bowl"));
    for trigger in [0.0, 1.0] {
        harness.hold_hand_state(RIGHT, |harness| harness.create_controller(pose, trigger, 0.0));
    }
    harness.advance_time(0.5);
    let held_pieces = harness.client.replica.pieces().filter(|piece| piece.view.held.is_some());
    assert_eq!(held_pieces.map(|piece| piece.kind()).collect::<Vec<_>>(), [PieceKind::Token]);
}

#[test]
fn a_coin_loads_and_an_unknown_kind_gets_a_stand_in_and_a_problem() {
    let create_object = |kind: &str, x| json!({ "id": kind, "kind": kind, "position": xyz(x, 0.05, 0.0) });
    let scene = json!({ "objects": [create_object("coin", 0.0), create_object("spinner", 1.0)] });
    let directory = write_scripted_pack(json!({}), scene, "");
    let mut sim = open_pack(&directory);
    assert_eq!(["coin", "spinner"].map(|id| sim.query_object("p1", id)["kind"].clone()), ["coin", "custom"]);
    let output = create_baize_command(&["check"]).arg(directory.path()).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(report.contains("objects[1].kind: stand-in used for the unknown kind \"spinner\""), "{report}");
}
