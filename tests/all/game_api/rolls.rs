//! `world.requestRoll` and `world.cancelRollRequest`.

use super::fixtures::{list_widget_texts, press_control};
use crate::support::sim::{SimHarness, parse_console_lines};
use serde_json::json;

/// Requests a roll for `seat`, whose status and faces are logged.
fn request_roll(sim: &mut SimHarness, seat: &str, options: &str) {
    let source = format!(
        "const {{ status, result }} = await world.requestRoll('{seat}', {{ dice: {{ sides: 6, count: 2 }}, {options} }});
        world.log(status, result?.dice.map((die) => die.value) ?? null);"
    );
    assert!(sim.add_table_script(&source).is_empty());
}

#[test]
fn a_person_presses_a_button_and_the_result_is_the_faces_on_the_table() {
    let mut sim = SimHarness::new();
    request_roll(&mut sim, "red", "clearAfterSeconds: 10");
    assert_eq!(list_widget_texts(&mut sim, "p1", " roll red"), ["Roll 2d6"]);
    sim.expect_error(json!({ "op": "press", "as": "p2", "widget": " roll red", "control": "roll" }));
    press_control(&mut sim, "p1", " roll red", "roll");
    let lines = parse_console_lines(&sim.advance_time(6.0));
    let faces: Vec<_> = sim.query_objects("p2").iter().map(|die| die["value"].clone()).collect();
    assert_eq!(lines, [format!("rolled {}", json!(faces))]);
    sim.advance_time(10.0);
    assert!(sim.query_objects("host").is_empty());
}

#[test]
fn an_empty_seat_rolls_at_once_and_a_timeout_can_roll() {
    for (seat, options) in [("green", ""), ("red", "timeoutSeconds: 1, onTimeout: 'roll'")] {
        let mut sim = SimHarness::new();
        request_roll(&mut sim, seat, options);
        assert!(parse_console_lines(&sim.advance_time(7.0))[0].starts_with("rolled ["));
    }
}

#[test]
fn a_request_is_cancelled_times_out_or_is_rejected() {
    let mut sim = SimHarness::new();
    request_roll(&mut sim, "red", "");
    assert_eq!(sim.add_table_script("world.cancelRollRequest('red');"), ["cancelled null"]);
    request_roll(&mut sim, "red", "timeoutSeconds: 1");
    assert_eq!(parse_console_lines(&sim.advance_time(2.0)), ["timeout null"]);
    assert_eq!(sim.query_ui("p1")["widgets"], json!({}));
    let lines = sim.add_table_script("await world.requestRoll('red', { dice: { sides: 7 } });");
    assert!(lines[0].contains("there is no die with 7 sides"), "{lines:?}");
}
