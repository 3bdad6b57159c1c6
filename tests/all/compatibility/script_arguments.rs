//! Script arguments that `baize sim` does not print reach a viewer, converted to metres.

use super::golden::{assert_matches_golden, read_fixture};
use crate::support::host_harness::{HostExt, HostHarness};
use baize::app::ScriptBridge;
use baize::table::{Capability, PieceKind, Pose, UiControl};
use glam::Vec3;
use serde_json::{Value, json};

/// Runs `scripts/arguments.js` and `scripts/arguments-mod.js` on a table with two cubes.
fn run_scripts() -> HostHarness {
    let mut harness = HostHarness::from_bundled_game("empty");
    for (id, x) in [("first", 0), ("second", 1)] {
        harness.spawn_object(json!({ "id": id, "kind": "custom", "position": { "x": x, "y": 0.1, "z": 0 } }));
    }
    harness.host.add_script(&read_fixture("scripts/arguments.js"), None);
    harness
        .host
        .add_mod(&read_fixture("scripts/arguments-mod.js"), vec![Capability::PlaySound, Capability::Ui])
        .unwrap();
    ScriptBridge::new(None, false).run_until_idle(&mut harness.host, None);
    harness.flush();
    harness
}

#[test]
fn label_arguments_reach_the_viewer() {
    let harness = run_scripts();
    let label = &harness.viewers[0].replica.script_ui.labels["title"];
    let Pose { position, rotation } = label.pose;
    assert_matches_golden(
        &json!([label.text, position, rotation * Vec3::X, label.height, label.color, label.background]),
        &json!(["Title", [0.3048, 0.6096, 0.9144], [0.0, 0.0, -1.0], 0.1524, [1, 2, 3], [4, 5, 6]]),
        "label",
    );
}

#[test]
fn menu_item_arguments_reach_the_viewer() {
    let harness = run_scripts();
    let (first, second) = (harness.find_piece("first"), harness.find_piece("second"));
    let mut actual = Vec::new();
    for item in &harness.viewers[0].replica.script_ui.menu_items {
        let targets = [(first, PieceKind::Custom), (second, PieceKind::Custom), (first, PieceKind::Die)];
        actual.push(json!([item.id, item.label, item.danger, targets.map(|(id, kind)| item.matches(id, kind))]));
    }
    assert_eq!(
        actual,
        [json!(["early", "Early", false, [true, true, true]]), json!(["late", "Late", true, [true, false, false]])]
    );
}

#[test]
fn toast_duration_reaches_the_viewer() {
    assert_eq!(json!(run_scripts().viewers[0].frame_events.toasts), json!([["Timed", 7.0]]));
}

#[test]
fn widget_styles_reach_the_viewer() {
    let harness = run_scripts();
    let mut actual = Vec::new();
    for panel in &harness.viewers[0].replica.script_ui.panels {
        let cell = &panel.rows[0].cells[0];
        let is_selected = matches!(cell.control, UiControl::Button { selected: true, .. });
        actual.push(json!([panel.id, panel.region, cell.tone, is_selected]));
    }
    assert_eq!(actual, [json!(["styled", "lower-end", "warning", false]), json!(["modal", "sheet", "accent", true])]);
}

#[test]
fn sound_arguments_reach_the_viewer() {
    let harness = run_scripts();
    let sounds = &harness.viewers[0].frame_events.sounds;
    let actual: Value = sounds
        .iter()
        .filter(|sound| sound.sound_set.is_some())
        .map(|sound| {
            json!([sound.action, sound.material, sound.sound_set, sound.entity_id, sound.position, sound.strength])
        })
        .collect();
    let expected = json!([[
        "topple",
        "metal",
        14_115_922_110_518_441_967_u64,
        harness.find_piece("second"),
        [0.3048, 0.6096, 0.9144],
        0.25
    ]]);
    assert_matches_golden(&actual, &expected, "sounds");
    assert_eq!(
        json!(harness.piece(harness.find_piece("first")).data.definition.sound_overrides),
        json!([["place", { "Set": 14_115_922_110_518_441_967_u64 }], ["drop", { "Builtin": "felt" }]])
    );
}
