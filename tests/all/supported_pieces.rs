//! Tests of pieces that travel with what they rest on, and of drops on occupied snap points. Lengths are in feet.

use crate::support::sim::{SimHarness, create_action_request, parse_position};
use crate::support::xyz;
use glam::{DVec3, Vec3Swizzles};
use serde_json::{Value, json};

/// One millimetre.
const TOLERANCE: f64 = 0.0033;

fn spawn_preset(table: &mut SimHarness, id: &str, kind: &str, preset: &str, position: Value) {
    table.spawn_object(id, kind, 0.0, json!({ "position": position, "metadata": { "standardPresetId": preset } }));
}

/// Creates a table with a `support`, and a `cube` that has come to rest on it.
fn create_loaded_support(kind: &str, preset: &str) -> SimHarness {
    let mut table = SimHarness::new();
    spawn_preset(&mut table, "support", kind, preset, xyz(0.0, 0.07, 0.0));
    table.advance_time(1.0);
    spawn_preset(&mut table, "cube", "token", "cube", xyz(0.05, 0.2, 0.0));
    table.advance_time(3.0);
    table
}

fn measure_offset(table: &mut SimHarness) -> DVec3 {
    table.query_position("cube") - table.query_position("support")
}

const SUPPORTS: [(&str, &str); 4] =
    [("card", "card-standard"), ("deck", "deck-standard"), ("board", "board-chess"), ("board", "tray-square-deep")];

#[test]
fn a_piece_travels_with_its_support_when_that_is_carried_or_put_back() {
    for (kind, preset) in SUPPORTS {
        let mut table = create_loaded_support(kind, preset);
        let offset = measure_offset(&mut table);
        let height = table.query_position("support").y;
        table.expect_ok(json!({ "op": "grab", "as": "p1", "id": "support" }));
        table.expect_ok(json!({ "op": "move", "as": "p1", "id": "support", "position": xyz(2.0, 1.0, 0.0) }));
        table.advance_time(1.0);
        assert!(measure_offset(&mut table).distance(offset) < 1e-3, "{preset}");
        table.expect_ok(json!({ "op": "move", "as": "p1", "id": "support", "position": xyz(3.0, height + 0.02, 0.0) }));
        table.expect_ok(json!({ "op": "release", "as": "p1", "id": "support" }));
        table.advance_time(2.0);
        assert!(measure_offset(&mut table).distance(offset) < TOLERANCE, "{preset}");

        table.expect_ok(json!({ "op": "grab", "as": "p1", "id": "support" }));
        table.expect_ok(json!({ "op": "move", "as": "p1", "id": "support", "position": xyz(5.0, 1.0, 0.0) }));
        table.expect_ok(json!({ "op": "leave", "peer": "p1" }));
        table.advance_time(2.0);
        assert!(table.query_position("cube").xz().distance(offset.xz() + glam::DVec2::X * 3.0) < TOLERANCE, "{preset}");
    }
}

#[test]
fn a_piece_turns_with_its_support_and_stays_on_top_of_a_flipped_card() {
    for (kind, preset) in SUPPORTS {
        let mut table = create_loaded_support(kind, preset);
        let offset = measure_offset(&mut table);
        table.apply_action("p1", "support", "rotate");
        table.advance_time(1.0);
        assert!(measure_offset(&mut table).distance(DVec3::new(offset.z, offset.y, -offset.x)) < TOLERANCE, "{preset}");
    }
    let mut table = create_loaded_support("card", "card-standard");
    let offset = measure_offset(&mut table);
    for action in ["tap", "untap", "flip"] {
        table.apply_action("p1", "support", action);
        table.advance_time(1.0);
    }
    assert!(measure_offset(&mut table).distance(offset) < TOLERANCE);
}

#[test]
fn a_mounted_counter_stays_on_top_when_its_card_is_flipped_by_action_or_by_hand() {
    let mut table = SimHarness::new();
    table.spawn_card("card", "a", 0.0, false);
    spawn_preset(&mut table, "counter", "token", "counter", xyz(1.0, 0.02, 0.0));
    table.advance_time(1.0);
    table.move_piece("p1", "counter", xyz(0.03, 0.06, 0.02));
    let mounted = table.query_position("counter");
    table.apply_action("p1", "card", "flip");
    table.advance_time(1.0);
    assert!(table.query_position("counter").distance(mounted) < 1e-3);
    table.expect_ok(json!({ "op": "grab", "as": "p1", "id": "card" }));
    let rotation = xyz(0.0, 0.0, 0.0);
    table.expect_ok(
        json!({ "op": "move", "as": "p1", "id": "card", "position": xyz(0.0, 0.1, 0.0), "rotation": rotation }),
    );
    table.expect_ok(json!({ "op": "release", "as": "p1", "id": "card" }));
    table.advance_time(2.0);
    assert!(table.query_position("counter").distance(mounted) < TOLERANCE);
}

#[test]
fn a_lifted_tray_keeps_its_dice() {
    let mut table = SimHarness::open("sandbox", 1).with_two_players();
    table.advance_time(1.0);
    let height = table.query_position("d20").y;
    table.apply_action("p1", "tray", "lift");
    assert!(table.query_position("d20").y > 0.75);
    table.advance_time(4.0);
    assert!((table.query_position("d20").y - height).abs() < TOLERANCE);
}

#[test]
fn pieces_slide_off_a_tipped_board() {
    let mut table = create_loaded_support("board", "board-chess");
    table.expect_ok(json!({ "op": "grab", "as": "p1", "id": "support" }));
    for degrees in 0..60 {
        let rotation = xyz(0.0, 0.0, f64::from(degrees));
        table.expect_ok(
            json!({ "op": "move", "as": "p1", "id": "support", "position": xyz(0.0, 1.2, 0.0), "rotation": rotation }),
        );
        table.advance_time(0.02);
    }
    table.advance_time(4.0);
    let position = table.query_position("cube");
    assert!(position.y < 0.03 && position.x < -0.3, "{position}");
}

#[test]
fn a_support_needs_the_permission_and_the_veto_of_what_rests_on_it() {
    let mut table = create_loaded_support("board", "board-chess");
    table.add_table_script(
        "globalEvents.tryPickUp.add((piece) => piece.id !== 'cube' || 'carried');
         globalEvents.tryObjectAction.add((piece, action) => piece.id !== 'cube' || action);",
    );
    assert_eq!(table.expect_error(json!({ "op": "grab", "as": "p1", "id": "support" })), "carried");
    assert_eq!(table.expect_error(create_action_request("p1", "support", "rotate")), "rotate");
    table.spawn_object("owned", "die", 0.3, json!({ "ownerSeat": "red", "position": xyz(0.3, 0.15, 0.0) }));
    table.advance_time(2.0);
    assert_eq!(table.expect_error(json!({ "op": "grab", "as": "p2", "id": "support" })), "it belongs to red");
}

#[test]
fn a_card_is_drawn_out_from_under_another_and_its_counter() {
    let mut table = SimHarness::new();
    table.spawn_card("lower", "a", 0.0, false);
    table.advance_time(1.0);
    table.spawn_card("upper", "b", 0.07, false);
    table.advance_time(1.0);
    spawn_preset(&mut table, "cube", "token", "cube", xyz(0.05, 0.03, 0.0));
    table.advance_time(1.0);
    table.move_piece("p1", "lower", xyz(2.0, 0.1, 0.0));
    table.advance_time(1.0);
    assert!(["upper", "cube"].iter().all(|id| table.query_position(id).x < 0.1));
}

#[test]
fn a_capture_stands_the_occupant_beside_the_board_and_one_undo_restores_both() {
    let mut table = SimHarness::open("chess", 1).with_two_players();
    table.advance_time(1.0);
    let initial = table.query_objects("host");
    let board_half_width = 0.8;
    let mut captured_positions: Vec<DVec3> = Vec::new();
    for captured in ["black-pawn-e", "black-pawn-f", "black-pawn-g"] {
        let square = table.query_position(captured);
        table.move_piece("p1", "white-queen-d", xyz(square.x + 0.01, 0.2, square.z));
        table.advance_time(2.0);
        assert!(table.query_position("white-queen-d").xz().distance(square.xz()) < TOLERANCE);
        let object = table.query_object("host", captured);
        let position = parse_position(&object);
        assert!(position.x.abs() > board_half_width);
        let tilt = ["x", "z"].map(|axis| object["rotation"][axis].as_f64().unwrap().to_radians().cos());
        assert!(tilt[0] * tilt[1] > 0.999, "{object}");
        assert!(captured_positions.iter().all(|other| other.distance(position) > 0.1));
        captured_positions.push(position);
    }
    let count_moved = |table: &mut SimHarness| {
        let objects = table.query_objects("host");
        objects.iter().zip(&initial).filter(|(a, b)| parse_position(a).distance(parse_position(b)) > 1e-3).count()
    };
    assert_eq!(count_moved(&mut table), 4);
    for expected in [3, 2, 0] {
        table.expect_ok(json!({ "op": "undo" }));
        table.advance_time(1.0);
        assert_eq!(count_moved(&mut table), expected);
    }
}

#[test]
fn discs_stack_on_a_snap_point() {
    let mut table = SimHarness::open("checkers", 1).with_two_players();
    table.advance_time(1.0);
    let discs: Vec<Value> =
        table.query_objects("host").into_iter().filter(|object| object["kind"] == "token").collect();
    let lower = parse_position(&discs[0]);
    let upper_id = discs[1]["id"].as_str().unwrap();
    table.move_piece("p1", upper_id, xyz(lower.x + 0.01, 0.2, lower.z));
    table.advance_time(1.0);
    let upper = table.query_position(upper_id);
    assert!(upper.xz().distance(lower.xz()) < TOLERANCE && upper.y > lower.y + 0.01);
    assert!(table.query_position(discs[0]["id"].as_str().unwrap()).distance(lower) < TOLERANCE);
}
