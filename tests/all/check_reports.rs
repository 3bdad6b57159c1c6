//! `baize check` lists what the loader ignores, replaces or cannot resolve, and the commands print only plain lines.

use crate::support::files::{create_glb, create_png};
use crate::support::{create_baize_command, write_file, write_pack, xyz};
use baize::import::MANIFEST_FILE_NAME;
use serde_json::{Value, json};
use std::path::Path;

/// Runs `baize` in `directory`. Returns whether it succeeded, and all that it printed.
fn run_baize(directory: &Path, arguments: &[&str]) -> (bool, String) {
    let mut command = create_baize_command(arguments);
    let output = command.current_dir(directory).env("XDG_DATA_HOME", directory.join(".data")).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// Asserts that the pack in `directory` can be used, and that each of `expected` starts exactly one line of its report.
/// There must be no other problem.
#[track_caller]
fn assert_problems(directory: &Path, options: &[&str], expected: &[&str]) {
    let (is_usable, report) = run_baize(directory, &[&["check", "."], options].concat());
    assert!(is_usable, "{report}");
    for start in expected {
        assert_eq!(report.lines().filter(|line| line.starts_with(start)).count(), 1, "{start}\n{report}");
    }
    assert!(report.ends_with(&format!(" {} problems\n", expected.len())), "{report}");
}

fn create_object(id: &str, kind: &str, mut fields: Value) -> Value {
    fields["id"] = json!(id);
    fields["kind"] = json!(kind);
    fields["position"] = xyz(0.0, 0.05, 0.0);
    fields
}

/// Returns a GLB file with the top-level keys of `changes` added to its JSON chunk.
pub(crate) fn create_modified_glb(changes: &Value) -> Vec<u8> {
    let glb = create_glb(&[([0.0; 3], [0.03; 3])]);
    let json_end = 20 + u32::from_le_bytes(glb[12..16].try_into().unwrap()) as usize;
    let mut root: Value = serde_json::from_slice(&glb[20..json_end]).unwrap();
    root.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let mut text = root.to_string();
    text.push_str(&" ".repeat(text.len().next_multiple_of(4) - text.len()));
    let [total_length, text_length] =
        [20 + text.len() + glb.len() - json_end, text.len()].map(|length| (length as u32).to_le_bytes());
    [&glb[..8], &total_length, &text_length, b"JSON", text.as_bytes(), &glb[json_end..]].concat()
}

#[test]
fn each_ignored_field_of_an_object_is_listed() {
    let custom_deck = json!({ "cards": [{ "cardId": "a", "faceIndex": 3 }] });
    let cases = [
        ("token", json!({ "metadata": { "scriptId": "rules" } }), "metadata.scriptId: scripts has no script"),
        ("token", json!({ "metadata": { "scriptID": "rules" } }), "metadata.scriptID: the key is ignored"),
        (
            "token",
            json!({ "metadata": { "standardPresetId": "chess-kng" } }),
            "metadata.standardPresetId: there is no preset",
        ),
        (
            "token",
            json!({ "metadata": { "standardPresetId": "deck-standard" } }),
            "metadata.standardPresetId: \"deck-standard\"",
        ),
        ("die", json!({ "metadata": { "dieSides": 7 } }), "metadata.dieSides: 7 is ignored, and the die is a d6"),
        ("die", json!({ "scale": xyz(0.1, 0.2, 0.1) }), "scale: a die is regular"),
        ("deck", json!({ "stackCount": 104 }), "stackCount: 104 is ignored, and the deck has 52"),
        ("token", json!({ "stackCount": 10 }), "stackCount: 10 is ignored"),
        ("token", json!({ "color": "red" }), "color: \"red\" is ignored"),
        ("token", json!({ "material": "glass" }), "material: \"glass\" is ignored"),
        ("token", json!({ "lockd": true }), "lockd: the key is unknown"),
        ("token", json!({ "ownerSeat": "blue" }), "ownerSeat: this game has no seat \"blue\""),
        ("token", json!({ "metadata": { "materialId": "oak" } }), "metadata.materialId: materials has no"),
        ("token", json!({ "metadata": { "chipValue": "5" } }), "metadata.chipValue: \"5\" is not shown"),
        ("token", json!({ "metadata": { "cards": [{ "cardId": "a" }] } }), "metadata.cards: it is ignored"),
        (
            "board",
            json!({ "metadata": { "boardImageUrl": "map.png" } }),
            "metadata.boardImageUrl: stand-in used for map.png",
        ),
        (
            "board",
            json!({ "metadata": { "boardImageUrl": "/home/a.png" } }),
            "metadata.boardImageUrl: stand-in used for \"/home",
        ),
        (
            "deck",
            json!({ "metadata": { "search": { "audience": "al" } } }),
            "metadata.search.audience: the audience \"al\"",
        ),
        ("deck", json!({ "metadata": { "customDeck": custom_deck } }), "metadata.customDeck.cards[0].faceIndex: 3"),
        (
            "token",
            json!({ "soundSetOverrides": { "drop": { "name": "clack" } } }),
            "soundSetOverrides.drop.name: the manifest",
        ),
        ("token", json!({ "physics": { "bodyType": "kinematic" } }), "physics.bodyType: \"kinematic\""),
        (
            "bag",
            json!({ "container": { "items": [{ "kind": "die", "metadata": { "dieSides": 3 } }] } }),
            "container.items[0].metadata.dieSides: 3",
        ),
        ("bag", json!({ "container": { "infinite": true } }), "container.infinite: the bag has no item"),
    ];
    let cases = cases.into_iter().enumerate().map(|(index, (kind, fields, problem))| {
        (create_object(&index.to_string(), kind, fields), format!("setup.json: objects[{index}].{problem}"))
    });
    let (objects, expected): (Vec<Value>, Vec<String>) = cases.unzip();
    let directory = tempfile::tempdir().unwrap();
    write_pack(directory.path(), &json!({ "objects": objects, "seatZones": [{ "seat": "red" }] }));
    assert_problems(directory.path(), &[], &expected.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn each_ignored_field_of_a_scene_and_a_manifest_is_listed() {
    let directory = tempfile::tempdir().unwrap();
    let scene = json!({
        "sceneScriptIds": ["rule"],
        "scripts": [{ "id": "rules", "path": "rules.ts" }],
        "uiLayouts": [{ "id": "hud" }],
        "packRefs": [{ "packId": "oak", "role": "table" }],
        "seatZones": [{ "seat": "red", "labelTextOverride": "x".repeat(25) }],
        "tableZones": [{ "id": "a", "size": xyz(1.0, 0.0, 1.0), "arrange": "fan" }, { "id": "b" }],
        "snapPoints": [{ "position": xyz(0.5, 0.0, 0.0), "ownerSeat": "blue" }],
        "snapPointGrids": [{ "rows": 1, "cols": 2, "spacingX": 1 }],
        "unplaced": ["decks/gone.csv"],
        "materials": [{ "id": "oak", "props": { "diffuseMap": "oak.png" } }],
    });
    write_pack(directory.path(), &scene);
    write_file(directory.path(), "rules.ts", "\nimport { SIZE } from './constants';\nworld.log(SIZE);");
    let manifest = json!({ "autoplace": true, "coverImage": "cover.png", "rules": [{ "path": "rules.md" }], "capabilities": { "allowed": ["spawn"] } });
    write_file(directory.path(), MANIFEST_FILE_NAME, manifest.to_string());
    let expected = [
        "setup.json: sceneScriptIds[0]: scripts has no script with the id \"rule\"",
        "setup.json: uiLayouts: it is not supported",
        "setup.json: packRefs[0].packId: stand-in used for the table pack oak",
        "setup.json: seatZones[0].labelTextOverride: ",
        "setup.json: tableZones[0].arrange: \"fan\"",
        "setup.json: tableZones[1].size: ",
        "setup.json: snapPoints[0].ownerSeat: ",
        "setup.json: snapPointGrids[0]: snapPoints has 1 of its 2 points",
        "setup.json: unplaced[0]: ",
        "setup.json: materials[0].props.diffuseMap: stand-in used for oak.png",
        "the script rules.ts:2: cannot import \"./constants\"",
        "diceytable.mod.json: autoplace: the key is ignored: write it as autoPlace",
        "diceytable.mod.json: coverImage: stand-in used for cover.png",
        "diceytable.mod.json: rules[0].path: the rules are not shown",
        "diceytable.mod.json: capabilities.allowed[0]: \"spawn\"",
    ];
    assert_problems(directory.path(), &[], &expected);
}

#[test]
fn skipped_files_columns_and_model_features_are_listed() {
    let directory = tempfile::tempdir().unwrap();
    let long_name = "Keeper of the Northern Lighthouse and the Harbour Gate II";
    let require = |name: &str| create_modified_glb(&json!({ "extensionsRequired": [name], "extensionsUsed": [name] }));
    let animation = json!({ "extensionsUsed": ["KHR_animation_pointer"], "animations": [{ "channels": [{ "target": { "path": "pointer" } }] }] });
    for (path, bytes) in [
        ("decks/list.csv", format!("name,Amount\n{long_name},1\n火,1\nAgent,1\nAgent,1").into_bytes()),
        ("decks/sheet.xlsx", Vec::new()),
        ("decks/art/1.png", create_png(20, 28, |_, _| [9; 4])),
        ("decks/art/2.png", create_png(28, 20, |_, _| [9; 4])),
        ("decks/art/3.gif", Vec::new()),
        ("pieces/pawn.stl", Vec::new()),
        ("pieces/moved.glb", require("KHR_texture_transform")),
        ("pieces/draco.glb", require("KHR_draco_mesh_compression")),
        ("pieces/animated.glb", create_modified_glb(&animation)),
        ("notes.txt", Vec::new()),
    ] {
        write_file(directory.path(), path, bytes);
    }
    let expected = [
        "decks/list.csv: column \"Amount\": it is ignored",
        "decks/list.csv: name: the id \"Agent\" is in use",
        &format!("decks/list.csv: the card \"{long_name}\": its name is truncated"),
        "decks/list.csv: the card \"火\": the font has no '火'",
        "decks/sheet.xlsx: the file is skipped",
        "decks/art: the card \"2\": \"decks/art/2.png\" is stretched",
        "decks/art/3.gif: the file is skipped",
        "pieces/pawn.stl: the file is skipped",
        "pieces/moved.glb: extensionsRequired: KHR_texture_transform is not supported",
        "stand-in used for pieces/draco.glb: extensionsRequired: KHR_draco_mesh_compression",
    ];
    assert_problems(directory.path(), &[], &expected);
}

#[test]
fn a_variant_is_checked_on_request_and_an_unknown_one_is_an_error() {
    let directory = tempfile::tempdir().unwrap();
    let die = create_object("die", "die", json!({ "metadata": { "dieSides": 7 } }));
    let delta = json!({ "objects": [die], "removed": ["nothing"], "table": { "halfX": 1 } });
    write_pack(directory.path(), &json!({ "variants": { "base": "plain", "deltas": { "odd": delta } } }));
    assert_problems(directory.path(), &[], &[]);
    let expected = [
        "setup.json: variants.deltas.odd.objects[0].metadata.dieSides: 7",
        "setup.json: variants.deltas.odd.removed[0]: there is no object",
        "setup.json: variants.deltas.odd.table: a variant cannot change",
    ];
    assert_problems(directory.path(), &["--variant", "odd"], &expected);
    for game in [".", "sandbox"] {
        let (is_usable, report) = run_baize(directory.path(), &["check", game, "--variant", "even"]);
        assert!(!is_usable && report.contains("there is no variant \"even\""), "{report}");
    }
}

#[test]
fn repeats_are_grouped_and_editor_keys_and_a_new_pack_have_no_problems() {
    let directory = tempfile::tempdir().unwrap();
    let fields =
        json!({ "color": "blue", "stackCount": 1, "ownerSeat": null, "metadata": { "kaykit": true, "cost": 3 } });
    let objects: Vec<Value> = (0..40).map(|index| create_object(&index.to_string(), "token", fields.clone())).collect();
    let scene = json!({ "sceneId": "a", "hierarchyFolders": [{ "id": "a" }], "zones": [], "prefabs": [{}], "objects": objects });
    write_pack(directory.path(), &scene);
    assert_problems(directory.path(), &[], &["setup.json: objects[0].color and 39 more: \"blue\""]);
    assert!(run_baize(directory.path(), &["new", "fresh"]).0);
    assert_problems(&directory.path().join("fresh"), &[], &[]);
}

#[test]
fn output_is_bounded_and_has_no_control_characters() {
    let directory = tempfile::tempdir().unwrap();
    let name = "a\u{1b}[2J\nb\u{9b}";
    let text = format!("{name}{}", "z".repeat(5000));
    let objects: Vec<Value> = (0..400)
        .map(|index| {
            let metadata = json!({ "customModelAssetId": format!("{index}{text}.glb") });
            create_object(&index.to_string(), "token", json!({ "metadata": metadata, format!("{index}{name}"): 1 }))
        })
        .collect();
    let pack = directory.path().join(name);
    write_pack(&pack, &json!({ "objects": objects, "scripts": [{ "id": text }] }));
    write_file(&pack, MANIFEST_FILE_NAME, json!({ "name": text, "summary": text }).to_string());
    write_pack(&directory.path().join("broken"), &json!({ "objects": [{ "kind": text }] }));
    let new_name = format!("new {name}");
    for (arguments, is_success_expected) in [
        (&["check", name][..], true),
        (&["check", "broken"], false),
        (&["check", &text], false),
        (&["check", name, "--variant", &text], false),
        (&["add", name], true),
        (&["add", &text], false),
        (&["list"], true),
        (&["new", &new_name], true),
        (&["new", name], false),
    ] {
        let (is_success, output) = run_baize(directory.path(), arguments);
        assert_eq!(is_success, is_success_expected, "{output}");
        assert!(output.lines().all(|line| line.chars().count() <= 500 && !line.contains(char::is_control)), "{output}");
        let max_line_count = if is_success { 302 } else { 1 };
        assert!(
            output.lines().count() <= max_line_count && !output.lines().any(|line| line.starts_with("b ")),
            "{output}"
        );
    }
}
