//! Temporary packs with one scene script, and shorthands for the requests that these tests share.

use crate::support::files::write_file;
use crate::support::sim::{SimHarness, parse_console_lines};
use crate::support::write_pack;
use baize::import::MANIFEST_FILE_NAME;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Writes a pack whose scene runs `source`. `manifest` and `scene` are the other fields of those files.
pub(crate) fn write_scripted_pack(mut manifest: Value, mut scene: Value, source: &str) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    scene["scripts"] = json!([{ "id": "rules", "compiled": format!("{source};") }]);
    scene["sceneScriptIds"] = json!(["rules"]);
    write_pack(directory.path(), &scene);
    manifest["id"] = json!("fixture");
    manifest["entry"] = json!({ "setup": "setup.json" });
    write_file(directory.path(), MANIFEST_FILE_NAME, manifest.to_string());
    directory
}

/// Opens the pack in `directory`, with `p1` in red and `p2` in blue.
pub(super) fn open_pack(directory: &TempDir) -> SimHarness {
    SimHarness::open(directory.path().to_str().unwrap(), 1).with_two_players()
}

/// A bot with two difficulties whose handler has another id, and an option of each kind.
pub(crate) fn create_game_manifest() -> Value {
    let difficulties = json!([{ "id": "easy", "label": "Easy" }, { "id": "hard", "label": "Hard" }]);
    json!({
        "bots": [{ "id": "shark", "label": "Shark", "handler": "play", "difficulties": difficulties, "defaultDifficulty": "easy" }],
        "setupOptions": [
            { "key": "target", "label": "Target", "control": "select", "default": "100", "options": [{ "value": "100" }, { "value": "200" }] },
            { "key": "rounds", "control": "number", "default": 3, "min": 1, "max": 5 },
            { "key": "jokers", "control": "toggle", "default": false },
        ],
    })
}

/// Returns the texts of the widget `id` as `viewer` sees it, or nothing if it is hidden.
pub(super) fn list_widget_texts(sim: &mut SimHarness, viewer: &str, id: &str) -> Vec<String> {
    let ui = sim.query_ui(viewer);
    let cells = ui["widgets"][id]["rows"].as_array().into_iter().flatten().flat_map(|row| row.as_array().unwrap());
    cells.map(|cell| cell["text"].as_str().unwrap().into()).collect()
}

/// Returns the console lines that the press causes.
#[track_caller]
pub(super) fn press_control(sim: &mut SimHarness, actor: &str, widget: &str, control: &str) -> Vec<String> {
    parse_console_lines(&sim.expect_ok(json!({ "op": "press", "as": actor, "widget": widget, "control": control })))
}

/// Saves and loads the game. Returns the console lines of the restart.
pub(super) fn reload_game(sim: &mut SimHarness) -> Vec<String> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("game.json");
    sim.expect_ok(json!({ "op": "save", "path": path }));
    parse_console_lines(&sim.expect_ok(json!({ "op": "load", "path": path })))
}
