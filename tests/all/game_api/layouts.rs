//! `uiLayouts`, and the widgets' conditions, timing, icons and pictures.

use super::fixtures::{list_widget_texts, open_pack, press_control, write_scripted_pack};
use crate::support::sim::SimHarness;
use serde_json::json;

#[test]
fn a_layout_shows_its_widgets_and_a_script_overrides_them() {
    let layout = json!({
        "id": "hud",
        "state": {
            "phase": { "scope": "table", "default": "Waiting" },
            "isOpen": { "scope": "seat", "private": true, "default": false },
            "hint": { "scope": "seat", "private": true, "default": "" },
        },
        "widgets": [
            { "id": "status", "kind": "status", "theme": { "icon": "flag" }, "title": "Game", "body": "{phase} {seat.hint|-}" },
            { "id": "players", "kind": "player-panel", "counters": [{ "label": "Hint", "value": "{seat.hint|?}", "max": 3 }] },
            { "id": "moves", "kind": "actions", "when": { "state": "seat.isOpen", "truthy": true }, "actions": [] },
        ],
    });
    let unused_layout = json!({ "id": "other", "widgets": [{ "id": "unused", "kind": "status", "text": "x" }] });
    let scene = json!({ "uiLayouts": [layout, unused_layout], "uiLayoutIds": ["hud"] });
    let directory = write_scripted_pack(json!({}), scene, "");
    let mut sim = open_pack(&directory);
    assert_eq!(list_widget_texts(&mut sim, "p1", "status"), ["Waiting -"]);
    let widgets = sim.query_ui("p1")["widgets"].clone();
    assert_eq!(widgets.as_object().unwrap().keys().collect::<Vec<_>>(), ["players", "status"]);
    assert_eq!(widgets["status"]["icon"], "flag");

    let lines = sim.add_table_script(
        "ui.show('moves', { actions: [{ id: 'go', label: '**Go**' }] }); ui.set('isOpen', true, 'red');
        ui.set('hint', 2, 'red'); ui.set('phase', 'Playing'); ui.show('missing');",
    );
    assert!(lines[0].contains("no layout has a widget with the id \"missing\""), "{lines:?}");
    assert_eq!(list_widget_texts(&mut sim, "p1", "status"), ["Playing 2"]);
    assert_eq!(list_widget_texts(&mut sim, "p1", "moves"), ["Go"]);
    assert_eq!(list_widget_texts(&mut sim, "p2", "players"), ["p1", "Hint ?/3", "p2", "Hint ?/3"]);
    sim.expect_error(json!({ "op": "press", "as": "p2", "widget": "moves", "control": "go" }));
    sim.add_table_script("ui.set('isOpen', null, 'red'); ui.set('phase', null);");
    assert!(sim.query_ui("p1")["widgets"]["moves"].is_null());
    assert_eq!(list_widget_texts(&mut sim, "p1", "status"), ["Waiting 2"]);
}

#[test]
fn each_viewer_sees_the_state_of_an_action_that_its_conditions_give_them() {
    let mut sim = SimHarness::new();
    sim.add_table_script(
        "ui.show({ id: 'w', kind: 'actions', actions: [
            { id: 'skip', label: 'Skip', activeWhen: { any: [{ state: 'seat.gold', gte: 2 }] }, states: { active: { label: 'Skipping' } } },
            { id: 'buy', label: 'Buy', enabledWhen: { not: { state: 'seat.gold', equals: 0 } } },
            { id: 'beg', label: 'Beg', when: { all: [{ state: 'seat.gold', lt: 1 }] } } ] });
        ui.set('gold', 2, 'red'); ui.set('gold', 0, 'blue');",
    );
    assert_eq!(list_widget_texts(&mut sim, "p1", "w"), ["Skipping", "Buy"]);
    assert_eq!(list_widget_texts(&mut sim, "p2", "w"), ["Skip", "Buy", "Beg"]);
    sim.expect_error(json!({ "op": "press", "as": "p2", "widget": "w", "control": "buy" }));
}

#[test]
fn timing_hides_a_widget_after_its_seconds_or_at_its_first_action() {
    let mut sim = SimHarness::new();
    sim.add_table_script(
        "ui.show({ id: 'timed', kind: 'status', text: 'Soon', timing: { seconds: 2 } });
        ui.show({ id: 'once', kind: 'prompt', choices: { options: [{ id: 'a', label: 'A' }] }, timing: { until: 'action' } });
        ui.onAction.add((event) => world.log(event.actionId));",
    );
    sim.advance_time(1.5);
    assert_eq!(list_widget_texts(&mut sim, "p1", "timed"), ["Soon"]);
    sim.advance_time(1.0);
    assert_eq!(press_control(&mut sim, "p1", "once", "a"), ["a"]);
    assert_eq!(sim.query_ui("p1")["widgets"], json!({}));
}

#[test]
fn a_picture_reaches_only_the_viewers_who_can_identify_its_piece() {
    let mut sim = SimHarness::new();
    sim.spawn_card("up", "A♠", 0.0, false);
    sim.spawn_card("down", "K♠", 1.0, true);
    sim.add_table_script(
        "for (const id of ['up', 'down']) ui.show({ id, kind: 'card', card: { entityId: id }, stats: [{ label: 'Power', value: 3, icon: 'bolt' }] });
        ui.show({ id: 'new', kind: 'banner', text: 'Hello', actions: [{ id: 'ok', label: 'OK' }] });",
    );
    let widgets = sim.query_ui("p1")["widgets"].clone();
    assert_eq!(
        widgets["up"]["rows"],
        json!([[{ "text": "", "piece": "up" }], [{ "text": "Power 3", "icon": "bolt" }]])
    );
    assert_eq!(widgets["down"]["rows"][0], json!([{ "text": "" }]));
    assert_eq!(list_widget_texts(&mut sim, "p1", "new"), ["Hello", "OK"]);
}
