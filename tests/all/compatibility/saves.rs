//! Saves and settings of format 1 load, and are written back without loss.

use super::golden::{assert_matches_golden, get_fixture_path, read_json_fixture, read_save_json, run_sim};
use baize::client::Settings;
use baize::storage::{Save, Storage};
use serde_json::{Value, json};
use std::path::Path;

const SAVE_NAMES: [&str; 6] = ["every-field", "policy-ask", "policy-open", "holdem", "eights", "backgammon"];

#[test]
fn saves_round_trip_to_equal_json() {
    let directory = tempfile::tempdir().unwrap();
    for name in SAVE_NAMES {
        let input_path = get_fixture_path(&format!("saves/{name}.baize"));
        let output_path = directory.path().join(name);
        let save = Save::read(Path::new(&input_path)).unwrap_or_else(|error| panic!("{name}: {error}"));
        save.write(&output_path).unwrap();

        let [header, actual] = read_save_json(&output_path);
        let [_, expected] = read_save_json(&input_path);
        assert_matches_golden(&header, &json!({ "format": "baize-save", "version": 1, "checksum": "<any>" }), name);
        assert_matches_golden(&actual, &expected, name);
        assert!(actual == expected, "{name}: the rewritten save has additional keys or rounded numbers");

        let text = std::fs::read_to_string(&output_path).unwrap();
        assert!(text.lines().nth(1).unwrap().starts_with(r#"{"pack":"#), "{name}: `pack` is not the first key");
    }
}

#[test]
fn save_with_every_field_opens_in_sim() {
    let path = get_fixture_path("saves/every-field.baize");
    let [_, body] = read_save_json(&path);
    let entities = body["game"]["entities"].as_array().unwrap();
    let expected: Value = entities.iter().map(|entity| json!({ "id": entity[1]["name"] })).collect();
    let replies = run_sim(&[&path], &[json!({ "op": "view", "as": "host" })]);
    assert_matches_golden(&replies[0]["objects"], &expected, "objects");
}

#[test]
fn saved_pending_roll_reports_its_result_in_sim() {
    let replies = run_sim(&[&get_fixture_path("saves/every-field.baize")], &[json!({ "op": "step", "seconds": 8 })]);
    let events = replies[0]["events"].as_array().unwrap();
    let result = events.iter().find(|event| event["name"] == "onDiceRollResult").unwrap();
    let expected = json!({
        "actor": "Ada", "notation": "1d4+1d6", "faces": ["<any>", "<any>"], "total": "<any>", "value": result["total"],
    });
    assert_matches_golden(result, &expected, "onDiceRollResult");
}

#[test]
fn settings_round_trip_to_equal_json() {
    let directory = tempfile::tempdir().unwrap();
    let input =
        Storage { settings_path: get_fixture_path("settings.json").into(), ..Storage::from_default_directories() };
    let output =
        Storage { settings_path: directory.path().join("settings.json"), ..Storage::from_default_directories() };
    output.write_settings(input.read_settings::<Settings>().unwrap()).unwrap();
    let actual: Value = serde_json::from_slice(&std::fs::read(&output.settings_path).unwrap()).unwrap();
    assert_matches_golden(&actual, &read_json_fixture("settings.json"), "settings.json");
}
